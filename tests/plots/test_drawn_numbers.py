"""The marks of each plot stand where the numbers say."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose, assert_array_equal

from pyshap import plots
from pyshap.explanation import Explanation


def rows(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def texts(ax):
    return [text.get_text() for text in ax.texts]


def dots(ax):
    return [item for item in ax.collections if isinstance(item, PathCollection)]


def test_beeswarm_draws_every_value_and_names_levels(people):
    ax = plots.beeswarm(people[:, ::-1], max_display=3, show=False)
    assert rows(ax) == ["возраст", "job", "3 other features"]
    age, job, rest = dots(ax)
    assert_allclose(np.sort(job.get_offsets()[:, 0]), np.sort(people.values[:, 1]))
    assert_allclose(np.sort(rest.get_offsets()[:, 0]), np.sort(people.values[:, 2:].sum(1)))
    assert len(np.unique(rest.get_facecolors(), axis=0)) == 1
    assert sorted(texts(ax)) == ["$5 or $^", "_cook", "clerk", "missing"]
    clerks = np.isin(job.get_offsets()[:, 0], people.values[people.data[:, 1] == "clerk", 1])
    named = next(text for text in ax.texts if text.get_text() == "clerk")
    assert_array_equal((job.get_facecolors() == named.get_color()).all(axis=1), clerks)
    oldest = age.get_offsets()[:, 0] == people.values[people.data[:, 0].argmax(), 0]
    assert_allclose(age.get_facecolors()[oldest][0, :3], plots.colors.red_rgb)


def test_categories_that_look_like_numbers_are_levels():
    frame = pd.DataFrame({"store": pd.Categorical([7, 30, None, 7]), "size": [1.0, 2, 3, 4]})
    values, levels = np.arange(8.0).reshape(4, 2), {"7", "30", "missing"}
    declared = Explanation(
        values,
        data=frame.to_numpy(float),
        feature_names=list(frame),
        categorical_features=["store"],
    )
    for e in (declared, Explanation(values, data=frame)):
        assert set(texts(plots.beeswarm(e, show=False))) == levels
        ax = plots.scatter(e[:, "store"], show=False)
        assert {tick.get_text() for tick in ax.get_xticklabels()} == levels
        ax = plots.scatter(e[:, "size"], color=e, show=False)
        assert {text.get_text() for text in ax.get_legend().texts} == levels


def test_level_names_do_not_overlap(people):
    ax = plots.beeswarm(people, show=False, max_display=3)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_a_large_beeswarm_keeps_its_outliers():
    values = np.random.default_rng(0).normal(size=(50_000, 1))
    values[:3, 0] = [-9, 12, 20]
    (swarm,) = dots(plots.beeswarm(values, show=False))
    assert len(swarm.get_offsets()) < 5000
    assert {-9, 12, 20} <= set(swarm.get_offsets()[:, 0].tolist())


@pytest.mark.parametrize(
    "order",
    [
        lambda e: [4, 0],
        lambda e: ["luck", "возраст"],
        lambda e: Explanation(np.array([4, 3, 2, 1, 5])),
        lambda e: Explanation([9, 8, 1, 1, 1], feature_names=np.roll(e.feature_names, 1)),
        lambda e: Explanation(np.array([2, 3, 4, 5, 1])).argsort,
    ],
)
def test_orders(order, people):
    assert rows(plots.bar(people, order=order(people), show=False))[:2] == ["luck", "возраст"]


def test_recipes_as_order(people):
    people.values[0, 4] = 500
    assert rows(plots.bar(people, order=Explanation.abs.max(0), show=False))[0] == "luck"


def test_waterfall_steps_join_the_base_value_to_the_prediction():
    e = Explanation([0.5, -2, 1, 0.25], 10.0, [31, "cook", None, 1], feature_names=list("abcd"))
    ax = plots.waterfall(e, max_display=3, show=False)
    assert rows(ax) == ["cook = b", "missing = c", "2 other features"]
    steps = [(patch.xy[0, 0], patch.xy[2, 0]) for patch in ax.patches]
    assert steps == [(11.75, 9.75), (10.75, 11.75), (10, 10.75)]
    assert texts(ax) == ["\u22122.00", "+1.00", "+0.75", "f(x) = 9.75", "E[f(X)] = 10.00"]


def test_bars(people):
    means = np.abs(people.values).mean(0)
    ax = plots.bar(people, max_display=3, show=False)
    assert_allclose([p.get_width() for p in ax.patches], [*means[:2], means[2:].sum()])
    assert ax.get_xlabel() == "mean |SHAP value| (log-odds)" and "+" not in "".join(texts(ax))
    ax = plots.bar(people.abs.max(0), show=False)
    assert ax.get_xlabel().startswith("max |SHAP value|") and rows(ax)[1] == "job"
    ax = plots.bar(people[0], show=False)
    assert sorted(p.get_width() for p in ax.patches) == sorted(people.values[0])
    ax = plots.bar({"_few": people[:20], "many": people[20:]}, show=False)
    assert_allclose([p.get_width() for p in ax.patches[5:]], np.abs(people.values[20:]).mean(0))
    assert [t.get_text() for t in ax.get_legend().texts] == ["_few (20 rows)", "many (40 rows)"]


def test_cohorts_are_matched_by_feature_name(people):
    ax = plots.bar({"a": people.importance(), "b": people.importance().flip}, show=False)
    widths = [patch.get_width() for patch in ax.patches]
    assert widths[:5] == widths[5:]


def test_a_frame_beside_an_explanation_is_matched_by_name():
    e, frame = Explanation([[1.0, 2]], feature_names=["a", "b"]), pd.DataFrame({"b": [20], "a": 10})
    assert rows(plots.bar_plot(e[0], frame, show=False)) == ["20 = b", "10 = a"]
    assert rows(plots.bar_plot(e[0], frame.add_prefix("x"), show=False)) == ["10 = b", "20 = a"]


def test_summary_plot_of_classes(people):
    per_class = [people.values, 2 * people.values, 3 * people.values]
    ax = plots.summary_plot(per_class, people.data, class_names=list("abc"), show=False)
    ends = [patch.get_x() + patch.get_width() for patch in ax.patches[10:]]
    assert_allclose(ends, 6 * np.abs(people.values).mean(0))
    assert [text.get_text() for text in ax.get_legend().texts] == list("abc")
    ax = plots.summary_plot([-people.values, people.values], people.data, show=False)
    assert_allclose(np.sort(dots(ax)[0].get_offsets()[:, 0]), np.sort(people.values[:, 0]))


def test_minor_classes_share_one_colour():
    ax = plots.bar(np.arange(100.0).reshape(1, 1, 100), show=False)
    names = [text.get_text() for text in ax.get_legend().texts]
    assert (names[0], names[-1]) == ("Output 99", "91 other outputs")
    assert sum(patch.get_width() for patch in ax.patches) == 4950


def test_scatter_names_levels_and_missing_values(people):
    ax = plots.scatter(people[:, "job"], color=people, x_jitter=0, show=False)
    names = {tick.get_position()[0]: tick.get_text() for tick in ax.get_xticklabels()}
    drawn = {y: names[x] for x, y in dots(ax)[0].get_offsets().tolist()}
    assert drawn == {
        y: job or "missing" for y, job in zip(people.values[:, 1], people.data[:, 1], strict=True)
    }
    ax = plots.scatter(people[:, 2], color=people[:, "job"], show=False)
    assert ax.get_xticklabels()[0].get_text() == "missing" and len(dots(ax)[0].get_offsets()) == 60
    assert {text.get_text() for text in ax.get_legend().texts} == set(names.values())


def test_scatter_limits_panels_and_dates(people):
    ax = plots.scatter(people[:, 0], xmin="percentile(50)", ymax=3, show=False)
    assert (ax.get_xlim()[0], ax.get_ylim()[1]) == (np.median(people.data[:, 0]), 3)
    assert [ax.get_xlabel() for ax in plots.scatter(people[:, :2], show=False)] == [
        "возраст",
        "job",
    ]
    frame = pd.DataFrame({"day": pd.date_range("2001-01-01", periods=60, freq="MS"), "x": 1})
    ax = plots.dependence_plot("day", people.values[:, :2], frame, show=False)
    ax.figure.draw_without_rendering()
    assert "2003" in [tick.get_text() for tick in ax.get_xticklabels()]


def test_the_partner_is_the_feature_that_interacts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=900), "noise": rng.choice(list("abcdefgh"), 900)})
    X["twin"], X["kind"] = X["a"] + rng.normal(0, 0.05, 900), rng.choice(["x", "y", None], 900)
    values = np.zeros((900, 4))
    values[:, 0] = 5 * X["a"] + 0.2 * X["a"] * (X["kind"] == "x")
    assert list(plots.approximate_interactions("a", values, X)[[0, -1]]) == [3, 0]
    ax = plots.dependence_plot("rank(0)", values, X, show=False)
    assert (ax.get_xlabel(), ax.get_legend().get_title().get_text()) == ("a", "kind")


def test_heatmap_cells(people):
    ax = plots.heatmap(people, instance_order=people.sum(1), show=False)
    assert_allclose(ax.images[0].get_array(), people.values[np.argsort(-people.values.sum(1))].T)
    many = np.arange(2000.0)[:, None]
    ax = plots.heatmap(many, instance_order=range(2000), show=False)
    assert_allclose(ax.images[0].get_array()[0], many.reshape(-1, 4).mean(1))


def test_interaction_plots_add_both_halves():
    row = np.array([[3.0, -0.5], [-0.5, 1.0]])
    pairs, X = np.array([row, 3 * row]), pd.DataFrame({"a": [0.0, 1], "b": [5.0, 6]})
    assert [float(t) for t in texts(plots.summary_plot(pairs, X, show=False))[:3]] == [6, 2, 2]
    ax = plots.dependence_plot(("a", "b"), pairs, X, show=False)
    assert sorted(dots(ax)[0].get_offsets().tolist()) == [[0, -1], [1, -3]]
    ax = plots.summary_plot(pairs, X, plot_type="compact_dot", show=False)
    assert rows(ax) == ["a", "a \u00d7 b", "b"]


def test_force_and_decision_reach_the_prediction():
    values, row = np.array([1.0, -2.0, 0.5]), pd.Series([4, "x", 6], index=list("abc"))
    ax = plots.force_plot(np.array([0.5]), values, row, link="logit", matplotlib=True, show=False)
    assert {"f(x) = 0.500", "E[f(X)] = 0.622", "b\n= x\n\u22122.00"} <= set(texts(ax))
    assert [(patch.xy[2, 0], patch.xy[5, 0]) for patch in ax.patches] == [
        (0, 2),
        (0, -1),
        (-1, -1.5),
    ]
    page = io.StringIO()
    plots.save_html(page, ax)
    assert page.getvalue().startswith("<!DOCTYPE html>") and "</svg>" in page.getvalue()
    ax = plots.decision_plot(0.5, values, row, show=False)
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [0.5, 1, 2, 0]
    ax = plots.decision_plot(0.5, values, feature_display_range=slice(-1, -2, -1), show=False)
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [0.5, 2, 0]


def test_scores_of_all_outputs_order_by_the_drawn_one(people):
    values = np.stack([-people.values, people.values], axis=-1)
    e = Explanation(values, feature_names=np.array(list("abcde")))
    ax = plots.heatmap(e, instance_order=e.sum(1), feature_values=e.abs.max(0), show=False)
    assert_allclose(ax.images[0].get_array(), people.values[np.argsort(-people.values.sum(1))].T)
    e = Explanation([[[9.0, 1, 0], [0, 2, 0]]], feature_names=["a", "b"])
    assert rows(plots.beeswarm(e, order=e.abs.max(0), output=1, show=False)) == ["b", "a"]


def test_a_row_of_a_frame_names_the_features():
    e = Explanation(np.array([1.0, 2]), 0.0, pd.Series({"a": 10, "b": 20}))
    assert rows(plots.waterfall(e, show=False)) == ["20 = b", "10 = a"]


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda v, X: plots.summary_plot(v[1], X), r"values\[\.\.\., 1\]"),
        (lambda v, X: plots.summary_plot(v, X, class_names=["a"]), "1 class_names for 3"),
        (lambda v, X: plots.dependence_plot(5, v[..., 0], X), "5 is out of range for 5"),
        (lambda v, X: plots.dependence_plot("rank(7)", v[..., 0], X), "out of range for 5"),
        (lambda v, X: plots.dependence_plot("age", v[..., 0], X), "give feature_names"),
        (lambda v, X: plots.bar([Explanation(v[..., 0])] * 2), "a dict"),
        (lambda v, X: plots.bar(pytest.importorskip("dask.array").asarray(v)), "compute"),
    ],
)
def test_common_slips_are_told_their_cure(call, cure, people):
    with pytest.raises((LookupError, TypeError, ValueError), match=cure):
        call(people.values[..., None] * [1, 2, 3], people.data)


def test_one_sampled_row_shows_its_errors_in_decision_and_interactions():
    e = Explanation(np.array([1.0, -2.0]), 0.5, error_std=np.array([0.25, 0.125]))
    ax = plots.decision(e, show=False)
    whiskers = ax.containers[0].lines[2][0].get_segments()
    assert [line[:, 0].tolist() for line in whiskers] == [[1.25, 1.75], [-0.625, -0.375]]
    assert "standard error" in ax.get_xlabel()
    pairs, errors = np.array([[3.0, -0.5], [-0.5, 1.0]]), np.array([[0.3, 0.1], [0.1, 0]])
    ax = plots.interactions(Explanation(pairs, error_std=errors, interactions=True), show=False)
    assert [text.partition("\n")[2] for text in texts(ax)[:3]] == ["\u00b10.3", "\u00b10.2", ""]
