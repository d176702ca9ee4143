"""Colours for the values of a feature: a scale for numbers, named colours for levels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import Colormap, Normalize, to_rgba_array
from numpy.typing import NDArray

from pyshap.explanation._columns import Column
from pyshap.explanation._wording import MISSING
from pyshap.plots import colors


def as_colormap(cmap: Any, default: Colormap = colors.red_blue) -> Colormap:
    """Return the colour map of a name or object, with grey for missing values."""
    return (default if cmap is None else mpl.colormaps.get_cmap(cmap)).with_extremes(
        bad=colors.GREY
    )


def number_scale(numbers: NDArray[np.float64]) -> Normalize:
    """Span the 5th to the 95th percentile, so that outliers do not use up the colours."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return Normalize(0, 1)
    for percent in (5, 1, 0):
        low, high = np.percentile(finite, [percent, 100 - percent])
        if low < high:
            return Normalize(low, high)
    return Normalize(low - max(1, abs(low)), high + max(1, abs(high)))


@dataclass(frozen=True)
class Levels:
    """Rows sorted into a few named levels; the last may be "other"."""

    codes: NDArray[np.intp]
    names: list[str]
    has_other: bool

    @classmethod
    def leading(cls, column: Column, most: int, weights: NDArray[Any] | None = None) -> Levels:
        """Keep the levels of largest total weight, and always that of missing values."""
        names = [*(column.levels or []), MISSING]
        codes = np.nan_to_num(column.numbers, nan=len(names) - 1).astype(np.intp)
        used = np.flatnonzero(np.bincount(codes))
        totals = np.bincount(codes, weights, minlength=len(names)).astype(float)
        ranked = used[np.argsort(-totals[used], kind="stable")]
        kept = ranked if len(ranked) <= most + 1 else ranked[:most]
        if used[-1] == len(names) - 1 and used[-1] not in kept:
            kept = np.append(kept, used[-1])
        place = np.full(len(names), len(kept))
        place[kept] = np.arange(len(kept))
        others = len(used) - len(kept)
        labels = [names[level] for level in kept] + [f"{others:,} other"] * bool(others)
        return cls(place[codes], labels, bool(others))

    def colors(self) -> NDArray[np.float64]:
        """Return the RGBA colour of each level."""
        palette = iter(colors.LEVELS * len(self.names))
        chosen = [colors.GREY if name == MISSING else next(palette) for name in self.names]
        if self.has_other:
            chosen[-1] = colors.OTHER_LEVELS
        return np.asarray(to_rgba_array(chosen))

    def means(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Return the mean value of each level."""
        return np.asarray(np.bincount(self.codes, values) / np.bincount(self.codes))
