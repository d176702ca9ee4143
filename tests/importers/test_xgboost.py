import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import xgboost
from importers import zoo
from importers.zoo import assert_same_output, xgb

from pyshap import _ubjson
from pyshap._errors import InvalidModelError
from pyshap.importers import _xgboost, import_model, is_tree_model
from pyshap.tables import as_table


def train(X, y, rounds=4, model=None, **options):
    rows = xgboost.DMatrix(X, y, enable_categorical=True, nthread=1)
    return xgboost.train({"nthread": 1, "max_depth": 4} | options, rows, rounds, xgb_model=model)


def own_margin(booster, X, **options):
    return booster.predict(
        xgboost.DMatrix(X, enable_categorical=True, **options), output_margin=True
    )


def edited(booster, change):
    document = json.loads(booster.save_raw("json"))
    change(document["learner"])
    return json.dumps(document).encode()


def test_booster_uses_all_rounds_but_its_wrapper_stops_at_the_best(numbers):
    X, y = numbers
    model = xgb(n_estimators=30, early_stopping_rounds=3)
    booster = model.fit(X, y, eval_set=[(X, y[::-1])], verbose=False).get_booster()
    assert import_model(model).n_rounds == model.best_iteration + 1 < booster.num_boosted_rounds()
    assert_same_output(booster, X, own_margin(booster, X))
    assert import_model(booster.save_raw()).n_rounds == booster.num_boosted_rounds()


def test_first_rounds_are_those_of_iteration_range(numbers):
    X, y = numbers
    model = xgb("XGBClassifier", num_parallel_tree=2).fit(X, zoo.classes(y, 3))
    want = model.predict(X, output_margin=True, iteration_range=(0, 2))
    assert_same_output(model, X, want, import_model(model).first_rounds(2))


def test_import_leaves_the_booster_as_it_was(numbers):
    booster = train(*numbers, nthread=2)
    before = booster.save_config(), booster.save_raw()
    import_model(booster)
    assert (booster.save_config(), booster.save_raw()) == before


@pytest.mark.filterwarnings("ignore:`XGBRFRegressor` is deprecated")
def test_forest_mode_and_pruned_trees(numbers):
    X, y = numbers
    assert_same_output(xgb("XGBRFRegressor").fit(X, y), X)
    pruned = train(X, y, tree_method="exact", gamma=3, max_depth=6)
    assert b'"num_deleted":"0"' not in pruned.save_raw("json").split(b'"id":1')[0]
    assert_same_output(pruned, X, own_margin(pruned, X))


@pytest.mark.parametrize("label", [0, 1])
def test_labels_of_one_class(numbers, label):
    X = numbers[0]
    booster = train(X, np.full(len(X), label), objective="binary:logistic")
    zoo.assert_close(zoo.predict(import_model(booster), X)[:, 0], own_margin(booster, X), booster)


def test_accelerated_failure_time(numbers):
    X, y = numbers
    rows = xgboost.DMatrix(X, label_lower_bound=y, label_upper_bound=2 * y)
    booster = xgboost.train({"objective": "survival:aft", "nthread": 1}, rows, 3)
    ours = zoo.predict(import_model(booster), X, link=True)
    zoo.assert_close(ours[:, 0], booster.predict(rows), booster)


def test_absent_sparse_entries_are_missing_but_stored_zeros_are_not(numbers):
    X, y = numbers
    sparse = scipy.sparse.csr_matrix(X.fillna(0))
    model = xgb().fit(sparse, y)
    sparse.data[::5] = 0
    assert_same_output(model, sparse)


def test_base_margin_replaces_the_base_score(numbers):
    X, y = numbers
    booster = train(X, y, objective="count:poisson")
    forest, rows = import_model(booster), xgboost.DMatrix(X, base_margin=np.log(y))
    ours = zoo.predict(forest, rows) + forest.base_shift(as_table(rows).base_margin)
    zoo.assert_close(ours[:, 0], booster.predict(rows, output_margin=True), booster)


def test_arrays_and_bare_matrices_hold_codes(shops):
    X, y = shops
    booster = train(X, y)
    codes = X.assign(shop=X["shop"].cat.codes, tier=X["tier"].cat.codes).to_numpy(float)
    odd = [-1, -0.5, -1e-60, 0.9, 2 - 1e-12, 40, 2**24, 1e30, np.nan]
    codes[: 20 * len(odd), 1] = np.tile(odd, 20)
    want = booster.inplace_predict(codes, validate_features=False)
    assert_same_output(booster, codes, want)
    assert_same_output(booster, xgboost.DMatrix(codes, feature_names=list(X)), want)


