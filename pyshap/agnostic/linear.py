"""The conditional Gaussian game of a linear model, whose values are linear in the row."""

from __future__ import annotations

import numpy as np

from pyshap.agnostic.enumeration import all_coalitions, values_of_table
from pyshap.agnostic.gaussian import solve_on
from pyshap.agnostic.players import Players
from pyshap.agnostic.query import Bools, Floats
from pyshap.maskers import Gaussian
from pyshap.maskers._conditional import standardise

BATCHES = 16  # of permutations; their spread gives the standard errors
_MOST_CELLS = 2**22


class ConditionalLinear:
    """Maps rows to their values, exactly if that costs no more than `n_permutations` would."""

    def __init__(
        self, masker: Gaussian, coef: Floats, players: Players, n_permutations: int, seed: int
    ) -> None:
        self._masker, self._coef, self._players = masker, coef, players
        self._slopes = coef * masker.scale  # (outputs, columns), standardised
        self.is_exact = 2**players.count <= min(n_permutations * players.count, 2**18)
        # (batches, players, outputs, columns)
        if self.is_exact:
            table = self._gradients(all_coalitions(players.count))
            maps = values_of_table(table.reshape(len(table), -1))
        else:
            rng = np.random.default_rng(seed)
            count = max(1, n_permutations // (2 * BATCHES))
            maps = np.array([self._sample(count, rng) for _ in range(BATCHES)])
        maps = maps.reshape(-1, players.count, *coef.shape)
        self._map = maps.mean(axis=0)
        self._deviations = (maps - self._map) / (BATCHES * (BATCHES - 1)) ** 0.5

    def _gradients(self, coalitions: Bools) -> Floats:
        """Return (coalitions, outputs, columns): v(S) - v(none) is this times the row."""
        present = self._players.spread(coalitions)
        correlation = self._masker.correlation
        pull = self._slopes @ correlation
        gradients = np.zeros((len(present), *pull.shape))
        sizes = present.sum(axis=1)
        for size in np.unique(sizes[sizes > 0]).tolist():
            chosen = np.flatnonzero(sizes == size)
            for block in np.array_split(
                chosen, min(len(chosen), 1 + len(chosen) * size**2 // _MOST_CELLS)
            ):
                targets = np.broadcast_to(pull, (len(block), *pull.shape))
                gradients[block] = solve_on(present[block], correlation, targets)
        return gradients

    def _sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Average over `count` orders and their reverses.

        One Cholesky factor serves a whole order: each column adds its innovation's effect.
        """
        players, correlation = self._players, self._masker.correlation
        total = np.zeros((len(correlation), *self._slopes.shape))
        for _ in range(count):
            forward = players.spread(rng.permutation(players.count)).argsort(kind="stable")
            for order in (forward, forward[::-1]):
                factor = np.linalg.cholesky(correlation[np.ix_(order, order)])
                innovations = np.linalg.inv(factor)[:, order.argsort()]
                total[order] += (self._slopes[:, order] @ factor).T[:, :, None] * innovations[
                    :, None
                ]
        return np.asarray(players.gather(total[None])[0] / (2 * count))

    def values(self, rows: Floats) -> tuple[Floats, Floats]:
        """Return (rows, players, outputs) values and standard errors."""
        spread = np.tensordot(standardise(rows, self._masker), self._deviations, (1, 3))
        return self._apply(self._map, rows), np.sqrt(np.einsum("rbpk,rbpk->rpk", spread, spread))

    def main_effects(self, rows: Floats) -> Floats:
        """Return (rows, players, outputs): what each player adds on its own."""
        return self._apply(self._gradients(np.eye(self._players.count, dtype=bool)), rows)

    def _apply(self, gradients: Floats, rows: Floats) -> Floats:
        masker = self._masker
        # A constant column says nothing of the others, and keeps its own effect.
        constant = (rows - masker.mean) * (masker.scale == 0)
        direct = self._players.gather(constant[:, :, None] * self._coef.T)
        return np.asarray(np.tensordot(standardise(rows, masker), gradients, (1, 2)) + direct)
