import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyshap import ExactExplainer, KernelExplainer, LinearExplainer, PermutationExplainer
from pyshap.maskers import Empirical, Gaussian, Impute

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 6)) @ RNG.normal(size=(6, 6)) * [1, 10, 1, 1e-3, 1, 1] + 3
COEF = np.array([1.0, -0.2, 0, 500, 2, 1])
every_class = pytest.mark.parametrize(
    "kind", [KernelExplainer, ExactExplainer, PermutationExplainer]
)


def gaussian_game(rows, mean, cov, value, players=range(6)):
    """Tabulate value(conditional mean, conditional covariance) from the textbook formulas."""
    table = []
    for known in oracle.coalitions(players):
        gain = cov[:, known] @ np.linalg.inv(cov[np.ix_(known, known)])
        table.append(value(mean + (rows - mean)[:, known] @ gain.T, cov - gain @ cov[known]))
    return np.array(table)[..., None]


@pytest.mark.parametrize("groups", [None, [[1, 4]]])
def test_gaussian_game_of_a_linear_model(groups):
    players = [0, 1, 2, 3, 1, 4] if groups else range(6)
    v = gaussian_game(X[:3], X.mean(0), np.cov(X.T), lambda mean, _: mean @ COEF + 1, players)
    want = oracle.shapley(v)[..., 0]
    assert np.abs(want[:, 2]).min() > 1e-3  # credit through correlation alone
    explainers = [LinearExplainer((COEF, 1), Impute(X), groups=groups)] + [
        kind(lambda Z: Z @ COEF + 1, Gaussian(X, n_draws=6), groups=groups)
        for kind in (KernelExplainer, ExactExplainer, PermutationExplainer)
    ]
    for explainer in explainers:
        got = explainer(X[:3], main_effects=True)
        assert_allclose(got.values, want, atol=1e-8)
        assert_allclose(got.main_effects[:, 2], (v[4] - v[0])[:, 0], atol=1e-8)
        assert_allclose(got.base_values, v[0, :, 0])
        assert got.game == "conditional_gaussian"


@pytest.mark.parametrize("nsamples", [30, "auto"])
def test_errors_include_the_gaussian_draws(nsamples):
    v = gaussian_game(X[:12], X.mean(0), np.cov(X.T), lambda m, cov: m[:, 0] * m[:, 4] + cov[0, 4])
    covered = []
    for seed, want in enumerate(oracle.shapley(v)[..., 0]):
        explainer = KernelExplainer(lambda Z: Z[:, 0] * Z[:, 4], Gaussian(X), seed=seed)
        got = explainer(X[seed], nsamples=nsamples)
        covered += list(np.abs(got.values - want) <= 1.96 * got.error_std)
        assert got.error_std.max() < 1
    assert np.mean(covered) > 0.8


@pytest.mark.parametrize("options", [{"interactions": True}, {}])
@pytest.mark.parametrize("link", ["identity", "logit"])
def test_errors_of_enumerated_draws_match_their_spread(link, options):
    def model(Z):
        return 0.5 + 0.3 * np.tanh((Z[:, 0] - 3) * (Z[:, 2] - 2) / 4)

    runs = [
        ExactExplainer(model, Gaussian(X[:, :3]), link, seed=seed)(X[0, :3], **options)
        for seed in range(30)
    ]
    spread = np.linalg.norm(np.std([run.values for run in runs], axis=0))
    assert 0.6 < np.linalg.norm(np.mean([run.error_std for run in runs], axis=0)) / spread < 1.6
    assert max(run.gap for run in runs) < 1e-12


def test_sampled_linear_game():
    want = LinearExplainer((COEF, 0), Gaussian(X))(X[:50])
    got = LinearExplainer((COEF, 0), X, nsamples=10, feature_perturbation="correlation_dependent")(
        X[:50]
    )
    assert (
        want.error_std is None
        and np.mean(np.abs(got.values - want.values) < 2.2 * got.error_std) > 0.85
    )
    assert np.linalg.norm(got.values - want.values) < 0.3 * np.linalg.norm(want.values)
    assert_allclose(got.values.sum(1), want.values.sum(1))


def test_copies_share_credit_and_constants_keep_theirs():
    frame = pd.DataFrame({"a": X[:, 0], "copy": X[:, 0], "constant": 0.1})
    row = frame[:1].assign(constant=1.1)
    half = (X[0, 0] - X[:, 0].mean()) / 2
    for explainer in (
        LinearExplainer(([1, 0, 3], 0), Gaussian(frame)),
        ExactExplainer(lambda f: f["a"] + 3 * f["constant"], Gaussian(frame)),
    ):
        assert_allclose(explainer.shap_values(row), [[half, half, 3]], atol=1e-6)


def discrete_table(n_rows):
    rng = np.random.default_rng(1)
    cells = (rng.integers(0, 3, (n_rows, 1)) + (rng.random((n_rows, 4)) < 0.3)) % 3
    return cells, pd.DataFrame(cells, columns=list("abcd")).astype({"b": str})


def product(frame):
    return frame["a"] * frame["b"].astype(int) + frame["c"] ** 2


def conditional_means(cells, outputs, rows, weights=None):
    weights = np.ones(len(cells)) if weights is None else weights
    table = [
        [np.average(outputs, weights=weights * (cells == x)[:, known].all(axis=1)) for x in rows]
        for known in oracle.coalitions(range(4))
    ]
    return oracle.shapley(np.array(table)[..., None])[..., 0]


@every_class
def test_empirical_game_is_the_conditional_mean_of_a_discrete_table(kind):
    (cells, frame), weights = discrete_table(200), np.linspace(1, 3, 200)
    got = kind(product, Empirical(frame, weights=weights))(frame[:4])
    assert_allclose(
        got.values, conditional_means(cells, product(frame), cells[:4], weights), atol=1e-12
    )
    assert got.game == "conditional_empirical"


def test_empirical_game_on_a_large_table():
    cells, _ = discrete_table(30_000)
    outputs = cells[:, 0] * cells[:, 1] + cells[:, 2] ** 2
    got = KernelExplainer(lambda Z: Z[:, 0] * Z[:, 1] + Z[:, 2] ** 2, Empirical(cells))(cells[:1])
    assert got.background_sample < 1000
    assert_allclose(got.values, conditional_means(cells, outputs, cells[:1]), atol=0.005)


def test_empirical_game_weights_rows_by_distance():
    rng = np.random.default_rng(2)
    rows = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 4000) * [1, 100]
    got = ExactExplainer(lambda Z: Z[:, 0], Empirical(rows, bandwidth=0.1)).shap_values([1, 100])
    assert_allclose(got, [0.6, 0.4], atol=0.05)


def test_empirical_game_with_unseen_and_missing_values():
    rows = np.column_stack([np.arange(20.0), np.arange(20) % 2])
    rows[:4, 0] = np.nan
    explainer = ExactExplainer(lambda Z: np.nan_to_num(Z).sum(axis=1), Empirical(rows))
    got = explainer([[np.nan, 1], [1e6, 7]])
    assert np.isfinite(got.values).all() and got.gap < 1e-9
