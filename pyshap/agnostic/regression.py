"""The linear map from the values of a design's pairs to Shapley values, and its errors.

With coalitions written as u in {-1, +1}^p, Shapley values depend only on the odd part
``y(u) = (v(u) - v(-u)) / 2`` (Covert and Lee 2021). KernelSHAP (Lundberg and Lee 2017) fits
``y = U beta + r`` and treats r as noise. But r is the odd interactions, so here it has the
covariance ``K(u, w) = sinh(a u.w)``, and its own Shapley values are added to ``2 beta``.
"""

from __future__ import annotations

from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from pyshap.agnostic.design import similarity_by_distance, size_shares, spread_pairs
from pyshap.agnostic.query import Floats
from pyshap.solver import LeastSquares

# All residuals cost as much as the masking, and many games together need only a few each.
_FEW_RESIDUALS = 48
_MANY_GAMES = 16


class Regression:
    """A design of pairs with its operator, factorised once for every row and output.

    Attributes
    ----------
    coalitions : array of shape (pairs, players)
    risk : float
        The expected squared error under the prior, by which rounds are weighted.
    """

    def __init__(self, n_players: int, n_pairs: int) -> None:
        self.coalitions = spread_pairs(n_players, n_pairs)
        n = len(self.coalitions)
        theta = min(2 / n_players, 0.5)
        signs = np.vstack([2.0 * self.coalitions - 1, np.ones(n_players)])  # the full one is last
        distance = ((n_players - signs @ signs.T) / 2).astype(np.intp)
        covariance = similarity_by_distance(n_players, theta).take(distance)
        covariance[range(n), range(n)] += 1e-9  # none on the full coalition: the sum stays exact
        solver = LeastSquares(signs, covariance=covariance)
        slopes, residuals = solver.solve_with_residuals(np.eye(n + 1))
        prior_values, prior_risk = _prior(signs, theta)
        operator = _unbiased(2 * slopes + prior_values @ residuals, residuals, self.coalitions)
        operator += (np.r_[np.zeros(n), 2] - operator.sum(axis=0)) / n_players  # rounding only
        self._operator = operator
        self.risk = float(
            prior_risk + (operator * (operator @ covariance - 2 * prior_values)).sum()
        )
        # Each is built on first use: a call seldom needs both.
        self._errors = cache(partial(_ErrorModel, operator, residuals, self.risk))

    def estimate(self, odd: Floats, n_games: int) -> tuple[Floats, Floats]:
        """Map (pairs + 1, columns) odd parts to (players, columns) values and their variances."""
        errors = self._errors(_FEW_RESIDUALS if n_games >= _MANY_GAMES else len(odd))
        variances = errors.weights @ np.square(errors.residuals @ odd)
        return self._operator @ odd, variances * widening(errors.freedom * n_games)


def widening(freedom: float) -> float:
    """Return the factor on an estimated variance that makes 1.96 standard errors a 95% interval.

    It is the square of Student's quantile over the normal one: a series in the degrees of freedom
    (Cornish-Fisher), with a last term that makes it exact for one.
    """
    x = 1 / freedom
    return (1 + 1.2104 * x + 1.44 * x**2 + 1.3 * x**3 + 1.53 * x**5) ** 2


class _ErrorModel:
    """Each player's variance as a weighted sum of squared leave-one-out residuals."""

    def __init__(self, operator: Floats, residuals: Floats, risk: float, count: int) -> None:
        precision = np.diag(residuals)
        usable = np.flatnonzero(precision > 1e-9 * precision.max())
        influence = np.square(operator - operator.mean(axis=0))[:, usable] / precision[usable]
        if count < len(usable):
            # A systematic sample, in proportion to each residual's influence.
            total = influence.sum(axis=0)
            marks = (np.arange(count) + 0.5) / count * total.sum()
            chosen, times = np.unique(np.searchsorted(total.cumsum(), marks), return_counts=True)
            usable, influence = usable[chosen], influence[:, chosen] * (times / total[chosen])
        self.residuals = residuals if len(usable) == len(residuals) else residuals[usable]
        self.weights = influence * (risk / influence.sum()) / precision[usable]
        # Satterthwaite's degrees of freedom; the players are alike, so a few stand for all. With
        # weights this uneven they are too few: intervals covered 97.5%, and 95% with twice as many.
        some, squares = self.weights[:8], np.square(self.residuals.take(usable, axis=1))
        mean, variance = some @ precision[usable], (some @ squares * some).sum(axis=1)
        self.freedom = float(2 * np.square(mean).sum() / variance.sum())


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Return a Gauss-Legendre rule on [0, 1]. The integrands are near exp(2t): 8 nodes do."""
    nodes, weights = np.polynomial.legendre.leggauss(8)
    return (nodes + 1) / 2, weights / 2


def _prior(signs: Floats, theta: float) -> tuple[Floats, float]:
    """Return the Shapley values of each function K(u, .), and the risk of estimating zero."""
    p = signs.shape[1]
    nodes, weights = _quadrature()
    scale = 2 * theta / (1 + theta) ** p  # that of similarity_by_distance
    # A player's value depends only on how many of the others are present.
    others = np.arange(p)[:, None]
    up, down = 1 + theta * nodes, 1 - theta * nodes
    one_side = (up**others * down ** (p - 1 - others)) @ weights
    present = signs > 0
    by_others = scale * (one_side + one_side[::-1])
    values = signs * by_others[present.sum(axis=1, keepdims=True) - present]
    square = theta * np.outer(nodes, nodes)
    variance = scale * weights @ ((1 + square) ** (p - 1) + (1 - square) ** (p - 1)) @ weights
    return values.T, 2 * p * float(variance)


def _unbiased(operator: Floats, residuals: Floats, coalitions: NDArray[np.bool_]) -> Floats:
    """Return the nearest operator that has no bias when the players are relabelled at random.

    Without it the errors of many background rows stop averaging out. The condition is one linear
    equation for each size of pair.
    """
    p = coalitions.shape[1]
    sizes = np.append(coalitions.sum(axis=1), 0)
    centred = np.vstack([coalitions, np.zeros(p)]) - sizes[:, None] / p
    by_size = (sizes[:, None] == np.arange(1, p // 2 + 1)).astype(np.float64)
    system = by_size.T @ ((centred @ centred.T) * residuals) @ by_size
    shortfall = size_shares(p) - by_size.T @ (centred * operator.T).sum(axis=1)
    multipliers = by_size @ LeastSquares(system).solve(shortfall)
    return np.asarray(operator + (centred.T * multipliers) @ residuals)
