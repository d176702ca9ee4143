"""From what users pass to the numbers and words that a plot draws. No matplotlib here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation import Cohorts, Explanation, Recipe
from pyshap.explanation._indexing import find_names
from pyshap.explanation._layout import as_array, axis_names, broadcast, shown_data
from pyshap.explanation._operations import mean_magnitude, without_pairs
from pyshap.explanation._outputs import one_output
from pyshap.explanation._wording import format_value, quantity, unit
from pyshap.tables import as_table

Output = int | str | None
BY_IMPORTANCE = Recipe().abs.mean(0)
ERROR_NOTE = "whiskers: \u00b1 standard error"
_MOST_COLUMNS = 500  # about the pixels across a plot


def as_explanation(
    values: Any,
    features: Any = None,
    feature_names: Any = None,
    base_values: Any = None,
    output_names: Any = None,
) -> Explanation:
    """Accept an Explanation, or the arrays of shap's older calls. What is given overrides."""
    _check_type(values)
    if isinstance(values, list) and values and np.ndim(values[0]) > 1:
        values = np.stack(values, axis=-1)  # an array per class
    if isinstance(features, list) and all(isinstance(name, str) for name in features):
        features, feature_names = None, features if feature_names is None else feature_names
    if feature_names is None and getattr(values, "feature_names", None) is None:
        data = values.data if features is None and isinstance(values, Explanation) else features
        is_column = isinstance(values, Explanation) and "f" not in values.axes
        if hasattr(data, "to_frame") and hasattr(data, "iloc") and not is_column:  # a frame's row
            feature_names = data.index
        elif hasattr(values, "columns"):
            feature_names = values.columns
    if hasattr(features, "columns") and getattr(values, "feature_names", None) is not None:
        table, names = as_table(features), feature_labels(values)
        features = table.align(names if {*names} <= {*(table.names or ())} else None, None).native
    e = Explanation(
        values,
        base_values,
        features,
        feature_names=None if feature_names is None else list(feature_names),
        output_names=output_names,
    )
    if e.feature_names is None and hasattr(features, "columns"):
        e.feature_names = as_table(features).names
    if not e.values.size:
        raise DimensionError(f"There is nothing to plot in values of shape {e.shape}.")
    if e.values.dtype.kind not in "biuf" or not np.isfinite(e.values.sum()):
        raise ValueError("The values to plot must be finite numbers.")
    return e


def _check_type(values: Any) -> None:
    if isinstance(values, Mapping | Cohorts) or values is None:
        raise TypeError(f"This plot takes an Explanation or an array, not {type(values).__name__}.")
    if isinstance(values, list) and values and isinstance(values[0], Explanation):
        raise TypeError(
            "Join a list of explanations with Explanation.concatenate, or give bar a dict of them."
        )
    if callable(getattr(type(values), "compute", None)):
        raise TypeError("These values are lazy. Plot the result of their compute().")


def plain(values: Any, output: Output) -> Explanation:
    """Return one output's values, with interactions added up for each feature."""
    return without_pairs(one_output(as_explanation(values), output))


def many_rows(values: Any, output: Output, plot: str) -> Explanation:
    """Return (rows, features) values."""
    e = plain(values, output)
    if e.axes != "rf":
        raise DimensionError(
            f"{plot} needs rows and features, but the values have shape {e.shape}. "
            "Use waterfall for one row and scatter for one feature."
        )
    return e


def one_row(values: Any, output: Output, plot: str) -> tuple[Explanation, float]:
    """Return one row's (features,) values and its base value."""
    e = plain(values, output)
    if e.axes == "rf" and len(e) == 1:
        e = e[0]
    if e.axes != "f":
        raise DimensionError(
            f"{plot} draws one row, but the values have shape {e.shape}. Pass explanation[0]."
        )
    if e.base_values is None or np.size(e.base_values) != 1:
        raise DimensionError(
            f"{plot} needs the one base value of the row and output that it draws. Pass "
            "explainer(X)[0], or an Explanation whose base_values is one number."
        )
    return e, float(np.ravel(e.base_values)[0])


def feature_labels(e: Explanation) -> list[str]:
    """Return the names of the features as text."""
    return [str(name) for name in axis_names(e, "f")]


def value_labels(e: Explanation) -> list[str]:
    """Return ``value = name`` for each feature of one row."""
    data, names = shown_data(e, "f"), feature_labels(e)
    if data is None:
        return names
    return [f"{format_value(value)} = {name}" for value, name in zip(data, names, strict=True)]


def standard_errors(e: Explanation) -> NDArray[Any] | None:
    """Return the standard errors of sampled values, or None for exact ones."""
    errors = broadcast(e, "error_std", e.axes)
    if errors is None or not (errors > 0).any():
        return None
    return np.where(np.isfinite(errors), errors, 0)


