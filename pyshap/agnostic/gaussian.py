"""Model rows for the conditional Gaussian game (Aas, Jullum and Løland 2021).

A draw d from the whole distribution becomes one from the conditional distribution as
``d + G_S (x - d)``, where G_S regresses all columns on those in S. So each draw is a game of its
own, as a background row is in the marginal game.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyshap.agnostic.players import Players
from pyshap.agnostic.query import Bools, Floats, Indices, Query
from pyshap.maskers import Gaussian
from pyshap.maskers._conditional import finite_numbers, standardise
from pyshap.tables import Table


class Regressor:
    """Applies G_S for many coalitions at once, in standardised columns."""

    def __init__(self, correlation: Floats) -> None:
        self._correlation = correlation
        self._precision = np.linalg.inv(correlation)

    def __call__(self, present: Bools, shifts: Floats) -> Floats:
        """Apply G_S, for each (k, columns) row of `present`, to (k, vectors, columns) shifts."""
        p = present.shape[1]
        known = shifts * present[:, None]
        sizes = present.sum(axis=1)
        for size in np.unique(sizes[(sizes > 0) & (sizes < p)]).tolist():
            chosen = np.flatnonzero(sizes == size)
            block = known[chosen]
            # Solve on the smaller side; the precision matrix gives the same regression.
            if 2 * size <= p:
                solved = solve_on(present[chosen], self._correlation, block)
                known[chosen] = _times(solved, self._correlation)
            else:
                pull = _times(block, self._precision)
                known[chosen] = block - solve_on(~present[chosen], self._precision, pull)
        return known


def _times(vectors: Floats, matrix: Floats) -> Floats:
    return np.reshape(vectors.reshape(-1, len(matrix)) @ matrix, vectors.shape)


def solve_on(sides: Bools, matrix: Floats, targets: Floats) -> Floats:
    """Solve with the block of `matrix` on each side, all of one size; zero elsewhere."""
    columns = np.nonzero(sides)[1].reshape(len(sides), -1)
    rows = np.arange(len(sides))[:, None]
    blocks = matrix.take(columns[:, :, None] * len(matrix) + columns[:, None])
    solved = np.zeros_like(targets)
    solved[rows, :, columns] = np.linalg.solve(blocks, targets[rows, :, columns])
    return solved


class Draws:
    """Antithetic pairs of draws from a Gaussian masker, fixed by the seed."""

    def __init__(self, masker: Gaussian, template: Table, seed: int) -> None:
        self.masker, self._template = masker, template
        self.regress = Regressor(masker.correlation)
        noise = np.random.default_rng([seed, 1]).normal(
            size=(masker.n_draws // 2, len(masker.mean))
        )
        half = noise @ np.linalg.cholesky(masker.correlation).T
        self.pairs = np.stack([half, -half], axis=1)  # (parts, 2, columns), standardised

    def as_input(self, numbers: Floats) -> Any:
        """Return the numbers in the model's kind of table. Integer columns become floats."""
        template = self._template
        cells = numbers.astype(template.numbers().dtype, copy=False)
        if template.container == "pandas":
            return type(template.native)(cells, columns=template.native.columns)
        if template.container == "polars":
            return type(template.native)(cells, schema=template.native.columns, orient="row")
        if template.container == "arrow":
            import pyarrow as pa

            return pa.table(list(cells.T), names=list(template.names or ()))
        return type(template.native)(cells) if template.container == "sparse" else cells


class GaussianMixer:
    """Conditions the draws on the present columns of the explained rows."""

    copies = 2

    def __init__(self, draws: Draws, rows: Table, players: Players) -> None:
        self._draws = draws
        self.players = players
        self._rows = finite_numbers(rows, "the data")
        self.row_bytes = 8 * rows.n_columns

    def whole(self, rows: Indices) -> Any:
        """Return the model's input for some explained rows as they are."""
        return self._draws.as_input(self._rows[rows])

    def differing_columns(self, row: int, parts: Indices) -> Bools:
        """Return (parts, columns): all but the constant columns in which the row agrees."""
        masker = self._draws.masker
        differs: Bools = (masker.scale > 0) | (self._rows[row] != masker.mean)
        return np.tile(differs, (len(parts), 1))

    def build(self, queries: Sequence[Query]) -> Any:
        """Return the model's input for the queries."""
        return self._draws.as_input(np.concatenate([self._rows_of(query) for query in queries]))

    def _rows_of(self, query: Query) -> Floats:
        masker, x = self._draws.masker, self._rows[query.row]
        p = len(x)
        draws = self._draws.pairs[query.parts]
        # Parts that see the same coalitions share each factorisation.
        shared = query.members is None or bool((query.members == query.members[0]).all())
        asked = query.piece(slice(None), slice(1)) if shared else query
        present = self.players.spread(asked.masks(self.players.count)).reshape(-1, p)
        draws = np.broadcast_to(draws, (*query.shape, 2, p)).reshape(len(present), -1, p)
        rows = draws + self._draws.regress(present, standardise(x, masker) - draws)
        mixed: Floats = np.where(present[:, None], x, masker.mean + masker.scale * rows)
        return mixed.reshape(-1, p)
