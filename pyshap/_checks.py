"""Checks of the options that users give."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

DEFAULT_SEED = 0


def positive_integer(value: Any, name: str, least: int = 1) -> int:
    """Return a count that the user gave, or raise an error that names the argument."""
    whole = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    if not whole or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def as_seed(seed: int | None) -> int:
    """Return the seed to use. It is fixed by default, so that results repeat."""
    return DEFAULT_SEED if seed is None else positive_integer(seed, "seed", least=0)


def as_tolerance(tol: float) -> float:
    """Check the option ``tol``."""
    if not (isinstance(tol, Real) and 0 <= tol < math.inf):
        raise ValueError(f"tol must be a number that is not negative, not {tol!r}.")
    return float(tol)


def refuse_unknown(owner: object, options: Iterable[str], known: Iterable[str] = ()) -> None:
    """Raise the error of an unexpected keyword for the first option that is not known."""
    if unknown := sorted(set(options).difference(known)):
        raise TypeError(f"{type(owner).__name__} has no option {unknown[0]!r}.")
