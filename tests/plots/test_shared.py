"""What holds for every plot."""

import copy
import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.axes import Axes
from matplotlib.text import Text
from numpy.testing import assert_array_equal

from pyshap import plots
from pyshap._errors import DimensionError, UnsupportedError
from pyshap.explanation import Explanation


def with_pairs(e):
    pairs = np.einsum("ni...,nj...->nij...", e.values, np.abs(e.values))
    same = {name: getattr(e, name) for name in ("feature_names", "output_names", "output_scale")}
    return Explanation(pairs, e.base_values, e.data, interactions=True, **same)


DRAW = {
    "beeswarm": plots.beeswarm,
    "violin": plots.violin,
    "bar": plots.bar,
    "heatmap": plots.heatmap,
    "decision": plots.decision,
    "stacked force": plots.force,
    "waterfall": lambda e, **options: plots.waterfall(e[0], **options),
    "force": lambda e, **options: plots.force(e[0], **options),
    "scatter": lambda e, **options: plots.scatter(e[:, 1], color=e[:, 2], **options),
    "interactions": lambda e, **options: plots.interactions(with_pairs(e), **options),
}
every_plot = pytest.mark.parametrize("draw", DRAW.values(), ids=DRAW)


def words(ax):
    return " ".join(text.get_text() for text in ax.figure.findobj(Text))


@every_plot
def test_the_saved_picture_is_whole_and_the_input_untouched(draw, people):
    before = copy.deepcopy(people)
    state = np.random.get_state()[1:3]  # noqa: NPY002
    ax = draw(people, show=False)
    assert isinstance(ax, Axes) and ax.figure is pyplot.gcf()
    pyplot.savefig(io.BytesIO(), format="raw")  # a name read as a formula would raise here
    box = ax.figure.get_tightbbox()
    assert (box.min >= 0).all() and (box.max <= ax.figure.get_size_inches()).all()
    assert ax.bbox.width > 0.4 * ax.figure.bbox.width
    assert "log-odds" in words(ax) and "job" in words(ax)
    assert_array_equal(people.values, before.values)
    assert repr(people.data) == repr(before.data) and people.feature_names == before.feature_names
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


@every_plot
def test_a_binary_classifier_shows_its_positive_class_in_the_given_axes(draw, people):
    both = Explanation(
        np.stack([-people.values, people.values], axis=-1),
        np.full((60, 2), 0.5),
        people.data,
        output_names=["no", "yes"],
        output_scale="probability",
    )
    figure, axes = pyplot.subplots(1, 2)
    size = figure.get_size_inches()
    assert draw(both, ax=axes[0], show=False) is axes[0]
    assert "probability, class yes" in words(axes[0]) and not axes[1].has_data()
    draw(both, ax=axes[1], show=False, output="no")
    assert "probability, class no" in words(axes[1])
    assert pyplot.get_fignums() == [figure.number]
    assert_array_equal(figure.get_size_inches(), size)


@every_plot
def test_constant_values_and_missing_data_draw(draw):
    data = np.array([[1.0, np.nan, np.inf]] * 2)
    ax = draw(Explanation(np.zeros((2, 3)), np.zeros(2), data), show=False)
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


@pytest.mark.parametrize("name", ["beeswarm", "violin", "bar", "waterfall", "scatter"])
def test_only_sampled_values_get_error_bars(name, people):
    people.error_std = np.zeros(people.shape)
    exact = DRAW[name](people, show=False)
    people.error_std = np.full(people.shape, 0.25)
    sampled = DRAW[name](people, show=False)
    assert "standard error" in words(sampled) and "standard error" not in words(exact)
    lengths = [
        np.ptp(segment, axis=0).max()
        for lines in sampled.collections
        for segment in getattr(lines, "get_segments", list)()
    ]
    assert np.isclose(lengths, 0.5).sum() >= 5


