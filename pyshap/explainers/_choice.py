"""Which explainer ``Explainer(model, masker)`` returns."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from pyshap.explainers._base import Explainer


def tree_explainer() -> Any:
    """Return the class TreeExplainer."""
    return import_module("pyshap.explainers._tree").TreeExplainer


def choose(model: Any, masker: Any = None, **options: Any) -> Explainer:
    """Build the explainer that `Explainer` documents."""
    explainer: Explainer = tree_explainer()(model, masker, **options)
    return explainer
