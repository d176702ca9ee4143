"""The matrix of pairwise interactions."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation._layout import axis_names
from pyshap.explanation._operations import mean_magnitude
from pyshap.explanation._outputs import one_output
from pyshap.explanation._wording import number_format
from pyshap.plots import _canvas as canvas
from pyshap.plots import _prepare as prepare
from pyshap.plots._coloring import as_colormap
from pyshap.plots.colors import INK, RED, red_white_blue

_REDS = LinearSegmentedColormap.from_list("reds", ["#fff7f9", RED])
_MOST_NUMBERED = 20  # features; beyond that the cells are too small for numbers


def interactions(
    shap_values: Any,
    max_display: int | None = 10,
    *,
    cmap: Any = None,
    ax: Axes | None = None,
    show: bool = True,
    output: prepare.Output = None,
) -> Axes:
    """Draw the strength of each pair of features, with main effects on a grey diagonal.

    A pair's cell is the sum of its two halves, (i, j) and (j, i).

    Parameters
    ----------
    shap_values : Explanation or array
        Interaction values. Many rows give the mean absolute value, one row its signed values.
    cmap : colour map, optional
        The colours of the pairs.
    max_display, ax, show, output
        As for :func:`beeswarm`.
    """
    e = one_output(prepare.as_explanation(shap_values), output)
    if "p" not in e.axes or axis_names(e, "f") != axis_names(e, "p"):
        raise DimensionError(
            "interactions needs the same features on two axes: explainer(X, interactions=True)."
        )
    matrix = mean_magnitude(e.values) if "r" in e.axes else e.values
    signed = "r" not in e.axes and "abs" not in e._steps
    order = np.argsort(-np.abs(matrix).sum(axis=1), kind="stable")
    rows = prepare.Rows.choose(order, len(order), max_display, fold=False)
    labels, count = rows.labels(prepare.feature_labels(e)), len(rows.shown)
    matrix = _both_halves(matrix, rows)
    errors = None if "r" in e.axes else prepare.standard_errors(e)
    # The halves of a pair are one estimate, so their errors add up as they do.
    errors = None if errors is None else _both_halves(errors, rows)
    pairs = np.ma.masked_where(~np.tri(count, k=-1, dtype=bool), matrix)
    reach = float(np.abs(pairs.filled(0)).max()) or 1.0

    side = 0.56 * min(count, _MOST_NUMBERED)
    width = canvas.rows_size(labels, count, side + 1.6)[0]
    ax = canvas.open_axes(ax, (width, max(3.6, 0.4 * width + 0.35 * side)))
    colors = as_colormap(cmap, red_white_blue if signed else _REDS).with_extremes(bad="none")
    image = ax.imshow(pairs, colors, vmin=-reach * signed, vmax=reach, aspect="auto")
    ax.imshow(np.ma.masked_equal(np.eye(count), 0), ListedColormap(["#e8e8e8"]), aspect="auto")
    form = number_format(max(reach, np.abs(matrix).max() / 10) * 10)
    for i, j in zip(*np.tril_indices(count * (count <= _MOST_NUMBERED)), strict=True):
        dark = i != j and sum(image.to_rgba(matrix[i, j])[:3]) < 1.75
        text = prepare.write(matrix[i, j], form)
        if errors is not None and errors[i, j]:
            text += f"\n\u00b1{errors[i, j]:.1g}"
        shade = "white" if dark else INK
        canvas.note(ax, text, (j, i), (0, 0), ha="center", fontsize=8.5, color=shade)
    canvas.style(ax, "")
    canvas.label_rows(ax, range(count), labels)
    short = [canvas.shorten(label, 30) for label in labels]
    ax.set_xticks(range(count), short, **canvas.SLANT, **canvas.literal(*short))
    ax.tick_params(length=0)
    ax.spines["bottom"].set_visible(False)
    key = "grey: main effects" + "\n\u00b1 standard error" * (errors is not None)
    ax.text(0.99, 0.99, key, transform=ax.transAxes, ha="right", va="top", color=canvas.ink())
    what = "mean |interaction|" if "r" in e.axes else "Interaction"
    canvas.add_color_bar(ax, image, prepare.axis_label(e, f"{what} of the pair"))
    return canvas.finish(ax, show)


def _both_halves(matrix: NDArray[Any], rows: prepare.Rows) -> NDArray[Any]:
    """Return the lower triangle of the shown features, with the upper one added to it."""
    matrix = matrix[np.ix_(rows.shown, rows.shown)]
    return np.tril(matrix + np.tril(matrix.T, -1))
