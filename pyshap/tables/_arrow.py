"""Tables held in an Arrow table."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from pyshap.tables import _cells
from pyshap.tables._array import ArrayTable
from pyshap.tables._cells import MISSING, OBJECT, Kind
from pyshap.tables._table import Replacements, RowSelection, Table

_NUMPY_DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, "?bhilqBHILQefd")}


class ArrowTable(Table):
    """A pyarrow Table."""

    container = "arrow"

    def __init__(self, table: Any) -> None:
        self.native = table
        self.names = tuple(table.schema.names)
        self.n_rows, self.n_columns = table.shape

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(map(_kind, self.native.schema.types))

    @cached_property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        return tuple([_NUMPY_DTYPES.get(dtype.id, OBJECT) for dtype in self.native.schema.types])

    def column(self, j: int) -> NDArray[Any]:
        column = self.native.column(j)
        if self.kinds[j] in ("text", "category"):
            codes, values = self.factorize(j)
            return np.asarray(_cells.objects([*values, None])[codes])
        if self.kinds[j] != "number":
            return _cells.objects(column.to_pylist())
        if self.dtypes[j] == OBJECT:
            # Arrow's own cast of a decimal can miss the nearest float, and so cross a threshold.
            column = column.cast(pa.string()).cast(pa.float64())
        elif self.dtypes[j] == np.bool_ and column.null_count:
            column = column.cast(pa.float32())
        cells = np.asarray(column.to_numpy())
        rounded = _cells.may_be_rounded(cells, self.dtypes[j])
        return _cells.objects(column.to_pylist()) if rounded else cells

    def levels(self, j: int) -> list[Any] | None:
        return self.factorize(j)[1] if self.kinds[j] == "category" else None

    def factorize(self, j: int) -> tuple[NDArray[np.integer[Any]], list[Any]]:
        if self.kinds[j] not in ("text", "category"):
            return super().factorize(j)
        coded = _plain(self.native.column(j)).dictionary_encode().combine_chunks()
        codes = coded.indices.cast(pa.int64()).fill_null(MISSING).to_numpy()
        values = coded.dictionary.to_pylist()
        if coded.dictionary.null_count:
            recode, values = _cells.factorize(_cells.objects([*values, None]))
            codes = recode[codes]
        return codes, values

    def numbers(
        self,
        dtype: DTypeLike | None = None,
        *,
        replace: Replacements | None = None,
        absent: float = 0.0,
    ) -> NDArray[np.floating[Any]]:
        types = {source.name for source in set(self.dtypes)}
        # With a float64 column among them, Arrow widens the others as we would.
        is_wide = "float64" in types and types.isdisjoint({"object", "bool", "float16"})
        if replace or not self.n_rows or not (is_wide or types == {"float32"}):
            return super().numbers(dtype, replace=replace)
        (batch,) = self.native.combine_chunks().to_batches()
        tensor = batch.to_tensor(null_to_nan=True, row_major=False)
        return ArrayTable(tensor.to_numpy()).numbers(dtype)

    def _column_ids(self, j: int) -> NDArray[np.integer[Any]]:
        return np.where(self.native.column(j).is_null().to_numpy(), -1, super()._column_ids(j))

    def gather(self, picks: NDArray[np.integer[Any]]) -> Any:
        columns = [column.take(picks[:, j]) for j, column in enumerate(self.native.columns)]
        return pa.Table.from_arrays(columns, names=self.native.schema.names)

    def prepend(self, rows: Table) -> Table:
        columns = []
        for j, old in enumerate(self.native.columns):
            if isinstance(rows, ArrowTable):
                new = rows.native.column(j)
            else:
                blanks = _cells.blanks_of(self.column(j), old.null_count, self.dtypes[j])
                new = pa.chunked_array([pa.array(_cells.with_nulls(rows.column(j), blanks))])
            columns.append(_join(_plain(new), _plain(old)))
        return ArrowTable(pa.Table.from_arrays(columns, names=self.native.schema.names))

    def _take_rows(self, selection: RowSelection) -> Table:
        if isinstance(selection, slice):
            return ArrowTable(self.native[selection])
        columns = [_plain(column).take(selection) for column in self.native.columns]
        return ArrowTable(pa.Table.from_arrays(columns, names=self.native.schema.names))

    def _take_columns(self, positions: list[int]) -> Table:
        return ArrowTable(self.native.select(positions))


def _kind(dtype: Any) -> Kind:
    if dtype.id in _NUMPY_DTYPES or pa.types.is_decimal(dtype) or pa.types.is_null(dtype):
        return "number"
    if pa.types.is_dictionary(dtype):
        return "category"
    if dtype in (pa.string(), pa.large_string(), pa.string_view()):
        return "text"
    return "time" if pa.types.is_temporal(dtype) else "other"


def _plain(column: Any) -> Any:
    """Return the column without string views, which most of Arrow's functions refuse."""
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


def _join(new: Any, old: Any) -> Any:
    """Join two columns in the type of the old one, or in a wider one if that would lose values."""
    if pa.types.is_dictionary(old.type):
        # The old dictionary goes first, so that its levels keep their codes.
        new = new.cast(old.type.value_type).dictionary_encode()
        coded = pa.dictionary(pa.int32(), old.type.value_type)
        both = pa.concat_arrays([part.cast(coded).combine_chunks() for part in (old, new)])
        both = pa.concat_arrays([both[len(old) :], both[: len(old)]])
        return _cast_if_exact(both, old.type)
    if pa.types.is_dictionary(new.type):
        new = new.cast(new.type.value_type)
    parts = [pa.table({"cells": part}) for part in (_cast_if_exact(new, old.type), old)]
    return pa.concat_tables(parts, promote_options="permissive").column(0).combine_chunks()


def _cast_if_exact(cells: Any, dtype: Any) -> Any:
    if cells.type == dtype:
        return cells
    try:
        cast = cells.cast(dtype)
    except pa.ArrowException:
        return cells
    return cast if _cells.is_same(cells.to_pylist(), cast.to_pylist()) else cells
