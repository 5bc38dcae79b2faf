"""Finds a set's rows in the script's table, whose other columns the model does not read."""

from collections.abc import Mapping

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.presentation.columns import Table

#: This column has each row's index in the script's table. The C++ side knows it by this name.
INDEX = "(index)"
#: A value that went through single precision and a scaler is this exact, for its column's size.
_TOLERANCE = 2e-5
#: A row is compared with at most this many of the table's that agree with it on the first number.
_MOST_CANDIDATES = 50
#: Rows with equal inputs cannot be told apart, so only this fraction may be in doubt.
_MOST_AMBIGUOUS = 0.01


def _words(values: Array) -> Array:
    return np.where(values == np.array(None), "", values).astype(str)


def _codes(own: Array, source: Array) -> Array | None:
    """Numbers the values of both alike. Returns None if the source lacks one of `own`."""
    both = np.unique(np.concatenate([source, own]), return_inverse=True)[1]
    return both if np.isin(both[len(source) :], both[: len(source)]).all() else None


def _nearest(own: Array, levels: Array) -> Array:
    return np.asarray(levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, own)])


def _compare(own: Table, source: Table) -> tuple[Array, list[tuple[Array, Array, float]]]:
    """Returns one code for the columns that can be compared exactly, for the source's rows and then
    for `own`'s, and the other columns with their tolerances. A column that the script changed is
    left out.
    """
    key = np.zeros(sum(len(next(iter(table.values()))) for table in (source, own)), np.int64)
    rough = []
    for name in sorted(own.keys() & source.keys()):
        mine, theirs = own[name], source[name]
        codes = None
        if mine.dtype == object and theirs.dtype == object:
            codes = _codes(_words(mine), _words(theirs))
        elif mine.dtype != object and theirs.dtype != object and np.isfinite(theirs).any():
            levels = np.unique(theirs[np.isfinite(theirs)])
            tolerance = _TOLERANCE * float(np.abs(levels).max())
            nearest = np.where(np.isnan(mine), np.nan, _nearest(mine, levels))
            is_filled_in = np.isnan(theirs).any() and not np.isnan(mine).any()
            if is_filled_in or (np.abs(nearest - mine) > tolerance).any():
                continue
            if (np.diff(levels) > 2 * tolerance).all():
                codes = _codes(nearest, theirs)
            elif not np.isnan(theirs).any():
                rough.append((mine, theirs, tolerance))
        if codes is not None:
            key = np.unique(key * (codes.max() + 1) + codes, return_inverse=True)[1]
    return key, rough


def _trace(own: Table, source: Table) -> tuple[Array, Array]:
    """Returns for each row of `own` one row of the source that agrees, and how many do."""
    rows = len(next(iter(source.values())))
    key, rough = _compare(own, source)
    mine, theirs, tolerance = rough[0] if rough else (np.zeros(len(key) - rows), np.zeros(rows), 0)
    values = np.sort(theirs)
    places = key[:rows] * (rows + 1) + np.searchsorted(values, theirs)
    order = np.argsort(places, kind="stable")
    starts = key[rows:] * (rows + 1)
    first = np.searchsorted(places[order], starts + np.searchsorted(values, mine - tolerance))
    end = np.searchsorted(
        places[order], starts + np.searchsorted(values, mine + tolerance, "right")
    )
    found, counts = np.zeros(len(mine), int), np.zeros(len(mine), int)
    for step in range(min(_MOST_CANDIDATES, int((end - first).max()))):
        candidates = order[np.minimum(first + step, rows - 1)]
        agrees = first + step < end
        for left, right, limit in rough:
            agrees &= np.abs(left - right[candidates]) <= limit
        found[agrees] = candidates[agrees]
        counts += agrees
    return found, counts


def with_unread_columns(
    tables: Mapping[str, Table], source: Table, index: Array
) -> dict[str, Table] | None:
    """Gives each set's table the source's other columns, and the `index` of its rows there.

    Returns None unless the rows of the test set can be traced. A set whose rows cannot, such as an
    oversampled one, stays as it is.
    """
    joined = dict(tables)
    for name, own in tables.items():
        found, counts = _trace(own, source)
        if (counts == 0).any() or (counts > 1).mean() > _MOST_AMBIGUOUS:
            continue
        # The source's own values still show what was missing. Its columns come first, so that a
        # category is named before its dummies.
        joined[name] = {title: values[found] for title, values in source.items()}
        joined[name] |= {title: values for title, values in own.items() if title not in source}
        joined[name][INDEX] = np.where(counts == 1, index[found], np.array(None))
    return joined if INDEX in joined.get("test", {}) else None