def axis_label(e: Explanation, text: str | None = None, *, remark: str = "") -> str:
    """Say what an axis shows, in which unit and for which output."""
    details = [unit(e) or ("" if text else "in units of the model's output")]
    if "o" not in e.axes and e.output_names is not None and np.size(e.output_names) == 1:
        name = str(axis_names(e, "o")[0])
        kind = "class" if unit(e) in ("probability", "log-odds", "margin") else "output"
        details.append(name.lower() if name.startswith("Output ") else f"{kind} {name}")
    if e.method == "saabas":
        details.append("not Shapley values")
    label, inside = text or quantity(e), ", ".join(filter(None, details))
    if inside:
        label += (" " if len(label) + len(inside) < 54 else "\n") + f"({inside})"
    return f"{label}\n{remark}" if remark else label


def resolve_order(order: Any, e: Explanation, axis: str = "f") -> NDArray[np.intp]:
    """Turn a recipe, an explanation of scores, positions or names into positions, first to last."""
    size = e.shape[e.axes.index(axis)]
    if order is BY_IMPORTANCE:
        return np.argsort(-magnitudes(e), kind="stable")
    if isinstance(order, Recipe):
        order = order.apply(e)
        if np.ndim(order) == 0:  # a reduction over rows, of values that have none left
            return np.argsort(-magnitudes(e), kind="stable")
    if isinstance(order, Explanation) and "argsort" not in order._steps:
        order = for_output_of(e, order)
        scores = order.values.mean(axis=0) if order.axes.startswith("rf") else order.values
        ranked = np.argsort(-scores.reshape(len(scores), -1).sum(axis=1), kind="stable")
        names = axis_names(order, "f") if axis == "f" and order.feature_names is not None else None
        renamed = names is not None and names != axis_names(e, "f")
        order = [str(names[j]) for j in ranked] if names and renamed else ranked
    positions = as_array(order)
    if positions.ndim == 1 and positions.dtype.kind in "OU":
        positions = np.array(find_names(e, axis, [str(name) for name in positions]))
    valid = positions.ndim == 1 and positions.size and positions.dtype.kind in "iu"
    if not valid or positions.min() < 0 or positions.max() >= size:
        raise ValueError(f"An order must give names, or positions below {size}; got {order!r:.80}.")
    return positions


def for_output_of(e: Explanation, scores: Explanation) -> Explanation:
    """Cut scores that cover all outputs down to the one that is drawn."""
    if "o" in e.axes or "o" not in scores.axes:
        return scores
    drawn = str(axis_names(e, "o")[0])
    return scores[..., drawn] if drawn in map(str, axis_names(scores, "o")) else scores


def magnitudes(e: Explanation) -> NDArray[np.float64]:
    """Return the mean absolute value of each feature, added up over outputs."""
    means = mean_magnitude(e.values if "r" in e.axes else e.values[None])
    return np.asarray(means.reshape(len(means), -1).sum(axis=1))


def column_means(values: NDArray[Any]) -> NDArray[np.float64]:
    """Average runs of neighbouring rows, so that there are no more than can be seen."""
    edges = np.linspace(0, len(values), min(len(values), _MOST_COLUMNS) + 1).astype(int)
    return np.asarray((np.add.reduceat(values, edges[:-1]).T / np.diff(edges)).T)


@dataclass(frozen=True)
class Rows:
    """The features that get a row each, top to bottom, and those that share the last row."""

    shown: NDArray[np.intp]
    rest: NDArray[np.intp]

    @classmethod
    def choose(
        cls, order: NDArray[np.intp], count: int, max_display: int | None, *, fold: bool = True
    ) -> Rows:
        """Fill at most ``max_display`` rows from ``count`` features."""
        if max_display is not None and max_display < 1:
            raise ValueError(f"max_display must be at least 1, not {max_display}.")
        shown = order[:max_display]
        if fold and len(shown) < count and len(shown) == max_display:
            shown = shown[:-1]
        return cls(shown, np.setdiff1d(np.arange(count), shown) if fold else order[:0])

    def labels(self, names: list[str], noun: str = "feature") -> list[str]:
        """Return the label of each row."""
        rest = f"{len(self.rest):,} other {noun}{'s' * (len(self.rest) != 1)}"
        return [names[j] for j in self.shown] + [rest] * bool(len(self.rest))

    def fold(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Turn a last axis of features into one of rows."""
        parts = [values[..., self.shown]]
        if len(self.rest):
            is_rest = np.bincount(self.rest, minlength=values.shape[-1]).astype(values.dtype)
            parts.append((values @ is_rest)[..., None])
        return np.concatenate(parts, axis=-1, dtype=np.float64)

    def errors(self, errors: NDArray[Any]) -> NDArray[np.float64]:
        """Return each row's error; that of a sum is unknown, as the errors are correlated."""
        return np.append(errors[self.shown], [0.0] * bool(len(self.rest)))


def write(number: float, form: str) -> str:
    """Format a number with a true minus sign."""
    return format(float(number), form).replace("-", "\u2212")
