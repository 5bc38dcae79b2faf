"""Turns the program's arrays of floats into calls that the script's model can take."""

from collections.abc import Iterator, Sequence

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.samples import Lengths, Samples
from deepassay.hook.session import Session


def _cut(x: list[Array], lengths: Array) -> list[Array]:
    cut = Samples(x, np.zeros(len(x[0]))).cut_to(lengths)
    return [np.ascontiguousarray(part) for part in cut.x]


class Inputs:
    def __init__(self, session: Session) -> None:
        train = session.recorded("train")
        self._like = train.x
        self._lengths = None if train.layout is None else Lengths(session.recorded_sets())

    def __len__(self) -> int:
        return len(self._like)

    def typed(self, arrays: Sequence[Array]) -> list[Array]:
        """Gives each input its recorded shape, and its recorded type if that loses nothing."""
        x = []
        for array, like in zip(arrays, self._like, strict=False):
            given = array.reshape(-1, *like.shape[1:])
            with np.errstate(invalid="ignore"):
                cast = given.astype(like.dtype)
            x.append(cast if like.dtype.kind == "f" or np.array_equal(cast, given) else given)
        return x

    def calls(self, x: list[Array], most_rows: int) -> Iterator[tuple[Array, list[Array]]]:
        """Yields the rows and the inputs of each call. Only rows of one length share a call."""
        groups: list[tuple[Array, Array | None]] = [(np.arange(len(x[0])), None)]
        if self._lengths is not None:
            lengths = np.array([own for _, own in self._lengths.of_rows(x)])
            groups = [
                (np.flatnonzero((lengths == own).all(1)), own) for own in np.unique(lengths, axis=0)
            ]
        for group, own in groups:
            for first in range(0, len(group), most_rows):
                rows = group[first : first + most_rows]
                parts = [part[rows] for part in x]
                yield rows, parts if own is None else _cut(parts, own)

    def as_one_call(self, x: list[Array]) -> list[Array]:
        """Pads all rows only as far as the longest needs."""
        if self._lengths is None:
            return x
        return _cut(x, np.max([own for _, own in self._lengths.of_rows(x)], axis=0))
