"""Puts together an evaluation on tensors that come from no DataLoader, with their labels."""

from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.pytorch.batches import row_keys
from deepassay.hook.pytorch.events import Forward
from deepassay.hook.samples import Samples, find_labels


class DirectEvaluation:
    """Calls from one line, with the same weights, are the batches of one set.

    A script may make a call for each sample, so no call's cost may grow with their number.
    """

    def __init__(self, occasion: object, like: Array) -> None:
        """`like` is a batch of the labels that the loop trains on."""
        self._occasion, self._like = occasion, like
        self._inputs: list[list[Array]] = []
        self._first_rows: set[bytes] = set()
        self._last_input: Any = None
        self.rows = 0
        #: These are the batches from the first on, as far as each showed its own labels.
        self.parts: list[Samples] = []

    def goes_on_with(self, occasion: object, inputs: list[Any]) -> bool:
        """The batches of a set differ, and have one size but for a smaller one at the end."""
        if occasion != self._occasion:
            return False
        size, first, last = len(inputs[0]), len(self._inputs[0][0]), len(self._inputs[-1][0])
        is_repeated = size > 1 and _opening(inputs) in self._first_rows
        return size <= first == last and not is_repeated

    def add(self, forward: Forward, inputs: list[Any]) -> None:
        self._inputs.append([to_array(x).copy() for x in inputs])
        self._first_rows.add(_opening(inputs))
        self._last_input = inputs[0]
        self.rows += len(inputs[0])
        shape = (len(inputs[0]), *self._like.shape[1:])
        others = [tensor for tensor in forward.batch if not any(tensor is x for x in inputs)]
        if len(fitting := [tensor for tensor in others if tuple(tensor.shape) == shape]) == 1:
            self.label(fitting[0])

    def label(self, target: Any) -> None:
        """Takes these as the labels of the last call, if they fit."""
        y, x = to_array(target), self._inputs[-1]
        is_due = len(self.parts) == len(self._inputs) - 1
        if is_due and y.size * len(self._like) == self._like.size * len(x[0]):
            self.parts.append(Samples(x, y.reshape(len(x[0]), *self._like.shape[1:]).copy()))

    def is_labelled(self) -> bool:
        return len(self.parts) == len(self._inputs)

    def labelled_by_variable(self) -> tuple[list[Samples], str] | None:
        """Looks for a variable with the labels of all rows so far, and returns its name too."""
        whole = self._last_input if len(self._inputs) == 1 else self._last_input._base
        found = find_labels(whole, self.rows, self._like, has_all_classes=False)
        # A variable may still hold the labels of the last training batch.
        if found is None or np.array_equal(found[1], self._like):
            return None
        ends = np.cumsum([len(x[0]) for x in self._inputs])[:-1]
        return list(map(Samples, self._inputs, np.split(found[1], ends))), found[0]


def _opening(inputs: list[Any]) -> bytes:
    return b"".join(row_keys([x[:8] for x in inputs]))
