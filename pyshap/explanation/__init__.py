"""The result of an explainer, and what can be done with it."""

from pyshap.explanation._explanation import Explanation

__all__ = ["Explanation"]
