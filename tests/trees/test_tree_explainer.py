"""TreeExplainer as users call it: definitions, shapes, inputs and refusals."""

import io
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lightgbm
import numpy as np
import oracle
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from random_forests import random_forest, random_rows
from sklearn import ensemble, tree

import pyshap
from pyshap.demo import load_heart

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
Y = X @ [2, 1.5, 1, 0] + X[:, 0] * X[:, 1]
FRAME = pd.DataFrame(X, columns=list("abcd"), index=np.arange(300) * 2)
SAVED = Path(__file__).with_name("tree_explainer_v1.pyshap")


def close(got, want, atol=1e-10):
    assert np.shape(got) == np.shape(want) and np.abs(want).max() > 0
    np.testing.assert_allclose(got, want, rtol=0, atol=atol)


def marginal(model, rows, background, **options):
    return oracle.shapley(oracle.marginal_game(model, rows, background, **options))


@pytest.fixture(scope="module")
def booster():
    return lightgbm.LGBMRegressor(n_estimators=12, num_leaves=9, verbose=-1).fit(FRAME, Y)


@pytest.fixture(scope="module")
def predict(booster):
    return booster.booster_.predict


def worked_tree():
    return pyshap.Forest(
        n_columns=2,
        left=[1, -1, 3, -1, -1],
        right=[2, -1, 4, -1, -1],
        column=[0, 0, 1, 0, 0],
        threshold=[5, 0, 2, 0, 0],
        cover=[100, 60, 40, 10, 30],
        value=[0, 10, 0, 20, 30],
    )


def test_the_worked_tree():
    explainer = pyshap.TreeExplainer(worked_tree())
    assert explainer.expected_value == pytest.approx(17)
    close(explainer.shap_values([7, 1]), [8.25, -5.25])
    # v(AB) - v(A) - v(B) + v(none) = 20 - 27.5 - 14 + 17, half on each side.
    close(explainer.shap_interaction_values([7, 1]), [[10.5, -2.25], [-2.25, -3]])
    # The mean goes from 17 to 27.5 at the split on A, and to 20 at the split on B.
    saabas = explainer([7, 1], approximate=True)
    close(saabas.values, [10.5, -7.5])
    assert saabas.method == "saabas"


def test_agrees_with_the_libraries_own_contributions():
    heart, disease = load_heart()[:2]
    heart = np.where(np.random.default_rng(1).random(heart.shape) < 0.1, np.nan, heart)
    light = lightgbm.train({"verbose": -1, "min_data": 2}, lightgbm.Dataset(heart, disease), 30)
    got, own = pyshap.TreeExplainer(light)(heart), light.predict(heart, pred_contrib=True)
    close(np.c_[got.values, got.base_values], own, 1e-12)

    matrix = xgboost.DMatrix(heart, disease)
    boosted = xgboost.train({"objective": "binary:logistic", "max_depth": 8}, matrix, 30)
    explainer = pyshap.TreeExplainer(boosted)
    close(explainer.shap_values(heart), boosted.predict(matrix, pred_contribs=True)[:, :-1], 1e-5)
    pairs = boosted.predict(matrix, pred_interactions=True)[:, :-1, :-1]
    close(explainer.shap_interaction_values(heart), pairs, 1e-5)
    saabas = boosted.predict(matrix, pred_contribs=True, approx_contribs=True)[:, :-1]
    close(explainer.shap_values(heart, approximate=True), saabas, 1e-5)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        lambda rows: rows[::-1, ::-1].copy()[::-1, ::-1],
        lambda rows: np.broadcast_to(rows, rows.shape),
        lambda rows: rows.astype(np.float32),
        lambda rows: rows.astype(">f8"),
        lambda rows: np.frombuffer(b"\0" + rows.tobytes(), offset=1).reshape(rows.shape),
        scipy.sparse.csr_matrix,
        np.ndarray.tolist,
    ],
)
def test_every_layout_gives_the_same_bits(booster, layout):
    rows = X[:70].astype(np.float32).astype(np.float64)
    want = pyshap.TreeExplainer(booster, rows).shap_values(rows)
    got = pyshap.TreeExplainer(booster, layout(rows)).shap_values(layout(rows))
    np.testing.assert_array_equal(got, want)


