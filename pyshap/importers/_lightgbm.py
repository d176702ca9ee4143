"""LightGBM: wrappers, boosters, and models saved as text."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._forest import CODES_ABOVE_MINUS_ONE, MARKER_IS_MISSING, Forest, Link
from pyshap._inputs import CodedInputs, Inputs
from pyshap.importers import _routing
from pyshap.importers._lightgbm_levels import code_spans, levels_by_column
from pyshap.importers._source import Source, is_a, not_additive, not_fitted, reading, require

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as 0
_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of decision_type; the next two say what is missing
_NOTHING_MISSING, _ZERO_MISSING = 0, 1

# Objective: its link, and the unit of its margin where the link does not tell.
_OBJECTIVES: dict[str, tuple[Link | None, str | None]] = {
    "binary": ("logistic", None),
    "cross_entropy": ("logistic", None),
    "cross_entropy_lambda": ("softplus", None),
    "custom": ("identity", "margin"),
    "fair": ("identity", None),
    "gamma": ("exp", None),
    "huber": ("identity", None),
    "lambdarank": ("identity", "score"),
    "mape": ("identity", None),
    "multiclass": ("softmax", None),
    "multiclassova": ("logistic", None),
    "poisson": ("exp", None),
    "quantile": ("identity", None),
    "rank_xendcg": ("identity", "score"),
    "regression": ("identity", None),
    "regression_l1": ("identity", None),
    "tweedie": ("exp", None),
}


def accepts(model: object) -> bool:
    """Tell whether this is a LightGBM model."""
    return is_a(model, "lightgbm", "Booster", "LGBMModel")


def is_additive(model: Any) -> bool:
    """Tell whether the leaves are constants, not linear models."""
    booster = _booster_of(model)
    return booster is None or "\n[linear_tree: 1]" not in _text(booster, num_iteration=1)


def _booster_of(model: Any) -> Any:
    if is_a(model, "lightgbm", "Booster"):
        return model
    return model.booster_ if model.__sklearn_is_fitted__() else None


def _text(booster: Any, **options: Any) -> str:
    # Saving uses the threads of the last prediction, and more than one hangs in a forked process.
    booster.predict(np.zeros((1, booster.num_feature())), num_iteration=1, num_threads=1)
    return str(booster.model_to_string(**options))


def read(model: Any) -> Source:
    """Read the trees that the model's own ``predict`` uses."""
    booster = _booster_of(model)
    if booster is None:
        raise not_fitted(model)
    with reading("This LightGBM model"):
        forest = read_text(_text(booster), getattr(model, "classes_", None))

    def predict(rows: NDArray[np.float64]) -> Any:
        total = booster.predict(rows, raw_score=True, num_threads=1)
        # In forest mode the raw score is a sum, but the prediction comes from the mean.
        return total / max(forest.n_rounds, 1) if forest.averaged else total

    return Source(forest, predict)


def read_text(text: str, classes: Any = None) -> Forest:
    """Read the text that ``save_model`` writes."""
    body, end, footer = text.rpartition("\nend of trees")
    require(end, "the trees do not end")
    head, first, body = body.partition("\nTree=")
    header = dict(line.partition("=")[::2] for line in head.split("\n"))
    lines: dict[str, list[str]] = defaultdict(list)
    for line in (first + body).split("\n"):
        key, _, numbers = line.partition("=")
        lines[key].append(numbers)
    if "1" in lines["is_linear"]:
        raise not_additive("This LightGBM model", "its leaves are linear models (linear_tree)")

    n_trees, n_outputs = len(lines["Tree"]), int(header["num_tree_per_iteration"])
    if "tree_sizes" in header:
        expected = len(header["tree_sizes"].split())
        require(n_trees == expected, f"it holds {n_trees} of its {expected} trees")
    require(0 < n_outputs <= _routing.MAX_OUTPUTS, f"it has {n_outputs} outputs")
    require(n_trees % n_outputs == 0, "its last round is incomplete")
    averaged = "average_output" in header
    arrays = _nodes(lines, n_trees)
    if averaged and n_trees:
        arrays["value"] /= n_trees // n_outputs
    n_columns = int(header["max_feature_idx"]) + 1
    tree_round, tree_output = np.divmod(np.arange(n_trees), n_outputs)
    return Forest(
        n_columns=n_columns,
        tree_round=tree_round,
        tree_output=tree_output,
        base=np.zeros(n_outputs),
        marker_low=-_ZERO,
        marker_high=_ZERO,
        code_flags=CODES_ABOVE_MINUS_ONE,
        averaged=averaged,
        classes=classes,
        inputs=_inputs(header, footer, n_columns),
        copy=False,
        **arrays,
        **_output(header.get("objective", "custom")),
    )


def _numbers(lines: dict[str, list[str]], key: str, counts: Any, dtype: type[Any]) -> NDArray[Any]:
    """Parse one line of every tree, each holding as many numbers as `counts` says."""
    texts = lines[key]
    found = [text.count(" ") + 1 if text else 0 for text in texts]
    require(found == counts.tolist(), f"a tree's {key} has a wrong length")
    numbers = np.zeros(0, dtype)
    if not any(found):
        return numbers
    # At other text, older releases of numpy warn and stop short, and newer ones raise.
    with suppress(ValueError, DeprecationWarning):
        numbers = np.fromstring(" ".join(texts), dtype, sep=" ")
    require(len(numbers) == sum(found), f"a tree's {key} holds something other than numbers")
    return numbers


