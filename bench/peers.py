"""The libraries in the race. Each entry builds a function from rows to values, on one thread."""

from collections.abc import Callable
from typing import NamedTuple

import catboost
import numpy as np
import pandas as pd
import xgboost

import pyshap


class Peer(NamedTuple):
    build: Callable  # (model, background, interactions) -> function of the rows, or None
    flat: bool = True  # its cost per row does not fall with more rows, so it may be timed on fewer


def _library(model):
    return type(model).__module__.partition(".")[0]


def _has_classes(model):
    return len(getattr(model, "classes_", ())) > 2


def _like_shap(explainer, interactions):
    return explainer.shap_interaction_values if interactions else explainer.shap_values


def _readable(model, X):
    """Make sparse rows dense for scikit-learn's trees, on which no peer takes them."""
    return X.toarray() if hasattr(X, "nnz") and _library(model) == "sklearn" else X


def ours(model, background, interactions):
    return _like_shap(pyshap.TreeExplainer(model, background, tol=0, n_jobs=1), interactions)


def _shap(model, background, interactions):
    import shap

    if background is None and not interactions and _library(model) == "catboost":
        return None  # it only calls CatBoost's own, and on every core
    if background is not None:
        background = shap.maskers.Independent(background, max_samples=background.shape[0])
    explain = _like_shap(shap.TreeExplainer(model, background), interactions)
    return lambda X: explain(_readable(model, X))


def _own(model, background, interactions):
    """Use the model's own library, which is also what lightshap calls."""
    library = _library(model)
    if background is not None or library == "sklearn" or (interactions and library != "xgboost"):
        return None

    def explain(X):
        if library == "xgboost":
            matrix = xgboost.DMatrix(X, enable_categorical=True, nthread=1)
            values = model.get_booster().predict(
                matrix, pred_contribs=not interactions, pred_interactions=interactions
            )
            if interactions:
                return values[:, :-1, :-1]
        elif library == "lightgbm":
            values = model.booster_.predict(X, pred_contrib=True, num_threads=1)
            values = values if isinstance(values, np.ndarray) else values.toarray()
        else:
            values = model.get_feature_importance(catboost.Pool(X), "ShapValues", thread_count=1)
        return np.moveaxis(values.reshape(X.shape[0], -1, X.shape[1] + 1)[..., :-1], 1, 2)

    return explain


def _woodelf(model, background, interactions):
    from woodelf.explainer import WoodelfExplainer

    if _has_classes(model):
        return None  # it explains only one of them

    def framed(X):
        return None if X is None else pd.DataFrame(X).rename(columns=str)

    explain = _like_shap(WoodelfExplainer(model, framed(background)), interactions)
    return lambda X: explain(framed(X), verbose=False)


def _shapiq(model, background, interactions):
    import shapiq

    if interactions or _has_classes(model):
        return None  # it explains one class at a time, and has no matrix of interactions
    game = {} if background is None else {"mode": "interventional", "reference_dataset": background}
    explainer = shapiq.TreeExplainer(model, backend="shapiq", **game)

    def explain(X):
        values = np.zeros(X.shape)
        for (column,), found in explainer.explain_X(np.asarray(_readable(model, X))).values.items():
            values[:, column] = found
        return values

    return explain


PEERS = {
    "own library": Peer(_own),
    "shap": Peer(_shap),
    "shapiq": Peer(_shapiq),
    "woodelf": Peer(_woodelf, flat=False),
}


def runner(build, model, background=None, interactions=False):
    """Return what a contest takes: a function that builds the explainer."""
    return lambda: build(model, background, interactions)


def is_flat(name, model):
    """CatBoost prepares every tree before the first row."""
    return PEERS[name].flat and (name, _library(model)) != ("own library", "catboost")
