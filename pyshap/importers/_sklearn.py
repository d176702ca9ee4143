"""scikit-learn's trees, forests, gradient boosting, AdaBoost and isolation forests."""

import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._forest import Forest, Link
from pyshap.importers import _routing
from pyshap.importers._sklearn_trees import allows_missing, forest_of, inputs_of, joined, own_output
from pyshap.importers._source import Source, is_a, not_additive, not_fitted

_LINKS: dict[str, tuple[Link, float]] = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exp", 1),
    "LogitLink": ("logistic", 1),
    "HalfLogitLink": ("logistic", 2),
    "MultinomialLogit": ("softmax", 1),
}
_AVERAGING_RELEASES = (1, 4), (1, 10)  # the first and the last; see _only_averages


def accepts(model: object) -> bool:
    """Tell whether this is one of the models that this file reads."""
    return is_a(model, "sklearn", *_READERS)


def is_additive(model: Any) -> bool:
    """Tell whether a sum of trees gives the model's raw output."""
    return _obstacle(model) is None


def read(model: Any) -> Source:
    """Read a fitted model."""
    if not any(hasattr(model, fitted) for fitted in ("tree_", "estimators_", "_predictors")):
        raise not_fitted(model)
    if obstacle := _obstacle(model):
        raise not_additive(f"This {type(model).__name__}", obstacle)
    return next(reader for name, reader in _READERS.items() if is_a(model, "sklearn", name))(model)


def _obstacle(model: Any) -> str | None:
    if is_a(model, "sklearn", "BaseGradientBoosting"):
        start: Any = getattr(model, "init_", "zero")
        constant = is_a(start, "sklearn", "DummyRegressor", "DummyClassifier")
        if start != "zero" and (not constant or start.strategy == "stratified"):
            return "it starts from the prediction of another estimator (init)"
    elif is_a(model, "sklearn", "AdaBoostClassifier"):
        if getattr(model, "algorithm", None) == "SAMME.R":
            return "it uses the algorithm SAMME.R"
        for member in getattr(model, "estimators_", ()):
            if not is_a(member, "sklearn", "BaseDecisionTree"):
                return f"it boosts the votes of a {type(member).__name__}"
            if getattr(member, "_categorical_encoder", None) is not None:
                return "each of its trees encodes categories in its own way"
    return None


def _read_forest(model: Any) -> Source:
    """Read a single tree, or the mean of several."""
    members = getattr(model, "estimators_", [model])
    trees = [member.tree_ for member in members]
    encoder = getattr(model, "_categorical_encoder", None)
    inputs = inputs_of(model, encoder, allows_missing=allows_missing(members[0]))
    value = joined(trees, "value")  # (nodes, targets, classes)
    method, description = "predict", {}
    if hasattr(model, "classes_"):
        if abs(value[0, 0].sum() - 1) > 1e-5:  # counts, before scikit-learn 1.4
            value /= np.maximum(value.sum(axis=2, keepdims=True), np.finfo(float).tiny)
        method, description = "predict_proba", _classes(model)
    value = _side_by_side(model, value)
    value /= len(trees)
    forest = forest_of(trees, value, inputs, averaged=True, **description)
    if inputs.levels or not _only_averages(model, members, method):
        return Source(forest, own_output(model, method, inputs))

    def predict(rows: NDArray[np.float64]) -> Any:
        narrow = rows.astype(np.float32)
        mean = sum(tree.predict(narrow) for tree in trees) / len(trees)
        return _side_by_side(model, np.reshape(mean, (len(rows), model.n_outputs_, -1)))

    return Source(forest, predict)


def _classes(model: Any) -> dict[str, Any]:
    if model.n_outputs_ == 1:
        return {"unit": "probability", "classes": model.classes_}
    names = [f"{target}: {label}" for target, own in enumerate(model.classes_) for label in own]
    return {"unit": "probability", "output_names": names}


