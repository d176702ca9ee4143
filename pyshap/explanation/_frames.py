"""Explanations as pandas or polars frames."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation._layout import axis_names, broadcast, shown_data, sizes_of
from pyshap.tables._cells import is_missing, objects

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

Library = Literal["pandas", "polars"]
Columns = list[tuple[Any, NDArray[Any]]]
_HEADINGS = {"f": "feature", "p": "partner", "o": "output"}


def row_labels(e: Explanation) -> Any:
    """Return the labels of the rows as a sequence, or None."""
    labels = e.instance_names
    return labels if labels is None or "r" in e.axes else axis_names(e, "r")


def wide_frame(e: Explanation, library: Library) -> Any:
    """Return the first axis as lines and the others as columns."""
    if not e.axes:
        raise DimensionError("A single number has no frame; read .values.")
    first, rest = e.axes[0], e.axes[1:]
    if rest:
        names = [
            _column_name(dict(zip(rest, labels, strict=True)))
            for labels in itertools.product(*(axis_names(e, axis) for axis in rest))
        ]
    else:
        single = first == "r" and isinstance(e.feature_names, str)
        names = [e.feature_names if single else "importance" if e._steps else "contribution"]
    values = e.values.reshape(len(e), len(names))
    index = e.instance_names if first == "r" else axis_names(e, first)
    index_name = _HEADINGS.get(first)
    if library == "pandas":
        import pandas as pd

        index = _pandas_index(index, index_name)
        return pd.DataFrame(values, index=index, columns=names, copy=True)
    return build_frame(list(zip(names, values.T, strict=True)), index, None, library, index_name)


def _column_name(labels: dict[str, Any]) -> Any:
    if len(labels) == 1:
        return next(iter(labels.values()))
    name = " x ".join(str(labels[axis]) for axis in "fp" if axis in labels)
    return f"{name} ({labels['o']})" if "o" in labels else name


def long_frame(e: Explanation, library: Library) -> Any:
    """Return a line for every number in the values."""
    axes, shape = e.axes, e.shape

    def along(axis: str, labels: NDArray[Any]) -> NDArray[Any]:
        position = axes.index(axis)
        repeated = np.repeat(labels, math.prod(shape[position + 1 :]))
        return np.tile(repeated, math.prod(shape[:position]))

    columns: Columns = [
        (_HEADINGS[axis], along(axis, objects(axis_names(e, axis))))
        for axis in axes.replace("r", "")
    ]
    parts = {
        "value": shown_data(e, axes),
        "contribution": e.values,
        "error_std": broadcast(e, "error_std", axes),
        "base_value": broadcast(e, "base_values", axes),
    }
    columns += [(name, part.flatten()) for name, part in parts.items() if part is not None]
    if "r" in axes:
        rows = along("r", np.arange(sizes_of(e)["r"]))
    else:
        rows = np.zeros(e.values.size, dtype=np.intp)
    return build_frame(columns, row_labels(e), rows, library)


def build_frame(
    columns: Columns,
    index: Any,
    rows: NDArray[np.intp] | None,
    library: Library,
    index_name: str | None = None,
) -> Any:
    """Make a frame whose line i is labelled ``index[rows[i]]``, or ``index[i]`` without rows."""
    if library == "pandas":
        import pandas as pd

        labels = _pandas_index(index, index_name)
        if rows is not None:
            labels = rows if labels is None else labels.take(rows)
        return pd.DataFrame(dict(columns), index=labels)
    if library != "polars":
        raise ValueError(f"library must be 'pandas' or 'polars', not {library!r}.")
    import polars as pl

    labels = rows
    if index is not None:
        labels = index.to_numpy() if hasattr(index, "to_numpy") else objects(index)
        labels = labels if rows is None else labels[rows]
    if labels is not None:  # polars has no index, so the labels become the first column
        columns = [(index_name or getattr(index, "name", None) or "row", labels), *columns]
    return pl.DataFrame([pl.Series(str(name), _one_type(cells)) for name, cells in columns])


def _pandas_index(index: Any, name: str | None) -> Any:
    import pandas as pd

    return index if index is None or isinstance(index, pd.Index) else pd.Index(index, name=name)


def _one_type(cells: NDArray[Any]) -> Any:
    """Give an object column the single type that polars needs: text, if its cells differ."""
    if cells.dtype != object:
        return cells
    items = [None if is_missing(cell) else cell for cell in cells.tolist()]
    types = set(map(type, items)) - {type(None)}
    if types == {int, float}:
        return np.array(items, dtype=np.float64)
    if len(types) <= 1 and tuple not in types:
        return items
    return [None if item is None else str(item) for item in items]
