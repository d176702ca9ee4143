"""Which coalitions to evaluate: complementary pairs, each written as its smaller side.

Pairs are spread evenly over the sizes (leverage sampling, Musco and Witter 2025) and then moved
apart. A design depends only on its two dimensions, never on the user's seed or on the clock.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from pyshap.agnostic.query import Bools, Floats
from pyshap.solver import LeastSquares

# Bounds sweeps * pairs^2 * (players + 150), which the time follows: about 30 ms.
_EFFORT = 5e8
_MOST_SWEEPS = 8
_CANDIDATES = 3


def size_shares(n_players: int) -> Floats:
    """Return the leverage of the sizes 1 to p/2; the pairs of size p/2 have both sides there."""
    return np.where(2 * np.arange(1, n_players // 2 + 1) == n_players, 1.0, 2.0)


def similarity_by_distance(n_players: int, theta: float) -> Floats:
    """Tabulate ``sinh(a u.w)``, ``tanh(a) = theta``, by the number of players that differ.

    The scale is ``2 exp(-a p)``, which puts a coalition's similarity to itself near 1.
    """
    decay = ((1 - theta) / (1 + theta)) ** np.arange(n_players + 1)
    return np.asarray(decay - decay[::-1])


def spread_pairs(n_players: int, n_pairs: int) -> Bools:
    """Return at most `n_pairs` distinct pairs, as rows of (pairs, players), ordered by size.

    There must be more pairs than players, and fewer than all.
    """
    assert n_players < n_pairs < 2 ** (n_players - 1) - 1
    rng = np.random.default_rng([n_players, n_pairs])
    while True:
        design = _one_design(n_players, n_pairs, rng)
        # Barely more pairs than players can, rarely, leave a player or the errors undetermined.
        if len(design) > n_players and not LeastSquares(design - 0.5).rank_deficient:
            return design


def _one_design(n_players: int, n_pairs: int, rng: np.random.Generator) -> Bools:
    blocks, movable = [], []
    for size, (count, available) in enumerate(_pairs_by_size(n_players, n_pairs), start=1):
        blocks.append(_draw(n_players, size, count, rng))
        movable += [count < available] * count
    design = np.concatenate(blocks)
    # A swap changes less of a long coalition. Small designs are many, and gain little after one.
    useful = 1 + n_players // 12 + n_pairs // 400
    sweeps = min(_MOST_SWEEPS, useful, round(_EFFORT / (n_pairs**2 * (n_players + 150))))
    if sweeps == 0:
        return design
    return _distinct(_move_apart(design, np.flatnonzero(movable), sweeps, rng))


def _pairs_by_size(n_players: int, n_pairs: int) -> list[tuple[int, int]]:
    """Return, for each size, how many pairs it gets and how many it has. Small ones fill up."""
    shares = size_shares(n_players)
    counts, left = [], n_pairs
    for size, share in enumerate(shares, start=1):
        available = math.comb(n_players, size) * int(share) // 2
        count = min(available, math.ceil(left * share / shares[size - 1 :].sum() - 0.25))
        counts.append((count, available))
        left -= count
    return counts


def _draw(n_players: int, size: int, count: int, rng: np.random.Generator) -> Bools:
    drawn = np.empty((0, n_players), bool)
    while len(drawn) < count:
        fresh = rng.permuted(np.tile(np.arange(n_players) < size, (2 * count, 1)), axis=1)
        drawn = _distinct(np.concatenate([drawn, fresh]))
    return drawn[:count]


def _distinct(design: Bools) -> Bools:
    keys = np.packbits(design ^ design[:, :1], axis=1)  # the same for both sides of a pair
    first = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_index=True)[1]
    return design[np.sort(first)]


def _move_apart(
    design: Bools, movable: NDArray[np.intp], sweeps: int, rng: np.random.Generator
) -> Bools:
    """Swap one player in and one out of each pair wherever that lowers the design's energy.

    The energy is the prior error of the plain average over the pairs: the sum over two pairs of
    their weights, their centred overlap and their similarity. It stands in for the error of the
    full fit, at a cost linear in the pairs for each move, and cuts that error 1.2 to 1.9 times.
    """
    p = design.shape[1]
    rows = design.astype(np.float64)
    sizes = design.sum(axis=1)
    weights = size_shares(p)[sizes - 1] / np.bincount(sizes)[sizes] / (sizes * (p - sizes))
    # Whole numbers add up exactly, so every BLAS leads to the same design.
    weights *= 2.0**30 / weights.max()
    # A narrower similarity than the fit's own measured best; so did a penalty on repeats.
    similarity = similarity_by_distance(p, min(7 / p, 0.5))
    similarity[[0, -1]] *= 10
    similarity = np.pad(similarity, 2)
    for _ in range(sweeps):
        # Pairs that move at once do not see each other, so only a few do.
        for moving in np.array_split(rng.permutation(movable), min(16, len(movable))):
            overlap = rows[moving] @ rows.T
            distance = (sizes[moving, None] + sizes - 2 * overlap).astype(np.intp)
            centred = overlap - sizes[moving, None] * (sizes / p)
            now = centred * similarity[2:].take(distance)
            closer = np.rint(weights * ((centred + 1) * similarity.take(distance) - now))
            farther = np.rint(weights * ((centred - 1) * similarity[4:].take(distance) - now))
            closer[np.arange(len(moving)), moving] = farther[np.arange(len(moving)), moving] = 0
            _swap_best(rows, moving, closer, farther)
    return rows > 0


def _swap_best(rows: Floats, moving: NDArray[np.intp], closer: Floats, farther: Floats) -> None:
    """Make each moving row's best swap, given the energy of overlapping each row more or less."""
    count, p = len(moving), rows.shape[1]
    inside = rows[moving] > 0
    leave, enter, both = farther @ rows, closer @ rows, closer + farther
    # Rows that hold both swapped players keep their overlap. Rank the leavers by a guess of that.
    guess = leave - (both @ rows) * ((inside.sum(axis=1, keepdims=True) - 1) / p)
    leavers = np.where(inside, guess, np.inf).argsort(axis=1, kind="stable")[:, :_CANDIDATES]
    holders = (rows.T > 0)[leavers]  # as floats, their fresh pages took a quarter of the time
    kept = (both[:, None] * holders).reshape(-1, len(rows)) @ rows
    change = (
        np.take_along_axis(np.where(inside, leave, np.inf), leavers, axis=1)[:, :, None]
        + np.where(inside, np.inf, enter)[:, None]
        - kept.reshape(count, -1, p)
    ).reshape(count, -1)
    better = np.flatnonzero(change.min(axis=1) < 0)
    leaver, newcomer = np.divmod(change[better].argmin(axis=1), p)
    rows[moving[better], leavers[better, leaver]] = 0
    rows[moving[better], newcomer] = 1
