import inspect
import io

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from sklearn import calibration, decomposition, ensemble, linear_model, pipeline, tree

import pyshap
from pyshap import Explainer, explainers
from pyshap._errors import InvalidFeaturePerturbationError, UnsupportedError

X = np.random.default_rng(0).normal(size=(100, 12))
Y = X[:, 0] * X[:, 1] > 0
NARROW = X[:, :4]
LOGISTIC = linear_model.LogisticRegression().fit(NARROW, Y)
TREE = tree.DecisionTreeClassifier(max_depth=3, random_state=0).fit(NARROW, Y)


def total(Z):
    return np.tanh(Z.sum(axis=1))


@pytest.mark.parametrize(
    ("arguments", "options", "algorithm"),
    [
        ((LOGISTIC, NARROW), {"n_jobs": 2, "seed": 1}, "linear"),
        ((LOGISTIC, NARROW), {"model_output": "probability"}, "exact"),
        ((TREE,), {}, "tree"),
        ((TREE, NARROW), {"feature_perturbation": "interventional", "seed": 1}, "tree"),
        ((TREE, pyshap.maskers.Gaussian(NARROW)), {}, "exact"),
        ((TREE, NARROW), {"algorithm": "permutation"}, "permutation"),
        ((total, X[:, :11]), {"feature_perturbation": "interventional"}, "exact"),
        ((total, X), {"tol": 0.01}, "kernel"),
        ((total, X[:10]), {"tol": 0.01}, "exact"),
        ((total, X), {"groups": [[0, 1, 2]]}, "exact"),
        ((total, lambda mask, x: (x * mask)[None]), {}, "kernel"),
    ],
)
def test_the_cheapest_right_method_is_chosen(arguments, options, algorithm):
    explainer = Explainer(*arguments, **options)
    assert type(explainer) is getattr(explainers, algorithm.capitalize())
    assert isinstance(explainer, Explainer) and explainer.algorithm == algorithm


@pytest.mark.parametrize(
    "model",
    [
        calibration.CalibratedClassifierCV(TREE, cv=2),
        ensemble.StackingClassifier([("tree", TREE)], cv=2),
        pipeline.make_pipeline(decomposition.PCA(2), tree.DecisionTreeClassifier(max_depth=3)),
    ],
)
def test_models_that_are_no_sum_of_trees_fall_back(model):
    got = Explainer(model.fit(NARROW, Y), NARROW[:20])(NARROW[20:23])
    v = oracle.marginal_game(model.predict_proba, NARROW[20:23], NARROW[:20])
    assert_allclose(got.values, oracle.shapley(v), atol=1e-12)
    assert (got.method, got.output_scale) == ("exact", "probability")


def test_a_chosen_explainer_keeps_to_max_evals():
    got = Explainer(total, X[:10])(X[10:12], max_evals=500)
    assert got.method == "kernel" and got.error_std.all()
    assert np.array_equal(Explainer(total, X[:10]).shap_values(X[10:12], nsamples=500), got.values)
    assert Explainer(lambda Z: Z[:, :1], X)(X[:2], max_evals=100).shape == (2, 12)


def test_refusals():
    with pytest.raises(TypeError, match="n_samples"):
        Explainer(total, X, n_samples=3)
    with pytest.raises(ValueError, match="algorithm"):
        Explainer(total, X, algorithm="best")
    with pytest.raises(InvalidFeaturePerturbationError):
        Explainer(total, X, feature_perturbation="tree_path_dependent")
    with pytest.raises(UnsupportedError, match="groups="):
        Explainer(total, X, algorithm="partition")
    with pytest.raises(UnsupportedError, match="no DeepExplainer"):
        pyshap.DeepExplainer(total, X)
    with pytest.raises(UnsupportedError, match="pickle"):
        Explainer(total, X).save(io.BytesIO())


def test_supports_model_with_masker():
    classes = [explainers.Linear, explainers.Tree, explainers.Additive, explainers.Kernel]
    assert [c.supports_model_with_masker(LOGISTIC, NARROW) for c in classes] == [1, 0, 0, 1]
    assert [c.supports_model_with_masker(TREE, None) for c in classes] == [0, 1, 0, 0]


def test_load_reads_a_tree_explainer():
    stream = io.BytesIO()
    Explainer(TREE, NARROW).save(stream)
    stream.seek(0)
    assert_allclose(Explainer.load(stream)(NARROW).values, Explainer(TREE, NARROW)(NARROW).values)


def test_the_response_of_a_model_that_is_no_tree():
    from sklearn.linear_model import PoissonRegressor

    rows = np.random.default_rng(0).random((9, 3))
    model = PoissonRegressor().fit(rows, np.arange(9))
    e = pyshap.Explainer(model, rows, model_output="response")(rows)
    np.testing.assert_allclose(e.values.sum(axis=1) + e.base_values, model.predict(rows))


def test_help_shows_the_parameters_of_each_class():
    assert list(inspect.signature(pyshap.Explainer).parameters)[:2] == ["model", "masker"]
    assert list(inspect.signature(pyshap.KernelExplainer).parameters)[:2] == ["model", "data"]
