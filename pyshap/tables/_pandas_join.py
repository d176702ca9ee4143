"""One pandas column that holds the explained cells and then the background's."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from pyshap.tables import _cells
from pyshap.tables._cells import OBJECT


def as_series(cells: Any) -> Any:
    """Wrap an array without inferring a new dtype for objects."""
    return pd.Series(cells, dtype=OBJECT if cells.dtype == OBJECT else None, copy=False)


def join(new: Any, old: Any) -> Any:
    """Join two Series in the dtype of the old one, or in a wider one if that would lose values.

    A missing cell takes the spelling of that dtype.
    """
    if isinstance(old.dtype, pd.CategoricalDtype):
        known = old.cat.categories
        cells = new.astype(object)
        unseen = cells[cells.notna() & (known.get_indexer(cells) < 0)].unique().tolist()
        if unseen:
            old = old.cat.add_categories(unseen)
        codes = np.concatenate([old.cat.categories.get_indexer(cells), old.cat.codes])
        return pd.Series(pd.Categorical.from_codes(codes, dtype=old.dtype))
    if new.dtype != old.dtype:
        cast = _cast(new, old.dtype)
        new = new.infer_objects() if cast is None else cast
    if new.dtype != old.dtype and "b" in (new.dtype.kind, old.dtype.kind):
        # Pandas would join booleans and numbers as objects.
        new, old = (part.astype(float) if part.dtype == bool else part for part in (new, old))
    return pd.concat([new, old], ignore_index=True) if len(new) else old


def join_as_spelled(new: Any, old: Any) -> Any:
    """Join as `join` does, but keep each None, NaN, NA and NaT: a model may tell them apart."""
    joined, spellings = join(new, old), _spellings(new) + _spellings(old)
    if _spellings(joined) == spellings:
        return joined
    # Models refuse numbers as objects, so one spelling must serve both: that of the new cells.
    are_numbers = {new.dtype.kind, old.dtype.kind} <= set("biuf")
    dtypes = [] if isinstance(new.dtype, pd.CategoricalDtype) else [new.dtype]
    if are_numbers:
        leader = new if new.hasnans else old
        dtypes = [leader.dtype, float if isinstance(leader.dtype, np.dtype) else "Float64"]
    for dtype in dtypes:
        parts = [_cast(new, dtype), _cast(old, dtype)]
        if all(part is not None for part in parts):
            joined = pd.concat(parts, ignore_index=True)
            if are_numbers or _spellings(joined) == spellings:
                return joined
    return as_series(np.concatenate([_objects(new), _objects(old)]))


def _objects(cells: Any) -> Any:
    return np.asarray(cells.array.astype(object))


def _spellings(cells: Any) -> list[str]:
    return list(map(_cells.spelling, _objects(cells[cells.isna()]))) if cells.hasnans else []


def _cast(cells: Any, dtype: Any) -> Any:
    """Return the cells in that dtype, or None if it does not hold their values."""
    try:
        with np.errstate(all="ignore"):
            cast = cells.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return None
    return cast if _cells.is_same(_objects(cells), _objects(cast)) else None
