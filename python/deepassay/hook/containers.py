"""The containers that scripts keep their rows in: arrays and tensors, tables, and lists."""

import copy
import sys
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array


def is_pandas(values: Any) -> bool:
    return hasattr(values, "iloc")


def is_sparse(values: Any) -> bool:
    return hasattr(values, "tocsr")


def count_rows(values: Any) -> int | None:
    """Returns None for anything that is not a sequence of rows."""
    if isinstance(values, list | tuple):
        return len(values)
    shape = getattr(values, "shape", None)
    return int(shape[0]) if shape is not None and len(shape) > 0 and shape[0] is not None else None


def snapshot(values: Any) -> Any:
    """Returns a copy that stays as it is when the script later changes its own in place."""
    if hasattr(values, "detach"):
        return values.detach().clone()
    return values.copy() if hasattr(values, "copy") else copy.copy(values)


def array_like(like: Any, array: Array) -> Any:
    """Returns the array in the container of `like`, and on its device."""
    library = type(like).__module__.partition(".")[0]
    if hasattr(like, "detach"):
        tensor = sys.modules["torch"].as_tensor(np.array(array), device=like.device)
        keeps_type = like.is_floating_point() or not tensor.is_floating_point()
        return tensor.to(like.dtype) if keeps_type else tensor
    if library in ("jax", "jaxlib"):
        return sys.modules["jax"].numpy.asarray(array)
    if library == "tensorflow":
        return sys.modules["tensorflow"].convert_to_tensor(array)
    if is_sparse(like):
        return type(like)(array)
    if isinstance(like, list | tuple):
        return type(like)(array if len(like) and hasattr(like[0], "shape") else array.tolist())
    if is_pandas(like):
        pandas = sys.modules["pandas"]
        if like.ndim == 1:
            return pandas.Series(array, name=like.name)
        return pandas.DataFrame(array, columns=like.columns)
    return np.array(array)


def take_rows(values: Any, rows: Array) -> Any:
    if is_pandas(values):
        return values.iloc[rows]
    if isinstance(values, list | tuple):
        return type(values)(values[row] for row in rows)
    if is_sparse(values):
        return values.tocsr()[rows]
    if isinstance(values, np.ndarray) or hasattr(values, "detach"):
        return values[rows]
    return array_like(values, to_array(values)[rows])
