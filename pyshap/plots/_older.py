"""shap's calls that take arrays. Each builds an Explanation and hands it to one of the plots."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like

from pyshap._errors import DimensionError
from pyshap.explanation import Explanation
from pyshap.explanation._columns import column_reader
from pyshap.explanation._layout import shown_data
from pyshap.explanation._operations import mean_magnitude
from pyshap.explanation._outputs import has_several_outputs, one_output
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._bar import bar, draw_bars, for_bars
from pyshap.plots._beeswarm import Look, draw_distributions
from pyshap.plots._coloring import as_colormap
from pyshap.plots._interactions import interactions
from pyshap.plots._left_out import refuse_keywords
from pyshap.plots._partners import feature_position
from pyshap.plots._scatter import scatter
from pyshap.plots.colors import INK

_PLOT_TYPES = (None, "dot", "bar", "violin", "layered_violin", "compact_dot")


def summary_plot(
    shap_values: Any,
    features: Any = None,
    feature_names: Any = None,
    max_display: int | None = None,
    plot_type: str | None = None,
    color: Any = None,
    axis_color: Any = INK,
    title: str | None = None,
    alpha: float = 1,
    show: bool = True,
    sort: bool = True,
    color_bar: bool = True,
    plot_size: Any = "auto",
    layered_violin_max_num_bins: int = 20,
    class_names: Any = None,
    class_inds: Any = None,
    color_bar_label: str = "Feature value",
    cmap: Any = None,
    show_values_in_legend: bool = False,
    use_log_scale: bool = False,
    rng: Any = None,
    *,
    ax: Axes | None = None,
    output: prepare.Output = None,
) -> Axes:
    """Draw the top 20 features as :func:`beeswarm`, :func:`bar` or :func:`violin` does.

    Parameters
    ----------
    shap_values, features, feature_names
        An Explanation, an array or a list with an array per class; the data; the names.
    plot_type : {"dot", "bar", "violin", "layered_violin", "compact_dot"}, optional
        By default dots; stacked bars for more than two classes; :func:`interactions` for
        interaction values, whose strongest pairs "compact_dot" draws as a beeswarm.
    sort : bool
        Put the most important feature on top.
    class_names, class_inds
        The names of the outputs, and the positions of those to stack.
    title, cmap, use_log_scale
        A title, the colour map and a logarithmic x axis.
    layered_violin_max_num_bins, rng
        Have no effect: a layered violin is a violin, and dots are always placed the same way.
    show_values_in_legend
        Left out.
    max_display, color, axis_color, alpha, show, color_bar, plot_size, color_bar_label, ax, output
        As for :func:`beeswarm`.
    """
    refuse_keywords(show_values_in_legend=show_values_in_legend)
    if plot_type not in _PLOT_TYPES:
        raise ValueError(f"plot_type must be one of {_PLOT_TYPES}, not {plot_type!r}.")
    e = prepare.as_explanation(shap_values, features, feature_names)
    if class_names is not None and "o" in e.axes:
        if len(class_names) < e.shape[-1]:
            raise DimensionError(
                f"There are {len(class_names)} class_names for {e.shape[-1]} outputs."
            )
        e.output_names = [class_names[i] for i in range(e.shape[-1])]
    if class_inds is not None and not isinstance(class_inds, str) and "o" in e.axes:
        e = e[..., list(class_inds)]
    several = output is None and has_several_outputs(e)
    if "p" in e.axes and plot_type in (None, "dot"):
        ax = interactions(e, max_display or 10, cmap=cmap, ax=ax, show=False, output=output)
    elif plot_type == "bar" or (several and plot_type is None):
        e = for_bars(e, output, stack=True)
        if ax is None and np.ndim(plot_size) == 1:
            ax = canvas.open_axes(None, plot_size, insist=True)
        ax = draw_bars({None: e}, _top(e, sort, max_display), ax, palette=_palette(color, e))
    else:
        if "p" in e.axes and plot_type == "compact_dot":
            e, output = _pairs_as_features(one_output(e, output), max_display or 20), None
        e = prepare.many_rows(e, output, "summary_plot")
        scheme = cmap if cmap is not None and e.data is not None else color
        styling = (scheme, axis_color, alpha, 16, use_log_scale, color_bar, color_bar_label)
        look = Look(*styling, plot_size, violin="violin" in (plot_type or ""))
        ax = draw_distributions(e, _top(e, sort, max_display), look, ax)
    if title is not None:
        ax.set_title(title)
    return canvas.finish(ax, show)


def _top(e: Explanation, sort: bool, max_display: int | None) -> prepare.Rows:
    order = prepare.resolve_order(prepare.BY_IMPORTANCE, e)
    limit = 20 if max_display is None else max_display
    return prepare.Rows.choose(order if sort else np.sort(order), len(order), limit, fold=False)


def _palette(color: Any, e: Explanation) -> list[Any] | None:
    """Read ``color=`` of a bar plot: a colour, a colour map, or a function of the class."""
    if color is None or is_color_like(color):
        return None if color is None else [color]
    count = e.shape[-1] if "o" in e.axes else 1
    if isinstance(color, str) or getattr(color, "N", 0) > 20:
        return list(as_colormap(color)(np.linspace(0, 1, count)))
    return [color(i) for i in range(count)] if callable(color) else list(color)


def _pairs_as_features(e: Explanation, count: int) -> Explanation:
    """Make a feature of each of the strongest main effects and pairs."""
    first, second = np.triu_indices(e.shape[1])
    halves = np.where(first == second, 1, 2)
    top = np.argsort(-mean_magnitude(e.values)[first, second] * halves, kind="stable")[:count]
    first, second, names = first[top], second[top], prepare.feature_labels(e)
    data = shown_data(e, "rf")
    return Explanation(
        e.values[:, first, second] * halves[top],
        data=None if data is None else data[:, first],
        feature_names=[
            names[i] if i == j else f"{names[i]} \u00d7 {names[j]}"
            for i, j in zip(first, second, strict=True)
        ],
        output_names=e.output_names,
        output_scale=e.output_scale,
    )


def violin(
    shap_values: Any,
    features: Any = None,
    feature_names: Any = None,
    max_display: int | None = None,
    plot_type: str | None = "violin",
    *args: Any,
    color_bar_label_size: float | None = None,
    color_bar_tick_size: float | None = None,
    axhline_lw: float | None = None,
    **options: Any,
) -> Axes:
    """Draw each feature's distribution, coloured along x by the feature's mean value there.

    The parameters are those of :func:`summary_plot`; the three that it lacks are left out.
    """
    refuse_keywords(
        color_bar_label_size=color_bar_label_size,
        color_bar_tick_size=color_bar_tick_size,
        axhline_lw=axhline_lw,
    )
    arguments = (shap_values, features, feature_names, max_display, plot_type or "violin")
    return summary_plot(*arguments, *args, **options)


def bar_plot(
    shap_values: Any,
    features: Any = None,
    feature_names: Any = None,
    max_display: int | None = None,
    show: bool = True,
    *,
    ax: Axes | None = None,
    output: prepare.Output = None,
) -> Axes:
    """Draw :func:`bar` from the values, the data and the names."""
    e = prepare.as_explanation(shap_values, features, feature_names)
    return bar(e, max_display or 7, ax=ax, show=show, output=output)


def dependence_plot(
    ind: Any,
    shap_values: Any = None,
    features: Any = None,
    feature_names: Any = None,
    display_features: Any = None,
    interaction_index: Any = "auto",
    color: Any = "#1E88E5",
    axis_color: Any = INK,
    cmap: Any = None,
    dot_size: float = 16,
    x_jitter: float = 0,
    alpha: float = 1,
    title: str | None = None,
    xmin: Any = None,
    xmax: Any = None,
    ax: Axes | None = None,
    show: bool = True,
    ymin: Any = None,
    ymax: Any = None,
    *,
    output: prepare.Output = None,
) -> Axes:
    """Draw :func:`scatter` for one feature of arrays.

    Parameters
    ----------
    ind : int, str or a pair of them
        The feature by position, by name or as ``"rank(0)"``; a pair for interaction values.
    shap_values, features, feature_names, display_features
        The values, the data, the names, and what to show in place of the data.
    interaction_index : "auto", int, str or None
        The feature to colour by.
    color, axis_color, cmap, dot_size, x_jitter, alpha, title, xmin, xmax, ax, show, ymin, ymax
        As for :func:`scatter`.
    output : int or str, optional
        As for :func:`beeswarm`.
    """
    e = one_output(prepare.as_explanation(shap_values, features, feature_names), output)
    if display_features is not None:
        e.display_data = display_features
    whole, ylabel = prepare.many_rows(e, None, "dependence_plot"), "SHAP value"
    if isinstance(ind, tuple | list):
        if "p" not in e.axes:
            raise DimensionError("A pair of features needs interaction values.")
        first, second = (feature_position(index, whole) for index in ind)
        feature = e[:, first, second]
        # The pair's effect is stored in two halves.
        feature.values = feature.values * (1 if first == second else 2)
        partner = prepare.feature_labels(whole)[second]
        what = (
            "Main effect" if first == second else f"Interaction with {canvas.shorten(partner, 30)}"
        )
        ylabel, interaction_index = prepare.axis_label(e, what), None if first == second else second
    else:
        feature = whole[:, feature_position(ind, whole)]
    if interaction_index == "auto":
        color = whole
    elif interaction_index is not None:
        color = whole[:, feature_position(interaction_index, whole)]
    read = column_reader(feature)
    has_levels = read is not None and read(0).levels
    styling = (axis_color, cmap, dot_size, x_jitter or ("auto" if has_levels else 0), alpha, title)
    limits = {"xmin": xmin, "xmax": xmax, "ymin": ymin, "ymax": ymax}
    axes: Axes = scatter(feature, color, True, *styling, **limits, ax=ax, ylabel=ylabel, show=show)
    return axes
