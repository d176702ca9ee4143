"""Exact Shapley values and interactions, from the value of every coalition."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pyshap.agnostic.query import Bools, Floats

MOST_PLAYERS = 24
_CHUNK = 2**14


def all_coalitions(n_players: int, count: int | None = None) -> Bools:
    """Return the first `count` coalitions, by default all. Row i holds the set bits of i."""
    numbers = np.arange(2**n_players if count is None else count, dtype="<u4")
    bits = numbers.view(np.uint8).reshape(-1, 4)
    return np.unpackbits(bits, axis=1, count=n_players, bitorder="little").view(bool)


def _order_weights(n_players: int) -> Floats:
    """Return ``s! (p - s - 1)! / p!`` for s from 0 to p - 1, then two zeros for s out of range."""
    return np.array(
        [1 / (n_players * math.comb(n_players - 1, s)) for s in range(n_players)] + [0, 0]
    )


def _chunks(coalitions: Bools) -> Iterator[tuple[slice, Floats, NDArray[np.intp]]]:
    for start in range(0, len(coalitions), _CHUNK):
        present = coalitions[start : start + _CHUNK]
        yield slice(start, start + len(present)), present.astype(np.float64), present.sum(axis=1)


def _operators(coalitions: Bools) -> Iterator[tuple[slice, Floats]]:
    """Yield blocks of the matrix that takes the coalitions' values to Shapley values."""
    weights = _order_weights(coalitions.shape[1])
    for span, present, sizes in _chunks(coalitions):
        yield span, np.where(present.T, weights[sizes - 1], -weights[sizes])


def values_of_table(table: Floats) -> Floats:
    """Map the (2^p, columns) values of `all_coalitions` to (p, columns) Shapley values."""
    n_players = len(table).bit_length() - 1
    values = np.zeros((n_players, table.shape[1]))
    for span, operator in _operators(all_coalitions(n_players)):
        values += operator @ (table[span] - table[0])
    return values


def interactions_of_table(table: Floats) -> Floats:
    """Map such a table to (p, p, columns) interactions, each row summing to the Shapley value."""
    p = len(table).bit_length() - 1
    pairs = np.zeros((table.shape[1], p, p))
    weights = _order_weights(max(p - 1, 0)) / 2
    for span, present, sizes in _chunks(all_coalitions(p)):
        absent = 1 - present
        # A coalition's weight depends on whether it holds both players, one or neither.
        both, one, neither = weights[sizes - 2], -weights[sizes - 1], weights[sizes]
        for out, column in zip(pairs, (table[span] - table[0]).T, strict=True):
            half = present.T @ (
                present * (both * column / 2)[:, None] + absent * (one * column)[:, None]
            )
            half += absent.T @ (absent * (neither * column / 2)[:, None])
            out += half + half.T
    diagonal = np.arange(p)
    pairs[:, diagonal, diagonal] = 0
    pairs[:, diagonal, diagonal] = values_of_table(table).T - pairs.sum(axis=2)
    return np.moveaxis(pairs, 0, 2)


class Enumeration:
    """The scheme that evaluates every pair, each written as the side without the last player."""

    risk = 0.0

    def __init__(self, n_players: int) -> None:
        self.coalitions = all_coalitions(n_players, 2 ** (n_players - 1))[1:]
        small = len(self.coalitions) <= _CHUNK
        self._blocks = list(_operators(self.coalitions)) if small else None

    def estimate(self, odd: Floats, n_games: int) -> tuple[Floats, Floats]:
        """Map (pairs + 1, columns) odd parts to (players, columns) values, without variance."""
        n_players = self.coalitions.shape[1]
        values = (odd[-1:] / n_players).repeat(n_players, axis=0)
        for span, operator in self._blocks or _operators(self.coalitions):
            values += operator @ odd[span]
        return 2 * values, np.zeros(values.shape)
