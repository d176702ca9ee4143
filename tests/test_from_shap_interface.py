"""shap's names, argument orders and shapes."""

import importlib
import inspect

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, linear_model, tree

import pyshap as shap

CALL = "max_evals main_effects error_bounds batch_size"
SIGNATURES = {
    "Explainer.__init__": "model masker link algorithm output_names feature_names linearize_link "
    "seed",
    "Explainer.save": "out_file model_saver masker_saver",
    "Explainer.load": "in_file model_loader masker_loader",
    "TreeExplainer.__init__": "model data model_output feature_perturbation feature_names "
    "approximate link linearize_link",
    "TreeExplainer.__call__": "X y interactions check_additivity approximate",
    "TreeExplainer.shap_values": "X y tree_limit approximate check_additivity",
    "TreeExplainer.shap_interaction_values": "X y tree_limit",
    "KernelExplainer.__init__": "model data feature_names link",
    "KernelExplainer.__call__": "X l1_reg silent",
    "KernelExplainer.shap_values": "X nsamples l1_reg silent",
    "ExactExplainer.__init__": "model masker link linearize_link feature_names",
    "ExactExplainer.__call__": f"X {CALL} interactions silent",
    "PermutationExplainer.__init__": "model masker link feature_names linearize_link seed",
    "PermutationExplainer.__call__": f"X {CALL} outputs silent",
    "PermutationExplainer.shap_values": "X npermutations main_effects error_bounds batch_evals "
    "silent",
    "LinearExplainer.__init__": "model masker link nsamples feature_perturbation",
    "LinearExplainer.shap_values": "X",
    "SamplingExplainer.__init__": "model data",
    "maskers.Independent": "data max_samples",
    "maskers.Impute": "data method",
    "sample": "X nsamples random_state",
    "kmeans": "X k round_values",
    "approximate_interactions": "index shap_values X feature_names",
    "Explanation.__init__": "values base_values data display_data instance_names feature_names "
    "output_names output_indexes lower_bounds upper_bounds error_std main_effects "
    "hierarchical_values clustering compute_time",
    "plots.beeswarm": "shap_values max_display order clustering cluster_threshold color axis_color "
    "alpha ax show log_scale color_bar s plot_size color_bar_label group_remaining_features",
    "plots.waterfall": "shap_values max_display show",
    "plots.bar": "shap_values max_display order clustering clustering_cutoff show_data ax show",
    "plots.scatter": "shap_values color hist axis_color cmap dot_size x_jitter alpha title xmin "
    "xmax ymin ymax overlay ax ylabel show",
    "plots.heatmap": "shap_values instance_order feature_values feature_order max_display cmap "
    "show plot_width ax",
    "summary_plot": "shap_values features feature_names max_display plot_type color axis_color "
    "title alpha show sort color_bar plot_size layered_violin_max_num_bins class_names class_inds "
    "color_bar_label cmap show_values_in_legend use_log_scale rng",
    "dependence_plot": "ind shap_values features feature_names display_features interaction_index "
    "color axis_color cmap dot_size x_jitter alpha title xmin xmax ax show ymin ymax",
    "force_plot": "base_value shap_values features feature_names out_names link plot_cmap "
    "matplotlib show figsize",
    "decision_plot": "base_value shap_values features feature_names feature_order",
    "bar_plot": "shap_values features feature_names max_display show",
}


@pytest.mark.parametrize(("path", "names"), SIGNATURES.items(), ids=list(SIGNATURES))
def test_arguments_have_the_same_names_and_positions(path, names):
    found = shap
    for part in path.split("."):
        found = getattr(found, part)
    positional = [
        parameter.name
        for parameter in inspect.signature(found).parameters.values()
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self"
    ]
    assert positional[: len(names.split())] == names.split()


def test_submodules_and_other_spellings():
    modules = {
        name: importlib.import_module(f"pyshap.{name}")
        for name in ("explainers", "maskers", "plots", "links", "utils")
    }
    for kind in ("Tree", "Kernel", "Exact", "Permutation", "Linear", "Sampling"):
        long = getattr(shap, f"{kind}Explainer")
        assert getattr(modules["explainers"], kind) is long and issubclass(long, shap.Explainer)
    assert modules["utils"].sample is shap.sample
    for name in ("waterfall", "force", "decision", "violin"):
        assert getattr(shap, f"{name}_plot") is getattr(shap.plots, name)
    assert shap.links.logit(0.5) == 0 and shap.links.logit.inverse(0) == 0.5
    assert shap.links.identity(3) == 3
    assert tuple(map(int, shap.__version__.split(".")[:2])) >= (0, 40)


