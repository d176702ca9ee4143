"""Tables held in a polars frame."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from pyshap.tables import _cells
from pyshap.tables._array import ArrayTable
from pyshap.tables._cells import MISSING, OBJECT, Kind
from pyshap.tables._table import Replacements, RowSelection, Table

_NUMPY_DTYPES = {
    getattr(pl, name): np.dtype(name.lower().removesuffix("ean"))
    for name in (
        *("Boolean", "Float32", "Float64"),
        *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    )
}


class PolarsTable(Table):
    """A polars DataFrame."""

    container = "polars"

    def __init__(self, frame: Any) -> None:
        self.native = frame
        self.names = tuple(frame.columns)
        self.n_rows, self.n_columns = frame.shape

    @cached_property
    def _schema(self) -> list[Any]:
        return list(self.native.dtypes)

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(map(_kind, self._schema))

    @cached_property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        return tuple([_NUMPY_DTYPES.get(type(dtype), OBJECT) for dtype in self._schema])

    def column(self, j: int) -> NDArray[Any]:
        series = self.native.to_series(j)
        if self.kinds[j] != "number":
            return _cells.objects(series.to_list())
        if self.dtypes[j] == OBJECT or (self.dtypes[j] == np.bool_ and series.has_nulls()):
            series = series.cast(pl.Float64)
        cells = np.asarray(series.to_numpy())
        rounded = _cells.may_be_rounded(cells, self.dtypes[j])
        return _cells.objects(series.to_list()) if rounded else cells

    def levels(self, j: int) -> list[Any] | None:
        return self.factorize(j)[1] if self.kinds[j] == "category" else None

    def factorize(self, j: int) -> tuple[NDArray[np.integer[Any]], list[Any]]:
        series, is_enum = self.native.to_series(j), isinstance(self._schema[j], pl.Enum)
        if not is_enum:
            if self.n_rows <= 16 or self.kinds[j] not in ("text", "category"):
                return super().factorize(j)
            # The codes of a Categorical count the strings of the whole process.
            levels = series.unique(maintain_order=True).drop_nulls().cast(pl.String)
            series = series.cast(pl.Enum(levels))
        codes = series.to_physical().cast(pl.Int32).fill_null(MISSING)
        return codes.to_numpy(), series.dtype.categories.to_list()

    def numbers(
        self,
        dtype: DTypeLike | None = None,
        *,
        replace: Replacements | None = None,
        absent: float = 0.0,
    ) -> NDArray[np.floating[Any]]:
        types = set(map(type, self._schema))
        # With a float64 column among them, polars widens the others as we would.
        is_wide = pl.Float64 in types and types <= _NUMPY_DTYPES.keys()
        if not replace and (is_wide or types == {pl.Float32}):
            return ArrayTable(self.native.to_numpy()).numbers(dtype)
        return super().numbers(dtype, replace=replace)

    def _column_ids(self, j: int) -> NDArray[np.integer[Any]]:
        series = self.native.to_series(j)
        if self.kinds[j] == "time":  # Python's own times stop at microseconds
            return PolarsTable(series.to_physical().to_frame())._column_ids(0)
        return np.where(series.is_null(), -1, super()._column_ids(j))

    def gather(self, picks: NDArray[np.integer[Any]]) -> Any:
        return pl.DataFrame([series.gather(picks[:, j]) for j, series in enumerate(self.native)])

    def prepend(self, rows: Table) -> Table:
        columns = []
        for j, old in enumerate(self.native):
            if isinstance(rows, PolarsTable):
                new = rows.native.to_series(j)
            else:
                blanks = _cells.blanks_of(self.column(j), old.null_count(), self.dtypes[j])
                new = pl.Series(_cells.with_nulls(rows.column(j), blanks), strict=False)
            columns.append(_join(new.alias(old.name), old))
        return PolarsTable(pl.DataFrame(columns))

    def _take_rows(self, selection: RowSelection) -> Table:
        return PolarsTable(self.native[selection, :])

    def _take_columns(self, positions: list[int]) -> Table:
        return PolarsTable(self.native[:, positions])


def _kind(dtype: Any) -> Kind:
    if type(dtype) in _NUMPY_DTYPES or dtype.is_numeric() or dtype == pl.Null:
        return "number"
    if isinstance(dtype, (pl.Categorical, pl.Enum)):
        return "category"
    return "text" if dtype == pl.String else "time" if dtype.is_temporal() else "other"


def _join(new: Any, old: Any) -> Any:
    """Join two Series in the dtype of the old one, or in a wider one if that would lose values."""
    if new.dtype != old.dtype:
        if _kind(new.dtype) == "category" or _kind(old.dtype) == "category":
            new = new.cast(pl.String)
        if isinstance(old.dtype, pl.Enum):
            levels = pl.concat([old.dtype.categories, new.drop_nulls()])
            old = old.cast(pl.String).cast(pl.Enum(levels.unique(maintain_order=True)))
        try:
            cast = new.cast(old.dtype)
        except pl.exceptions.PolarsError:
            cast = new
        if cast.null_count() == new.null_count() and _cells.is_same(new.to_list(), cast.to_list()):
            new = cast
    return pl.concat([new.to_frame(), old.to_frame()], how="vertical_relaxed").to_series().rechunk()
