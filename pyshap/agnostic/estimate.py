"""How a budget is spent on the game of one row."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyshap.agnostic.game import Game
from pyshap.agnostic.query import Floats, Indices, Task
from pyshap.agnostic.schemes import PermutationSampler, all_pairs
from pyshap.agnostic.tally import Allowance, Mean, Tally

DEFAULT_TOLERANCE = 0.005

_LEAST_PARTS = 4  # for a mean, a slope and a spread
_MOST_CELLS = 2**24  # parts times players, unless the user's budget asks for more
_LEAST_FIRST_PAIRS = 512  # over all parts, so that a first standard error can be trusted


def default_model_rows(n_players: int) -> int:
    """Return what shap spends with 100 background rows, less room for the two ends."""
    return 99 * (2 * n_players + 2048)


@dataclass(frozen=True)
class Budget:
    """What one explained row may cost; with neither limit, `default_model_rows`.

    Attributes
    ----------
    coalitions : float or None
        For each background row. Infinity enumerates.
    model_rows : int or None
        Over all background rows.
    tol : float
        The goal for the largest standard error, as a share of the range of the values.
    stop_early : bool
        Whether to stop at `tol`.
    """

    coalitions: float | None = None
    model_rows: int | None = None
    tol: float = DEFAULT_TOLERANCE
    stop_early: bool = False


class Estimate(NamedTuple):
    """The result for one row. Arrays are (players, outputs), and `error` is None if exact."""

    values: Floats
    error: Floats | None
    converged: bool = True
    rows_used: int | None = None


def estimate(game: Game, sampler: PermutationSampler, budget: Budget, seed: int) -> Task[Estimate]:
    """Estimate the Shapley values of a game.

    Every row starts the same generator afresh, so its values do not depend on the other rows.
    """
    rng = np.random.default_rng(seed)
    game.replicate()
    count = len(game.weights)
    if budget.coalitions is not None:
        allowed = budget.coalitions * count
    else:
        model_rows = budget.model_rows or default_model_rows(int(game.varying().sum()))
        game.fit_budget(model_rows)
        allowed = model_rows // game.cost
        count = min(len(game.weights), allowed, max(100, _MOST_CELLS // game.n_players))
    tally, count, allowance = _within_reach(game, sampler, allowed, count, rng)

    affords_all = 2 * count * all_pairs(tally.n_varying) <= allowed
    if budget.stop_early and not affords_all and tally.cost(_ladder(sampler, 0)) <= allowed:
        mean = yield from _until_converged(tally, sampler, count, allowed, budget.tol, rng)
    else:
        yield from tally.play(allowance, rng)
        mean = tally.mean()
    sampled = count < len(game.weights)
    if tally.is_exact and not sampled and not game.is_sample:
        return Estimate(mean.values, None)
    converged = bool((mean.variance <= _goal(mean.values, budget.tol)).all())
    rows_used = count if sampled and not game.is_sample else game.rows_used
    return Estimate(mean.values, np.sqrt(mean.variance), converged, rows_used)


def _within_reach(
    game: Game, sampler: PermutationSampler, allowed: float, count: int, rng: np.random.Generator
) -> tuple[Tally, int, Allowance]:
    """Return the tally of as many parts as `allowed` coalitions reach, and their allowance."""
    n_parts = len(game.weights)
    count = max(count, min(n_parts, _LEAST_PARTS))
    while True:
        if count == n_parts:
            tally = Tally(game, sampler, np.arange(count), None)
        else:
            tally = Tally(game, sampler, *_sample(game.weights, count, rng))
        pairs = allowed // (2 * count) if allowed < math.inf else allowed
        least = tally.neediest(sampler.fewest_pairs if count == n_parts else sampler.thrifty_pairs)
        if pairs >= least:
            return tally, count, lambda size: pairs  # noqa: B023
        cost = tally.cost(sampler.thrifty_pairs)
        if cost <= allowed:
            return tally, count, sampler.thrifty_pairs
        if count <= _LEAST_PARTS:
            raise ValueError(_too_small(game, sampler))
        count = max(_LEAST_PARTS, int(count * allowed / cost))


def _too_small(game: Game, sampler: PermutationSampler) -> str:
    count, n_parts = int(game.varying().sum()), len(game.weights)
    size = sampler.padded(count, game.n_players)
    each = 2 * min(all_pairs(count), sampler.fewest_pairs(size))
    total = min(each * n_parts, 2 * _LEAST_PARTS * sampler.thrifty_pairs(size))
    return (
        f"The budget is too small for {count} features. The least is "
        f"{math.ceil(total / n_parts)} coalitions for each background row, which is "
        f"{int(total * game.cost)} model rows in all. Raise nsamples, or join features "
        "with groups=."
    )


def _sample(weights: Floats, count: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Draw parts without replacement, in proportion to their weights; return their chances too."""
    chances = weights * count
    while chances.max() > 1:
        certain = chances >= 1
        rest = np.where(certain, 0, weights)
        chances = np.where(certain, 1, rest * ((count - certain.sum()) / rest.sum()))
    order = rng.permutation(len(weights))
    marks = np.arange(count) + rng.uniform(1e-6, 1 - 1e-6)
    chosen = order[np.searchsorted(chances[order].cumsum(), marks)]
    return chosen, chances[chosen]


def _ladder(sampler: PermutationSampler, level: int) -> Allowance:
    """Give powers of two, so that all rows and rounds share a few designs."""

    def allowance(size: int) -> float:
        pairs = max(32, 1 << sampler.thrifty_pairs(size).bit_length()) << level
        # So near the end, finishing the part is cheaper than another round.
        return 2 * pairs if all_pairs(size) <= 2 * pairs else pairs

    return allowance


def _goal(values: Floats, tol: float) -> Floats:
    """Return the variance to reach for each output. Equal values need only beat rounding."""
    top, bottom = values.max(axis=0), values.min(axis=0)
    floor = 1e-7 * np.maximum(top, -bottom) + 1e-150
    return np.square(np.maximum(tol * (top - bottom), floor))


def _until_converged(
    tally: Tally,
    sampler: PermutationSampler,
    n_parts: int,
    allowed: float,
    tol: float,
    rng: np.random.Generator,
) -> Task[Mean]:
    """Play rounds, each as large as the last error suggests, while the budget lasts."""
    units = 0
    first = n_parts * tally.neediest(_ladder(sampler, 0))
    wanted = _LEAST_FIRST_PAIRS / max(first, 1)
    while True:
        level = math.ceil(math.log2(min(max(wanted, 1), 2.0**40)))
        while level > 0 and tally.cost(_ladder(sampler, level)) > allowed:
            level -= 1
        allowed -= tally.cost(_ladder(sampler, level))
        units += 1 << level
        yield from tally.play(_ladder(sampler, level), rng)
        mean = tally.mean()
        # More coalitions cannot remove the error of sampled parts; get well below it instead.
        fixed = mean.variance - mean.reducible
        room = np.maximum(_goal(mean.values, tol) - fixed, fixed.max(axis=0) / 4)
        excess = float((mean.reducible / room).max())
        if excess <= 1 or tally.is_exact or tally.cost(_ladder(sampler, 0)) > allowed:
            return mean
        # The error falls faster than the square root of the pairs, so ask for less than that says.
        wanted = 0.6 * units * (excess**0.75 - 1)
