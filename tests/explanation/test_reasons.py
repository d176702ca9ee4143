import json

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from pyshap.explanation import Explanation


@pytest.mark.parametrize("direction", ["both", "up", "down"])
@pytest.mark.parametrize("k", [1, 3, 15, 99])
def test_against_sorting_each_row(direction, k):
    values = np.random.default_rng(k).integers(-3, 4, (1700, 20)) / 10  # many ties and zeros
    got = Explanation(values).reasons(k, direction=direction)
    strength = {"both": abs(values), "up": values, "down": -values}[direction]
    for row in range(0, 1700, 13):
        want = [
            j for j in sorted(range(20), key=lambda j: -strength[row, j]) if strength[row, j] > 0
        ]
        empty = min(k, 20) - len(want[:k])
        assert got.feature_index[row].tolist() == want[:k] + [-1] * empty
        assert got.contribution[row].tolist() == values[row, want[:k]].tolist() + [0] * empty


def test_rounding_does_not_break_a_tie():
    values = [[0.3, 0.1 + 0.2, 0.0], [1 - 1e-16, -1.0, 1 + 1e-8], [np.nan, -0.0, 1e-300]]
    got = Explanation(values).reasons(3)
    assert got.feature_index.tolist() == [[0, 1, -1], [2, 0, 1], [2, -1, -1]]


def test_rounding_noise_is_no_reason():
    e = Explanation([[-40.0, 7e-16, 1e-6]])
    assert e.reasons(3).feature_index.tolist() == [[0, 2, -1]]
    assert e.reasons(3, direction="up").feature_index.tolist() == [[2, -1, -1]]


def test_names_values_and_frames():
    e = Explanation(
        [[0.5, -2.0, 0.0], [0.0, 0.0, 1.0]],
        data=np.array([[31, "cook", 1.5], [40, "clerk", 2.5]], dtype=object),
        feature_names=["age", "job", "pay"],
        instance_names=["ann", "bob"],
    )
    got = e.reasons(2)
    assert got.feature.tolist() == [["job", "age"], ["pay", None]]
    assert got.value.tolist() == [["cook", 31], [2.5, None]]
    assert got.direction.tolist() == [["down", "up"], ["up", None]]
    assert json.loads(json.dumps(got[1])) == [
        {"feature": "pay", "value": 2.5, "contribution": 1.0, "direction": "up"}
    ]
    assert e[0].reasons(2)[0] == got[0]
    assert "ann: job = cook (-2), age = 31 (+0.5)" in repr(got)
    assert got.to_frame().loc["bob", "feature_1"] == "pay"
    long = got.to_frame(long=True)
    assert (list(long.index), list(long["rank"])) == (["ann", "ann", "bob"], [1, 2, 1])
    assert got.to_frame(library="polars")["row"].to_list() == ["ann", "bob"]


def test_sparse_data_is_read_in_place():
    data = scipy.sparse.csr_matrix([[0, 7.0], [3, 0]])
    got = Explanation([[1.0, 2], [1, 0]], data=data).reasons(2)
    assert_array_equal(got.value, [[7, 0], [3, np.nan]])


def test_outputs(make):
    e = make(3)
    with pytest.raises(ValueError, match=r"3 outputs \(cat, dog, eel\)"):
        e.reasons()
    assert_array_equal(e.reasons(output="dog").contribution, e[..., 1].reasons().contribution)
    got = e.reasons(output="predicted")
    for row, best in enumerate((e.base_values + e.values.sum(1)).argmax(1)):
        assert got.output[row] == e.output_names[best]
        assert got[row] == e[row, :, best].reasons()[0]
    binary = Explanation(np.stack([-e.values[..., 0], e.values[..., 0]], axis=-1))
    assert_array_equal(binary.reasons().contribution, e.reasons(output=0).contribution)
    with pytest.raises(ValueError, match="2 outputs"):
        make(2).reasons()  # two targets, not two classes


def test_bad_arguments(make):
    with pytest.raises(ValueError, match="k must be"):
        make().reasons(0)
    with pytest.raises(ValueError, match="direction must be"):
        make().reasons(direction="positive")
    assert make()[:0].reasons().feature.shape == (0, 3)


def test_a_missing_value_in_a_row_of_reasons_is_none():
    e = Explanation(np.array([[2.0, 1.0]]), data=np.array([[np.nan, 3.0]]))
    assert [reason["value"] for reason in e.reasons(2)[0]] == [None, 3.0]
