"""Plain games, the axioms, and worked examples through every method that can compute them."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier

import pyshap
from pyshap import games
from pyshap.agnostic.enumeration import all_coalitions
from pyshap.demo import load_heart

SAMPLERS = [
    pyshap.KernelExplainer,
    pyshap.ExactExplainer,
    pyshap.PermutationExplainer,
    pyshap.SamplingExplainer,
]


def through(kind):
    def solve(table):
        p = len(table).bit_length() - 1
        return kind(lambda Z: table[Z @ 2 ** np.arange(p)], np.zeros(p, int)).shap_values(
            np.ones(p, int)
        )

    return solve


def textbook(table):
    return games.kernel_fit(all_coalitions(len(table).bit_length() - 1), table).values


every_method = pytest.mark.parametrize(
    "solve", [games.shapley_values, textbook, *map(through, SAMPLERS)]
)


@every_method
def test_value_table(solve):
    assert_allclose(solve(np.array([10.0, 14, 12, 18, 11, 15, 13, 19])), [5, 3, 1])


@every_method
def test_one_tree_as_a_game(solve):
    assert_allclose(solve(np.array([17, 27.5, 14, 20])), [8.25, -5.25])


def test_dicts_and_functions():
    table = {"": 10, "A": 14, "B": 12, "C": 11, "AB": 18, "AC": 15, "BC": 13, "ABC": 19}
    by_set = {frozenset(key): value for key, value in table.items()}
    assert_allclose(games.shapley_values(by_set), [5, 3, 1])
    assert_allclose(games.shapley_values({tuple(k): v for k, v in table.items()}, "CBA"), [1, 3, 5])
    assert_allclose(games.shapley_values(by_set.get, "ABC"), [5, 3, 1])
    assert_allclose(games.shapley_values(lambda s: [len(s), 0 in s], 2), [[1, 1], [1, 0]])
    with pytest.raises(ValueError, match="no value for the coalition"):
        games.shapley_values({(): 0, ("A", "B"): 1})
    with pytest.raises(ValueError, match="has 3"):
        games.shapley_values([1, 2, 3])
    with pytest.raises(ValueError, match="limit is 20"):
        games.shapley_values(len, 50)


def test_kernel_weights():
    assert games.kernel_weights(np.tri(5, 4, -1)).tolist() == [np.inf, 1 / 4, 1 / 8, 1 / 4, np.inf]


def test_kernel_fit_says_when_coalitions_are_too_few():
    fit = games.kernel_fit([[0, 0, 0], [1, 0, 0], [1, 1, 1]], [10, 14, 20])
    assert fit.rank_deficient and fit.base_value == 10
    assert_allclose(fit.values, [4, 3, 3])
    with pytest.raises(ValueError, match="empty and the full"):
        games.kernel_fit([[1, 0], [1, 1]], [1, 2])


@every_method
@pytest.mark.parametrize("p", [1, 2, 5, 6])
def test_axioms(solve, p):
    v, w = np.random.default_rng(p).normal(size=(2, 2**p))
    numbers, values = np.arange(2**p), solve(v)
    assert_allclose(values.sum(), v[-1] - v[0])  # efficiency
    assert_allclose(solve(v + 3 * w), values + 3 * solve(w), atol=1e-12)  # additivity
    assert abs(solve(v[numbers & ~1])[0]) < 1e-12  # dummy
    assert solve(v + np.abs(w) * (numbers & 1))[0] > values[0]  # consistency
    if p > 1:
        swapped = numbers & ~3 | (numbers & 1) << 1 | (numbers >> 1) & 1
        assert_allclose(*solve(v + v[swapped])[:2])  # symmetry


@pytest.mark.parametrize("p", [1, 2, 3, 6])
def test_agreement_with_the_definition(p):
    table = np.random.default_rng(p).normal(size=(2**p, 2))
    assert_allclose(games.shapley_values(table), oracle.shapley(table[:, None])[0])
    assert_allclose(games.shapley_interactions(table), oracle.interactions(table[:, None])[0])


TEN_ROWS = """0432250410 4122203044 3544443052 5425215202 3215432432
              4120421134 2103505413 5204340144 0442052544 2452511430"""
TEN = np.array([list(row) for row in TEN_ROWS.split()], float)
TEN_VALUES = [-0.28, 0.24, 0.21, -0.36, -0.55, 1.5, -1.54, 1.2, -1.62, -2.5]


@pytest.mark.parametrize("kind", [*SAMPLERS, pyshap.LinearExplainer])
@pytest.mark.parametrize(
    ("coef", "background", "x", "base", "values"),
    [
        ([200, 1000], [[30, 0], [48, 1]], [20, 1], 8300, [-3800, 500]),
        ([200, 1000], [[20, 1], [40, 0]], [20, 1], 6500, [-2000, 500]),
        ([2, 3, 1], [[1, 1, 2], [2, 3, 1], [3, 2, 4]], [4, 2, 3], 37 / 3, [4, 0, 2 / 3]),
        (np.arange(1, 11) / 10, TEN, TEN[0], 14.3, TEN_VALUES),
    ],
)
def test_linear_examples(kind, coef, background, x, base, values):
    model = (coef, 0) if kind is pyshap.LinearExplainer else lambda Z: Z @ coef
    got = kind(model, background)(x)
    assert_allclose(got.values, values, atol=1e-10)
    assert got.base_values == pytest.approx(base)


def test_coalition_values():
    masks = [np.isin(np.arange(1, 11), known) for known in ([1, 3], [1, 2, 3], [2, 5, 7, 9])]
    got = games.coalition_values(lambda Z: Z @ np.arange(1, 11) / 10, TEN, TEN[0], masks)
    assert_allclose(got, [14.23, 14.47, 10.83])


def test_heart_forest_equals_tree_shap():
    X, y, _ = load_heart()
    model = RandomForestClassifier(5, max_depth=6, random_state=0).fit(X[:200], y[:200])
    want = pyshap.TreeExplainer(model, X[:20]).shap_values(X[200:203])
    for kind in (pyshap.KernelExplainer, pyshap.ExactExplainer):
        assert_allclose(kind(model.predict_proba, X[:20]).shap_values(X[200:203]), want, atol=1e-12)
