"""An axis of model outputs that can show log-odds as probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from pyshap.explanation import Explanation
from pyshap.explanation._wording import number_format, unit
from pyshap.plots import _prepare as prepare


class OutputScale:
    """Writes model outputs through shap's ``link=``: "identity" or "logit"."""

    def __init__(self, link: Any, e: Explanation) -> None:
        name = getattr(link, "__name__", link)
        if name not in ("identity", "logit"):
            raise ValueError(f"link must be 'identity' or 'logit', not {link!r}.")
        if name == "logit" and unit(e) == "probability":
            raise ValueError("link='logit' is for log-odds, but these values are probabilities.")
        self._is_logit = name == "logit"
        self._form = number_format(float(np.abs(e.values).max()))
        self._explanation = e

    def write(self, output: float, position: Any = None) -> str:
        """Write one output."""
        if self._is_logit:
            return f"{np.exp(-np.logaddexp(0, -output)):#.3g}"
        return prepare.write(output, self._form)

    def label(self, axis: Axis) -> str:
        """Set up the ticks of an axis, and return the label for it."""
        if not self._is_logit:
            return prepare.axis_label(self._explanation, "Model output")
        axis.set_major_formatter(FuncFormatter(self.write))
        as_probability = Explanation(self._explanation, output_scale="probability")
        return prepare.axis_label(as_probability, "Model output", remark="spaced as log-odds")


def with_base(base_value: Any, shap_values: Any, features: Any, feature_names: Any) -> Explanation:
    """Accept an Explanation first, or a base value and then arrays."""
    if isinstance(base_value, Explanation):
        return prepare.as_explanation(base_value, features, feature_names)
    if shap_values is None:
        raise TypeError("Give an Explanation, or the base value and then the SHAP values.")
    base = np.ravel(base_value)[0] if np.size(base_value) == 1 else np.asarray(base_value)
    if np.ndim(shap_values) == 1 and np.ndim(features) == 2 and np.shape(features)[0] == 1:
        shap_values = np.asarray(shap_values)[None]
    return prepare.as_explanation(shap_values, features, feature_names, base)