@pytest.mark.parametrize(
    "use",
    [
        "shap.DeepExplainer(None, None)",
        "shap.GradientExplainer(None, None)",
        "shap.GPUTreeExplainer(None)",
        "shap.PartitionExplainer(None, None)",
        "shap.CoalitionExplainer(None, None)",
        "shap.maskers.Partition(None)",
        "shap.maskers.Text(None)",
        "shap.maskers.Image(None)",
        "shap.plots.text(None)",
        "shap.image_plot(None)",
        "shap.datasets.adult()",
        "shap.models.TeacherForcing(None)",
        "shap.actions.Action(0)",
        "shap.benchmark.ComputeTime()",
        "shap.explainers.other.Random(None, None)",
        "shap.utils.hclust(None)",
    ],
)
def test_what_is_left_out_says_so(use):
    with pytest.raises(shap.UnsupportedError, match="pyshap"):
        eval(use)


N, D, K = 5, 4, 3
X = np.random.default_rng(0).normal(size=(90, D))
TARGET = X @ [2, 1, 0.5, 0] + X[:, 0] * X[:, 1]
TARGETS = {
    "number": TARGET,
    "binary": TARGET > 0,
    "classes": np.digitize(TARGET, np.quantile(TARGET, [0.33, 0.66])),
}
BOOSTERS = {
    "XGB": lambda kind: getattr(xgboost, f"XGB{kind}")(n_estimators=3, max_depth=3, n_jobs=1),
    "LGBM": lambda kind: getattr(lightgbm, f"LGBM{kind}")(n_estimators=3, verbose=-1, n_jobs=1),
    "CatBoost": lambda kind: getattr(catboost, f"CatBoost{kind}")(
        iterations=3, depth=3, verbose=False, allow_writing_files=False, thread_count=1
    ),
}
# The model, its target, the outputs in the values, and what expected_value is.
TREES = [
    (tree.DecisionTreeRegressor(max_depth=3), "number", (), (1,)),
    (ensemble.RandomForestRegressor(3), "number", (), (1,)),
    (ensemble.GradientBoostingRegressor(n_estimators=3), "number", (), (1,)),
    (ensemble.HistGradientBoostingRegressor(max_iter=3), "number", (), (1,)),
    (tree.DecisionTreeClassifier(max_depth=3), "binary", (2,), (2,)),
    (ensemble.RandomForestClassifier(3), "binary", (2,), (2,)),
    (ensemble.RandomForestClassifier(3), "classes", (K,), (K,)),
    (ensemble.GradientBoostingClassifier(n_estimators=3), "binary", (), (1,)),
    (ensemble.HistGradientBoostingClassifier(max_iter=3), "binary", (), (1,)),
    (ensemble.HistGradientBoostingClassifier(max_iter=3), "classes", (K,), (K,)),
    *[(make("Regressor"), "number", (), float) for make in BOOSTERS.values()],
    *[(make("Classifier"), "binary", (), float) for make in BOOSTERS.values()],
    *[(make("Classifier"), "classes", (K,), list) for make in BOOSTERS.values()],
]


def check_shapes(explainer, outputs, expected):
    if isinstance(expected, tuple):
        assert explainer.expected_value.shape == expected
    else:
        assert isinstance(explainer.expected_value, expected)
    e, values = explainer(X[:N]), explainer.shap_values(X[:N])
    assert e.shape == values.shape == (N, D, *outputs) and values.dtype == np.float64
    assert e.base_values.shape == (N, *outputs)
    assert_allclose(e.values, values, atol=1e-12)
    assert_allclose(np.ravel(e.base_values[0]), np.ravel(explainer.expected_value))
    assert_array_equal(e.data, X[:N])
    assert explainer.shap_values(X[0]).shape == explainer(X[0]).shape == (D, *outputs)
    return e


