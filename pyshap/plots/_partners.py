"""Which other feature best explains the spread of one feature's SHAP values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation import Explanation
from pyshap.explanation._columns import Column, column_reader
from pyshap.explanation._indexing import find_names
from pyshap.plots import _prepare as prepare

_MOST_ROWS = 10_000


def approximate_interactions(
    index: int | str, shap_values: Any, X: Any, feature_names: Any = None
) -> NDArray[np.intp]:
    """Order the features by how strongly they seem to interact with one of them.

    Among rows with nearly the same value of that feature, its SHAP values still differ. Each
    other feature is scored by the share of that spread which its own values explain.

    Parameters
    ----------
    index : int or str
        The feature, by position, by name, or as ``"rank(0)"`` for the most important.
    shap_values, X : array or frame
        (rows, features): the values and the data.
    feature_names : sequence, optional
        The names, if X has none.
    """
    e = prepare.many_rows(prepare.as_explanation(shap_values, X, feature_names), None, "This")
    return rank_partners(e[:, feature_position(index, e)], e)


def potential_interactions(
    shap_values_column: Explanation, shap_values_matrix: Explanation
) -> NDArray[np.intp]:
    """Do what `approximate_interactions` does, given ``e[:, "age"]`` and ``e``."""
    if shap_values_column.axes != "r":
        raise DimensionError("The first argument must be one feature of one output: e[:, 'age'].")
    return rank_partners(shap_values_column, prepare.many_rows(shap_values_matrix, None, "This"))


def feature_position(index: int | str, e: Explanation) -> int:
    """Return the position of a feature given as shap's older calls give it."""
    names = prepare.feature_labels(e)
    if not isinstance(index, str):
        positions, place = np.arange(len(names)), index
    elif index.startswith("rank(") and index not in names:
        positions, place = prepare.resolve_order(prepare.BY_IMPORTANCE, e), int(index[5:-1])
    else:
        return find_names(e, "f", [index])[0]
    if not -len(names) <= place < len(names):
        raise IndexError(f"{index!r} is out of range for {len(names)} features.")
    return int(positions[place])


def rank_partners(feature: Explanation, candidates: Explanation) -> NDArray[np.intp]:
    """Order the candidates' features, strongest partner first and the feature itself last."""
    rows = np.random.default_rng(0).permutation(min(len(feature), len(candidates)))[:_MOST_ROWS]
    own, read = column_reader(feature[rows]), column_reader(candidates[rows])
    if own is None or read is None or len(feature) != len(candidates):
        raise DimensionError("Finding a partner feature needs the data of the same rows.")
    column = own(0)
    slot = _bins(column, int(np.clip(len(rows) // 30, 2, 40)))
    x = _centred(np.nan_to_num(column.numbers, posinf=0, neginf=0), slot)
    spread = _centred(feature.values[rows], slot)
    moments = np.bincount(slot, x * x)
    # Without the trend inside each slot, a feature that merely correlates would score.
    spread -= x * (np.bincount(slot, x * spread) / np.where(moments > 0, moments, 1))[slot]
    scores = np.full(candidates.shape[1], -np.inf)
    for j, name in enumerate(prepare.feature_labels(candidates)):
        if name != str(feature.feature_names):
            partner = _bins(read(j), 4)
            cell = np.unique(slot * (partner.max() + 1) + partner, return_inverse=True)[1]
            within = _centred(spread, cell)
            # The variance left, per degree of freedom: many small cells earn nothing.
            freedom = len(rows) - cell.max() - 1
            scores[j] = -(within @ within) / freedom if freedom else np.finfo(float).min
    return np.argsort(-scores, kind="stable")


def _bins(column: Column, count: int) -> NDArray[np.intp]:
    """Return each row's level, or which of about ``count`` quantile ranges it is in."""
    numbers = column.numbers
    finite = numbers[np.isfinite(numbers)]
    if column.levels is None and len(np.unique(finite)) > count:
        edges = np.quantile(finite, np.arange(1, count) / count)
        # Both sides, so that a value which fills several ranges gets a bin to itself.
        place = np.searchsorted(edges, numbers) + np.searchsorted(edges, numbers, "right")
        numbers = np.where(np.isnan(numbers), -1, place).astype(float)
    return np.unique(numbers, return_inverse=True)[1]


def _centred(values: NDArray[Any], groups: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.asarray(values - (np.bincount(groups, values) / np.bincount(groups))[groups])
