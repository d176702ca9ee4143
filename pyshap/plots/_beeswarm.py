"""The distribution of each feature's values, as a swarm of dots or as a violin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Colormap, is_color_like, to_rgba_array
from numpy.typing import NDArray

from pyshap.explanation import Explanation
from pyshap.explanation._columns import Column, column_reader
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._coloring import Levels, as_colormap, number_scale
from pyshap.plots._left_out import refuse_keywords
from pyshap.plots._placement import SpreadLabels
from pyshap.plots.colors import BLUE, GREY, INK, RED

_BINS = 200  # across the x axis: about a dot's radius each
_MOST_DOTS_IN_BIN = 48  # enough to cover the tallest bin; more would only hide each other
_HALF_HEIGHT = 0.38  # of a swarm, in rows
_LEVEL_STRIP = 0.42  # the room for the names of levels above a swarm, in rows
_NAMED_LEVELS = 4
_GOLDEN = (5**0.5 - 1) / 2


def beeswarm(
    shap_values: Any,
    max_display: int | None = 10,
    order: Any = prepare.BY_IMPORTANCE,
    clustering: Any = None,
    cluster_threshold: float = 0.5,
    color: Any = None,
    axis_color: Any = INK,
    alpha: float = 1.0,
    ax: Axes | None = None,
    show: bool = True,
    log_scale: bool = False,
    color_bar: bool = True,
    s: float = 16,
    plot_size: Any = "auto",
    color_bar_label: str = "Feature value",
    group_remaining_features: bool = True,
    *,
    output: prepare.Output = None,
) -> Axes:
    """Draw a dot for every row and feature, coloured by the feature's value.

    Parameters
    ----------
    shap_values : Explanation
        Many rows. Where dots would hide each other, only a random share of them is drawn.
    max_display : int or None
        The most rows to draw, counting the one for all remaining features.
    order : recipe, Explanation or sequence
        Scores to sort the features by, or their positions or names.
    clustering, cluster_threshold
        Left out.
    color : colour map or colour, optional
        The scale for feature values, or one colour for all dots.
    axis_color, alpha, s
        The colour of the axes, and the opacity and size of the dots.
    ax : Axes, optional
        Where to draw; by default pyplot's current axes if they are blank, else a new figure.
    show : bool
        Call ``pyplot.show()``.
    log_scale : bool
        Use a symmetric logarithmic x axis.
    color_bar, color_bar_label
        Whether to draw the colour bar, and its label.
    plot_size : "auto", float, (float, float) or None
        Inches per row, or of the figure; None leaves the figure's size alone.
    group_remaining_features : bool
        Add up the features that get no row of their own in a last one.
    output : int or str, optional
        The output by position or name; by default a binary classifier's positive class.
    """
    refuse_keywords(clustering=clustering)
    e = prepare.many_rows(shap_values, output, "beeswarm")
    positions = prepare.resolve_order(order, e)
    rows = prepare.Rows.choose(positions, e.shape[1], max_display, fold=group_remaining_features)
    if isinstance(color, str):
        color = {"shap_red": RED, "shap_blue": BLUE}.get(color, color)
    look = Look(color, axis_color, alpha, s, log_scale, color_bar, color_bar_label, plot_size)
    return canvas.finish(draw_distributions(e, rows, look, ax), show)


@dataclass(frozen=True)
class Look:
    """The styling keywords that the beeswarm and the violin share."""

    color: Any
    axis_color: Any
    alpha: float
    dot_size: float
    log_scale: bool
    color_bar: bool
    color_bar_label: str
    plot_size: Any
    violin: bool = False


def draw_distributions(e: Explanation, rows: prepare.Rows, look: Look, ax: Axes | None) -> Axes:
    """Draw a swarm or a violin for each row."""
    values, labels = rows.fold(e.values).T, rows.labels(prepare.feature_labels(e))
    one_color = look.color is not None and is_color_like(look.color)
    cmap = as_colormap(None if one_color else look.color)
    read = None if one_color else column_reader(e)
    columns = [None if read is None else read(j) for j in rows.shown]
    columns += [None] * bool(len(rows.rest))
    strips = np.array([_LEVEL_STRIP * bool(column and column.levels) for column in columns])
    heights = -np.cumsum(1 + strips)
    ax = _open(ax, labels, -heights[-1], look.plot_size)
    if look.log_scale:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(np.abs(values).mean() or 1)))
    bins = _Bins(ax, values)
    plain_color = look.color if one_color else BLUE
    for row, (x, column, y) in enumerate(zip(values, columns, heights, strict=True)):
        paint = _Paint(x, column, cmap, plain_color if row < len(rows.shown) else GREY)
        (_draw_violin if look.violin else _draw_swarm)(ax, bins, x, y, paint, look)
        if paint.levels is not None:
            _name_levels(ax, paint.levels, x, y + _HALF_HEIGHT + 0.22)
    ax.hlines(heights, 0, 1, transform=ax.get_yaxis_transform(), color=GREY, lw=0.3, alpha=0.6)
    ax.axvline(0, color=GREY, lw=0.9, zorder=1)
    ax.set_ylim(heights[-1] - 0.6, -0.4)
    errors = prepare.standard_errors(e)
    if errors is not None:
        typical = rows.errors(errors.mean(axis=0))
        place = np.full(len(heights), values.max() + 0.03 * np.ptp(values) + typical.max())
        known = slice(len(rows.shown))
        canvas.whiskers(ax, place[known], heights[known], typical[known], capsize=3)
    remark = "" if errors is None else "whiskers: \u00b1 mean standard error"
    canvas.style(ax, prepare.axis_label(e, remark=remark), look.axis_color)
    canvas.label_rows(ax, heights, labels)
    if look.color_bar and any(column and not column.levels for column in columns):
        bar = canvas.add_color_bar(ax, ScalarMappable(cmap=cmap), look.color_bar_label)
        bar.set_ticks([0, 1], labels=["Low", "High"])
        bar.ax.yaxis.labelpad = -14
    return ax


def _open(ax: Axes | None, labels: list[str], rows: float, plot_size: Any) -> Axes:
    size = canvas.rows_size(labels, rows, width=7)
    if plot_size is None or isinstance(plot_size, str):
        return canvas.open_axes(ax, size)
    if np.ndim(plot_size) == 0:
        plot_size = size[0], 1.1 + plot_size * rows
    return canvas.open_axes(ax, plot_size, insist=True)


class _Bins:
    """Bins of equal width on the screen, shared by all rows."""

    def __init__(self, ax: Axes, values: NDArray[np.float64]) -> None:
        self._scale = ax.xaxis.get_transform()
        low, high = self._scale.transform(np.array([min(values.min(), 0), max(values.max(), 0)]))
        self._low, self._width = low, (high - low) / (_BINS - 1) or 1e-3

    def of(self, x: NDArray[np.float64]) -> NDArray[np.uint8]:
        """Return each value's bin, as bytes, which numpy sorts in linear time."""
        return np.asarray(np.rint((self._scale.transform(x) - self._low) / self._width), np.uint8)

    def edges(self) -> NDArray[np.float64]:
        """Return the edges in data units."""
        edges = self._low + (np.arange(_BINS + 1) - 0.5) * self._width
        return np.asarray(self._scale.inverted().transform(edges))


