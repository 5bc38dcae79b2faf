"""Records which installed modules the script imports, so that a warm process can import them first.

The record is a list of stages. A stage starts at one of the script's own import statements, and
holds what was imported until the next, with the variables that the script had set by then.
"""

import builtins
import contextlib
import importlib.util
import os
import re
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from types import FrameType, ModuleType
from typing import Any

from deepassay.hook import patching, seeds
from deepassay.hook.library_changes import LibraryChanges, goes_on_importing
from deepassay.hook.patching import Finder, Function, Patches
from deepassay.hook.places import call_chain, script_frames

Stage = dict[str, Any]

#: The import of multiprocessing gives `__main__` this second name.
MAIN_ALIAS = "__mp_main__"
_OURS = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
_LIBRARY = (sysconfig.get_path("stdlib") + os.sep, _OURS + os.sep)
#: Libraries read these at their import, some in compiled code, where no read can be seen.
_SETTING = re.compile(
    "(KERAS|TF|XLA|JAX|CUDA|CUBLAS|CUDNN|OMP|KMP|MKL|OPENBLAS|NUMEXPR|NPY|ONEDNN|DNNL|ATEN|PYTORCH"
    "|TORCH|HF|TRANSFORMERS|TOKENIZERS|ACCELERATE|PL)_|MPLBACKEND$"
)
_SECRET = re.compile("TOKEN(?!IZERS)|KEY|SECRET|PASS|AUTH|CRED|ENDPOINT|URL")


def is_installed(file: str) -> bool:
    return file.startswith(_LIBRARY) or re.search("/(site|dist)-packages/", file) is not None


