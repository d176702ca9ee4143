import copy
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pyshap._errors import DimensionError
from pyshap.explanation import Explanation


def assert_same(got, want):
    assert got.axes == want.axes
    for name, item in vars(want).items():
        assert type(getattr(got, name)) is type(item), name
        assert_array_equal(getattr(got, name), item, name)


def through_a_file(e):
    stream = io.BytesIO()
    e.save(stream)
    stream.seek(0)
    return Explanation.load(stream)


def test_constructor_copies_nothing():
    values, data = np.zeros((2, 3)), np.ones((2, 3))
    e = Explanation(values, np.zeros(2), data, game="marginal")
    assert e.values is values
    assert e.data is data
    assert (e.shape, len(e), e.game) == ((2, 3), 2, "marginal")


def test_built_from_another_with_changes(make):
    e = Explanation(make(), feature_names=list("xyz"))
    assert (e.feature_names, e.seed) == (list("xyz"), 7)
    assert_array_equal(e.values, make().values)


@pytest.mark.parametrize(
    ("values", "options", "axes"),
    [
        (np.zeros((3, 3)), {"feature_names": list("abc")}, "rf"),
        (np.zeros((3, 3)), {"data": np.zeros(3), "base_values": np.zeros(3)}, "fo"),
        (np.zeros((3, 2)), {"feature_names": list("abc")}, "fo"),
        (np.zeros((3, 3)), {"interactions": True}, "fp"),
        (np.zeros(3), {"base_values": 0.5}, "f"),
        (np.zeros(3), {"feature_names": "age"}, "r"),
        (np.ones((2, 3, 3)), {}, "rfp"),
        (np.ones((2, 3, 3)), {"base_values": np.zeros((2, 3))}, "rfo"),
        (np.arange(18.0).reshape(2, 3, 3), {}, "rfo"),
        (np.zeros((3, 3, 3)), {"interactions": True, "data": np.zeros(3)}, "fpo"),
        (np.zeros((3, 3, 3)), {"interactions": True, "data": np.zeros((3, 3))}, "rfp"),
    ],
)
def test_axes_of_hand_built_explanations(values, options, axes):
    assert Explanation(values, **options).axes == axes


def test_attributes_can_be_replaced(make):
    e = make(2)[:4]
    e.values, e.base_values, e.error_std = e.values[..., 1], e.base_values[:, 1], None
    assert e[1].base_values == make(2).base_values[1, 1]
    e.data = np.zeros((9, 9))
    with pytest.raises(DimensionError, match=r"data has shape \(9, 9\).*4 rows x 3 features"):
        e[1]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e)), through_a_file]
)
def test_copies_are_equal(make, clone):
    pairs = make(3, 2, interactions=True)
    for e in (make(), make(3)[0], make()[:, "job"], pairs, pairs[:, :, :2], make().importance()):
        assert_same(clone(e), e)


def test_the_first_file_format_still_opens():
    e = Explanation.load(Path(__file__).with_name("explanation_v1.pyshap"))
    assert e.values.tolist() == [[0.5, -1.0], [0.25, 2.0]]
    assert e.data.tolist() == [[31, "clerk"], [47, None]]
    assert (e.instance_names.name, list(e.instance_names)) == ("id", [7, 9])
    assert (e.feature_names, e.game, e.seed, e.axes) == (["age", "job"], "marginal", 3, "rf")


def test_summary_names_the_record_and_the_largest_features(make):
    e = make()
    text = repr(e)
    assert text.startswith("Explanation of 6 rows x 3 features, in log-odds")
    for fact in ("game: marginal", "100 sampled from 5,000 rows", "seed: 7", "not converged: 1"):
        assert fact in text
    assert [line.split()[0] for line in text.splitlines()[-3:]] == e.importance().feature_names
    assert f"{e.base_values[4] + e.values[4].sum():.4g}" in repr(e[4])
    assert "missing" in repr(e[4])
    assert "not Shapley" in repr(Explanation(e, method="saabas"))


def test_every_shape_has_a_summary(make):
    pairs = make(3, 2, interactions=True)
    shapes = [make(3), make(3)[0], pairs, pairs[0], pairs[0, 0, 0], pairs[:, :, :, 0][0, 0, 0]]
    others = [make()[:0], make().abs.mean(0).argsort, Explanation([[np.nan, np.inf]])]
    for e in shapes + others:
        assert repr(e).startswith("Explanation of") and "Explanation of" in e._repr_html_()


def test_names_stay_text_in_html():
    html = Explanation([[1.0]], feature_names=["<b>&"], method="<i>")._repr_html_()
    assert "&lt;b&gt;&amp;" in html and "<b>" not in html and "<i>" not in html
