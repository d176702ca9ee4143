"""Seeded tables and fitted models for the benchmarks."""

import functools
import hashlib
import os
from pathlib import Path

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse
import sklearn
import xgboost
from sklearn import ensemble

from pyshap.demo import load_heart

TRAINING_ROWS = 20_000
# Fitting takes longer than most races, so models are kept under the ignored build folder.
_CACHE = Path(os.environ.get("PYSHAP_BENCH_CACHE", Path(__file__).parents[1] / "build" / "models"))
_VERSIONS = "-".join(library.__version__ for library in (catboost, lightgbm, sklearn, xgboost))
_SOURCE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]


def dense(columns, rows=TRAINING_ROWS):
    """Return normal columns that all matter, less and less, with a few interactions and noise."""
    rng = np.random.default_rng(columns)
    X = rng.normal(size=(rows, columns)).astype(np.float32).astype(np.float64)
    y = X @ np.arange(1, columns + 1) ** -0.5 + rng.normal(0, 0.5, rows)
    return X, y + np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 2] * X[:, 3] + np.abs(X[:, 4]) * X[:, -1]


def _sparse():
    rng = np.random.default_rng(0)
    X = scipy.sparse.random(5000, 1000, 0.02, format="csr", random_state=0, dtype=np.float32)
    return X, X @ rng.normal(size=1000)


def _levels():
    X, y = dense(6)
    X, rng = pd.DataFrame(X).add_prefix("number_"), np.random.default_rng(1)
    for name in ("shop", "street"):
        codes = rng.integers(0, 1000, len(X))
        X[name] = pd.Categorical.from_codes(codes, [f"{name} {code}" for code in range(1000)])
        y = y + rng.normal(size=1000)[codes]
    return X, y


def _real(path):
    frame = pd.read_csv(path)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    text = X.select_dtypes(exclude="number").columns
    if text.empty:
        return X.to_numpy(), y.to_numpy()
    return X.astype(dict.fromkeys(text, "category")), (y == ">50K").to_numpy(float)


@functools.cache
def table(name, folder=None):
    """Return X and y: "dense<columns>", "sparse", "levels", or a real set from `folder`."""
    if name.startswith("dense"):
        columns = int(name.removeprefix("dense"))
        return dense(columns, TRAINING_ROWS if columns < 1000 else 2000)
    if name == "heart":
        return load_heart()[:2]
    if name == "adult_codes":  # for peers that take no category columns
        X, y = table("adult", folder)
        codes = {key: X[key].cat.codes.replace(-1, np.nan) for key in X.select_dtypes("category")}
        return X.assign(**codes).to_numpy(float), y
    files = {"adult": "adult.csv.gz", "california": "california_housing.csv.gz"}
    return (
        _real(Path(folder, files[name]))
        if name in files
        else {"sparse": _sparse, "levels": _levels}[name]()
    )


def take(X, rows, start=0):
    """Return that many rows, repeating the table if it is shorter."""
    picks = np.arange(start, start + rows) % X.shape[0]
    return X.iloc[picks].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[picks]


def _xgboost(trees, depth, kind=xgboost.XGBRegressor):
    return kind(
        n_estimators=trees, max_depth=depth, learning_rate=0.1, enable_categorical=True, n_jobs=1
    )


def _lightgbm(trees, leaves, kind=lightgbm.LGBMRegressor):
    return kind(n_estimators=trees, num_leaves=leaves, n_jobs=1, verbose=-1)


def _catboost(trees, depth):
    quiet = {"verbose": False, "allow_writing_files": False}
    return catboost.CatBoostRegressor(iterations=trees, depth=depth, thread_count=1, **quiet)


# Each name: the unfitted model, and the number of classes to cut the target into.
MODELS = {
    "XGBoost 200 x depth 6": (_xgboost(200, 6), 0),
    "XGBoost 50 x depth 10": (_xgboost(50, 10), 0),
    "XGBoost 20 x depth 3": (_xgboost(20, 3), 0),
    "XGBoost 500 stumps": (_xgboost(500, 1), 0),
    "XGBoost 5,000 x depth 4": (_xgboost(5000, 4), 0),
    "XGBoost binary 200 x depth 6": (_xgboost(200, 6, xgboost.XGBClassifier), 2),
    "XGBoost binary 100 x depth 4": (_xgboost(100, 4, xgboost.XGBClassifier), 2),
    "XGBoost 3 classes 60 x depth 5": (_xgboost(60, 5, xgboost.XGBClassifier), 3),
    "LightGBM 200 x 31 leaves": (_lightgbm(200, 31), 0),
    "LightGBM 50 x 255 leaves": (_lightgbm(50, 255), 0),
    "LightGBM 20 classes 30 x 31 leaves": (_lightgbm(30, 31, lightgbm.LGBMClassifier), 20),
    "CatBoost 300 x depth 6": (_catboost(300, 6), 0),
    "CatBoost 100 x depth 10": (_catboost(100, 10), 0),
    "forest of 5 full trees": (ensemble.RandomForestRegressor(5, random_state=0), 0),
    "forest of 5 full trees, 20 classes": (ensemble.RandomForestClassifier(5, random_state=0), 20),
}


@functools.cache
def model(name, data="dense30", folder=None):
    """Return the model of that name, fitted on that table."""
    path = _CACHE / f"{_VERSIONS}-{_SOURCE}" / f"{name} on {data}.joblib"
    if not path.exists():
        unfitted, classes = MODELS[name]
        X, y = table(data, folder)
        if classes and len(np.unique(y)) > classes:
            y = np.digitize(y, np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]))
        path.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(sklearn.clone(unfitted).fit(X, y), path)
    return joblib.load(path)
