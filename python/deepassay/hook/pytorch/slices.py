"""The training set of a loop that makes its batches by hand, from the rows that it trains on.

Such a loop shows neither its set nor its epochs. The set is all the different rows, in the order in
which they first came, and an epoch is as many steps as it takes to go through that many rows.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.pytorch.batches import row_keys
from deepassay.hook.samples import Samples

#: A loop that augments its batches never repeats a row, and no more than this is kept of those.
_MOST_BYTES = 1_000_000_000


class SeenRows:
    def __init__(self) -> None:
        #: Each part holds the rows of one batch that had not been seen before.
        self._parts: list[Samples] = []
        self._counts: Counter[bytes] = Counter()
        self._inputs: set[bytes] = set()
        self._bytes = 0
        #: The number of rows in each step so far.
        self._step_rows = [0]
        self.batch_size = 0

    def add(self, inputs: Sequence[Any], target: Any) -> None:
        y = to_array(target)
        self._step_rows[-1] += len(y)
        self.batch_size = max(self.batch_size, len(y))
        if self._bytes > _MOST_BYTES:
            return
        new = []
        for row, key in enumerate(row_keys(inputs)):
            self._inputs.add(key)
            labelled = key + y[row].tobytes()
            self._counts[labelled] += 1
            if self._counts[labelled] == 1:
                new.append(row)
        if new:
            self._parts.append(Samples([to_array(x)[new] for x in inputs], y[new]))
            self._bytes += sum(x.nbytes for x in self._parts[-1].x)

    def end_step(self) -> None:
        self._step_rows.append(0)

    def holds_most_of(self, inputs: Sequence[Any]) -> bool:
        """Scripts also run their model on all their data, as for a plot."""
        keys = row_keys(inputs)
        return 2 * sum(key in self._inputs for key in keys) > len(keys)

    def has_keys(self, keys: Iterable[bytes]) -> bool:
        return self._inputs.issuperset(keys)

    def _copies(self) -> Array:
        """Counts how often the set has each row. Only whole epochs tell that from chance."""
        counts = np.array(list(self._counts.values()))
        is_of_epochs = not (counts % counts.min()).any() and np.median(counts) == counts.min()
        return counts // counts.min() if is_of_epochs else np.ones_like(counts)

    def parts(self) -> list[Samples]:
        copies = np.split(self._copies(), np.cumsum([len(part) for part in self._parts])[:-1])
        return [
            part.select(np.repeat(np.arange(len(part)), own))
            for part, own in zip(self._parts, copies, strict=True)
        ]

    def epoch_steps(self) -> list[int]:
        steps = len(self._step_rows) - 1
        epochs = min(steps, max(1, round(sum(self._step_rows) / self._copies().sum())))
        return [int(count) for count in np.diff(np.linspace(0, steps, epochs + 1).round())]
