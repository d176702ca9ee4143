"""Links: functions that take a model's mean output to the scale on which it is explained."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

__all__ = ["identity", "logit"]

Link = Callable[[Any], Any]


def identity(x: Any) -> Any:
    """Return `x`: explain the output as it is."""
    return x


def logit(x: Any) -> Any:
    """Return the log-odds of the probability `x`. ``logit.inverse`` is the logistic function."""
    return np.log(x / (1 - x))


def _logistic(x: Any) -> Any:
    return np.exp(-np.logaddexp(0, -x))


identity.inverse = identity  # type: ignore[attr-defined]
logit.inverse = _logistic  # type: ignore[attr-defined]


def as_link(link: str | Link | None) -> Link:
    """Return the link that a name or a function stands for."""
    if callable(link):
        return link
    if link is None or link == "identity":
        return identity
    if link == "logit":
        return logit
    raise ValueError(f"link must be 'identity', 'logit' or a function, not {link!r}")
