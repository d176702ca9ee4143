"""Each row's path from the base value to its prediction."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation import Explanation
from pyshap.explanation._layout import broadcast
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._coloring import as_colormap
from pyshap.plots._left_out import refuse_keywords
from pyshap.plots._output_axis import OutputScale, with_base
from pyshap.plots.colors import GREY, INK


def decision(
    base_value: Any,
    shap_values: Any = None,
    features: Any = None,
    feature_names: Any = None,
    feature_order: Any = "importance",
    feature_display_range: slice | range | None = None,
    highlight: Any = None,
    link: Any = "identity",
    plot_color: Any = None,
    axis_color: Any = INK,
    y_demarc_color: Any = GREY,
    alpha: float | None = None,
    color_bar: bool = True,
    auto_size_plot: bool = True,
    title: str | None = None,
    xlim: tuple[float, float] | None = None,
    show: bool = True,
    return_objects: bool = False,
    ignore_warnings: bool = False,
    new_base_value: float | None = None,
    legend_labels: Any = None,
    legend_location: str = "best",
    *,
    ax: Axes | None = None,
    output: prepare.Output = None,
) -> Axes:
    """Draw a line for each row that adds up its contributions from the bottom to the top.

    Parameters
    ----------
    base_value, shap_values, features, feature_names, link
        As for :func:`force`.
    feature_order : "importance", "hclust", sequence or None
        Positions or names go from the bottom to the top; None keeps the columns' order.
    feature_display_range : slice or range, optional
        The part of that order to show; by default the top 20. The rest share the bottom row.
    highlight : index, optional
        The rows to draw with thick dashes.
    plot_color, axis_color, y_demarc_color, alpha, title, xlim, legend_labels, legend_location
        The colour map of the lines, and further styling.
    color_bar, auto_size_plot, ignore_warnings
        Have no effect: a line's colour is that of where it ends, and any size is drawn.
    return_objects, new_base_value
        Left out.
    show, ax, output
        As for :func:`beeswarm`.
    """
    refuse_keywords(return_objects=return_objects, new_base_value=new_base_value)
    e = prepare.plain(with_base(base_value, shap_values, features, feature_names), output)
    base = broadcast(e, "base_values", "r")
    if base is None or "f" not in e.axes:
        raise DimensionError("decision needs features and base values.")
    values = np.atleast_2d(e.values)
    rows = _choose_rows(e, feature_order, feature_display_range)
    single = e if e.axes == "f" else e[0]
    labels = rows.labels(
        (prepare.feature_labels if len(values) > 1 else prepare.value_labels)(single)
    )
    x = np.cumsum(np.column_stack([base, rows.fold(values)[:, ::-1]]), axis=1)
    y = np.arange(len(labels) + 1) - 0.5
    change = x[:, -1] - base
    colors = as_colormap(plot_color)(0.5 + 0.5 * change / (np.abs(change).max() or 1))
    marked = np.zeros(len(x), dtype=bool)
    marked[[] if highlight is None else highlight] = True

    ax = canvas.open_axes(ax, canvas.rows_size(labels, 0.85 * len(labels)))
    paths: NDArray[Any] = np.stack([x, np.broadcast_to(y, x.shape)], axis=-1)
    opacity = float(np.clip(12 / len(x) ** 0.6, 0.05, 1)) if alpha is None else alpha
    thin = LineCollection(list(paths[~marked]), colors=colors[~marked], alpha=opacity, lw=1.1)
    thin.set_rasterized(len(x) > 500)
    ax.add_collection(thin)
    ax.add_collection(LineCollection(list(paths[marked]), colors=colors[marked], lw=2.5, ls="--"))
    ax.hlines(y[1:], 0, 1, transform=ax.get_yaxis_transform(), color=y_demarc_color, lw=0.3)
    ax.axvline(base.mean(), color=GREY, lw=0.9, zorder=1)
    errors = prepare.standard_errors(single) if len(values) == 1 else None
    if errors is not None:
        canvas.whiskers(ax, x[0, 1:], y[1:], rows.errors(errors)[::-1], clip_on=False)
    ax.autoscale_view()
    ax.set(xlim=xlim or ax.get_xlim(), ylim=(y[0], y[-1]))
    label = OutputScale(link, e).label(ax.xaxis) + f"\n{prepare.ERROR_NOTE}" * (errors is not None)
    canvas.style(ax, label, axis_color, title)
    canvas.label_rows(ax, np.arange(len(labels))[::-1], labels)
    if legend_labels is not None:
        lines = [Line2D([], [], color=color) for color in colors[: len(legend_labels)]]
        canvas.add_legend(ax, lines, [str(label) for label in legend_labels], loc=legend_location)
    return canvas.finish(ax, show)


def _choose_rows(e: Explanation, order: Any, shown: slice | range | None) -> prepare.Rows:
    count = e.shape[-1]
    if order is None or (isinstance(order, str) and order == "none"):
        upwards = np.arange(count)
    elif isinstance(order, str) and order == "hclust":
        upwards = Explanation(np.atleast_2d(e.values)).hclust(axis=1)
    elif isinstance(order, str) and order == "importance":
        upwards = prepare.resolve_order(prepare.BY_IMPORTANCE, e)[::-1]
    else:
        upwards = prepare.resolve_order(order, e)
    part = np.arange(len(upwards))[slice(-20, None) if shown is None else shown]
    return prepare.Rows.choose(upwards[np.sort(part)[::-1]], count, None)
