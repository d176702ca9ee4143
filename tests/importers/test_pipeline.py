"""Pipelines against their own transform and predict."""

import io
import pickle

import catboost
import lightgbm
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union

import pyshap
from pyshap._errors import InvalidModelError
from pyshap.importers.pipeline import split_pipeline

NUMBERS, TEXTS = ["age", "load"], ["town", "tier"]


def people(rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "town": rng.choice(["aa", "bb", "cc", "dd", "ee"], rows, p=[0.4, 0.3, 0.2, 0.05, 0.05]),
            "age": rng.integers(18, 80, rows),
            "tier": pd.Categorical(rng.choice(["low", "mid", "top"], rows)),
            "load": rng.random(rows),
            "gaps": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
        },
        index=np.arange(rows)[::-1],
    )
    y = X.age / 30 * (X.town == "aa") + (X.town == "bb") * X.load + X.gaps.fillna(2) * X.load
    return X, y + (X.tier == "top") * (X.town == "cc")


def usual(**options):
    return by_column(
        (make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler()), ["gaps", "load"]),
        (pre.OneHotEncoder(sparse_output="sparse_threshold" in options), TEXTS),
        remainder="passthrough",
        **options,
    )


STEPS = {
    "usual": usual,
    "sparse": lambda: usual(sparse_threshold=1),
    "pandas output": lambda: usual().set_output(transform="pandas"),
    "dropped and infrequent levels": lambda: by_column(
        (pre.OneHotEncoder(drop="first", min_frequency=20), TEXTS), ("drop", ["age"])
    ),
    "ordinal and target": lambda: by_column(
        (pre.OrdinalEncoder(), [2, 0]), (pre.TargetEncoder(), TEXTS)
    ),
    "bins": lambda: by_column((pre.KBinsDiscretizer([3, 5], strategy="uniform"), NUMBERS)),
    "splines": lambda: by_column((pre.SplineTransformer(include_bias=False), NUMBERS)),
    "selector": lambda: make_pipeline(usual(), "passthrough", SelectKBest(f_regression, k=6)),
    "union": lambda: make_pipeline(
        by_column(("passthrough", slice("load", "gaps")), ("passthrough", [])),
        FeatureUnion([("a", MissingIndicator()), ("b", "drop"), ("c", SimpleImputer())]),
    ),
    "nested": lambda: by_column(
        (by_column((pre.RobustScaler(), [1]), remainder=pre.OrdinalEncoder()), ["tier", "age"]),
        (make_union(pre.FunctionTransformer(np.log1p), pre.PowerTransformer()), NUMBERS),
    ),
    "anything on one column": lambda: by_column(
        (CountVectorizer(), "town"),
        (pre.FunctionTransformer(lambda frame: np.c_[frame, frame**2]), ["load"]),
    ),
}


def fitted(steps, model=None):
    X, y = people()
    return make_pipeline(steps, Ridge() if model is None else model).fit(X, y), X


def assert_sources_are_right(pipeline, X):
    # Changing one input column changes exactly the columns that are said to come from it.
    transform, model = split_pipeline(pipeline)
    assert model is pipeline[-1]
    before = transform(X).numbers()
    for j, name in enumerate(X):
        after = transform(X.assign(**{name: X[name].array[::-1]})).numbers()
        assert_array_equal((after != before).any(axis=0), transform.column_input == j)


@pytest.mark.parametrize("steps", STEPS)
def test_each_transformed_column_is_traced_to_its_input(steps):
    assert_sources_are_right(*fitted(STEPS[steps]()))


def test_multiclass_target_encoding():
    X, y = people()
    encode = by_column((pre.TargetEncoder(), TEXTS))
    assert_sources_are_right(make_pipeline(encode, Ridge()).fit(X, np.digitize(y, [0.5, 1.5])), X)


@pytest.mark.filterwarnings("ignore:Skipping features without any observed values")
def test_an_imputer_drops_an_empty_column():
    X, y = people()
    X = X[["gaps", "age", "load"]].assign(age=np.nan)
    assert_sources_are_right(make_pipeline(SimpleImputer(), Ridge()).fit(X, y), X)


