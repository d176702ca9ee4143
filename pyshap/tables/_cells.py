"""Columns of arbitrary Python objects: what is missing, what is a number, what is equal."""

from __future__ import annotations

import datetime
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "category", "text", "time", "other"]
MISSING = -1
UNSEEN = -2
OBJECT = np.dtype(object)

_MISSING_TYPES = frozenset({"NoneType", "NAType", "NaTType"})
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def objects(cells: Sequence[Any]) -> NDArray[Any]:
    """Return a 1-D object array, even if the cells are themselves sequences."""
    return np.fromiter(cells, OBJECT, len(cells))


def is_missing(cell: Any) -> bool:
    """Tell whether a cell is None, NaN, or the NA or NaT of pandas."""
    if isinstance(cell, (float, np.floating, np.datetime64, np.timedelta64)):
        return bool(cell != cell)
    return type(cell).__name__ in _MISSING_TYPES


def spelling(cell: Any) -> str:
    """Tell which sort of missing cell this is."""
    return "NaN" if isinstance(cell, (float, np.floating)) else type(cell).__name__


def spelled_like(cells: NDArray[Any], others: Iterable[Any]) -> NDArray[Any]:
    """Return the cells with each missing one as the first among `others`, if there is one."""
    missing = np.fromiter(map(is_missing, cells), bool, len(cells))
    if not missing.any():
        return cells
    spelled = objects(list(cells))
    spelled[missing] = next(filter(is_missing, others), spelled[missing])
    return spelled


def kind_of_dtype(dtype: np.dtype[Any]) -> Kind:
    """Classify a numpy dtype other than object."""
    if dtype.kind in "biuf":
        return "number"
    return "text" if dtype.kind in "UST" else "time" if dtype.kind in "mM" else "other"


def kind_of_types(types: set[type]) -> Kind:
    """Classify a column of objects by the types that occur in it."""
    present = [cls for cls in types if cls.__name__ not in _MISSING_TYPES]
    if any(issubclass(cls, (str, bytes)) for cls in present):
        return "text"
    if any(issubclass(cls, _TIMES) for cls in present):
        return "time"
    numeric = all(
        issubclass(cls, (numbers.Number, np.bool_))
        and not issubclass(cls, (complex, np.complexfloating))
        for cls in present
    )
    return "number" if numeric else "other"


def to_floats(cells: NDArray[Any]) -> NDArray[Any]:
    """Return a column with missing cells as NaN; raise TypeError or ValueError for non-numbers."""
    kind = kind_of_types(set(map(type, cells))) if cells.dtype == OBJECT else None
    if (kind or kind_of_dtype(cells.dtype)) in ("time", "other"):
        raise TypeError("not numbers")
    if cells.dtype.kind in "biuf":
        return cells
    try:
        return cells.astype(np.float64)
    except TypeError:
        return np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])


def may_be_rounded(cells: NDArray[Any], source: np.dtype[Any]) -> bool:
    """Tell whether integers that became floats, to hold NaN, are too large for that."""
    return source.kind in "iu" and cells.dtype.kind == "f" and bool((abs(cells) >= 2**53).any())


def factorize(cells: NDArray[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Return each cell's position among the distinct values, or MISSING, and those values."""
    if cells.dtype.kind in "biufU" and len(cells) > 16:
        distinct, codes = np.unique(cells, return_inverse=True)
        if distinct[-1] != distinct[-1]:
            codes[codes == len(distinct) - 1] = MISSING
            distinct = distinct[:-1]
        return codes, distinct.tolist()
    listed = list(cells) if cells.dtype.kind in "mM" else cells.tolist()
    position = dict.fromkeys(listed, MISSING)
    values = [cell for cell in position if not is_missing(cell)]
    position.update(zip(values, range(len(values)), strict=True))
    return np.fromiter(map(position.__getitem__, listed), np.intp, len(listed)), values


def identify(cells: NDArray[Any]) -> NDArray[np.intp]:
    """Return ids that two cells share only if no model could tell them apart."""
    if cells.dtype.kind in "fmM" and cells.itemsize <= 8:
        cells = cells.view(f"u{cells.itemsize}")  # bits: NaN equals NaN, and -0.0 is not 0.0
    if cells.dtype != OBJECT:
        return np.unique(cells, return_inverse=True)[1]
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(_identity(cell), len(seen)) for cell in cells], np.intp)


def _identity(cell: Any) -> object:
    if isinstance(cell, (str, bytes, int)):
        return type(cell), cell
    if isinstance(cell, (numbers.Number, np.generic, *_TIMES)):
        return type(cell), repr(cell)
    return id(cell)


def is_same(before: Iterable[Any], after: Iterable[Any]) -> bool:
    """Tell whether a cast kept every value. Python compares integers with floats exactly."""
    return all(
        is_missing(a) and is_missing(b) if is_missing(a) or is_missing(b) else a == b
        for a, b in zip(map(_plain, before), map(_plain, after), strict=True)
    )


def with_nulls(cells: NDArray[Any], blanks: Sequence[float | None]) -> list[Any]:
    """List cells for a polars or Arrow column, whose missing cells are `blanks`: None, NaN or both.

    With both, a NaN stays one.
    """
    if cells.dtype.kind in "mM":
        cells = cells.astype(f"{cells.dtype.kind}8[us]")
    return [
        (blanks[-1] if isinstance(cell, float) else blanks[0]) if is_missing(cell) else cell
        for cell in map(_plain, cells.tolist())
    ]


def blanks_of(cells: NDArray[Any], n_nulls: int, dtype: np.dtype[Any]) -> list[float | None]:
    """Return how a polars or Arrow column spells missing cells; both ways if it does not show."""
    if dtype.kind != "f":
        return [None]
    has_nan = np.count_nonzero(np.isnan(cells)) > n_nulls
    return [None, np.nan] if has_nan == bool(n_nulls) else [np.nan if has_nan else None]


def _plain(cell: Any) -> Any:
    return cell.item() if isinstance(cell, (np.number, np.bool_)) else cell