def test_pyplot_habits_keep_working(people):
    pyplot.figure(figsize=(9, 3))
    first = plots.beeswarm(people, show=False)
    assert tuple(first.figure.get_size_inches()) == (9, 3) and pyplot.gca() is first
    assert pyplot.gcf().axes[-1].get_ylabel() == "Feature value"
    pyplot.tight_layout()
    assert plots.bar(people, show=False).figure is not first.figure
    pyplot.figure()
    cell = pyplot.subplot(1, 2, 2)
    assert plots.bar(people, show=False) is cell


def test_margins_follow_the_figure_until_the_user_sets_them(people):
    figure = plots.beeswarm(people, show=False).figure
    pyplot.title("added\nlater\non")
    for size, cropped in [((11, 5), None), ((9, 4), "tight"), ((8, 3), None)]:
        figure.set_size_inches(size)
        figure.savefig(io.BytesIO(), format="raw", bbox_inches=cropped)
        drawn = figure.get_tightbbox()
        assert (drawn.min > 0).all() and (drawn.max < size).all()
    pyplot.subplots_adjust(left=0.7)
    figure.savefig(io.BytesIO(), format="raw")
    assert figure.axes[0].get_position().x0 == pytest.approx(0.7)


def test_show_calls_pyplot(people, monkeypatch):
    calls = []
    monkeypatch.setattr(pyplot, "show", lambda: calls.append(1))
    plots.summary_plot(people.values)
    assert calls == [1]


def test_a_font_is_found_for_another_script():
    letter = "\u3059"  # hiragana, which matplotlib's default font lacks
    if not any(
        font_manager.get_font(entry.fname).get_char_index(ord(letter))
        for entry in font_manager.fontManager.ttflist
        if entry.style == "normal" and entry.weight == 400 and "Last Resort" not in entry.name
    ):
        letter = "\u210a"  # a script g, from a font that matplotlib ships
    ax = plots.bar(Explanation([[1.0]], feature_names=[letter]), show=False)
    ax.figure.savefig(io.BytesIO(), format="raw")  # a missing glyph would warn
    assert len(ax.get_yticklabels()[0].get_fontfamily()) == 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda e: plots.bar(e, clustering=np.ones((4, 4))), UnsupportedError, "clustering="),
        (lambda e: plots.scatter(e[:, 0], overlay={}), UnsupportedError, "overlay="),
        (lambda e: plots.decision(e, new_base_value=0), UnsupportedError, "new_base_value="),
        (lambda e: plots.image(e), UnsupportedError, "tables only"),
        (lambda e: plots.partial_dependence_plot(e), UnsupportedError, "PartialDependence"),
        (lambda e: plots.waterfall(e), DimensionError, r"explanation\[0\]"),
        (lambda e: plots.waterfall(e.values[0]), DimensionError, "base value"),
        (lambda e: plots.beeswarm(e[0]), DimensionError, "waterfall for one row"),
        (lambda e: plots.beeswarm(e[:0]), DimensionError, "nothing to plot"),
        (lambda e: plots.beeswarm(e * np.nan), ValueError, "finite"),
        (lambda e: plots.beeswarm(e, order=[7]), ValueError, "positions below 5"),
        (lambda e: plots.bar(e, max_display=0), ValueError, "at least 1"),
        (lambda e: plots.beeswarm(np.ones((4, 2, 3))), ValueError, "3 outputs.*output="),
        (lambda e: plots.interactions(e), DimensionError, "interactions=True"),
        (lambda e: plots.summary_plot(e.values, e.data[:9]), DimensionError, "data has shape"),
    ],
)
def test_bad_input_says_why(call, error, message, people):
    with pytest.raises(error, match=message):
        call(people)


def test_matplotlib_is_needed_only_to_draw():
    program = (
        "import sys; sys.modules['matplotlib'] = None; from pyshap import plots; plots.initjs()\n"
        "draw = plots.bar\ntry: draw(None)\nexcept ImportError as error: print(error)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install matplotlib" in done.stdout
