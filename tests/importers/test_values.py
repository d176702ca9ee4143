"""The values of random models over each library's options, against enumeration."""

import catboost
import numpy as np
import oracle
import pytest
import xgboost
from importers import zoo
from importers.zoo import assert_close

import pyshap


def assert_plays(game, explainer, rows, model):
    explanation = explainer(rows)
    want = oracle.shapley(game)
    assert_close(explanation.values.reshape(want.shape), want, model)
    assert_close(explanation.base_values.reshape(game[0].shape), game[0], model)
    pairs = oracle.interactions(game)
    assert_close(explainer.shap_interaction_values(rows).reshape(pairs.shape), pairs, model)


def own_contributions(model, rows):
    """Return the library's (rows, columns + 1, outputs) values, where they are sound."""
    library, options = zoo.library_of(model), model.get_params()
    if library == "xgboost" and "multi_output_tree" not in options.values():
        matrix = xgboost.DMatrix(rows, missing=model.missing, enable_categorical=True)
        rounds = (0, getattr(model, "best_iteration", -1) + 1)
        own = model.get_booster().predict(matrix, pred_contribs=True, iteration_range=rounds)
    elif library == "lightgbm" and model.boosting_type != "rf":
        own = model.predict(rows, pred_contrib=True)
    elif (
        library == "catboost"
        and options["grow_policy"] == "SymmetricTree"
        and model.get_scale_and_bias()[0] == 1
        and options.get("loss_function") != "RMSEWithUncertainty"
    ):
        pool = catboost.Pool(rows, cat_features=options.get("cat_features"))
        own = model.get_feature_importance(pool, type="ShapValues", thread_count=1)
    else:
        return None
    return own.reshape(len(rows), -1, rows.shape[1] + 1).transpose(0, 2, 1)


@pytest.mark.parametrize("seed", zoo.SEEDS)
@pytest.mark.parametrize("name", zoo.BUILDERS)
def test_values_equal_enumeration(name, seed):
    model, X = case = zoo.build(name, seed)
    forest = pyshap.importers.import_model(model)
    rows = zoo.hard_rows(case, forest, np.random.default_rng(seed), count=9)

    game = zoo.own_marginal_game(lambda mixed: zoo.raw_output(model, mixed), rows, 4)
    assert_plays(game, pyshap.TreeExplainer(model, rows[4:], n_jobs=1), rows[:4], model)

    explainer, inputs = pyshap.TreeExplainer(model, n_jobs=1), forest.inputs
    if all(len(own.credit) == 1 for own in inputs.combinations.values()):
        game = oracle.path_dependent_game(forest, inputs.encode(rows), inputs.column_input)
        assert_plays(game, explainer, rows, model)
    if (own := own_contributions(model, X[:9])) is not None:
        assert_close(explainer.shap_values(X[:9]).reshape(own[:, 1:].shape), own[:, :-1], model)
        assert_close(np.ravel(explainer.expected_value), own[0, -1], model)
