import pytest
from numpy.testing import assert_array_equal


def test_wide_keeps_the_index(make):
    e = make()
    frame = e.to_frame()
    assert frame.index.equals(e.instance_names) and list(frame) == e.feature_names
    assert_array_equal(frame, e.values)
    frame.iloc[0, 0] = 99
    assert e.values[0, 0] != 99
    assert e.importance().to_frame()["importance"].is_monotonic_decreasing
    assert e[0].to_frame().loc["job", "contribution"] == e.values[0, 1]


def test_wide_names_outputs_and_pairs(make):
    assert_array_equal(make(2).to_frame()["pay (dog)"], make(2).values[:, 2, 1])
    pairs = make(3, interactions=True)
    assert_array_equal(pairs.to_frame()["age x pay"], pairs.values[:, 0, 2])


def test_long_has_a_line_for_every_number(make):
    e = make(2)
    frame = e.to_frame(long=True)
    assert len(frame) == e.values.size and frame.index.name == "id"
    line = frame.loc[20].query("feature == 'job' and output == 'dog'").iloc[0]
    want = ["job", "dog", "c", e.values[2, 1, 1], e.error_std[2, 1, 1], e.base_values[2, 1]]
    assert line.tolist() == want
    assert list(e[2].to_frame(long=True).index) == [20] * 6


def test_polars(make):
    e = make()
    assert e.to_frame(library="polars").columns == ["id", "age", "job", "pay"]
    long = e.to_frame(long=True, library="polars")
    assert long.row(1)[:4] == (10, "job", "a", e.values[0, 1])
    with pytest.raises(ValueError, match="library must be"):
        e.to_frame(library="spark")