class _Paint:
    """The colours of one row of the plot."""

    def __init__(self, x: NDArray[Any], column: Column | None, cmap: Colormap, plain: Any) -> None:
        self._column, self._cmap, self._plain = column, cmap, plain
        self.levels = None
        if column is not None and column.levels:
            self.levels = Levels.leading(column, _NAMED_LEVELS, np.abs(x))

    def of_rows(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the colour of each of the given rows of data."""
        if self.levels is not None:
            return np.asarray(self.levels.colors()[self.levels.codes[rows]])
        if self._column is None:
            return np.repeat(to_rgba_array(self._plain), len(rows), axis=0)
        numbers = self._column.numbers
        return np.asarray(self._cmap(number_scale(numbers)(numbers[rows])))


def _smooth(counts: NDArray[Any], reach: int) -> NDArray[np.float64]:
    kernel = np.hanning(2 * reach + 3)[1:-1]
    return np.convolve(counts, kernel / kernel.sum(), mode="same")


def _draw_swarm(
    ax: Axes, bins: _Bins, x: NDArray[Any], y: float, paint: _Paint, look: Look
) -> None:
    shuffled = np.random.default_rng(0).permutation(len(x))
    in_bin = bins.of(x)[shuffled]
    by_bin = np.argsort(in_bin, kind="stable")
    counts = np.bincount(in_bin, minlength=_BINS)
    density = _smooth(counts, 2)
    # The root keeps thin tails visible beside a spike; a few dots just stack.
    half_height = _HALF_HEIGHT * np.minimum(np.sqrt(density / density.max()), (density - 0.3) / 3)
    half_height = np.maximum(half_height, 0)
    room = 3 + _MOST_DOTS_IN_BIN * half_height / _HALF_HEIGHT
    rank = np.arange(len(x)) - np.repeat(np.cumsum(counts) - counts, counts)
    drawn = (rank < np.repeat(room, counts)) | (len(x) <= 1000)
    drawn[np.isin(shuffled[by_bin], [x.argmin(), x.argmax()])] = True
    spread = 2 * ((0.5 + _GOLDEN * np.arange(drawn.sum())) % 1) - 1  # even, with no pattern
    offsets = spread * half_height[in_bin[by_bin[drawn]]]
    layering = np.argsort(by_bin[drawn])
    rows = shuffled[by_bin[drawn]][layering]
    size = look.dot_size * (1 if len(x) <= 1000 else 0.6)
    options: dict[str, Any] = {"linewidths": 0, "alpha": look.alpha, "rasterized": len(x) > 500}
    ax.scatter(x[rows], y + offsets[layering], size, paint.of_rows(rows), zorder=3, **options)


def _draw_violin(
    ax: Axes, bins: _Bins, x: NDArray[Any], y: float, paint: _Paint, look: Look
) -> None:
    in_bin = bins.of(x)
    reach = int(np.clip(in_bin.std() * len(x) ** -0.2, 2, 12))  # Scott's rule, narrowed
    density = _smooth(np.bincount(in_bin, minlength=_BINS), reach)
    rgba = paint.of_rows(np.arange(len(x)))
    sums = np.stack([_smooth(np.bincount(in_bin, c, _BINS), reach) for c in rgba.T], axis=1)
    used = np.flatnonzero(density > 0)
    half = _HALF_HEIGHT * np.sqrt(np.interp(np.arange(_BINS + 1) - 0.5, range(_BINS), density))
    half /= np.sqrt(density.max())
    corners = used[:, None] + [0, 1, 1, 0]
    slices = np.stack([bins.edges()[corners], y + half[corners] * [1, 1, -1, -1]], axis=-1)
    fill = np.clip(sums[used] / density[used, None], 0, 1)
    shape = PolyCollection(list(slices), color=fill, lw=0.4, alpha=look.alpha, zorder=3)
    ax.add_collection(shape)
    ax.autoscale_view()


def _name_levels(ax: Axes, levels: Levels, x: NDArray[Any], y: float) -> None:
    """Write each level's name in its colour above its dots."""
    labels = []
    for name, mean, color in zip(levels.names, levels.means(x), levels.colors(), strict=True):
        text = canvas.shorten(name, 26)
        shade = GREY if levels.has_other and name is levels.names[-1] else color
        options: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
        labels.append(
            ax.text(mean, y, text, color=shade, size=8.5, **options, **canvas.literal(text))
        )
    ax.add_artist(SpreadLabels(labels))