def test_model_without_saved_levels_takes_a_frames_own_codes(shops):
    X, y = shops
    codes = X.assign(shop=X["shop"].cat.codes, tier=X["tier"].cat.codes).to_numpy(float)
    assert_same_output(xgb(feature_types=list("qcqqc")).fit(codes, y), X)


def test_unseen_level_is_refused_only_in_a_row_that_has_it(shops):
    X, y = shops
    model = xgb().fit(X, y)
    wider = X.assign(shop=X["shop"].cat.add_categories("new"))
    assert_same_output(model, wider, model.predict(X))
    wider.loc[5, "shop"] = "new"
    for rows in (wider, wider.iloc[5].to_dict()):
        with pytest.raises(ValueError, match="'shop' holds the level 'new'"):
            zoo.predict(import_model(model), rows)


@pytest.mark.parametrize("levels", [["Bern", "Zürich"], ["é", "x", "y"], ["東京", "大阪", "z"]])
def test_levels_beyond_ascii(levels):
    X = pd.DataFrame({"city": pd.Categorical(levels * 20, levels)})
    model = xgb().fit(X, X["city"].cat.codes)
    assert_same_output(model, X)
    for row, level in enumerate(levels):
        try:
            assert_same_output(model, {"city": level}, model.predict(X)[row : row + 1])
        except ValueError:  # older releases garble such levels when they store them
            assert not zoo.NEW_XGBOOST


def test_model_fitted_on_polars(shops):
    X, y = shops
    frame = pl.from_pandas(X.drop(columns="tier"))
    frame = frame.cast({"shop": pl.Enum(X["shop"].cat.categories.tolist())})
    assert_same_output(xgb().fit(frame, y), frame)


def test_split_that_nothing_is_below(numbers):
    def change(learner):
        for tree in learner["gradient_booster"]["model"]["trees"]:
            tree["split_conditions"][0] = -np.inf

    X, y = numbers
    booster = xgboost.Booster(model_file=bytearray(edited(train(X, y), change)))
    rows = np.tile([[-np.inf], [-1e300], [np.nan], [0]], 3)
    assert_same_output(booster, rows, booster.inplace_predict(rows, validate_features=False))


def test_layout_of_older_releases(numbers):
    def change(learner):
        model = learner["gradient_booster"]["model"]
        del model["iteration_indptr"], model["cats"], learner["learner_model_param"]["num_target"]
        for tree in model["trees"]:
            del tree["split_type"]
            tree["default_left"] = list(map(bool, tree["default_left"]))
        learner["learner_model_param"]["base_score"] = "5E-1"

    X, y = numbers
    booster = train(X, zoo.classes(y, 3), objective="multi:softprob", num_class=3, base_score=0.5)
    forest = import_model(edited(booster, change))
    assert_same_output(booster, X, own_margin(booster, X), forest)
    assert forest.n_rounds == 4


def test_bulk_reading_equals_reading_tree_by_tree(shops):
    saved = bytes(train(*shops, rounds=140).save_raw("ubj"))  # ids outgrow one byte
    fast, slow = (
        _xgboost._tree_model(_ubjson.loads(saved, key)["learner"])["trees"] for key in ("trees", "")
    )
    assert isinstance(fast, _ubjson.Columns) and isinstance(slow, list)
    np.testing.assert_equal(_xgboost._joined_fields(fast), _xgboost._joined_fields(slow))


@pytest.mark.filterwarnings("ignore::UserWarning")  # gblinear is deprecated
def test_refusals_name_their_cause(numbers):
    linear = xgboost.XGBRegressor(booster="gblinear", n_estimators=2, n_jobs=1).fit(*numbers)
    assert not is_tree_model(linear) and not is_tree_model(linear.get_booster())
    unknown = edited(train(*numbers), lambda learner: learner["objective"].update(name="reg:new"))
    for model, cause in [
        (train(*numbers, rounds=0), "not fitted"),
        (linear, "gblinear"),
        (unknown, "'reg:new'"),
    ]:
        with pytest.raises(InvalidModelError, match=cause):
            import_model(model)