def test_a_repeated_cell_is_a_row(booster):
    explainer = pyshap.TreeExplainer(booster)
    got = explainer.shap_values(np.broadcast_to(0.5, (3, 4)))
    close(got, explainer.shap_values(np.full((3, 4), 0.5)))


def test_results_follow_the_users_columns(booster):
    explainer = pyshap.TreeExplainer(booster)
    want, pairs = explainer.shap_values(X[:9]), explainer.shap_interaction_values(X[:9])
    shuffled, order = FRAME[:9].assign(id="x")[["c", "id", "a", "d", "b"]], [2, 0, 3, 1]
    close(explainer.shap_values(shuffled), np.insert(want[:, order], 1, 0, axis=1))
    got = explainer(shuffled, interactions=True)
    close(got.values, pairs[:, order][:, :, order])
    close(got.data, X[:9, order])
    assert got.feature_names == list("cadb") and list(got.instance_names) == list(shuffled.index)
    close(explainer.shap_values(dict(FRAME.iloc[0])), want[0])


def test_feature_names_in_another_order_keep_their_columns(booster):
    turned = FRAME[list("cdab")]
    got = pyshap.TreeExplainer(booster, feature_names=turned.columns)(turned)
    close(got[:, "a"].values, pyshap.TreeExplainer(booster).shap_values(X)[:, 0])


def test_the_backgrounds_names_serve_a_model_without_any():
    model = tree.DecisionTreeRegressor(max_depth=3).fit(X, Y)
    got = pyshap.TreeExplainer(model, FRAME[:20])(FRAME[list("dcba")][20:23])
    close(got.values[:, ::-1], marginal(model.predict, X[20:23], X[:20])[..., 0])


def test_categories_are_marked_for_the_plots():
    frame = FRAME.assign(a=(X[:, 0] > 0) * 7, d=pd.Categorical((X[:, 1] > 0) * 9))
    model = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1)
    model.fit(frame, Y + frame.a, categorical_feature=["a", "d"])
    assert pyshap.TreeExplainer(model)(frame[list("dcba")]).categorical_features == ["d", "a"]


def test_no_rows_and_no_splits(booster):
    assert pyshap.TreeExplainer(booster, X)(X[:0]).shape == (0, 4)
    assert pyshap.TreeExplainer(booster).shap_interaction_values(X[:0]).shape == (0, 4, 4)
    constant = tree.DecisionTreeRegressor().fit(X, np.full(300, 3.0))
    for background in (None, X):
        got = pyshap.TreeExplainer(constant, background)(X[:70])
        assert not got.values.any() and got.base_values == pytest.approx(3)


def test_weights_and_groups(booster, predict):
    weights = np.arange(20.0)
    explainer = pyshap.TreeExplainer(booster, X[:20], weights=weights, groups={"ac": ["a", "c"]})
    got = explainer(FRAME[20:25])
    want = marginal(predict, X[20:25], X[:20], weights=weights, players=[0, 1, 0, 2])
    close(got.values, want[..., 0])
    assert got.feature_names == ["ac", "b", "d"] and got.data.shape == (5, 3)
    assert (got.game, got.method, got.error_std) == ("marginal", "tree", None)


def test_a_background_can_replace_the_cover():
    rows = [[0, 0]] * 2 + [[9, 0]] * 6 + [[9, 9]] * 2
    got = pyshap.TreeExplainer(worked_tree(), rows, feature_perturbation="tree_path_dependent")
    covered = worked_tree().replace(cover=[10, 2, 8, 6, 2])
    want = oracle.shapley(oracle.path_dependent_game(covered, np.array([[7.0, 3]])))
    close(got.shap_values([[7, 3]]), want[..., 0])
    # Saabas values with a background: the mean goes from 20 to 22.5, and then to 30.
    close(
        pyshap.TreeExplainer(worked_tree(), rows).shap_values([7, 3], approximate=True), [2.5, 7.5]
    )


