"""Artists that draw nothing, but place others whenever the figure is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.text import Text

_MARGINS = ("left", "right", "bottom", "top", "wspace", "hspace")


class FitMargins(Artist):
    """Gives a figure the tight layout, until the user sets margins or a layout engine.

    As the figure's own engine it would make ``savefig`` draw twice, and override
    ``subplots_adjust``. The constrained layout would make ``tight_layout()`` raise beside a
    colour bar.
    """

    zorder = -np.inf

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax = ax
        self._margins = [mpl.rcParams[f"figure.subplot.{name}"] for name in _MARGINS]  # type: ignore[index]
        self.set_in_layout(False)

    @classmethod
    def attach(cls, ax: Axes) -> None:
        """Add one to the figure of the axes, unless it has one."""
        figure = ax.figure.figure
        if not any(isinstance(artist, cls) for artist in figure.artists):
            figure.add_artist(cls(ax))

    def draw(self, renderer: Any) -> None:
        """Move the axes, before they are drawn."""
        figure: Any = self.figure

        def margins() -> list[float]:
            return [getattr(figure.subplotpars, name) for name in _MARGINS]

        # savefig(bbox_inches=...) pins the axes with a locator while it crops the figure.
        movable = self._ax.get_axes_locator() is None
        movable &= all(each.get_subplotspec() is not None for each in figure.axes)
        if movable and figure.get_layout_engine() is None and margins() == self._margins:
            TightLayoutEngine().execute(figure)
            self._margins = margins()


class SpreadLabels(Artist):
    """Keeps a line of centred labels apart and inside the axes, at any size of the figure.

    The labels come in order of importance; those that find no room are hidden.
    """

    zorder = -1  # drawn, and so placing the labels, before they are

    def __init__(self, labels: Sequence[Text]) -> None:
        super().__init__()
        self._labels = [(label, label.get_position()[0]) for label in labels]
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        """Move the labels; there is nothing else to draw."""
        assert self.axes is not None
        box, to_pixels = self.axes.bbox, self.axes.get_xaxis_transform()
        room, shown = box.width, []
        for label, x in self._labels:
            label.set_visible(True)
            # The text's own extent, without the leader line that an annotation adds.
            width = Text.get_window_extent(label, renderer).width + renderer.points_to_pixels(9)
            label.set_visible(width <= room)
            if width <= room:
                room -= width
                shown.append((to_pixels.transform((x, 0))[0], width, label))
        shown.sort(key=lambda item: item[0])
        widths = np.array([width for _, width, _ in shown])
        packed = np.cumsum(widths) - widths / 2
        # Labels do not overlap if their shifts from the packed places never decrease.
        shifts = np.array([centre for centre, _, _ in shown]) - packed
        shifts = (np.maximum.accumulate(shifts) + np.minimum.accumulate(shifts[::-1])[::-1]) / 2
        for centre, (_, _, label) in zip(
            packed + np.clip(shifts, box.x0, box.x0 + room), shown, strict=True
        ):
            label.set_x(to_pixels.inverted().transform((centre, 0))[0])
