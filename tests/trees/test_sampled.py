"""A large background is exact for short paths, and sampled for deep trees."""

import numpy as np
import pytest
from sklearn import ensemble, tree

import pyshap

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2500, 40))
Y = X[:, :-1].sum(axis=1) + RNG.normal(size=2500) * 5
X[:, -1] = 0


@pytest.fixture(scope="module")
def deep():
    return tree.ExtraTreeRegressor(random_state=0, max_features=3).fit(X, Y)


def test_short_paths_use_every_row():
    got = pyshap.TreeExplainer(tree.DecisionTreeRegressor(max_depth=7).fit(X, Y), X)(X[:3])
    assert (got.background_size, got.background_sample, got.error_std) == (2500, None, None)


def test_tables_too_large_to_keep_are_no_reason_to_sample():
    forest = ensemble.ExtraTreesRegressor(30, max_depth=11, max_features=3, random_state=0)
    assert pyshap.TreeExplainer(forest.fit(X, Y), X[:1001])(X[:1]).background_sample is None


@pytest.mark.parametrize("weights", [None, np.arange(2500) % 7])
def test_deep_trees_sample_with_honest_errors(deep, weights):
    exact = pyshap.TreeExplainer(deep, X, weights=weights, tol=0)(X[:10])
    assert exact.error_std is None
    covered = []
    for seed in range(4):
        got = pyshap.TreeExplainer(deep, X, weights=weights, seed=seed)(X[:10])
        assert got.background_sample == 1000 and got.seed == seed
        np.testing.assert_allclose(got.base_values, exact.base_values)
        np.testing.assert_allclose(got.values.sum(axis=1) + got.base_values, deep.predict(X[:10]))
        assert not got.values[:, -1].any()
        covered.append((np.abs(got.values - exact.values) <= 1.96 * got.error_std)[:, :-1])
    assert 0.88 <= np.mean(covered) <= 0.99


def test_sampled_interactions_stay_symmetric_and_add_up(deep):
    explainer = pyshap.TreeExplainer(deep, X)
    pairs = explainer.shap_interaction_values(X[:2])
    np.testing.assert_array_equal(pairs, pairs.transpose(0, 2, 1))
    np.testing.assert_allclose(pairs.sum(axis=2), explainer.shap_values(X[:2]), atol=1e-10)
