"""Puts together an evaluation on tensors that come from no DataLoader, with their labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.pytorch.batches import row_keys
from deepassay.hook.pytorch.events import Forward
from deepassay.hook.samples import Samples, find_labels


@dataclass
class _Part:
    x: list[Array]
    y: Array | None


class DirectEvaluation:
    """Calls from one line, with the same weights, are the batches of one set."""

    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._occasion: object = None
        self._first_rows: set[bytes] = set()
        self._tensor: Any = None

    def rows(self) -> int:
        return sum(len(part.x[0]) for part in self._parts)

    def add(self, forward: Forward, inputs: list[Any], steps: int, like: Array) -> None:
        """`like` is a batch of the labels that the loop trains on."""
        occasion = (steps, forward.place, id(forward.model))
        opening = b"".join(row_keys([x[:8] for x in inputs]))
        is_repeated = len(inputs[0]) > 1 and opening in self._first_rows
        # A call on a whole variable of the script's may be followed by one on another set.
        is_whole = inputs[0]._base is None and not forward.batch and self._is_closed(inputs[0])
        if occasion != self._occasion or is_repeated or is_whole:
            self._parts, self._first_rows, self._occasion = [], set(), occasion
        self._first_rows.add(opening)
        self._tensor = inputs[0]
        shape = (len(inputs[0]), *like.shape[1:])
        fitting = [
            tensor
            for tensor in forward.batch
            if tuple(tensor.shape) == shape and not any(tensor is x for x in inputs)
        ]
        y = to_array(fitting[0]).copy() if len(fitting) == 1 else None
        self._parts.append(_Part([to_array(x).copy() for x in inputs], y))

    def _is_closed(self, x: Any) -> bool:
        """The batches of a set have one size, but for a smaller one at its end."""
        sizes = [len(part.x[0]) for part in self._parts[:1] + self._parts[-1:]]
        return bool(sizes) and (sizes[-1] < sizes[0] or len(x) > sizes[0])

    def label(self, target: Any, like: Array) -> bool:
        """Takes the last call's labels from a loss, and says whether they fit and are new."""
        y, last = to_array(target), self._parts[-1]
        rows = len(last.x[0])
        if y.size * len(like) != like.size * rows:
            return False
        last.y = y.reshape(rows, *like.shape[1:]).copy()
        return True

    def labelled(self, like: Array) -> tuple[list[Samples], str] | None:
        """Returns the set so far, and the script's variable that has its labels, if any does."""
        given = [part.y for part in self._parts if part.y is not None]
        has_all = len(given) == len(self._parts)
        found = None
        if len(self._parts) == 1 or not has_all:
            whole = self._tensor if len(self._parts) == 1 else self._tensor._base
            found = find_labels(whole, self.rows(), like, has_all_classes=False)
        # A variable may still hold the labels of the last training batch.
        if found and len(found[1]) == len(like) and np.array_equal(found[1], like):
            found = None
        if found and (not has_all or np.array_equal(found[1], given[0])):
            ends = np.cumsum([len(part.x[0]) for part in self._parts])[:-1]
            given = np.split(found[1], ends)
        elif not has_all:
            return None
        else:
            found = None
        parts = [Samples(part.x, y) for part, y in zip(self._parts, given, strict=True)]
        return parts, found[0] if found else ""
