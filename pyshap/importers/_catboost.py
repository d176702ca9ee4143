"""CatBoost: fitted models, and models saved as JSON."""

import json
import tempfile
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest, Link
from pyshap._inputs import text_with_hash
from pyshap.importers import _routing
from pyshap.importers._catboost_features import Splits, read_features
from pyshap.importers._source import Source, is_a, not_additive, not_fitted, reading, require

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


class _Nodes(NamedTuple):
    """Trees whose splits are indices into `Splits` (-1 in a leaf)."""

    tree_start: NDArray[np.int64]
    split: NDArray[np.int64]
    if_false: NDArray[np.int64]
    if_true: NDArray[np.int64]
    cover: NDArray[np.float64]
    value: NDArray[np.float64]


def accepts(model: object) -> bool:
    """Tell whether this is a CatBoost model."""
    return is_a(model, "catboost", "CatBoost")


def is_additive(model: Any) -> bool:
    """Tell whether every split reads the input columns, not features of texts or embeddings."""
    if not model.is_fitted():
        return True
    return not (model.get_text_feature_indices() or model.get_embedding_feature_indices())


def read(model: Any) -> Source:
    """Read a fitted model, through its JSON form: nothing else gives exact borders and counts."""
    if not model.is_fitted():
        raise not_fitted(model)
    if not is_additive(model):
        raise not_additive("This CatBoost model", "it has text or embedding features")
    with tempfile.TemporaryDirectory() as folder, reading("This CatBoost model"):
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        forest = read_json(json.loads(path.read_bytes()))
    hashed = forest.inputs.level_numbers()

    def predict(rows: NDArray[np.float64]) -> Any:
        table: NDArray[Any] = rows.astype(object) if hashed else rows
        for index in hashed:
            table[:, index] = [text_with_hash(int(number)) for number in rows[:, index]]
        raw = model.predict(table, prediction_type="RawFormulaVal", thread_count=1)
        # A class that was declared but never seen has no output, and scores minus infinity.
        return raw[:, raw[0] > -np.inf] if raw.ndim == 2 else raw

    return Source(forest, predict)


def read_json(document: dict[str, Any]) -> Forest:
    """Read a model saved as JSON."""
    inputs, splits = read_features(document)
    if "oblivious_trees" in document:
        nodes = _symmetric(document["oblivious_trees"] or [], splits)
    else:
        nodes = _nested(document["trees"], splits)
    n_outputs = nodes.value.shape[1]
    scale, bias = document.get("scale_and_bias", (1, 0))
    if len(nodes.split):
        bias = np.broadcast_to(bias or 0.0, n_outputs)

    # A leaf's index, -1, picks a harmless last entry.
    column, code = np.append(splits.column, 0), np.append(splits.code, -1)
    threshold = np.append(_routing.float32_at_most(splits.border), 0)
    one_hot = code[nodes.split] >= 0
    n_codes = code.max() + 1
    return Forest(
        n_columns=inputs.n_columns,
        tree_start=nodes.tree_start,
        left=np.where(one_hot, nodes.if_true, nodes.if_false),
        right=np.where(one_hot, nodes.if_false, nodes.if_true),
        column=column[nodes.split],
        threshold=threshold[nodes.split],
        split_flags=np.append(splits.missing_left, False)[nodes.split],
        category_set=code[nodes.split],  # set c holds the code c alone
        cover=nodes.cover,
        value=nodes.value * scale,
        base=bias,
        inputs=inputs,
        **_routing.sets_of_codes(np.arange(n_codes), np.ones(n_codes, int)),
        **_output(document.get("model_info") or {}, n_outputs),
    )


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


def _symmetric(trees: list[dict[str, Any]], splits: Splits) -> _Nodes:
    """Expand oblivious trees in heap order. The last split is the root, as in CatBoost's SHAP."""
    listed = [tree["splits"] or [] for tree in trees]
    index = _split_indices(list(chain.from_iterable(listed)), splits)
    n_leaves = [2 ** min(len(own), 62) for own in listed]
    width = len(trees[0]["leaf_values"]) // n_leaves[0] if trees else 1
    for tree, count in zip(trees, n_leaves, strict=True):
        fits = len(tree["leaf_weights"]) == count and len(tree["leaf_values"]) == count * width
        require(fits and width, "a tree has a wrong number of leaves")

    depths = np.array([len(own) for own in listed], np.int64)
    split_end = np.cumsum(depths)
    tree_start = _routing.offsets_of(2 * np.array(n_leaves, np.int64) - 1)
    split, if_false = np.full((2, tree_start[-1]), -1)
    cover, value = np.zeros(tree_start[-1]), np.zeros((tree_start[-1], width))
    for depth in np.unique(depths).tolist():
        chosen, n_splits = np.flatnonzero(depths == depth), 2**depth - 1
        inner, leaves = np.split(
            tree_start[chosen, None] + np.arange(2 * n_splits + 1), [n_splits], 1
        )
        level = np.repeat(np.arange(depth), 2 ** np.arange(depth))
        split[inner] = index[split_end[chosen, None] - 1 - level]
        if_false[inner] = 2 * np.arange(n_splits) + 1
        values = np.array([trees[tree]["leaf_values"] for tree in chosen], np.float64)
        value[leaves] = values.reshape(*leaves.shape, width)
        covers = [np.array([trees[tree]["leaf_weights"] for tree in chosen], np.float64)]
        for _ in range(depth):
            covers.insert(0, covers[0][:, ::2] + covers[0][:, 1::2])
        cover[np.hstack([inner, leaves])] = np.hstack(covers)
    return _Nodes(tree_start, split, if_false, if_false + 1, cover, value)


def _nested(trees: list[dict[str, Any]], splits: Splits) -> _Nodes:
    """Flatten the trees of the other growth policies, level by level."""
    nodes, if_false, covers, sizes = [], [], [], []
    for root in trees:
        queue, first_child = [root], []
        for node in queue:
            first_child.append(len(queue) if "split" in node else -1)
            if "split" in node:
                queue += node["left"], node["right"]
        cover = [0.0] * len(queue)
        for at in reversed(range(len(queue))):
            child = first_child[at]
            cover[at] = queue[at]["weight"] if child < 0 else cover[child] + cover[child + 1]
        nodes += queue
        if_false += first_child
        covers += cover
        sizes.append(len(queue))
    children = np.array(if_false, np.int64)
    split = np.full(len(nodes), -1)
    split[children >= 0] = _split_indices([n["split"] for n in nodes if "split" in n], splits)
    values = np.array([node["value"] for node in nodes if "split" not in node], np.float64)
    value = np.zeros((len(nodes), values[:1].size or 1))
    value[children < 0] = values.reshape(-1, value.shape[1])
    tree_start = _routing.offsets_of(sizes)
    return _Nodes(tree_start, split, children, children + 1, np.array(covers, np.float64), value)


def _output(info: dict[str, Any], n_outputs: int) -> dict[str, Any]:
    def entry(key: str) -> Any:
        found = info.get(key) or {}
        return json.loads(found) if isinstance(found, str) else found

    labels = entry("class_params") or entry("multiclass_params")
    loss = entry("params").get("loss_function") or entry("loss_function")
    default: Link = "identity" if not labels else "softmax" if n_outputs > 1 else "logistic"
    link, unit = _LOSSES.get(loss.get("type"), (default, None))
    classes = labels.get("class_to_label")
    if labels.get("class_names"):
        classes = [labels["class_names"][int(place)] for place in classes]
    if classes and labels.get("class_label_type") == "Float":
        classes = [float(label) for label in classes]
    return {"link": link, "unit": unit, "classes": classes or None}
