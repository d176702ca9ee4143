"""XGBoost: wrappers, boosters, and models saved as JSON or UBJSON."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import CODES_FLOAT32, MARKER_IS_MISSING, Forest, Link
from pyshap._inputs import CodedInputs, Inputs
from pyshap._ubjson import Columns, loads
from pyshap.importers import _routing
from pyshap.importers._source import Source, is_a, not_additive, not_fitted, reading, require

_NODE_FIELDS = (
    *("left_children", "right_children", "split_indices", "split_conditions"),
    *("default_left", "sum_hessian", "split_type"),
)
_FIELDS = (
    *_NODE_FIELDS,
    *("base_weights", "leaf_weights"),
    *("categories", "categories_nodes", "categories_segments", "categories_sizes"),
)

# Objective: its link, and the unit of its margin where the link does not tell.
_OBJECTIVES: dict[str, tuple[Link | None, str | None]] = {
    "binary:hinge": (None, None),
    "binary:logistic": ("logistic", None),
    "binary:logitraw": ("identity", "log-odds"),
    "count:poisson": ("exp", None),
    "multi:softmax": ("softmax", None),
    "multi:softprob": ("softmax", None),
    "rank:map": ("identity", "score"),
    "rank:ndcg": ("identity", "score"),
    "rank:pairwise": ("identity", "score"),
    "reg:absoluteerror": ("identity", None),
    "reg:expectileerror": ("identity", None),
    "reg:gamma": ("exp", None),
    "reg:linear": ("identity", None),
    "reg:logistic": ("logistic", None),
    "reg:pseudohubererror": ("identity", None),
    "reg:quantileerror": ("identity", None),
    "reg:squarederror": ("identity", None),
    "reg:squaredlogerror": ("identity", None),
    "reg:tweedie": ("exp", None),
    "survival:aft": ("exp", None),
    "survival:cox": ("exp", None),
}
_SMALLEST_STEP = np.float32(1e-6)  # XGBoost's kRtEps


class _Joined(NamedTuple):
    """One array field of all trees, end to end, and the length of each tree's part."""

    values: NDArray[Any]
    sizes: NDArray[np.int64]

    @classmethod
    def of(cls, parts: Sequence[Any]) -> "_Joined":
        filled = [part for part in parts if len(part)]
        values = np.concatenate(filled) if filled else np.zeros(0, np.int64)
        require(values.ndim == 1 and values.dtype.kind in "biuf", "an array holds no numbers")
        return cls(values, np.array([len(part) for part in parts], np.int64))


def accepts(model: object) -> bool:
    """Tell whether this is an XGBoost model."""
    return is_a(model, "xgboost", "Booster", "XGBModel")


def is_additive(model: Any) -> bool:
    """Tell whether the model has trees, not a linear booster."""
    booster = model if is_a(model, "xgboost", "Booster") else getattr(model, "_Booster", None)
    if booster is None:
        return bool(model.booster != "gblinear")
    try:
        config = json.loads(_on_one_thread(booster.save_config))
    except ValueError:
        return True  # it is empty, as `read` will say
    return bool(config["learner"]["gradient_booster"]["name"] != "gblinear")