class Shuffler(pre.StandardScaler):
    def transform(self, X):
        return super().transform(X)[:, ::-1]


MIXING = [
    PCA(),
    pre.Normalizer(),
    pre.PolynomialFeatures(),
    KNNImputer(),
    Shuffler(),
    pre.FunctionTransformer(np.fliplr),
]


@pytest.mark.parametrize("step", MIXING, ids=lambda step: type(step).__name__)
def test_steps_that_may_mix_columns_are_not_guessed_at(step):
    assert split_pipeline(fitted(by_column((step, NUMBERS)))[0]) is None


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X[X.columns[::-1]].assign(extra=1),
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda X: X.to_numpy(),
        lambda X: X.to_dict("records"),
    ],
)
def test_the_transform_takes_any_table(convert):
    pipeline, X = fitted(usual())
    transform, _ = pickle.loads(pickle.dumps(split_pipeline(pipeline)))
    assert_allclose(transform(convert(X)).numbers(), pipeline[0].transform(X))
    assert transform(X[:0]).n_rows == 0


@pytest.mark.parametrize("fitted_as", [np.nan, None])
@pytest.mark.parametrize("given_as", [np.nan, None])
@pytest.mark.parametrize("imputes", [False, True])
def test_a_missing_cell_of_a_record_is_that_of_training(fitted_as, given_as, imputes):
    X, y = people()
    X["town"] = pd.Series([fitted_as if t == "aa" else t for t in X.town], X.index, object)
    text = [SimpleImputer(missing_values=fitted_as, strategy="constant")] * imputes
    steps = by_column(
        (make_pipeline(*text, pre.OneHotEncoder(handle_unknown="ignore")), TEXTS),
        (make_pipeline(pre.FunctionTransformer(np.exp), SimpleImputer()), ["gaps"]),
        sparse_threshold=0,
    )
    transform, _ = split_pipeline(make_pipeline(steps, Ridge()).fit(X, y))
    rows = pd.concat([X[X.town.isna() & X.gaps.isna()][:1], X[:9]])
    want = steps.transform(rows)
    records = [
        {name: given_as if pd.isna(cell) else cell for name, cell in row.items()}
        for row in rows.to_dict("records")
    ]
    for table in (records[0], pd.Series(records[0]), records, pa.Table.from_pandas(rows)):
        got = transform(table).numbers()
        assert_allclose(got, want[: len(got)])


def test_neither_the_input_nor_a_later_fit_interferes():
    X, y = people()
    cells = X[NUMBERS].to_numpy()
    pipeline = make_pipeline(pre.StandardScaler(copy=False), Ridge()).fit(cells.copy(), y)
    want = pipeline[0].transform(cells.copy())
    transform, _ = split_pipeline(pipeline)
    pipeline.fit(cells * 9, y)
    assert_array_equal(transform(cells).numbers(), want)
    assert_array_equal(cells, X[NUMBERS])


def test_an_unfitted_pipeline_is_refused():
    with pytest.raises(InvalidModelError, match="not fitted"):
        split_pipeline(make_pipeline(usual(), RandomForestRegressor()))


def test_the_samplers_of_imbalanced_learn_are_skipped():
    imblearn = pytest.importorskip("imblearn")
    X, y = people()
    sampler = imblearn.under_sampling.RandomUnderSampler(random_state=0)
    pipeline = imblearn.pipeline.make_pipeline(usual(), sampler, Ridge()).fit(X, y > 2)
    transform, model = split_pipeline(pipeline)
    assert_allclose(model.predict(transform(X).numbers()), pipeline.predict(X))


def game(pipeline, rows, background):
    """Enumerate over row numbers, so that the pipeline gets frames of the right types."""
    both = pd.concat([rows, background])

    def predict(picks):
        cells = {name: both[name].array.take(picks[:, j]) for j, name in enumerate(both)}
        return pipeline.predict(pd.DataFrame(cells))[:, None]

    numbers = np.repeat(np.arange(len(both))[:, None], both.shape[1], axis=1)
    return oracle.marginal_game(predict, numbers[: len(rows)], numbers[len(rows) :])


