"""Programs as users and libraries write them for shap, with the library as their argument.

Each returns the numbers that it got. It runs on pyshap, and where shap is installed the numbers
must be shap's.
"""

import io
import warnings

import lightgbm
import matplotlib
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model

import pyshap
from pyshap.demo import HEART_CSV

matplotlib.use("Agg")

from matplotlib import pyplot as plt

# Whole numbers, because shap rounds thresholds in its interventional trees.
HEART = pd.read_csv(HEART_CSV).eval("oldpeak = oldpeak * 10").round().astype(float)
X, y = HEART.drop(columns="disease")[:120], HEART["disease"][:120].astype(int)
FEW = X[["age", "sex", "chest_pain", "oldpeak", "thal"]]


def boosted():
    return xgboost.XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1).fit(X, y)


def forest(columns=X):
    return ensemble.RandomForestClassifier(8, max_depth=4, random_state=0).fit(columns, y)


def tour_of_the_plots(shap):
    shap.initjs() if shap is pyshap else None  # shap's needs IPython
    e = shap.Explainer(boosted())(X)
    shap.plots.waterfall(e[0], show=False)
    shap.plots.force(e[0], matplotlib=True, show=False)
    shap.plots.scatter(e[:, "age"], color=e, show=False)
    plt.figure()
    shap.plots.beeswarm(e, order=e.abs.max(0), max_display=5, show=False)
    plt.figure()
    shap.plots.bar(e.cohorts(["man" if s else "woman" for s in X["sex"]]).abs.mean(0), show=False)
    plt.figure()
    shap.plots.heatmap(e, instance_order=e.sum(1), show=False)
    top = e[:, e.abs.mean(0).argsort.flip[:3]]
    old = e[e[:, "age"].data > 60]
    return e.values, e.base_values, top.values, old.mean(0).values, e.sample(9).data


def arrays_and_older_plots(shap):
    model = lightgbm.LGBMRegressor(n_estimators=10, verbose=-1, n_jobs=1).fit(X, y)
    explainer = shap.TreeExplainer(model)
    values, pairs = explainer.shap_values(X), explainer.shap_interaction_values(X)
    base = explainer.expected_value
    shap.summary_plot(values, X, show=False)
    plt.figure()
    shap.summary_plot(values, X, plot_type="bar", max_display=4, show=False)
    shap.dependence_plot("age", values, X, interaction_index="sex", show=False)
    shap.dependence_plot(("age", "thal"), pairs, X, show=False)
    shap.force_plot(base, values[0, :], X.iloc[0, :], matplotlib=True, show=False)
    plt.figure()
    shap.decision_plot(base, values[:5], X[:5], show=False)
    plt.figure()
    row = shap.Explanation(values[3], base, X.iloc[3], feature_names=X.columns.tolist())
    shap.waterfall_plot(row, show=False)
    return values, pairs, base


def classes_of_a_forest(shap):
    model = ensemble.RandomForestClassifier(5, max_depth=3, random_state=0)
    features = X.drop(columns="thal")
    e = shap.TreeExplainer(model.fit(features, X["thal"]), shap.sample(features, 30))(features)
    shap.summary_plot(e.values, features, class_names=model.classes_, show=False)
    plt.figure()
    shap.plots.waterfall(e[0, :, 1], show=False)
    return e.values, e.base_values, e[..., 2].abs.mean(0).values


def kernel_with_a_link(shap):
    model = linear_model.LogisticRegression(max_iter=2000).fit(FEW.values, y)
    explainer = shap.KernelExplainer(model.predict_proba, shap.sample(FEW.values, 10), link="logit")
    values = explainer.shap_values(FEW.values[:3], nsamples=100, l1_reg=False, silent=True)
    base = explainer.expected_value
    shap.force_plot(base[1], values[0, :, 1], link="logit", matplotlib=True, show=False)
    return values, base


def any_function(shap):
    model = forest(FEW)
    masker = shap.maskers.Independent(FEW, max_samples=10)
    e = shap.Explainer(model.predict_proba, masker)(FEW[:3], silent=True)
    return e.values, e.base_values, e.data


