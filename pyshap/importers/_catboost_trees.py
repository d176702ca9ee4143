"""CatBoost's two kinds of tree as ordinary nodes, and the forest that they make."""

import json
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest, Link
from pyshap._inputs import HashedInputs
from pyshap.importers import _routing
from pyshap.importers._catboost_features import Splits
from pyshap.importers._source import require

# Loss: its link, and the unit of its margin where the link does not tell. CatBoost predicts the
# margin itself for every other loss of a regressor.
_RANKINGS = (
    *("GroupQuantile", "LambdaMart", "PairLogit", "PairLogitPairwise", "QueryCrossEntropy"),
    *("QueryRMSE", "QuerySoftMax", "StochasticFilter", "StochasticRank"),
    *("YetiRank", "YetiRankPairwise"),
)
_LOSSES: dict[str, tuple[Link | None, str | None]] = {
    "Cox": ("identity", "log"),
    "CrossEntropy": ("logistic", None),
    "Focal": ("logistic", None),
    "Logloss": ("logistic", None),
    "MultiClass": ("softmax", None),
    "MultiClassOneVsAll": ("logistic", None),
    "MultiCrossEntropy": ("logistic", None),
    "MultiLogloss": ("logistic", None),
    "Poisson": ("exp", None),
    "RMSEWithUncertainty": (None, None),
    "SurvivalAft": ("identity", "log"),
    "Tweedie": ("exp", None),
    **dict.fromkeys(_RANKINGS, ("identity", "score")),
}


class Nodes(NamedTuple):
    """Trees whose splits are indices into `Splits`. In a leaf, `split` and `if_false` are -1."""

    tree_start: NDArray[np.int64]
    split: NDArray[np.int64]
    if_false: NDArray[np.int64]
    if_true: NDArray[np.int64]
    cover: NDArray[np.float64]
    value: NDArray[np.float64]


def require_weights(n_weights: int, n_values: int) -> None:
    """Refuse a model that has leaves but does not say how much training data reached them."""
    if n_values and not n_weights:
        raise InvalidModelError(
            "This CatBoost model has no leaf weights, which SHAP values of trees need. "
            "pyshap.Explainer(model.predict, background) samples any model."
        )


def symmetric(
    depths: NDArray[Any], index: NDArray[Any], values: NDArray[Any], weights: NDArray[Any]
) -> Nodes:
    """Expand oblivious trees in heap order. The last split is the root, as in CatBoost's SHAP."""
    require(((depths >= 0) & (depths < 32)).all() and (index >= 0).all(), "a split is out of range")
    n_leaves = 2 ** depths.astype(np.int64)
    first_leaf, split_end = _routing.offsets_of(n_leaves), np.cumsum(depths)
    fits = first_leaf[-1] == len(values) == len(weights) and depths.sum() == len(index)
    require(fits, "a tree has a wrong number of leaves")
    tree_start = _routing.offsets_of(2 * n_leaves - 1)
    split, if_false = np.full((2, tree_start[-1]), -1)
    cover, value = np.zeros(tree_start[-1]), np.zeros((tree_start[-1], values.shape[1]))
    for depth in np.unique(depths).tolist():
        chosen, n_splits = np.flatnonzero(depths == depth), 2**depth - 1
        nodes = tree_start[chosen, None] + np.arange(2 * n_splits + 1)
        stored = first_leaf[chosen, None] + np.arange(n_splits + 1)
        level = np.repeat(np.arange(depth), 2 ** np.arange(depth))
        split[nodes[:, :n_splits]] = index[split_end[chosen, None] - 1 - level]
        if_false[nodes[:, :n_splits]] = 2 * np.arange(n_splits) + 1
        value[nodes[:, n_splits:]] = values[stored]
        covers = [weights[stored]]
        for _ in range(depth):
            covers.insert(0, covers[0][:, ::2] + covers[0][:, 1::2])
        cover[nodes] = np.hstack(covers)
    return Nodes(tree_start, split, if_false, if_false + 1, cover, value)


def with_inner_covers(nodes: Nodes) -> Nodes:
    """Give each split the sum of its children's covers. Children come after their parents."""
    size = np.diff(nodes.tree_start)
    inner = np.flatnonzero(nodes.if_false >= 0)
    start, size = np.repeat(nodes.tree_start[:-1], size)[inner], np.repeat(size, size)[inner]
    first, second = nodes.if_false[inner], nodes.if_true[inner]
    fits = (np.maximum(first, second) < size) & (np.minimum(first, second) > inner - start)
    require(fits.all() and (nodes.split[inner] >= 0).all(), "a split is out of range")
    first, second, known = start + first, start + second, nodes.if_false < 0
    for _ in range(_routing.MAX_DEPTH):
        ready = known[first] & known[second]
        if not ready.any():
            break
        nodes.cover[inner[ready]] = nodes.cover[first[ready]] + nodes.cover[second[ready]]
        known[inner[ready]] = True
        inner, first, second = inner[~ready], first[~ready], second[~ready]
    return nodes


def forest_of(
    inputs: HashedInputs,
    splits: Splits,
    nodes: Nodes,
    scale: float,
    bias: Any,
    info: dict[str, Any],
) -> Forest:
    """Put the parts of a model together."""
    require(nodes.split.max(initial=-1) < len(splits.column), "a split is out of range")
    n_outputs = nodes.value.shape[1]
    # A leaf's index, -1, picks a harmless last entry.
    code = np.append(splits.code, -1)[nodes.split]
    n_codes = code.max(initial=-1) + 1
    return Forest(
        n_columns=inputs.n_columns,
        tree_start=nodes.tree_start,
        left=np.where(code >= 0, nodes.if_true, nodes.if_false),
        right=np.where(code >= 0, nodes.if_false, nodes.if_true),
        column=np.append(splits.column, 0).astype(np.int32)[nodes.split],
        threshold=np.append(_routing.float32_at_most(splits.border), 0)[nodes.split],
        split_flags=np.append(splits.missing_left, False)[nodes.split],
        category_set=code,  # set c holds the code c alone
        cover=nodes.cover,
        value=nodes.value * scale,
        base=np.broadcast_to(bias if np.size(bias) else 0.0, n_outputs),
        inputs=inputs,
        copy=False,
        **_routing.sets_of_codes(np.arange(n_codes), np.arange(n_codes), np.ones(n_codes, int)),
        **_output(info, n_outputs),
    )


def info_entry(info: dict[str, Any], key: str) -> Any:
    """Return an entry of the model's metadata, which may still be JSON text."""
    found = info.get(key) or {}
    return json.loads(found) if isinstance(found, str) else found


def _output(info: dict[str, Any], n_outputs: int) -> dict[str, Any]:
    labels = info_entry(info, "class_params") or info_entry(info, "multiclass_params")
    loss = info_entry(info, "params").get("loss_function") or info_entry(info, "loss_function")
    default: Link = "identity" if not labels else "softmax" if n_outputs > 1 else "logistic"
    link, unit = _LOSSES.get(loss.get("type"), (default, None))
    classes = labels.get("class_to_label")
    if labels.get("class_names"):
        classes = [labels["class_names"][int(place)] for place in classes]
    if classes and labels.get("class_label_type") == "Float":
        classes = [float(label) for label in classes]
    return {"link": link, "unit": unit, "classes": classes or None}
