"""scikit-learn's wrappers that hand every prediction to one model: searches and frozen models."""

from typing import Any

from pyshap._errors import InvalidModelError
from pyshap.importers import _table
from pyshap.importers._source import Source, is_a


def accepts(model: object) -> bool:
    """Tell whether this is such a wrapper."""
    return is_a(model, "sklearn", "BaseSearchCV", "FrozenEstimator")


def _inner(model: Any) -> Any:
    if is_a(model, "sklearn", "FrozenEstimator"):
        return model.estimator
    return getattr(model, "best_estimator_", None)


def is_additive(model: Any) -> bool:
    """Tell whether the model inside is a sum of trees."""
    return _table.is_tree_model(_inner(model))


def read(model: Any) -> Source:
    """Read the model inside."""
    if _inner(model) is None:
        raise InvalidModelError(
            f"This {type(model).__name__} is not fitted. Call its fit() first, with refit=True."
        )
    return Source(_table.import_model(_inner(model)))
