"""Tables held in a scipy sparse matrix. Only the rows that are asked for become dense."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike, NDArray

from pyshap.tables import _cells
from pyshap.tables._cells import Kind
from pyshap.tables._table import Replacements, RowSelection, Table, exact_float


class SparseTable(Table):
    """A CSR matrix or array. A stored zero is kept apart from an absent entry, as XGBoost does."""

    container = "sparse"

    def __init__(self, matrix: Any, names: tuple[str, ...] | None = None) -> None:
        if matrix.dtype.kind not in "biuf":
            raise TypeError(f"A sparse matrix must hold real numbers, not {matrix.dtype}.")
        self.native = matrix.tocsr()
        self.n_rows, self.n_columns = matrix.shape
        self.names = names

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return (_cells.kind_of_dtype(self.native.dtype),) * self.n_columns

    @property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        return (self.native.dtype,) * self.n_columns

    @property
    def data(self) -> Any:
        return self.native

    def column(self, j: int) -> NDArray[Any]:
        cells: NDArray[Any] = self.native[:, [j]].toarray()[:, 0]
        return cells

    def numbers(
        self,
        dtype: DTypeLike | None = None,
        *,
        replace: Replacements | None = None,
        absent: float = 0.0,
    ) -> NDArray[np.floating[Any]]:
        matrix = np.full(self.native.shape, absent, dtype or exact_float({self.native.dtype}))
        rows, columns, values = self._entries()
        with np.errstate(over="ignore"):
            matrix[rows, columns] = values
        for j, replacement in (replace or {}).items():
            self._write(matrix, j, replacement)
        return matrix

    def cell_ids(self) -> NDArray[np.intp]:
        ids = np.zeros(self.native.shape, np.intp)
        rows, columns, values = self._entries()
        ids[rows, columns] = 1 + np.unique(values, return_inverse=True)[1]
        return ids

    def gather(self, picks: NDArray[np.integer[Any]]) -> Any:
        used, position = np.unique(picks, return_inverse=True)
        rows, columns, values = SparseTable(self.native[used])._entries()
        entry = np.full((len(used), self.n_columns), -1)
        entry[rows, columns] = np.arange(len(values))
        picked = np.take_along_axis(entry, position.reshape(picks.shape), axis=0)
        stored = picked >= 0
        # Trees of scikit-learn refuse 64-bit indices.
        indices = np.nonzero(stored)[1].astype(np.int32)
        starts = np.concatenate([[0], stored.sum(axis=1).cumsum()]).astype(np.int32)
        return type(self.native)((values[picked[stored]], indices, starts), shape=picks.shape)

    def prepend(self, rows: Table) -> Table:
        top = type(self.native)(rows.native if rows.container == "sparse" else rows.numbers())
        return SparseTable(scipy.sparse.vstack([top, self.native], format="csr"), self.names)

    def _entries(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        matrix = self.native
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        rows = np.arange(self.n_rows).repeat(matrix.indptr[1:] - matrix.indptr[:-1])
        return rows, matrix.indices[: len(rows)], matrix.data[: len(rows)]

    def _take_rows(self, selection: RowSelection) -> Table:
        return type(self)(self.native[selection], self.names)

    def _take_columns(self, positions: list[int]) -> Table:
        names = None if self.names is None else tuple(self.names[j] for j in positions)
        return type(self)(self.native[:, positions], names)
