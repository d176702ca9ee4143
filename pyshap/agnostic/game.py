"""The game of one explained row: a weighted mean of parts, each a game of its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pyshap._errors import ExplainerError
from pyshap.agnostic.players import Players
from pyshap.agnostic.query import WAVE_ROWS, Bools, Floats, Indices, Mixer, Query, Task, waves
from pyshap.links import Link, identity

# Enough independent parts for their spread to give honest intervals.
_REPLICATES = 16
# The link of a sample's mean is biased by about one over its size.
_LEAST_ROWS_UNDER_LINK = 16


def apply_link(link: Link, outputs: Floats) -> Floats:
    """Return the link of the outputs, which must be finite."""
    if link is identity:
        return outputs
    with np.errstate(all="ignore"):
        linked = np.asarray(link(outputs), np.float64)
    if not np.isfinite(linked).all():
        raise ExplainerError(
            f"The link is not finite at the model output {outputs[~np.isfinite(linked)][0]}. The "
            "logit needs probabilities strictly between 0 and 1: clip them, or use no link."
        )
    return linked


class Game(ABC):
    """What an estimator needs to know of one row.

    Attributes
    ----------
    weights : array of shape (parts,)
    is_sample : bool
        The parts are random draws, so their spread is an error of the result.
    cost : int
        Model rows for one coalition in one part.
    base, prediction : array of shape (outputs,)
        The values of the empty and of the full coalition.
    rows_used : int or None
        How many background rows a coalition averages over, if that is fewer than all.
    """

    row: int
    n_players: int
    weights: Floats = np.ones(1)
    is_sample = False
    cost = 1
    base: Floats
    prediction: Floats
    rows_used: int | None = None

    @abstractmethod
    def values(self, queries: list[Query]) -> Task[list[Floats]]:
        """Answer the queries."""

    def differs(self, parts: Indices) -> Bools:
        """Return (parts, players): False for a player that is certainly a dummy in that part."""
        return np.ones((len(parts), self.n_players), bool)

    def totals(self, parts: Indices) -> Floats:
        """Return (parts, outputs): the full coalition's value less the empty one's."""
        return np.tile(self.prediction - self.base, (len(parts), 1))

    def fit_budget(self, model_rows: int) -> None:  # noqa: B027
        """Become cheap enough for an estimate from so many model rows, if that needs a change."""

    def replicate(self) -> None:  # noqa: B027
        """Split into independent parts, if the game is random and its error would not show."""

    def varying(self) -> Bools:
        """Return which players may matter in any part."""
        found = np.zeros(self.n_players, bool)
        step = max(1, 2**20 // self.n_players)
        for first in range(0, len(self.weights), step):
            found |= self.differs(np.arange(first, min(first + step, len(self.weights)))).any(0)
            if found.all():
                break
        return found

    def main_effects(self) -> Task[Floats]:
        """Return (players, outputs): what each player adds to the empty coalition."""
        varying = np.flatnonzero(self.varying())
        alone = yield from self.mean_values(varying[:, None] == np.arange(self.n_players))
        effects = np.zeros((self.n_players, len(self.base)))
        effects[varying] = alone - self.base
        return effects

    def mean_values(self, coalitions: Bools, weights: Floats | None = None) -> Task[Floats]:
        """Return v(S) for each row of (coalitions, players), as (coalitions, outputs).

        Other `weights`, of shape (means, parts), give (coalitions, means, outputs).
        """
        weights = self.weights if weights is None else weights
        parts = np.arange(len(self.weights))
        step = max(1, WAVE_ROWS // len(parts))
        means = [np.empty((0, *weights.shape[:-1], len(self.base)))]
        for first in range(0, len(coalitions), step):
            query = Query(self.row, parts, coalitions[first : first + step])
            (answer,) = yield from self.values([query])
            means.append(weights @ answer[0])
        return np.concatenate(means)


class MeanGame(Game):
    """One part for each background row, or for each antithetic pair of Gaussian draws."""

    def __init__(
        self,
        row: int,
        mixer: Mixer,
        players: Players,
        weights: Floats,
        empty: Floats,
        base: Floats,
        prediction: Floats,
    ) -> None:
        self.row, self.mixer, self.players, self.n_players = row, mixer, players, players.count
        self.weights, self.empty, self.base, self.prediction = weights, empty, base, prediction
        self.cost = mixer.copies
        self.is_sample = mixer.copies > 1

    def values(self, queries: list[Query]) -> Task[list[Floats]]:
        """Answer the queries."""
        return (yield queries)

    def differs(self, parts: Indices) -> Bools:
        """Return (parts, players): False where the row and the part agree exactly."""
        return self.players.gather(self.mixer.differing_columns(self.row, parts), np.logical_or)

    def totals(self, parts: Indices) -> Floats:
        """Return (parts, outputs): the full coalition's value less the empty one's."""
        return self.prediction - self.empty[parts]


class LinearisedGame(Game):
    """A weighted mean of ``link(f)``, which keeps a model additive if it is so after the link.

    The weights are those of shap's ``linearize_link``: positive, and such that the empty coalition
    is still worth ``link(mean f)``.
    """

    def __init__(self, inner: MeanGame, link: Link) -> None:
        self._inner, self._link = inner, link
        self.row, self.n_players, self.weights = inner.row, inner.n_players, inner.weights
        self.base, self.prediction = (
            apply_link(link, inner.base),
            apply_link(link, inner.prediction),
        )
        self._empty = apply_link(link, inner.empty)
        rise, run = self._empty - self.base, inner.empty - inner.base
        # Where an output equals the mean, the secant becomes the tangent.
        step = 1e-6 * np.abs(run).max(axis=0)
        flat = np.abs(run) <= step
        rise = np.where(flat, apply_link(link, inner.base + step) - self.base, rise)
        scales = np.divide(np.where(flat, step, run), rise, np.ones_like(rise), where=rise != 0)
        self._scales = scales / (self.weights @ scales)

    def values(self, queries: list[Query]) -> Task[list[Floats]]:
        """Answer the queries."""
        answers = yield queries
        return [
            apply_link(self._link, answer) * self._scales[query.parts]
            for query, answer in zip(queries, answers, strict=True)
        ]

    def differs(self, parts: Indices) -> Bools:
        """Return (parts, players): False where the row and the part agree exactly."""
        return self._inner.differs(parts)

    def totals(self, parts: Indices) -> Floats:
        """Return (parts, outputs): the full coalition's value less the empty one's."""
        return np.asarray((self.prediction - self._empty[parts]) * self._scales[parts])


class JointGame(Game):
    """``link(weighted mean of f)``, where the weights may depend on the coalition.

    That is no mean of games, so the background rows share their coalitions and there is one part.
    If the background is too large for the budget, each coalition instead averages over a sample
    of its own, and the parts are independent replicates of that.
    """

    def __init__(
        self, inner: MeanGame, link: Link, weigh: Callable[[Bools], Floats] | None, seed: int
    ) -> None:
        self._inner, self._link, self._weigh, self._seed = inner, link, weigh, seed
        self.row, self.n_players = inner.row, inner.n_players
        self.base, self.prediction = (
            apply_link(link, inner.base),
            apply_link(link, inner.prediction),
        )
        self.cost = len(inner.weights) * inner.cost
        self._varying = inner.varying()

    def differs(self, parts: Indices) -> Bools:
        """Return (parts, players): False where the row agrees with the whole background."""
        return np.tile(self._varying, (len(parts), 1))

    def totals(self, parts: Indices) -> Floats:
        """Return (parts, outputs). Each share of the draws has an empty coalition of its own."""
        if not self._inner.is_sample:
            return super().totals(parts)
        count = len(self.weights)
        means = np.array([self._inner.empty[part::count].mean(axis=0) for part in range(count)])
        empty = apply_link(self._link, means)
        return np.asarray(self.prediction - self.base - (empty - empty.mean(axis=0))[parts])

    def replicate(self) -> None:
        """Give each of a few parts its own share of the Gaussian draws."""
        if self._inner.is_sample:
            count = min(len(self._inner.weights), _REPLICATES // 2)
            self.weights, self.is_sample = np.full(count, 1 / count), True
            self.cost = -(-len(self._inner.weights) // count) * self._inner.cost

    def fit_budget(self, model_rows: int) -> None:
        """Sample the background if the budget would not reach five coalitions for each player."""
        count = int(self._varying.sum())
        coalitions = min(2**count - 2, 5 * count)
        if self.is_sample or coalitions * self.cost <= model_rows:
            return
        least = 1 if self._link is identity else _LEAST_ROWS_UNDER_LINK
        rows = max(least, model_rows // (coalitions * _REPLICATES * self._inner.cost))
        if rows >= len(self._inner.weights):
            return
        self.rows_used = rows
        self.cost = self.rows_used * self._inner.cost
        self.weights, self.is_sample = np.full(_REPLICATES, 1 / _REPLICATES), True
        self._offsets = np.random.default_rng([self._seed, 2]).random((_REPLICATES, self.n_players))
        self._by_output = self._inner.empty[:, 0].argsort(kind="stable")

    def values(self, queries: list[Query]) -> Task[list[Floats]]:
        """Answer the queries."""
        means = []
        for wave in waves(request for query in queries for request in self._requests(query)):
            answers = yield [query for query, _ in wave]
            means += [
                weights @ answer[0] for (_, weights), answer in zip(wave, answers, strict=True)
            ]
        return _by_query(apply_link(self._link, np.concatenate(means)), queries)

    def _requests(self, query: Query) -> Iterator[tuple[Query, Floats]]:
        """Yield the queries of the background that answer this one, each with its weights."""
        masks = query.masks(self.n_players).reshape(-1, self.n_players)
        weights = self._inner.weights
        if self._weigh is None and not self.is_sample:
            step = max(1, WAVE_ROWS // len(weights))
            for first in range(0, len(masks), step):
                yield Query(self.row, np.arange(len(weights)), masks[first : first + step]), weights
            return
        for mask, part in zip(masks, np.resize(query.parts, len(masks)), strict=True):
            shares = weights if self._weigh is None else self._weigh(mask)
            rows = np.flatnonzero(shares)
            if self._inner.is_sample:
                rows = rows[part :: len(self.weights)]
            if self.rows_used is not None and len(rows) > self.rows_used:
                rows, shares = self._sample(shares, self.rows_used, self._offsets[part] @ mask)
            else:
                shares = shares[rows]
            yield Query(self.row, rows, mask[None]), shares / shares.sum()

    def _sample(self, shares: Floats, count: int, offset: float) -> tuple[Indices, Floats]:
        """Draw a systematic sample, along the order of the rows' own outputs."""
        ends = shares[self._by_output].cumsum()
        marks = (np.arange(1, count + 1) - offset % 1) / count * ends[-1]
        chosen, times = np.unique(np.searchsorted(ends, marks), return_counts=True)
        return self._by_output[chosen], times.astype(np.float64)


class CustomGame(Game):
    """The game of a function ``masker(mask, x)``; `evaluate` gives v(S) for rows of masks."""

    def __init__(self, row: int, n_players: int, evaluate: Callable[[Bools], Floats], cost: int):
        self.row, self.n_players, self._evaluate, self.cost = row, n_players, evaluate, cost
        self.base, self.prediction = evaluate(np.tile([[False], [True]], n_players))

    def values(self, queries: list[Query]) -> Task[list[Floats]]:
        """Answer the queries at once: the masker builds its own rows."""
        yield from ()
        masks = [query.masks(self.n_players).reshape(-1, self.n_players) for query in queries]
        return _by_query(self._evaluate(np.concatenate(masks)), queries)


def _by_query(values: Floats, queries: list[Query]) -> list[Any]:
    blocks = np.split(values, np.cumsum([query.size for query in queries])[:-1])
    return [block.reshape(*query.shape, -1) for block, query in zip(blocks, queries, strict=True)]