def _side_by_side(model: Any, value: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn (rows, targets, classes) into (rows, outputs). Targets may differ in classes."""
    if model.n_outputs_ == 1 or value.shape[2] == 1:
        return value.reshape(len(value), -1)
    return np.hstack([value[:, target, : len(own)] for target, own in enumerate(model.classes_)])


def _only_averages(model: Any, members: list[Any], method: str) -> bool:
    """Tell whether the method is known to be the mean of each ``tree_.predict`` of float32 rows.

    The check can then skip scikit-learn's validation and dispatch, which take several times as
    long as the whole import.
    """
    release = tuple(map(int, re.findall(r"\d+", sys.modules["sklearn"].__version__)[:2]))
    return _AVERAGING_RELEASES[0] <= release <= _AVERAGING_RELEASES[1] and all(
        type(own).__module__.startswith("sklearn.") and method not in vars(own)
        for own in (model, *members)
    )


def _boosting_rounds(model: Any, n_trees: int, n_outputs: int) -> dict[str, Any]:
    link, scale = _LINKS.get(type(model._loss.link).__name__, (None, 1))
    tree_round, tree_output = np.divmod(np.arange(n_trees), n_outputs)
    return {
        "tree_round": tree_round,
        "tree_output": tree_output,
        "link": link,
        "link_scale": scale,
        "classes": getattr(model, "classes_", None),
    }


def _read_gradient_boosting(model: Any) -> Source:
    trees = [member.tree_ for member in model.estimators_.ravel()]
    inputs = inputs_of(model, allows_missing=allows_missing(model))
    forest = forest_of(
        trees,
        model.learning_rate * joined(trees, "value")[:, 0],
        inputs,
        base=model._raw_predict_init(np.zeros((1, inputs.n_inputs), np.float32))[0],
        **_boosting_rounds(model, len(trees), model.estimators_.shape[1]),
    )
    method = "decision_function" if hasattr(model, "classes_") else "predict"
    return Source(forest, own_output(model, method, inputs))


def _read_hist_gradient_boosting(model: Any) -> Source:
    trees = [tree for one_round in model._predictors for tree in one_round]
    # Joining the bytes skips numpy's slow search for a common record type.
    nodes = np.frombuffer(b"".join([tree.nodes.tobytes() for tree in trees]), trees[0].nodes.dtype)
    sizes = [len(tree.nodes) for tree in trees]
    column, sets, encoder = nodes["feature_idx"], {}, None
    if getattr(model, "_preprocessor", None) is not None:
        encoder = model._preprocessor.named_transformers_["encoder"]
        # The trees count the category columns first.
        column = np.argsort(~model.is_categorical_, kind="stable")[column]
    if nodes["is_categorical"].any():
        words = [tree.raw_left_cat_bitsets for tree in trees]
        start = _routing.offsets_of([len(own) for own in words])
        index = np.repeat(start[:-1], sizes) + nodes["bitset_idx"]
        sets = {
            "category_set": np.where(nodes["is_categorical"], index, -1),
            "set_start": np.arange(start[-1] + 1) * words[0].shape[1],
            "set_words": np.concatenate(words).ravel(),
        }
    inputs = inputs_of(model, encoder)
    forest = Forest(
        n_columns=inputs.n_inputs,
        tree_start=_routing.offsets_of(sizes),
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        right=nodes["right"],
        column=column,
        threshold=nodes["num_threshold"],
        split_flags=nodes["missing_go_to_left"] != 0,
        cover=nodes["count"],
        value=nodes["value"],
        base=model._baseline_prediction.ravel(),
        inputs=inputs,
        base_is_array=True,
        **sets,
        **_boosting_rounds(model, len(trees), model.n_trees_per_iteration_),
    )
    return Source(forest, own_output(model, "_raw_predict", inputs, n_threads=1))


def _read_ada_boost(model: Any) -> Source:
    """Read SAMME: a tree adds its weight to the class it votes for and takes it from the rest."""
    trees = [member.tree_ for member in model.estimators_]
    n_classes = len(model.classes_)
    weights = model.estimator_weights_[: len(trees)] / model.estimator_weights_.sum()
    votes = joined(trees, "value")[:, 0].argmax(axis=1)[:, None] == np.arange(n_classes)
    value = np.where(votes, 1, -1 / (n_classes - 1)) if n_classes > 1 else np.zeros(votes.shape)
    value *= np.repeat(weights, [tree.node_count for tree in trees])[:, None]
    inputs = inputs_of(model, allows_missing=allows_missing(model))
    forest = forest_of(
        trees,
        value[:, 1] - value[:, 0] if n_classes == 2 else value,
        inputs,
        link="logistic" if n_classes == 2 else "softmax",
        link_scale=1 / max(n_classes - 1, 1),
        classes=model.classes_,
    )
    return Source(forest, own_output(model, "decision_function", inputs))


def _expected_path_length(n_rows: NDArray[Any]) -> NDArray[np.float64]:
    """Return c(n) of Liu, Ting and Zhou, "Isolation Forest" (2008)."""
    many = np.maximum(n_rows, 3)
    lengths = 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many
    return np.asarray(np.where(n_rows > 2, lengths, n_rows == 2))


def _read_isolation_forest(model: Any) -> Source:
    """Read the mean path length, of which ``score_samples`` is a rising function."""
    trees = [member.tree_ for member in model.estimators_]
    depth = np.concatenate([tree.compute_node_depths() for tree in trees]) - 1
    length = depth + _expected_path_length(joined(trees, "n_node_samples"))
    inputs = inputs_of(model, allows_missing=allows_missing(model))
    subsets = model.estimators_features_
    forest = forest_of(
        trees,
        length / len(trees),
        inputs,
        subsets if len(subsets[0]) != inputs.n_inputs else (),
        link=None,
        unit="path length",
        averaged=True,
    )
    score = own_output(model, "score_samples", inputs)
    typical = _expected_path_length(np.array(model.max_samples_))
    return Source(forest, lambda rows: -np.log2(-score(rows)) * typical)


_READERS: dict[str, Callable[[Any], Source]] = {
    "BaseDecisionTree": _read_forest,
    "ForestClassifier": _read_forest,
    "ForestRegressor": _read_forest,
    "BaseGradientBoosting": _read_gradient_boosting,
    "BaseHistGradientBoosting": _read_hist_gradient_boosting,
    "AdaBoostClassifier": _read_ada_boost,
    "IsolationForest": _read_isolation_forest,
}
