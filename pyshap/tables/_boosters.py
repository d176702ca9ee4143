"""The data holders of the boosting libraries: XGBoost's DMatrix and CatBoost's Pool."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyshap.tables._array import ArrayTable
from pyshap.tables._sparse import SparseTable
from pyshap.tables._table import Table

_ALWAYS_DENSE_CELLS = 2**22


def from_dmatrix(matrix: Any) -> Table:
    """Read a DMatrix, in which an absent entry is a missing value."""
    names = tuple(matrix.feature_names or ()) or None
    stored = matrix.get_data()
    table: Table = SparseTable(stored, names)
    if "c" in (matrix.feature_types or ()) and _has_levels(matrix):
        table = _with_levels(table, matrix.get_categories(export_to_arrow=True).to_arrow())
    elif table.n_rows * table.n_columns <= max(_ALWAYS_DENSE_CELLS, 4 * stored.nnz):
        table = ArrayTable(table.numbers(absent=np.nan), names)
    if len(margin := matrix.get_base_margin()):
        table.base_margin = margin.reshape(table.n_rows, -1).astype(np.float64)
    return table


def _has_levels(matrix: Any) -> bool:
    # Before XGBoost 3.1 a DMatrix holds bare codes.
    return hasattr(matrix, "get_categories") and not matrix.get_categories().empty()


def _with_levels(codes: Table, levels: list[tuple[str, Any]]) -> Table:
    """Turn codes back into levels, since the model's own codes may differ."""
    import pyarrow as pa

    from pyshap.tables._arrow import ArrowTable

    columns = []
    for cells, (_, known) in zip(codes.numbers(absent=np.nan).T, levels, strict=True):
        if known is not None:
            indices = pa.array(cells, from_pandas=True).cast(pa.int32())
            cells = pa.DictionaryArray.from_arrays(indices, known)
        columns.append(cells)
    return ArrowTable(pa.Table.from_arrays(columns, names=[name for name, _ in levels]))


def from_pool(pool: Any) -> Table:
    """Read a Pool of numbers. CatBoost does not give back anything else."""
    other = pool.get_cat_feature_indices() or pool.get_text_feature_indices()
    if other or pool.get_embedding_feature_indices() or pool.is_quantized():
        raise ValueError(
            "CatBoost does not give back the cells of a Pool that is quantized or has categorical, "
            "text or embedding columns. Pass the frame or array that the Pool was made from."
        )
    names = pool.get_feature_names()
    table = ArrayTable(pool.get_features(), tuple(names) if all(names) else None)
    if np.size(baseline := pool.get_baseline()):
        table.base_margin = np.asarray(baseline, np.float64).reshape(table.n_rows, -1)
    return table
