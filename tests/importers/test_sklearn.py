import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from importers import zoo
from importers.zoo import assert_same_output, cat, lgb, xgb
from sklearn import calibration, compose, ensemble, linear_model, pipeline, preprocessing, tree
from sklearn.frozen import FrozenEstimator

from pyshap._errors import InvalidModelError
from pyshap.importers import import_model, is_tree_model

STUMP = tree.DecisionTreeRegressor(max_depth=1)
VOTER = tree.DecisionTreeClassifier(max_depth=1)


def histogram(**options):
    return ensemble.HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=3, **options)


def test_arrays_hold_levels_not_codes(shops):
    X, y = shops
    X = X.assign(shop=X["shop"].cat.codes * 2.5 - 9).to_numpy(float)
    model = histogram(categorical_features=[1, 4]).fit(X, y)
    X[::3, 1] += 1
    assert_same_output(model, X)


def test_null_in_a_polars_column_is_a_level(shops):
    X, y = shops
    frame = pl.DataFrame({"shop": [None if high else "low" for high in y > 1], "age": X["age"]})
    for rows in (frame, frame.cast({"shop": pl.Categorical})):
        assert_same_output(histogram(categorical_features=["shop"]).fit(rows, y), rows)


def test_none_and_nan_are_different_levels():
    X = pd.DataFrame({"shop": pd.Series(["a", None, np.nan, "b"] * 20, dtype=object)})
    model = histogram(categorical_features=["shop"]).fit(X, np.arange(80) % 4)
    assert len(set(model.predict(X))) == 4
    assert_same_output(model, X)


def test_absent_sparse_entries_are_zero(numbers):
    X, y = numbers
    sparse = scipy.sparse.csr_matrix(X.fillna(0))
    assert_same_output(ensemble.ExtraTreesRegressor(2, random_state=0).fit(sparse, y), sparse)


def test_missing_values_are_refused_where_the_model_refuses_them(numbers):
    X, y = numbers
    model = ensemble.GradientBoostingRegressor(n_estimators=2).fit(X.fillna(0), y)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X)
    with pytest.raises(ValueError, match="'age' has missing values"):
        zoo.predict(import_model(model), X)


def test_first_rounds_are_the_stages_of_boosting_and_a_smaller_forest(numbers):
    X, y = numbers
    boosted = histogram().fit(X, y)
    stages = list(boosted.staged_predict(X))
    assert_same_output(boosted, X, stages[1], import_model(boosted).first_rounds(2))
    small, large = (ensemble.RandomForestRegressor(n, random_state=0).fit(X, y) for n in (2, 5))
    assert_same_output(small, X, forest=import_model(large).first_rounds(2))


def test_outputs_are_named_after_the_classes(numbers):
    X, y = numbers
    labels = np.array(["low", "high"])[zoo.classes(y, 2)]
    forest = import_model(tree.DecisionTreeClassifier().fit(X, labels))
    assert (forest.output_names, forest.unit) == (["high", "low"], "probability")
    both = import_model(tree.DecisionTreeClassifier().fit(X, np.column_stack([labels, labels])))
    assert both.output_names == ["0: high", "0: low", "1: high", "1: low"]
    assert import_model(tree.DecisionTreeClassifier().fit(X, ["one"] * len(X))).n_outputs == 1


def test_voting_over_catboost_and_a_pipeline(shops):
    X, y = shops
    encode = compose.make_column_transformer((preprocessing.OneHotEncoder(), ["shop", "tier"]))
    members = [("c", cat(cat_features=("shop", "tier"))), ("x", xgb())]
    members.append(("p", pipeline.make_pipeline(encode, tree.DecisionTreeRegressor(max_depth=4))))
    assert_same_output(ensemble.VotingRegressor(members).fit(X, y), X)


def test_frozen_model(numbers):
    X, y = numbers
    assert_same_output(FrozenEstimator(histogram().fit(X, y)), X)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ensemble.AdaBoostRegressor(n_estimators=2), "no tree model"),
        (ensemble.StackingRegressor([("a", STUMP)], cv=2), "no tree model"),
        (calibration.CalibratedClassifierCV(VOTER, cv=2), "no tree model"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=linear_model.Ridge()), "init"),
        (ensemble.AdaBoostClassifier(linear_model.RidgeClassifier(), n_estimators=2), "votes of a"),
        (ensemble.BaggingRegressor(linear_model.Ridge(), 2), "holds a Ridge"),
        (ensemble.BaggingClassifier(lgb("LGBMClassifier"), 2), "link"),
        (ensemble.VotingClassifier([("a", VOTER)]), "counts votes"),
        (ensemble.VotingRegressor([("a", lgb(objective="poisson"))]), "link"),
        (ensemble.VotingRegressor([("a", xgb(missing=1)), ("b", xgb(missing=2))]), "markers"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_models_that_are_no_sum_of_trees(numbers, model, cause):
    X, y = numbers
    model.fit(X.fillna(0), zoo.classes(y, 2))
    assert not is_tree_model(model)
    with pytest.raises(InvalidModelError, match=f"{cause}.*Explainer"):
        import_model(model)