def test_tree_limit(booster, predict):
    got = pyshap.TreeExplainer(booster, X[:9])(X[9:12], tree_limit=5)
    close(got.values, marginal(lambda Z: predict(Z, num_iteration=5), X[9:12], X[:9])[..., 0])
    close(got.values.sum(axis=1) + got.base_values, predict(X[9:12], num_iteration=5))


def test_a_base_margin_moves_the_base_values():
    model = xgboost.train({}, xgboost.DMatrix(X, Y), 3)
    rows = xgboost.DMatrix(X[:5], base_margin=np.arange(5.0))
    got = pyshap.TreeExplainer(model)(rows)
    close(got.values.sum(axis=1) + got.base_values, model.predict(rows), 1e-5)


def test_a_wide_sparse_background_keeps_only_the_used_columns():
    def widen(rows):
        parts = [scipy.sparse.csr_matrix((len(rows), 30_000)), scipy.sparse.csr_matrix(rows)]
        return scipy.sparse.hstack(parts, format="csr")

    model = tree.DecisionTreeRegressor(max_depth=4).fit(widen(X), Y)
    explainer = pyshap.TreeExplainer(model, widen(X))
    assert explainer.data.shape[1] <= 4
    want = marginal(lambda rows: model.predict(widen(rows)), X[:2], X)
    close(explainer.shap_values(widen(X[:2]))[:, -4:], want[..., 0])


def test_runs_of_rows_join_up(booster, monkeypatch):
    explainer = pyshap.TreeExplainer(booster)
    want = explainer.shap_values(X)
    monkeypatch.setattr("pyshap._trees.output.CHUNK_CELLS", 4 * 37)
    close(explainer.shap_values(FRAME[list("dcba")]), want[:, ::-1])


def test_a_result_too_large_names_the_way_out(booster, tmp_path):
    explainer = pyshap.TreeExplainer(booster)
    with pytest.raises(MemoryError, match=r"128,000\.0 GB.*batches.*open_memmap"):
        explainer.shap_interaction_values(np.broadcast_to(X[0], (10**12, 4)))
    out = np.lib.format.open_memmap(tmp_path / "pairs.npy", "w+", float, (300, 4, 4))
    assert explainer.shap_interaction_values(X, out=out) is out
    close(np.load(tmp_path / "pairs.npy"), explainer.shap_interaction_values(X))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"feature_perturbation": "interventional"}, ValueError, "needs background rows"),
        ({"feature_perturbation": "causal"}, ValueError, "Choose 'auto'"),
        ({"model_output": "probability", "data": X}, ValueError, "does not predict probabilities"),
        ({"model_output": "odds"}, ValueError, "unknown for this model"),
        ({"model_output": "log_loss"}, ValueError, "needs a background"),
        ({"link": "logit"}, NotImplementedError, "takes no link"),
        ({"tol": float("nan")}, ValueError, "tol must be a number"),
        ({"seed": -1}, ValueError, "seed must be a whole number"),
        ({"n_jobs": 0}, ValueError, "n_jobs is 0"),
        ({"method": "stretch"}, ValueError, "Choose 'shapley'"),
        ({"data": X[:, :3]}, ValueError, "3 columns, but 4"),
        ({"data": X[:0]}, ValueError, "0 rows"),
        ({"weights": [1]}, ValueError, "Background rows are needed"),
        ({"feature_names": ["a"]}, ValueError, "1 feature_names for 4 columns"),
        ({"output_names": ["a", "b"]}, ValueError, "2 output_names for 1 outputs"),
    ],
)
def test_bad_options_are_refused(booster, options, error, message):
    with pytest.raises(error, match=message):
        pyshap.TreeExplainer(booster, **options)


