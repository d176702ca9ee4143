"""Sampled results: their bias, their errors, their budgets."""

import itertools
import math

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingRegressor

import pyshap
from pyshap import ExactExplainer, KernelExplainer, PermutationExplainer, SamplingExplainer, games
from pyshap.agnostic import schemes
from pyshap.agnostic.design import spread_pairs
from pyshap.agnostic.enumeration import all_coalitions
from pyshap.agnostic.regression import Regression, widening

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 30))
HIDDEN = RNG.normal(size=(30, 6)) / 3


def network(Z):
    return np.tanh(Z @ HIDDEN[: Z.shape[1]]).sum(axis=1)


class Counted:
    def __init__(self, model):
        self.model, self.rows = model, 0

    def __call__(self, Z):
        self.rows += len(Z)
        return self.model(Z)


def coverage(got, want):
    return np.mean(np.abs(got.values - want) <= 1.96 * got.error_std)


def distance(got, want):
    return np.linalg.norm(got.values - want) / np.linalg.norm(want)


@pytest.mark.parametrize("p", [*range(4, 20), 24, 36, 64])
def test_every_small_design_is_sound(p):
    for n in {p + 1, p + 2, math.ceil(1.3 * p), 3 * p}:
        n = min(n, 2 ** (p - 1) - 2)
        scheme = Regression(p, n)
        signs = np.vstack([2.0 * scheme.coalitions - 1, np.ones(p)])
        assert len(np.unique(signs * signs[:, :1], axis=0)) == len(signs) <= n + 1
        values, variances = scheme.estimate(signs / 2, 1)  # the additive games
        assert_allclose(values, np.eye(p), atol=1e-8)
        assert np.isfinite(variances).all() and variances.max() < 1e-12


@pytest.mark.parametrize(("p", "n"), [(5, 6), (5, 9), (6, 7), (6, 20)])
def test_relabelling_leaves_no_bias(p, n):
    table = np.random.default_rng(p).normal(size=2**p)
    scheme, total = Regression(p, n), np.zeros(p)
    for order in map(np.array, itertools.permutations(range(p))):
        numbers = np.append(scheme.coalitions @ 2**order, 2**p - 1)
        total[order] += scheme.estimate((table[numbers] - table[~numbers])[:, None] / 2, 1)[0][:, 0]
    assert_allclose(total / math.factorial(p), games.shapley_values(table), atol=1e-9)


def test_moving_pairs_apart_lowers_the_risk(monkeypatch):
    moved = Regression(13, 300).risk
    monkeypatch.setattr("pyshap.agnostic.design._EFFORT", 0)
    assert len(spread_pairs(13, 300)) == 300
    assert moved < Regression(13, 300).risk / 2


@pytest.fixture(scope="module")
def case():
    rows, background = X[:30, :11], X[100:140, :11]
    return rows, background, ExactExplainer(network, background).shap_values(rows)


def test_kernel_is_honest_and_beats_the_textbook_fit(case):
    rows, background, want = case
    model = Counted(network)
    got = KernelExplainer(model, background)(rows, nsamples=100)
    assert model.rows == 30 * 40 * 100 + 30 + 40
    assert 0.9 < coverage(got, want) < 0.999 and got.gap < 1e-12

    masks = all_coalitions(11)[1:-1]
    chances = games.kernel_weights(masks)
    drawn = masks[np.random.default_rng(0).choice(len(masks), 50, p=chances / chances.sum())]
    drawn = np.vstack([drawn, ~drawn, np.zeros(11, bool), np.ones(11, bool)])
    v = games.coalition_values(network, background, rows, drawn)
    textbook = games.kernel_fit(drawn, v.T, np.ones(102)).values.T
    assert distance(got, want) < np.linalg.norm(textbook - want) / np.linalg.norm(want) / 3


@pytest.mark.parametrize(
    "explain",
    [
        lambda b, x, seed: KernelExplainer(network, b, seed=seed)(x, nsamples=10),
        lambda b, x, seed: KernelExplainer(network, b, seed=seed)(x, nsamples=600, tol=0.004),
        lambda b, x, seed: PermutationExplainer(network, b, seed=seed)(x, max_evals=60),
        lambda b, x, seed: SamplingExplainer(network, b, seed=seed)(x, nsamples=700),
    ],
)
def test_intervals_cover(case, explain):
    rows, background, want = case
    results = [explain(background, row, seed) for seed, row in enumerate(rows)]
    assert 0.88 < np.mean([coverage(got, w) for got, w in zip(results, want, strict=True)]) < 0.999
    assert max(got.gap for got in results) < 1e-12


@pytest.mark.parametrize(
    ("kind", "budget", "least"),
    [(KernelExplainer, 30, 0.92), (KernelExplainer, 48, 0.92), (PermutationExplainer, 66, 0.88)],
)
def test_intervals_cover_with_one_background_row(kind, budget, least):
    """A variance from so few residuals is itself uncertain."""
    rows, background = X[:300, :12], X[-1:, :12]
    want = ExactExplainer(network, background).shap_values(rows)
    got = [kind(network, background, seed=i)(row, max_evals=budget) for i, row in enumerate(rows)]
    assert least < np.mean(list(map(coverage, got, want))) < 0.985


@pytest.mark.parametrize("freedom", [1, 2, 3.5, 10, 1000])
def test_widening_gives_students_quantile(freedom):
    assert_allclose(1.96 * widening(freedom) ** 0.5, scipy.stats.t.ppf(0.975, freedom), rtol=0.01)


