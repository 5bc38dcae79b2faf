"""Puts our functions in the place of a framework's."""

import contextlib
import functools
import gc
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import FunctionType, MethodType, ModuleType
from typing import Any

Function = Callable[..., Any]


@contextlib.contextmanager
def _collection_paused() -> Iterator[None]:
    """A framework's import makes a million lasting objects, which each collection would visit."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


class Imports:
    """The modules that a warm process imported, and that the script has yet to come to."""

    def __init__(self) -> None:
        #: Our actions run within this; see imports.py.
        self.around_action: Callable[[], AbstractContextManager[None]] = contextlib.nullcontext
        self._actions: dict[str, list[Callable[[ModuleType], None]]] = {}
        self._held_back: set[str] = set()
        #: Maps a function's id to the modules that hold it, and their names for it.
        self._aliases: dict[int, list[tuple[str, str]]] = {}

    def hold_back(self, names: Sequence[str]) -> None:
        self._held_back.update(names)
        for name in names:
            module = sys.modules.get(name)
            # Our own modules are imported before they patch anything.
            if isinstance(module, ModuleType) and not name.startswith("deepassay."):
                for key, value in namespace(module).items():
                    if callable(value):
                        self._aliases.setdefault(id(value), []).append((name, key))

    def release(self, names: Sequence[str]) -> None:
        for name in names:
            self._held_back.discard(name)
            for action in self._actions.pop(name, ()):
                action(sys.modules[name])

    def after(self, name: str, action: Callable[[ModuleType], None]) -> None:
        if name in self._held_back:
            self._actions.setdefault(name, []).append(action)
        elif name in sys.modules:
            action(sys.modules[name])
        else:
            sys.meta_path.insert(0, _ImportWatch(name, action))

    def pass_on(self, original: object, wrapper: object) -> None:
        """In a fresh process, `from x import y` in a later module would have got the wrapper."""
        for name, key in self._aliases.get(id(original), ()):
            if name in self._held_back:
                variables = namespace(sys.modules[name])
                if variables.get(key) is original:
                    variables[key] = wrapper
                    self._aliases.setdefault(id(wrapper), []).append((name, key))


def namespace(module: ModuleType) -> dict[str, Any]:
    """A lazy module would load itself if it were asked in the usual way."""
    variables: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return variables


def is_ours(value: object) -> bool:
    """Whether the hook put this in a library. Only its globals tell a wrapper from its original."""
    inner = value.__func__ if isinstance(value, staticmethod | MethodType) else value
    home = inner.__globals__["__name__"] if type(inner) is FunctionType else type(inner).__module__
    return str(home).startswith("deepassay.")


imports = Imports()


class Finder:
    """Stands first on `sys.meta_path`, and leaves the search itself to the finders after it."""

    is_searching = False

    def usual_spec(self, name: str) -> ModuleSpec | None:
        self.is_searching = True
        try:
            return importlib.util.find_spec(name)
        finally:
            self.is_searching = False


class _ImportWatch(Finder):
    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._action = action

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self.is_searching:
            return None
        spec = self.usual_spec(name)
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_tell(module: ModuleType) -> None:
            with _collection_paused():
                execute(module)
            with imports.around_action():
                self._action(module)

        loader.exec_module = execute_and_tell
        return spec


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    """Calls `action` when the script has imported the module, or at once if it already has."""
    imports.after(name, action)


def hasten_import(name: str) -> None:
    after_import(name, lambda _: None)


def watch_events(events: Iterable[str], handler: Callable[[str, tuple[Any, ...]], None]) -> None:
    """Calls `handler` at these audit events.

    Even `id()` raises an event, and Python calls a plain function much sooner than a method.
    """
    wanted = frozenset(events)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in wanted:
            handler(event, arguments)

    sys.addaudithook(audit)


class Patches:
    def __init__(self) -> None:
        self._replaced: list[tuple[object, str, object]] = []
        self._are_active = True

    def wrap(
        self, owner: object, name: str, handler: Function, aliases_in: Sequence[str] = ()
    ) -> None:
        """Sends calls of `owner.name`, and of its aliases, to `handler(original, ...)`."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return (
                handler(original, *args, **kwargs)
                if self._are_active
                else original(*args, **kwargs)
            )

        # Keras reads the arguments of constructors without following __wrapped__.
        if not inspect.isbuiltin(original):
            with contextlib.suppress(ValueError):
                wrapper.__dict__["__signature__"] = inspect.signature(original)
        # A forked job has to copy each page that it touches, so this visits few modules.
        names = list(sys.modules) if (prefixes := tuple(aliases_in)) else []
        modules = [sys.modules[key] for key in names if key.startswith(prefixes)]
        for holder in [
            owner,
            *(
                module
                for module in modules
                if module is not owner and vars(module).get(name) is original
            ),
        ]:
            self._replaced.append((holder, name, vars(holder).get(name)))
            setattr(holder, name, wrapper)
        if isinstance(owner, ModuleType):
            imports.pass_on(original, wrapper)

    def undo(self) -> None:
        self._are_active = False
        self._swap(reversed(range(len(self._replaced))))
        self._replaced.clear()

    def call_unpatched(self, function: Function, *args: Any, **kwargs: Any) -> Any:
        """Calls a function with all patches undone, for one that reads its arguments' source."""
        self._swap(reversed(range(count := len(self._replaced))))
        try:
            return function(*args, **kwargs)
        finally:
            self._swap(range(count))

    def _swap(self, order: Iterable[int]) -> None:
        for index in order:
            holder, name, other = self._replaced[index]
            self._replaced[index] = (holder, name, vars(holder).get(name))
            if other is None:
                delattr(holder, name)
            else:
                setattr(holder, name, other)


def named_arguments(function: Function, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Returns a call's arguments by name, with defaults and with `**kwargs` spread out."""
    bound = inspect.signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        kind = bound.signature.parameters[name].kind
        if kind == inspect.Parameter.VAR_KEYWORD:
            named.update(value)
        elif kind != inspect.Parameter.VAR_POSITIONAL:
            named[name] = value
    return named
