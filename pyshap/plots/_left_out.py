"""The plots and keywords of shap that pyshap does not draw."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from pyshap._errors import UnsupportedError

_TABLES_ONLY = "pyshap explains tables only."
LEFT_OUT_PLOTS = {
    "text": _TABLES_ONLY,
    "image": _TABLES_ONLY,
    "image_to_text": _TABLES_ONLY,
    "benchmark": "pyshap has no benchmark module.",
    "embedding": "Project explanation.values with scikit-learn's PCA.",
    "group_difference": "Use plots.bar(explanation.cohorts(labels)).",
    "monitoring": "Use plots.heatmap(explanation, instance_order=range(len(explanation))).",
    "multioutput_decision": "Use plots.decision(explanation, output=...) for each output.",
    "partial_dependence": "Use scikit-learn's PartialDependenceDisplay, or plots.scatter.",
}


def left_out_plot(name: str) -> Callable[..., NoReturn]:
    """Return a stand-in that can be imported, and says when called what to use instead."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        advice = LEFT_OUT_PLOTS[name.removesuffix("_plot")]
        raise UnsupportedError(f"shap's {name} is left out of pyshap. {advice}")

    return refuse


def refuse_keywords(**keywords: Any) -> None:
    """Raise if a keyword that we accept only for shap's signature asks for anything."""
    for name, value in keywords.items():
        if value is not None and value is not False:
            raise UnsupportedError(
                f"shap's {name}= is left out of pyshap's plots. Remove it. With show=False a plot "
                "returns its Axes, which matplotlib can restyle; an explainer's groups= joins "
                "related features."
            )


def initjs() -> None:
    """Do nothing: no plot needs JavaScript."""


def getjs() -> str:
    """Return an empty script: no plot needs JavaScript."""
    return ""
