"""The interface that every kind of table offers, and the logic that they share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pyshap._errors import DimensionError
from pyshap.tables import _cells
from pyshap.tables._cells import MISSING, UNSEEN, Kind
from pyshap.tables._names import find_columns

__all__ = ["MISSING", "UNSEEN", "Kind", "Table"]

Container = Literal["array", "record", "sparse", "pandas", "polars", "arrow"]
RowSelection = slice | NDArray[np.intp]
Replacements = Mapping[int, ArrayLike]


class Table(ABC):
    """A read-only view of rows and columns, whatever holds them. Made by `as_table`.

    Attributes
    ----------
    container : str
        What holds the cells. A "record" is a dict, a Series or a list of dicts: it has names
        like a frame, but `native` is an array.
    native : object
        The container itself, always with two dimensions. Never write to it.
    n_rows, n_columns : int
    names : tuple of str or None
        Column labels as text.
    index : sequence or None
        Row labels, where the container has them.
    is_single_row : bool
        The user gave one row with one dimension, and expects results without a row axis.
    spells_missing : bool
        A model could be called on these very objects, so None, NaN, NA and NaT must stay apart.
        In a dict, and as the null of polars and Arrow, each only says "missing".
    source_columns : tuple of int or None
        After `align` moved or dropped columns, where each one was in the user's table.
    base_margin : ndarray, (rows, outputs), or None
        The base margin of a DMatrix or the baseline of a Pool. Selections do not carry it.
    """

    container: Container
    native: Any
    n_rows: int
    n_columns: int
    names: tuple[str, ...] | None = None
    index: Any = None
    is_single_row: bool = False
    spells_missing: bool = False
    source_columns: tuple[int, ...] | None = None
    base_margin: NDArray[np.float64] | None = None

    # ---- What each container implements

    @property
    @abstractmethod
    def kinds(self) -> tuple[Kind, ...]:
        """What each column holds. Booleans and nullable numbers are "number"."""

    @property
    @abstractmethod
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        """The numpy dtype of each number column (int64 for a nullable Int64), else object."""

    @abstractmethod
    def column(self, j: int) -> NDArray[Any]:
        """Return the cells of column j. A missing number is NaN; levels come as their values."""

    @abstractmethod
    def gather(self, picks: NDArray[np.integer[Any]]) -> Any:
        """Build a container like `native` whose cell (i, j) is this table's (picks[i, j], j).

        Names, order and dtypes are kept. Frames are fastest with picks in Fortran order.
        """

    @abstractmethod
    def prepend(self, rows: Table) -> Table:
        """Return `rows` and then this table's rows, in this table's container.

        `rows` must have the same columns in the same order (see `align`). A column keeps this
        table's dtype where that holds the new cells exactly, and is widened otherwise. Missing
        cells keep their spelling if they have one, and otherwise take this table's.
        """

    @abstractmethod
    def _take_rows(self, selection: RowSelection) -> Table: ...

    @abstractmethod
    def _take_columns(self, positions: list[int]) -> Table: ...

    def levels(self, j: int) -> list[Any] | None:
        """Return the levels that a "category" column declares, in code order, else None."""
        return None

    def factorize(self, j: int) -> tuple[NDArray[np.integer[Any]], list[Any]]:
        """Return column j as codes (MISSING for missing cells) and the values that they stand for.

        For a "category" column these are its own codes and `levels`, used or not.
        """
        return _cells.factorize(self.column(j))

    # ---- Selecting

    def rows(self, selection: slice | ArrayLike) -> Table:
        """Return the rows of a slice (without copying), of a list of positions or of a mask."""
        if isinstance(selection, slice):
            return self._take_rows(selection)
        chosen = np.atleast_1d(selection)
        return self._take_rows(np.arange(self.n_rows)[chosen if chosen.size else slice(0)])

    def chunks(self, max_cells: int = 2**22) -> Iterator[tuple[slice, Table]]:
        """Yield runs of rows that are small enough to make dense, each with its slice."""
        step = max(1, max_cells // max(1, self.n_columns))
        for start in range(0, self.n_rows, step):
            span = slice(start, min(start + step, self.n_rows))
            yield span, self._take_rows(span)

    def columns(self, positions: Sequence[int]) -> Table:
        """Return the columns at the given positions."""
        table = self._take_columns(list(positions))
        table.is_single_row = self.is_single_row
        return table

    def align(self, names: Sequence[str] | None, n_columns: int | None) -> Table:
        """Return the columns that a model expects, in its order.

        They are matched by name when both sides have names, and other columns are then dropped.
        Otherwise they go by position, and their number must be `n_columns` unless that is None.
        The result keeps the user's spelling of the names.
        """
        if names is not None and self.names is not None and self.names != (wanted := tuple(names)):
            positions = find_columns(self.names, wanted)
            if positions is not None:
                table = self.columns(positions)
                table.source_columns, table.base_margin = positions, self.base_margin
                return table
        if n_columns is not None and self.n_columns != n_columns:
            hint = " A 1-D input is one row; for one column, use reshape(-1, 1)."
            raise DimensionError(
                f"The data has {self.n_columns} columns, but {n_columns} are expected."
                + hint * (self.is_single_row and n_columns == 1)
            )
        return self

    # ---- Reading

    @property
    def data(self) -> Any:
        """The cells for `Explanation.data`, (rows, columns): numbers if all are, else objects.

        Sparse input stays sparse.
        """
        if all(kind == "number" for kind in self.kinds):
            return self.numbers()
        cells = np.empty((self.n_rows, self.n_columns), object, order="F")
        for j in range(self.n_columns):
            column = self.column(j)
            # Nanosecond times would turn into plain integers.
            if column.dtype.kind in "mM":
                column = column.astype(f"{column.dtype.kind}8[us]")
            cells[:, j] = column
        return cells

    @property
    def dense(self) -> Any:
        """`data`, with zeros for the absent entries of a sparse matrix."""
        return self.numbers() if self.container == "sparse" else self.data

    def numbers(
        self,
        dtype: DTypeLike | None = None,
        *,
        replace: Replacements | None = None,
        absent: float = 0.0,
    ) -> NDArray[np.floating[Any]]:
        """Return all cells as one float matrix of any strides, with NaN for missing cells.

        The result may be the user's own memory, so never write to it.

        Parameters
        ----------
        dtype : float32, float64 or None
            By default float32 if that holds every column's dtype exactly, else float64.
        replace : mapping of int to array, optional
            Numbers to use instead of some columns, such as the `codes` of a text column.
        absent : float
            What an entry that a sparse matrix does not store stands for.
        """
        replace = replace or {}
        matrix = self._blank(dtype, replace)
        for j in range(self.n_columns):
            self._write(matrix, j, replace[j] if j in replace else self._column_numbers(j))
        return matrix

    def codes(self, j: int, levels: Mapping[Any, int] | Sequence[Any]) -> NDArray[np.int32]:
        """Return column j as positions in `levels`, with MISSING (-1) and UNSEEN (-2).

        Values match as dict keys do, so 1, 1.0 and True are one level and "1" is another.
        A mapping from level to code, built once, is faster than a list.
        """
        if not isinstance(levels, Mapping):
            levels = {level: code for code, level in enumerate(levels)}
        own, values = self.factorize(j)
        if len(own) < len(values):
            found = [MISSING if k < 0 else levels.get(values[k], UNSEEN) for k in own.tolist()]
            return np.array(found, np.int32)
        recode = np.array([*(levels.get(value, UNSEEN) for value in values), MISSING], np.int32)
        return np.asarray(recode.take(own))

    def cell_ids(self) -> NDArray[np.intp]:
        """Return (rows, columns) integers that are equal within a column only for identical cells.

        There is no tolerance, and a missing cell equals another of the same sort.
        """
        ids = np.empty((self.n_rows, self.n_columns), np.intp, order="F")
        for j in range(self.n_columns):
            ids[:, j] = self._column_ids(j)
        return ids

    def _column_ids(self, j: int) -> NDArray[np.integer[Any]]:
        return _cells.identify(self.column(j))

    def _blank(self, dtype: DTypeLike | None, replace: Replacements) -> NDArray[Any]:
        if dtype is None:
            sources = {source for j, source in enumerate(self.dtypes) if j not in replace}
            dtype = exact_float(sources)
        return np.empty((self.n_rows, self.n_columns), dtype, order="F")

    @staticmethod
    def _write(matrix: NDArray[Any], columns: Any, values: Any) -> None:
        if matrix.itemsize == 8:
            matrix[:, columns] = values
            return
        with np.errstate(over="ignore"):  # a model that casts to float32 sees infinity too
            matrix[:, columns] = values

    def _column_numbers(self, j: int) -> NDArray[Any]:
        cells = self.column(j)
        try:
            return _cells.to_floats(cells)
        except (TypeError, ValueError, OverflowError):
            example = next((cell for cell in cells if not _is_number(cell)), cells.dtype)
            raise ValueError(
                f"Column {(self.names[j] if self.names else j)!r} must hold numbers, but it holds "
                f"{example!r:.60}. Encode it as it was encoded when the model was fitted."
            ) from None


def exact_float(sources: set[np.dtype[Any]]) -> type[np.floating[Any]]:
    """Return float32 if it holds every value of these dtypes, else float64."""
    narrow = all(source.itemsize <= (4 if source.kind == "f" else 2) for source in sources)
    return np.float32 if narrow and sources else np.float64


def _is_number(cell: Any) -> bool:
    try:
        _cells.to_floats(_cells.objects([cell]))
    except (TypeError, ValueError, OverflowError):
        return False
    return True
