import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from pyshap.explanation import Explanation

KEYS = [1, -1, slice(None), slice(1, None), [2, 0], np.array([0])]


def take(array, keys):
    for axis in reversed(range(len(keys))):
        array = np.asarray(array)[(slice(None),) * axis + (keys[axis],)]
    return array


def test_every_attribute_is_cut_together(make):
    e = make(3)[:3]  # a cube, so that no axis can be told by its length
    for row, feature, output in itertools.product(KEYS, repeat=3):
        got = e[row, feature, output]
        assert_array_equal(got.values, take(e.values, [row, feature, output]))
        assert_array_equal(got.error_std, take(e.error_std, [row, feature, output]))
        assert_array_equal(got.base_values, take(e.base_values, [row, output]))
        assert_array_equal(got.data, take(e.data, [row, feature]))
        assert_array_equal(got.instance_names, take(e.instance_names, [row]))
        assert_array_equal(got.converged, take(e.converged, [row]))
        assert_array_equal(got.feature_names, take(e.feature_names, [feature]))
        assert_array_equal(got.output_names, take(e.output_names, [output]))


def test_interactions_on_both_feature_axes(make):
    e = make(3, interactions=True)
    for keys in itertools.product(KEYS, repeat=3):
        assert_array_equal(e[keys].values, take(e.values, keys))
    assert_array_equal(e[:, "age", "pay"].data, e.data[:, 0])
    partners = e[:, "age"]
    assert (partners.axes, partners.feature_names) == ("rf", e.feature_names)
    assert_array_equal(partners.data, e.data)
    assert_array_equal(e[:, ["pay"]][:, :, "job"].values, e.values[:, [2], 1])


def test_names_masks_and_recipes(make):
    e = make(3)
    assert e[:, "job"].feature_names == "job"
    assert e[:, ["pay", "age"]].feature_names == ["pay", "age"]
    assert e[0, "age", "dog"].values == e.values[0, 0, 1]
    assert_array_equal(e[..., "eel"].base_values, e.base_values[:, 2])
    assert list(e[e[:, "age"].data > 23].instance_names) == [50, 40]
    assert e[[]].shape == (0, 3, 3)
    e = make()
    top = np.argsort(-np.abs(e.values).mean(0))[:2]
    for key in (e.abs.mean(0).argsort.flip[:2], Explanation.abs.mean(0).argsort.flip[:2]):
        assert_array_equal(e[:, key].values, e.values[:, top])
    assert e[:, Explanation.abs.mean(0).argsort[-1]].feature_names == e.feature_names[top[0]]
    assert [row.base_values for row in e] == list(e.base_values)


def test_a_pandas_mask_follows_its_labels(make):
    e = make()
    mask = pd.Series([True, True, False, False, False, False], index=e.instance_names)
    for key in (mask, mask.sort_index(), mask.reset_index(drop=True), mask.astype("boolean")):
        assert list(e[key].instance_names) == [10, 30]


def test_unnamed_features_keep_their_numbers():
    e = Explanation(np.arange(6.0).reshape(2, 3), base_values=0.5)
    assert e[:, 1:].feature_names == ["Feature 1", "Feature 2"]
    assert e[1, "Feature 2"].values == 5 and e[1].base_values == 0.5


@pytest.mark.parametrize(
    "wrap", [pd.DataFrame, lambda a: pl.DataFrame(a, orient="row"), scipy.sparse.coo_matrix, list]
)
def test_data_in_any_container(wrap):
    cells = np.arange(12.0).reshape(4, 3)
    e = Explanation(-cells, data=wrap(cells))
    assert_array_equal(e[2].data, cells[2])
    assert_array_equal(e[:, 1].data, cells[:, 1])
    assert_array_equal(e[[3, 1], 1:][0].data, cells[3, 1:])
    assert e[1, 2].data == 5


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        ((0, "agee"), KeyError, "No feature is named 'agee'. Did you mean 'age'"),
        ("age", KeyError, "For the feature, write"),
        (6, IndexError, "out of range for 6 rows"),
        ((0, [3]), IndexError, "out of range for 3 features"),
        (np.array([True]), IndexError, "1 entries for 6 rows"),
        ((0, 0, 0), IndexError, "Too many indices"),
        (1.5, IndexError, "Select rows by position"),
    ],
)
def test_bad_indices_say_why(make, key, error, message):
    with pytest.raises(error, match=message):
        make()[key]
