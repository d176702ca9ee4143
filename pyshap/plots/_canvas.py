"""Figures, axes and text: what every plot sets up in the same way."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar

from pyshap.plots._placement import FitMargins
from pyshap.plots.colors import INK

LABEL_SIZE, NOTE_SIZE = 11, 9
SLANT: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
_LONGEST_LABEL = 56  # characters
_TALLEST_FIGURE = 200  # inches; matplotlib's images have a limit in pixels


def open_axes(ax: Axes | None, size: tuple[float, float], *, insist: bool = False) -> Axes:
    """Return the given axes, else pyplot's current ones if they are blank, else new ones.

    A figure that the user has sized keeps its size, unless ``insist`` says that they asked.
    """
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.gcf()
        if figure.axes and (figure.gca().has_data() or figure.gca().texts):
            figure = pyplot.figure()
        is_default = np.allclose(figure.get_size_inches(), mpl.rcParams["figure.figsize"])
        if len(figure.axes) <= 1 and (insist or is_default):
            figure.set_size_inches(size[0], min(size[1], _TALLEST_FIGURE))
        ax = figure.gca()
    FitMargins.attach(ax)
    return ax


def rows_size(labels: Sequence[str], rows: float, width: float = 6.2) -> tuple[float, float]:
    """Return the inches for a plot of the given width and rows, with its labels at the left."""
    longest = max((len(shorten(label)) for label in labels), default=0)
    return width + 0.09 * longest, 1.1 + 0.4 * rows


def ink(color: Any = INK) -> Any:
    """Return the colour for axes and text; the default gives way to a dark style's own."""
    is_dark = sum(mpl.colors.to_rgb(mpl.rcParams["axes.facecolor"])) < 1
    is_dark = is_dark and mpl.rcParams["axes.facecolor"] != "none"
    return mpl.rcParams["text.color"] if is_dark and color is INK else color


def style(ax: Axes, xlabel: str, color: Any = INK, title: str | None = None) -> None:
    """Give the axes the look that all plots share."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(ink(color))
    ax.spines[:].set_in_layout(False)  # the labels reach further, and measuring spines is slow
    ax.tick_params(colors=ink(color), labelsize=LABEL_SIZE - 1)
    ax.set_xlabel(xlabel, fontsize=LABEL_SIZE, color=ink(color), **literal(xlabel))
    if title is not None:
        ax.set_title(title)


def label_rows(ax: Axes, positions: Any, labels: Sequence[str]) -> None:
    """Name the rows, in place of a y axis."""
    labels = [shorten(label) for label in labels]
    ax.set_yticks(positions, labels, fontsize=LABEL_SIZE, **literal(*labels))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def note(ax: Axes, text: str, xy: Any, offset: tuple[float, float] = (4, 0), **options: Any) -> Any:
    """Write small text some points away from a place in the data."""
    options = {"fontsize": NOTE_SIZE + 1, "va": "center", "color": ink(), **options}
    return ax.annotate(text, xy, offset, textcoords="offset points", **options, **literal(text))


def whiskers(ax: Axes, x: Any, y: Any, errors: Any, **options: Any) -> None:
    """Draw a level line of one error to either side of each place."""
    ax.errorbar(x, y, xerr=errors, fmt="none", color=ink(), lw=1, zorder=4, **options)


def add_color_bar(ax: Axes, mappable: ScalarMappable, label: str) -> Colorbar:
    """Add a slim colour bar. It is the figure's last axes, where programs for shap look."""
    bar = ax.figure.colorbar(mappable, ax=ax, aspect=45, fraction=0.035, pad=0.025)
    bar.set_label(label, fontsize=LABEL_SIZE - 1, color=ink(), **literal(label))
    bar.ax.tick_params(length=0, labelsize=NOTE_SIZE, colors=ink())
    bar.ax.spines["outline"].set_visible(False)
    return bar


def add_legend(
    ax: Axes, handles: Sequence[Any], labels: Sequence[str], title: str = "", **options: Any
) -> None:
    """Add a legend whose labels stay as they are, even with ``$`` or a leading underscore."""
    options = {"frameon": False, "fontsize": NOTE_SIZE, "alignment": "left", **options}
    legend = ax.legend(handles, ["."] * len(handles), title=shorten(title), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shorten(label), **literal(label))
    legend.get_title().set(**literal(title))


def finish(ax: Axes, show: bool) -> Axes:
    """Show the figure if asked, and return the axes."""
    if show:
        from matplotlib import pyplot

        pyplot.show()
    return ax


def shorten(label: str, longest: int = _LONGEST_LABEL) -> str:
    """Put a label on one line and drop the middle of a very long one."""
    label = " ".join(label.split())
    half = longest // 2
    return label if len(label) <= longest else f"{label[: half - 1]}\u2026{label[-half:]}"


def literal(*texts: str) -> dict[str, Any]:
    """Return the text properties that draw users' text as it is, in a font that has its script."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    unusual = frozenset(char for text in texts for char in text if not char.isascii())
    if unusual:
        own = font_manager.findfont(font_manager.FontProperties())
        if extra := _families_for(unusual, str(own)):
            properties["fontfamily"] = [*mpl.rcParams["font.family"], *extra]
    return properties


@functools.lru_cache(maxsize=64)
def _families_for(characters: frozenset[str], own_font: str) -> tuple[str, ...]:
    """Find installed fonts for the characters that the style's own font lacks."""

    def lacking(path: str, wanted: set[str]) -> set[str]:
        font = font_manager.get_font(path)
        return {char for char in wanted if not font.get_char_index(ord(char))}

    missing, families = lacking(own_font, set(characters)), []
    for entry in font_manager.fontManager.ttflist:
        if not missing:
            break
        if entry.style == "normal" and entry.weight == 400 and "Last Resort" not in entry.name:
            try:
                rest = lacking(entry.fname, missing)
            except (OSError, RuntimeError):  # matplotlib's list can name a removed font
                continue
            if rest != missing:
                missing = rest
                families.append(entry.name)
    return tuple(families)
