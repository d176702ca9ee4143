"""What an importer hands back, and the helpers that all importers share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest

FILE_TYPES = (str, os.PathLike, bytes, bytearray)


class Source(NamedTuple):
    """A forest, with the model's own raw output to check it against.

    `predict` takes rows as `Inputs.read` gives them and runs on one thread. `epsilon` is the
    relative precision in which the model adds up its trees.
    """

    forest: Forest
    predict: Callable[[NDArray[np.float64]], Any] | None = None
    epsilon: float = float(np.finfo(np.float64).eps)


def is_a(model: object, package: str, *class_names: str) -> bool:
    """Tell whether the model derives from one of a package's classes, without importing it."""
    return any(
        parent.__name__ in class_names and parent.__module__.partition(".")[0] == package
        for parent in type(model).__mro__
    )


def not_fitted(model: object) -> InvalidModelError:
    """Return the error for a model that has no trees yet."""
    return InvalidModelError(f"This {type(model).__name__} is not fitted. Call its fit() first.")


def not_additive(subject: str, reason: str) -> InvalidModelError:
    """Return the error for a model that no forest can stand for."""
    return InvalidModelError(
        f"{subject} is not a sum of trees: {reason}. "
        "Use pyshap.Explainer(model, background), which samples any model."
    )


def require(holds: object, cause: str) -> None:
    """Inside `reading`, refuse the model for this cause unless the condition holds."""
    if not holds:
        raise ValueError(cause)


@contextmanager
def reading(subject: str) -> Iterator[None]:
    """Turn whatever a damaged document makes a parser raise into one clear error."""
    try:
        with np.errstate(all="ignore"):  # the forest refuses numbers that are not finite
            yield
    except InvalidModelError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InvalidModelError(
            f"{subject} is truncated or inconsistent: {cause[:200]}. Save the model again."
        ) from error
