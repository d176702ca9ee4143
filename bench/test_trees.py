"""The tree explainer: its engines, quantities and scales, and building and saving one."""

import functools
import io

import dask.dataframe
import lightgbm
import numpy as np
import pandas as pd
import pytest
from workloads import dense

import pyshap
from pyshap import _core
from pyshap.importers import import_model

X, TARGET = dense(12, 5000)
FRAME = pd.DataFrame(X).add_prefix("x")
BACKGROUNDS = {"path": None, "marginal": X[-50:]}
# Each name: trees, leaves and classes.
MODELS = {"small": (10, 8, 2), "large": (100, 31, 2), "deep": (5, 1000, 2), "classes": (10, 31, 5)}

games = pytest.mark.parametrize("game", BACKGROUNDS)
sizes = pytest.mark.parametrize("model", ["small", "large"])


def rows_of(*counts):
    return pytest.mark.parametrize("rows", counts, ids="{}rows".format)


@functools.cache
def forest(name):
    trees, leaves, classes = MODELS[name]
    labels = pd.qcut(TARGET, classes, labels=False)
    model = lightgbm.LGBMClassifier(
        n_estimators=trees, num_leaves=leaves, min_child_samples=2, n_jobs=1, verbose=-1
    )
    return import_model(model.fit(FRAME, labels))


def explainer(game, model="large", **options):
    return pyshap.TreeExplainer(forest(model), BACKGROUNDS[game], **{"n_jobs": 1} | options)


@rows_of(1, 2000)
@games
@pytest.mark.parametrize("engine", ["tables", "walk"])
def test_engine(benchmark, engine, game, rows):
    players, out = np.arange(X.shape[1], dtype=np.int32), np.empty_like(X[:rows])
    native = _core.NativeExplainer(
        forest("large").native, players, len(players), BACKGROUNDS[game], engine=engine
    )
    benchmark(native.explain, X[:rows], out.ravel(), "values", False, _core.Call(1))
    np.testing.assert_allclose(out[0], explainer(game).shap_values(X[0]), atol=1e-9)


@rows_of(10, 1000)
@games
@pytest.mark.parametrize("model", MODELS)
def test_values(benchmark, model, game, rows):
    benchmark(explainer(game, model).shap_values, X[:rows])


@pytest.mark.parametrize("n_jobs", [1, 2], ids="{}threads".format)
def test_many_rows(benchmark, n_jobs):
    benchmark(explainer("path", n_jobs=n_jobs), np.tile(X, (20, 1)))


@rows_of(100, 5000)
def test_dask(benchmark, rows):
    built, parts = explainer("path"), dask.dataframe.from_pandas(FRAME[:rows], npartitions=4)
    benchmark(lambda: built.shap_values(parts).compute(scheduler="synchronous"))


@rows_of(1, 5000)
def test_predict(benchmark, rows):
    benchmark(forest("large").predict, X[:rows], n_jobs=1)


@rows_of(1, 500)
@games
def test_interactions(benchmark, game, rows):
    benchmark(explainer(game).shap_interaction_values, X[:rows])


@rows_of(1, 5000)
def test_saabas(benchmark, rows):
    benchmark(explainer("path").shap_values, X[:rows], approximate=True)


@rows_of(1, 1000)
def test_groups(benchmark, rows):
    groups = np.arange(X.shape[1]).reshape(-1, 3).tolist()
    benchmark(explainer("path", groups=groups).shap_values, X[:rows])


@rows_of(1, 50)
@pytest.mark.parametrize(
    "options", [{"tol": 0}, {}, {"method": "rescale"}], ids=["exact", "default", "rescale"]
)
def test_probability(benchmark, options, rows):
    benchmark(explainer("marginal", model_output="probability", **options).shap_values, X[:rows])


@rows_of(1, 50)
def test_softmax(benchmark, rows):
    benchmark(explainer("marginal", "classes", model_output="probability").shap_values, X[:rows])


@rows_of(1, 50)
def test_log_loss(benchmark, rows):
    labels = pd.qcut(TARGET, 2, labels=False)[:rows]
    benchmark(explainer("marginal", model_output="log_loss").shap_values, X[:rows], labels)


@rows_of(1, 100)
@pytest.mark.parametrize("model", ["large", "deep"])
def test_whole_table_as_background(benchmark, model, rows):
    benchmark(pyshap.TreeExplainer(forest(model), X, n_jobs=1).shap_values, X[:rows])


@sizes
@pytest.mark.parametrize("method", ["shap_values", "__call__"], ids=["values", "explanation"])
@pytest.mark.parametrize("given", ["array", "frame", "dict"])
def test_one_row(benchmark, given, method, model):
    row = {"array": X[:1], "frame": FRAME[:1], "dict": FRAME.iloc[0].to_dict()}[given]
    benchmark(getattr(explainer("path", model), method), row)


@games
@pytest.mark.parametrize("model", MODELS)
def test_build(benchmark, model, game):
    """Up to the first answer, so that work put off until then counts."""
    benchmark(lambda: explainer(game, model).shap_values(X[:1]))


@sizes
def test_save_explainer(benchmark, model):
    saved = explainer("marginal", model)
    benchmark(lambda: saved.save(io.BytesIO()))


@sizes
def test_load_explainer(benchmark, model, tmp_path):
    explainer("marginal", model).save(tmp_path / "file")
    benchmark(pyshap.TreeExplainer.load, tmp_path / "file")
