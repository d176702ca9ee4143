"""CatBoost models saved as JSON."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap.importers import _catboost_trees as trees
from pyshap.importers import _routing
from pyshap.importers._catboost_features import (
    EMPTY_SLOT,
    MAX_TARGET_BINS,
    Counts,
    Splits,
    read_features,
)
from pyshap.importers._source import require

_MULTI_TARGET = ("MultiRMSE", "MultiLogloss", "MultiCrossEntropy", "SurvivalAft")


def read_json(document: dict[str, Any]) -> Forest:
    """Read a decoded file."""
    info = document.get("model_info") or {}
    _refuse_lost_tables(document["features_info"].get("ctrs", []), trees.info_entry(info, "params"))
    counts = {name: _counts(table) for name, table in (document.get("ctr_data") or {}).items()}
    inputs, splits = read_features(document["features_info"], counts)
    if "oblivious_trees" in document:
        nodes = _symmetric(document["oblivious_trees"] or [], splits)
    else:
        nodes = _nested(document["trees"], splits)
    scale, bias = document.get("scale_and_bias", (1, 0))
    return trees.forest_of(inputs, splits, nodes, scale, bias, info)


def _refuse_lost_tables(ctrs: list[Any], params: dict[str, Any]) -> None:
    """Of tables that differ only in how they bin the target, the JSON keeps just one."""
    options = params.get("cat_feature_params", {})
    lists = [options.get("simple_ctrs", ()), options.get("combinations_ctrs", ())]
    lists += options.get("per_feature_ctrs", {}).values()
    several_targets = params.get("loss_function", {}).get("type", "").startswith(_MULTI_TARGET)
    for kind in {ctr["ctr_type"] for ctr in ctrs} - {"Counter", "FeatureFreq"}:
        if several_targets or any(sum(own["ctr_type"] == kind for own in one) > 1 for one in lists):
            raise InvalidModelError(
                "CatBoost's JSON export drops some of this model's target statistics. "
                "Save the model in the default format (cbm), or pass the model itself."
            )


def _counts(table: dict[str, Any]) -> Counts:
    items, stride = table["hash_map"] or [], table["hash_stride"]
    fits = 0 < stride - 1 <= MAX_TARGET_BINS and len(items) % stride == 0
    require(fits, "a table of counts is incomplete")
    keys = np.fromiter(map(int, items[::stride]), np.uint64, len(items) // stride)
    counts = np.array([items[place::stride] for place in range(1, stride)], np.float64).T
    used = keys != EMPTY_SLOT
    return Counts(keys[used], counts[used], table["counter_denominator"])


def _split_indices(listed: list[dict[str, Any]], splits: Splits) -> NDArray[np.int64]:
    kinds = {split["split_type"] for split in listed}
    for kind in kinds - {"FloatFeature", "OneHotFeature", "OnlineCtr"}:
        raise InvalidModelError(f"pyshap does not know CatBoost's splits of type {kind!r}.")
    index = np.array([split["split_index"] for split in listed], np.int64)
    require(((index >= 0) & (index < len(splits.column))).all(), "a split is out of range")
    border = np.array([split.get("border", np.nan) for split in listed], np.float32)
    agrees = np.where(splits.code[index] < 0, border == splits.border[index], np.isnan(border))
    require(agrees.all(), "a split does not match the borders of its feature")
    return index


def _symmetric(stored: list[dict[str, Any]], splits: Splits) -> trees.Nodes:
    listed = [tree["splits"] or [] for tree in stored]
    values = [tree["leaf_values"] for tree in stored]
    weights = [tree.get("leaf_weights") or [] for tree in stored]
    trees.require_weights(sum(map(len, weights)), len(values))
    width = len(values[0]) >> len(listed[0]) if stored else 1
    for own, value, weight in zip(listed, values, weights, strict=True):
        fits = len(weight) == 2 ** len(own) and len(value) == len(weight) * width
        require(fits and width, "a tree has a wrong number of leaves")
    return trees.symmetric(
        np.array([len(own) for own in listed], np.int64),
        _split_indices(list(chain.from_iterable(listed)), splits),
        np.fromiter(chain.from_iterable(values), np.float64).reshape(-1, width),
        np.fromiter(chain.from_iterable(weights), np.float64),
    )


def _nested(roots: list[dict[str, Any]], splits: Splits) -> trees.Nodes:
    """Flatten the trees of the other growth policies, level by level."""
    nodes, first_child, sizes = [], [], []
    for root in roots:
        queue = [root]
        for node in queue:
            first_child.append(len(queue) if "split" in node else -1)
            if "split" in node:
                queue += node["left"], node["right"]
        nodes += queue
        sizes.append(len(queue))
    if_false, split = np.array(first_child, np.int64), np.full(len(nodes), -1)
    split[if_false >= 0] = _split_indices([n["split"] for n in nodes if "split" in n], splits)
    leaves = [node for node in nodes if "split" not in node]
    values = np.array([leaf["value"] for leaf in leaves], np.float64)
    cover, value = np.zeros(len(nodes)), np.zeros((len(nodes), values[:1].size or 1))
    cover[if_false < 0] = [leaf["weight"] for leaf in leaves]
    value[if_false < 0] = values.reshape(-1, value.shape[1])
    tree_start = _routing.offsets_of(sizes)
    return trees.with_inner_covers(
        trees.Nodes(tree_start, split, if_false, if_false + 1, cover, value)
    )
