"""Reading tables, mixing them, and explaining frames and pipelines."""

import functools

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import pyshap
from pyshap.tables import as_table

NAMES = tuple(f"x{j}" for j in range(30))
LEVELS = [f"level {k}" for k in range(20)]


@functools.cache
def numeric_frame(rows):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 30)) * 9, columns=NAMES)
    return frame.astype(dict.fromkeys(NAMES[::3], int)).copy()


@functools.cache
def mixed_frame():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(10_000, 8)), columns=NAMES[:8])
    y = X.x0 * X.x1 + X.sum(axis=1)
    for name in NAMES[8:14]:
        codes = rng.integers(0, len(LEVELS), len(X))
        X[name] = pd.Categorical.from_codes(codes, LEVELS)
        y += rng.normal(size=len(LEVELS))[codes] * X.x2
    return X, y


CONTAINERS = {
    "array": lambda frame: frame.to_numpy(),
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "sparse": lambda frame: scipy.sparse.csr_array(frame[frame > 15].fillna(0)),
}
ROWS = {"dict": lambda frame: frame.to_dict("records")[0], "series": lambda frame: frame.iloc[0]}


def read(X):
    return as_table(X).align(NAMES, len(NAMES)).numbers()


@pytest.mark.parametrize("container", [*CONTAINERS, *ROWS])
def test_read_one_row(benchmark, container):
    benchmark(read, (CONTAINERS | ROWS)[container](numeric_frame(1)))


@pytest.mark.parametrize("container", CONTAINERS)
def test_read_many_rows(benchmark, container):
    benchmark(read, CONTAINERS[container](numeric_frame(100_000)))


@pytest.mark.parametrize("container", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize("dtype", ["category", "str"])
def test_codes(benchmark, container, dtype):
    table = as_table(CONTAINERS[container](mixed_frame()[0][["x8"]].astype(dtype)))
    benchmark(table.codes, 0, LEVELS[::-1])


@pytest.mark.parametrize("container", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize("rows", [100, 100_000])
def test_gather(benchmark, container, rows):
    table = as_table(CONTAINERS[container](mixed_frame()[0][:101]))
    benchmark(table.gather, np.random.default_rng(0).integers(0, 101, (14, rows)).T)


def trees():
    return lightgbm.LGBMRegressor(n_estimators=100, n_jobs=1, verbose=-1)


@functools.cache
def fitted_pipeline():
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), list(NAMES[8:14])), remainder=SimpleImputer()
    )
    return make_pipeline(encode, trees()).fit(*mixed_frame())


@pytest.mark.parametrize("rows", [1, 10_000])
@pytest.mark.parametrize("part", ["whole", "transform alone", "trees alone"])
def test_pipeline(benchmark, part, rows):
    pipeline, X = fitted_pipeline(), mixed_frame()[0][:rows]
    if part == "whole":
        benchmark(pyshap.TreeExplainer(pipeline, n_jobs=1).shap_values, X)
    elif part == "transform alone":
        benchmark(pipeline[0].transform, X)
    else:
        explainer = pyshap.TreeExplainer(pipeline[-1], n_jobs=1)
        benchmark(explainer.shap_values, pipeline[0].transform(X))


@pytest.mark.parametrize("given", ["codes", "pandas", "polars", "arrow"])
def test_categories(benchmark, given):
    X, y = mixed_frame()
    explainer = pyshap.TreeExplainer(trees().fit(X, y), n_jobs=1)
    codes = X.assign(**{name: X[name].cat.codes for name in NAMES[8:14]}).to_numpy(float)
    benchmark(explainer.shap_values, codes if given == "codes" else CONTAINERS[given](X))
