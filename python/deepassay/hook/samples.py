"""The script's data as arrays, and the edits of them."""

import inspect
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array


@dataclass
class Samples:
    x: list[Array]
    y: Array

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

    def can_test(self, train: "Samples", has_rival: bool) -> bool:
        """Scripts also score their training set, all their data, or some training rows."""
        return not self.holds(train) and not (has_rival and train.holds(self))

    def labelled(self, task: str) -> "Samples":
        """With class indices, or with a row of targets for each sample."""
        y = self.y.reshape(len(self), -1)
        if task == "regression":
            return Samples(self.x, y.astype(np.float32))
        return Samples(self.x, y.argmax(1) if y.shape[1] > 1 else y[:, 0].astype(np.int64))

    def moments(self) -> dict[str, float]:
        """Of the first input. Reordering rows or columns changes neither."""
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

    @staticmethod
    def joined(batches: Sequence["Samples"]) -> "Samples":
        """Batches of different lengths are padded with zeros at the end."""
        inputs = []
        for parts in zip(*(batch.x for batch in batches), strict=True):
            widest = np.max([part.shape for part in parts], axis=0)
            inputs.append(
                np.concatenate(
                    [
                        np.pad(
                            part,
                            [
                                (0, 0),
                                *(
                                    (0, most - own)
                                    for most, own in zip(widest[1:], part.shape[1:], strict=True)
                                ),
                            ],
                        )
                        for part in parts
                    ]
                )
            )
        return Samples(inputs, np.concatenate([batch.y for batch in batches]))


def task_of(y: Array, outputs: int, gives_classes: bool) -> str:
    """`gives_classes`: whether the loss or the last activation is a classifier's."""
    rows = y.reshape(len(y), -1)
    if not np.array_equal(rows, np.round(rows)) or rows.min() < 0:
        return "regression"
    if rows.shape[1] > 1:
        return "classification" if rows.max() == 1 and (rows.sum(1) == 1).all() else "regression"
    return "classification" if outputs > 1 or (gives_classes and rows.max() <= 1) else "regression"


def in_form_of(targets: Array, shape: Sequence[int], dtype: Any) -> Array:
    """Class indices or rows of targets, as labels whose samples have this shape."""
    width = int(np.prod(shape))
    if targets.ndim == 1 and width > 1:
        return np.eye(width, dtype=dtype)[targets]
    keeps_type = targets.ndim == 1 or np.dtype(dtype).kind == "f"
    return targets.reshape(-1, *shape).astype(dtype if keeps_type else np.float32)


class Selection:
    """The training rows of a job, with their targets and noise."""

    def __init__(self, described: Mapping[str, Any]) -> None:
        self.rows: Array = np.load(described["rows"])
        self.targets: Array = np.load(described["targets"])
        self._noises = [{**noise, "rows": np.load(noise["rows"])} for noise in described["noise"]]

    def noised(self, x: Array, rows: Array, scale: float = 1) -> Array:
        """`x` is the first input of these rows, which the model gets times `scale`."""
        for noise in self._noises:
            x = x.astype(x.dtype if x.dtype.kind == "f" else np.float32)
            for position in np.flatnonzero(noise["rows"][rows]):
                draws = np.random.default_rng([noise["seed"], rows[position]]).standard_normal(
                    x.shape[1:]
                )
                columns = noise["column_deviations"]
                spread = np.reshape(columns, x.shape[1:]) / scale if columns else x[position].std()
                x[position] += noise["share"] * spread * draws
        return x

    def of(self, samples: Samples) -> Samples:
        x = [part[self.rows] for part in samples.x]
        return Samples([self.noised(x[0], self.rows), *x[1:]], self.targets)


def script_variables() -> dict[str, Any]:
    """Of the script's functions that are running, the innermost last."""
    variables: dict[str, Any] = {}
    frame = inspect.currentframe()
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if (
            package not in ("deepassay", "runpy")
            and "site-packages" not in frame.f_code.co_filename
        ):
            variables = {**frame.f_globals, **frame.f_locals, **variables}
        frame = frame.f_back
    return variables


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
    """For a script that only predicts on `x`: its variable that holds labels for as many rows.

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
