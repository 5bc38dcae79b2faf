"""The tensors in a batch, a call or an output, whatever holds them."""

import copy
import dataclasses
import hashlib
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from types import ModuleType
from typing import Any

import torch

from deepassay.arrays import Array, to_array

#: An object of the script's may refer to itself, or to all else.
_DEEPEST = 6


def _parts(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, Mapping):
        return dict(holder)
    if isinstance(holder, list | tuple):
        return dict(enumerate(holder))
    if callable(holder) or isinstance(holder, ModuleType):
        return {}
    if dataclasses.is_dataclass(holder):
        return {field.name: getattr(holder, field.name) for field in dataclasses.fields(holder)}
    return getattr(holder, "__dict__", {})


def tensors_in(tree: Any, depth: int = 0) -> list[Any]:
    if isinstance(tree, torch.Tensor):
        return [tree]
    if isinstance(tree, str | int | float) or depth > _DEEPEST:
        return []
    return [tensor for part in _parts(tree).values() for tensor in tensors_in(part, depth + 1)]


def batched_in(tree: Any) -> list[Any]:
    """Leaves out single numbers, such as a loss or a count, which are not one for each sample."""
    return [tensor for tensor in tensors_in(tree) if tensor.dim() > 0]


def _rebuilt(tree: Any, supply: Iterator[Any], depth: int) -> Any:
    if isinstance(tree, torch.Tensor):
        return next(supply)
    if not tensors_in(tree, depth):
        return tree
    parts = {key: _rebuilt(part, supply, depth + 1) for key, part in _parts(tree).items()}
    kind: Any = type(tree)
    if isinstance(tree, tuple):
        return getattr(kind, "_make", kind)(list(parts.values()))
    if isinstance(tree, Mapping) and not isinstance(tree, MutableMapping):
        return kind(parts)
    other = copy.copy(tree)
    for key, part in parts.items():
        if isinstance(tree, list | Mapping):
            other[key] = part
        else:
            object.__setattr__(other, key, part)
    return other


def with_tensors(tree: Any, tensors: Sequence[Any]) -> Any:
    """The same structure, of the same classes, around other tensors."""
    return _rebuilt(tree, iter(tensors), 0)


def row_keys(inputs: Sequence[Any]) -> list[bytes]:
    return keys_of_rows([to_array(tensor) for tensor in inputs if tensor.dim() > 0])


def keys_of_rows(arrays: Sequence[Array]) -> list[bytes]:
    """They tell the samples of a call apart, in any run and however far they are padded."""
    arrays = [array for array in arrays if len(array) == len(arrays[0])]
    return [
        hashlib.sha1(b"|".join(part.tobytes().rstrip(b"\0") for part in row)).hexdigest().encode()
        for row in zip(*arrays, strict=True)
    ]
