"""Model rows that mix an explained row with background rows, in the background's own container."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap.agnostic.players import Players
from pyshap.agnostic.query import Bools, Indices, Query
from pyshap.tables import Table

# The four passes of `_blend` over this many bytes stay in the L2 cache.
_STRIP_BYTES = 2**17


def row_bytes(table: Table) -> int:
    """Bound the size of a row mixed from two of the table's."""
    if table.container == "sparse":
        return 32 * (1 + int(np.diff(table.native.indptr).max()))
    # Sixteen bytes allow for masks of missing cells, and for the views of Arrow's strings.
    return max(16, getattr(table.native, "itemsize", 0)) * table.n_columns


class RowMixer:
    """Mixes any table cell by cell. The explained rows come first in it, then the background."""

    copies = 1

    def __init__(self, both: Table, n_explained: int, players: Players) -> None:
        self.table = both
        self.offset = n_explained
        self.players = players
        self.row_bytes = row_bytes(both)

    def whole(self, rows: Indices) -> Any:
        """Return the model's input for some explained rows as they are."""
        return self.table.rows(rows).native

    @cached_property
    def ids(self) -> NDArray[Any]:
        """Numbers that are equal only for identical cells."""
        return np.ascontiguousarray(self.table.cell_ids())

    def differing_columns(self, row: int, parts: Indices) -> Bools:
        """Return (parts, columns): where the row and each background row are not identical."""
        return np.asarray(self.ids.take(self.offset + parts, axis=0) != self.ids[row])

    def build(self, queries: Sequence[Query]) -> Any:
        """Return the model's input for the queries."""
        return self.table.gather(self._blend(self._own_row, queries))

    @cached_property
    def _own_row(self) -> NDArray[np.int32]:
        return np.arange(self.table.n_rows, dtype=np.int32)[:, None].repeat(self.table.n_columns, 1)

    def _blend(self, cells: NDArray[Any], queries: Sequence[Query]) -> NDArray[Any]:
        """Select integer cells by bits, ``b ^ (mask & (x ^ b))``: exact, and without branches."""
        out = np.empty((sum(query.size for query in queries), cells.shape[1]), cells.dtype)
        start = 0
        for query in queries:
            sides, count, _ = query.shape
            block = out[start : (start := start + query.size)].reshape(sides, count, -1)
            references = cells.take(self.offset + query.parts, axis=0)
            flips = (references ^ cells[query.row]).ravel()
            references = references.ravel()
            positions = self.players.spread(query.positions(self.players.count)).ravel()
            step = max(1, _STRIP_BYTES // references.nbytes)
            masks = -query.padded_coalitions(cells.dtype)
            for first in range(0, count, step):
                strip = block[0, first : first + step]
                masks[first : first + step].take(positions, axis=1, out=strip, mode="wrap")
                strip &= flips
                strip ^= references
                if sides == 2:
                    np.bitwise_xor(strip, flips, out=block[1, first : first + step])
        return out


class NumberMixer(RowMixer):
    """Mixes the bits of an array, or of a pandas frame whose columns share one plain dtype."""

    def __init__(self, both: Table, n_explained: int, players: Players) -> None:
        super().__init__(both, n_explained, players)
        numbers = np.ascontiguousarray(both.native)
        self._dtype = numbers.dtype
        self.ids = numbers.view(f"i{numbers.itemsize}")
        self.row_bytes = numbers.itemsize * both.n_columns

    def build(self, queries: Sequence[Query]) -> Any:
        """Return the model's input for the queries."""
        rows = self._blend(self.ids, queries).view(self._dtype)
        if self.table.container != "pandas":
            return rows
        import pandas as pd

        return pd.DataFrame(rows, columns=self.table.native.columns, copy=False)


class SparseMixer(RowMixer):
    """Mixes only the stored entries. A stored zero stays one, since XGBoost tells them apart."""

    def __init__(self, both: Table, n_explained: int, players: Players) -> None:
        super().__init__(both, n_explained, players)
        self._matrix = both.native.copy()
        self._matrix.sum_duplicates()

    def _entries(self, row: int, parts: Indices) -> tuple[Indices, Indices, Indices]:
        """Return the stored entries of each background row and then of the explained row.

        The three (parts, slots) arrays, in column order, hold the entry or -1 in spare slots, its
        column, and whether it is the explained row's.
        """
        indptr = self._matrix.indptr
        starts, stops = indptr[self.offset + parts, None], indptr[self.offset + parts + 1, None]
        theirs = starts + np.arange((stops - starts).max())
        ours = np.arange(indptr[row], indptr[row + 1])
        entries = np.hstack([np.where(theirs < stops, theirs, -1), np.tile(ours, (len(parts), 1))])
        columns = self._matrix.indices[entries]
        order = np.where(entries < 0, -1, columns).argsort(axis=1, kind="stable")
        entries, columns = (np.take_along_axis(a, order, axis=1) for a in (entries, columns))
        return entries, columns, order >= theirs.shape[1]

    def differing_columns(self, row: int, parts: Indices) -> Bools:
        """Return (parts, columns): where the row and each background row are not identical."""
        entries, columns, _ = self._entries(row, parts)
        part, slot = np.nonzero(entries >= 0)
        columns, values = columns[part, slot], self._matrix.data[entries[part, slot]]
        differs = np.zeros((len(parts), self.table.n_columns), bool)
        differs[part, columns] = True
        tied = (np.diff(part) == 0) & (np.diff(columns) == 0) & (values[1:] == values[:-1])
        differs[part[1:][tied], columns[1:][tied]] = False
        return differs

    def build(self, queries: Sequence[Query]) -> Any:
        """Return the model's input for the queries."""
        taken, lengths = [], [np.zeros(1, np.intp)]
        for query in queries:
            entries, columns, ours = self._entries(query.row, query.parts)
            players = self.players.of_column[columns]
            positions = np.take_along_axis(query.positions(self.players.count), players, axis=1)
            present = query.padded_coalitions().take(positions, axis=1)
            for side in (present, ~present)[: query.shape[0]]:
                kept = (side == ours) & (entries >= 0)
                taken.append(np.broadcast_to(entries, kept.shape)[kept])
                lengths.append(kept.sum(axis=2).ravel())
        chosen, indptr = np.concatenate(taken), np.concatenate(lengths).cumsum()
        # Trees of scikit-learn refuse 64-bit indices.
        arrays = self._matrix.data[chosen], self._matrix.indices[chosen].astype(np.int32)
        shape = len(indptr) - 1, self.table.n_columns
        return type(self._matrix)((*arrays, indptr.astype(np.int32)), shape=shape)


def mixer_for(both: Table, n_explained: int, players: Players) -> RowMixer:
    """Return the fastest mixer that keeps the table's container and dtypes."""
    kind = RowMixer
    if both.container == "sparse":
        kind = SparseMixer
    elif both.container in ("array", "record", "pandas"):
        dtype, *others = (
            set(both.native.dtypes) if both.container == "pandas" else [both.native.dtype]
        )
        if (
            not others
            and isinstance(dtype, np.dtype)
            and dtype.kind in "biuf"
            and dtype.itemsize <= 8
        ):
            kind = NumberMixer
    return kind(both, n_explained, players)
