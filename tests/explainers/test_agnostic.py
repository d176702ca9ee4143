"""What the Kernel, Exact, Permutation and Sampling explainers have in common."""

import multiprocessing
import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

import pyshap
from pyshap import ExactExplainer, KernelExplainer, PermutationExplainer, SamplingExplainer
from pyshap._errors import DimensionError, ExplainerError, InvalidMaskerError, InvalidModelError
from pyshap.maskers import Empirical, Gaussian, Independent

every_class = pytest.mark.parametrize(
    "kind", [KernelExplainer, ExactExplainer, PermutationExplainer, SamplingExplainer]
)
X = np.random.default_rng(0).normal(size=(12, 5))
WIDE = np.random.default_rng(1).normal(size=(40, 24))


def curved(Z):
    Z = np.asarray(Z, float)
    return np.tanh(Z.sum(axis=1) / 3) + Z[:, 0] * Z[:, 1] * Z[:, 2]


def two_outputs(Z):
    return np.column_stack([curved(Z), np.sin(Z[:, 0] * Z[:, -1])])


def probability(Z):
    return 1 / (1 + np.exp(-curved(Z)))


def exact(model, rows, background, **options):
    return oracle.shapley(oracle.marginal_game(model, rows, background, **options))


@every_class
def test_weights_groups_and_outputs(kind):
    weights = np.arange(1.0, 10)
    explainer = kind(two_outputs, Independent(X[3:], weights=weights), groups={"ends": [0, 4]})
    got = explainer(X[:3], main_effects=True, error_bounds=True)
    v = oracle.marginal_game(two_outputs, X[:3], X[3:], weights, [0, 1, 2, 3, 0])
    assert_allclose(got.values, oracle.shapley(v), atol=1e-13)
    assert_allclose(got.main_effects, (v[[1, 2, 4, 8]] - v[0]).swapaxes(0, 1), atol=1e-13)
    assert_allclose(got.base_values, v[0])
    assert_allclose(explainer.expected_value, v[0, 0])
    assert np.array_equal(got.lower_bounds, got.values)
    assert (got.feature_names[0], got.game, got.method) == ("ends", "marginal", explainer.algorithm)
    assert got.data.shape == (3, 4) and got.gap < 1e-13 and got.background_size == 9
    assert_allclose(explainer(X[:3], outputs=1).values, got.values[..., 1], atol=1e-13)
    assert_allclose(explainer(X[:3], outputs=[1, 0])[2].values, got.values[2, :, ::-1], atol=1e-13)


@every_class
def test_shapes(kind):
    assert kind(curved, X).shap_values(X[0]).shape == (5,)
    assert kind(two_outputs, X)(X[0]).shape == (5, 2)
    assert kind(two_outputs, X)(X[:0]).shape == (0, 5, 2)
    assert isinstance(kind(curved, X[0]).expected_value, float)
    column = kind(lambda Z: Z[:, :1], X)(X[:3])
    keeps = kind in (KernelExplainer, SamplingExplainer)
    assert (column.shape, column.base_values.shape) == ((3, 5, 1) if keeps else (3, 5), (3, 1))
    assert_allclose(kind(lambda Z: Z[:, 0] ** 2, X[:1, :1]).shap_values([[2.0]]), 4 - X[0, 0] ** 2)


@every_class
def test_unknown_keywords_raise(kind):
    for call in (kind(curved, X), kind(curved, X).shap_values, lambda _, **k: kind(curved, X, **k)):
        with pytest.raises(TypeError, match="n_samples"):
            call(X, n_samples=10)


@pytest.mark.parametrize("kind", [KernelExplainer, ExactExplainer, PermutationExplainer])
def test_logit_of_the_mean(kind):
    got = kind(probability, X[3:], link=pyshap.links.logit, linearize_link=False)(X[:3])
    v = pyshap.links.logit(oracle.marginal_game(probability, X[:3], X[3:]))
    assert_allclose(got.values, oracle.shapley(v)[..., 0], atol=1e-12)
    assert_allclose(got.base_values, v[0, :, 0])
    assert got.output_scale == "log-odds"