def test_exact_once_the_budget_covers_every_coalition(case):
    rows, background, want = case
    for got in (KernelExplainer(network, background)(rows[:2], nsamples=n) for n in ("auto", 2046)):
        assert_allclose(got.values, want[:2], atol=1e-13)
        assert not got.error_std.any() and got.converged.all()


def test_default_stops_at_the_tolerance_or_at_the_budget():
    model = Counted(network)
    got = KernelExplainer(model, X[100:200])(X[0])
    assert got.converged and got.error_std.max() <= 0.005 * np.ptp(got.values)
    assert model.rows < 40_000
    model = Counted(network)
    got = KernelExplainer(model, X[100:200], tol=1e-6)(X[0])
    assert not got.converged and 190_000 < model.rows <= 100 * (2 * 30 + 2048)


def test_ties_are_left_out():
    rows = np.where(X[:60] > -0.3, np.round(X[:60]), 0)
    rows[:, 7] = 5
    model = GradientBoostingRegressor(n_estimators=20, max_depth=5, random_state=0)
    model.fit(rows, network(rows))
    want = pyshap.TreeExplainer(model, rows[10:]).shap_values(rows[:10])
    got = KernelExplainer(model, rows[10:])(rows[:10], nsamples=300)
    assert distance(got, want) < 0.02 and coverage(got, want) > 0.88 and got.gap < 1e-12
    assert not got.values[:, 7].any()


@pytest.mark.parametrize("weighted", [False, True])
def test_large_background_is_sampled_with_honest_errors(weighted):
    background = np.random.default_rng(1).normal(size=(20_000, 12))
    weights = np.exp(2 * background[:, 0]) if weighted else None
    model = Counted(lambda Z: Z @ HIDDEN[:12, 0])
    mean, covered = np.average(background, axis=0, weights=weights), []
    for seed in range(6):
        explainer = KernelExplainer(
            model, pyshap.maskers.Independent(background, weights=weights), seed=seed
        )
        model.rows = 0
        got = explainer(X[0, :12])
        assert model.rows <= 100 * (2 * 12 + 2048) and got.gap < 1e-12
        assert got.base_values == pytest.approx(mean @ HIDDEN[:12, 0])
        assert got.background_size == 20_000 > got.background_sample > 5000
        covered.append(coverage(got, HIDDEN[:12, 0] * (X[0, :12] - mean)))
    assert np.mean(covered) > 0.85 and got.error_std.max() < 0.02


def test_link_with_a_large_background():
    def model(Z):
        return 1 / (1 + np.exp(-network(Z)))

    background = X[:, :7]
    want = ExactExplainer(model, background, "logit", linearize_link=False).shap_values(X[:1, 7:14])
    big = np.tile(background, (3, 1))
    counted = Counted(model)
    got = KernelExplainer(counted, big, link="logit")(X[:1, 7:14])
    assert counted.rows - len(big) <= 100 * (2 * 7 + 2048) and got.background_sample < 1000
    assert (np.abs(got.values - want) < 5 * got.error_std).all() and distance(got, want) < 0.03


def test_too_small_a_budget_names_the_least():
    explainer = KernelExplainer(network, X[0])
    with pytest.raises(ValueError, match="least is 62 coalitions"):
        explainer(X[1], nsamples=61)
    assert explainer(X[1], nsamples=62).gap < 1e-12


def test_one_permutation_is_exact_for_pairwise_models():
    def pairwise(Z):
        return (Z @ HIDDEN[:12, 0]) * (Z @ HIDDEN[:12, 1])

    want = ExactExplainer(pairwise, X[5:10, :12]).shap_values(X[:2, :12])
    explainer = PermutationExplainer(pairwise, X[5:10, :12], max_evals=25)
    assert_allclose(explainer(X[:2, :12]).values, want, atol=1e-12)
    assert np.isfinite(explainer(X[:2, :12]).error_std).all()
    assert_allclose(explainer.shap_values(X[:2, :12], npermutations=1), want, atol=1e-12)


@pytest.mark.parametrize("kind", [KernelExplainer, PermutationExplainer, SamplingExplainer])
def test_default_budget_grows_with_the_features(kind):
    p = schemes.MOST_REGRESSION_PLAYERS + 6
    rows, slopes = np.random.default_rng(3).normal(size=(2, p)), np.linspace(1, 2, p)
    got = kind(lambda Z: Z @ slopes, rows[1])(rows[0])
    assert_allclose(got.values, slopes * (rows[0] - rows[1]), atol=1e-10)
    assert got.converged


def test_selection_is_the_kernel_fit_on_the_kept_features():
    rows, background, masks = X[:1, :6], X[5:15, :6], all_coalitions(6)
    explainer = KernelExplainer(network, background)
    full, got = (
        explainer.shap_values(rows)[0],
        explainer.shap_values(rows, l1_reg="num_features(3)")[0],
    )
    kept = np.sort(np.argsort(-np.abs(full))[:3])
    v = games.coalition_values(network, background, rows[0], masks)
    solver = pyshap.solver.LeastSquares(
        masks[1:-1, kept], games.kernel_weights(masks[1:-1]), constrain_sum=True
    )
    assert_allclose(got[kept], solver.solve(v[1:-1] - v[0], v[-1] - v[0]))
    assert np.count_nonzero(got) == 3
    sparse = KernelExplainer(lambda Z: network(Z[:, :6]), X[5:25]).shap_values(X[0], 200, "bic")
    assert np.count_nonzero(sparse[6:]) <= 3
    with pytest.raises(ValueError, match="l1_reg"):
        explainer(rows, "lasso")
