"""The explainers, under their long names and shap's short ones."""

from typing import TYPE_CHECKING

from pyshap._lazy import lazy_names

if TYPE_CHECKING:
    from pyshap.explainers._base import Explainer as Explainer
    from pyshap.explainers._exact import ExactExplainer as ExactExplainer
    from pyshap.explainers._kernel import KernelExplainer as KernelExplainer
    from pyshap.explainers._linear import LinearExplainer as LinearExplainer
    from pyshap.explainers._permutation import PermutationExplainer as PermutationExplainer
    from pyshap.explainers._permutation import SamplingExplainer as SamplingExplainer
    from pyshap.explainers._tree import TreeExplainer as TreeExplainer

_KINDS = {
    "_exact": ["Exact"],
    "_kernel": ["Kernel"],
    "_linear": ["Linear"],
    "_permutation": ["Permutation", "Sampling"],
    "_skipped": ["Additive", "Coalition", "Deep", "GPUTree", "Gradient", "Partition"],
    "_tree": ["Tree"],
}

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {"Explainer": f"{__name__}._base:Explainer"}
    | {
        name: f"{__name__}.{module}:{kind}Explainer"
        for module, kinds in _KINDS.items()
        for kind in kinds
        for name in (kind, f"{kind}Explainer")
    },
    {"other": "Use Explainer, which picks a method for any model."},
)
