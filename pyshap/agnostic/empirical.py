"""Row weights for the empirical conditional game (Aas, Jullum and Løland 2021)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pyshap.agnostic.mixing import RowMixer
from pyshap.agnostic.query import Bools, Floats
from pyshap.maskers import Empirical
from pyshap.tables._cells import is_missing

# Rows this much lighter than the heaviest are not worth a model call.
_NEGLIGIBLE = 1e-6


class Neighbours:
    """How far the background rows of a mixer are from its explained rows.

    `order` gives the masker's column for each of the mixer's, if they differ.
    """

    def __init__(
        self, masker: Empirical, order: Sequence[int] | None, mixer: RowMixer, weights: Floats
    ) -> None:
        self.mixer, self.weights = mixer, weights
        self.numeric = np.array([kind == "number" for kind in mixer.table.kinds])
        self.numbers = np.full((mixer.table.n_rows, len(self.numeric)), np.nan)
        if self.numeric.any():
            columns = np.flatnonzero(self.numeric).tolist()
            self.numbers[:, columns] = mixer.table.columns(columns).numbers(np.float64)
        # However it is spelled, a missing cell matches another.
        self.missing = np.isnan(self.numbers)
        for j in np.flatnonzero(~self.numeric).tolist():
            self.missing[:, j] = list(map(is_missing, mixer.table.column(j)))
        background = np.ma.masked_invalid(self.numbers[mixer.offset :])
        mean = np.ma.average(background, axis=0, weights=weights)
        variance = np.ma.average((background - mean) ** 2, axis=0, weights=weights)
        discrete = masker.discrete if order is None else masker.discrete[list(order)]
        self.continuous = ~discrete & (np.ma.ptp(background, axis=0).filled(0) > 0)
        self.width = masker.bandwidth * np.sqrt(np.where(self.continuous, variance.filled(1), 1))


class Weights:
    """The weight of each background row, as a function of the coalition, for one explained row."""

    def __init__(self, neighbours: Neighbours, row: int) -> None:
        mixer, self._weights = neighbours.mixer, neighbours.weights
        x, background = neighbours.numbers[row], neighbours.numbers[mixer.offset :]
        unequal = np.where(
            neighbours.numeric,
            background != x,
            mixer.differing_columns(row, np.arange(len(background))),
        )
        unequal &= ~(neighbours.missing[mixer.offset :] & neighbours.missing[row])
        # A missing or infinite number has no distance; it matches its like only.
        measured = neighbours.continuous & np.isfinite(x)
        close = measured & np.isfinite(background)
        steps = np.subtract(background, x, np.zeros_like(background), where=close)
        self._squares = mixer.players.gather(np.square(steps / neighbours.width))
        self._mismatches = mixer.players.gather((unequal & ~close).astype(np.float64))
        self._dimensions = mixer.players.gather(measured[None].astype(np.float64))[0]

    def __call__(self, present: Bools) -> Floats:
        """Return weights in proportion to those of the conditional mean."""
        mismatches = self._mismatches @ present
        squares = self._squares @ present / max(1.0, self._dimensions @ present)
        squares[mismatches > mismatches.min()] = np.inf
        kernel = np.exp((squares.min() - squares) / 2)
        return np.asarray(kernel * self._weights * (kernel > _NEGLIGIBLE))
