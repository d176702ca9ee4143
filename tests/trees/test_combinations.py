"""CatBoost models that split on combinations of columns."""

import functools
import io
import pickle

import catboost
import numpy as np
import oracle
import pytest
from importers import zoo
from numpy.testing import assert_allclose

import pyshap
from pyshap._errors import UnsupportedError

CATEGORIES = ["shop", "tier", "weekday", "aisle"]


@functools.cache
def fitted(goal="number", noise_columns=0):
    """Return a model whose statistics combine levels, borders and one-hot tests, and its data."""
    rng = np.random.default_rng(3)
    X, y = zoo.table(rng, categories="complete")
    X = X.assign(weekday=np.arange(len(X)) % 6, aisle=np.arange(len(X)) // 6 % 5)
    y = zoo.target(y + (X["weekday"] + X["aisle"]).to_numpy() % 2, goal)
    X = X.assign(**{f"noise {index}": rng.random(len(X)) for index in range(noise_columns)})
    kind = "CatBoostRegressor" if goal == "number" else "CatBoostClassifier"
    options = {"iterations": 40, "depth": 4, "max_ctr_complexity": 3, "one_hot_max_size": 4}
    model = zoo.cat(kind, cat_features=CATEGORIES, **options).fit(X, y)
    combined = pyshap.importers.import_model(model).inputs.combinations.values()
    assert {len(own.credit) for own in combined} >= {1, 2}
    assert any(own.reads != own.credit for own in combined)
    return model, X, y


def catboosts_own(model, rows, kind):
    pool = catboost.Pool(rows, cat_features=CATEGORIES)
    return model.get_feature_importance(pool, type=kind, thread_count=1)


@pytest.mark.parametrize("goal", ["number", 3])
def test_path_dependent_values_are_catboosts_own(goal):
    model, X, _ = fitted(goal)
    explanation = pyshap.TreeExplainer(model)(X[:20])
    own = np.moveaxis(catboosts_own(model, X[:20], "ShapValues"), -1, 1)
    assert_allclose(explanation.values, own[:, :-1], atol=1e-12)
    assert_allclose(explanation.base_values, own[:, -1], atol=1e-12)
    assert explanation.game == "path_dependent_catboost"


def test_path_dependent_interactions_share_out_those_of_the_teams():
    model, X, _ = fitted()
    explainer = pyshap.TreeExplainer(model)
    inputs = explainer.model.inputs
    credits = [(own,) for own in inputs.column_input]
    for column, combination in inputs.combinations.items():
        credits[column] = combination.credit
    teams = sorted(set(credits))
    players = [teams.index(own) for own in credits]
    game = oracle.path_dependent_game(explainer.model, inputs.encode(X[:2]), players)
    shares = np.array([np.isin(range(7), team) / len(team) for team in teams])
    pairs = explainer.shap_interaction_values(X[:2])
    assert_allclose(pairs, shares.T @ oracle.interactions(game)[..., 0] @ shares, atol=1e-12)
    assert_allclose(pairs.sum(axis=2), explainer.shap_values(X[:2]), atol=1e-12)


def test_a_group_that_holds_whole_combinations_plays_the_plain_game():
    model, X, _ = fitted()
    explanation = pyshap.TreeExplainer(model, groups={"all": list(X)})(X[:5])
    assert explanation.game == "path_dependent"
    assert_allclose(explanation.values[:, 0] + explanation.base_values, model.predict(X[:5]))


def assert_plays(explanation, game):
    want = oracle.shapley(game)
    assert_allclose(explanation.values.reshape(want.shape), want, atol=1e-10)
    assert_allclose(explanation.base_values.reshape(game[0].shape), game[0], atol=1e-10)


@pytest.mark.parametrize("goal", [2, 3])
def test_marginal_probabilities_with_weights_and_groups(goal):
    model, X, _ = fitted(goal)
    weights = np.arange(1.0, 6)
    explainer = pyshap.TreeExplainer(
        model, X[3:8], "predict_proba", weights=weights, groups=[["age", "aisle"]]
    )
    players = [0, 1, 2, 3, 4, 5, 0]
    game = zoo.own_marginal_game(model.predict_proba, X[:8], 3, weights=weights, players=players)
    assert_plays(explainer(X[:3]), game)


@pytest.mark.parametrize("goal", ["number", 2, 3])
def test_marginal_losses(goal):
    model, X, y = fitted(goal)
    assert len(set(y[:4])) > 1
    explanation = pyshap.TreeExplainer(model, X[4:8], "log_loss")(X[:4], y[:4])
    for row, label in enumerate(y[:4]):

        def loss(mixed, label=label):
            if goal == "number":
                return (model.predict(mixed)[:, None] - label) ** 2
            return -np.log(model.predict_proba(mixed)[:, [label]])

        assert_plays(explanation[[row]], zoo.own_marginal_game(loss, X.iloc[[row, 4, 5, 6, 7]], 1))


def test_many_columns_are_sampled_with_standard_errors():
    model, X, _ = fitted(noise_columns=9)
    explanation = pyshap.TreeExplainer(model, X[2:10])(X[:1])
    assert explanation.method == "kernel" and explanation.converged.all()
    assert_allclose(explanation.values.sum(1) + explanation.base_values, model.predict(X[:1]))
    forest = pyshap.importers.import_model(model)
    numbers = forest.inputs.read(X[:10])
    game = oracle.marginal_game(
        lambda mixed: forest.predict(forest.inputs.compute(mixed)), numbers[:1], numbers[2:]
    )
    error = np.abs(explanation.values - oracle.shapley(game)[..., 0])
    assert (error <= 5 * explanation.error_std + 1e-9).all()


@pytest.mark.parametrize("background", [None, slice(5, 9)])
def test_explainer_survives_storage_and_no_rows(background):
    model, X, _ = fitted()
    explainer = pyshap.TreeExplainer(model, background and X[background])
    explainer.save(stream := io.BytesIO())
    stream.seek(0)
    for twin in (pickle.loads(pickle.dumps(explainer)), pyshap.TreeExplainer.load(stream)):
        np.testing.assert_array_equal(twin.shap_values(X[:3]), explainer.shap_values(X[:3]))
    assert explainer.shap_values(X[:0]).shape == (0, 7)
    limited = explainer(X[:3], tree_limit=20)
    assert_allclose(limited.values.sum(1) + limited.base_values, model.predict(X[:3], ntree_end=20))


def test_shortcuts_that_need_plain_splits_are_refused():
    model, X, _ = fitted(2)
    with pytest.raises(UnsupportedError, match="max_ctr_complexity"):
        pyshap.TreeExplainer(model, X[:5], "probability", method="rescale")
    with pytest.raises(UnsupportedError, match="max_ctr_complexity"):
        pyshap.TreeExplainer(model, X[:5]).shap_values(X[:1], approximate=True)
