"""Cooperative games as such: their Shapley values, the textbook fit, and a model's v(S)."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyshap import links
from pyshap._checks import as_seed, positive_integer
from pyshap._errors import DimensionError
from pyshap.agnostic import enumeration
from pyshap.agnostic.model import Model
from pyshap.agnostic.problem import Problem
from pyshap.agnostic.query import Bools, Floats
from pyshap.solver import LeastSquares
from pyshap.tables import Groups

__all__ = [
    "KernelFit",
    "coalition_values",
    "kernel_fit",
    "kernel_weights",
    "shapley_interactions",
    "shapley_values",
]

PlainGame = ArrayLike | Mapping[Any, Any] | Callable[[frozenset[Any]], Any]


def shapley_values(game: PlainGame, players: int | Iterable[Hashable] | None = None) -> Floats:
    """Return the exact Shapley values of a game, (players,) or (players, outputs).

    Parameters
    ----------
    game : array, dict or function
        The values of all 2^p coalitions, where bit j of the position says whether player j is in;
        or a dict from each coalition, a collection of players, to its value; or a function of a
        frozenset of players. A value may be a vector.
    players : int or sequence, optional
        Their number or their names, in the order of the result. A function needs it. For a dict
        the default is the sorted names.
    """
    table = _table(game, players)
    return enumeration.values_of_table(table.reshape(len(table), -1)).reshape(-1, *table.shape[1:])


def shapley_interactions(
    game: PlainGame, players: int | Iterable[Hashable] | None = None
) -> Floats:
    """Return the (players, players) interactions of a game as in `shapley_values`.

    Each pair's effect is split over its two entries, and each row sums to the Shapley value.
    """
    table = _table(game, players)
    pairs = enumeration.interactions_of_table(table.reshape(len(table), -1))
    return pairs.reshape(*pairs.shape[:2], *table.shape[1:])


def _table(game: PlainGame, players: int | Iterable[Hashable] | None) -> Floats:
    names = None
    if players is not None:
        names = list(
            players
            if isinstance(players, Iterable)
            else range(positive_integer(players, "players"))
        )
    if isinstance(game, Mapping):
        known = {
            frozenset(key if isinstance(key, Iterable) else [key]): value
            for key, value in game.items()
        }
        subsets = _subsets(
            sorted(frozenset().union(*known), key=_sort_key) if names is None else names
        )
        if absent := [set(subset) for subset in subsets if subset not in known]:
            raise ValueError(f"The game has no value for the coalition {absent[0] or '()'}.")
        game = [known[subset] for subset in subsets]
    elif callable(game):
        if names is None:
            raise ValueError("Give players, their number or their names, with a function.")
        game = [game(subset) for subset in _subsets(names)]
    table = np.array(game, np.float64, ndmin=1)
    if len(table).bit_count() != 1 or (names is not None and len(table) != 2 ** len(names)):
        raise DimensionError(f"A game of p players has 2**p values, but this one has {len(table)}.")
    if not np.isfinite(table).all():
        raise ValueError("Every coalition's value must be finite.")
    return table


def _sort_key(name: Any) -> tuple[bool, Any]:
    return isinstance(name, str), name


def _subsets(names: list[Any]) -> list[frozenset[Any]]:
    if len(set(names)) < len(names):
        raise ValueError("The players must be distinct.")
    if len(names) > 20:
        raise ValueError(
            f"{len(names)} players have too many coalitions to list; the limit is 20. To sample, "
            "explain a row of ones against a row of zeros with KernelExplainer."
        )
    subsets: list[frozenset[Any]] = [frozenset()]
    for name in names:
        subsets += [subset | {name} for subset in subsets]
    return subsets


def _as_masks(coalitions: ArrayLike) -> Bools:
    masks = np.asarray(coalitions)
    if masks.ndim not in (1, 2) or not np.isin(masks, (0, 1)).all():
        raise ValueError("A coalition must be a row of booleans, with one for each player.")
    return masks.astype(bool)


def kernel_weights(coalitions: ArrayLike) -> Floats:
    """Return ``(p - 1) / (C(p, s) s (p - s))`` for each row of booleans, s being its size.

    The empty and the full coalition weigh infinity: they are constraints.
    """
    masks = _as_masks(coalitions)
    p = masks.shape[-1]
    inner = [(p - 1) / (math.comb(p, size) * size * (p - size)) for size in range(1, p)]
    return np.asarray(np.array([math.inf, *inner, math.inf])[masks.sum(axis=-1)])


class KernelFit(NamedTuple):
    """The result of `kernel_fit`.

    If `rank_deficient`, the coalitions do not determine the values, which are those of least norm.
    """

    values: Floats
    base_value: Any
    rank_deficient: bool


def kernel_fit(
    coalitions: ArrayLike, values: ArrayLike, weights: ArrayLike | None = None
) -> KernelFit:
    """Fit an additive model to given coalitions: KernelSHAP as in Lundberg and Lee (2017).

    Parameters
    ----------
    coalitions : array of bool, shape (n, players)
        They must include the empty and the full coalition, which the fit meets exactly. With all
        coalitions the result is the Shapley values.
    values : array of shape (n,) or (n, outputs)
    weights : array of shape (n,), optional
        By default `kernel_weights`. Coalitions that were drawn by those need equal weights.
    """
    masks, targets = np.atleast_2d(_as_masks(coalitions)), np.array(values, np.float64, ndmin=1)
    shares = kernel_weights(masks) if weights is None else np.asarray(weights, np.float64)
    if len(targets) != len(masks) or shares.shape != (len(masks),):
        raise DimensionError(
            f"Give one value and one weight for each of the {len(masks)} coalitions."
        )
    empty, full = ~masks.any(axis=1), masks.all(axis=1)
    if not (empty.any() and full.any()):
        raise ValueError("The coalitions must include the empty and the full one.")
    base, inner = targets[empty].mean(axis=0), ~(empty | full)
    solver = LeastSquares(masks[inner], shares[inner], constrain_sum=True)
    fitted = solver.solve(targets[inner] - base, targets[full].mean(axis=0) - base)
    return KernelFit(fitted, base, solver.rank_deficient)


def coalition_values(
    model: Any,
    masker: Any,
    X: Any,
    coalitions: ArrayLike,
    *,
    link: Any = links.identity,
    model_output: str | None = None,
    groups: Groups | None = None,
    seed: int | None = None,
) -> Floats:
    """Return v(S): the model's mean output with only the features in S known.

    Parameters
    ----------
    model, masker, link, model_output, groups, seed
        As in `KernelExplainer`.
    X : table or single row
    coalitions : array of bool, shape (n, players) or (players,)
        Players are in the order of the background's columns.

    Returns
    -------
    array of shape (rows, n) or (rows, n, outputs)
        A single row or a single coalition has no such axis.
    """
    problem = Problem(
        Model(model, model_output), masker, links.as_link(link), False, groups, as_seed(seed)
    )
    rows, masks = problem.read(X), _as_masks(coalitions)
    if masks.shape[-1] != (count := problem.players(rows).count):
        raise DimensionError(
            f"A coalition has {masks.shape[-1]} entries, but there are {count} players."
        )
    shape = problem.shape_of_output(rows)
    values = np.empty((rows.n_rows, *masks.shape[:-1], *shape))
    for row, found in problem.run(rows, lambda game: game.mean_values(np.atleast_2d(masks)), shape):
        values[row] = found.reshape(values.shape[1:])
    return values[0] if rows.is_single_row else values
