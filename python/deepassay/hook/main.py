"""Starts the script under the hook."""

import importlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType

from deepassay.hook import gpus, launchers, scope, seeds, source, warm
from deepassay.hook.imports import ImportRecord, ImportWatch
from deepassay.hook.marks.adapter import MarksAdapter
from deepassay.hook.patching import after_import, hasten_import
from deepassay.hook.session import USE_A_COMMAND, Adapter, Session
from deepassay.hook.variables import watch_variables

#: Maps a framework's module to the name of our adapter for it.
_ADAPTERS = {"keras": "keras", "tf_keras": "keras", "torch": "torch", "sklearn.base": "sklearn"}
#: These modules import their framework, so each is loaded only once the script has done so.
_MODULES = {"keras": "keras.modes", "torch": "pytorch.modes", "sklearn": "sklearn.adapter"}


def _attach(session: Session, adapters: list[Adapter], name: str) -> None:
    def attach(module: ModuleType) -> None:
        ours = importlib.import_module(f"deepassay.hook.{_MODULES[_ADAPTERS[name]]}")
        adapters.append(ours.attach(session, module))

    after_import(name, attach)


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("deepassay's hook needs Python 3.10 or later")
    job_file = Path(os.environ["DEEPASSAY_JOB"])
    replay = warm.serve(job_file) if warm.MARKER in os.environ else warm.ImportReplay()
    job = json.loads(job_file.read_text(encoding="utf-8"))
    gpus.use_assigned(job)
    session = Session(job)
    adapters: list[Adapter] = []
    marks = MarksAdapter(session)
    scope.watch(session)
    launchers.watch(session)
    for name in [] if session.marks.are_alone else _ADAPTERS:
        if session.mode != "job" or session.surveyed["adapter"] == _ADAPTERS[name]:
            _attach(session, adapters, name)
    for name in ("torch._dynamo", "torchvision", "tensorflow"):
        hasten_import(name)
    seeds.fix()
    record = ImportRecord(job["root"])
    (record if session.mode == "survey" else ImportWatch()).start()
    if session.mode == "survey":
        session.surveyed["imports"] = record.stages
        session.surveyed["variables"] = watch_variables()
        session.files.watch_tests_for_files()
    session.files.start()
    session.files.remove(session.surveyed.get("written", []))
    replay.start()
    try:
        source.run(session)
    except SystemExit as stop:
        if stop.code not in (None, 0):
            raise
    except Exception as error:
        launchers.explain(session, error)
        raise
    record.end()
    marks.conclude()
    # A network's script may also fit a classical model, to compare with.
    for adapter in sorted(adapters, key=lambda adapter: adapter.is_classical):
        if adapter.has_trained():
            adapter.conclude()
    session.refuse(
        "it ended without training: the hook saw no fit() of Keras or scikit-learn, and no step of "
        f"a PyTorch optimiser. Check its arguments. {USE_A_COMMAND}"
    )
