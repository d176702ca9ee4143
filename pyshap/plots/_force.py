"""Contributions as forces that push the output up and down."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.legend_handler import HandlerTuple
from matplotlib.patches import Polygon

from pyshap._errors import DimensionError
from pyshap.explanation import Explanation
from pyshap.explanation._layout import broadcast, shown_data
from pyshap.explanation._wording import format_value, number_format
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._left_out import refuse_keywords
from pyshap.plots._output_axis import OutputScale, with_base
from pyshap.plots._placement import SpreadLabels
from pyshap.plots.colors import BLUE, GREY, RED

_MOST_SEGMENTS = 60  # the smaller features of a wider table are drawn as one
_MOST_LAYERS = 8


def force(
    base_value: Any,
    shap_values: Any = None,
    features: Any = None,
    feature_names: Any = None,
    out_names: Any = None,
    link: Any = "identity",
    plot_cmap: Any = "RdBu",
    matplotlib: bool = False,
    show: bool = True,
    figsize: tuple[float, float] | None = None,
    ordering_keys: Any = None,
    ordering_keys_time_format: Any = None,
    text_rotation: float = 0,
    contribution_threshold: float = 0.05,
    *,
    ax: Axes | None = None,
    output: prepare.Output = None,
) -> Axes:
    """Draw one row's contributions in a line that meets at its prediction, or many rows stacked.

    Parameters
    ----------
    base_value : Explanation or float
        An explanation, or the base value of the arrays that follow.
    shap_values, features, feature_names : optional
        The values, the data and the names.
    out_names : str, optional
        What to call the output in place of ``f(x)``.
    link : {"identity", "logit"}
        "logit" labels log-odds as probabilities.
    plot_cmap : "RdBu" or a pair of colours
        The colours for up and for down.
    matplotlib : bool
        Has no effect: the plot is always drawn by matplotlib.
    figsize, text_rotation
        The figure's inches, and the angle of the features' labels.
    ordering_keys, ordering_keys_time_format
        Left out.
    contribution_threshold : float
        Label the features with at least this share of all absolute contributions.
    show, ax, output
        As for :func:`beeswarm`.
    """
    named_scheme = plot_cmap if isinstance(plot_cmap, str) and plot_cmap != "RdBu" else None
    refuse_keywords(
        ordering_keys=ordering_keys,
        ordering_keys_time_format=ordering_keys_time_format,
        plot_cmap=named_scheme,
    )
    up, down = (RED, BLUE) if isinstance(plot_cmap, str) else plot_cmap
    e = prepare.plain(with_base(base_value, shap_values, features, feature_names), output)
    scale = OutputScale(link, e)
    if e.axes == "rf" and len(e) > 1:
        ax = canvas.open_axes(ax, figsize or (10, 4.5), insist=figsize is not None)
        _draw_stacked(ax, e, scale, (up, down))
        return canvas.finish(ax, show)
    e, base = prepare.one_row(e, None, "force")
    size = figsize or (11, 2.9 + 1.2 * bool(text_rotation))
    ax = canvas.open_axes(ax, size, insist=figsize is not None)
    _draw_line(ax, e, base, (up, down), contribution_threshold, text_rotation)
    name = "f(x)" if out_names is None else str(np.ravel(out_names)[0])
    prediction = base + e.values.sum()
    marks = [(name, prediction, canvas.ink()), ("E[f(X)]", base, GREY)]
    texts = []
    for label, x, color in marks:
        ax.vlines(x, 0.25, 0.5, color=color, lw=1.2)
        text = f"{label} = {scale.write(x)}"
        options: dict[str, Any] = {"ha": "center", "weight": "bold", "in_layout": False}
        texts.append(ax.text(x, 0.58, text, color=color, **options, **canvas.literal(text)))
    ax.add_artist(SpreadLabels(texts))
    ax.autoscale_view()
    ax.set_ylim(-1.5 - 1.6 * bool(text_rotation), 0.95)
    canvas.style(ax, scale.label(ax.xaxis))
    canvas.label_rows(ax, [], [])
    return canvas.finish(ax, show)


def _draw_line(
    ax: Axes, e: Explanation, base: float, colors: tuple[Any, Any], threshold: float, angle: float
) -> None:
    order = prepare.resolve_order(prepare.BY_IMPORTANCE, e)
    rows = prepare.Rows.choose(order, len(e), _MOST_SEGMENTS)
    names, data, errors = prepare.feature_labels(e), shown_data(e, "f"), prepare.standard_errors(e)
    names = [canvas.shorten(name, 30) for name in names]
    if data is not None:
        cells = [canvas.shorten(format_value(cell), 30) for cell in data]
        names = [f"{name}\n= {cell}" for name, cell in zip(names, cells, strict=True)]
    values, total = rows.fold(e.values), np.abs(e.values).sum()
    whiskers = 0 * values if errors is None else rows.errors(errors)
    form = number_format(np.abs(values).max(), signed=True)
    fronts = dict.fromkeys([True, False], base + values.sum())
    labels = []
    for name, value, whisker in zip(rows.labels(names), values, whiskers, strict=True):
        if value == 0:
            continue
        front, color = fronts[value > 0], colors[0 if value > 0 else 1]
        back = fronts[value > 0] = front - value
        lean = np.sign(value) * total * 0.006
        head = 0 if front == base + values.sum() else lean
        corners = [(back - lean, 0.25), (front - head, 0.25), (front, 0), (front - head, -0.25)]
        corners += [(back - lean, -0.25), (back, 0)]
        ax.add_patch(Polygon(corners, facecolor=color, edgecolor="white", linewidth=1))
        if abs(value) >= threshold * total:
            amount = prepare.write(value, form) + f" \u00b1 {whisker:.2g}" * bool(whisker)
            text = f"{name}\n{amount}"
            look: dict[str, Any] = {"ha": "center", "va": "top", "rotation": angle, "color": color}
            look["arrowprops"] = {"arrowstyle": "-", "color": color, "lw": 0.6, "relpos": (0.5, 1)}
            x = front - value / 2
            label = ax.annotate(text, (x, -0.25), (x, -0.6), size=9, **look, **canvas.literal(text))
            label.set_in_layout(False)
            labels.append(label)
    ax.add_artist(SpreadLabels(labels))


def _draw_stacked(ax: Axes, e: Explanation, scale: OutputScale, colors: tuple[Any, Any]) -> None:
    """Turn each row's line upright, and put similar rows side by side."""
    base = broadcast(e, "base_values", "r")
    if base is None:
        raise DimensionError("force needs base values.")
    order = prepare.resolve_order(prepare.BY_IMPORTANCE, e)
    rows, instances = prepare.Rows.choose(order, e.shape[1], _MOST_LAYERS), e.hclust()
    layers = prepare.column_means(rows.fold(e.values)[instances]).T
    outputs = prepare.column_means(base[instances]) + layers.sum(axis=0)
    edges = np.linspace(0, len(e), len(outputs) + 1)
    names = rows.labels(prepare.feature_labels(e))
    handles = []
    for sign, color in zip((1, -1), colors, strict=True):
        front = outputs
        for rank, layer in enumerate(layers):
            back = front - sign * np.maximum(sign * layer, 0)
            shade = to_rgba(color, 0.72**rank)
            handles.append(ax.stairs(back, edges, baseline=front, fill=True, color=shade, lw=0))
            front = back
    ax.stairs(outputs, edges, baseline=None, color=canvas.ink(), lw=0.8)
    ax.set_xlim(0, len(e))
    canvas.style(ax, "Rows, similar ones together")
    ylabel = scale.label(ax.yaxis)
    ax.set_ylabel(ylabel, size=canvas.LABEL_SIZE, color=canvas.ink(), **canvas.literal(ylabel))
    pairs = list(zip(handles[: len(names)], handles[len(names) :], strict=True))
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    split = {tuple: HandlerTuple(ndivide=None, pad=0)}
    canvas.add_legend(ax, pairs, names, "up | down", handler_map=split, **beside)
