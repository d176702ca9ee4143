"""Tables held in one numpy array: arrays, lists, and records with names."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pyshap.tables import _cells
from pyshap.tables._cells import OBJECT, Kind
from pyshap.tables._table import Container, Replacements, RowSelection, Table, exact_float

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, type(None)})


class ArrayTable(Table):
    """A 2-D numpy array of any dtype and strides."""

    def __init__(
        self,
        array: NDArray[Any],
        names: tuple[str, ...] | None = None,
        index: Any = None,
        container: Container = "array",
        spells_missing: bool = True,
    ) -> None:
        self.native = array
        self.n_rows, self.n_columns = array.shape
        self.names, self.index, self.container = names, index, container
        self.spells_missing = spells_missing and array.dtype == OBJECT

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        if self.native.dtype != OBJECT:
            return (_cells.kind_of_dtype(self.native.dtype),) * self.n_columns
        return tuple(
            "number" if types <= _PLAIN_NUMBERS else _cells.kind_of_types(types)
            for types in [set(map(type, cells)) for cells in self.native.T.tolist()]
        )

    @property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        return (self.native.dtype if self.native.dtype.kind in "biuf" else OBJECT,) * self.n_columns

    @property
    def data(self) -> Any:
        if self.native.dtype == OBJECT and (
            _PLAIN_NUMBERS.issuperset(map(type, self.native.flat)) or set(self.kinds) == {"number"}
        ):
            return self.numbers()
        return self.native

    def column(self, j: int) -> NDArray[Any]:
        cells: NDArray[Any] = self.native[:, j]
        return cells

    def numbers(
        self,
        dtype: DTypeLike | None = None,
        *,
        replace: Replacements | None = None,
        absent: float = 0.0,
    ) -> NDArray[np.floating[Any]]:
        array: NDArray[Any] = self.native
        if not replace and array.dtype in FLOATS and (dtype is None or array.dtype == dtype):
            return array if array.flags.aligned else array.copy()
        if array.dtype.kind not in "biuf":
            if replace:
                array = array.astype(object)
                array[:, list(replace)] = 0
            if not _PLAIN_NUMBERS.issuperset(map(type, array.flat)):
                return super().numbers(dtype, replace=replace)
        matrix = np.empty_like(array, dtype or exact_float({array.dtype}))
        self._write(matrix, slice(None), array)
        for j, values in (replace or {}).items():
            self._write(matrix, j, values)
        return matrix

    def gather(self, picks: NDArray[np.integer[Any]]) -> Any:
        return np.take_along_axis(self.native, picks, axis=0)

    def prepend(self, rows: Table) -> Table:
        top = rows.dense
        if self.native.dtype == OBJECT:
            top = top.astype(object)
            for j in range(self.n_columns):
                if rows.container != "sparse" and (cells := rows.column(j)).dtype == OBJECT:
                    top[:, j] = cells
                if not rows.spells_missing:
                    top[:, j] = _cells.spelled_like(top[:, j], self.column(j))
        elif top.dtype.kind == "f" and self.native.dtype.kind in "biu":
            # Reading a frame or a dict made floats of its integers.
            with np.errstate(invalid="ignore"):
                whole = top.astype(self.native.dtype)
            top = whole if rows.container != "array" and (whole == top).all() else top
        kinds = {_cells.kind_of_dtype(part.dtype) for part in (top, self.native)}
        # Numpy would turn numbers into text to join the two.
        stacked = np.concatenate([top, self.native], dtype=OBJECT if len(kinds) > 1 else None)
        return self._like(stacked, self.names, None)

    def _take_rows(self, selection: RowSelection) -> Table:
        index = None if self.index is None else _cells.objects(self.index)[selection].tolist()
        return self._like(self.native[selection], self.names, index)

    def _take_columns(self, positions: list[int]) -> Table:
        names = None if self.names is None else tuple([self.names[j] for j in positions])
        return self._like(self.native.take(positions, axis=1), names, self.index)

    def _like(self, array: NDArray[Any], names: tuple[str, ...] | None, index: Any) -> Table:
        return ArrayTable(array, names, index, self.container, self.spells_missing)
