"""Bars for global importance, for one row, for cohorts and for classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation import Cohorts, Explanation, Recipe
from pyshap.explanation._layout import axis_names
from pyshap.explanation._operations import mean_magnitude, with_values, without_pairs
from pyshap.explanation._outputs import has_several_outputs
from pyshap.explanation._wording import number_format
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._left_out import refuse_keywords
from pyshap.plots.colors import BLUE, GREY, LEVELS, OTHER_LEVELS, RED

_BY_MAGNITUDE = Recipe().abs
_SERIES = (RED, BLUE, *LEVELS)
_THICKNESS = 0.7


def bar(
    shap_values: Any,
    max_display: int | None = 10,
    order: Any = _BY_MAGNITUDE,
    clustering: Any = None,
    clustering_cutoff: float = 0.5,
    show_data: bool | str = "auto",
    ax: Axes | None = None,
    show: bool = True,
    *,
    output: prepare.Output = None,
) -> Axes:
    """Draw a bar for each feature.

    Parameters
    ----------
    shap_values : Explanation, Cohorts or dict of Explanation
        Many rows give the mean absolute value, stacked by output if there are several. One row,
        or a reduction such as ``explanation.abs.max(0)``, is drawn as it is. Cohorts stand side
        by side.
    show_data : bool or "auto"
        Write each feature's value beside its name; by default for one row.
    max_display, order, clustering, clustering_cutoff, ax, show, output
        As for :func:`beeswarm`.
    """
    refuse_keywords(clustering=clustering)
    named = shap_values.cohorts if isinstance(shap_values, Cohorts) else shap_values
    if not isinstance(named, Mapping):
        named = {None: named}
    series = {name: for_bars(item, output, stack=len(named) == 1) for name, item in named.items()}
    if not series:
        raise DimensionError("There are no cohorts to plot.")
    first = next(iter(series.values()))
    series = {name: _in_order_of(first, e) for name, e in series.items()}
    if order is _BY_MAGNITUDE:
        positions = np.argsort(-sum(map(prepare.magnitudes, series.values())), kind="stable")
    else:
        positions = prepare.resolve_order(order, first)
    rows = prepare.Rows.choose(positions, len(prepare.feature_labels(first)), max_display)
    return canvas.finish(draw_bars(series, rows, ax, show_data=show_data), show)


def _in_order_of(first: Explanation, e: Explanation) -> Explanation:
    names, own = prepare.feature_labels(first), prepare.feature_labels(e)
    if sorted(names) != sorted(own):
        raise DimensionError("All cohorts must have the same features.")
    return e if names == own else e[..., names]


def for_bars(values: Any, output: prepare.Output, *, stack: bool) -> Explanation:
    """Return values for bars: of one output, unless several can be stacked."""
    e = prepare.as_explanation(values)
    if stack and has_several_outputs(e) and output is None and ("r" in e.axes or "abs" in e._steps):
        e = without_pairs(e)
    else:
        e = prepare.plain(e, output)
    if "f" not in e.axes:
        raise DimensionError("bar needs an explanation with a feature axis.")
    return e


def draw_bars(
    series: dict[Any, Explanation],
    rows: prepare.Rows,
    ax: Axes | None,
    *,
    show_data: bool | str = False,
    palette: Sequence[Any] | None = None,
) -> Axes:
    """Draw one or more explanations that have the same features."""
    summaries = [_over_rows(e) for e in series.values()]
    first = summaries[0]
    if show_data == "auto":
        show_data = len(series) == 1 and not first._steps
    labels = rows.labels(
        prepare.value_labels(first) if show_data else prepare.feature_labels(first)
    )
    ax = canvas.open_axes(ax, canvas.rows_size(labels, len(labels) * max(1, len(series) * 0.55)))
    heights = -np.arange(len(labels), dtype=float)
    if "o" in first.axes:
        _draw_stack(ax, first, rows, heights, palette)
    else:
        _draw_groups(ax, series, summaries, rows, heights, palette)
    ax.axvline(0, color=canvas.ink(), lw=0.8)
    low, high = min(0, ax.dataLim.x0), max(0, ax.dataLim.x1)
    span = high - low or 1
    ax.set_xlim(low - 0.03 * span * (low < 0), high + 0.13 * span)
    ax.set_ylim(heights[-1] - 0.6, 0.6)
    sampled = "o" not in first.axes and any(e.error_std is not None for e in summaries)
    canvas.style(ax, prepare.axis_label(first, remark=prepare.ERROR_NOTE * sampled))
    canvas.label_rows(ax, heights, labels)
    return ax


def _over_rows(e: Explanation) -> Explanation:
    errors = prepare.standard_errors(e)
    if "r" not in e.axes:
        result = e._derive(e.axes)
        result.error_std = errors
        return result
    result = with_values(e, mean_magnitude(e.values), e.axes[1:])
    result._steps, result.data, result.display_data = ("abs", "mean"), None, None
    # Rows may share their sampled coalitions, so their errors need not average out.
    result.error_std = None if errors is None else errors.mean(axis=0)
    return result


def _draw_groups(
    ax: Axes,
    series: dict[Any, Explanation],
    summaries: list[Explanation],
    rows: prepare.Rows,
    heights: NDArray[np.float64],
    palette: Sequence[Any] | None,
) -> None:
    lengths = np.array([rows.fold(e.values) for e in summaries])
    signed = "abs" not in summaries[0]._steps
    form = number_format(np.abs(lengths).max(), signed=signed)
    thickness = (_THICKNESS + 0.1 * (len(series) > 1)) / len(series)
    handles = []
    for i, (e, length) in enumerate(zip(summaries, lengths, strict=True)):
        y = heights - (i - (len(series) - 1) / 2) * thickness
        shades = [_color(palette, i)] * len(y)
        if len(series) == 1 and palette is None:
            shades = [BLUE if value < 0 else RED for value in length]
            shades[len(rows.shown) :] = shades[len(rows.shown) :] if signed else [GREY]
        handles.append(ax.barh(y, length, thickness * 0.94, color=shades))
        whiskers = 0 * y if e.error_std is None else rows.errors(e.error_std)
        if e.error_std is not None:
            canvas.whiskers(ax, length, y, whiskers)
        for value, whisker, height, shade in zip(length, whiskers, y, shades, strict=False):
            place = max(0, value + whisker), height
            size = canvas.NOTE_SIZE + (len(series) == 1)
            canvas.note(ax, prepare.write(value, form), place, color=shade, fontsize=size)
    if list(series) != [None]:
        names = [
            f"{name} ({len(e):,} rows)" if "r" in e.axes else str(name)
            for name, e in series.items()
        ]
        canvas.add_legend(ax, handles, names, loc="lower left", bbox_to_anchor=(0, 1))


def _draw_stack(
    ax: Axes,
    e: Explanation,
    rows: prepare.Rows,
    heights: NDArray[np.float64],
    palette: Sequence[Any] | None,
) -> None:
    lengths, names = rows.fold(e.values.T), [str(name) for name in axis_names(e, "o")]
    if len(lengths) > len(_SERIES):  # more colours could not be told apart
        order = np.argsort(-lengths.sum(axis=1), kind="stable")
        outputs = prepare.Rows.choose(order, len(order), len(_SERIES))
        lengths, names = outputs.fold(lengths.T).T, outputs.labels(names, "output")
        palette = [*(_color(palette, i) for i in range(len(outputs.shown))), OTHER_LEVELS]
    ends = lengths.cumsum(axis=0)
    handles = [
        ax.barh(heights, length, _THICKNESS, left=end - length, color=_color(palette, i))
        for i, (length, end) in enumerate(zip(lengths, ends, strict=True))
    ]
    form = number_format(ends.max())
    for total, y in zip(ends[-1], heights, strict=True):
        canvas.note(ax, prepare.write(total, form), (total, y))
    columns = max(1, 60 // (6 + max(map(len, names))))
    canvas.add_legend(ax, handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)


def _color(palette: Sequence[Any] | None, position: int) -> Any:
    palette = _SERIES if palette is None else palette
    return palette[position % len(palette)]
