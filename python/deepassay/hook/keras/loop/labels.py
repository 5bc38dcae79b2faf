"""Finds a batch's labels among the script's variables, if no Keras loss or metric gets them."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras.loop.graph import is_eager
from deepassay.hook.places import script_frames, script_variables
from deepassay.hook.samples import Samples, find_labels

_LABEL_WORD = re.compile(r"y[sb]?|by|t|labels?|lbls?|targets?|masks?|y(train|test|val|true|batch)")
_PREDICTION = re.compile(r"pred|hat|out|logit|prob|_$")


def _is_label_name(name: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return any(map(_LABEL_WORD.fullmatch, words)) and not _PREDICTION.search(name.lower())


def label_variables() -> list[dict[str, Any]]:
    """Returns the arrays and tensors with names such as `y_batch`, the innermost frame's first."""
    return [
        {
            name: value
            for name, value in frame.f_locals.items()
            if hasattr(type(value), "shape")
            and not isinstance(value, type)
            and _is_label_name(name)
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


class LabelLookup:
    """Finds the labels of rows that the script cuts from an array, such as `x_test[i : i + 64]`."""

    def __init__(self) -> None:
        self._labels: dict[int, Array] = {}
        #: The arrays that were searched are kept, so that their ids stay theirs.
        self._searched: dict[int, Any] = {}
        self.variable = ""

    def labels_of(self, x: Array, like: Array) -> Array | None:
        """`like` are the training labels."""
        keys = Samples([x], np.zeros(len(x))).input_hashes()
        for value in script_variables().values():
            if all(key in self._labels for key in keys):
                break
            is_array = hasattr(type(value), "shape") and not isinstance(value, type)
            if not is_array or tuple(value.shape[1:]) != x.shape[1:] or id(value) in self._searched:
                continue
            if (labels := self._search(value, x, set(keys), like)) is not None:
                return labels
        known = [self._labels[key] for key in keys if key in self._labels]
        return np.array(known) if len(known) == len(keys) else None

    def _search(self, value: Any, x: Array, keys: set[int], like: Array) -> Array | None:
        """Returns the labels if `value` is the batch itself. A larger array's are remembered."""
        if not value.shape or (whole := to_array(value)).dtype.kind not in "iuf":
            return None
        own = Samples([whole], np.zeros(len(whole))).input_hashes()
        if not keys <= set(own):
            if len(whole) > len(x):
                self._searched[id(value)] = value
            return None
        found = find_labels(value, len(whole), like)
        if found is None:
            return None
        self.variable = found[0]
        if np.array_equal(whole, x):
            return found[1]
        self._labels.update(zip(own, found[1], strict=True))
        return None
