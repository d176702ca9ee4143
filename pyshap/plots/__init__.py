"""Plots of explanations. matplotlib is imported when the first one is looked up."""

from __future__ import annotations

import importlib.util
from typing import TYPE_CHECKING, Any, NoReturn

from pyshap.plots._left_out import LEFT_OUT_PLOTS, getjs, initjs, left_out_plot
from pyshap.plots._partners import approximate_interactions

if TYPE_CHECKING:
    from pyshap.plots import colors
    from pyshap.plots._bar import bar
    from pyshap.plots._beeswarm import beeswarm
    from pyshap.plots._decision import decision
    from pyshap.plots._force import force
    from pyshap.plots._heatmap import heatmap
    from pyshap.plots._html import save_html
    from pyshap.plots._interactions import interactions
    from pyshap.plots._older import bar_plot, dependence_plot, summary_plot, violin
    from pyshap.plots._scatter import scatter
    from pyshap.plots._waterfall import waterfall

__all__ = [
    "approximate_interactions",
    "bar",
    "bar_plot",
    "beeswarm",
    "colors",
    "decision",
    "dependence_plot",
    "force",
    "getjs",
    "heatmap",
    "initjs",
    "interactions",
    "save_html",
    "scatter",
    "summary_plot",
    "violin",
    "waterfall",
]

_MODULES = {
    "save_html": "_html",
    "colors": "colors",
    **dict.fromkeys(["bar_plot", "dependence_plot", "summary_plot", "violin"], "_older"),
}


def __getattr__(name: str) -> Any:
    plot = name if name in __all__ else name.removesuffix("_plot")  # shap has both spellings
    if plot in LEFT_OUT_PLOTS:
        return left_out_plot(name)
    if plot not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if plot != "colors" and importlib.util.find_spec("matplotlib") is None:
        return _needs_matplotlib  # so that `from pyshap import *` works without it
    module = importlib.import_module(f"{__name__}.{_MODULES.get(plot, '_' + plot)}")
    return module if plot == "colors" else getattr(module, plot)


def _needs_matplotlib(*args: Any, **kwargs: Any) -> NoReturn:
    raise ImportError("Plots need matplotlib: pip install matplotlib")


def __dir__() -> list[str]:
    return list(__all__)
