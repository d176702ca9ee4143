"""CatBoost's features: which columns a model reads or computes, and every split on them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._inputs import HashedInputs
from pyshap._inputs._cityhash import signed
from pyshap._inputs._statistics import Statistics
from pyshap._lookup import ABOVE, ABOVE_OR_NAN, EQUAL, LEVEL
from pyshap.importers import _routing
from pyshap.importers._source import require

EMPTY_SLOT = np.uint64(2**64 - 1)  # the key of an unused entry
MAX_TARGET_BINS = 2**12


class Counts(NamedTuple):
    """What training counted for each key: a row of `counts`, and the total of a plain counter."""

    keys: NDArray[np.uint64]
    counts: NDArray[Any]
    denominator: int


class Splits(NamedTuple):
    """Every split that the model can make, in the order of CatBoost's ``split_index``.

    A numeric split sends CatBoost's "true" right. A one-hot split has the code of its level,
    else -1, and sends "true" left.
    """

    column: NDArray[np.int64]
    border: NDArray[np.float32]
    missing_left: NDArray[np.bool_]
    code: NDArray[np.int64]


def read_features(info: dict[str, Any], counted: dict[str, Counts]) -> tuple[HashedInputs, Splits]:
    """Return how the model reads a table, and its splits; `info` is as in its JSON."""
    floats, categories = info.get("float_features", []), info.get("categorical_features", [])
    ctrs = info.get("ctrs", [])
    by_place = sorted(floats + categories, key=lambda feature: feature["flat_feature_index"])
    n_inputs = len(by_place)
    places = [feature["flat_feature_index"] for feature in by_place]
    require(places == list(range(n_inputs)), "its list of features has gaps")
    names = [feature.get("feature_id", "") for feature in by_place]
    unnamed = all(name in ("", str(place)) for place, name in enumerate(names))

    computed, ctr_columns = _statistics(ctrs, counted, floats, categories)
    inputs = HashedInputs(
        n_inputs,
        names=None if unnamed else names,
        one_hot={own["flat_feature_index"]: own.get("values") or [] for own in categories},
        statistics=computed,
    )
    borders = [own.get("borders") or [] for own in floats]
    borders += [range(len(own.get("values") or ())) for own in categories]
    borders += [own["borders"] for own in ctrs]
    sizes = [len(own) for own in borders]
    border = np.array([border for own in borders for border in own], np.float32)
    column = [own["flat_feature_index"] for own in floats + categories]
    column += [n_inputs + index for index in ctr_columns]
    missing_left = [not _nan_is_above(own) for own in floats]
    missing_left += [False] * len(categories) + [True] * len(ctrs)
    is_one_hot = np.repeat([False, True, False], [len(floats), len(categories), len(ctrs)])
    splits = Splits(
        np.repeat(np.array(column, np.int64), sizes),
        border,
        np.repeat(np.array(missing_left, bool), sizes),
        np.where(np.repeat(is_one_hot, sizes), border, -1).astype(np.int64),
    )
    return inputs, splits


def _nan_is_above(feature: dict[str, Any]) -> bool:
    treatment = feature.get("nan_value_treatment", "AsIs")
    require(treatment in ("AsIs", "AsFalse", "AsTrue"), f"{treatment} is no way to treat NaN")
    return bool(treatment == "AsTrue" and feature["has_nans"])


def _statistics(
    ctrs: list[Any], counted: dict[str, Counts], floats: list[Any], categories: list[Any]
) -> tuple[Statistics | None, list[int]]:
    """Return the computed columns, and the column of each CTR."""
    if not ctrs:
        return None, []
    numbered_floats = {own["feature_index"]: own for own in floats}
    numbered_categories = {own["feature_index"]: own for own in categories}
    elements: dict[tuple[float, ...], int] = {}
    tables: dict[tuple[int, ...], list[int]] = {}  # a key's elements: the CTRs that it serves
    for index, ctr in enumerate(ctrs):
        parts = [_element(own, numbered_floats, numbered_categories) for own in ctr["elements"]]
        require(parts and parts[0][0] == LEVEL, "a target statistic reads no level")
        key = tuple(elements.setdefault(part, len(elements)) for part in parts)
        tables.setdefault(key, []).append(index)

    keys, values, order = [], [], []
    for members in tables.values():
        names = dict.fromkeys(ctrs[index]["identifier"] for index in members)
        joined = np.sort(np.concatenate([counted[name].keys for name in names]))
        keys.append(np.delete(joined, np.flatnonzero(joined[1:] == joined[:-1])))
        for name in names:
            own, counts, denominator = counted[name]
            padded = np.zeros((len(keys[-1]) + 1, counts.shape[1]))
            padded[np.searchsorted(keys[-1], own)] = counts
            for index in members:
                if ctrs[index]["identifier"] == name:
                    values.append(_values(ctrs[index], padded, denominator))
                    order.append(index)
    computed = Statistics(
        np.array(list(elements), np.float64),
        list(tables),
        np.concatenate(keys),
        np.array([len(own) for own in keys]),
        np.repeat(np.arange(len(tables)), [len(members) for members in tables.values()]),
        np.concatenate(values),
    )
    return computed, np.argsort(order).tolist()


def _element(
    element: dict[str, Any], floats: dict[int, Any], categories: dict[int, Any]
) -> tuple[float, ...]:
    kind = element["combination_element"]
    if kind == "float_feature":
        feature = floats[element["float_feature_index"]]
        border = _routing.float32_at_most(np.array([element["border"]], np.float32))[0]
        test = ABOVE_OR_NAN if _nan_is_above(feature) else ABOVE
        return test, feature["flat_feature_index"], border
    place = categories[element["cat_feature_index"]]["flat_feature_index"]
    if kind == "cat_feature_exact_value":
        return EQUAL, place, signed(element["value"])
    require(kind == "cat_feature_value", f"{kind} is no element of a combination")
    return LEVEL, place, 0


def _values(
    ctr: dict[str, Any], counts: NDArray[np.float64], denominator: int
) -> NDArray[np.float32]:
    """Return the statistic of each row of counts, in CatBoost's own float32 arithmetic."""
    kind, target = ctr["ctr_type"], ctr["target_border_idx"]
    if kind == "Borders":
        good, total = counts[:, target + 1 :].sum(axis=1), counts.sum(axis=1)
    elif kind == "Buckets":
        good, total = counts[:, target], counts.sum(axis=1)
    elif kind in ("Counter", "FeatureFreq"):
        good, total = counts[:, 0], np.float64(denominator)
    elif kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"):
        good, total = counts[:, 0], counts[:, 1]
    else:
        raise InvalidModelError(f"pyshap does not know CatBoost's target statistic {kind!r}.")
    settings = [ctr[name] for name in ("prior_numerator", "prior_denomerator", "shift", "scale")]
    prior, weight, shift, scale = np.array(settings, np.float32)
    ratio = (good.astype(np.float32) + prior) / (total.astype(np.float32) + weight)
    values: NDArray[np.float32] = (ratio + shift) * scale
    return values
