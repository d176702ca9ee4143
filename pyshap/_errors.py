"""Exception types. The names are those of shap, so ``except`` clauses keep working."""


class ExplainerError(Exception):
    """An explanation could not be computed, or failed a check of its own."""


class InvalidModelError(ValueError):
    """The model is unfitted, malformed or of a kind that this explainer cannot read."""


class InvalidMaskerError(ValueError):
    """The background data or masker does not suit the model or the explainer."""


class InvalidFeaturePerturbationError(ValueError):
    """The requested game is unknown or lacks the data that it needs."""


class DimensionError(ValueError):
    """The shape or the columns of the input differ from what is expected."""


class UnsupportedError(NotImplementedError):
    """A part of shap's interface that pyshap leaves out."""