def _nodes(lines: dict[str, list[str]], n_trees: int) -> dict[str, Any]:
    """Lay each tree out as its splits, then its leaves."""
    n_leaves = _numbers(lines, "num_leaves", np.ones(n_trees, int), np.int64)
    n_splits = n_leaves - 1
    leaf_values = _numbers(lines, "leaf_value", n_leaves, np.float64)
    require((n_leaves > 0).all(), "a tree has no leaves")
    tree_start = _routing.offsets_of(n_leaves + n_splits)
    splits = _routing.spans(tree_start[:-1], n_splits)
    leaves = _routing.spans(tree_start[:-1] + n_splits, n_leaves)

    def spread(at: NDArray[np.int64], values: NDArray[Any], fill: int = 0) -> NDArray[Any]:
        nodes = np.full(tree_start[-1], fill, values.dtype)
        nodes[at] = values
        return nodes

    def children(key: str) -> NDArray[np.int64]:
        child = _numbers(lines, key, n_splits, np.int64)
        first_leaf = np.repeat(n_splits, n_splits)
        require(((child < first_leaf) & (~child <= first_leaf)).all(), "a child is out of range")
        return spread(splits, np.where(child < 0, first_leaf + ~child, child), -1)

    # Older releases leave the count of a lone leaf empty.
    lines["leaf_count"] = [counts or "0" for counts in lines["leaf_count"]]
    cover = spread(leaves, _numbers(lines, "leaf_count", n_leaves, np.int64))
    cover[splits] = _numbers(lines, "internal_count", n_splits, np.int64)
    decision = _numbers(lines, "decision_type", n_splits, np.int64)
    require(((decision >= 0) & (decision < 12)).all(), "a split is of an unknown type")
    threshold = _numbers(lines, "threshold", n_splits, np.float64)
    arrays = {
        "tree_start": tree_start,
        "left": children("left_child"),
        "right": children("right_child"),
        "column": spread(splits, _numbers(lines, "split_feature", n_splits, np.int64)),
        "threshold": spread(splits, _around_zero(threshold)),
        "split_flags": spread(splits, _split_flags(decision, threshold)),
        "cover": cover,
        "value": spread(leaves, leaf_values),
    }
    is_categorical = (decision & _CATEGORICAL) != 0
    if is_categorical.any():
        owner = np.repeat(np.arange(n_trees), n_splits)[is_categorical]
        sets, words = _category_sets(lines, n_trees, owner, threshold[is_categorical])
        arrays |= {"category_set": spread(splits[is_categorical], sets, -1), **words}
    return arrays


def _around_zero(threshold: NDArray[np.float64]) -> NDArray[np.float64]:
    """Move thresholds out of the interval that LightGBM reads as 0."""
    edge = np.where(threshold < 0, np.nextafter(-_ZERO, -1), _ZERO)
    return np.where(np.abs(threshold) <= _ZERO, edge, threshold)


def _split_flags(decision: NDArray[np.int64], threshold: NDArray[np.float64]) -> NDArray[np.uint8]:
    missing = decision >> 2
    # Without a missing type NaN is compared as 0. A category split sends it right.
    left = np.where(missing == _NOTHING_MISSING, threshold >= 0, (decision & _DEFAULT_LEFT) != 0)
    flags = left + MARKER_IS_MISSING * (missing == _ZERO_MISSING)
    return np.where(decision & _CATEGORICAL, 0, flags).astype(np.uint8)


def _category_sets(
    lines: dict[str, list[str]], n_trees: int, owner: NDArray[np.int64], index: NDArray[np.float64]
) -> tuple[NDArray[np.int64], dict[str, Any]]:
    """Return the set of each category split, given its tree and its index there, and the sets."""
    n_sets = _numbers(lines, "num_cat", np.ones(n_trees, int), np.int64)
    require(((index >= 0) & (index < n_sets[owner])).all(), "a category set is out of range")
    counts = n_sets[n_sets != 0] + 1
    bounds = _numbers(lines, "cat_boundaries", counts, np.int64)
    ends = np.cumsum(counts) - 1
    words = _numbers(lines, "cat_threshold", bounds[ends], np.int64)
    set_start = _routing.offsets_of(np.delete(np.diff(bounds), ends[:-1]))
    sets = _routing.offsets_of(n_sets)[owner] + index.astype(np.int64)
    return sets, {"set_start": set_start, "set_words": words}


def _output(objective: str) -> dict[str, Any]:
    name, *options = objective.split()
    link, unit = _OBJECTIVES.get(name, (None, None))
    if "sqrt" in options and link == "identity":
        link = "signed_square"
    scales = [float(option[8:]) for option in options if option.startswith("sigmoid:")]
    return {"link": link, "link_scale": scales[0] if scales else 1.0, "unit": unit}


def _inputs(header: dict[str, str], footer: str, n_columns: int) -> Inputs:
    names, ranges = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    require(len(names) == len(ranges) == n_columns, "its columns and their names differ in number")
    unnamed = all(name == f"Column_{index}" for index, name in enumerate(names))

    # The levels come last, if Python wrote the file, so it must not end anywhere before them.
    _, has_levels, listed = footer.rpartition("\npandas_categorical:")
    require(has_levels or footer.rstrip().endswith("\nend of parameters"), "the file ends early")
    level_lists = json.loads(listed) if has_levels else []
    levels = levels_by_column(level_lists or [], ranges, footer)
    return CodedInputs(
        n_columns,
        names=None if unnamed else names,
        levels=levels,
        level_lists=level_lists or (),
        code_spans=code_spans(levels, ranges),
        own_codes=level_lists is None,
        narrows_integers=True,
    )
