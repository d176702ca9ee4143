"""Ways to spend some complementary pairs of coalitions on a game of a given size."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pyshap.agnostic.enumeration import MOST_PLAYERS, Enumeration
from pyshap.agnostic.query import Floats
from pyshap.agnostic.regression import Regression

# Above this the fit, cubic in the players, costs more than it saves.
MOST_REGRESSION_PLAYERS = 1024


class Scheme(Protocol):
    """Fixed pairs, and a linear estimate that is unbiased if the players are relabelled."""

    coalitions: NDArray[np.bool_]
    risk: float

    def estimate(self, odd: Floats, n_games: int) -> tuple[Floats, Floats | None]:
        """Map odd parts, the full coalition's last, to values and, if it can tell, variances."""


class Staircase:
    """One order of the players and its reverse: antithetic permutation sampling."""

    risk = 1.0

    def __init__(self, n_players: int) -> None:
        # A view, since the triangle itself would be quadratic in the players.
        edge = np.arange(2 * n_players - 2) < n_players - 1
        self.coalitions = np.lib.stride_tricks.sliding_window_view(edge, n_players)[::-1]

    def estimate(self, odd: Floats, n_games: int) -> tuple[Floats, None]:
        """Return each player's step. Only repeats can tell the variance."""
        return np.diff(odd, axis=0, prepend=-odd[-1:]), None


_enumeration = lru_cache(maxsize=18)(Enumeration)
_regression = lru_cache(maxsize=96)(Regression)


def forget_designs() -> None:
    """Free the cached designs. They are rebuilt, identically, when next needed."""
    _enumeration.cache_clear()
    _regression.cache_clear()


def all_pairs(n_players: int) -> float:
    """Count the pairs between the empty and the full coalition; infinite if far too many."""
    return 2 ** max(n_players - 1, 0) - 1 if n_players <= MOST_PLAYERS else math.inf


def exact_scheme(n_players: int) -> Scheme:
    """Return the scheme that takes every pair."""
    return _enumeration(n_players) if n_players <= 18 else Enumeration(n_players)


class PermutationSampler:
    """Spends pairs on whole permutations."""

    def padded(self, count: int, n_players: int) -> int:
        """Return the size of the scheme that serves a game of `count` out of `n_players`."""
        return count

    def fewest_pairs(self, size: int) -> int:
        """Return the pairs without which there is no estimate."""
        return size - 1

    def thrifty_pairs(self, size: int) -> int:
        """Return the pairs to spend on each game when there are too many games to reach."""
        return 2 * (size - 1)

    def scheme(self, size: int, pairs: int, n_players: int) -> tuple[Scheme, int]:
        """Return a scheme, and how often it can be repeated within `pairs`."""
        return Staircase(size), pairs // (size - 1)


class KernelSampler(PermutationSampler):
    """Spends pairs on regression designs."""

    def padded(self, count: int, n_players: int) -> int:
        """Round up by at most an eighth, so that few designs are needed."""
        if count > MOST_REGRESSION_PLAYERS:
            return count
        step = 1 << max(0, count.bit_length() - 4)
        return min(n_players, -(-count // step) * step)

    def fewest_pairs(self, size: int) -> int:
        """Return one pair for each player, and one for the errors."""
        return size + 1 if size <= MOST_REGRESSION_PLAYERS else super().fewest_pairs(size)

    def thrifty_pairs(self, size: int) -> int:
        """Return 1.3 pairs for each player; with fewer the fit amplifies its errors."""
        if size > MOST_REGRESSION_PLAYERS:
            return super().thrifty_pairs(size)
        return math.ceil(1.3 * size)

    def scheme(self, size: int, pairs: int, n_players: int) -> tuple[Scheme, int]:
        """Return the largest design that is quick to build, and its repeats."""
        if size > MOST_REGRESSION_PLAYERS:
            return super().scheme(size, pairs, n_players)
        # A large design beats repeats of a small one, but takes 0.1 s. Games that lost players to
        # ties come in many sizes and add little of the error, so they get smaller designs.
        largest = max(1200 if size >= n_players - 1 else 560, 2 * self.thrifty_pairs(size))
        repeats = -(-pairs // largest)
        return _regression(size, pairs // repeats), repeats