def test_linearised_link_keeps_a_logistic_model_additive():
    def logistic(Z):
        return 1 / (1 + np.exp(-Z @ np.linspace(-1, 1, 5)))

    got = ExactExplainer(logistic, X[3:], link="logit")(X[:3], interactions=True)
    assert_allclose(got.values * (1 - np.eye(5)), 0, atol=1e-12)
    assert_allclose(got.base_values, pyshap.links.logit(logistic(X[3:]).mean()))
    assert got.gap < 1e-12
    assert_allclose(
        ExactExplainer(logistic, X[3:], link="logit")(X[:3]).values, got.values.sum(2), atol=1e-12
    )
    with pytest.raises(ExplainerError, match="strictly between"):
        ExactExplainer(lambda Z: Z[:, 0] > 0, X, link="logit")(X)


def test_values_equal_those_of_shap():
    shap = pytest.importorskip("shap")
    want = shap.KernelExplainer(probability, X[3:], link="logit").shap_values(X[:3], silent=True)
    assert_allclose(KernelExplainer(probability, X[3:], link="logit").shap_values(X[:3]), want)
    want = shap.ExactExplainer(probability, X[3:], link=shap.links.logit)(X[:3]).values
    assert_allclose(ExactExplainer(probability, X[3:], link="logit")(X[:3]).values, want, atol=1e-6)


def test_interactions():
    rows = np.column_stack([X, np.ones(12)])
    want = oracle.interactions(oracle.marginal_game(two_outputs, rows[:3], rows[3:]))
    explainer = ExactExplainer(two_outputs, rows[3:])
    assert_allclose(explainer(rows[:3], interactions=True).values, want, atol=1e-13)
    assert_allclose(explainer.shap_interaction_values(rows[0]), want[0], atol=1e-13)
    assert explainer(rows[:3], interactions=1).shape == (3, 6, 2)


def test_exact_counts_only_features_that_vary():
    with pytest.raises(ValueError, match=r"2\*\*24 coalitions"):
        ExactExplainer(curved, WIDE)(WIDE[:1])
    rows = np.column_stack([X, np.zeros((12, 60))])
    got = ExactExplainer(curved, rows[3:]).shap_values(rows[:3])
    assert_allclose(got[:, :5], exact(curved, X[:3], X[3:])[..., 0], atol=1e-13)
    assert not got[:, 5:].any()


@every_class
def test_masker_function(kind):
    def masker(mask, x):
        return (np.where(mask, x, X[3:]),)

    got = kind(two_outputs, masker)(X[:3])
    assert_allclose(got.values, exact(two_outputs, X[:3], X[3:]), atol=1e-13)
    assert got.game == "custom"

    def zero_in_place(mask, x):
        x[~mask] = 0
        return x.reshape(1, -1)

    got = kind(curved, zero_in_place)(X[:3])
    assert_allclose(got.values, exact(curved, X[:3], np.zeros((1, 5)))[..., 0], atol=1e-13)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_reach_the_model_intact(library):
    frame = pd.DataFrame(
        {
            "text": list("abcabcab"),
            "level": pd.Categorical(list("uuvvwwuv"), categories=list("wvu")),
            "when": pd.date_range("2020-01-01", periods=8, freq="40D"),
            "count": pd.array([1, None, 3, 4, None, 6, 7, 8], "Int64"),
            "flag": X[:8, 0] > 0,
        },
        index=list("stuvwxyz"),
    )

    def encode(f):
        f = f.to_pandas() if isinstance(f, pl.DataFrame) else f
        columns = [f.text == "a", f.level == "v", f.when.dt.month, f["count"].fillna(-2), f.flag]
        return np.column_stack([np.asarray(column, float) for column in columns])

    given = frame if library is pd else pl.from_pandas(frame)

    def model(f):
        assert list(f.columns) == list(given.columns) and list(f.dtypes) == list(given.dtypes)
        return curved(encode(f) / 3)

    want = exact(lambda Z: curved(Z / 3), encode(frame)[:3], encode(frame)[3:])[..., 0]
    explainer = KernelExplainer(model, given[3:])
    assert_allclose(explainer(given[:3]).values, want, atol=1e-13)
    backwards = given[:3][list(given.columns)[::-1]]
    got = explainer(backwards)
    assert got.feature_names == list(backwards.columns)
    assert_allclose(got.values, want[:, ::-1], atol=1e-13)
    assert_allclose(explainer.shap_values(backwards), want[:, ::-1], atol=1e-13)


