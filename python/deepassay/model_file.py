"""Writes deepassay's own model format, which docs/models.md describes."""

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
    header = {}
    end = 0
    for name, array in weights.items():
        header[name] = {
            "dtype": "F32",
            "shape": array.shape,
            "data_offsets": [end, end + 4 * array.size],
        }
        end += 4 * array.size
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.with_suffix(".safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for array in weights.values():
            file.write(np.asarray(array, "<f4").tobytes())