def as_mlflow_does(shap):
    model = linear_model.Ridge().fit(X, y)
    names = list(X.columns)
    explainer = shap.Explainer(model, shap.sample(X, 50), feature_names=names, algorithm="auto")
    e = explainer(X)
    shap.plots.beeswarm(e, show=False, color_bar=True)
    color_bar = plt.gcf().axes[-1]
    color_bar.set_aspect("auto")
    color_bar.set_box_aspect(50)
    plt.tight_layout()
    plt.savefig(io.BytesIO(), format="raw", bbox_inches="tight")
    return e.values, e.base_values


def as_shapash_does(shap):
    model, masker = boosted(), shap.maskers.Independent(X, max_samples=20)
    assert isinstance(masker, shap.maskers.Masker)
    kinds = shap.explainers.Linear, shap.explainers.Tree, shap.explainers.Additive
    supported = [kind.supports_model_with_masker(model, masker) for kind in kinds]
    explainer = shap.Explainer(model=model, masker=masker)
    assert isinstance(explainer, shap.TreeExplainer)
    e = explainer(X[:9])
    return supported, e.values, e.base_values


def as_probatus_does(shap):
    explainer = shap.Explainer(forest(), seed=0, masker=shap.utils.sample(X, 20, random_state=1))
    values = explainer.shap_values(X[:9], check_additivity=False, approximate=False)
    return values[:, :, 1], explainer.expected_value[1]


def as_explainerdashboard_does(shap):
    explainer = shap.TreeExplainer(
        boosted(),
        shap.sample(X, 20),
        model_output="probability",
        feature_perturbation="interventional",
    )
    # Only the sums: shap's values in probabilities are not Shapley values.
    return explainer.shap_values(X[:9]).sum(axis=1), explainer.expected_value


def as_econml_does(shap):
    background = shap.maskers.Independent(FEW.values[:20], max_samples=20)
    explainer = shap.Explainer(lambda Z: Z[:, :1] * Z[:, 1:2], background, feature_names=list(FEW))
    e = explainer(FEW.values[:3], silent=True)
    rebuilt = shap.Explanation(
        e.values,
        base_values=e.base_values[..., 0],
        data=e.data,
        main_effects=e.main_effects,
        feature_names=e.feature_names,
    )
    return rebuilt[1].values, rebuilt[1].base_values


def as_feature_selectors_do(shap):
    explainer = shap.TreeExplainer(
        forest(), feature_perturbation="tree_path_dependent", approximate=True
    )
    linear = shap.explainers.Linear(linear_model.Ridge().fit(X, y), X[:60])
    saabas = explainer.shap_values(X, approximate=True)
    return np.abs(explainer.shap_values(X)).mean(0), saabas, linear.shap_values(X)


PROGRAMS = [
    *(tour_of_the_plots, arrays_and_older_plots, classes_of_a_forest, kernel_with_a_link),
    *(any_function, as_mlflow_does, as_shapash_does, as_probatus_does),
    *(as_explainerdashboard_does, as_econml_does, as_feature_selectors_do),
]


@pytest.fixture(scope="module", params=PROGRAMS, ids=lambda program: program.__name__)
def run(request):
    yield request.param, request.param(pyshap)
    plt.close("all")


def test_runs(run):
    for numbers in run[1]:
        assert np.isfinite(numbers).all() and np.any(numbers)


def test_gives_the_numbers_that_shap_gives(run):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = run[0](pytest.importorskip("shap"))
    for got, want in zip(run[1], theirs, strict=True):
        assert np.shape(got) == np.shape(want)
        np.testing.assert_allclose(np.array(got, float), np.array(want, float), atol=2e-6)


def test_as_mlflow_stores_explainers():
    model, stream = forest(), io.BytesIO()
    assert pyshap.KernelExplainer(model, pyshap.kmeans(X, 3)).model.inner_model is model
    explainer = pyshap.Explainer(model, X[:10], algorithm="auto")
    explainer.save(stream)
    stream.seek(0)
    np.testing.assert_array_equal(pyshap.Explainer.load(stream)(X).values, explainer(X).values)


def test_as_pycaret_does(tmp_path):
    explainer = pyshap.TreeExplainer(boosted())
    plot = pyshap.force_plot(explainer.expected_value, explainer.shap_values(X), X, show=False)
    pyshap.save_html(str(tmp_path / "reason.html"), plot)
    plt.close("all")
    assert "chest_pain" in (tmp_path / "reason.html").read_text(encoding="utf-8")
