"""One prediction, built up from the base value."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from pyshap.explanation._wording import number_format
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots.colors import BLUE, GREY, RED

_HALF_HEIGHT = 0.33


def waterfall(
    shap_values: Any,
    max_display: int | None = 10,
    show: bool = True,
    *,
    ax: Axes | None = None,
    output: prepare.Output = None,
) -> Axes:
    """Draw the steps from the base value, at the bottom, to one row's prediction.

    Parameters
    ----------
    shap_values : Explanation
        One row, such as ``explanation[0]``.
    max_display, show, ax, output
        As for :func:`beeswarm`.
    """
    e, base = prepare.one_row(shap_values, output, "waterfall")
    rows = prepare.Rows.choose(prepare.resolve_order(prepare.BY_IMPORTANCE, e), len(e), max_display)
    steps, labels = rows.fold(e.values), rows.labels(prepare.value_labels(e))
    ends = base + np.cumsum(steps[::-1])[::-1]
    starts, heights = ends - steps, np.linspace(0, 1 - len(steps), len(steps))
    errors = prepare.standard_errors(e)
    whiskers = np.zeros(len(steps)) if errors is None else rows.errors(errors)
    rights = np.maximum(starts, ends + whiskers)
    low, high = min(base, (ends - whiskers).min()), rights.max()
    span = high - low or max(1, abs(base))

    ax = canvas.open_axes(ax, canvas.rows_size(labels, len(steps) + 1))
    form = number_format(np.abs(steps).max(), signed=True)
    for start, step, right, y in zip(starts, steps, rights, heights, strict=True):
        color = RED if step > 0 else BLUE if step < 0 else GREY
        ax.add_patch(_arrow(start, start + step, y, 0.014 * span, color))
        canvas.note(ax, prepare.write(step, form), (right, y), color=color)
    if errors is not None:
        canvas.whiskers(ax, ends, heights, whiskers)
    ax.vlines(starts, heights - 1 + _HALF_HEIGHT, heights, color=GREY, lw=0.7, zorder=1)
    ax.vlines(ends[0], -len(steps) - 0.2, 0.6, color=GREY, lw=0.7, linestyles=":", zorder=1)
    ax.set_xlim(low - 0.03 * span, high + 0.13 * span)
    ax.set_ylim(-len(steps) - 0.45, 1.2)
    for name, x, height in (("f(x)", ends[0], 0.85), ("E[f(X)]", base, -len(steps))):
        side = "left" if x < low + 0.15 * span else "right" if x > high - 0.05 * span else "center"
        shift = {"left": -6, "center": 0, "right": 6}[side]
        text = f"{name} = {prepare.write(x, form.lstrip('+'))}"
        canvas.note(ax, text, (x, height), (shift, 0), ha=side, weight="bold")
    remark = "" if errors is None else prepare.ERROR_NOTE
    canvas.style(ax, prepare.axis_label(e, "Model output", remark=remark))
    canvas.label_rows(ax, heights, labels)
    return canvas.finish(ax, show)


def _arrow(start: float, end: float, y: float, head: float, color: str) -> Polygon:
    neck = end - np.clip(end - start, -head, head)
    top, bottom = y + _HALF_HEIGHT, y - _HALF_HEIGHT
    corners = [(start, top), (neck, top), (end, y), (neck, bottom), (start, bottom)]
    return Polygon(corners, color=color, linewidth=0.5, zorder=2)
