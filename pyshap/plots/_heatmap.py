"""All rows side by side, with similar explanations next to each other."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from pyshap.explanation import Explanation, Recipe
from pyshap.explanation._layout import broadcast
from pyshap.explanation._wording import number_format
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._coloring import as_colormap
from pyshap.plots.colors import GREY, red_white_blue

BY_SIMILARITY = Recipe().hclust()


def heatmap(
    shap_values: Any,
    instance_order: Any = BY_SIMILARITY,
    feature_values: Any = prepare.BY_IMPORTANCE,
    feature_order: Any = None,
    max_display: int | None = 10,
    cmap: Any = None,
    show: bool = True,
    plot_width: float = 8,
    ax: Axes | None = None,
    *,
    output: prepare.Output = None,
) -> Axes:
    """Draw a column of colours for each row, under a line of the model's output.

    Beyond 500 rows, a column is the mean of neighbouring ones.

    Parameters
    ----------
    shap_values : Explanation
        Many rows.
    instance_order : recipe, Explanation or sequence
        Scores to sort the rows by, such as ``explanation.sum(1)``, or their positions.
    feature_values : recipe, Explanation or array
        A number for each feature, drawn as bars at the right.
    feature_order : recipe, Explanation or sequence, optional
        The order of the features; by default that of ``feature_values``.
    cmap, plot_width
        The colour map, and the figure's width in inches.
    max_display, show, ax, output
        As for :func:`beeswarm`.
    """
    e = prepare.many_rows(shap_values, output, "heatmap")
    scores = _scores(feature_values, e)
    order = np.argsort(-scores, kind="stable") if feature_order is None else feature_order
    rows = prepare.Rows.choose(prepare.resolve_order(order, e), e.shape[1], max_display)
    labels = rows.labels(prepare.feature_labels(e))
    instances = prepare.resolve_order(instance_order, e, "r")
    cells, count = prepare.column_means(rows.fold(e.values)[instances]).T, len(instances)
    size = canvas.rows_size(labels, len(labels) + 2, width=plot_width - 1)
    ax = canvas.open_axes(ax, size, insist=plot_width != 8)

    reach = float(np.percentile(np.abs(cells), 99)) or float(np.abs(cells).max()) or 1.0
    image = ax.imshow(
        cells,
        as_colormap(cmap, red_white_blue),
        aspect="auto",
        interpolation="nearest",
        vmin=-reach,
        vmax=reach,
        extent=(0, count, 0.5 - len(labels), 0.5),
    )
    heights = -np.arange(len(labels))
    ax.hlines(heights[1:] + 0.5, 0, count, color="white", lw=1.5)
    bars = np.abs(rows.fold(scores))
    ax.barh(heights, bars / (bars.max() or 1) * 0.07 * count, 0.6, count * 1.01, color=GREY)
    _draw_output(ax, e, instances)
    ax.set(xlim=(0, 1.08 * count), ylim=(0.5 - len(labels), 2.6))
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= count and tick % 1 == 0])
    canvas.style(ax, "Rows" + ", similar ones together" * (instance_order is BY_SIMILARITY))
    ax.spines["bottom"].set_visible(False)
    top = "f(x)" if e.base_values is not None else "sum"
    canvas.label_rows(ax, [1.6, *heights], [top, *labels])
    canvas.add_color_bar(ax, image, prepare.axis_label(e))
    return canvas.finish(ax, show)


def _scores(feature_values: Any, e: Explanation) -> NDArray[np.float64]:
    if feature_values is prepare.BY_IMPORTANCE:
        return prepare.magnitudes(e)
    scores = feature_values.apply(e) if isinstance(feature_values, Recipe) else feature_values
    if isinstance(scores, Explanation) and scores.axes.startswith("f"):
        scores, names = prepare.for_output_of(e, scores), prepare.feature_labels(e)
        if scores.feature_names is not None and prepare.feature_labels(scores) != names:
            scores = scores[names]
    if np.shape(scores) != e.shape[1:]:
        raise ValueError(f"feature_values must give a number for each of {e.shape[1]} features.")
    return np.asarray(scores, dtype=np.float64)


def _draw_output(ax: Axes, e: Explanation, instances: NDArray[np.intp]) -> None:
    """Draw the model's output and the base value in the strip above the colours."""
    base = broadcast(e, "base_values", "r")
    base = np.zeros(len(e)) if base is None else base
    line = prepare.column_means((base + e.values.sum(axis=1))[instances])
    low, high = min(line.min(), base.mean()), max(line.max(), base.mean())
    span = high - low or 1

    def height(value: Any) -> Any:
        return 0.8 + 1.6 * (value - low) / span

    edges = np.linspace(0, len(instances), len(line) + 1)
    ax.stairs(height(line), edges, baseline=None, color=canvas.ink(), lw=0.8)
    ax.hlines(height(base.mean()), 0, len(instances), color=GREY, lw=0.7, linestyles="--")
    for value in (low, high):
        text = prepare.write(value, number_format(span))
        canvas.note(ax, text, (len(instances), height(value)), fontsize=8, color=GREY)
