"""Finds a batch's labels among the script's variables, if no Keras loss or metric gets them."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras.loop.graph import is_eager
from deepassay.hook.places import role_in_name, script_frames, script_variables
from deepassay.hook.samples import Samples, find_labels

_LABEL_WORD = re.compile(r"y[sb]?|by|t|labels?|lbls?|targets?|masks?|y(train|test|val|true|batch)")
_PREDICTION = re.compile(r"pred|hat|out|logit|prob|_$")


def _is_label_name(name: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return any(map(_LABEL_WORD.fullmatch, words)) and not _PREDICTION.search(name.lower())


def _is_array(value: Any) -> bool:
    """Whether it is an array, a table or a tensor with rows. Keras' symbolic inputs are none."""
    has_values = hasattr(type(value), "__array__") and type(value).__name__ != "KerasTensor"
    shape = getattr(value, "shape", None) if has_values else None
    return bool(len(shape) if isinstance(shape, tuple) else getattr(shape, "rank", None))


def label_variables() -> list[dict[str, Any]]:
    """Returns the arrays and tensors with names such as `y_batch`, the innermost frame's first."""
    return [
        {
            name: value
            for name, value in frame.f_locals.items()
            if _is_label_name(name) and _is_array(value)
        }
        for frame in script_frames()
    ]


def named_labels(x: Any, stale: Collection[int] = ()) -> tuple[str, Any] | None:
    """Returns the one such variable with as many rows as `x`, of those whose ids are not stale."""
    for variables in label_variables():
        found = {
            id(value): (name, value)
            for name, value in variables.items()
            if value is not x
            and id(value) not in stale
            # While a function is traced, only its own tensors differ from batch to batch.
            and (is_eager() or type(value).__name__ == "SymbolicTensor")
            and tuple(value.shape[:1]) == tuple(x.shape[:1])
        }
        if found:
            return next(iter(found.values())) if len(found) == 1 else None
    return None


def _hashes(x: Array) -> list[int]:
    return Samples([x], np.zeros(len(x))).input_hashes()


class LabelLookup:
    """Finds the labels of rows that the script cuts from an array, such as `x_test[i : i + 64]`."""

    def __init__(self) -> None:
        self._labels: dict[int, Array] = {}
        #: The rows of each large array that was searched. The array is kept for its id.
        self._rows: dict[int, tuple[Any, set[int]]] = {}
        #: The name of the variable that labels were last taken from.
        self.variable = ""

    def labels_of(self, x: Array, like: Array, is_batch_sized: bool) -> Array | None:
        """`like` are the training labels. `is_batch_sized` says that a batch had as many rows."""
        keys = _hashes(x)
        arrays = {
            name: value
            for name, value in script_variables().items()
            if _is_array(value) and tuple(value.shape[1:]) == x.shape[1:]
        }
        same = [
            name
            for name, value in arrays.items()
            if value.shape[0] == len(x) and np.array_equal(to_array(value), x)
        ]
        # Equal rows may differ in their labels, which only a whole set's own variable shows.
        for name in filter(role_in_name, same):
            if found := find_labels(arrays[name], len(x), like):
                self.variable = found[0]
                return found[1]
        for value in arrays.values():
            if all(key in self._labels for key in keys):
                break
            is_source = value.shape[0] > len(x) and self._rows_of(value).issuperset(keys)
            if is_source and (found := find_labels(value, value.shape[0], like)):
                self.variable = found[0]
                self._labels.update(zip(_hashes(to_array(value)), found[1], strict=True))
        known = [self._labels[key] for key in keys if key in self._labels]
        if len(known) == len(keys):
            return np.array(known)
        # A variable with as many rows as a training batch may still hold that batch's labels.
        if same and not is_batch_sized and (found := find_labels(arrays[same[0]], len(x), like)):
            self.variable = found[0]
            return found[1]
        return None

    def _rows_of(self, value: Any) -> set[int]:
        if id(value) not in self._rows:
            whole = to_array(value)
            rows = set(_hashes(whole)) if whole.dtype.kind in "iuf" else set()
            self._rows[id(value)] = (value, rows)
        return self._rows[id(value)][1]
