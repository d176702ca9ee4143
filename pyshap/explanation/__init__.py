"""The result of an explainer, and what can be done with it."""

from pyshap.explanation._cohorts import Cohorts
from pyshap.explanation._explanation import Explanation
from pyshap.explanation._reasons import Reasons
from pyshap.explanation._recipe import Recipe

__all__ = ["Cohorts", "Explanation", "Reasons", "Recipe"]
