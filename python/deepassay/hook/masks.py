"""The masks of a segmentation: how a script lays them out, and the way to one class a pixel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.model_file import UnsupportedError

#: Resizing blurs the edges of a mask. With fewer exact pixels than this, it is a picture.
_LEAST_EXACT_PIXELS = 0.95
#: A one-hot mask has no label for a pixel without a class, so it gets this one.
_NO_CLASS = -1
#: Beyond this many scores a sample, those of a whole set would fill the memory and the disk.
_MOST_SCORES = 32_768
#: A prime, so that evenly spaced pixels do not all lie in a few columns.
#: judge_like_a_job() in the program repeats both numbers.
_SCORED_PIXELS = 2039


@dataclass
class Masks:
    #: The shape of one mask, without an axis for its classes.
    shape: list[int]
    #: The scores that the model gives for each pixel: one for each class, or one for two classes.
    channels: int = 1
    channels_first: bool = False
    #: Pixels with this label count in no loss and no metric.
    ignored: int | None = None

    @property
    def pixels(self) -> int:
        return math.prod(self.shape)

    @property
    def is_large(self) -> bool:
        return self.pixels > _SCORED_PIXELS and self.pixels * self.channels > _MOST_SCORES

    def reduced(
        self, scores_of: Callable[[slice], Array], rows: int, threshold: float
    ) -> dict[str, Array]:
        """Returns the predicted masks, and the scores of evenly spaced pixels for the loss.

        `scores_of` is asked for a few rows at a time.
        """
        chosen = np.arange(_SCORED_PIXELS) * self.pixels // _SCORED_PIXELS
        masks = np.empty((rows, self.pixels), np.uint8 if self.channels <= 256 else np.uint16)
        scores = np.empty((rows, _SCORED_PIXELS * self.channels), np.float32)
        length = max(16, 16_000_000 // (self.pixels * self.channels))
        for first in range(0, rows, length):
            part = slice(first, first + length)
            found = self.by_pixel(scores_of(part))
            masks[part] = found.argmax(-1) if self.channels > 1 else found[..., 0] > threshold
            scores[part] = self.like_output(found[:, chosen])
        return {"predictions": masks, "scores": scores}

    def by_pixel(self, values: Any) -> Any:
        """Turns an array or tensor like the model's output into [samples, pixels, channels]."""
        if self.channels_first:
            return values.reshape(-1, self.channels, self.pixels).swapaxes(1, 2)
        return values.reshape(-1, self.pixels, self.channels)

    def like_output(self, by_pixel: Array) -> Array:
        """The way back, to one row for each sample."""
        planes = by_pixel.swapaxes(1, 2) if self.channels_first else by_pixel
        return planes.reshape(len(by_pixel), -1)

    def classes_of(self, labels: Array) -> Array:
        """Returns a row with the class of each pixel for each sample."""
        rows = labels.reshape(len(labels), -1)
        if rows.shape[1] == self.pixels:
            return np.asarray(rows.round() if rows.dtype.kind == "f" else rows, np.int32)
        hot = self.by_pixel(rows)
        return np.where(hot.any(-1), hot.argmax(-1), _NO_CLASS).astype(np.int32)

    def labels_of(self, classes: Array, shape: Sequence[int], dtype: Any) -> Array:
        """The way back, to labels whose samples have this shape."""
        if math.prod(shape) != self.pixels:
            rows = classes.reshape(len(classes), -1, 1)
            classes = self.like_output(rows == np.arange(self.channels))
        return classes.reshape(-1, *shape).astype(dtype)


def long_axes(shape: Sequence[int]) -> list[int]:
    return [length for length in shape if length != 1]


def _ignored_label(values: Array, classes: int, declared: int | None) -> int | None:
    """A script with a loss of its own does not declare the label, but it is none of the classes."""
    others = [int(value) for value in values if not 0 <= value < classes and value != declared]
    if len(others) > (declared is None):
        raise UnsupportedError(
            f"its masks have the labels {others[:5]}, which are none of its model's {classes} "
            "classes; a mask may have one further label, for the pixels that are ignored"
        )
    return others[0] if others else declared if declared in values else None


def _one_hot_masks(y: Array, may_lack_class: bool) -> Masks | None:
    shape = long_axes(y.shape[1:])
    for is_first in (False, True):
        counts = y.reshape(len(y), *shape).sum(1 if is_first else -1)
        if counts.max() == 1 and (may_lack_class or counts.min() == 1):
            channels, pixels = (shape[0], shape[1:]) if is_first else (shape[-1], shape[:-1])
            return Masks(pixels, channels, is_first, None if counts.min() else _NO_CLASS)
    return None


def find_masks(
    x_shape: Sequence[int], y: Array, output: Sequence[int], loss: str, ignored: int | None
) -> Masks | None:
    """Returns the layout if the labels `y` are masks for a model with this output a sample.

    `ignored` is the label that the loss was told to ignore.
    """
    shape, scores = long_axes(y.shape[1:]), long_axes(output)
    if len(scores) < 2:
        return None
    values = np.unique(y)
    is_whole = np.array_equal(values, values.round())
    if shape and is_whole and shape in (scores[1:], scores[:-1]):
        # If the lengths do not tell where the channels are, they are where the input has its own.
        is_first = shape != scores[:-1] or (
            shape == scores[1:] and list(x_shape[-len(shape) :]) == shape
        )
        channels = scores[0 if is_first else -1]
        return Masks(shape, channels, is_first, _ignored_label(values, channels, ignored))
    if shape != scores:
        return None
    if is_whole and set(values) <= {0, 1}:
        return _one_hot_masks(y, loss.endswith("categorical_crossentropy")) or Masks(shape)
    if loss and not loss.endswith("crossentropy"):
        return None
    if is_whole and len(values) == 3 and {0, 1} < set(values) and 2 not in values:
        return Masks(shape, ignored=_ignored_label(values, 2, ignored))
    is_blurred = values[0] == 0 and values[-1] == 1
    return Masks(shape) if is_blurred and np.isin(y, (0, 1)).mean() > _LEAST_EXACT_PIXELS else None
