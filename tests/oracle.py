"""Slow and obvious twins of the tree engine: every coalition is valued, then the definition."""

import math

import numpy as np


def goes_left(forest, node, x):
    """Route the values x at one split, straight from the documented split form."""
    flags = forest.split_flags[node]
    missing = np.isnan(x)
    if flags & 2:
        missing |= (x >= forest.marker_low) & (x <= forest.marker_high)
    which = forest.category_set[node]
    if which < 0:
        left = x <= forest.threshold[node]
    else:
        words = forest.set_words[forest.set_start[which] : forest.set_start[which + 1]]
        codes = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
        x = x.astype(np.float32) if forest.code_flags & 1 else x
        left = np.isin(np.trunc(x), codes) & (x > -1 if forest.code_flags & 2 else x >= 0)
    return np.where(missing, bool(flags & 1), left)


def predict(forest, X, present=None):
    """Return margins; at splits on columns that are not `present`, average by cover."""
    X = np.asarray(X, dtype=np.float64)
    out = np.tile(forest.base, (len(X), 1))
    for start, first in zip(forest.tree_start, forest.tree_output, strict=False):
        pending = [(start, np.ones(len(X)))]
        while pending:
            node, weight = pending.pop()
            if forest.left[node] < 0:
                value = forest.value[node]
                out[:, first : first + len(value)] += weight[:, None] * value
                continue
            left, right = start + forest.left[node], start + forest.right[node]
            share = goes_left(forest, node, X[:, forest.column[node]]).astype(float)
            if present is not None:
                total = forest.cover[left] + forest.cover[right]
                by_cover = forest.cover[left] / total if total else 0.5
                share = np.where(present[:, forest.column[node]], share, by_cover)
            pending += [(left, weight * share), (right, weight * (1 - share))]
    return out


def coalitions(players):
    """Return (2**p, columns) masks of the columns that each coalition holds."""
    players = np.asarray(players)
    return np.arange(2 ** (players.max() + 1))[:, None] >> players & 1 == 1


def path_dependent_game(forest, X, players=None):
    """Return v with the shape (coalitions, rows, outputs)."""
    masks = coalitions(range(X.shape[1]) if players is None else players)
    v = predict(forest, np.tile(X, (len(masks), 1)), np.repeat(masks, len(X), axis=0))
    return v.reshape(len(masks), len(X), -1)


def marginal_game(model, X, background, weights=None, players=None):
    """Return v with the shape (coalitions, rows, outputs); `model` maps rows to outputs."""
    masks = coalitions(range(X.shape[1]) if players is None else players)
    mixed = np.where(masks[:, None, None], X[:, None], background)
    v = np.reshape(model(mixed.reshape(-1, X.shape[1])), (*mixed.shape[:3], -1))
    return np.average(v.astype(np.float64), axis=2, weights=weights)


def _differences(v, chosen):
    """Average the joint difference in the chosen players, with Shapley's weights on the rest."""
    p = len(v).bit_length() - 1
    rest = np.array([s for s in range(len(v)) if not any(s >> j & 1 for j in chosen)])
    others = p - len(chosen)
    weights = [1 / ((others + 1) * math.comb(others, int(s).bit_count())) for s in rest]
    for j in chosen:
        v = v[np.arange(len(v)) | 1 << j] - v
    return np.tensordot(weights, v[rest], axes=1)


def shapley(v):
    """Return the (rows, players, outputs) Shapley values of a game."""
    return np.stack([_differences(v, [j]) for j in range(len(v).bit_length() - 1)], axis=1)


def interactions(v):
    """Return (rows, players, players, outputs): half of each pair, the rest on the diagonal."""
    values = shapley(v)
    rows, p, outputs = values.shape
    out = np.zeros((rows, p, p, outputs))
    for i in range(p):
        for j in range(i):
            out[:, i, j] = out[:, j, i] = _differences(v, [i, j]) / 2
    out[:, range(p), range(p)] = values - out.sum(axis=2)
    return out
