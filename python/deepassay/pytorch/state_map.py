"""Where a model's state dict lies among our parameters; see docs/reference/repair.md."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.pytorch.builder import Source, state_of


def _places(source: Source, name: str, state: Mapping[str, Array]) -> Array | None:
    """Finds where each element of `name` lies in our parameter, by converting its index."""
    size = state[name].size
    numbers = np.arange(1, size + 1, dtype=np.float64).reshape(state[name].shape)
    parts = (numbers if part == name else np.zeros(state[part].shape) for part in source.names)
    converted = np.ravel(source.convert(*parts))
    places = np.argsort(converted)[-size:]
    if not np.array_equal(converted[places], numbers.ravel()):
        return None
    return to_array(places.astype("<i4").reshape(numbers.shape))


def state_map(model: Any, sources: Mapping[str, Source]) -> dict[str, Array] | None:
    """Returns None unless the state is all tensors and each parameter is a rearrangement."""
    state = state_of(model)
    tensors = model.state_dict(keep_vars=True)
    if any(key not in state for key in tensors):
        return None
    #: The key is a tensor's identity, since tied ones have several names.
    entries: dict[int, tuple[str, Array]] = {}
    for ours, source in sources.items():
        for index, name in enumerate(source.names):
            places = _places(source, name, state)
            if places is None or name not in tensors:
                return None
            is_folded = source.is_sum and index > 0
            entries[id(tensors[name])] = (
                ("", np.zeros(places.shape, "<f4")) if is_folded else (f" <- {ours}", places)
            )
    arrays = {}
    for key, tensor in tensors.items():
        is_float = torch.is_floating_point(tensor)
        kept = np.asarray(state[key], "<f4" if is_float else "<i8").reshape(tuple(tensor.shape))
        suffix, array = entries.get(id(tensor), ("", kept))
        arrays[key + suffix] = array
    return arrays
