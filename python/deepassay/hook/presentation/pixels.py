"""Tells whether samples are images, and how their values came from bytes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from deepassay.arrays import Array

#: A sample with a shorter side is more likely a table or a sequence than an image.
_LEAST_SIDE = 8
_MOST_VALUES = 5_000_000
#: These are the black and the white of images that are only scaled.
_PLAIN_RANGES = ((0.0, 1.0), (0.0, 255.0), (-1.0, 1.0))
#: Real images use at least this many of the 255 steps from black to white.
_LEAST_SPAN = 128


@dataclass(frozen=True)
class Normalization:
    """It has one mean and deviation for all channels, or one for each."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]


@dataclass(frozen=True)
class Pixels:
    rows: int
    columns: int
    channels: int
    channels_first: bool = False
    #: The values that the bytes 0 and 255 become in each channel.
    black: list[float] = field(default_factory=list)
    white: list[float] = field(default_factory=list)

    def images(self, x: Array) -> Array:
        """Returns the samples with the axes [sample, row, column, channel]."""
        if self.channels_first:
            return np.moveaxis(x.reshape(-1, self.channels, self.rows, self.columns), 1, -1)
        return x.reshape(-1, self.rows, self.columns, self.channels)


def _layouts(shape: Sequence[int]) -> list[Pixels]:
    match [length for length in shape if length != 1]:
        case [rows, columns, 3]:
            found = [Pixels(rows, columns, 3)]
        case [3, rows, columns]:
            found = [Pixels(rows, columns, 3, channels_first=True)]
        case [rows, columns]:
            found = [Pixels(rows, columns, 1)]
        case [size]:
            found = [
                Pixels(side, side, channels, channels_first)
                for channels, channels_first in ((1, False), (3, False), (3, True))
                if (side := math.isqrt(size // channels)) ** 2 * channels == size
            ]
        case _:
            found = []
    return [layout for layout in found if min(layout.rows, layout.columns) >= _LEAST_SIDE]


def _roughness(images: Array) -> float:
    """Divides the difference of neighbours by that of distant pixels, along the rougher axis.

    It is about 1 for a table, or for an image that is read with the wrong width.
    """
    ratios = []
    for axis in (1, 2):
        lines = np.moveaxis(images.astype(np.float32), axis, 0)
        far = max(3, len(lines) // 4)
        near, distant = (np.abs(lines[gap:] - lines[:-gap]).mean() for gap in (1, far))
        ratios.append(float(near / distant) if distant > 0 else 1.0)
    return max(ratios)


def _is_whole(levels: Array) -> bool:
    return bool(np.abs(levels - levels.round()).max() < 0.05)


def _step_of(values: Array) -> float | None:
    """Returns the spacing of sorted, distinct values that lie on at most 256 even levels."""
    if not 2 <= len(values) <= 256:
        return None
    span = round((values[-1] - values[0]) / np.diff(values).min())
    step = float(values[-1] - values[0]) / span
    return step if span <= 255 and _is_whole((values - values[0]) / step) else None


def _ranges(normalizations: Sequence[Normalization], channels: int) -> list[Array]:
    """Each has a row with the black and the white of each channel."""
    return [
        np.broadcast_to(
            (np.array([0, white]) - np.c_[list(each.mean)]) / np.c_[list(each.deviation)],
            (channels, 2),
        )
        for each in normalizations
        if {len(each.mean), len(each.deviation)} <= {1, channels} and min(each.deviation) > 0
        for white in (1, 255)
    ]


def _find_range(values: Sequence[Array], declared: Sequence[Array]) -> Array | None:
    """Returns the black and the white of each channel, whose sorted, distinct `values` are given.

    It prefers a declared normalisation or a plain range that turns all values back into whole
    bytes. Next it tries the spacing of the values, and last a declared range that merely holds
    them.
    """

    def levels_in(ends: Array) -> Array:
        pairs = zip(values, ends, strict=True)
        return np.concatenate(
            [(own - black) * 255 / (white - black) for own, (black, white) in pairs]
        )

    def fits(ends: Array) -> bool:
        levels = levels_in(ends)
        return bool(levels.min() > -0.5 and levels.max() < 255.5 and np.ptp(levels) >= _LEAST_SPAN)

    plain = [np.tile(ends, (len(values), 1)) for ends in _PLAIN_RANGES]
    for ends in [*declared, *plain]:
        if fits(ends) and _is_whole(levels_in(ends)):
            return ends
    # Arithmetic of the script's own shows in the spacing of the values.
    steps = [step for own in values if (step := _step_of(own)) is not None]
    if len(steps) == len(values):
        pairs = zip(values, steps, strict=True)
        ends = np.array([[own[0], own[0] + 255 * step] for own, step in pairs])
        if fits(ends):
            return ends
    # Resizing an image that is already scaled leaves its values on no levels.
    fitting = filter(fits, declared)
    return max(fitting, key=lambda ends: float(np.ptp(levels_in(ends))), default=None)


def find_pixels(x: Array, normalizations: Sequence[Normalization] = ()) -> Pixels | None:
    """`x` should be free of augmentation. Returns nothing unless it is surely made of images."""
    x = x[:: 1 + x.size // _MOST_VALUES]
    layouts = _layouts(x.shape[1:])
    if not layouts:
        return None
    layout = min(layouts, key=lambda each: _roughness(each.images(x)))
    images = layout.images(x)
    has_channel_axis = x.ndim >= 4
    if not has_channel_axis and _roughness(images) > 0.9:
        return None
    values = [np.unique(images[..., channel]).astype("f8") for channel in range(layout.channels)]
    ends = _find_range(values, _ranges(normalizations, layout.channels))
    if ends is None:
        # Some images have few levels, such as scikit-learn's digits.
        levels = np.unique(np.concatenate(values))
        is_square = x.ndim == 3 and layout.rows == layout.columns
        if _step_of(levels) is None and not is_square:
            return None
        ends = np.tile(levels[[0, -1]], (layout.channels, 1))
    return replace(layout, black=ends[:, 0].tolist(), white=ends[:, 1].tolist())
