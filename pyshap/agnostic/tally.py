"""Running estimates for the parts of one game, and their combination."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap.agnostic.game import Game
from pyshap.agnostic.query import WAVE_ROWS, Floats, Indices, Query, Task, waves
from pyshap.agnostic.regression import widening
from pyshap.agnostic.schemes import PermutationSampler, Scheme, all_pairs, exact_scheme

# The pairs that a part gets, by the size of its scheme.
Allowance = Callable[[int], float]


class Mean(NamedTuple):
    """Shapley values with their variance, and the part of it that more coalitions would remove."""

    values: Floats
    variance: Floats
    reducible: Floats


class _Round(NamedTuple):
    """What turns the answer to one query into estimates."""

    span: slice
    scheme: Scheme
    repeats: int
    players: Indices  # (parts, size): the player at each position of the scheme
    relabel: Indices | None  # (repeats * parts, size): each repeat's order of those positions
    n_games: int


class Tally:
    """Estimates each of the chosen parts, under relabellings of its own.

    Parameters
    ----------
    parts : array of int
    inclusion : array or None
        The chance that each had of being chosen; None if all were.
    """

    def __init__(
        self, game: Game, sampler: PermutationSampler, parts: Indices, inclusion: Floats | None
    ) -> None:
        self._game, self._sampler = game, sampler
        differs = game.differs(parts)
        counts = differs.sum(axis=1)
        order = counts.argsort(kind="stable")  # so the parts of one scheme are a slice
        self._parts, self._differs, self._counts = parts[order], differs[order], counts[order]
        self._inclusion = None if inclusion is None else inclusion[order]
        self._totals = game.totals(self._parts)
        self.n_varying = int(np.count_nonzero(differs.any(axis=0)))
        histogram = np.bincount(counts)
        ends = histogram.cumsum().tolist()
        # Parts with one player or none need no coalitions.
        self._open = {
            count: slice(ends[count - 1], ends[count])
            for count in np.flatnonzero(histogram).tolist()
            if count > 1
        }
        self._values = np.zeros((*differs.shape, len(game.base)))
        self._variances = np.zeros_like(self._values)
        trivial = slice(ends[min(1, len(ends) - 1)])
        self._values[trivial] = self._differs[trivial, :, None] * self._totals[trivial, None]
        self._precision = np.zeros((len(parts), 1, 1))

    @property
    def is_exact(self) -> bool:
        """Whether every chosen part has been enumerated."""
        return not self._open

    @cached_property
    def _players(self) -> Indices:
        """Each part's players, with those that may matter first."""
        return (~self._differs).argsort(axis=1, kind="stable")

    def _size(self, count: int) -> int:
        return self._sampler.padded(count, self._game.n_players)

    def cost(self, allowance: Allowance) -> float:
        """Count the coalitions, over all parts, of one more round."""
        return sum(
            2 * (span.stop - span.start) * min(all_pairs(count), allowance(self._size(count)))
            for count, span in self._open.items()
        )

    def neediest(self, need: Allowance) -> float:
        """Return the most pairs that any part needs."""
        return max(
            (min(all_pairs(count), need(self._size(count))) for count in self._open), default=0
        )

    def play(self, allowance: Allowance, rng: np.random.Generator) -> Task[None]:
        """Spend one round on every part that is not yet exact."""
        for wave in waves(self._queries(allowance, rng)):
            answers = yield from self._game.values([query for query, _ in wave])
            for (_, notes), answer in zip(wave, answers, strict=True):
                self._record(notes, answer)

    def _classes(self, allowance: Allowance) -> Iterator[tuple[slice, Scheme, int]]:
        """Yield runs of parts, each with its scheme and repeats."""
        sampled: dict[int, slice] = {}
        for count, span in list(self._open.items()):
            size = self._size(count)
            if all_pairs(count) <= allowance(size):
                del self._open[count]
                yield span, exact_scheme(count), 1
            else:
                sampled[size] = slice(sampled.get(size, span).start, span.stop)
        for size, span in sampled.items():
            yield span, *self._sampler.scheme(size, int(allowance(size)), self._game.n_players)

    def _queries(
        self, allowance: Allowance, rng: np.random.Generator
    ) -> Iterator[tuple[Query, _Round]]:
        for whole, scheme, repeats in self._classes(allowance):
            n_pairs, size = scheme.coalitions.shape
            step = max(1, WAVE_ROWS // (2 * n_pairs * repeats))
            for first in range(whole.start, whole.stop, step):
                span = slice(first, min(first + step, whole.stop))
                parts, relabel = self._parts[span], None
                if size < self._game.n_players:
                    players = self._players[span, :size]
                else:
                    players = np.arange(size)[None].repeat(len(parts), axis=0)
                members = players
                if repeats > 1:
                    # Repeats are averaged player by player, so their relabelling must be undone.
                    own = np.arange(repeats * len(parts)) % len(parts)
                    relabel = rng.permuted(np.tile(np.arange(size), (len(own), 1)), axis=1)
                    parts, members = parts[own], players[own[:, None], relabel]
                elif scheme.risk > 0:
                    members = players = rng.permuted(players, axis=1)
                notes = _Round(span, scheme, repeats, players, relabel, len(self._parts) * repeats)
                yield Query(self._game.row, parts, scheme.coalitions, members), notes

    def _record(self, notes: _Round, answer: Floats) -> None:
        span, scheme, repeats, players, relabel, n_games = notes
        n_parts, size = players.shape
        odd = np.empty((answer.shape[1] + 1, *answer.shape[2:]))
        np.subtract(answer[0], answer[1], out=odd[:-1])
        odd[-1].reshape(repeats, n_parts, -1)[:] = self._totals[span]
        odd *= 0.5
        values, variances = scheme.estimate(odd.reshape(len(odd), -1), n_games)
        shape = size, *odd.shape[1:]
        values = _by_player(values.reshape(shape), relabel)
        variances = None if variances is None else _by_player(variances.reshape(shape), relabel)
        if repeats > 1 or variances is None:
            values, variances = _mean_of_repeats(values, variances, repeats, len(self._parts))

        where = np.arange(span.start, span.stop)[:, None], players
        if self._counts[span.start] < size:
            real = self._differs[where][:, :, None]
            # Padding is worth nothing, so what it was given goes back to the others.
            spare = (values * ~real).sum(axis=1, keepdims=True) / real.sum(axis=1, keepdims=True)
            values, variances = (values + spare) * real, np.where(real, variances, 0)
        before = self._precision[span]
        gained = repeats / scheme.risk if scheme.risk > 0 else math.inf
        if scheme.risk > 0 and np.count_nonzero(before):
            share = gained / (gained + before)
            values = share * values + (1 - share) * self._values[where]
            variances = share**2 * variances + (1 - share) ** 2 * self._variances[where]
        self._values[where], self._variances[where] = values, variances
        before += gained

    def mean(self) -> Mean:
        """Combine the parts."""
        shares = self._game.weights[self._parts]
        if self._inclusion is not None:
            shares = shares / self._inclusion
            shares /= shares.sum()
        values = _weighted(shares, self._values)
        within = _weighted(shares**2, self._variances)
        count = len(shares)
        if self._inclusion is not None:
            return self._mean_of_sample(shares, self._inclusion, values, within)
        # With one permutation for each part, only their spread bounds the error.
        if (self._game.is_sample or np.isnan(within).any()) and count > 1:
            spread = _weighted(shares**2, np.square(self._values - values)) * count / (count - 1)
            return Mean(values, spread, np.fmin(within, spread))
        return Mean(values, within, within)

    def _mean_of_sample(
        self, shares: Floats, inclusion: Floats, values: Floats, within: Floats
    ) -> Mean:
        """Correct the sample by regression on the parts' totals, which are known for all of them.

        The slopes add up to one, so the values then add up to the prediction less the true base.
        """
        if self._game.is_sample:
            inclusion = np.zeros_like(inclusion)
        chance = shares**2 * (1 - inclusion)
        centre = shares @ self._totals
        missing = self._game.prediction - self._game.base - centre
        totals, spread = (self._totals - centre)[:, None], self._values - values
        even = _weighted(shares, self._differs[:, :, None]) + np.finfo(float).tiny
        # The ridge keeps a sample of nearly equal totals from extrapolating.
        ridge = chance.sum() * missing**2 + np.finfo(float).tiny ** 0.5
        slopes = (_weighted(chance, totals * spread) + ridge * (even / even.sum())) / (
            _weighted(chance, totals**2) + ridge
        )
        count = len(shares)
        between = _weighted(chance, np.square(spread - slopes * totals)) * count / (count - 2)
        variance = between + _weighted(shares**2 * inclusion, self._variances)
        return Mean(values + slopes * missing, variance, np.fmin(within, variance))


def _weighted(weights: Floats, array: NDArray[Any]) -> Floats:
    return np.reshape(weights @ array.reshape(len(array), -1), array.shape[1:])


def _by_player(by_position: Floats, relabel: Indices | None) -> Floats:
    """Turn (positions, games, outputs) into (games, players, outputs)."""
    if relabel is None:
        return by_position.swapaxes(0, 1)
    restored = np.empty((*relabel.shape, by_position.shape[2]))
    restored[np.arange(len(relabel)), relabel.T] = by_position
    return restored


def _mean_of_repeats(
    values: Floats, variances: Floats | None, repeats: int, n_parts: int
) -> tuple[Floats, Floats]:
    values = values.reshape(repeats, -1, *values.shape[1:])
    if variances is not None:
        single = variances.reshape(values.shape).mean(axis=0)
    elif repeats > 1:
        single = values.var(axis=0, ddof=1) * widening((repeats - 1) * n_parts)
    else:
        single = np.full(values.shape[1:], np.nan)
    return values.mean(axis=0), single / repeats