def read(model: Any) -> Source:
    """Read the trees that the model's own ``predict`` uses."""
    is_wrapper = is_a(model, "xgboost", "XGBModel")
    if is_wrapper and not model.__sklearn_is_fitted__():
        raise not_fitted(model)
    booster = model.get_booster() if is_wrapper else model
    try:
        saved = bytes(_on_one_thread(booster.save_raw, "ubj"))
    except ValueError as error:
        raise not_fitted(model) from error
    missing = model.missing if is_wrapper and model.missing is not None else np.nan
    classes = model.classes_ if is_a(model, "xgboost", "XGBClassifier") else None
    with reading("This XGBoost model"):
        learner = loads(saved, "trees")["learner"]
        forest = _forest(learner, is_wrapper, missing, classes)
    if not forest.n_trees:
        raise not_fitted(model)

    def predict(rows: NDArray[np.float64]) -> Any:
        rounds = getattr(model, "best_iteration", -1) + 1 if is_wrapper else 0
        twin, settings = booster, json.loads(booster.save_config())["learner"]["generic_param"]
        if int(settings["nthread"]) > 1 or settings.get("device") != "cpu":
            # A slice is a copy whose settings we may change. Old DART boosters break in it.
            twin = booster.copy() if learner["gradient_booster"]["name"] == "dart" else booster[:]
            twin.set_param({"nthread": 1, "device": "cpu"})
        return twin.inplace_predict(
            rows,
            iteration_range=(0, rounds),
            predict_type="margin",
            missing=missing,
            validate_features=False,
        )

    return Source(forest, partial(_on_one_thread, predict), float(np.finfo(np.float32).eps))


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call XGBoost from a new thread, whose OpenMP state is its own.

    Even saving a model starts OpenMP's threads, which hangs in a forked process, and a limit set
    on the caller's thread could not be undone.
    """
    import xgboost

    outcome: list[Any] = []

    def call() -> None:
        try:
            if "nthread" in xgboost.get_config():
                xgboost.set_config(nthread=1)
            outcome.append(function(*arguments))
        except BaseException as error:
            outcome.append(error)

    # An executor would add 70 microseconds, a tenth of a small model's import.
    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    if isinstance(outcome[0], BaseException):
        raise outcome.pop()
    return outcome[0]


def read_ubjson(data: bytes) -> Forest:
    """Read a model saved as UBJSON."""
    return read_json(loads(data, "trees"))


def read_json(document: dict[str, Any]) -> Forest:
    """Read a model saved as JSON."""
    learner = document["learner"]
    return _forest(learner, "scikit_learn" in learner.get("attributes", {}), np.nan, None)


def _joined_fields(trees: Any) -> dict[str, _Joined]:
    if not trees:
        return dict.fromkeys(_NODE_FIELDS, _Joined.of([]))
    if isinstance(trees, Columns):
        return {field: _Joined(*trees.join(field)) for field in _FIELDS if field in trees}
    present = [field for field in _FIELDS if any(field in tree for tree in trees)]
    return {field: _Joined.of([tree.get(field, ()) for tree in trees]) for field in present}


def _tree_model(learner: dict[str, Any]) -> Any:
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise not_additive("This XGBoost model", "its booster is gblinear")
    return booster.get("gbtree", booster)["model"]  # older releases nest the trees of DART


def _forest(learner: dict[str, Any], is_wrapper: bool, missing: float, classes: Any) -> Forest:
    model, sizes = _tree_model(learner), learner["learner_model_param"]
    n_columns = int(sizes["num_feature"])
    n_outputs = max(int(sizes["num_class"]), int(sizes.get("num_target", 1)), 1)
    trees = _joined_fields(model["trees"])
    tree_sizes = trees["left_children"].sizes
    n_trees = int(model["gbtree_model_param"]["num_trees"])
    require(len(tree_sizes) == n_trees, f"it holds {len(tree_sizes)} of its {n_trees} trees")
    for field in _NODE_FIELDS:
        if field in trees:
            require(np.array_equal(trees[field].sizes, tree_sizes), f"{field} has a wrong length")

    if "sum_hessian" not in trees and "base_weights" in trees and n_outputs > 1:
        raise InvalidModelError(
            "This XGBoost model has vector leaves without the training weight of each node, "
            "which SHAP values of trees need. Train it with XGBoost 3.2 or newer."
        )
    value: NDArray[Any] = _leaf_values(trees, n_outputs)
    weights = model.get("weight_drop", learner["gradient_booster"].get("weight_drop", ()))
    if len(weights):
        value = value * np.repeat(np.float32(weights), tree_sizes).astype(np.float64)[:, None]
    forest = Forest(
        n_columns=n_columns,
        tree_start=_routing.offsets_of(tree_sizes),
        tree_output=model["tree_info"],
        tree_round=_rounds(model, n_trees, n_outputs),
        cover=_float32(trees["sum_hessian"]),
        value=value,
        classes=classes,
        margin_replaces_base=True,
        inputs=_inputs(learner, model, n_columns),
        copy=False,
        **_splits(trees, missing),
        **_output(learner["objective"]["name"], sizes["base_score"], n_outputs),
    )
    # A wrapper's predict stops at the best round; a booster's does not.
    best = learner.get("attributes", {}).get("best_iteration")
    return forest.first_rounds(int(best) + 1) if is_wrapper and best is not None else forest


def _float32(field: _Joined) -> NDArray[np.float32]:
    # JSON holds the shortest decimals that give these float32 numbers back.
    return field.values.astype(np.float32, copy=False)


def _rounds(model: dict[str, Any], n_trees: int, n_outputs: int) -> NDArray[np.int64]:
    if "iteration_indptr" in model:
        return np.searchsorted(model["iteration_indptr"], np.arange(n_trees), "right") - 1
    parallel = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    return np.arange(n_trees) // (parallel * n_outputs)


def _leaf_values(trees: dict[str, _Joined], n_outputs: int) -> NDArray[np.float32]:
    left = trees["left_children"]
    weights = trees.get("base_weights", left)
    if np.array_equal(weights.sizes, left.sizes) and "leaf_weights" not in trees:
        return _float32(trees["split_conditions"])[:, None]
    if "leaf_weights" not in trees:
        require(np.array_equal(weights.sizes, left.sizes * n_outputs), "a leaf has a wrong width")
        return _float32(weights).reshape(-1, n_outputs)
    # A vector leaf's right child is its row among its tree's leaf weights.
    weights, leaves = trees["leaf_weights"], left.values == -1
    n_rows, rest = np.divmod(weights.sizes, n_outputs)
    row = trees["right_children"].values[leaves]
    owner = np.repeat(np.arange(len(n_rows)), left.sizes)[leaves]
    fits = not rest.any() and ((row >= 0) & (row < n_rows[owner])).all()
    require(fits and len(leaves) <= 4 * n_rows.sum(), "a leaf has no weights")
    value = np.zeros((len(leaves), n_outputs), np.float32)
    first_row = _routing.offsets_of(n_rows)[owner]
    value[leaves] = _float32(weights).reshape(-1, n_outputs)[first_row + row]
    return value


def _splits(trees: dict[str, _Joined], missing: float) -> dict[str, Any]:
    left, right = trees["left_children"].values, trees["right_children"].values
    condition = _float32(trees["split_conditions"])
    threshold = _routing.float32_below(condition)
    arrays: dict[str, Any] = {"code_flags": CODES_FLOAT32}

    # Nothing is below minus infinity, and a category set names the rows that go right:
    # both are our own form with the children exchanged.
    exchanged = condition == -np.inf
    threshold[exchanged] = np.inf
    if "split_type" in trees and trees["split_type"].values.any():
        require(trees["split_type"].values.max() == 1, "a split is of an unknown type")
        arrays |= _category_sets(trees)
        exchanged |= arrays["category_set"] >= 0
    exchanged &= left != -1
    flags = ((trees["default_left"].values != 0) ^ exchanged).view(np.uint8)
    if exchanged.any():
        require((right[exchanged] >= 0).all(), "a split lacks a child")
        left, right = np.where(exchanged, right, left), np.where(exchanged, left, right)

    if not np.isnan(missing):
        marker = np.array([missing], np.float32)
        below = _routing.float32_below(marker)[0]
        arrays["marker_low"] = np.nextafter(below, np.inf) if marker[0] > -np.inf else -np.inf
        arrays["marker_high"] = _routing.float32_at_most(marker)[0]
        flags |= MARKER_IS_MISSING
    column = trees["split_indices"].values
    return arrays | {
        "left": left,
        "right": right,
        "column": column,
        "threshold": threshold,
        "split_flags": flags,
    }


def _category_sets(trees: dict[str, _Joined]) -> dict[str, Any]:
    codes, nodes, kinds = trees["categories"], trees["categories_nodes"], trees["split_type"]
    begin, size = trees["categories_segments"].values, trees["categories_sizes"].values
    owner = np.repeat(np.arange(len(nodes.sizes)), nodes.sizes)
    available = codes.sizes[owner]
    fits = (begin >= 0) & (size >= 0) & (begin <= available) & (size <= available - begin)
    require(fits.all() and size.sum() <= len(codes.values), "a category set is out of range")
    is_categorical = kinds.values == 1
    listed = _routing.offsets_of(kinds.sizes)[owner] + nodes.values
    require(np.array_equal(listed, np.flatnonzero(is_categorical)), "a split has no category set")
    in_range = codes.values.min(initial=0) >= 0 and codes.values.max(initial=0) < 2**24
    require(in_range, "a category is out of range")
    starts = _routing.offsets_of(codes.sizes)[owner] + begin
    return {
        "category_set": _routing.number_sets(is_categorical),
        **_routing.sets_of_codes(codes.values, starts, size),
    }


def _output(objective: str, base_score: str, n_outputs: int) -> dict[str, Any]:
    if objective not in _OBJECTIVES:
        raise InvalidModelError(
            f"pyshap does not know XGBoost's objective {objective!r}. "
            "pyshap.Explainer(model.predict, background) samples any model."
        )
    link, unit = _OBJECTIVES[objective]
    base = np.array(base_score.strip("[]").split(","), np.float32)
    require(len(base) in (1, n_outputs), f"it has {len(base)} base scores for {n_outputs} outputs")
    require(n_outputs <= _routing.MAX_OUTPUTS, f"it has {n_outputs} outputs")
    # The stored score is a response. XGBoost turns it into a margin in float32.
    if link == "logistic":
        base = -np.log(1 / np.clip(base, _SMALLEST_STEP, 1 - _SMALLEST_STEP) - 1)
    elif link == "exp":
        base = np.log(base)
    elif objective == "reg:expectileerror" and n_outputs > 1:
        # Each further expectile is the one before plus the softplus of its own margin.
        gap = np.maximum(np.diff(base) - _SMALLEST_STEP, _SMALLEST_STEP)
        base[1:] = gap + np.log(-np.expm1(-gap))
        link = None
    elif objective == "reg:quantileerror" and n_outputs > 1:
        link = None  # predict sorts the quantiles of each row
    return {"base": np.broadcast_to(base, n_outputs), "link": link, "unit": unit}


def _inputs(learner: dict[str, Any], model: dict[str, Any], n_columns: int) -> Inputs:
    stored = model.get("cats", {}).get("enc", [])
    levels = {index: _levels(entry) for index, entry in enumerate(stored) if len(entry["values"])}
    return CodedInputs(
        n_columns,
        names=learner.get("feature_names") or None,
        levels=levels,
        own_codes=not levels,
        refuses_unseen=True,
        absent_is_missing=True,
    )


def _levels(entry: dict[str, Any]) -> list[Any]:
    values = np.asarray(entry["values"])
    if "offsets" not in entry:
        return list(values.tolist())
    text = values.astype(np.uint8).tobytes()
    return [text[begin:end].decode(errors="replace") for begin, end in pairwise(entry["offsets"])]
