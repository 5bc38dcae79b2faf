"""Arrays of any library, as NumPy's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def to_array(values: Any) -> Array:
    """Returns a NumPy array, in a type that deepassay reads if the values are numbers."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if str(values.dtype).endswith("float16") else values
    if hasattr(values, "toarray"):
        values = values.toarray()
    array = np.asarray(values)
    if array.dtype == object:
        # A table with columns of several types.
        try:
            return array.astype(str if isinstance(array.flat[0], str) else np.float64)
        except (IndexError, TypeError, ValueError):
            return array
    return array.astype(
        {"b": np.uint8}.get(
            array.dtype.kind, np.float32 if array.dtype == np.float16 else array.dtype
        ),
        copy=False,
    )


def derives_from(value: object, *packages: str) -> bool:
    """Whether a class of one of these packages is among the value's, without importing them."""
    return any(kind.__module__.split(".")[0] in packages for kind in type(value).__mro__)
