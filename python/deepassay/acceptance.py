"""Judges one model, which may live in this process, by the assertions of a campaign."""

import contextlib
import csv
import functools
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deepassay.arrays import Array, derives_from, to_array
from deepassay.errors import GateFailedError, InputError
from deepassay.program import PathLike, execute, find_program, flags_of, run
from deepassay.result import Result

_BATCH_SIZE = 256


def _each_input(function: Callable[[Any], Any], x: Any) -> Any:
    if isinstance(x, Mapping):
        return {name: function(part) for name, part in x.items()}
    is_several = isinstance(x, list | tuple) and all(hasattr(part, "shape") for part in x)
    return [function(part) for part in x] if is_several else function(x)


def _batches(x: Any) -> Iterator[Any]:
    x = _each_input(to_array, x)
    first = next(iter(x.values())) if isinstance(x, dict) else x[0] if isinstance(x, list) else x
    for start in range(0, len(first), _BATCH_SIZE):
        rows = slice(start, start + _BATCH_SIZE)
        yield _each_input(lambda part, rows=rows: part[rows], x)  # type: ignore[misc]


def _first_output(outputs: Any) -> Array:
    if isinstance(outputs, Mapping):
        outputs = outputs.get("logits", next(iter(outputs.values())))
    return to_array(outputs[0] if isinstance(outputs, list | tuple) else outputs)


@contextlib.contextmanager
def _torch_predictor(model: Any) -> Iterator[Callable[[Any], Any]]:
    """The model is evaluated in its own precision and place, and is left as it was."""
    torch = sys.modules["torch"]
    like = next((own for own in model.parameters() if own.is_floating_point()), torch.zeros(()))

    def as_tensor(part: Any) -> Any:
        tensor = part if torch.is_tensor(part) else torch.tensor(to_array(part))
        return tensor.to(like) if tensor.is_floating_point() else tensor.to(like.device)

    def predict(x: Any) -> Any:
        x = _each_input(as_tensor, x)
        return model(**x) if isinstance(x, dict) else model(*x if isinstance(x, list) else [x])

    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            yield predict
    finally:
        for module, mode in modes.items():
            module.training = mode


def _of_estimator(predict: Callable[[Any], Any], x: Any) -> Any:
    """One for several labels gives a list, with the probabilities of no and yes for each."""
    outputs = predict(x)
    return np.stack([own[:, -1] for own in outputs], 1) if isinstance(outputs, list) else outputs


def _predictor(model: Any) -> contextlib.AbstractContextManager[Callable[[Any], Any]]:
    if derives_from(model, "keras", "tf_keras"):
        return contextlib.nullcontext(model.predict_on_batch)
    if derives_from(model, "torch"):
        return _torch_predictor(model)
    # The campaign scored an estimator by the first of these that it has.
    for name in ("decision_function", "predict_proba", "predict"):
        if hasattr(model, name):
            return contextlib.nullcontext(functools.partial(_of_estimator, getattr(model, name)))
    raise InputError(f"a {type(model).__name__} is no model that can be run; give `predictions`")


def _outputs(model: Any, batches: Iterable[Any]) -> Array:
    with _predictor(model) as predict:
        return np.concatenate([_first_output(predict(x)) for x in batches])


def _labelled_outputs(model: Any, test: Any) -> tuple[Array, Array]:
    if isinstance(test, tuple):
        x, y = test
        # A table keeps its column names, which a scikit-learn pipeline may need.
        return _outputs(model, [x] if hasattr(x, "columns") else _batches(x)), to_array(y)
    labels: list[Array] = []

    def inputs() -> Iterator[Any]:
        for batch in test:
            if isinstance(batch, Mapping) and "labels" in batch:
                x, y = {name: batch[name] for name in batch if name != "labels"}, batch["labels"]
            elif isinstance(batch, list | tuple) and len(batch) == 2:
                x, y = batch
            else:
                raise InputError("`test` must be a tuple (x, y), or give batches of those two")
            labels.append(to_array(y))
            yield x

    return _outputs(model, inputs()), np.concatenate(labels)


def _inputs_of_project(folder: Path, options: Mapping[str, object]) -> Any:
    file = folder / "inputs.npz"
    shared = {name: options.get(name) for name in ("project", "store")}
    flags = flags_of({**shared, "save_inputs": file, "out": folder})
    status, _, message = execute([str(find_program()), "accept", *flags])
    if status != 0:
        raise InputError(message)
    with np.load(file) as arrays:
        inputs = [arrays[f"x{index}"] for index in range(len(arrays))]
    return inputs if len(inputs) > 1 else inputs[0]


def _as_file(given: Any, stem: Path) -> Any:
    if given is None or isinstance(given, str | os.PathLike):
        return given
    array = to_array(given)
    if array.dtype.kind == "U":
        with stem.open("w", encoding="utf-8", newline="") as text:
            csv.writer(text, quoting=csv.QUOTE_ALL).writerows(array.reshape(len(array), -1))
    else:
        with stem.open("wb") as file:
            np.save(file, array, allow_pickle=False)
    return stem


def _failure_text(result: Result) -> str:
    lines = [f"The model is worse than a healthy run, by the limits of {result['criteria']}."]
    return "\n".join([*lines, *result["reasons"]])


def accept(
    model: Any = None,
    test: Any = None,
    *,
    predictions: Any = None,
    labels: Any = None,
    criteria: PathLike | None = None,
    project: PathLike | None = None,
    **options: Any,
) -> Result:
    """Judges a model file, a live model or `predictions`. A worse one raises GateFailedError.

    `test` is what a live model is run on: a tuple of inputs and labels, or batches of those, such
    as a DataLoader. By default it is the project's test set. `criteria` names the
    acceptance.json, and the other options are those of `deepassay.commands.accept`.
    """
    __tracebackhide__ = True
    options |= {"criteria": criteria, "project": project}
    is_live = model is not None and not isinstance(model, str | os.PathLike)
    if test is not None and not is_live:
        raise InputError(
            "`test` is for a live model; a model file is run on the project's test set"
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if test is not None:
            predictions, labels = _labelled_outputs(model, test)
        elif is_live:
            predictions = _outputs(model, _batches(_inputs_of_project(folder, options)))
        options["predictions"] = _as_file(predictions, folder / "predictions")
        options["labels"] = _as_file(labels, folder / "labels")
        try:
            return run("accept", *([] if is_live or model is None else [model]), **options)
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}{os.sep}", "")) from None
        except GateFailedError as failure:
            if failure.result is None:
                raise
            raise GateFailedError(_failure_text(failure.result), failure.result) from None
