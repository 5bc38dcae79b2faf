"""One column of a table as finite numbers, and the way back.

A column's description goes into the survey. A category or a text is its index in `categories`, a
date is days since 1970, and a gap in a number or a date is NaN here.
"""

import datetime
import json
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.containers import is_pandas
from deepassay.model_file import UnsupportedError

Column = dict[str, Any]
#: A value is known by its type and its text.
_Token = tuple[str, str]

_MISSING = "(missing)"
_MICROSECONDS_A_DAY = 86_400e6
#: A column of strings with more words than this in each holds texts, not categories.
_WORDS_IN_A_CATEGORY = 4


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _is_categorical(cells: Any) -> bool:
    return bool(cells.dtype.name == "category")


def _token(value: Any, is_level: bool) -> _Token:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return "str", value
    if _is_missing(value):
        # Imputers and encoders tell None from NaN.
        return "json", "NaN" if isinstance(value, float) else "null"
    if type(value) in (datetime.date, datetime.datetime, datetime.time):
        return type(value).__name__, value.isoformat()
    try:
        return "json", json.dumps(value)
    except TypeError:
        if is_level:
            return "level", str(value)
        raise UnsupportedError(f"values of the type {type(value).__name__}") from None


def _tokens(cells: Any) -> list[_Token]:
    is_level = _is_categorical(cells)
    return [_token(value, is_level) for value in cells.tolist()]


def _known_tokens(column: Column) -> list[_Token]:
    tokens = [("str", text) for text in column["categories"]]
    for index, kind, text in column["others"]:
        tokens[index] = kind, text
    return tokens


def _holds_numbers(cells: Any) -> bool:
    if _is_categorical(cells) or cells.dtype.kind != "O":
        return cells.dtype.kind in "iufb"
    present = [value for value in cells.tolist() if not _is_missing(value)]
    return all(isinstance(value, numbers.Real) and not isinstance(value, bool) for value in present)


def describe_column(name: str, parts: Sequence[Any], is_category: bool = False) -> Column:
    """`parts` has the column of each set. `is_category` says that even numbers are mere labels."""
    if all(cells.dtype.kind in "Mm" for cells in parts):
        return {"name": name, "kind": "date"}
    if not is_category and all(map(_holds_numbers, parts)):
        return {"name": name, "kind": "number"}
    try:
        tokens = sorted({token for cells in parts for token in _tokens(cells)})
    except UnsupportedError as error:
        raise UnsupportedError(
            f"its column '{name}' has {error}; convert them to numbers, strings or dates"
        ) from None
    texts = [text for kind, text in tokens if kind == "str"]
    is_text = sum(len(text.split()) for text in texts) > _WORDS_IN_A_CATEGORY * len(texts)
    gaps = (("json", "NaN"), ("json", "null"))
    return {
        "name": name,
        "kind": "text" if is_text else "category",
        "categories": [_MISSING if token in gaps else token[1] for token in tokens],
        "others": [[index, *token] for index, token in enumerate(tokens) if token[0] != "str"],
    }


def encode_column(column: Column, cells: Any) -> Array:
    if "categories" in column:
        codes = {token: code for code, token in enumerate(_known_tokens(column))}
        return np.array([codes[token] for token in _tokens(cells)], np.float64)
    if column["kind"] == "date":
        # For a date with a time zone, `values` is in UTC.
        times = np.asarray(getattr(cells, "values", cells))
        ticks = times.astype(f"{times.dtype.kind}8[us]").astype(np.int64)
        return np.where(np.isnat(times), np.nan, ticks / _MICROSECONDS_A_DAY)
    if cells.dtype.kind == "O":
        return np.array([np.nan if _is_missing(value) else value for value in cells.tolist()], "f8")
    if is_pandas(cells):
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
    return np.asarray(cells, np.float64)


def _values_of(column: Column, codes: Array, like: Any) -> Array:
    levels = {str(level): level for level in like.cat.categories} if _is_categorical(like) else {}
    tokens = _known_tokens(column)
    values = np.empty(len(codes), object)
    for row, code in enumerate(np.clip(codes.round(), 0, len(tokens) - 1).astype(int)):
        kind, text = tokens[code]
        if kind in ("str", "level"):
            values[row] = text if kind == "str" else levels.get(text)
        elif kind == "json":
            values[row] = np.nan if text == "NaN" else json.loads(text)
        else:
            values[row] = getattr(datetime, kind).fromisoformat(text)
    return values


def _in_type_of(like: Any, values: Array) -> Any:
    """Keeps the values' own type where the column's cannot hold them, as after added noise."""
    dtype = like.dtype
    if is_pandas(like):
        values = sys.modules["pandas"].Series(values, dtype=values.dtype)
    if _is_categorical(like):
        unseen = {value for value in values if not _is_missing(value)} - set(dtype.categories)
        levels = [*dtype.categories, *sorted(unseen, key=str)]
        return values.astype(type(dtype)(levels, dtype.ordered) if unseen else dtype)
    if getattr(dtype, "tz", None) is not None:
        return values.dt.tz_localize("UTC").dt.tz_convert(dtype.tz).astype(dtype)  # type: ignore[attr-defined]
    if dtype.kind in "iub":
        floats = np.array([np.nan if _is_missing(value) else value for value in values], "f8")
        present = floats if isinstance(dtype, np.dtype) else floats[~np.isnan(floats)]
        whole = present.round().clip(0, 1) if dtype.kind == "b" else present.round()
        if not np.array_equal(present, whole) or (dtype.kind == "u" and (present < 0).any()):
            return values.astype(np.float64)
    return values.astype(str if dtype.kind == "U" and isinstance(dtype, np.dtype) else dtype)


def decode_column(column: Column, codes: Array, like: Any) -> Any:
    """Returns a Series or an array, of the type of the script's own column `like`."""
    if "categories" in column:
        return _in_type_of(like, _values_of(column, codes, like))
    if column["kind"] != "date":
        return _in_type_of(like, codes)
    ticks = (np.nan_to_num(codes) * _MICROSECONDS_A_DAY).round().astype(np.int64)
    times = ticks.astype(f"{like.dtype.kind}8[us]")
    times[np.isnan(codes)] = "NaT"
    return _in_type_of(like, times)
