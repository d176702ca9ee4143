"""One feature's data read as numbers or as named levels."""

from __future__ import annotations

import datetime
import decimal
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyshap.explanation._layout import axis_names, shown_data
from pyshap.tables import as_table
from pyshap.tables._cells import is_missing

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation


@dataclass(frozen=True)
class Column:
    """A feature's values as floats, with NaN for missing ones."""

    numbers: NDArray[np.float64]
    #: For text and booleans: the names, in sorted order, that ``numbers`` are positions in.
    levels: list[str] | None = None
    #: For dates: ``numbers`` are days since 1970.
    is_date: bool = False


def column_reader(e: Explanation) -> Callable[[int], Column] | None:
    """Return what reads a feature's column by position, or None if there is no data."""
    data = shown_data(e, "rf")
    if data is None:
        return None
    shown = e.data if e.display_data is None else e.display_data
    if hasattr(shown, "columns"):
        categorical = [kind == "category" for kind in as_table(shown).kinds]
    else:
        declared = set(e.categorical_features or ())
        categorical = [name in declared or is_categorical(shown) for name in axis_names(e, "f")]
    return lambda j: read_column(data[:, j], categorical=categorical[j])


def is_categorical(cells: Any) -> bool:
    """Whether this is a pandas column of categories."""
    return hasattr(getattr(cells, "dtype", None), "categories")


def read_column(cells: NDArray[Any], *, categorical: bool = False) -> Column:
    """Read cells as numbers or dates if they all are and not ``categorical``, else as levels."""
    kind = "O" if categorical else cells.dtype.kind
    if kind in "iuf":
        return Column(cells.astype(np.float64, copy=False))
    if kind == "M":
        return Column((cells - np.datetime64(0, "s")) / np.timedelta64(1, "D"), is_date=True)
    items = cells.tolist()
    if not categorical and set(map(type, items)) <= {int, float, type(None)}:
        return Column(np.array(items, dtype=np.float64))
    present = [item for item in dict.fromkeys(items) if not is_missing(item)]
    levels, is_date = None, False
    if not present or (not categorical and all(_is_number(item) for item in present)):
        meaning = {item: float(item) for item in present}
    elif not categorical and all(
        isinstance(item, datetime.date | np.datetime64) for item in present
    ):
        meaning, is_date = {item: _days(item) for item in present}, True
    else:
        # A missing value turns a column of whole numbers into floats.
        names = {item: str(item).removesuffix(".0" * isinstance(item, float)) for item in present}
        levels = sorted(set(names.values()))
        position = {level: float(i) for i, level in enumerate(levels)}
        meaning = {item: position[name] for item, name in names.items()}
    return Column(np.array(list(map(meaning.get, items)), dtype=np.float64), levels, is_date)


def _is_number(item: Any) -> bool:
    is_real = isinstance(item, numbers.Real | decimal.Decimal)
    return is_real and not isinstance(item, bool | np.timedelta64)


def _days(moment: Any) -> float:
    if isinstance(moment, datetime.datetime):
        moment = moment.replace(tzinfo=None)
    return float((np.datetime64(moment, "us") - np.datetime64(0, "s")) / np.timedelta64(1, "D"))
