import numpy as np
import pandas as pd
import pytest

from pyshap._errors import DimensionError
from pyshap.tables import as_table, resolve_groups


def frame(*labels):
    return as_table(pd.DataFrame([range(len(labels))], columns=list(labels)))


@pytest.mark.parametrize(
    ("given", "wanted", "positions"),
    [
        (("b", "id", "a"), ("a", "b"), (2, 0)),
        (("b", "per week"), ("per_week", "b"), (1, 0)),
        (("a b", "a_b"), ("a_b", "a b"), (1, 0)),
        (("per week", "b"), ("per_week", "b"), None),
        ((1, 0), ("0", "1"), (1, 0)),
        ((0, 1), ("a", "b"), None),
        (("a", "a"), ("a", "a"), None),
        (("id", "id", "a"), ("a",), (2,)),
        ((("x", "b"), ("x", "a")), ("x a", "x b"), (1, 0)),
    ],
)
def test_columns_are_matched_by_name(given, wanted, positions):
    table = frame(*given).align(wanted, len(wanted))
    assert table.source_columns == positions
    assert table.numbers()[0].tolist() == list(positions or range(len(wanted)))


def test_errors_name_the_cause():
    with pytest.raises(DimensionError, match=r"lacks the column 'age'.*unmatched are 'Age'"):
        frame("Age", "sex").align(["age", "sex"], 2)
    with pytest.raises(DimensionError, match="More than one column is named 'a'"):
        frame("a", "b", "a").align(["a", "b"], 2)
    with pytest.raises(DimensionError, match="has 3 columns, but 2"):
        frame(0, 1, 2).align(["a", "b"], 2)
    with pytest.raises(DimensionError, match="reshape"):
        as_table(np.zeros(5)).align(None, 1)


def test_groups():
    names = ["a", "b", "per_week", "d"]
    players, titles = resolve_groups({"late": ["d", 1], "hours": "per week"}, names, 4)
    assert (players.tolist(), titles) == ([0, 1, 2, 1], ["a", "late", "hours"])
    players, titles = resolve_groups([[2, 0]], None, 3)
    assert (players.tolist(), titles) == ([0, 1, 0], ["Feature 2 + Feature 0", "Feature 1"])
    assert resolve_groups(None, names, 4)[1] == names


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"g": ["a"], "h": ["a", "b"]}, "'a' is listed more than once"),
        ({"g": ["z"]}, "'z', which is not among"),
        ({"g": [4]}, "there are 4 columns"),
        ({"g": []}, "no columns"),
        ({"a": ["b"]}, "name of a column outside"),
        ({"g": ["c"]}, "More than one column"),
        ({"g": [1.5]}, "by name or position"),
        ("a", "must be a dict"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises((ValueError, TypeError), match=message):
        resolve_groups(groups, ["a", "b", "c", "c"], 4)
