"""A model's input as the finite numbers that a survey records, and back in the script's own form.

Tables, strings and arrays with gaps are coded column by column. Other arrays stay as they are.
"""

import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.columns import Column, decode_column, describe_column, encode_column
from deepassay.hook.containers import array_like, is_pandas, is_sparse
from deepassay.model_file import UnsupportedError

#: The survey's description holds all texts, and the program reads at most 100 MB of it.
_MOST_TEXT_BYTES = 80_000_000
_MOST_SPARSE_CELLS = 500_000_000


def _as_array(values: Any) -> Array:
    """Unlike NumPy's own conversion, this keeps numbers beside strings, and ragged rows."""
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    if is_sparse(values) and math.prod(values.shape) > _MOST_SPARSE_CELLS:
        raise UnsupportedError(
            "its sparse inputs are over the limit of 500 million cells; put the vectoriser into a "
            "Pipeline with the estimator, and fit that on the texts"
        )
    if not isinstance(values, list | tuple) or (len(values) and hasattr(values[0], "shape")):
        return to_array(values)
    cells = np.array(values, object)
    return np.array(values) if all(isinstance(cell, int | float) for cell in cells.flat) else cells


def _columns_of(values: Any) -> list[tuple[str, Any]]:
    if is_pandas(values):
        items = values.items() if values.ndim == 2 else [(values.name or "text", values)]
        return [(str(name), cells) for name, cells in items]
    array = _as_array(values)
    if array.ndim > 2:
        raise UnsupportedError("its inputs have several axes, and also strings or missing values")
    if array.ndim == 1:
        return [("text", array)]
    return [(f"column {index}", cells) for index, cells in enumerate(array.T)]


def _is_plain(values: Any) -> bool:
    if is_pandas(values):
        return False
    array = _as_array(values)
    return array.dtype.kind in "iub" or (array.dtype.kind == "f" and not np.isnan(array).any())


@dataclass
class Coding:
    #: Those of the script's table, and then a column of flags for each number or date with gaps.
    #: It is empty for an array of numbers.
    columns: list[Column]

    @staticmethod
    def of(sets: Sequence[Any], categories: Collection[str | int] = ()) -> "Coding":
        """`sets` has the input of each set. `categories` names or numbers the columns whose
        numbers are mere labels.
        """
        if all(map(_is_plain, sets)):
            return Coding([])
        tables = [_columns_of(values) for values in sets]
        if len({len(table) for table in tables}) > 1:
            raise UnsupportedError("its training set and its test set have different columns")
        columns: list[Column] = []
        flags: list[Column] = []
        for index, (name, _) in enumerate(tables[0]):
            parts = [table[index][1] for table in _aligned(tables)]
            column = describe_column(name, parts, name in categories or index in categories)
            columns.append(column)
            if "categories" in column:
                continue
            values = np.concatenate([encode_column(column, cells) for cells in parts])
            if np.isinf(values).any():
                raise UnsupportedError(f"its column '{name}' has infinite values; make them NaN")
            if (gaps := np.isnan(values)).any():
                column["filler"] = 0.0 if gaps.all() else float(np.nanmedian(values))
                flag = {"name": f"{name} is missing", "kind": "category", "missing_of": index}
                flags.append({**flag, "categories": ["no", "yes"]})
        if sum(len(ascii(column.get("categories"))) for column in columns) > _MOST_TEXT_BYTES:
            raise UnsupportedError("its texts are over the limit of 80 MB; try a part of the data")
        if len(columns) == 1 and "categories" in columns[0] and _has_one_axis(sets[0]):
            columns[0]["kind"] = "text"
        return Coding(columns + flags)

    def _own_columns(self) -> list[Column]:
        return [column for column in self.columns if "missing_of" not in column]

    def encode(self, values: Any) -> Array:
        if not self.columns:
            return to_array(values)
        own = self._own_columns()
        _, table = _aligned([[(column["name"], None) for column in own], _columns_of(values)])
        coded = [encode_column(column, table[index][1]) for index, column in enumerate(own)]
        gaps = [np.isnan(coded[flag["missing_of"]]) for flag in self.columns[len(own) :]]
        filled = [
            np.nan_to_num(part, nan=column.get("filler", 0))
            for column, part in zip(own, coded, strict=True)
        ]
        return np.column_stack([*filled, *gaps])

    def decode(self, x: Array, like: Any) -> Any:
        """Returns these rows in the form of the script's own input `like`."""
        if not self.columns:
            return array_like(like, x)
        coded = np.array(x, np.float64).reshape(len(x), -1)
        own = self._own_columns()
        for index, flag in enumerate(self.columns[len(own) :], len(own)):
            coded[coded[:, index] > 0.5, flag["missing_of"]] = np.nan
        parts = [
            decode_column(column, coded[:, index], cells)
            for index, (column, (_, cells)) in enumerate(zip(own, _columns_of(like), strict=True))
        ]
        if not is_pandas(like):
            return array_like(like, parts[0] if _has_one_axis(like) else np.column_stack(parts))
        if like.ndim == 1:
            return parts[0].rename(like.name)
        return sys.modules["pandas"].concat(parts, axis=1).set_axis(like.columns, axis=1)


def _has_one_axis(values: Any) -> bool:
    return bool((values if is_pandas(values) else _as_array(values)).ndim == 1)


def _aligned(tables: Sequence[list[tuple[str, Any]]]) -> list[list[tuple[str, Any]]]:
    """A ColumnTransformer goes by names, so a test set may have its columns in another order."""
    names = [name for name, _ in tables[0]]
    return [
        sorted(table, key=lambda column: names.index(column[0]))
        if [name for name, _ in table] != names and set(dict(table)) == set(names)
        else table
        for table in tables
    ]


class ExactRows:
    """The program keeps inputs in single precision, which would shift dates and long ids."""

    def __init__(self, recorded: Sequence[Array]) -> None:
        self._rows = {row.astype(np.float32).tobytes(): row for x in recorded for row in x}

    def restore(self, x: Array) -> Array:
        if not np.array_equal(x, x.astype(np.float32)):
            return x
        return np.array([self._rows.get(row.astype(np.float32).tobytes(), row) for row in x])
