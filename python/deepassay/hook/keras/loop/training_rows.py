"""Records a loop's training set from the batches that reach its model."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras.data import as_numbers, parts_of
from deepassay.hook.keras.loop.chain import Batch, find_batch
from deepassay.hook.keras.loop.events import Gradients, Listener
from deepassay.hook.keras.loop.graph import run_with_values
from deepassay.hook.keras.loop.progress import EpochClock
from deepassay.hook.samples import Samples, differ_in_length
from deepassay.model_file import UnsupportedError

#: The session refuses a larger set, so there is no use in keeping more.
_MOST_BYTES = 4_100_000_000
#: Batches that are drawn with replacement miss a third of the set in one epoch.
_MOST_GROWTH = 1.75


class TrainingRows(Listener):
    """The set is the different rows in the order in which they first came."""

    def __init__(self, members: Callable[[], list[object]], steps: Callable[[], int]) -> None:
        """`members` are the layers that the loop should train, and `steps` counts its steps."""
        self._members = members
        self._steps = steps
        self._clock: EpochClock | None = None
        #: The first step's tensors, which tell its loss.
        self.first: Batch | None = None
        #: For each epoch that the script's own variable shows, the steps before it and its rows.
        self.epoch_starts: list[int] = []
        self._rows_by_epoch: list[int] = []
        self.batch_lengths: set[int] = set()
        self._rows_by_step: Counter[int] = Counter()
        self._sightings: Counter[int] = Counter()
        self._new: list[Samples] = []
        self._first_epochs_batches = 0
        self._first_epochs_rows = 0
        self._bytes = 0
        #: Whether later epochs bring mostly new rows, as under augmentation.
        self.varies = False
        self._first_rows: list[int] = []

    def gradients_taken(self, gradients: Gradients) -> None:
        batch = find_batch(gradients)
        if [id(call.layer) for call in batch.calls] != list(map(id, self._members())):
            raise UnsupportedError("it trains several models, and only one training can be tested")
        if gradients.is_first:
            self.first = self.first or batch
            self._clock = self._clock or EpochClock()
            entry = batch.calls[0]
            run_with_values(self._add, [batch.labels, *parts_of(entry.inputs, entry.layer)])

    def _add(self, labels: Array, *x: Array) -> None:
        batch = Samples(as_numbers(x), to_array(labels))
        # A loss over pixels or steps may get the labels of all rows on one axis.
        batch.y = batch.y if len(batch.y) == len(x[0]) else batch.y.reshape(len(x[0]), -1)
        if self._clock is not None and self._clock.epoch() == len(self.epoch_starts):
            self.epoch_starts.append(self._steps())
            self._rows_by_epoch.append(0)
            self._first_rows.append(batch.row_hashes()[0])
        self.batch_lengths.add(len(batch))
        self._rows_by_epoch[-1] += len(batch)
        self._rows_by_step[self._steps()] += len(batch)
        if self.varies or self._bytes > _MOST_BYTES:
            return
        new = []
        for row, key in enumerate(batch.row_hashes()):
            self._sightings[key] += 1
            new += [row] if self._sightings[key] == 1 else []
        if new:
            self._new.append(batch.select(np.array(new)))
            self._bytes += sum(part.nbytes for part in self._new[-1].x)
        if len(self.epoch_starts) == 1:
            self._first_epochs_batches = len(self._new)
            self._first_epochs_rows = len(self._sightings)
        elif len(self._sightings) > _MOST_GROWTH * self._first_epochs_rows:
            self.varies = True
            del self._new[self._first_epochs_batches :]

    @property
    def size(self) -> int:
        """Counts the different rows so far."""
        return len(self._sightings)

    @property
    def first_labels(self) -> Array:
        return self._new[0].y

    @property
    def batch_size(self) -> int:
        return max(self._rows_by_step.values())

    @property
    def keeps_order(self) -> bool:
        return len(self._first_rows) > 1 and len(set(self._first_rows)) == 1

    def epochs(self) -> int:
        """Without a loop over epochs, it is how often an average row came."""
        if len(self.epoch_starts) > 1 or self.varies:
            return len(self.epoch_starts)
        return max(1, round(self._rows_by_epoch[0] / len(self.samples())))

    def samples(self) -> Samples:
        different = Samples.joined(self._new)
        if differ_in_length([different]):
            return different
        different.layout = None
        if self.varies:
            return different
        # If all rows came once in each of some passes, a row that came twice is twice in the set.
        counts = np.array(list(self._sightings.values()))
        passes = np.bincount(counts).argmax()
        copies = counts // passes if not (counts % passes).any() else np.ones_like(counts)
        return different.select(np.repeat(np.arange(len(different)), copies))
