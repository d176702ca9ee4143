"""The explainers of shap that pyshap leaves out. They exist so that libraries can ask them."""

from __future__ import annotations

from typing import Any

from pyshap._errors import UnsupportedError
from pyshap.explainers._base import Explainer


class _Skipped(Explainer):
    _instead = "KernelExplainer explains any function of a table."

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise UnsupportedError(f"pyshap has no {type(self).__name__}. {self._instead}")


class AdditiveExplainer(_Skipped):
    """Not supported; `supports_model_with_masker` answers False."""

    _instead = "PermutationExplainer is exact for additive models, with a single permutation."


class DeepExplainer(_Skipped):
    """Not supported: pyshap does not look inside neural networks."""


class GradientExplainer(_Skipped):
    """Not supported: pyshap does not look inside neural networks."""


class GPUTreeExplainer(_Skipped):
    """Not supported: pyshap runs on the CPU."""

    _instead = "TreeExplainer gives the same values."


class PartitionExplainer(_Skipped):
    """Not supported: pyshap computes no Owen values."""

    _instead = "To make several columns one player, give groups= to any explainer."


class CoalitionExplainer(PartitionExplainer):
    """Not supported: pyshap computes no Winter values."""