def test_model_gets_the_columns_it_was_fitted_on():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = LinearRegression().fit(frame, curved(X))
    want = model.coef_ * (X - X.mean(axis=0))
    for background in (frame, X, frame[list("edcba")]):
        assert_allclose(KernelExplainer(model.predict, background).shap_values(frame), want)
    turned, straight = (
        ExactExplainer(model, Gaussian(f))(frame) for f in (frame[list("edcba")], frame)
    )
    assert_allclose(turned.values, straight.values)


def test_classifier_outputs():
    model = LogisticRegression().fit(X, np.where(X[:, 0] > 0, "yes", "no"))
    got = KernelExplainer(model, X)(X[:2])
    assert (got.output_names, got.output_scale) == (["no", "yes"], "probability")
    assert_allclose(got.values, exact(model.predict_proba, X[:2], X), atol=1e-13)
    assert_allclose(KernelExplainer(model, X)(X[:2], outputs="yes").values, got.values[..., 1])
    raw = KernelExplainer(model, X, model_output="raw")
    assert_allclose(raw.shap_values(X), model.coef_ * (X - X.mean(axis=0)), atol=1e-13)
    assert raw.model.inner_model is model
    with pytest.raises(InvalidModelError, match="predict_proba"):
        KernelExplainer(model.predict, X)


@pytest.mark.parametrize("groups", [None, [[0, 3]]])
def test_sparse_rows_stay_sparse(groups):
    dense = np.where(np.abs(X) > 0.6, np.round(X), 0)
    rows = scipy.sparse.csr_matrix(dense)

    def model(Z):
        assert scipy.sparse.issparse(Z) and Z.has_canonical_format
        return curved(Z.toarray())

    want = exact(curved, dense[:4], dense[4:], players=groups and [0, 1, 2, 0, 3])[..., 0]
    assert_allclose(
        KernelExplainer(model, rows[4:], groups=groups)(rows[:4]).values, want, atol=1e-13
    )


def test_wide_sparse_rows_cost_only_their_entries():
    rng = np.random.default_rng(2)
    rows = scipy.sparse.random(6, 20_000, density=0.001, format="csr", random_state=rng)
    slopes = rng.normal(size=20_000)
    got = KernelExplainer(lambda Z: Z @ slopes, rows[1:]).shap_values(rows[:1], nsamples=200)
    assert_allclose(got, slopes * (rows[:1].toarray() - rows[1:].toarray().mean(0)), atol=1e-9)


@pytest.mark.parametrize("kind", [KernelExplainer, PermutationExplainer, SamplingExplainer])
def test_rows_do_not_depend_on_each_other_or_on_batches(kind):
    explainer = kind(curved, WIDE[6:12])
    together = explainer(WIDE[:6]).values
    assert np.array_equal(explainer(WIDE[[4, 1]], batch_size=500).values, together[[4, 1]])
    assert np.array_equal(pickle.loads(pickle.dumps(explainer))(WIDE[2]).values, together[2])
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal([e.values for e in pool.map(explainer, WIDE[:3])], together[:3])
    assert not np.array_equal(kind(curved, WIDE[6:12], seed=1)(WIDE[0]).values, together[0])


