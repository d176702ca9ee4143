import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn import compose, cross_decomposition, linear_model, pipeline, preprocessing, svm

import pyshap
from pyshap import ExactExplainer, LinearExplainer
from pyshap._errors import InvalidFeaturePerturbationError, InvalidModelError, UnsupportedError

X = np.random.default_rng(0).normal(size=(150, 4)) + 1
Y = X @ [1, -2, 0.5, 0] + X[:, 0] * X[:, 1]
CLASSES = np.digitize(Y, np.quantile(Y, [0.3, 0.7]))


def check(model, raw, rows=X[:5], background=X[5:], atol=1e-10):
    got = pickle.loads(pickle.dumps(LinearExplainer(model, background)))(rows)
    v = oracle.marginal_game(raw, rows, background)
    assert_allclose(got.values, oracle.shapley(v).squeeze(), atol=atol)
    assert_allclose(got.base_values, v[0].squeeze(), atol=atol)
    return got


@pytest.mark.parametrize(
    ("model", "target", "method", "scale"),
    [
        (linear_model.Ridge(), Y, "predict", None),
        (linear_model.LinearRegression(), np.c_[Y, -Y], "predict", None),
        (cross_decomposition.PLSRegression(), Y, "predict", None),
        (linear_model.LogisticRegression(), Y > 0, "decision_function", "log-odds"),
        (linear_model.LogisticRegression(), CLASSES, "decision_function", "margin"),
        (linear_model.RidgeClassifier(), Y > 0, "decision_function", "margin"),
        (svm.SVC(kernel="linear"), Y > 0, "decision_function", "margin"),
    ],
)
def test_scikit_learn(model, target, method, scale):
    assert check(model.fit(X, target), getattr(model, method)).output_scale == scale


def test_generalised_model_is_explained_before_its_link():
    model = linear_model.PoissonRegressor().fit(X, CLASSES)
    assert check(model, lambda Z: np.log(model.predict(Z))).output_scale == "log"


@pytest.mark.filterwarnings("ignore:.*gblinear")
@pytest.mark.parametrize("target", [Y > 0, CLASSES])
def test_gblinear(target):
    xgboost = pytest.importorskip("xgboost")
    rows = np.where(X > 2.2, np.nan, X)
    model = xgboost.XGBClassifier(booster="gblinear", n_estimators=5, n_jobs=1).fit(rows, target)
    for given in (model, model.get_booster()):
        check(given, lambda Z: model.predict(Z, output_margin=True), rows[:9], rows[9:], 1e-5)
        assert isinstance(pyshap.Explainer(given, rows), LinearExplainer)


def test_pipeline_in_its_own_columns():
    frame = pd.DataFrame({"unused": X[:, 3], "x": X[:, 0], "level": np.array(list("abc"))[CLASSES]})
    steps = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["level"]), (preprocessing.StandardScaler(), ["x"])
    )
    model = pipeline.make_pipeline(steps, linear_model.Ridge()).fit(frame, Y)
    for groups in (None, {"both": ["unused", "level"]}):
        explainer = pyshap.Explainer(model, frame, groups=groups)
        assert isinstance(explainer, LinearExplainer)
        want = ExactExplainer(model.predict, frame, groups=groups)(frame[:4])
        assert_allclose(explainer(frame[:4]).values, want.values, atol=1e-12)
        assert explainer.expected_value == pytest.approx(want.base_values[0])


def test_backgrounds_and_inputs():
    coef, weights = np.array([1.0, 2, 3, 4]), np.arange(150.0)
    want = coef * (X - X.mean(axis=0))
    assert_allclose(LinearExplainer((coef, 1), (X.mean(0), np.cov(X.T))).shap_values(X), want)
    sparse = scipy.sparse.csr_matrix(X)
    assert_allclose(LinearExplainer((coef, 1), sparse).shap_values(sparse), want)
    weighted = LinearExplainer((coef, 1), pyshap.maskers.Independent(X, weights=weights))
    assert_allclose(weighted.shap_values(X[0]), coef * (X[0] - np.average(X, 0, weights)))
    assert weighted(X[:0]).shape == (0, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert_allclose(
        LinearExplainer((coef, 1), frame).shap_values(frame[list("dcba")]), want[:, ::-1]
    )
    both = LinearExplainer(([coef, -coef], [0, 1]), X, output_names=["up", "down"])
    assert_allclose(both(X, outputs="down").values, -want)


def test_refusals():
    one_against_one = svm.SVC(kernel="linear").fit(X, CLASSES)  # has coef_, but votes
    for model in (one_against_one, linear_model.Ridge(), ([1, np.nan], 0)):
        with pytest.raises(InvalidModelError):
            LinearExplainer(model, X)
    with pytest.raises(ValueError, match="Column 2 holds a missing"):
        LinearExplainer((np.ones(4), 0), X)([0, 0, np.nan, 0])
    with pytest.raises(UnsupportedError):
        LinearExplainer((np.ones(4), 0), X, link=pyshap.links.logit)
    with pytest.raises(InvalidFeaturePerturbationError):
        LinearExplainer((np.ones(4), 0), X, feature_perturbation="tree_path_dependent")
