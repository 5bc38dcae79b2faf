"""How the tensors of a batch become the model's inputs and the loss's target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array


@dataclass
class Feed:
    """How the loop makes an input or the target from one tensor of the batch."""

    index: int
    order: list[int]
    #: This is the shape of a sample, or None if it is not reshaped.
    shape: list[int] | None
    dtype: str
    scale: float = 1
    offset: float = 0
    #: Where the loop inserts an axis. Unlike `shape`, that suits samples of any length.
    new_axis: int | None = None

    def of(self, tensors: Sequence[Any]) -> Array:
        values = to_array(tensors[self.index]).transpose(self.order)
        if self.new_axis is not None:
            values = np.expand_dims(values, self.new_axis)
        elif self.shape is not None:
            values = values.reshape(len(values), *self.shape)
        return (
            values if (self.scale, self.offset) == (1, 0) else values * self.scale + self.offset
        ).astype(self.dtype)

    def back(self, values: Array, like: Any) -> Any:
        """Returns the tensor of the batch from which the loop would make these values."""
        moved = values.reshape([like.shape[axis] for axis in self.order])
        moved = moved.transpose(np.argsort(self.order))
        if (self.scale, self.offset) != (1, 0):
            moved = (moved - self.offset) / self.scale
        # Noise on whole numbers, such as pixels, would be lost in their type.
        is_lossless = like.is_floating_point() or np.array_equal(moved, moved.round())
        return torch.tensor(moved).to(like.device, like.dtype if is_lossless else torch.float32)

    def gives(self, wanted: Any, tensors: Sequence[Any]) -> bool:
        try:
            made, result = self.of(tensors), to_array(wanted)
        except (IndexError, ValueError):
            return False
        return made.shape == result.shape and np.allclose(made, result, 1e-4, 1e-5, equal_nan=True)

    @staticmethod
    def find(wanted: Any, tensors: Sequence[Any], others: Sequence["Feed"] = ()) -> "Feed | None":
        """Tries a cast, a reshape, moving the channels, and a scale with an offset."""
        result = to_array(wanted)
        taken = {feed.index for feed in others}
        for may_scale in (False, True):
            for index, tensor in sorted(enumerate(tensors), key=lambda pair: pair[0] in taken):
                rank = tensor.dim()
                if (
                    tensor.numel() != result.size
                    or rank == 0
                    or result.shape[:1] != tensor.shape[:1]
                ):
                    continue
                for order in [
                    list(range(rank)),
                    *([[0, rank - 1, *range(1, rank - 1)]] if rank > 2 else []),
                ]:
                    source = to_array(tensor).transpose(order)
                    feed = Feed(
                        index,
                        order,
                        None if source.shape == result.shape else list(result.shape[1:]),
                        result.dtype.str,
                    )
                    feed.new_axis = next(
                        (
                            axis
                            for axis in range(1, rank + 1)
                            if np.expand_dims(source, axis).shape == result.shape
                        ),
                        None,
                    )
                    if (
                        may_scale
                        and source.std() > 0
                        and np.isfinite([source, result.reshape(source.shape)]).all()
                    ):
                        feed.scale, feed.offset = map(
                            float,
                            np.round(
                                np.polyfit(
                                    source.ravel().astype(float), result.ravel().astype(float), 1
                                ),
                                9,
                            ),
                        )
                    if feed.gives(wanted, tensors):
                        return feed
        return None


def find_feeds(inputs: Sequence[Any], target: Any, batch: Sequence[Any]) -> list[Feed] | None:
    """Finds where in the batch the inputs come from, and then the target."""
    feeds: list[Feed] = []
    for tensor in inputs:
        if (feed := Feed.find(tensor, batch, feeds)) is None:
            return None
        feeds.append(feed)
    found = None if target is None else Feed.find(target, batch, feeds)
    taken = {feed.index for feed in feeds}
    left = [tensor for i, tensor in enumerate(batch) if i not in taken and tensor.dim() > 0]
    if found is None and len(left) == 1:
        found = Feed.find(left[0], batch, feeds)
    return None if found is None else [*feeds, found]
