"""Maskers say what "this feature is absent" means, and so which game is explained."""

from pyshap.maskers._conditional import Empirical, Gaussian, Impute
from pyshap.maskers._marginal import Independent, Masker, as_background, is_marginal
from pyshap.maskers._skipped import (
    Composite,
    Fixed,
    FixedComposite,
    Image,
    OutputComposite,
    Partition,
    Text,
)

__all__ = [
    "Composite",
    "Empirical",
    "Fixed",
    "FixedComposite",
    "Gaussian",
    "Image",
    "Impute",
    "Independent",
    "Masker",
    "OutputComposite",
    "Partition",
    "Text",
    "as_background",
    "is_marginal",
]
