"""A model sees None, NaN, NA, NaT and null as the user's own call would show them."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from pyshap import ExactExplainer, KernelExplainer
from pyshap.maskers import Empirical

WORTH = {"None": 10, "nan": 20, "<NA>": 40, "NaT": 80}
BLANKS = [None, np.nan, pd.NA, pd.NaT]
DAY = pd.Timestamp("2020-01-01")


def worth(cells):
    return np.array([WORTH.get(str(cell), 1) for cell in cells], float)


def model(X):
    if isinstance(X, np.ndarray):
        return worth(X[:, 0]) * X[:, 1].astype(float)
    cells = X["cell"].to_pylist() if isinstance(X, pa.Table) else X["cell"].to_list()
    return worth(cells) * np.asarray(X["factor"], float)


def check(rows, background, seen=None):
    """Compare with the closed form for a factor of 3 in the rows and 1 in the background."""
    seen = model(rows) / 3 if seen is None else np.array(seen)
    usual = model(background).mean()
    got = np.atleast_2d(ExactExplainer(model, background).shap_values(rows))
    assert_allclose(got, np.column_stack([2 * (seen - usual), seen + usual]), atol=1e-12)


def pandas_frame(cells, dtype, factor):
    return pd.DataFrame({"cell": pd.Series(cells, dtype=dtype), "factor": factor})


@pytest.mark.parametrize(
    ("cell", "dtypes"),
    [
        ("a", ["string", pd.StringDtype(na_value=np.nan), "category"]),
        (2, [float, "Int64", "Float32", "double[pyarrow]"]),
        (True, ["boolean"]),
        (DAY, ["datetime64[ns]"]),
    ],
)
def test_pandas_frames(cell, dtypes):
    columns = [(blank, object) for blank in BLANKS] + [(None, dtype) for dtype in dtypes]
    for (blank, dtype), (other, other_dtype) in itertools.product(columns, repeat=2):
        rows = pandas_frame([blank, cell], dtype, 3.0)
        check(rows, pandas_frame([cell, cell], other_dtype, 1.0))
        background = pandas_frame([cell, other], other_dtype, 1.0)
        if cell != 2 or object in (dtype, other_dtype):
            check(rows, background)
            check(rows[1:], background)


@pytest.mark.parametrize(("dtype", "other"), [(float, "Int64"), ("Int64", float)])
def test_numbers_with_both_spellings_stay_numbers_and_add_up(dtype, other):
    def numeric_model(X):
        return model(X.select_dtypes("number"))

    rows, background = pandas_frame([None, 2], dtype, 3.0), pandas_frame([2, None], other, 1.0)
    got = ExactExplainer(numeric_model, background)(rows)
    assert_allclose(got.values.sum(axis=1) + got.base_values, model(rows))
    check(rows[1:], background)


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_polars_and_arrow_frames(frame):
    columns = [[None, None], [None, 2], [np.nan, np.nan], [np.nan, None], [2, 2], [2.0, 2.0]]
    for cells, others in itertools.product(columns, repeat=2):
        check(
            frame({"cell": cells, "factor": [3.0, 3.0]}),
            frame({"cell": others, "factor": [1.0, 1.0]}),
        )


@pytest.mark.parametrize("other", ["b", *BLANKS])
@pytest.mark.parametrize("blank", BLANKS)
def test_a_series_and_an_array_keep_their_objects(blank, other):
    rows, background = pandas_frame([blank], object, 3.0), pandas_frame(["a", other], object, 1.0)
    for given, known in itertools.product(
        (rows, rows.iloc[0], rows.to_numpy()), (background, background.to_numpy())
    ):
        check(given, known, worth([blank]))


@pytest.mark.parametrize("form", [dict, pl.DataFrame, pa.table])
@pytest.mark.parametrize(("other", "seen"), [("b", None), (np.nan, np.nan), (pd.NA, pd.NA)])
def test_a_null_is_spelled_as_in_the_background_if_that_has_one(form, other, seen):
    rows = form({"cell": [None, "a"], "factor": [3.0, 3.0]})
    background = pandas_frame(["a", other], object, 1.0)
    check(rows, background, worth([seen, "a"]))
    check(rows, background.to_numpy(), worth([seen, "a"]))


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("other", [None, np.nan])
def test_a_missing_number_from_elsewhere_is_spelled_as_in_the_background(frame, other):
    background = frame({"cell": [2.0, other], "factor": [1.0, 1.0]})
    for rows in (pandas_frame([None], float, 3.0), {"cell": None, "factor": 3.0}):
        check(rows, background, worth([other]))


@pytest.mark.parametrize("blank", [None, np.nan])
def test_an_encoder_finds_the_level_that_it_was_fitted_on(blank):
    X = pd.DataFrame({"town": ["a", "b", blank], "size": ["s", "l", "s"]}, dtype=object)
    pipeline = make_pipeline(OneHotEncoder(), LinearRegression()).fit(X, [0, 1, 5])
    forms = [X[2:], X.iloc[2], X.iloc[2].to_dict()]
    for background, row in itertools.product([X[:2], X, X.to_numpy()], forms):
        got = KernelExplainer(pipeline, background)(row)
        assert_allclose(got.values.sum() + got.base_values, 5)


def test_a_model_that_refuses_objects_gets_a_missing_number():
    def strict(X):
        return np.isnan(X["cell"]) * X["factor"]

    row = pd.DataFrame([{"cell": None, "factor": 3.0}])
    assert_allclose(KernelExplainer(strict, pandas_frame([2], int, 1.0)).shap_values(row), [[2, 1]])


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_model_that_needs_categories_gets_them(dtype):
    def strict(X):
        return X["cell"].cat.codes * X["factor"]

    explainer = KernelExplainer(strict, pandas_frame(["a"], "category", 1.0))
    assert_allclose(explainer.shap_values(pandas_frame([None], dtype, 3.0)), [[-2, -1]])


def test_missing_cells_are_one_level_in_the_empirical_game():
    background = pd.DataFrame(
        {"cell": pd.Series(["a", np.nan], dtype=object), "factor": [1.0, 3.0]}
    )
    explainer = ExactExplainer(lambda X: X["factor"], Empirical(background))
    assert_allclose(explainer.shap_values(pandas_frame([None], object, 3.0)), [[0.5, 0.5]])
