import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from importers import zoo
from importers.zoo import assert_same_output, lgb

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap.importers import import_model, is_tree_model


@pytest.mark.parametrize(
    "mode", [{}, {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}]
)
def test_first_rounds_are_those_of_num_iteration(numbers, mode):
    X, y = numbers
    model = lgb("LGBMClassifier", **mode).fit(X, zoo.classes(y, 3))
    ours = zoo.predict(import_model(model.booster_).first_rounds(2), X, link=True)
    zoo.assert_close(ours, model.predict_proba(X, num_iteration=2), model)


def test_integer_arrays_are_cast_to_float32_but_integer_frames_are_not():
    X = 2**30 + np.arange(200)[:, None]
    model = lgb().fit(X.astype(float), np.arange(200))
    assert not np.array_equal(model.predict(X), model.predict(pd.DataFrame(X)))
    assert_same_output(model, X)
    assert_same_output(model, pd.DataFrame(X))


def test_arrays_hold_codes(shops):
    X, y = shops
    booster = lgb().fit(X, y).booster_
    codes = X.assign(shop=X["shop"].cat.codes, tier=X["tier"].cat.codes).to_numpy(float)
    odd = [-1, -0.5, 0.9, 2 - 1e-12, 40, 2**31, 1e30, np.inf, np.nan]
    codes[: 20 * len(odd), 1] = np.tile(odd, 20)
    assert_same_output(booster, codes, booster.predict(codes))


def test_absent_sparse_entries_are_zero(numbers):
    X, y = numbers
    sparse = scipy.sparse.csr_matrix(X)
    assert_same_output(lgb().fit(sparse, y), sparse)


def test_columns_are_matched_by_name_before_levels_are_dealt_out(shops):
    X, y = shops
    model = lgb().fit(X, y)
    assert_same_output(model, X[X.columns[::-1]], model.predict(X))


def test_levels_need_not_have_the_category_type(shops):
    X, y = shops
    model = lgb().fit(X, y)
    plain = X.astype({"shop": str, "tier": int})
    for rows in (plain, pl.from_pandas(plain), plain.to_dict("records"), plain.to_numpy()):
        assert_same_output(model, rows, model.predict(X))


def test_text_levels_that_a_reader_turned_into_numbers(shops):
    X, y = shops
    X["tier"] = X["tier"].cat.rename_categories(str)
    model = lgb().fit(X, y)
    assert_same_output(model, X.astype({"tier": int}), model.predict(X))
    assert_same_output(model, X.assign(shop=X["shop"].cat.codes), model.predict(X))


def test_ordered_categories_must_keep_their_type(shops):
    X, y = shops
    X["tier"] = X["tier"].cat.as_ordered()
    model = lgb().fit(X, y)
    assert_same_output(model, X)
    with pytest.raises(ValueError, match="fitted on 2 category columns, but the data has 1"):
        zoo.predict(import_model(model), X.astype({"tier": int}))


def test_declared_integer_column_beside_an_ordered_category(shops):
    X, y = shops
    X = X.assign(shop=X["shop"].cat.codes, tier=X["tier"].cat.as_ordered())
    model = lgb().fit(X, y, categorical_feature=["shop"])
    assert_same_output(model, X)
    with pytest.raises(ValueError, match="does not record which"):
        zoo.predict(import_model(model), X.iloc[0].to_dict())


@pytest.mark.parametrize("grades", [[10, 20, 30], [1, 2, 3], ["1", "2", "3"], [0, 1, 2]])
@pytest.mark.parametrize(
    "columns", [["grade", "zone"], ["zone", "grade"], ["grade", "kind", "zone"]]
)
def test_ordered_category_with_the_codes_of_a_declared_column(grades, columns):
    codes = np.random.default_rng(0).integers(3, size=(3, 300))
    X = pd.DataFrame(
        {
            "grade": pd.Categorical.from_codes(codes[0], grades, ordered=True),
            "kind": pd.Categorical.from_codes(codes[1], [7, 8, 9]),
            "zone": codes[2],
        }
    )[columns]
    declared = [name for name in columns if name != "grade"]
    model = lgb().fit(X, [1, 2, 4] @ codes, categorical_feature=declared)
    assert_same_output(model, X)
    # Levels that are their own codes need no column, and text shows its column.
    if grades[0] in (0, "1") and "kind" not in columns:
        assert_same_output(model, X.to_dict("records"), model.predict(X))
    else:
        with pytest.raises(ValueError, match="does not record which"):
            zoo.predict(import_model(model), X.iloc[0].to_dict())


