"""From the rates of a run to a schedule in a project file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array

_TOLERANCE = 0.002


def _rounded(number: float) -> float:
    return float(f"{number:.7g}")


def _corners(times: Array, factors: Array) -> list[int]:
    """The points between which straight lines stay within the tolerance (Douglas and Peucker)."""
    kept = {0, len(times) - 1}
    spans = [(0, len(times) - 1)]
    while spans:
        first, last = spans.pop()
        span = slice(first, last + 1)
        line = np.interp(times[span], times[[first, last]], factors[[first, last]])
        errors = np.abs(line - factors[span]) / (factors[span] + 1e-3)
        if errors.max() > _TOLERANCE:
            worst = first + int(errors.argmax())
            kept.add(worst)
            spans += [(first, worst), (worst, last)]
    return sorted(kept)


def describe_schedule(epochs: Sequence[Sequence[float]]) -> tuple[float, list[Any] | None]:
    """The largest value and the factors on it, from evenly spaced values for each epoch."""
    values = np.concatenate(epochs)
    peak = float(values.max())
    if peak == values.min():
        return _rounded(peak), None
    if all(min(epoch) == max(epoch) for epoch in epochs):
        return _rounded(peak), [_rounded(epoch[0] / peak) for epoch in epochs]
    times = np.concatenate(
        [number + np.arange(len(epoch)) / len(epoch) for number, epoch in enumerate(epochs)]
    )
    return _rounded(peak), [
        [_rounded(times[i]), _rounded(values[i] / peak)] for i in _corners(times, values / peak)
    ]
