"""One feature's SHAP values against its own values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation import Explanation, Recipe
from pyshap.explanation._columns import Column, column_reader, is_categorical, read_column
from pyshap.explanation._layout import as_array
from pyshap.explanation._wording import MISSING
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._coloring import Levels, as_colormap, number_scale
from pyshap.plots._left_out import refuse_keywords
from pyshap.plots._partners import rank_partners
from pyshap.plots.colors import GREY, INK

_LEVELS_ON_AXIS = 20
_LEVELS_IN_LEGEND = 6
_MOST_PANELS = 36
_GRID = 400  # beyond 10,000 rows, one dot is drawn in each cell of a grid this fine


def scatter(
    shap_values: Any,
    color: Any = "#1E88E5",
    hist: bool = True,
    axis_color: Any = INK,
    cmap: Any = None,
    dot_size: float = 16,
    x_jitter: float | str = "auto",
    alpha: float = 1.0,
    title: str | None = None,
    xmin: Any = None,
    xmax: Any = None,
    ymin: Any = None,
    ymax: Any = None,
    overlay: Any = None,
    ax: Axes | None = None,
    ylabel: str = "SHAP value",
    show: bool = True,
    *,
    output: prepare.Output = None,
) -> Any:
    """Draw a feature's SHAP values against its values, and return the Axes.

    Parameters
    ----------
    shap_values : Explanation
        One feature, such as ``explanation[:, "age"]``. Several get a panel each, and an array of
        Axes is returned.
    color : colour, Explanation or array
        One colour; a feature or an array to colour by; or a whole explanation, from which the
        feature that seems to interact most is chosen.
    hist : bool
        Draw the distribution of the feature in grey.
    x_jitter : float or "auto"
        Spread equal values by this share of the gap between neighbouring ones.
    xmin, xmax, ymin, ymax : float, recipe or "percentile(q)", optional
        The limits of the axes.
    cmap, dot_size, title, ylabel
        The colour map, the size of the dots and two labels.
    overlay
        Left out.
    axis_color, alpha, ax, show, output
        As for :func:`beeswarm`.
    """
    options = dict(locals())
    refuse_keywords(overlay=overlay)
    e = prepare.plain(shap_values, output)
    if e.axes == "rf" and e.shape[1] > 1:
        return _panels(e, options)
    e = e[:, 0] if e.axes == "rf" else e
    read = column_reader(e) if e.axes == "r" else None
    if read is None:
        raise DimensionError("scatter needs one feature with its data, such as e[:, 'age'].")
    column, y = read(0), e.values
    place = _place_levels(column, y) if column.levels else _place_numbers(column)
    x = place.jittered(x_jitter)
    ax = canvas.open_axes(
        ax, (max(7, 2 + 0.36 * len(place.names)), 4.6 + 0.7 * _crowded(place.names))
    )
    if hist:
        _draw_histogram(ax, place)
    errors, drawn = prepare.standard_errors(e), _visible_rows(x, y)
    if errors is not None:
        reach = errors[drawn]
        ax.vlines(x[drawn], y[drawn] - reach, y[drawn] + reach, color=GREY, lw=0.6, zorder=2)
    shades = _colors(ax, color, e, as_colormap(cmap), drawn)
    size = dot_size * (1 if len(x) <= 1000 else 0.6)
    look: dict[str, Any] = {"linewidths": 0, "alpha": alpha, "rasterized": len(x) > 500}
    ax.scatter(x[drawn], y[drawn], size, color=shades, zorder=3, **look)
    ax.axhline(0, color=GREY, lw=0.7, zorder=1)
    canvas.style(ax, canvas.shorten(prepare.feature_labels(e)[0]), axis_color, title)
    if ylabel == "SHAP value":
        ylabel = prepare.axis_label(e, remark="" if errors is None else prepare.ERROR_NOTE)
    ax.set_ylabel(
        ylabel, size=canvas.LABEL_SIZE, c=canvas.ink(axis_color), **canvas.literal(ylabel)
    )
    _label_x_axis(ax, place, column)
    ax.set_xlim(_limit(xmin, e, column.numbers, "data"), _limit(xmax, e, column.numbers, "data"))
    ax.set_ylim(_limit(ymin, e, y, "values"), _limit(ymax, e, y, "values"))
    return canvas.finish(ax, show)


def _panels(e: Explanation, options: dict[str, Any]) -> NDArray[Any]:
    from matplotlib import pyplot

    count, show = e.shape[1], options["show"]
    if options["ax"] is not None or count > _MOST_PANELS:
        raise DimensionError(
            f"scatter got {count} features. It draws one in ax=, or up to {_MOST_PANELS} in a "
            "figure of its own; select them as in e[:, 'age']."
        )
    across = min(count, 3)
    down = -(-count // across)
    figure = pyplot.figure(figsize=(5.5 * across, 4.4 * down))
    axes = [figure.add_subplot(down, across, j + 1) for j in range(count)]
    for j, ax in enumerate(axes):
        ax.update_datalim([(0, e.values.min()), (0, e.values.max())], updatex=False)
        options.update(shap_values=e[:, j], ax=ax, show=False, output=None)
        scatter(**options)
    canvas.finish(axes[0], show)
    return np.array(axes)


@dataclass
class _Placement:
    """Where the rows stand on the x axis."""

    x: NDArray[np.float64]
    gap: float  # between the closest two values; 0 if they are too many to be discrete
    names: dict[float, str]  # the ticks that are words
    known: NDArray[np.bool_]  # false in the column of missing numbers
    missing_width: float = 0.0

    def jittered(self, amount: float | str) -> NDArray[np.float64]:
        share = (0.5 if self.names or self.gap else 0) if amount == "auto" else float(amount)
        widths = np.where(self.known, self.gap * share, self.missing_width)
        return self.x + widths * (np.random.default_rng(0).random(len(self.x)) - 0.5)


def _place_levels(column: Column, y: NDArray[Any]) -> _Placement:
    """Put the levels in the order of their mean effect."""
    levels = Levels.leading(column, _LEVELS_ON_AXIS)
    means = levels.means(y)
    if levels.has_other:
        means[-1] = np.inf
    place = np.argsort(np.argsort(means, kind="stable")).astype(float)
    names = {
        x: canvas.shorten(name, 26) for x, name in sorted(zip(place, levels.names, strict=True))
    }
    return _Placement(place[levels.codes], 1.0, names, np.ones(len(y), dtype=bool))


def _place_numbers(column: Column) -> _Placement:
    """Put missing values in a column of their own, left of the numbers."""
    known = np.isfinite(column.numbers)
    distinct = np.unique(column.numbers[known]) if known.any() else np.zeros(1)
    span = np.ptp(distinct) or 1.0
    discrete = len(distinct) <= min(120, len(known) // 2) or len(distinct) == 1
    gap = float(np.diff(distinct).min(initial=span)) if discrete else 0.0
    if known.all():
        return _Placement(column.numbers, gap, {}, known)
    place = distinct[0] - max(gap, 0.14 * span)
    name = "missing or infinite" if np.isinf(column.numbers).any() else MISSING
    return _Placement(
        np.where(known, column.numbers, place), gap, {place: name}, known, 0.04 * span
    )


def _draw_histogram(ax: Axes, place: _Placement) -> None:
    x = place.x[place.known]
    if place.gap and np.ptp(place.x) <= 200 * place.gap:
        centres, counts = np.unique(x, return_counts=True)
        widths = np.full(len(centres), place.gap * (0.8 if len(centres) < 25 else 1))
    else:
        counts, edges = np.histogram(x, int(np.clip(len(x) ** 0.5, 5, 50)))
        centres, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    if not place.known.all():
        centres = np.append(centres, list(place.names))
        counts = np.append(counts, np.count_nonzero(~place.known))
        widths = np.append(widths, place.missing_width * 1.5)
    heights = 0.18 * counts / counts.max()
    corners = centres[:, None] + widths[:, None] * [-0.5, -0.5, 0.5, 0.5]
    bars = np.stack([corners, heights[:, None] * [0, 1, 1, 0]], axis=-1)
    look: dict[str, Any] = {"color": GREY, "alpha": 0.28, "lw": 0, "zorder": 0}
    collection = mpl.collections.PolyCollection(list(bars), **look)
    collection.set_transform(ax.get_xaxis_transform())
    ax.add_collection(collection, autolim=False)
    ax.update_datalim([(corners.min(), 0), (corners.max(), 0)], updatey=False)


def _visible_rows(x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.intp]:
    """Return rows in random order, less those that a later dot would cover."""
    rows = np.random.default_rng(0).permutation(len(x))
    if len(rows) <= 10_000:
        return rows
    across, up = (((v - v.min()) / (np.ptp(v) or 1) * (_GRID - 1)).astype(int) for v in (x, y))
    top = np.full(_GRID * _GRID, -1)
    top[(across * _GRID + up)[rows]] = np.arange(len(rows))
    return np.asarray(rows[np.sort(top[top >= 0])])


def _color_feature(color: Any, e: Explanation) -> tuple[str, Column]:
    """Return the name and the column of the feature to colour by."""
    if isinstance(color, Explanation):
        if "f" in color.axes:
            color = color[:, int(rank_partners(e, color)[0])]
        name, read = prepare.feature_labels(color)[0], column_reader(color)
        if read is not None and len((column := read(0)).numbers) == len(e):
            return name, column
    elif np.shape(color) == e.shape:
        column = read_column(as_array(color), categorical=is_categorical(color))
        return str(getattr(color, "name", None) or ""), column
    raise DimensionError(
        f"color must be a colour, or have data for each of {len(e)} rows, as e[:, 'sex'] does."
    )


def _is_one_color(color: Any, rows: int) -> bool:
    per_row = isinstance(color, Explanation) or np.shape(color) == (rows,)
    return (isinstance(color, tuple) or not per_row) and mpl.colors.is_color_like(color)


def _colors(ax: Axes, color: Any, e: Explanation, cmap: Any, rows: NDArray[np.intp]) -> Any:
    """Return the colours of the rows, and add the legend or colour bar that explains them."""
    if color is None or _is_one_color(color, len(e)):
        return color
    name, column = _color_feature(color, e)
    if column.levels:
        levels = Levels.leading(column, _LEVELS_IN_LEGEND)
        dots = [Line2D([], [], ls="", marker="o", ms=5, color=shade) for shade in levels.colors()]
        beside: dict[str, Any] = {
            "loc": "upper left",
            "bbox_to_anchor": (1, 1),
            "handlelength": 0.5,
        }
        canvas.add_legend(ax, dots, [canvas.shorten(n, 26) for n in levels.names], name, **beside)
        return levels.colors()[levels.codes[rows]]
    scale = number_scale(column.numbers)
    label = canvas.shorten(name) + " (grey: missing)" * bool(np.isnan(column.numbers).any())
    bar = canvas.add_color_bar(ax, ScalarMappable(scale, cmap), label)
    if column.is_date:
        bar.ax.yaxis_date()
    return cmap(scale(column.numbers[rows]))


def _label_x_axis(ax: Axes, place: _Placement, column: Column) -> None:
    ticks, known = dict(place.names), place.x[place.known]
    if column.is_date:
        locator: Any = dates.AutoDateLocator(maxticks=8)  # type: ignore[no-untyped-call]
        formatter: Any = dates.ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
    else:
        locator = ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=not (known % 1).any())
        formatter = ticker.ScalarFormatter()
    ax.xaxis.set(major_locator=locator, major_formatter=formatter)
    if not ticks:
        return
    if not column.levels and len(known):  # numbers must not be read under the missing values
        numbers = [x for x in locator() if known.min() - 1e-9 <= x <= ax.get_xlim()[1]]
        ticks.update({x: _tick_text(x, column.is_date) for x in numbers or known[:1]})
    slant = canvas.SLANT if _crowded(ticks) else {}
    ax.set_xticks(list(ticks), list(ticks.values()), **slant, **canvas.literal(*ticks.values()))


def _crowded(ticks: dict[float, str]) -> bool:
    return len(ticks) * (1 + max(map(len, ticks.values()), default=0)) > 60


def _tick_text(x: float, is_date: bool) -> str:
    if is_date:
        return str(np.datetime_as_string(np.datetime64(round(x * 1440), "m"), unit="auto"))
    return prepare.write(x, "z.10g")


def _limit(limit: Any, e: Explanation, numbers: NDArray[Any], attribute: str) -> Any:
    """Read an axis limit, which may be a percentile as text, a recipe or its result."""
    if isinstance(limit, str) and limit.startswith("percentile("):
        return float(np.nanpercentile(numbers, float(limit.removeprefix("percentile(")[:-1])))
    if isinstance(limit, Recipe):
        limit = limit.apply(e)
    return getattr(limit, attribute) if isinstance(limit, Explanation) else limit