def assert_exact(pipeline, X, model=None, tolerance=1e-10):
    rows, background = X[:6], X[6:14]
    explainer = pyshap.TreeExplainer(model or pipeline, background)
    values, got = game(pipeline, rows, background), explainer(rows)
    assert got.feature_names == list(X) and got.values.any()
    assert_allclose(got.values, oracle.shapley(values)[..., 0], atol=tolerance)
    assert_allclose(got.base_values, values[0, :, 0], atol=tolerance)
    return explainer, values


def forest():
    return RandomForestRegressor(3, max_depth=6, random_state=0)


@pytest.mark.parametrize("steps", STEPS)
def test_every_kind_of_step(steps):
    assert_exact(*fitted(STEPS[steps](), forest()))


def test_interactions_pickling_and_the_path_dependent_game():
    pipeline, X = fitted(usual(), forest())
    explainer, values = assert_exact(pipeline, X)
    explainer = pickle.loads(pickle.dumps(explainer))
    want = oracle.interactions(values)[..., 0]
    assert_allclose(explainer.shap_interaction_values(X[:6]), want, atol=1e-10)
    assert explainer.shap_values(X[:0]).shape == (0, 5)
    with pytest.raises(TypeError, match="pickle"):
        explainer.save(io.BytesIO())

    trees, columns = pyshap.importers.import_model(pipeline[-1]), pipeline[0].transform(X[:6])
    players = [4, 3, 4, *[0] * 5, *[2] * 3, 1]
    want = oracle.shapley(oracle.path_dependent_game(trees, columns, players))[..., 0]
    assert_allclose(pyshap.TreeExplainer(pipeline).shap_values(X[:6]), want, atol=1e-10)


def test_zeros_of_sparse_output_are_missing_for_xgboost():
    model = xgboost.XGBRegressor(n_estimators=5, n_jobs=1)
    assert_exact(*fitted(usual(sparse_threshold=1), model), tolerance=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1, min_data_per_group=5),
        xgboost.XGBRegressor(n_estimators=5, n_jobs=1, enable_categorical=True),
        HistGradientBoostingRegressor(max_iter=5),
        catboost.CatBoostRegressor(
            9, cat_features=["tier"], verbose=False, allow_writing_files=False, thread_count=1
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_categories_that_pass_through(model):
    steps = by_column(
        (pre.OrdinalEncoder(), ["town"]), remainder="passthrough", verbose_feature_names_out=False
    )
    assert_exact(*fitted(steps.set_output(transform="pandas"), model), tolerance=1e-5)


def test_a_search_over_a_pipeline():
    X, y = people()
    search = GridSearchCV(make_pipeline(usual(), forest()), {}, cv=2).fit(X, y)
    assert_exact(search.best_estimator_, X, search)


def test_trees_behind_a_mixing_step_are_refused_by_its_name():
    pipeline, _ = fitted(by_column((PCA(), NUMBERS)), forest())
    assert not pyshap.importers.is_tree_model(pipeline)
    with pytest.raises(pyshap.InvalidModelError, match="step PCA"):
        pyshap.TreeExplainer(pipeline)


@pytest.mark.parametrize(
    ("steps", "model", "algorithm"),
    [
        (usual(), forest(), "tree"),
        (usual(), Ridge(), "linear"),
        (usual(sparse_threshold=1), Ridge(), "linear"),
        (make_pipeline(usual(), PCA(4)), forest(), "exact"),
    ],
)
def test_explainer_takes_the_cheapest_right_way(steps, model, algorithm):
    pipeline, X = fitted(steps, model)
    explainer = pyshap.Explainer(pipeline, X[6:14])
    want = oracle.shapley(game(pipeline, X[:6], X[6:14]))[..., 0]
    assert explainer.algorithm == algorithm
    assert_allclose(explainer(X[:6]).values, want, atol=1e-10)


def test_missing_text_in_a_dict_for_a_pipeline_fitted_on_an_array():
    cells = np.array([["a", 1], [np.nan, 2]], object)
    steps = by_column((pre.OneHotEncoder(sparse_output=False), [0]), remainder="passthrough")
    transform, _ = split_pipeline(make_pipeline(steps, Ridge()).fit(cells, [0, 1]))
    assert_array_equal(transform({"town": None, "age": 2}).numbers(), [[0, 1, 2]])