def random_frame(rng):
    """Return small integers in every role, often with unused levels, and the declared columns."""
    X, y, declared = pd.DataFrame(), np.zeros(200), []
    for name in "abcd"[: rng.integers(2, 5)]:
        size, role = rng.integers(2, 5), rng.choice(["number", "declared", "category", "ordered"])
        codes = rng.integers(rng.random() < 0.2, max(size - (rng.random() < 0.4), 2), len(y))
        y += rng.normal(size=size)[codes]
        X[name] = codes
        if role in ("category", "ordered"):
            levels = [[0, 1, 2, 3], [1, 2, 3, 4], [10, 20, 30, 40], list("1234"), list("wxyz")]
            codes[rng.random(len(y)) < 0.1] = -1
            own = levels[rng.integers(len(levels))][:size]
            X[name] = pd.Categorical.from_codes(codes, own, ordered=role == "ordered")
        declared += [name] * (role in ("declared", "category"))
    return X, y, declared


def test_rows_without_types_are_read_rightly_or_refused():
    rng, outcomes = np.random.default_rng(0), []
    options = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 3, "min_data_per_group": 3}
    for _ in range(300):
        X, y, declared = random_frame(rng)
        booster = lightgbm.train(options, lightgbm.Dataset(X, y, categorical_feature=declared), 2)
        forest = Forest.from_state(import_model(booster).to_state())
        wanted, records = booster.predict(X), X.to_dict("records")
        for rows, own in [(pd.DataFrame(records), wanted), *zip(records[:8], wanted, strict=False)]:
            try:
                np.testing.assert_allclose(zoo.predict(forest, rows)[:, 0], own)
                outcomes.append("right")
            except ValueError:
                outcomes.append("refused")
    assert outcomes.count("right") > len(outcomes) / 3 and "refused" in outcomes


def test_rows_decide_between_a_flag_and_a_category_with_unused_levels():
    codes = np.random.default_rng(0).integers([2, 3, 3, 3], size=(300, 4)).T
    X = pd.DataFrame({"flag": codes[0], "size": pd.Categorical.from_codes(codes[1], [10, 20, 30])})
    model = lgb().fit(X, codes.sum(axis=0))
    assert_same_output(model, X.iloc[0].to_dict(), model.predict(X[:1]))

    X["size"] = X["size"].cat.rename_categories([1, 2, 3])
    model = lgb().fit(X, codes.sum(axis=0))
    assert_same_output(model, X.astype(int), model.predict(X))
    with pytest.raises(ValueError, match="does not record which"):
        zoo.predict(import_model(model), {"flag": 1, "size": 1})

    for name, own in zip(("size", "sold"), codes[2:], strict=True):
        X[name] = pd.Categorical.from_codes(own - 1, ["no", "yes"])
    model = lgb().fit(X, codes.sum(axis=0))
    for row, wanted in zip(X[:30].to_dict("records"), model.predict(X), strict=False):
        assert_same_output(model, row, [wanted])


def test_months_are_not_taken_for_the_levels_of_a_flag_or_a_count():
    codes = np.random.default_rng(0).integers([2, 4, 1, 12], size=(600, 4))
    X = pd.DataFrame(codes, columns=["flag", "children", "constant", "month"])
    X["month"] = pd.Categorical(X["month"] + 1)
    model = lgb().fit(X, codes.sum(axis=1))
    forest = import_model(model)
    for row, wanted in zip(X[:40].to_dict("records"), model.predict(X), strict=False):
        np.testing.assert_allclose(zoo.predict(forest, row), [[wanted]])


def test_custom_objective_and_lone_leaves(numbers):
    X, y = numbers
    custom = lgb(objective=lambda y, raw: (raw - y, np.ones_like(y))).fit(X, y)
    assert_same_output(custom, X)
    lone = lgb(min_split_gain=1e9).fit(X, y)
    zoo.assert_close(zoo.predict(import_model(lone), X)[:, 0], lone.predict(X), lone)
    empty = lightgbm.Booster({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y))
    assert import_model(empty).n_trees == 0


def test_linear_leaves_are_no_sum_of_trees(numbers):
    model = lgb(linear_tree=True).fit(*numbers)
    assert not is_tree_model(model)
    assert not is_tree_model(lightgbm.Booster(model_str=model.booster_.model_to_string()))
    with pytest.raises(InvalidModelError, match="linear_tree"):
        import_model(model)
