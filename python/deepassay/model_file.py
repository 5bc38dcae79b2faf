"""Writes deepassay's own model format, which docs/reference/models.md describes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deepassay.arrays import Array


class UnsupportedError(Exception):
    """Names something that deepassay's engine cannot do."""


def write_model(path: Path, graph: Mapping[str, Any], weights: Mapping[str, Array]) -> None:
    document = {"format": "deepassay-model", "format_version": 1, "graph": graph}
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")
    write_arrays(
        path.with_suffix(".safetensors"),
        {name: np.asarray(array, "<f4") for name, array in weights.items()},
    )


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Writes the arrays as a safetensors file."""
    header = {}
    end = 0
    for name, array in arrays.items():
        header[name] = {
            "dtype": f"{array.dtype.kind.upper()}{8 * array.itemsize}",
            "shape": array.shape,
            "data_offsets": [end, end + array.nbytes],
        }
        end += array.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for array in arrays.values():
            file.write(array.tobytes())
