"""A model with its data, on which commands run."""

import functools
import inspect
import itertools
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

import numpy as np

from deepassay import commands
from deepassay.acceptance import accept
from deepassay.arrays import Array, derives_from, to_array
from deepassay.errors import DeepassayError, InputError
from deepassay.model_file import UnsupportedError
from deepassay.program import PathLike, predict, run
from deepassay.result import Result

Parameters = ParamSpec("Parameters")
#: Inputs and labels, with a list of arrays for several inputs; or a source as in a project file.
Data = tuple[Any, Any] | PathLike | Mapping[str, Any]

_HEADING = "# Written by deepassay.Project, which replaces it.\n"


def _inputs_of(x: Any) -> list[Array]:
    is_several = (
        isinstance(x, list | tuple) and len(x) > 0 and all(hasattr(part, "shape") for part in x)
    )
    parts = [to_array(part) for part in (x if is_several else [x])]
    if any(part.dtype.kind not in "iuf" for part in parts):
        raise InputError("inputs must be arrays of numbers; for tables with text, give a CSV file")
    return parts


def _require_same_columns(sets: Mapping[str, Data]) -> None:
    """Tables become arrays, whose columns have no names."""
    tables = {
        name: data[0] for name, data in sets.items() if isinstance(data, tuple | list) and data
    }
    columns = {name: list(x.columns) for name, x in tables.items() if hasattr(x, "columns")}
    for (one, first), (other, second) in itertools.pairwise(columns.items()):
        if first != second:
            raise InputError(f"the columns of {one!r} are {first}, but those of {other!r} {second}")


def _from_here(extensions: Mapping[str, Any]) -> dict[str, Any]:
    """Anchors extensions to the caller's Python and folder, which are not the project file's."""

    def anchored(given: Any) -> dict[str, Any]:
        entry = dict(given) if isinstance(given, Mapping) else {"function": given}
        for key in entry.keys() & {"function", "inputs"}:
            if isinstance(entry[key], list | tuple):
                entry[key] = [Path(path).absolute() for path in entry[key]]
            else:
                entry[key] = Path(entry[key]).absolute()
        return entry

    return {"python": sys.executable} | {
        key: {name: anchored(entry) for name, entry in section.items()}
        if isinstance(section, Mapping)
        else section
        for key, section in extensions.items()
    }


def _on_project(
    command: Callable[Parameters, Result],
) -> Callable[Concatenate["Project", Parameters], Result]:
    """Makes a command's function a method, with the same parameters and description."""

    @functools.wraps(command)
    def method(self: "Project", /, *given: Parameters.args, **options: Parameters.kwargs) -> Result:
        __tracebackhide__ = True
        return self._keeping_files(command, *given, **options)

    signature = inspect.signature(command)
    kept = [each for each in signature.parameters.values() if each.name != "project"]
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    vars(method)["__signature__"] = signature.replace(parameters=[first, *kept])
    return method


