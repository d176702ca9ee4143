"""SHAP values that are right for every model, at SIMD speed."""

from pkgutil import extend_path
from typing import TYPE_CHECKING

from pyshap import explainers as explainers
from pyshap._lazy import lazy_names

# After `pip install .`, Python started in the clone finds this folder but not the extension.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from pyshap import games as games
    from pyshap import importers as importers
    from pyshap import links as links
    from pyshap import maskers as maskers
    from pyshap import plots as plots
    from pyshap import solver as solver
    from pyshap import utils as utils
    from pyshap._forest import Forest as Forest
    from pyshap.explainers import ExactExplainer as ExactExplainer
    from pyshap.explainers import Explainer as Explainer
    from pyshap.explainers import KernelExplainer as KernelExplainer
    from pyshap.explainers import LinearExplainer as LinearExplainer
    from pyshap.explainers import PermutationExplainer as PermutationExplainer
    from pyshap.explainers import SamplingExplainer as SamplingExplainer
    from pyshap.explainers import TreeExplainer as TreeExplainer
    from pyshap.explanation import Cohorts as Cohorts
    from pyshap.explanation import Explanation as Explanation
    from pyshap.explanation import Reasons as Reasons
    from pyshap.utils import kmeans as kmeans
    from pyshap.utils import sample as sample

_SUBMODULES = "demo games importers links maskers plots solver utils"
_NAMES = {
    "_core": "__version__",
    "_embed": "get_cmake_dir get_include get_library_dir",
    "_errors": "DimensionError ExplainerError InvalidFeaturePerturbationError InvalidMaskerError "
    "InvalidModelError UnsupportedError",
    "_forest": "Forest",
    "explainers": " ".join(name for name in explainers.__all__ if name.endswith("Explainer")),
    "explanation": "Cohorts Explanation Reasons",
    "plots": "approximate_interactions bar_plot decision_plot dependence_plot embedding_plot "
    "force_plot getjs group_difference_plot heatmap_plot image_plot initjs "
    "monitoring_plot multioutput_decision_plot partial_dependence_plot save_html "
    "summary_plot text_plot violin_plot waterfall_plot",
    "utils": "kmeans sample",
}

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {name: f"pyshap.{name}:" for name in _SUBMODULES.split()}
    | {name: f"pyshap.{home}:{name}" for home, names in _NAMES.items() for name in names.split()},
    {"datasets": "It downloads; pyshap.demo.load_heart() gives a table that ships."}
    | dict.fromkeys(
        ["ActionOptimizer", "actions", "benchmark", "models", "other"], "Use shap for that part."
    ),
)