def watch_statements(around: Callable[[str], AbstractContextManager[None]]) -> Patches:
    """Runs each import statement of the user's code within `around`, which gets a name for it."""

    def run(
        original: Function,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        # Compiled code imports with the globals of whatever called it, and with a list.
        if globals and not isinstance(fromlist, list) and _are_users(globals):
            with around(" ".join([name, *(fromlist or ())])):
                return original(name, globals, locals, fromlist, level)
        return original(name, globals, locals, fromlist, level)

    def import_module(original: Function, name: str, package: str | None = None) -> Any:
        # The frame between is the wrapper's.
        if _are_users(sys._getframe(2).f_globals):
            with around(name):
                return original(name, package)
        return original(name, package)

    patches = Patches()
    patches.wrap(builtins, "__import__", run)
    patches.wrap(importlib, "import_module", import_module)
    return patches


def _are_users(variables: Mapping[str, Any]) -> bool:
    """Whether these are the globals of the user's code. A notebook's have no file."""
    file = variables.get("__file__")
    if isinstance(file, str):
        return not is_installed(file)
    return variables.get("__name__") == "__main__"


def _position() -> list[tuple[FrameType, int]]:
    return [(frame, frame.f_lasti) for frame in script_frames()[:1]]


def changed_variables(before: Mapping[str, str]) -> dict[str, str | None]:
    """Returns the new values of the variables that changed, with None for one that was removed."""
    now = dict(os.environ)
    return {name: now.get(name) for name in {**before, **now} if before.get(name) != now.get(name)}


def set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class ImportWatch(Finder):
    """Sees each import of an installed module that is not part of another such import.

    Such an import leaves the random generators as they were, so the script draws the same numbers
    whether the module is imported now or was imported before.
    """

    def __init__(self) -> None:
        #: The generators' state before the import that is under way.
        self._saved: Callable[[], None] | None = None
        self.seconds = 0.0

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        patching.imports.around_action = self._outside_import

    def stop(self) -> None:
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if self._saved or self.is_searching or name in sys.modules:
            return None
        if threading.current_thread() is not threading.main_thread():
            return None
        spec = self.usual_spec(name)
        loader: Any = spec and spec.loader
        if isinstance(loader, SourceFileLoader | ExtensionFileLoader) and is_installed(loader.path):
            Patches().wrap(loader, "exec_module", self._execute)
        return spec

    def _execute(self, original: Function, module: ModuleType) -> None:
        if self._saved:
            original(module)
            return
        with self.importing(module):
            self._saved, start = seeds.saved_state(), time.monotonic()
            try:
                original(module)
            finally:
                self._saved()
                self._saved = None
                self.seconds += time.monotonic() - start

    @contextlib.contextmanager
    def importing(self, module: ModuleType) -> Iterator[None]:
        yield

    @contextlib.contextmanager
    def _outside_import(self) -> Iterator[None]:
        """An adapter attaches in the middle of an import, and the seeds that it sets must last."""
        saved, self._saved = self._saved, None
        if saved:
            saved()
        try:
            yield
        finally:
            self._saved = saved and seeds.saved_state()


class ImportRecord(ImportWatch):
    """The record ends before the first import that could turn out otherwise in a warm process.

    Such an import loads one of the user's modules, writes to the user's folder, reads a variable
    whose value is not recorded, or follows a change that the script made to a library. Each job
    then makes that import and the later ones itself, which is only slower. The warm process also
    stops before an import that fails there, or that starts a thread, a process or CUDA.
    """

    def __init__(self, root: str) -> None:
        super().__init__()
        self.stages: list[Stage] = []
        self._root = root
        self._statement = ""
        self._variables = dict(os.environ)
        #: The script set these, but their values may be secrets, or hold for this run only.
        self._unrecorded: set[str] = set()
        self._has_ended = False
        self._temporary = os.environ["TMPDIR"]
        self._libraries = LibraryChanges(is_installed)
        #: This is the frame of the latest import statement, and that statement's offset.
        self._statement_at: list[tuple[FrameType, int]] = []
        #: Whether the script has run nothing but import statements since the last look.
        self._only_imports = False
        #: This is where the script was when we last looked for changes to libraries.
        self._looked_at = ""

    def start(self) -> None:
        super().start()
        watch_statements(self._around_statement)
        Patches().wrap(type(os.environ), "__getitem__", self._read_variable)
        patching.watch_events(("open", "os.mkdir"), self._audit)
        self._libraries.accept()

    @contextlib.contextmanager
    def _around_statement(self, statement: str) -> Iterator[None]:
        self._statement, self._statement_at = statement, _position()
        try:
            yield
        finally:
            # A look takes a moment, so a block of import statements gets only one, at its end.
            if self._only_imports and not any(map(goes_on_importing, script_frames()[:1])):
                self._libraries.accept()
                self._only_imports = False

    def _look_for_changes(self) -> None:
        """The warm process makes its imports before the script has changed anything."""
        is_statement = _position() == self._statement_at
        if self._only_imports or (not is_statement and call_chain() == self._looked_at):
            return
        self._looked_at, self._only_imports = call_chain(), is_statement
        if name := self._libraries.find(only_own_code=not is_statement):
            self._end_early(f"follows a change to {name}")

    def end(self) -> None:
        self._has_ended = True

    def _end_early(self, cause: str) -> None:
        if not self._has_ended:
            self._has_ended = True
            self.stages[-1]["ends_because"] = f"it {cause}"
            print(
                f"deepassay: each job repeats the imports from '{self._statement}' on, "
                f"because that one {cause}",
                file=sys.stderr,
            )

    @contextlib.contextmanager
    def importing(self, module: ModuleType) -> Iterator[None]:
        if self._has_ended:
            yield
            return
        entry = {"name": module.__name__, "file": module.__file__, "variables": self._settings()}
        self._variables = dict(os.environ)
        if not self.stages or self.stages[-1]["statement"] != self._statement:
            self.stages.append({"statement": self._statement, "modules": []})
        modules, known = self.stages[-1]["modules"], set(sys.modules)
        position, first_stage = len(modules), len(self.stages)
        self._look_for_changes()
        yield
        if not self._only_imports:
            self._libraries.add_new_modules()
        for name in filter(self._is_users, sys.modules.keys() - known):
            self._end_early(f"imports {name}, which is not installed")
        if self._has_ended:
            del modules[position:], self.stages[first_stage:]
        else:
            # What our adapter imported meanwhile comes after it.
            modules.insert(position, entry)
            self._variables = dict(os.environ)

    @contextlib.contextmanager
    def _outside_import(self) -> Iterator[None]:
        was_importing = self._saved is not None
        with super()._outside_import():
            if was_importing:
                self._variables = dict(os.environ)
            yield

    def _settings(self) -> dict[str, str | None]:
        """Returns the settings that the script has changed since the last import."""
        settings: dict[str, str | None] = {}
        for name, value in changed_variables(self._variables).items():
            is_setting = _SETTING.match(name) and not _SECRET.search(name)
            is_local = value is not None and (self._root in value or self._temporary in value)
            if value is None or (is_setting and not is_local):
                settings[name] = value
                self._unrecorded.discard(name)
            else:
                self._unrecorded.add(name)
        return settings

    def _is_users(self, name: str) -> bool:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        return (
            isinstance(file, str)
            and name != MAIN_ALIAS
            and file.startswith(os.sep)
            and not is_installed(file)
            and not file.startswith(self._temporary + os.sep)
        )

    def _read_variable(self, original: Function, environment: object, key: str | bytes) -> Any:
        if self._saved and os.fsdecode(key) in self._unrecorded:
            self._end_early(f"reads the variable {os.fsdecode(key)}")
        return original(environment, key)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Each job has a new mirror, which would lack what an import wrote there."""
        if not self._saved:
            return
        is_write = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write and isinstance(arguments[0], str | bytes | os.PathLike):
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            if path.startswith(self._root + os.sep):
                self._end_early(f"writes {os.path.relpath(path)}")
