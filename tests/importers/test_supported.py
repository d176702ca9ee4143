"""The table of supported models in docs/models.md is true, and complete."""

import ast
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from importers import zoo
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators

from pyshap.importers import import_model, is_tree_model

PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
ROWS = [
    (library, call, method, unit.strip())
    for library, calls, method, unit in re.findall(
        r"(?m)^\| (.+) \| (.+) \| (trees|sampling) \|(.*)\|$", PAGE
    )
    for call in re.findall("`(.+?)`", calls)
]
BOOSTERS = {"XGBoost": zoo.xgb, "LightGBM": zoo.lgb, "CatBoost": zoo.cat}
SKLEARN = dict(all_estimators())
X, Y = zoo.table(np.random.default_rng(0), categories=False, missing=False, rows=60)


def fitted(library, name, **options):
    y, fit = zoo.classes(Y, 2), {}
    if library in BOOSTERS:
        if "Ranker" in name:
            groups = {"XGBoost": {"group": [60]}, "LightGBM": {"group": [60]}}
            fit = groups.get(library, {"group_id": [0] * 60})
        return BOOSTERS[library](name, **options).fit(X, y, **fit)
    member = (DecisionTreeClassifier if "Classifier" in name else DecisionTreeRegressor)().fit(X, y)
    arguments = {"estimator": member, "estimators": [("a", member)], "steps": [("a", member)]}
    arguments |= {"param_grid": {}, "param_distributions": {}, "n_estimators": 2, "cv": 2}
    taken = inspect.signature(SKLEARN[name]).parameters
    model = SKLEARN[name](**{key: arguments[key] for key in arguments if key in taken}, **options)
    return model.fit(X, np.column_stack([y, Y]) if "MultiOutput" in name else y)


@pytest.mark.filterwarnings("ignore")  # the libraries deprecate some of these
@pytest.mark.parametrize(("library", "call", "method", "unit"), ROWS)
def test_row_is_true(library, call, method, unit):
    name, _, arguments = call.partition("(")
    keywords = ast.parse(f"f({arguments or ')'}").body[0].value.keywords
    model = fitted(library, name, **{own.arg: own.value.value for own in keywords})
    assert is_tree_model(model) == (method == "trees")
    if method == "trees":
        assert import_model(model).unit == unit.replace("that of the model inside", "target")


def test_every_model_of_the_differential_test_is_listed():
    listed = {call.partition("(")[0] for _, call, method, _ in ROWS if method == "trees"}
    assert {type(zoo.build(name, 0).model).__name__ for name in zoo.BUILDERS} <= listed
