"""The script's data as arrays, and the edits of them."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.places import script_variables


def _padded(array: Array, shape: Sequence[int]) -> Array:
    """Appends zeros until the samples have this shape."""
    missing = [(0, most - own) for most, own in zip(shape, array.shape[1:], strict=True)]
    return np.pad(array, [(0, 0), *missing]) if np.any(missing) else array


@dataclass
class Samples:
    x: list[Array]
    y: Array
    #: If they came in batches, a row for each: its size, then the shape of each input's samples.
    #: `x` pads the shorter ones with zeros.
    layout: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    def select(self, rows: Array | slice) -> "Samples":
        return Samples([part[rows] for part in self.x], self.y[rows])

    def holds(self, other: "Samples") -> bool:
        """Whether all of its inputs are among these, as often as there."""
        if len(other) > len(self):
            return False
        mine, theirs = (
            Counter(Samples(each.x, np.zeros(len(each))).row_hashes()) for each in (self, other)
        )
        return not theirs - mine

    def examples(self, count: int) -> "Samples":
        """Some rows that the model can take in one call."""
        if differ_in_length([self]):
            return next(self.batches())
        return self.select(slice(None, None, max(1, len(self) // count)))

    def shares_most_of(self, other: "Samples") -> bool:
        """Whether over half of its inputs occur among these."""
        mine = set(self.input_hashes())
        return sum(key in mine for key in other.input_hashes()) > len(other) / 2

    def can_test(self, train: "Samples", has_rival: bool) -> bool:
        """Scripts also score their training set, all their data, or some training rows."""
        return not self.holds(train) and not (has_rival and train.holds(self))

    def shapes(self) -> Array:
        """The layout, in which arrays count as one batch."""
        whole = [len(self), *(length for part in self.x for length in part.shape[1:])]
        return np.array([whole]) if self.layout is None else self.layout

    def cut_to(self, lengths: Array) -> "Samples":
        """`lengths` is a row of a layout, without the size."""
        ends = iter(lengths)
        cuts = [(slice(None), *(slice(next(ends)) for _ in part.shape[1:])) for part in self.x]
        return Samples([part[cut] for part, cut in zip(self.x, cuts, strict=True)], self.y)

    def unpadded(self) -> "Samples":
        """Removes the padding that was added only to match another set."""
        return self.cut_to(self.shapes()[:, 1:].max(0))

    def batches(self) -> Iterator["Samples"]:
        """Yields the batches as the script made them, without our padding."""
        first = 0
        for batch in self.shapes():
            yield self.select(slice(first, first + batch[0])).cut_to(batch[1:])
            first += batch[0]

    def moments(self) -> dict[str, float]:
        """Returns the first input's moments, which reordering rows or columns does not change."""
        columns = self.x[0].reshape(len(self), -1)
        parts = np.array_split(columns, 1 + columns.size // 10_000_000)
        means = sum(part.sum(0, dtype=np.float64) for part in parts) / len(self)
        variance = sum(float(np.square(part - means).sum()) for part in parts) / columns.size
        return {"variance": variance, "mean_square": variance + float(np.square(means).mean())}

    def row_hashes(self) -> list[int]:
        return [
            hash(tuple(part[row].tobytes() for part in [*self.x, self.y]))
            for row in range(len(self))
        ]

    def input_hashes(self) -> list[int]:
        """Hashes each row's input values, whatever their type."""
        x = [part.astype(np.float32, copy=False) for part in self.x]
        return Samples(x, np.zeros(len(self))).row_hashes()

    @staticmethod
    def joined(batches: Sequence["Samples"]) -> "Samples":
        inputs = []
        for parts in zip(*(batch.x for batch in batches), strict=True):
            widest = np.max([part.shape for part in parts], axis=0)[1:]
            inputs.append(np.concatenate([_padded(part, widest) for part in parts]))
        return Samples(
            inputs,
            np.concatenate([batch.y for batch in batches]),
            np.concatenate([batch.shapes() for batch in batches]),
        )


def differ_in_length(sets: Sequence[Samples]) -> bool:
    """Whether the samples of some batch have another shape, but as many axes, as the others."""
    shapes = {tuple(batch[1:]) for samples in sets for batch in samples.shapes()}
    return len(shapes) > 1 and len({len(shape) for shape in shapes}) == 1


def padded_alike(sets: Mapping[str, Samples]) -> dict[str, Samples]:
    """Pads all sets to one shape, which the C++ side needs, and keeps each one's layout."""
    inputs = zip(*(samples.x for samples in sets.values()), strict=True)
    widest = [np.max([part.shape for part in parts], axis=0)[1:] for parts in inputs]
    return {
        name: Samples(list(map(_padded, samples.x, widest)), samples.y, samples.shapes())
        for name, samples in sets.items()
    }


class Lengths:
    """Tells how far the script would pad a row, by its own sets.

    A row of those gets the length that it has there. Any other gets the shortest of their lengths
    that cuts off only zeros.
    """

    def __init__(self, known: Sequence[Samples]) -> None:
        self._lengths = np.concatenate([samples.shapes()[:, 1:] for samples in known])
        sizes = np.concatenate([samples.shapes()[:, 0] for samples in known])
        hashes = [key for samples in known for key in samples.input_hashes()]
        self._batch_of = dict(zip(hashes, np.repeat(np.arange(len(sizes)), sizes), strict=True))
        self._choices = sorted(np.unique(self._lengths, axis=0), key=sum)

    def of_rows(self, x: list[Array]) -> Iterator[tuple[int | None, Array]]:
        """Yields for each row the script's batch that holds it, if any, and its lengths."""
        given = Samples(x, np.zeros(len(x[0])))
        choices = [*self._choices, given.shapes()[0, 1:]]
        for row, key in enumerate(given.input_hashes()):
            if key in self._batch_of:
                yield int(self._batch_of[key]), self._lengths[self._batch_of[key]]
                continue
            used = [
                axis.max(initial=0)
                for part in x
                for axis in (np.argwhere(part[row]) + 1).T[: part.ndim - 1]
            ]
            yield None, next(choice for choice in choices if (choice >= used).all())


def batched_like(x: list[Array], known: Sequence[Samples]) -> Samples:
    """Gives padded inputs a layout, by the script's own sets."""
    layout: list[list[int]] = []
    last = None
    for batch, own in Lengths(known).of_rows(x):
        if batch is not None and batch == last:
            layout[-1][0] += 1
        else:
            layout.append([1, *own])
        last = batch
    return Samples(x, np.zeros(len(x[0])), np.array(layout))


def in_form_of(targets: Array, shape: Sequence[int], dtype: Any) -> Array:
    """Class indices or rows of targets, as labels whose samples have this shape."""
    width = int(np.prod(shape))
    if targets.ndim == 1 and width > 1:
        return np.eye(width, dtype=dtype)[targets]
    keeps_type = targets.ndim == 1 or np.dtype(dtype).kind == "f"
    return targets.reshape(-1, *shape).astype(dtype if keeps_type else np.float32)


class Selection:
    """The training rows of a job, with their targets, changed inputs and noise."""

    def __init__(self, described: Mapping[str, Any]) -> None:
        self.rows: Array = np.load(described["rows"])
        self.targets: Array = np.load(described["targets"])
        self._noises = [{**noise, "rows": np.load(noise["rows"])} for noise in described["noise"]]
        #: The inputs for all positions, if an operator in Python changed any. They stay in their
        #: files, since a loader's workers may get this object pickled.
        self._input_files: list[str] = described.get("inputs", [])
        self.replaces_inputs = bool(self._input_files)
        self.changes_inputs = self.replaces_inputs or bool(self._noises)

    def edited(self, x: Sequence[Array], positions: Array) -> list[Array]:
        """`x` has the inputs of the rows at these positions, in the form that the model gets.

        An input that no edit changes is returned as the same object.
        """
        edited = list(x)
        for index, file in enumerate(self._input_files):
            new = np.load(file, mmap_mode="r")[positions]
            # A batch may be padded less far than the whole set.
            new = new[tuple(map(slice, x[index].shape))]
            cast = new.astype(x[index].dtype)
            edited[index] = cast if cast.dtype.kind == "f" or np.array_equal(cast, new) else new
        return [self._noised(edited[0], self.rows[positions]), *edited[1:]]

    def refer_to_whole_set(self, trained: Array) -> None:
        """Our training set is only the rows `trained` of the script's, as the rest are held out."""
        self.rows = trained[self.rows]
        for noise in self._noises:
            is_noised = np.zeros(trained[-1] + 1, noise["rows"].dtype)
            is_noised[trained] = noise["rows"]
            noise["rows"] = is_noised

    def _noised(self, x: Array, rows: Array) -> Array:
        """`x` is the first input of these rows."""
        for noise in self._noises:
            x = x.astype(x.dtype if x.dtype.kind == "f" else np.float32)
            for position in np.flatnonzero(noise["rows"][rows]):
                draws = np.random.default_rng([noise["seed"], rows[position]]).standard_normal(
                    x.shape[1:]
                )
                columns = noise["column_deviations"]
                fits = len(columns) == x[position].size
                spread = np.reshape(columns, x.shape[1:]) if fits else x[position].std()
                x[position] += noise["share"] * spread * draws
        return x

    def of(self, samples: Samples) -> Samples:
        x = [part[self.rows] for part in samples.x]
        return Samples(self.edited(x, np.arange(len(self.rows))), self.targets)


def _could_be_labels(labels: Array, like: Array, has_all_classes: bool) -> bool:
    """A script that scales its targets also holds them unscaled, and those will not do."""
    if (labels.dtype.kind in "iuf") != (like.dtype.kind in "iuf"):
        return False
    classes = np.unique(like)
    if like.dtype.kind not in "iuf" or (has_all_classes and len(classes) <= len(like) / 5):
        return bool(np.isin(labels, classes).all())
    spread = float(like.std()) or 1.0
    return bool(abs(labels.mean() - like.mean()) < 3 * spread and 0.2 < labels.std() / spread < 5)


def find_labels(
    x: Any, rows: int, like: Array, has_all_classes: bool = True
) -> tuple[str, Array] | None:
    """Finds the variable that holds the labels of `x`, for a script that only predicts on it.

    Of several, it is the one whose name is most like that of `x`, as `y_test` is like `x_test`.
    """
    variables = script_variables()
    own_names = [name for name, value in variables.items() if value is x]
    found = {}
    for name, value in variables.items():
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", None)
        if not isinstance(shape, Sequence | tuple) and type(shape).__name__ != "TensorShape":
            continue
        if (
            value is x
            or re.search("pred|hat|ind|idx", name.lower())
            or tuple(shape or ())[:1] != (rows,)
        ):
            continue
        try:
            labels = to_array(value)
        except (TypeError, ValueError, RuntimeError):
            continue
        if labels.size * len(like) == like.size * rows and _could_be_labels(
            labels, like, has_all_classes
        ):
            found[name] = labels.reshape(-1, *like.shape[1:])

    def likeness(name: str) -> int:
        return max(
            (
                len(os.path.commonprefix([name[::step], own[::step]]))
                for own in own_names
                for step in (1, -1)
            ),
            default=0,
        )

    best = [name for name in found if likeness(name) == max(map(likeness, found))]
    if not best or any(not np.array_equal(found[name], found[best[0]]) for name in best):
        return None
    return best[0], found[best[0]]
