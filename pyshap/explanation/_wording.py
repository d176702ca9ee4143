"""Values, units and quantities as summaries and plots write them."""

from __future__ import annotations

import datetime
import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from pyshap.tables._cells import is_missing

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

MISSING = "missing"


def format_value(value: Any) -> str:
    """Write a feature value briefly: four digits, whole numbers in full, dates without 00:00."""
    if is_missing(value):
        return MISSING
    if isinstance(value, bool | np.bool_ | np.timedelta64):
        return str(value)
    if isinstance(value, numbers.Integral):
        return f"{int(value):,}" if abs(int(value)) >= 10_000 else str(value)
    if isinstance(value, numbers.Real):
        number = float(value)
        return format_value(round(number)) if 1e4 <= abs(number) < 1e15 else f"{number + 0.0:.4g}"
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, unit="auto"))
    text = str(value)
    return text.removesuffix(" 00:00:00") if isinstance(value, datetime.date) else text


def number_format(scale: float, *, signed: bool = False) -> str:
    """Return one format for numbers up to ``scale``, which shows three digits of that."""
    sign = "+z" if signed else "z"  # z: what rounds to zero has no minus
    if not 1e-4 <= scale < 1e12:
        return f"{sign}.3g"
    return f"{sign},.{max(0, 2 - math.floor(math.log10(scale)))}f"


def unit(e: Explanation) -> str | None:
    """Return the unit of the values, or None if it is just the model's output."""
    if e.output_scale in (None, "raw", "identity") or "argsort" in e._steps:
        return None
    return str(e.output_scale).replace("_", " ")


def quantity(e: Explanation) -> str:
    """Name what the values are, such as ``mean |SHAP value|``."""
    text = "SHAP interaction value" if "p" in e.axes else "SHAP value"
    if e.method == "saabas":
        text = "Saabas value"
    for step in e._steps:
        text = f"|{text}|" if step == "abs" else f"{step} {text}"
    return text
