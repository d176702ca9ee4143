import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyshap._errors import DimensionError
from pyshap.explanation import Cohorts, Explanation


@pytest.mark.parametrize("name", ["mean", "max", "min", "sum"])
@pytest.mark.parametrize("axis", [0, 1, 2, -1, None])
def test_reductions(make, name, axis):
    e = make(3)
    got = getattr(e, name)(axis)
    assert_allclose(got.values, getattr(np, name)(e.values, axis))
    base = {0: 0, 1: (), 2: 1, -1: 1, None: None}[axis]
    assert_allclose(got.base_values, getattr(np, name)(e.base_values, base))
    assert got.feature_names == (None if axis in (1, None) else e.feature_names)
    assert got.error_std is None


def test_percentile_and_sample(make):
    e = make()
    assert_allclose(e.abs.percentile(90, 0).values, np.percentile(np.abs(e.values), 90, 0))
    rows = np.random.RandomState(3).choice(6, 4, replace=False)
    assert_array_equal(e.sample(4, random_state=3).data, e.data[rows])


def test_interactions_sum_to_plain_values_over_either_axis(make):
    e = make(3, interactions=True)
    for axis in (1, 2):
        got = e.sum(axis)
        assert (got.axes, got.feature_names) == ("rf", e.feature_names)
        assert_allclose(got.values, e.values.sum(2))
        assert_array_equal(got.data, e.data)


def test_arithmetic_leaves_the_data_alone(make):
    e = make()
    for got, factor in [(e * 2, 2), (e + e, 2), (-e, -1), (e / 4, 0.25), (np.float64(3) * e, 3)]:
        assert_allclose(got.values, e.values * factor)
        assert_allclose(got.base_values, e.base_values * factor)
        assert got.data is e.data
    assert_allclose((1 - e).values, 1 - e.values)
    assert_allclose((e * -2).error_std, 2 * e.error_std)
    assert ((e - e).output_scale, (e * 100).output_scale) == ("log-odds", None)
    assert np.abs(e).data is e.data and abs(e).feature_names == e.feature_names
    assert_allclose(np.mean(np.abs(e), axis=0), np.abs(e.values).mean(0))
    assert_allclose(np.exp(e), np.exp(e.values))
    with pytest.raises(DimensionError, match="another order"):
        e + e[:, ::-1]


def test_importance(make):
    e = make()
    want = dict(zip(e.feature_names, np.abs(e.values).mean(0), strict=True))
    got = e.importance()
    assert got.feature_names == sorted(want, key=want.get, reverse=True)
    assert_allclose(got.values, sorted(want.values(), reverse=True))
    many = np.random.default_rng(0).normal(size=(20_000, 3, 2)) * [[3], [2], [1]]
    assert_allclose(Explanation(many).importance().values, np.abs(many).mean(0))


def test_joins(make):
    e = make(2)
    by_feature = e[:, :1].hstack(e[:, 1:])
    by_row = Explanation.concatenate([e[:2], e[2:]])
    for got in (by_feature, by_row):
        for name in ("values", "base_values", "data", "error_std", "feature_names", "converged"):
            assert_array_equal(getattr(got, name), getattr(e, name))
        assert got.instance_names.equals(e.instance_names) and got.seed == 7
    with pytest.raises(ValueError, match="different base values"):
        e.hstack(e + 1)
    with pytest.raises(DimensionError, match="different features"):
        Explanation.concatenate([e, e[:, ::-1]])


def test_grouping(make):
    e = make()
    got = e.sum(axis=1, grouping={"age": "numbers", "pay": "numbers"})
    assert got.feature_names == ["numbers", "job"]
    assert_allclose(got.values, np.c_[e.values[:, 0] + e.values[:, 2], e.values[:, 1]])
    assert list(got.data[2]) == [22.5, "c"]
    with pytest.raises(KeyError, match="nope"):
        e.sum(1, {"nope": "x"})


def test_recipes_print_and_pickle(make):
    recipe = pickle.loads(pickle.dumps(Explanation.abs.mean(axis=0)[1]))
    assert repr(recipe) == "Explanation.abs.mean(axis=0)[1]"
    assert recipe.apply(make()).values == pytest.approx(np.abs(make().values[:, 1]).mean())


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock"])
def test_hclust_keeps_clusters_together(metric):
    rng = np.random.default_rng(0)
    cluster = rng.integers(0, 5, 400)
    order = Explanation(10 * rng.normal(size=(5, 40))[cluster] + rng.normal(size=(400, 40))).hclust(
        metric
    )
    assert sorted(order) == list(range(400))
    assert np.count_nonzero(np.diff(cluster[order])) == 4
    assert sorted(Explanation(np.zeros((9, 4))).hclust(metric, axis=1)) == [0, 1, 2, 3]


def test_cohorts_by_label(make):
    e = make()
    cohorts = e.cohorts(e[:, "job"].data)
    assert list(cohorts) == ["a", "b", "c", "missing"]
    means = pickle.loads(pickle.dumps(cohorts)).abs.mean(0)["pay"].cohorts
    assert means["a"].values == pytest.approx(np.abs(e.values[[0, 3], 2]).mean())
    assert list(e.cohorts([2, 10, 2, 10, 2, 10])) == [2, 10]
    assert len(Cohorts(young=e[:2], old=e[2:]).cohorts["old"]) == 4
    with pytest.raises(TypeError, match="not an Explanation"):
        Cohorts(a=[1])


def test_automatic_cohorts_find_thresholds_levels_and_missing_values():
    rng = np.random.default_rng(0)
    age, job = rng.integers(20, 60, 500), rng.choice(["clerk", "cook", "nurse"], 500)
    pay = np.where(rng.random(500) < 0.3, np.nan, rng.random(500))
    young = age < 30
    values = np.c_[9.0 * young, 4.0 * (young & (job == "cook")), ~young & np.isnan(pay)]
    data = np.column_stack([column.astype(object) for column in (age, job, pay)])
    got = Explanation(values, data=data, feature_names=["age", "job", "pay"]).cohorts(4).cohorts
    assert {name: len(cohort) for name, cohort in got.items()} == {
        "age < 29.5 & job = cook": (young & (job == "cook")).sum(),
        "age < 29.5 & job != cook": (young & (job != "cook")).sum(),
        "age >= 29.5 & pay is missing": (~young & np.isnan(pay)).sum(),
        "age >= 29.5 & pay is known": (~young & ~np.isnan(pay)).sum(),
    }


def test_an_operand_with_fewer_axes_is_matched_by_their_meaning(make):
    e = make(3)[:3]  # three rows, features and outputs, so position alone would pass
    assert_allclose((e - e.mean(0)).values, e.values - e.values.mean(0))
    assert_allclose((e / e.abs.sum(1)).values, e.values / np.abs(e.values).sum(1, keepdims=True))
    contrast = e - e[..., "cat"]
    assert_allclose(contrast.values, e.values - e.values[..., :1])
    assert_allclose(contrast.base_values, e.base_values - e.base_values[:, :1])
    with pytest.raises(DimensionError, match="another order"):
        e - e.mean(0)[::-1]


def test_values_of_two_classes_are_named_after_neither(make):
    cat, dog = make(3)[..., "cat"], make(3)[..., "dog"]
    assert (cat - dog).output_names is None and (cat + cat).output_names == "cat"
    assert Explanation.concatenate([cat, dog]).output_names is None
    assert Explanation.concatenate([dog, dog]).output_names == "dog"
