"""Refuses a script that trains in several processes, or needs a launcher such as torchrun."""

import linecache
import os
import re
import traceback
from types import ModuleType
from typing import Any, NoReturn

from deepassay.hook.imports import is_installed
from deepassay.hook.patching import Function, Patches, after_import, named_arguments
from deepassay.hook.places import Place, current_place
from deepassay.hook.session import Session

_RANKS = re.compile(r"\b(LOCAL_RANK|RANK|(LOCAL_)?WORLD_SIZE|MASTER_ADDR|MASTER_PORT)\b")
#: With port 0 each job gets a free port, so that jobs can run side by side.
_SET_VARIABLES = (
    "Run it on one process: set RANK=0 LOCAL_RANK=0 WORLD_SIZE=1 MASTER_ADDR=localhost "
    "MASTER_PORT=0, in the shell or under 'program: {environment: ...}'"
)
_ONE_PROCESS = (
    "Run it on one process: call the training function directly, with a world size of 1. Give "
    "Lightning devices=1, or show it one GPU with CUDA_VISIBLE_DEVICES=0"
)


def _refuse(session: Session, evidence: str, advice: str, place: Place | None) -> NoReturn:
    # Explicit calls would not help.
    session.marks.are_present = False
    session.refuse(
        f"{evidence}. deepassay runs many trainings side by side, and follows each in one process. "
        + advice,
        place,
    )


def watch(session: Session) -> None:
    def join(original: Function, *args: Any, **kwargs: Any) -> Any:
        size = named_arguments(original, *args, **kwargs)["world_size"]
        advice = _ONE_PROCESS if size > 1 else _SET_VARIABLES
        size = size if size > 0 else int(os.environ.get("WORLD_SIZE", "1"))
        if size > 1:
            _refuse(session, f"it joins a group of {size} processes", advice, current_place())
        return original(*args, **kwargs)

    def spawn(*_: Any, **__: Any) -> NoReturn:
        evidence = "it starts processes to train in, with torch.multiprocessing"
        _refuse(session, evidence, _ONE_PROCESS, current_place())

    def watch_groups(module: Any) -> None:
        if module.is_available():
            Patches().wrap(module, "init_process_group", join, aliases_in=["torch.distributed"])

    def watch_spawning(module: ModuleType) -> None:
        for name in ("spawn", "start_processes"):
            Patches().wrap(module, name, spawn)

    # A job's script has passed already.
    if session.mode != "job":
        after_import("torch.distributed", watch_groups)
        after_import("torch.multiprocessing", watch_spawning)


def explain(session: Session, error: Exception) -> None:
    """Refuses the script if it failed for lack of a variable that a launcher would have set."""
    steps = traceback.extract_tb(error.__traceback__)
    own = [step for step in steps if not step.filename.startswith("<")]
    own = [step for step in own if not is_installed(step.filename)]
    if session.mode == "job" or not own or not isinstance(error, KeyError | ValueError | TypeError):
        return
    file, line = own[-1].filename, own[-1].lineno or 0
    # `int(os.environ.get("RANK"))` names the variable only in its source.
    found = _RANKS.search(
        linecache.getline(file, line) if isinstance(error, TypeError) else str(error)
    )
    if found and found[0] not in os.environ:
        evidence = f"it needs the variable {found[0]}, which a launcher such as torchrun sets"
        _refuse(session, evidence, _SET_VARIABLES, Place(os.path.relpath(file), line))
