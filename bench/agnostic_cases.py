"""The models of the model-agnostic race, and each library's call at a given budget."""

import functools
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xgboost
from answers import kept
from sklearn import datasets, ensemble, neural_network, preprocessing, svm

import pyshap
from pyshap.demo import load_heart

ROWS = 8
BACKGROUND = 100
NAMES = ["boosted13", "mlp14", "svm14", "forest30", "boosted64", "boosted100"]


class Case(NamedTuple):
    predict: Any
    rows: np.ndarray
    background: np.ndarray
    trees: Any = None  # lets TreeSHAP give the exact values


class Metered:
    """A model that counts its rows and its seconds."""

    def __init__(self, predict):
        self.predict, self.rows, self.seconds = predict, 0, 0.0

    def __call__(self, X):
        start = time.perf_counter()
        outputs = self.predict(X)
        self.seconds += time.perf_counter() - start
        self.rows += len(X)
        return outputs


def _table(name, folder):
    if name == "boosted13":
        return load_heart()[:2]
    if name == "forest30":
        return datasets.load_breast_cancer(return_X_y=True)
    if name == "boosted64":
        X, y = datasets.load_digits(return_X_y=True)
        return X, y > 4
    if name == "boosted100":
        return datasets.make_classification(3000, 100, n_informative=30, random_state=0)
    adult = pd.read_csv(Path(folder) / "adult.csv.gz", nrows=3000)
    codes = adult.apply(lambda c: c if c.dtype.kind == "i" else c.astype("category").cat.codes)
    return preprocessing.scale(codes.iloc[:, :-1]), codes.iloc[:, -1].to_numpy()


@functools.cache
def case(name, folder):
    X, y = _table(name, folder)
    order = np.random.default_rng(0).permutation(len(X))
    X, y = np.ascontiguousarray(X[order], float), np.asarray(y, int)[order]
    rows, X, y = X[:ROWS], X[ROWS:], y[ROWS:]
    if name == "mlp14":
        model = neural_network.MLPClassifier((32, 16), max_iter=150, random_state=0).fit(X, y)
        return Case(lambda Z: model.predict_proba(Z)[:, 1], rows, X[:BACKGROUND])
    if name == "svm14":
        return Case(svm.SVC().fit(X[:200], y[:200]).decision_function, rows, X[:BACKGROUND])
    if name == "forest30":
        model = ensemble.RandomForestRegressor(30, max_features="sqrt", random_state=0).fit(X, y)
        return Case(model.predict, rows, X[:BACKGROUND], model)
    model = xgboost.XGBClassifier(n_estimators=60, max_depth=6, n_jobs=1).fit(X, y)
    margin = functools.partial(model.get_booster().inplace_predict, predict_type="margin")
    return Case(margin, rows, X[:BACKGROUND], model)


def _shap_kernel(l1_reg, predict, background, rows, budget):
    import shap

    np.random.seed(0)  # noqa: NPY002  (shap samples from the global generator)
    explainer = shap.KernelExplainer(predict, background)
    return explainer.shap_values(rows, nsamples=budget, l1_reg=l1_reg, silent=True)


def _shap_permutation(predict, background, rows, budget):
    import shap

    explainer = shap.PermutationExplainer(predict, background, seed=0)
    return explainer(rows, max_evals=budget, silent=True).values


def _lightshap(method, how, predict, background, rows, budget):
    from lightshap import explain_any

    def run(model, X, iterations):
        options = {"method": method, "how": how, "tol": 1e-12, "random_state": 0, "verbose": False}
        return explain_any(model, X, background, max_iter=iterations, **options).shap_values

    # It has no budget, so count what one and two iterations cost.
    costs = []
    for iterations in (1, 2):
        meter = Metered(lambda Z: np.sin(Z.sum(axis=1)))
        run(meter, rows[:1], iterations)
        costs.append(meter.rows / len(background) - 1)
    return run(predict, rows, max(1, 1 + round((budget - costs[0]) / (costs[1] - costs[0]))))


def _shapiq(name, options, predict, background, rows, budget):
    from shapiq import approximator

    p, values = rows.shape[1], []
    for seed, x in enumerate(rows):

        def game(coalitions, x=x):
            mixed = np.where(np.atleast_2d(coalitions)[:, None], x, background).reshape(-1, p)
            return predict(mixed).reshape(-1, len(background)).mean(axis=1, dtype=float)

        method = getattr(approximator, name)(p, random_state=seed, **options)
        found = method.approximate(budget + 2, game)  # it counts the empty and the full coalition
        values.append([found[(j,)] for j in range(p)])
    return np.array(values)


PEERS = {
    "shap Kernel": functools.partial(_shap_kernel, 0),
    "shap Kernel with selection": functools.partial(_shap_kernel, "num_features(10)"),
    "shap Permutation": _shap_permutation,
    "lightshap kernel": functools.partial(_lightshap, "kernel", "h1"),
    "lightshap permutation": functools.partial(_lightshap, "permutation", "sampling"),
    "shapiq LeverageSHAP": functools.partial(_shapiq, "LeverageSHAP", {}),
    "shapiq OddSHAP": functools.partial(_shapiq, "OddSHAP", {}),
    "shapiq RegressionMSR": functools.partial(_shapiq, "RegressionMSR", {"index": "SV"}),
}


def _peers(n_features, budget):
    """Return the calls to race. PolySHAP gets third-order terms up to a quarter of the budget."""
    terms = min(budget // 4, 600)
    options = {"max_terms": terms, "max_order": 3, "pairing_trick": True}
    poly = functools.partial(_shapiq, "PolySHAP", options)
    return PEERS | ({"shapiq PolySHAP": poly} if terms > n_features + 1 else {})


@kept
def exact_values(name, folder, n_background):
    predict, rows, background, trees = case(name, folder)
    if rows.shape[1] <= 14:  # enumeration also sees the model's float32 rounding
        return pyshap.ExactExplainer(predict, background[:n_background]).shap_values(rows)
    return pyshap.TreeExplainer(trees, background[:n_background]).shap_values(rows)


@kept
def _peer_values(peer, name, folder, n_background, budget):
    predict, rows, background, _ = case(name, folder)
    try:
        return _peers(rows.shape[1], budget)[peer](predict, background[:n_background], rows, budget)
    except (ValueError, np.linalg.LinAlgError):
        return None


def peer_values(name, folder, n_background, budget):
    """Yield the name and the values of each peer that takes this budget."""
    for peer in _peers(case(name, folder).rows.shape[1], budget):
        if (values := _peer_values(peer, name, folder, n_background, budget)) is not None:
            yield peer, values
