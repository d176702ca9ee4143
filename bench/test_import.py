"""Importing models, and turning tables into a forest's columns."""

import functools

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble

from pyshap.importers import import_model

CATEGORIES = [f"level {index}" for index in range(8)]
QUIET = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}
MAKERS = {
    "xgboost": lambda n: xgboost.XGBRegressor(n_estimators=n, n_jobs=1, enable_categorical=True),
    "lightgbm": lambda n: lightgbm.LGBMRegressor(n_estimators=n, n_jobs=1, verbose=-1),
    "catboost": lambda n: catboost.CatBoostRegressor(iterations=n * 3 // 2, **QUIET),
    "histogram": lambda n: ensemble.HistGradientBoostingRegressor(max_iter=n),
    "forest": lambda n: ensemble.RandomForestRegressor(max(n // 40, 1), max_features=5),
}


@functools.cache
def table(with_levels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(10_000, 30))).add_prefix("number ")
    y = X @ rng.normal(size=30) + X.iloc[:, 0] * X.iloc[:, 1]
    if not with_levels:
        return X, y
    X = X.iloc[:, :6].copy()
    for name in CATEGORIES:
        codes = rng.integers(0, 12, len(X))
        X[name] = pd.Categorical.from_codes(codes, [f"kind {code}" for code in range(12)])
        y = y + 3 * rng.normal(size=12)[codes]
    return X, y


@functools.cache
def fitted(library, rounds, with_levels=False):
    options = {"cat_features": CATEGORIES} if with_levels and library == "catboost" else {}
    return MAKERS[library](rounds).fit(*table(with_levels), **options)


@pytest.mark.parametrize("rounds", [10, 200])
@pytest.mark.parametrize("library", MAKERS)
def test_import(benchmark, library, rounds):
    benchmark(import_model, fitted(library, rounds))


@pytest.mark.parametrize("library", MAKERS)
def test_shap_constructor(benchmark, library):
    benchmark(pytest.importorskip("shap").TreeExplainer, fitted(library, 200))


@pytest.mark.parametrize(
    "name", ["xgboost.json", "xgboost.ubj", "lightgbm.txt", "catboost.json", "catboost.cbm"]
)
def test_import_file(benchmark, name, tmp_path):
    library, suffix = name.split(".")
    model, options = fitted(library, 200), {"format": suffix} if library == "catboost" else {}
    getattr(model, "booster_", model).save_model(str(tmp_path / name), **options)
    benchmark(import_model, tmp_path / name)


@pytest.mark.parametrize("rows", ["dict", 1, 10_000])
@pytest.mark.parametrize("with_levels", [False, True], ids=["numbers", "levels"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost", "histogram"])
def test_encode(benchmark, library, with_levels, rows):
    X, _ = table(with_levels)
    inputs = import_model(fitted(library, 200, with_levels)).inputs
    benchmark(inputs.encode, X.iloc[0].to_dict() if rows == "dict" else X[:rows])
