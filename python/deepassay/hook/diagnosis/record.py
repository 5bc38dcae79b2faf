"""What the checks know of one run of a script, whichever framework it uses."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.diagnosis.flow import Origin, Statement
from deepassay.hook.findings import Finding
from deepassay.hook.loss_fit import Head
from deepassay.hook.places import Place
from deepassay.hook.samples import Samples, differ_in_length

#: Of a larger set, only a sample is kept.
MOST_BYTES = 400_000_000
#: The activations of a larger batch might not fit where those of the training did.
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 256, 4_000_000


def joined_labels(batches: Sequence[Array]) -> Array:
    """A tagger's batches differ in length, and are filled up with a label that is ignored."""
    if len({batch.shape[1:] for batch in batches}) == 1:
        return np.concatenate(batches)
    widest = np.max([batch.shape for batch in batches], 0)
    gaps = [[(0, 0), *((0, gap) for gap in (widest - batch.shape)[1:])] for batch in batches]
    return np.concatenate(
        [np.pad(batch, own, constant_values=-1) for batch, own in zip(batches, gaps, strict=True)]
    )


@dataclass
class Rows:
    """A data set as the model gets it, or a sample of a large one."""

    #: The batches come in an order that is the same in every run, and mixed where that is possible.
    parts: list[Samples]
    #: The set has this many rows, of which the batches may hold fewer.
    count: int
    origin: Origin | None = None
    #: What the script takes it for: "test", "validation" or nothing.
    role: str = ""
    #: The fraction of its rows that differed when they were read again.
    varying: float = 0
    #: This is set if a library cut it off from the training set.
    split_place: Place | None = None

    @staticmethod
    def mixed(samples: Samples, count: int, origin: Origin | None, role: str = "") -> "Rows":
        """Takes samples in any order. If they differ in length, they keep their batches."""
        if differ_in_length([samples]):
            return Rows(list(samples.batches()), count, origin, role)
        row_bytes = sum(part[:1].nbytes for part in [*samples.x, samples.y])
        order = np.random.default_rng(0).permutation(len(samples))[: MOST_BYTES // row_bytes + 1]
        size = max(8, min(_ROWS_AT_ONCE, _BYTES_AT_ONCE // row_bytes))
        parts = [
            samples.select(order[start : start + size]) for start in range(0, len(order), size)
        ]
        return Rows(parts, count, origin, role)

    @functools.cached_property
    def samples(self) -> Samples:
        inputs = Samples.joined([Samples(part.x, np.zeros(len(part))) for part in self.parts])
        return Samples(inputs.x, joined_labels([part.y for part in self.parts]), inputs.layout)

    def is_whole(self) -> bool:
        return len(self.samples) >= self.count

    def first(self, rows: int) -> Iterator[Samples]:
        for part in self.parts:
            if rows > 0:
                yield part.select(slice(rows))
            rows -= len(part)

    def statements(self) -> list[Statement]:
        return self.origin.statements if self.origin else []

    def place(self) -> Place | None:
        return self.origin.place() if self.origin else None


@dataclass
class Activation:
    """What one activation function gave for some training rows."""

    function: str
    place: Place | None
    #: This has a row for each sample, or each position in one, and a column for each unit.
    values: Array


@dataclass
class Weights:
    """The matrix or the filters of one layer that is trained."""

    name: str
    place: Place | None
    #: Both have a row for each unit. `first` is None for a large layer.
    first: Array | None
    last: Array


@dataclass
class Layers:
    #: The first layer with weights gets these, unless it or the next one normalises them.
    entry: Array | None = None
    activations: list[Activation] = field(default_factory=list)
    weights: list[Weights] = field(default_factory=list)
    #: This is the highest dropout rate, with its place.
    dropout: tuple[float, Place | None] = (0.0, None)
    #: The place of a penalty on the weights, if there is one.
    penalty: Place | None = None
    #: Whether nothing but linear maps comes before the last layer.
    is_linear: bool = False


@dataclass
class Training:
    """The course of a training by gradient descent."""

    #: Both have a value for each step.
    losses: list[float]
    rates: list[float]
    epochs: int
    #: These are the labels of the first epoch's batches, in their order.
    batch_labels: list[Array]
    optimizer: str
    #: Whether it ran to its end, and was not cut short by `--steps` or by a NaN.
    is_complete: bool
    #: Maps "model", "optimizer", "loop", "epochs", "shuffle" and "schedule" to their lines.
    places: dict[str, Place | None]
    #: These are the names of the fixes that can be made to this script.
    fixes: set[str]
    is_scheduled_by_batch: bool = False
    has_diverged: bool = False
    #: This fraction of a run's time, imports aside, grows with the number of epochs.
    share_of_steps: float = 1.0
    #: This is given if a trial can leave out what the watched run did between its steps.
    trial_seconds_a_step: float = math.inf

    def last_thirds(self) -> tuple[float, float]:
        """Returns the mean loss of the second third of the steps, and that of the last."""
        parts = np.array_split(np.array(self.losses), 3)[1:] if len(self.losses) > 2 else []
        before, end = [float(part.mean()) for part in parts] or [math.nan, math.nan]
        return before, end


@dataclass
class Record:
    train: Rows
    #: The script's last evaluation is on `test`, and `validation` is any other held-out set.
    test: Rows | None = None
    validation: Rows | None = None
    #: Whether an estimator that is no network takes the labels for classes.
    has_classes: bool | None = field(default=None, kw_only=True)
    #: Each set is scored on so many rows.
    scored_rows: int = 0
    #: The fields from here on are for a network only.
    training: Training | None = None
    head: Head | None = None
    #: This gives the trained model's outputs in the modes of the script's own evaluation.
    predict: Callable[[list[Array]], Array] | None = None
    #: A single output above this means the higher of two labels. None stands for their middle.
    threshold: float | None = None
    measure_layers: Callable[[], Layers] = Layers
    #: This gives the root mean square of each layer's gradient at its first weights, by name.
    first_gradients: Callable[[], dict[str, float]] = dict
    #: This trains on some rows alone and returns their outputs, which spoils the model.
    overfit: Callable[[Samples], Array | None] = lambda _: None
    #: These are the checks that only this framework has. The second kind get the Assessment.
    own_checks: list[Callable[[], Iterator[Finding]]] = field(default_factory=list)
    own_checks_of_scores: list[Callable[[Any], Iterator[Finding]]] = field(default_factory=list)

    @functools.cached_property
    def layers(self) -> Layers:
        return self.measure_layers()

    @staticmethod
    def of(train: Rows, held_out: list[Rows], training: Training, scored_rows: int) -> "Record":
        """`held_out` has the set that was evaluated last first. Both may be one set."""
        test, validation = [*held_out, None, None][:2]
        if test and validation and test.samples.shares_most_of(validation.samples):
            test.role, validation = "test" if validation.role == "test" else test.role, None
        if validation and validation.role == "test" and test and test.role != "test":
            test, validation = validation, test
        return Record(train, test, validation, scored_rows, training)

    def place(self, role: str) -> Place | None:
        places = self.training.places if self.training else {}
        return places.get(role) or places.get("loop") or self.train.place()

    def held_out(self) -> list[Rows]:
        return [rows for rows in (self.test, self.validation) if rows is not None]
