"""Finds the columns of the script's tables that became its model's features."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array

#: Each column has a name, and a number or a word for each row. A missing cell is NaN or None.
Table = dict[str, Array]


def table_of(frame: Any) -> Table:
    """Converts a DataFrame of pandas."""
    return {
        str(name): column.to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind in "iufb"
        else np.where(column.isna(), np.array(None), column.astype(str).to_numpy(object))
        for name, column in frame.items()
    }


def decoded_table(x: Array, columns: Sequence[Mapping[str, Any]]) -> Table:
    """Undoes the coding of a table that a survey recorded as numbers, by its `columns`."""
    table: Table = {}
    for column, values in zip(columns, x.T, strict=True):
        if "missing_of" in column:
            table[columns[column["missing_of"]]["name"]][values > 0] = np.nan
        elif column["kind"] in ("category", "text"):
            words = [None if word == "(missing)" else str(word) for word in column["categories"]]
            table[column["name"]] = np.array(words, object)[values.astype(int)]
        else:
            table[column["name"]] = values.astype(np.float64 if values.itemsize > 4 else np.float32)
    return table


def _standardized(values: Array) -> Array | None:
    """Returns the sorted values, in a form that neither scaling nor shuffling changes."""
    values = np.sort(values.astype(np.float64))
    if not np.isfinite(values).all() or values[0] == values[-1]:
        return None
    return np.asarray((values - values.mean()) / values.std())


def _numbers(features: Array, tables: Sequence[Table]) -> Iterator[tuple[int, str, float, float]]:
    """Yields a feature's index, its column's name, and the scale and offset that undo scaling."""
    columns = [
        (name, values, shape)
        for table in tables
        for name, values in table.items()
        if values.dtype != object and (shape := _standardized(values)) is not None
    ]
    for index, feature in enumerate(features.T):
        if (own := _standardized(feature)) is None:
            continue
        # The ends rule out most columns, at no cost.
        alike = [
            (name, values)
            for name, values, shape in columns
            if abs(shape[-1] - own[-1]) < 0.01 and np.allclose(shape, own, 1e-3, 1e-3)
        ]
        if len({name for name, _ in alike}) != 1:
            continue
        # A script may keep a table both as it was read and as it was scaled.
        name, values = max(alike, key=lambda each: abs(each[1].std() - feature.std()))
        scale = float(values.std() / feature.std())
        yield index, name, scale, float(values.mean() - scale * feature.mean())


def _categories(features: Array, tables: Sequence[Table]) -> Iterator[tuple[int, str, list[str]]]:
    """Yields the first index, the name and the levels of each column that is encoded one-hot."""
    low, high = features.min(0), features.max(0)
    is_indicator = ((features == low) | (features == high)).all(0) & (low < high)
    ones = np.where(is_indicator, (features == high).sum(0), -1).tolist()
    for table in tables:
        for name, values in table.items():
            counts = Counter(values[values != np.array(None)] if values.dtype == object else [])
            levels = sorted(counts)
            wanted = [counts[level] for level in levels]
            starts = [i for i in range(len(ones)) if ones[i : i + len(levels)] == wanted]
            if len(levels) > 1 and len(starts) == 1:
                yield starts[0], name, levels


def _unscaled(feature: Array, scale: float, offset: float) -> Array:
    """Rounds off the noise of single precision, which would make whole numbers uneven."""
    values = feature.astype(np.float64) * scale + offset
    return np.asarray(values.round(5 - int(np.log10(np.abs(values).max() or 1))) + 0.0)


def find_columns(x: Mapping[str, Array], tables: Sequence[Table]) -> dict[str, Table]:
    """`x` has the features of each set. A table must hold all of their rows, or those of "train".

    The order of a set's rows is unknown here, so a column is known by having the same
    values as a feature, in any order and at any scale.
    """
    for known in (np.concatenate(list(x.values())), x["train"]):
        features = known.astype(np.float64)
        fitting = [table for table in tables if {*map(len, table.values())} == {len(features)}]
        found: list[tuple[int, str, dict[str, Array]]] = []
        for index, name, scale, offset in _numbers(features, fitting):
            own = {key: _unscaled(rows[:, index], scale, offset) for key, rows in x.items()}
            found.append((index, name, own))
        for first, name, levels in _categories(features, fitting):
            span = slice(first, first + len(levels))
            middle = (features[:, span].min(0) + features[:, span].max(0)) / 2
            # A row with none of the levels had a missing value.
            words = np.array([*levels, None])
            own = {
                key: words[np.c_[rows[:, span] > middle, np.ones(len(rows))].argmax(1)]
                for key, rows in x.items()
            }
            found.append((first, name, own))
        if found:
            found.sort(key=lambda each: each[0])
            return {key: {name: own[key] for _, name, own in found} for key in x}
    return {}
