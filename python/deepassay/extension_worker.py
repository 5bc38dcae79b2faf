"""Calls a project's extensions for the program, which carries a copy of this file.

A message is the length of a JSON object, that object, and the bytes of the arrays that it lists.
"""

import contextlib
import inspect
import io
import json
import linecache
import math
import random
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Fields = dict[str, Any]
Function = Callable[..., Any]


class MisfitError(Exception):
    """A function, or what it returned, is not what its kind must be."""


def _numbers(value: Any, what: str, allows_nan: bool = False) -> Array:
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    if array.dtype.kind not in "biuf":
        raise MisfitError(f"{what} must be numbers, not {value!r:.60}")
    if array.dtype.kind == "f" and (np.isinf(array) if allows_nan else ~np.isfinite(array)).any():
        raise MisfitError(f"{what} must be finite")
    return array


def _like(value: Any, given: Array, rows: int, what: str) -> Array:
    array = _numbers(value, what)
    wanted = (rows, *given.shape[1:])
    if array.shape != wanted:
        raise MisfitError(f"{what} must have the shape {wanted}, not {array.shape}")
    return array if array.dtype == given.dtype else _numbers(array.astype("f4"), what)


def _operator(function: Function, request: Fields, arrays: list[Array]) -> list[Array]:
    *inputs, targets = arrays
    given = inputs[0] if len(inputs) == 1 else list(inputs)
    result = function(given, targets, request["value"], request["seed"])
    if not isinstance(result, tuple) or len(result) != 2:
        raise MisfitError("it must return the pair x, y")
    parts = [result[0]] if len(inputs) == 1 else result[0]
    if not isinstance(parts, list | tuple) or len(parts) != len(inputs):
        raise MisfitError(f"its x must be a list of {len(inputs)} arrays, as it was given")
    y = np.atleast_1d(_numbers(result[1], "its y"))
    if len(y) == 0:
        raise MisfitError("it left no row to train on")
    if np.shape(parts[0])[:1] != (len(y),):
        raise MisfitError(f"its y has {len(y)} rows, but its x the shape {np.shape(parts[0])}")
    y = _like(y, targets, len(y), "its y")
    labels = y[y != request["ignored"]] if "ignored" in request else y
    if request["classes"] and not np.isin(labels, range(request["classes"])).all():
        raise MisfitError(f"its y must be classes from 0 to {request['classes'] - 1}")
    return [*(_like(new, old, len(y), "its x") for new, old in zip(parts, inputs, strict=True)), y]


def _feature(function: Function, request: Fields, arrays: list[Array]) -> list[Array]:
    x = arrays[0] if arrays else request["texts"]
    rows = len(x)
    values = _numbers(function(x, request["seed"]), "its values", allows_nan=True)
    if values.shape != (rows,):
        raise MisfitError(f"it must give one number for each of {rows} inputs, not {values.shape}")
    return [values.astype("f8")]


def _metric(function: Function, request: Fields, arrays: list[Array]) -> list[Array]:
    value = _numbers(function(*arrays, request["seed"]), "its value", allows_nan=True)
    if value.size != 1:
        raise MisfitError(f"it must give one number, not an array of the shape {value.shape}")
    return [value.astype("f8").reshape(1)]


def _change(function: Function, request: Fields, arrays: list[Array]) -> list[Array]:
    changed = function(arrays[0], request["value"], request["seed"])
    return [_like(changed, arrays[0], len(arrays[0]), "its x")]


def _encoder(function: Function, request: Fields, _: list[Array]) -> list[Array]:
    """The function is ours: it applies the tokenizer that the survey of a script saved."""
    return list(function(request["texts"], request["value"]))


_KINDS = {
    "operator": (_operator, ("x", "y", "value", "seed")),
    "feature": (_feature, ("x", "seed")),
    "metric": (_metric, ("y", "outputs", "seed")),
    "change": (_change, ("x", "value", "seed")),
    "encoder": (_encoder, ("texts", "file")),
}


class Worker:
    def __init__(self) -> None:
        self._modules: dict[str, ModuleType] = {}
        self._functions: dict[tuple[str, str], Function] = {}

    def _module(self, file: str, source: str) -> ModuleType:
        """Loads the source that the store's keys were made of, whatever the file holds by now."""
        if file not in self._modules:
            module = ModuleType(f"deepassay_extension_{len(self._modules)}")
            module.__file__ = file
            sys.modules[module.__name__] = self._modules[file] = module
            sys.path.insert(0, str(Path(file).parent))
            linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
            exec(compile(source, file, "exec"), vars(module))
        return self._modules[file]

    def _load(self, request: Fields) -> Fields:
        name, kind = request["function"], request["kind"]
        function = getattr(self._module(request["file"], request["source"]), name, None)
        if not callable(function):
            raise MisfitError(f"{Path(request['file']).name} has no function {name!r}")
        parameters = _KINDS[kind][1]
        try:
            inspect.signature(function).bind(*parameters)
        except TypeError:
            raise MisfitError(f"it must take ({', '.join(parameters)})") from None
        self._functions[kind, request["name"]] = function
        return {"meaning": (inspect.getdoc(function) or "").partition("\n")[0].rstrip(".")}

    def answer(self, request: Fields, arrays: list[Array]) -> tuple[Fields, list[Array]]:
        # For functions that draw from the global generators.
        random.seed(request.get("seed", 0))
        np.random.seed(request.get("seed", 0))
        try:
            if "source" in request:
                return self._load(request), []
            function = self._functions[request["kind"], request["name"]]
            return {}, _KINDS[request["kind"]][0](function, request, arrays)
        except MisfitError as error:
            return {"error": str(error)}, []
        except BaseException as error:
            return self._describe(error), []

    def _describe(self, error: BaseException) -> Fields:
        trace = traceback.TracebackException.from_exception(error)
        trace.stack[:] = [frame for frame in trace.stack if frame.filename != __file__]
        own = [frame for frame in trace.stack if frame.filename in self._modules]
        places = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in own[-1:])
        # The error goes into reports, and its text may hold a secret, so only the traceback has it.
        return {"error": f"{type(error).__name__}{places}", "traceback": "".join(trace.format())}


def receive(pipe: IO[bytes]) -> tuple[Fields, list[Array]] | None:
    length = pipe.read(8)
    if not length:
        return None
    fields = json.loads(pipe.read(int.from_bytes(length, "little")))
    arrays = []
    for code, shape in fields["arrays"]:
        content = bytearray(pipe.read(np.dtype(code).itemsize * math.prod(shape)))
        arrays.append(np.frombuffer(content, code).reshape(shape))
    return fields, arrays


def send(pipe: IO[bytes], fields: Fields, arrays: list[Array]) -> None:
    listed = [[array.dtype.str[1:], array.shape] for array in arrays]
    text = json.dumps({**fields, "arrays": listed}, ensure_ascii=False).encode(errors="replace")
    pipe.write(len(text).to_bytes(8, "little") + text)
    for array in arrays:
        pipe.write(array.tobytes())
    pipe.flush()


def main() -> None:
    worker = Worker()
    with Path(sys.argv[1]).open("rb") as requests, Path(sys.argv[2]).open("wb") as answers:
        while request := receive(requests):
            printed = io.StringIO()
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                fields, arrays = worker.answer(*request)
            send(answers, {**fields, "printed": printed.getvalue()[-10_000:]}, arrays)


if __name__ == "__main__":
    main()
