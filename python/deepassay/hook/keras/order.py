"""The order in which a lazy Keras data set gives its rows, and how a job keeps it."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook import seeds
from deepassay.hook.patching import Function, Patches, named_arguments
from deepassay.hook.samples import Samples

_MOST_COLUMNS = 12
#: This is in standard deviations. A false alarm costs only the engine's speed.
_UNLIKELY = 6


def is_sequence(data: Any) -> bool:
    """Keras 2's Sequence, or Keras 3's PyDataset."""
    return hasattr(data, "on_epoch_end")


def length_of(sequence: Any) -> int | None:
    """Returns the number of batches, or None if the sequence has no end."""
    length: int | None = sequence.num_batches if hasattr(sequence, "num_batches") else len(sequence)
    return length


def is_well_mixed(samples: Samples, batch_size: int) -> bool:
    """Whether its batches, and longer stretches, differ as much as in a random order."""
    x, y = (part.reshape(len(samples), -1) for part in (samples.x[0], samples.y))
    kinds = np.unique(y)[:_MOST_COLUMNS] if y.shape[1] == 1 else np.array([])
    spread = np.linspace(0, x.shape[1] - 1, min(x.shape[1], _MOST_COLUMNS)).astype(int)
    columns = np.hstack([y[:, :_MOST_COLUMNS], y[:, :1] == kinds, x[:, spread]]).astype(float)
    columns = columns[:, columns.std(0) > 0]
    scores = (columns - columns.mean(0)) / columns.std(0)
    # The means of a column with a few rare values are far from normal.
    scores = scores[:, (scores**4).mean(0) < len(samples) / 20]
    for size in (batch_size, len(samples) // 8):
        count = len(samples) // max(1, size)
        if size < 2 or count < 2 or not scores.size:
            continue
        means = scores[: count * size].reshape(count, size, -1).mean(1)
        ratios = size * means.var(0, ddof=1)
        if np.abs(ratios - 1).max() > _UNLIKELY * math.sqrt(2 / (count - 1)):
            return False
    return True


class ShuffleWatch:
    """Makes the shuffles of tf.data's training pipeline follow the job's seed.

    Other shuffles stay as they are, because they may choose which rows are held out.
    """

    def __init__(self, tensorflow: Any, seed: int, varied: Collection[int]) -> None:
        self._seed = seed
        self._varied = varied
        self._made: list[Any] = []
        Patches().wrap(tensorflow.data.Dataset, "shuffle", self._shuffle)

    def _shuffle(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        arguments = named_arguments(original, *args, **kwargs)
        if (number := len(self._made)) in self._varied:
            # Inputs and labels that are shuffled apart, with one seed, have to stay in step.
            own = arguments["seed"]
            arguments["seed"] = seeds.mix(self._seed, f"call {number}" if own is None else own)
        self._made.append(original(**arguments))
        return self._made[-1]

    def behind(self, data: Any) -> list[int]:
        """The numbers of the shuffles that only order this data set, anew in each epoch."""
        if any(
            word in type(data).__name__ for word in ("Cache", "Take", "Skip", "Shard", "Filter")
        ):
            return []
        own = [
            number
            for number, made in enumerate(self._made)
            if made is data and getattr(data, "_reshuffle_each_iteration", False) is not False
        ]
        sources = data._inputs() if hasattr(data, "_inputs") else []
        return own + [number for source in sources for number in self.behind(source)]


def epochs_of(data: Any, steps: int | None, shuffles: bool) -> Iterator[list[Any]]:
    """The batches of each epoch, as fit() gets them."""
    if hasattr(data, "on_epoch_begin"):
        data.on_epoch_end()  # Keras 3 does so before the first epoch.
    while is_sequence(data):
        getattr(data, "on_epoch_begin", lambda: None)()
        order = list(range(length_of(data) or steps or 0))
        yield [data[i] for i in (random.sample(order, len(order)) if shuffles else order)]
        data.on_epoch_end()
    ongoing: Iterator[Any] = iter(())
    while True:
        yield list(itertools.islice(ongoing, steps)) or list(
            itertools.islice(ongoing := iter(data), steps)
        )


def edited_orders(
    epochs: Iterator[Samples], train: Samples, rows: Array, batch_size: int | None
) -> Iterator[list[Array]]:
    """Gives each epoch's batches, as positions in `rows`, in the script's order.

    `rows` are the edited set's, as rows of `train`. Without `batch_size`, batches keep their sizes.
    """
    copies: list[list[int]] = [[] for _ in range(len(train))]
    for position, row in enumerate(rows):
        copies[row].append(position)
    hashes = train.row_hashes()
    for epoch in epochs:
        alike = defaultdict(list)
        for row, key in enumerate(hashes):
            alike[key].append(row)
        if sorted(own := epoch.row_hashes()) != sorted(hashes):
            raise RuntimeError("the training rows are no longer those of the script's first run")
        order = np.array([position for key in own for position in copies[alike[key].pop()]])
        ends = np.cumsum(epoch.shapes()[:-1, 0])
        yield np.split(order, range(batch_size, len(order), batch_size) if batch_size else ends)


def sequence_of(keras: Any, orders: Iterator[list[Array]], batch: Callable[[Array], Any]) -> Any:
    """Returns a Sequence for fit(shuffle=False), which applies `batch` to each epoch's order."""
    base: Any = keras.utils.Sequence

    class Ordered(base):
        def __init__(self) -> None:
            super().__init__()
            self._order = next(orders)
            self._is_used = False

        def __len__(self) -> int:
            return len(self._order)

        def __getitem__(self, index: int) -> Any:
            self._is_used |= index == len(self) - 1
            return batch(self._order[index])

        def on_epoch_end(self) -> None:
            if self._is_used:
                self._order, self._is_used = next(orders), False

    return Ordered()