class Project:
    """A Keras or PyTorch model, a model file or a list of layers, with its data.

    `sections` are those of a project file, such as `training={"epochs": 3}`. With a `folder`,
    trained instances are kept there for later runs; without, they go with this object.
    """

    def __init__(
        self,
        model: Any,
        *,
        train: Data | None = None,
        test: Data,
        sets: Mapping[str, Data] | None = None,
        folder: PathLike | None = None,
        **sections: Any,
    ) -> None:
        self._temporary = None if folder else tempfile.TemporaryDirectory(prefix="deepassay-")
        place = self._temporary.name if self._temporary else str(folder)
        #: The project file.
        self.path = Path(place).absolute() / "deepassay.yaml"
        if self.path.exists() and not self.path.read_text(encoding="utf-8").startswith(_HEADING):
            raise InputError(f"{self.path} would be lost; use Project.open, or another folder")
        self._files = self.path.parent / "deepassay-given"
        self._files.mkdir(parents=True, exist_ok=True)
        given = {**({} if train is None else {"train": train}), "test": test, **(sets or {})}
        _require_same_columns(given)
        content: dict[str, object] = {
            "data": {
                name: self._save_set(i, name, data) for i, (name, data) in enumerate(given.items())
            }
        }
        self._model = self._save_model(model, test, sections)
        if "extensions" in sections:
            sections["extensions"] = _from_here(sections["extensions"])
        content = {"model": self._model, **content, **sections}
        text = json.dumps(
            content,
            indent=2,
            ensure_ascii=False,
            default=lambda value: (
                np.asarray(value).tolist() if hasattr(value, "dtype") else str(value)
            ),
        )
        self.path.write_text(f"{_HEADING}{text}\n", encoding="utf-8")

    @classmethod
    def open(cls, path: PathLike = "deepassay.yaml") -> "Project":
        """The project of a file."""
        project = cls.__new__(cls)
        project.path = Path(path).absolute()
        project._model = None
        return project

    @classmethod
    def from_script(
        cls,
        script: PathLike,
        arguments: Sequence[str] = (),
        *,
        path: PathLike = "deepassay.yaml",
        force: bool = False,
        as_program: bool = False,
        **options: object,
    ) -> "Project":
        """Captures a script or a notebook, in this Python, and writes the project file `path`."""
        options |= {"force": force, "as_program": as_program}
        return cls._from_program(arguments, path, {"from_script": script, **options})

    @classmethod
    def from_module(
        cls,
        name: str,
        arguments: Sequence[str] = (),
        *,
        path: PathLike = "deepassay.yaml",
        force: bool = False,
        as_program: bool = False,
        **options: object,
    ) -> "Project":
        """Does the same for a module that is run with `python -m`."""
        options |= {"force": force, "as_program": as_program}
        return cls._from_program(arguments, path, {"from_module": name, **options})

    @classmethod
    def _from_program(
        cls, arguments: Sequence[str], path: PathLike, given: Mapping[str, object]
    ) -> "Project":
        options: dict[str, Any] = {"python": sys.executable, "project": path, **given}
        result = run("init", script_arguments=arguments, **options)
        for obstacle in result["not_carried_over"]:
            warnings.warn(f"the script itself runs for each training: {obstacle}", stacklevel=2)
        return cls.open(path)

    def _keeping_files(self, command: Callable[..., Result], *given: Any, **options: Any) -> Result:
        """Runs a command on this project. Its result keeps the folder that its paths point into."""
        __tracebackhide__ = True
        try:
            result = command(*given, **{**options, "project": self.path})
        except DeepassayError as error:
            if error.result is not None:
                error.result.owner = self
            raise
        result.owner = self
        return result

    def run(
        self,
        command: str = "run",
        *,
        budget: float | str | None = None,
        only: str | Sequence[str] | None = None,
        skip: str | Sequence[str] | None = None,
        pull_request: bool = False,
        no_baseline: bool = False,
        **options: object,
    ) -> Result:
        """Runs all methods that apply, as `deepassay.commands.run` does, or another command."""
        __tracebackhide__ = True
        options |= {"budget": budget, "only": only, "skip": skip}
        options |= {"pull_request": pull_request, "no_baseline": no_baseline}
        return self._keeping_files(run, command, **options)

    accept = _on_project(accept)
    check = _on_project(commands.check)
    compare = _on_project(commands.compare)
    diagnose = _on_project(commands.diagnose)
    evaluate = _on_project(commands.evaluate)
    generate = _on_project(commands.generate)
    localize = _on_project(commands.localize)
    map = _on_project(commands.map)
    metamorphic = _on_project(commands.metamorphic)
    mutate = _on_project(commands.mutate)
    reduce = _on_project(commands.reduce)
    repair = _on_project(commands.repair)
    report = _on_project(commands.report)
    strengthen = _on_project(commands.strengthen)
    train = _on_project(commands.train)

    def predict(self, x: Any, **options: object) -> Array:
        """The given model's outputs, on deepassay's engine and without preprocessing."""
        if not isinstance(self._model, str):
            raise InputError("predict needs a project that was given a model with weights")
        return predict(self.path.parent / self._model, *_inputs_of(x), **options)

    def _store(self, name: str, array: Array) -> str:
        np.save(self._files / name, array, allow_pickle=False)
        return f"{self._files.name}/{name}"

    def _save_set(self, index: int, name: str, data: Data) -> object:
        if isinstance(data, str | os.PathLike):
            return str(Path(data).absolute())
        if isinstance(data, Mapping):
            return dict(data)
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise InputError(f"the set {name!r} must be a pair of inputs and labels, or a path")
        labels = to_array(data[1])
        if labels.dtype.kind not in "iuf":
            raise InputError(
                f"the labels of {name!r} must be numbers; give their names as `classes`"
            )
        files = [
            self._store(f"set{index}.x{i}.npy", part) for i, part in enumerate(_inputs_of(data[0]))
        ]
        return {
            "x": files if len(files) > 1 else files[0],
            "y": self._store(f"set{index}.y.npy", labels),
        }

    def _save_model(self, model: Any, test: Data, sections: dict[str, Any]) -> object:
        if isinstance(model, str | os.PathLike):
            return str(Path(model).absolute())
        if isinstance(model, Mapping | list):
            return model
        if derives_from(model, "keras", "tf_keras"):
            from deepassay.keras_model import save_model

            try:
                return f"{self._files.name}/{save_model(model, self._files, 'model')}"
            except UnsupportedError as error:
                raise InputError(str(error)) from error
        if not derives_from(model, "torch"):
            raise InputError(
                f"a {type(model).__name__} is no Keras or PyTorch model; use Project.from_script"
            )
        if not isinstance(test, tuple | list) or "preprocess" in sections:
            raise InputError(
                "a PyTorch model is traced on `test`, so give that as arrays that it takes"
            )
        from deepassay.pytorch.given import save_given_model

        try:
            defaults = save_given_model(model, _inputs_of(test[0]), self._files / "model.json")
        except UnsupportedError as error:
            raise InputError(
                f"{error}; use Project.from_script, which can run your own code"
            ) from error
        training = dict(sections.get("training", {}))
        if derives_from(training.get("optimizer"), "torch"):
            training["optimizer"] = defaults.optimizer_settings(training["optimizer"])
            sections["training"] = training
        return f"{self._files.name}/model.json"
