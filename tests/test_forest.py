import copy
import pickle

import numpy as np
import pytest

from pyshap._errors import DimensionError, InvalidModelError
from pyshap._forest import Forest
from pyshap._inputs import Inputs

# x0 <= 0.5 ? 1 : (x1 <= 2 ? 10 : 20), then a lone leaf of 100.
ARRAYS = {
    "n_columns": 2,
    "tree_start": [0, 5, 6],
    "left": [1, -1, 3, -1, -1, -1],
    "right": [2, -1, 4, -1, -1, -1],
    "column": [0, 0, 1, 0, 0, 0],
    "threshold": [0.5, 0, 2, 0, 0, 0],
    "cover": [4, 2, 2, 1, 1, 4],
    "value": [0, 1, 0, 10, 20, 100],
}
ROWS = np.array([[0.5, 9], [0.6, 2], [np.nan, np.nan]])


def test_plain_lists_make_a_forest():
    assert Forest(**ARRAYS).predict(ROWS).tolist() == [[101], [110], [120]]


def test_outputs_follow_from_the_trees():
    forest = Forest(**ARRAYS, tree_output=[1, 0], classes=np.array(["no", "yes"]))
    assert forest.predict([[1, 1]]).tolist() == [[100, 10]]
    assert forest.output_names == ["no", "yes"]


def test_later_changes_to_the_arrays_do_not_reach_the_forest():
    value = np.array(ARRAYS["value"], float)
    forest = Forest(**ARRAYS | {"value": value})
    value[:] = 0
    assert pickle.loads(pickle.dumps(forest)).predict(ROWS)[0] == 101
    with pytest.raises(ValueError, match="read-only"):
        forest.value[0] = 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"left": [1, -1, 0, -1, -1, -1]}, "cycle"),
        ({"right": [5, -1, 4, -1, -1, -1]}, "out of range"),
        ({"left": [2**32 + 1, -1, 3, -1, -1, -1]}, "left holds a number that is no int32"),
        ({"column": [0.5, 0, 1, 0, 0, 0]}, "column holds a number that is no int32"),
        ({"column": [2, 0, 1, 0, 0, 0]}, "column 2"),
        ({"cover": [4, -2, 2, 1, 1, 4]}, "cover"),
        ({"cover": [4]}, "cover has 1 entries"),
        ({"value": ["a"] * 6}, "array of numbers"),
        ({"value": [[0], [1, 2]]}, "differ in length"),
        ({"tree_start": []}, "tree_start"),
        ({"tree_output": [0, 2**31 - 1]}, "out of range"),
        ({"tree_round": [0]}, "tree_round"),
        ({"n_columns": -1}, "n_columns"),
        ({"link": "probit"}, "probit"),
        ({"link_scale": 0}, "link_scale"),
        ({"output_names": ["a", "b"]}, "2 names for 1 outputs"),
        ({"feature_names": ["a"]}, "1 names for 2 columns"),
        ({"inputs": Inputs(3)}, "3 columns"),
    ],
)
def test_malformed_arrays_are_refused_with_the_cause(change, cause):
    with pytest.raises(InvalidModelError, match=cause):
        Forest(**ARRAYS | change)


def test_first_rounds_keeps_a_sum_a_sum_and_a_mean_a_mean():
    forest = Forest(**ARRAYS, base=[0.5])
    assert forest.first_rounds(1).predict(ROWS)[:, 0].tolist() == [1.5, 10.5, 20.5]
    assert forest.first_rounds(0).predict(ROWS)[:, 0].tolist() == [0.5] * 3
    assert forest.first_rounds(2) is forest
    mean = Forest(**ARRAYS, averaged=True)
    assert mean.first_rounds(1).predict(ROWS)[:, 0].tolist() == [2, 20, 40]
    with pytest.raises(ValueError, match="negative"):
        forest.first_rounds(-1)


def test_response_needs_a_link():
    forest = Forest(**ARRAYS, link="logistic", link_scale=0.01)
    assert forest.predict(ROWS, link=True)[0, 0] == pytest.approx(1 / (1 + np.exp(-1.01)))
    with pytest.raises(InvalidModelError, match="no known function"):
        forest.replace(link=None).predict(ROWS, link=True)


def test_other_inputs_share_the_trees():
    forest = Forest(**ARRAYS)
    named = forest.with_inputs(Inputs(2, names=["a", "b"]))
    assert named.native is forest.native and forest.inputs.names is None
    assert copy.deepcopy(named).inputs.encode({"b": 1, "a": 2}).tolist() == [[2, 1]]


@pytest.mark.parametrize("change", [{"version": 2}, {"marker": None}, {"inputs": {"kind": "os"}}])
def test_unreadable_state_is_refused(change):
    with pytest.raises(InvalidModelError, match="cannot be read"):
        Forest.from_state(Forest(**ARRAYS).to_state() | change)


def test_base_margin_must_have_a_value_per_output():
    with pytest.raises(DimensionError, match="2 values a row"):
        Forest(**ARRAYS).base_shift(np.zeros((3, 2)))