@pytest.mark.parametrize(("model", "target", "outputs", "expected"), TREES)
def test_tree_shapes(model, target, outputs, expected):
    model.set_params(random_state=0)
    explainer = shap.Explainer(model.fit(X, TARGETS[target]))
    assert isinstance(explainer, shap.TreeExplainer)
    e = check_shapes(explainer, outputs, expected)
    pairs = explainer.shap_interaction_values(X[:N])
    assert pairs.shape == explainer(X[:N], interactions=True).shape == (N, D, D, *outputs)
    assert_allclose(pairs, pairs.swapaxes(1, 2), atol=1e-12)
    assert_allclose(pairs.sum(axis=2), e.values, atol=1e-10)


def test_model_outputs_and_games():
    model = BOOSTERS["XGB"]("Classifier").fit(X, TARGETS["binary"])
    assert shap.TreeExplainer(model).feature_perturbation == "tree_path_dependent"
    assert shap.TreeExplainer(model, X).feature_perturbation == "interventional"
    chances = model.predict_proba(X[:N])
    e = check_shapes(shap.Explainer(model, X[:20], model_output="predict_proba"), (2,), list)
    assert_allclose(e.base_values + e.values.sum(1), chances, atol=1e-6)
    e = check_shapes(shap.Explainer(model, X[:20], model_output="probability"), (), float)
    assert_allclose(e.base_values + e.values.sum(1), chances[:, 1], atol=1e-6)
    y = TARGETS["binary"][:N].astype(int)
    e = shap.TreeExplainer(model, X[:20], model_output="log_loss")(X[:N], y)
    assert_allclose(e.base_values + e.values.sum(1), -np.log(chances[range(N), y]), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "target", "outputs", "expected"),
    [
        (linear_model.LinearRegression(), "number", (), float),
        (linear_model.LogisticRegression(), "binary", (), float),
        (linear_model.LogisticRegression(), "classes", (K,), (K,)),
    ],
)
def test_linear_shapes(model, target, outputs, expected):
    explainer = shap.Explainer(model.fit(X, TARGETS[target]), X)
    assert isinstance(explainer, shap.LinearExplainer)
    e = check_shapes(explainer, outputs, expected)
    by_parts = shap.LinearExplainer((model.coef_, model.intercept_), (X.mean(0), np.cov(X.T)))
    assert_allclose(by_parts.shap_values(X[:N]), e.values)


@pytest.mark.parametrize("kind", ["Kernel", "Exact", "Permutation", "Sampling"])
def test_function_shapes(kind):
    make = getattr(shap.explainers, kind)
    check_shapes(make(lambda Z: Z.sum(1), X[:9]), (), float)
    check_shapes(make(lambda Z: Z[:, :K], X[:9]), (K,), (K,))


def test_a_function_that_returns_one_column():
    check_shapes(shap.KernelExplainer(lambda Z: Z[:, :1], X[:9]), (1,), (1,))
    e = shap.ExactExplainer(lambda Z: Z[:, :1], X[:9])(X[:N])
    assert (e.shape, e.base_values.shape, e[1:3].base_values.shape) == ((N, D), (N, 1), (2, 1))


def test_the_chooser_and_exact_interactions():
    explainer = shap.Explainer(lambda Z: Z.prod(1), X[:9])
    assert isinstance(explainer, shap.ExactExplainer)
    assert explainer(X[:N], interactions=True).shape == (N, D, D)
    assert explainer(X[:N], interactions=1).shape == (N, D)
    wide = np.tile(X[:9], 10)
    assert isinstance(shap.Explainer(lambda Z: Z.sum(1), wide), shap.KernelExplainer)


def test_sample_and_kmeans():
    frame, rows = pd.DataFrame(X, columns=list("abcd")), np.random.RandomState(4).permutation(90)
    pd.testing.assert_frame_equal(shap.sample(frame, 7, random_state=4), frame.iloc[rows[:7]])
    assert shap.sample(X, 90) is X
    assert_array_equal(shap.maskers.Independent(X, max_samples=7).data, shap.sample(X, 7))
    summary = shap.kmeans(frame, 3)
    assert np.shape(summary.data) == (3, D) and list(summary.group_names) == list("abcd")
    assert summary.weights.sum() == pytest.approx(1)