@pytest.mark.parametrize("masker", [Gaussian(X), Empirical(X), pyshap.kmeans(X, 3)])
def test_everything_pickles(masker):
    explainer = ExactExplainer(probability, masker, link="logit")
    assert np.array_equal(
        pickle.loads(pickle.dumps(explainer))(X[0]).values, explainer(X[0]).values
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_after_a_fork():
    explainer = KernelExplainer(curved, WIDE[6:12])
    want = explainer.shap_values(WIDE[0], nsamples=100)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            got = pool.apply_async(explainer.shap_values, (WIDE[0], 100)).get(30)
    assert np.array_equal(got, want)


def test_a_model_that_writes_to_its_input_harms_nothing():
    def vandal(Z):
        out = curved(Z)
        Z[:] = 0
        return out

    rows = X.copy()
    explainer = KernelExplainer(vandal, rows[3:])
    assert_allclose(
        explainer.shap_values(rows[:3]), exact(curved, X[:3], X[3:])[..., 0], atol=1e-13
    )
    assert np.array_equal(rows, X)


def test_batch_size_is_kept():
    sizes = []
    explainer = ExactExplainer(lambda Z: sizes.append(len(Z)) or curved(Z), X[3:])
    sizes.clear()
    got = explainer(X[:3], batch_size=7)
    assert max(sizes) <= 7
    assert_allclose(got.values, exact(curved, X[:3], X[3:])[..., 0], atol=1e-13)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (lambda Z: 1 / 0, ExplainerError, "raised ZeroDivisionError"),
        (lambda Z: np.where(len(Z) > 12, np.nan, Z[:, 0]), InvalidModelError, "NaN"),
        (lambda Z: Z[:12, 0], InvalidModelError, r"shape \(12,\)"),
        (lambda Z: Z[:, :, None], InvalidModelError, "shape"),
        (lambda Z: Z.sum(), InvalidModelError, "shape"),
        (lambda Z: None, InvalidModelError, "numbers"),
        (object(), InvalidModelError, "no method"),
    ],
)
def test_a_faulty_model_is_named(model, error, message):
    with pytest.raises(error, match=message):
        KernelExplainer(model, X)(X)


def test_bad_arguments_are_named():
    with pytest.raises(DimensionError, match="4 columns"):
        KernelExplainer(curved, X)(X[:, :4])
    with pytest.raises(DimensionError, match="feature_names"):
        KernelExplainer(curved, X, ["a"])
    with pytest.raises(InvalidMaskerError, match="without data"):
        pyshap.Explainer(curved)
    with pytest.raises(ValueError, match="no output 2"):
        KernelExplainer(two_outputs, X)(X, outputs=2)
    with pytest.raises(ValueError, match="nsamples"):
        KernelExplainer(curved, X)(X, nsamples="many")


def test_dask_arrays_stay_lazy():
    array = pytest.importorskip("dask.array")
    explainer = KernelExplainer(curved, X)
    lazy = explainer.shap_values(array.from_array(X, chunks=(5, 5)))
    assert_allclose(lazy.compute(scheduler="synchronous"), explainer.shap_values(X))


@pytest.mark.parametrize("kind", ["wrapper", "booster", "xgboost", "catboost"])
def test_a_background_is_put_in_the_order_of_training(kind):
    import catboost
    import lightgbm
    import xgboost

    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=["a b", "c", "d"])
    y = X["a b"] + 3 * X["d"]
    if kind == "xgboost":
        model = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, y), 3)
    elif kind == "catboost":
        X["d"] = np.where(X["d"] > 0, "up", "down")
        options = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        model = catboost.CatBoostRegressor(3, cat_features=["d"], **options).fit(X, y)
    else:
        model = lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(X, y)
        model = model.booster_ if kind == "booster" else model
    turned = X[X.columns[::-1]]
    want = pyshap.TreeExplainer(model, X[:5]).shap_values(turned[5:9])
    got = pyshap.KernelExplainer(model, turned[:5]).shap_values(turned[5:9])
    np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("known", [np.nan, None])
@pytest.mark.parametrize("given", [np.nan, None, pd.NA])
def test_missing_cells_of_a_dict_reach_the_model_as_in_the_background(known, given):
    background = pd.DataFrame(
        {"count": [1, 3], "flag": [True, False], "town": pd.Series(["a", known], dtype=object)}
    )

    def model(X):
        is_known = [type(cell) is type(known) for cell in X["town"]]
        return np.isnan(X["count"]) + 2.0 * np.isnan(X["flag"]) + 8 * np.array(is_known)

    values = KernelExplainer(model, background).shap_values(dict.fromkeys(background, given))
    assert_allclose(values, [1, 2, 4])


@pytest.mark.parametrize("algorithm", ["linear", "kernel"])
def test_feature_names_in_another_order_keep_their_columns(algorithm):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=["a", "b", "c"])
    model, turned = LinearRegression().fit(X, X["a"]), X[["c", "a", "b"]]
    explainer = pyshap.Explainer(model, turned, algorithm=algorithm, feature_names=turned.columns)
    assert_allclose(explainer(turned)[:, "a"].values, X["a"] - X["a"].mean())
