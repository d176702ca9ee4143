"""Tables held in a pandas frame."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from pyshap.tables import _cells
from pyshap.tables._array import ArrayTable
from pyshap.tables._cells import OBJECT, Kind
from pyshap.tables._names import names_of
from pyshap.tables._pandas_join import as_series, join, join_as_spelled
from pyshap.tables._table import Replacements, RowSelection, Table, exact_float


class PandasTable(Table):
    """A pandas DataFrame.

    It reads the frame's blocks and column arrays, which pandas keeps private. The public way
    builds a Series for each column, which alone takes longer than explaining one row.
    """

    container = "pandas"
    spells_missing = True

    def __init__(self, frame: Any) -> None:
        self.native = frame
        self.index = frame.index
        self.names = names_of(frame.columns.tolist())
        self.n_rows, self.n_columns = len(self.index), len(self.names)

    @cached_property
    def _types(self) -> tuple[tuple[Kind, ...], tuple[np.dtype[Any], ...]]:
        kinds: list[Kind] = ["number"] * self.n_columns
        dtypes: list[np.dtype[Any]] = [OBJECT] * self.n_columns
        for block in self.native._mgr.blocks:
            kind, dtype = _classify(block.dtype)
            for j in block.mgr_locs.as_array.tolist():
                kinds[j] = kind or _cells.kind_of_types(set(map(type, self._array(j))))
                dtypes[j] = dtype
        return tuple(kinds), tuple(dtypes)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self._types[0]

    @property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        return self._types[1]

    def _array(self, j: int) -> Any:
        return self.native._get_column_array(j)

    def column(self, j: int) -> NDArray[Any]:
        array = self._array(j)
        if isinstance(array, np.ndarray):
            return array
        kind, dtype = _classify(array.dtype)
        if kind == "category":
            return np.asarray(_cells.objects([*array.categories.tolist(), np.nan])[array.codes])
        if dtype == OBJECT:
            return np.asarray(array.astype(object))
        if not array.isna().any():
            return np.asarray(array, dtype)
        cells = np.asarray(array.to_numpy(exact_float({dtype}), na_value=np.nan))
        return _cells.objects(list(array)) if _cells.may_be_rounded(cells, dtype) else cells

    def levels(self, j: int) -> list[Any] | None:
        array = self._array(j)
        return array.categories.tolist() if isinstance(array, pd.Categorical) else None

    def factorize(self, j: int) -> tuple[NDArray[np.integer[Any]], list[Any]]:
        array = self._array(j)
        if isinstance(array, pd.Categorical):
            return array.codes, array.categories.tolist()
        if self.n_rows <= 16:
            return super().factorize(j)
        codes, values = pd.factorize(array)
        return codes, values.tolist()

    def numbers(
        self,
        dtype: DTypeLike | None = None,
        *,
        replace: Replacements | None = None,
        absent: float = 0.0,
    ) -> NDArray[np.floating[Any]]:
        replace = replace or {}
        blocks = self.native._mgr.blocks
        if len(blocks) == 1 and not replace and _is_plain(blocks[0].values):
            return ArrayTable(self.native.to_numpy()).numbers(dtype)
        matrix, pending = self._blank(dtype, replace), set(replace)
        for block in blocks:
            if _is_plain(block.values):
                self._write(matrix, block.mgr_locs.indexer, block.values.T)
            else:
                pending.update(block.mgr_locs.as_array.tolist())
        for j in sorted(pending):
            self._write(matrix, j, replace[j] if j in replace else self._column_numbers(j))
        return matrix

    def _column_ids(self, j: int) -> NDArray[np.integer[Any]]:
        array = self._array(j)
        if isinstance(array, np.ndarray):
            return _cells.identify(array)
        if self.dtypes[j].kind == "f":
            return np.where(array.isna(), -1, super()._column_ids(j))
        return super()._column_ids(j) if self.kinds[j] == "other" else self.factorize(j)[0]

    def gather(self, picks: NDArray[np.integer[Any]]) -> Any:
        dtypes = set(self.native.dtypes)
        if len(dtypes) == 1 and _is_plain(self._array(0)):
            cells = np.take_along_axis(self.native.to_numpy(), picks, axis=0)
            return pd.DataFrame(cells, columns=self.native.columns, copy=False)
        return self._like([self._array(j).take(picks[:, j]) for j in range(self.n_columns)])

    def prepend(self, rows: Table) -> Table:
        columns = []
        for j in range(self.n_columns):
            old = self._array(j)
            if isinstance(rows, PandasTable):
                new = rows._array(j)
                how = join if new.dtype == old.dtype else join_as_spelled
            else:
                new, how = rows.column(j), join
                if old.dtype == OBJECT and not rows.spells_missing:
                    new = _cells.spelled_like(new, old)
                elif old.dtype != OBJECT and new.dtype == OBJECT:
                    new = _cells.spelled_like(new, [np.nan])  # NaN, unlike None, fits among numbers
            columns.append(how(as_series(new), as_series(old)))
        return PandasTable(self._like(columns))

    def _like(self, columns: list[Any]) -> Any:
        """Build a frame with this one's labels, which may repeat."""
        # Only a Series stops pandas from inferring a new dtype for a column of objects.
        kept = [as_series(cells) if cells.dtype == OBJECT else cells for cells in columns]
        frame = pd.DataFrame(dict(enumerate(kept)), copy=False)
        frame.columns = self.native.columns
        return frame

    def _take_rows(self, selection: RowSelection) -> Table:
        return PandasTable(self.native.iloc[selection])

    def _take_columns(self, positions: list[int]) -> Table:
        return PandasTable(self.native.take(positions, axis=1))


def _is_plain(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


def _classify(dtype: Any) -> tuple[Kind | None, np.dtype[Any]]:
    """Return the kind (None if only the cells can tell) and the numpy dtype of a pandas dtype."""
    if isinstance(dtype, pd.CategoricalDtype):
        return "category", OBJECT
    if isinstance(dtype, pd.StringDtype):
        return "text", OBJECT
    if isinstance(dtype, pd.SparseDtype):
        dtype = dtype.subtype
    if dtype.kind in "biuf":
        return "number", np.dtype(getattr(dtype, "numpy_dtype", dtype))
    return (None if dtype.kind == "O" else _cells.kind_of_dtype(dtype)), OBJECT
