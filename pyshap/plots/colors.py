"""The colours of the plots, under shap's names."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgb

from pyshap.explanation._summary import BLUE, RED

__all__ = [
    "BLUE",
    "GREY",
    "INK",
    "RED",
    "blue_rgb",
    "gray_rgb",
    "red_blue",
    "red_rgb",
    "red_white_blue",
]

GREY = "#9a9a9a"
INK = "#333333"
# Levels have no order, so they avoid the red and blue that mean high and low.
LEVELS = ("#e08700", "#00997a", "#5a4fb5", "#8c564b", "#84a300", "#c771c0", "#00a8c6", "#222222")
OTHER_LEVELS = "#c4c4c4"

red_rgb, blue_rgb, gray_rgb = (np.array(to_rgb(color)) for color in (RED, BLUE, GREY))
red_blue = LinearSegmentedColormap.from_list(
    "red_blue", [BLUE, "#4d68e6", "#9a2fb8", "#dd0a88", RED]
).with_extremes(bad=GREY)
red_white_blue = LinearSegmentedColormap.from_list("red_white_blue", [BLUE, "white", RED], N=255)