def test_bad_calls_are_refused(booster):
    explainer = pyshap.TreeExplainer(booster)
    with pytest.raises(pyshap.DimensionError, match="5 columns, but 4"):
        explainer.shap_values(np.zeros((2, 5)))
    with pytest.raises(pyshap.DimensionError, match="out has the shape"):
        explainer.shap_values(X, out=np.zeros((4, 300)))
    with pytest.raises(TypeError, match="float64"):
        explainer.shap_values(X, out=np.zeros((300, 4), np.float32))
    rows = X.copy()
    with pytest.raises(ValueError, match="shares memory"):
        explainer.shap_values(rows, out=rows)
    with pytest.raises(pyshap.InvalidModelError, match="fit"):
        pyshap.TreeExplainer(ensemble.RandomForestRegressor())


def test_the_sum_check_notices_wrong_values():
    # Writing the values over the rows makes the predictor see other rows than the kernels did.
    native = pyshap._core.NativeExplainer(worked_tree().native, np.arange(2, dtype=np.int32), 2)
    rows = np.array([[7.0, 3.0]])
    with pytest.raises(pyshap.ExplainerError, match="add up to 30, but the model predicts 20"):
        native.explain(rows, rows.reshape(-1), "values", True, pyshap._core.Call(1))


def test_pickles_and_saves_with_its_options(booster):
    explainer = pyshap.TreeExplainer(booster, X[:30], groups=[["a", "b"]], n_jobs=1)
    stream = io.BytesIO()
    explainer.save(stream)
    stream.seek(0)
    assert b"lightgbm" not in pickle.dumps(explainer)
    for twin in (pickle.loads(pickle.dumps(explainer)), pyshap.Explainer.load(stream)):
        np.testing.assert_array_equal(twin.shap_values(FRAME), explainer.shap_values(FRAME))
        assert twin.n_jobs == 1 and twin.feature_names == ["a + b", "c", "d"]


def test_a_file_of_format_1_opens():
    """It holds the worked tree, with the background rows (0, 0) and (9, 9) weighted 3 to 1."""
    background = np.array([[0.0, 0], [9, 9]])
    got = pyshap.TreeExplainer.load(SAVED)([[7, 1]])
    want = marginal(worked_tree().predict, np.array([[7.0, 1]]), background, weights=[3, 1])
    close(got.values, want[..., 0])
    assert got.feature_names == ["A", "B"]


def test_a_file_of_format_2_opens_with_its_check_of_levels():
    """It holds a LightGBM model of 10 * flag + size, where size has the levels 1, 2, 3."""
    explainer = pyshap.TreeExplainer.load(SAVED.with_stem("tree_explainer_v2"))
    close(explainer.shap_values({"flag": 0, "size": 3}), np.array([-5, 1]), 1e-5)
    with pytest.raises(ValueError, match="does not record which"):
        explainer.shap_values({"flag": 1, "size": 1})


def test_one_explainer_serves_many_threads(booster):
    want = pyshap.TreeExplainer(booster, X).shap_values(X)
    explainer = pyshap.TreeExplainer(booster, X)
    with ThreadPoolExecutor(6) as pool:
        close(np.concatenate(list(pool.map(explainer.shap_values, np.split(X, 30)))), want)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_call_of_hours(n_jobs):
    rng = np.random.default_rng(0)
    forest = random_forest(rng, columns=30, trees=200, depth=40, shape="chain")
    explainer = pyshap.TreeExplainer(forest, random_rows(rng, 50_000, 30), tol=0, n_jobs=n_jobs)
    rows = np.broadcast_to(random_rows(rng, 1, 30), (100_000, 30))
    # A shell's background jobs start with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        explainer.shap_values(rows)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("options", [{}, {"data": X[:9]}, {"groups": [[0, 2], [1], [3]]}])
@pytest.mark.parametrize("outputs", [1, 3])
def test_an_array_row_gets_what_the_same_list_gets(outputs, options):
    forest = random_forest(np.random.default_rng(1), columns=4, trees=6, outputs=outputs)
    explainer = pyshap.TreeExplainer(forest, **options)
    row = np.array([1.5, np.nan, -1, 2])
    for form in (row, row[None], row.astype("f4"), row.astype(">f8"), row.repeat(2)[None, ::2]):
        close(explainer.shap_values(form), explainer.shap_values(form.tolist()))
