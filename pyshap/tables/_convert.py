"""Recognising what the user passed, without importing any library that it does not come from."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.tables import _cells
from pyshap.tables._array import ArrayTable
from pyshap.tables._names import names_of
from pyshap.tables._table import Container, Table

_SCALARS = frozenset({float, int, bool, str, type(None)})


def as_table(X: Any) -> Table:
    """View any supported input as a `Table`. Nothing is modified, and little is copied.

    Parameters
    ----------
    X : object
        An array or nested list; a pandas, polars or Arrow table; a scipy sparse matrix; a dict
        of columns or a list of dicts; a DMatrix or Pool; or one row as a dict, Series or 1-D array.
    """
    if type(X) is np.ndarray:
        return _from_array(X)
    if isinstance(X, Table):
        return X
    if isinstance(X, (dict, Mapping)):
        return _from_mapping(X)
    if isinstance(X, (list, tuple)):
        return _from_list(X)
    if _is(X, "pandas", "DataFrame"):
        from pyshap.tables._pandas import PandasTable

        return PandasTable(X)
    if _is(X, "pandas", "Series"):
        index = None if X.name is None else [X.name]
        return _single_row(X.to_numpy(), names_of(X.index.tolist()), index)
    table = _from_frame(X) or _from_holder(X)
    return table or _from_array_like(X)


def _is(X: Any, module: str, name: str) -> bool:
    return isinstance(X, getattr(sys.modules.get(module), name, ()))


def _from_frame(X: Any) -> Table | None:
    if _is(X, "polars", "DataFrame"):
        from pyshap.tables._polars import PolarsTable

        return PolarsTable(X)
    if _is(X, "polars", "LazyFrame"):
        raise TypeError("A polars LazyFrame has no rows yet. Pass frame.collect().")
    if hasattr(X, "__dask_graph__"):
        raise TypeError("Only the rows to explain can be a Dask collection. Pass data.compute().")
    # Single columns offer the Arrow stream too.
    is_table = hasattr(X, "schema") or hasattr(X, "columns")  # Arrow is slow to list its columns
    if is_table and hasattr(X, "__arrow_c_stream__"):
        import pyarrow as pa

        from pyshap.tables._arrow import ArrowTable

        return ArrowTable(X if isinstance(X, pa.Table) else pa.table(X))
    return None


def _from_holder(X: Any) -> Table | None:
    if _is(X, "xgboost", "DMatrix") or _is(X, "catboost", "Pool"):
        from pyshap.tables import _boosters

        return (_boosters.from_pool if _is(X, "catboost", "Pool") else _boosters.from_dmatrix)(X)
    if _is(X, "scipy.sparse", "sparray") or _is(X, "scipy.sparse", "spmatrix"):
        from pyshap.tables._sparse import SparseTable

        table = SparseTable(X.reshape(1, -1) if X.ndim == 1 else X)
        table.is_single_row = X.ndim == 1
        return table
    return None


def _from_array_like(X: Any) -> Table:
    if _is(X, "numpy.ma", "MaskedArray"):
        wide = X.astype(np.result_type(X.dtype, np.float32) if X.dtype.kind in "biuf" else object)
        return _from_array(np.asarray(wide.filled(np.nan)))
    if hasattr(X, "__array__") and (np.ndim(X) or isinstance(X, np.void)):
        return _from_array(np.asarray(X))
    hint = " Read the file into a frame first." if isinstance(X, (str, os.PathLike)) else ""
    raise TypeError(
        f"Cannot read a {type(X).__name__} as a table. Pass an array, a data frame, a sparse "
        f"matrix, or one row as a dict.{hint}"
    )


def _from_array(array: NDArray[Any]) -> Table:
    if array.dtype.names is not None and array.ndim <= 1:
        return _from_mapping({name: array[name][()] for name in array.dtype.names})
    if array.ndim == 2:
        return ArrayTable(array)
    if array.ndim == 1:
        return _single_row(array)
    raise DimensionError(
        f"The data has shape {array.shape}, but it must be (rows, columns) or one row."
    )


def _single_row(
    cells: NDArray[Any],
    names: tuple[str, ...] | None = None,
    index: Any = None,
    spells_missing: bool = True,
) -> Table:
    container: Container = "array" if names is None else "record"
    table = ArrayTable(cells[None], names, index, container, spells_missing)
    table.is_single_row = True
    return table


def _from_mapping(columns: Mapping[Any, Any]) -> Table:
    names, cells = names_of(columns), list(columns.values())
    if _SCALARS.issuperset(map(type, cells)) or not all(map(_is_sequence, cells)):
        return _single_row(_cells.objects(cells), names, spells_missing=False)
    if len(lengths := set(map(len, cells))) > 1:
        raise DimensionError(f"The columns of the dict differ in length: {sorted(lengths)}.")
    if all(type(column) is np.ndarray and column.dtype == np.float64 for column in cells):
        return ArrayTable(np.array(cells).T, names, None, "record")
    array = np.stack([_cells.objects(list(column)) for column in cells], axis=1)
    return ArrayTable(array, names, None, "record", spells_missing=False)


def _from_list(rows: Sequence[Any]) -> Table:
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = rows[0].keys()
        for i, row in enumerate(rows):
            if row.keys() != keys:
                raise DimensionError(
                    f"Rows 0 and {i} differ in the keys {sorted(names_of(keys ^ row.keys()))}. "
                    "Give None for a missing value."
                )
        return _from_mapping({key: [row[key] for row in rows] for key in keys})
    try:
        array = np.array(rows)
    except ValueError:
        raise DimensionError("The rows of the list differ in length.") from None
    # Numpy turns the numbers of a mixed row into text.
    return _from_array(np.array(rows, object) if array.dtype.kind in "US" else array)


def _is_sequence(cell: Any) -> bool:
    return isinstance(cell, (list, tuple, range)) or len(getattr(cell, "shape", ())) == 1
