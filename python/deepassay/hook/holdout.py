"""A test set for a script that never evaluates: some of its training rows, which jobs leave out."""

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.samples import Samples, differ_in_length

#: A fifth is the usual size of a test set.
_PARTS = 5


def are_windows(x: Array) -> bool:
    """Whether each input is the one before it moved on by a step, as in a forecast of one step."""
    if x.ndim < 2 or x.shape[1] < 2 or len(x) < 2:
        return False
    follows = (x[:-1, 1:] == x[1:, :-1]).reshape(len(x) - 1, -1).all(1)
    # Where one series ends and the next begins, a window does not follow the last.
    return bool(follows.mean() > 0.75)


def split_windows(train: Samples, steps: int) -> tuple[Array, Array]:
    """Holds out a forecast's last windows, and trains on those whose `steps` targets lie before."""
    first_held = len(train) - len(train) // _PARTS
    return np.arange(max(1, first_held - steps + 1)), np.arange(first_held, len(train))


def split_rows(train: Samples) -> tuple[Array, Array]:
    """Returns the rows to train on and those to hold out, the same in every run.

    Equal inputs stay on one side, or the model would be tested on what it was trained on.
    """
    groups: dict[int, int] = {}
    group_of = np.array([groups.setdefault(key, len(groups)) for key in train.input_hashes()])
    is_held = np.random.default_rng(0).permutation(len(groups))[group_of] < len(groups) // _PARTS
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def part_of(train: Samples, rows: Array) -> Samples:
    """Returns these rows, in ascending order, each padded as in the script's own batch."""
    part = train.select(rows)
    if differ_in_length([train]):
        layout = train.shapes().copy()
        batches = np.repeat(np.arange(len(layout)), layout[:, 0])
        layout[:, 0] = np.bincount(batches[rows], minlength=len(layout))
        part.layout = layout[layout[:, 0] > 0]
    return part
