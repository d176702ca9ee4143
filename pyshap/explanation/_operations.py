"""Reductions, arithmetic and joins of explanations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation._indexing import find_names, select, swap_pair
from pyshap.explanation._layout import (
    AXIS_NOUNS,
    NAME_ATTRIBUTES,
    PARALLEL,
    as_array,
    attribute_axes,
    axis_names,
    broadcast,
    sizes_of,
)

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

RECORD = ("game", "output_scale", "method", "background_size", "background_sample", "seed")
# What describes the explainer's own values, and is untrue of numbers computed from them.
_DETAILS = ("error_std", "lower_bounds", "upper_bounds", "main_effects", "hierarchical_values")
_BLOCK = 2**15  # numbers per block: temporaries stay in the cache


def with_values(e: Explanation, values: Any, axes: str, step: str | None = None) -> Explanation:
    """Return an explanation of other values; ``step`` names the operation for labels."""
    result = e._derive(axes)
    result.values = values
    result.gap = None
    for name in _DETAILS:
        setattr(result, name, None)
    if step is not None:
        result._steps = (*e._steps, step)
    return result


def reduce(e: Explanation, function: Callable[..., Any], axis: Any, step: str) -> Explanation:
    """Reduce the values over some axes, and the base values and numeric data along with them."""
    values = function(e.values, axis=axis)
    gone = e.axes if axis is None else "".join(e.axes[i] for i in np.atleast_1d(axis))
    if "f" in gone and "p" in e.axes and "p" not in gone:
        e, gone = swap_pair(e), gone.replace("f", "p")
    sizes = sizes_of(e)
    kept = "".join(a for a in e.axes if a not in gone)
    if np.ndim(values) != len(kept):
        raise ValueError(f"{step} needs one number, not several.")
    # The sum of a feature's interactions is its plain SHAP value.
    result = with_values(e, values, kept, None if (step, gone) == ("sum", "p") else step)
    for name, possible in PARALLEL.items():
        item = getattr(result, name)
        if name == "values" or item is None or not set(possible) & set(gone):
            continue
        reduced = None
        if name == "base_values" or (name == "data" and "f" not in gone):
            reduced = _reduce_numbers(item, attribute_axes(name, item, sizes), gone, function)
        setattr(result, name, reduced)
    if "f" in gone or np.ndim(e.clustering) == 3:
        result.clustering = None
    return result


def _reduce_numbers(item: Any, axes: str, gone: str, function: Callable[..., Any]) -> Any:
    if hasattr(item, "toarray") or (array := as_array(item)).dtype.kind not in "biuf":
        return None
    positions = tuple(i for i, axis in enumerate(axes) if axis in gone)
    with np.errstate(invalid="ignore"):
        return function(array.astype(float, copy=False), axis=positions) if positions else item


def mean_magnitude(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return the mean absolute value over the first axis, without a full-size temporary."""
    total = np.zeros(values.shape[1:])
    rows = max(1, _BLOCK // max(1, total.size))
    for start in range(0, len(values), rows):
        total += np.einsum("i...->...", np.abs(values[start : start + rows], dtype=np.float64))
    return total / max(1, len(values))


def without_pairs(e: Explanation) -> Explanation:
    """Add up each feature's interactions, if there are any, to its plain value."""
    return reduce(e, np.sum, e.axes.index("p"), "sum") if "p" in e.axes else e


def importance(e: Explanation) -> Explanation:
    """Return the mean absolute value of each feature, largest first."""
    if "f" not in e.axes:
        raise DimensionError("Importance needs an explanation with a feature axis.")
    e = without_pairs(e)
    values = mean_magnitude(e.values if "r" in e.axes else e.values[None])
    result = with_values(e, values, e.axes.replace("r", ""))
    result._steps = e._steps if "abs" in e._steps and "r" not in e.axes else ("abs", "mean")
    result.base_values = result.data = result.display_data = None
    result.instance_names = result.converged = result.output_indexes = None
    totals = values.sum(axis=1) if values.ndim == 2 else values
    return select(result, {"f": np.argsort(-totals, kind="stable")})


def combine(e: Explanation, other: Any, function: np.ufunc, *, reflected: bool) -> Explanation:
    """Apply an arithmetic operator to the values and the base values; the data stays."""

    def apply(own: Any, theirs: Any) -> Any:
        return function(theirs, own) if reflected else function(own, theirs)

    paired = isinstance(other, type(e))
    operand, base = _operands(e, other) if paired else (other, None if np.ndim(other) else other)
    values = apply(e.values, operand)
    if np.shape(values) != e.shape:
        raise DimensionError(f"The result would have shape {np.shape(values)}, not {e.shape}.")
    result = with_values(e, values, e.axes)
    result.base_values = (
        None if e.base_values is None or base is None else apply(e.base_values, base)
    )
    scales = function in (np.multiply, np.divide)
    if paired:
        _keep_shared_record(result, [e, other])
    elif (
        e.error_std is not None
        and np.ndim(other) == 0
        and not (reflected and function is np.divide)
    ):
        result.error_std = function(e.error_std, abs(other)) if scales else e.error_std
    if scales and (paired or not np.array_equal(other, -1)):
        result.output_scale = None
    return result


def _operands(e: Explanation, other: Explanation) -> tuple[Any, Any]:
    """Return the values and base values of ``other``, lined up with the axes of ``e``."""
    if not set(other.axes) <= set(e.axes):
        return other.values, other.base_values
    _check_same_names(e, other, other.axes.replace("r", ""))
    if "r" in other.axes and len(other) not in (1, len(e)):
        raise DimensionError(f"The explanations have {len(e)} and {len(other)} rows.")
    if other.axes == e.axes:
        return other.values, other.base_values
    base_axes = "".join(axis for axis in "ro" if axis in e.axes)
    return broadcast(other, "values", e.axes), broadcast(other, "base_values", base_axes)


def _check_same_names(a: Explanation, b: Explanation, axes: str) -> None:
    for axis in axes:
        named = all(getattr(e, NAME_ATTRIBUTES[axis]) is not None for e in (a, b))
        if sizes_of(a)[axis] != sizes_of(b)[axis] or (
            named and axis_names(a, axis) != axis_names(b, axis)
        ):
            raise DimensionError(
                f"The explanations have different {AXIS_NOUNS[axis]}s, or another order of them. "
                "Select the same ones from both first."
            )


def _keep_shared_record(result: Explanation, parts: Sequence[Explanation]) -> None:
    for name in RECORD:
        if any(getattr(part, name) != getattr(result, name) for part in parts):
            setattr(result, name, None)
    if "o" not in result.axes and result.output_names is not None:
        named = [part for part in parts if part.output_names is not None]
        if len({str(axis_names(part, "o")[0]) for part in named}) > 1:
            result.output_names = None  # a contrast of two classes is neither of them


def join(parts: Sequence[Explanation], axis: str) -> Explanation:
    """Concatenate explanations along their rows or their features."""
    first = parts[0]
    if any(part.axes != first.axes for part in parts) or axis not in first.axes:
        shapes = ", ".join(str(part.shape) for part in parts[:5])
        hint = " A single row keeps its row axis in e[[0]]." * (
            axis == "r" and axis not in first.axes
        )
        raise DimensionError(f"Cannot join the {AXIS_NOUNS[axis]}s of shapes {shapes}.{hint}")
    for part in parts[1:]:
        _check_same_names(first, part, first.axes.replace(axis, ""))
    result = first._derive(first.axes)
    _keep_shared_record(result, parts)
    result.clustering = result.hierarchical_values = result.compute_time = None
    gaps = [part.gap for part in parts if part.gap is not None]
    result.gap = max(gaps) if axis == "r" and len(gaps) == len(parts) else None
    for name, possible in PARALLEL.items():
        if axis in possible:
            setattr(result, name, _join_attribute(parts, name, axis))
    return result


def _join_attribute(parts: Sequence[Explanation], name: str, axis: str) -> Any:
    items = [getattr(part, name) for part in parts]
    if any(item is None for item in items):
        return None
    if name in NAME_ATTRIBUTES.values():
        if all(hasattr(item, "get_indexer") for item in items):  # pandas indexes
            return items[0].append(items[1:])
        return [label for part in parts for label in axis_names(part, axis)]
    axes = "".join(a for a in parts[0].axes if a in PARALLEL[name])
    if all(hasattr(item, "toarray") for item in items):
        import scipy.sparse

        return (scipy.sparse.vstack if axis == "r" else scipy.sparse.hstack)(items, format="csr")
    arrays: list[Any] = [broadcast(part, name, axes) for part in parts]
    numeric = all(array.dtype.kind in "biuf" for array in arrays)
    mixed = not numeric and len({array.dtype for array in arrays}) > 1
    return np.concatenate(arrays, axis=axes.index(axis), dtype=object if mixed else None)


def sum_groups(e: Explanation, grouping: Mapping[str, str]) -> Explanation:
    """Add up the features that ``grouping`` maps to one name."""
    find_names(e, "f", [str(name) for name in grouping])
    members: dict[Any, list[int]] = {}
    for position, name in enumerate(axis_names(e, "f")):
        members.setdefault(grouping.get(name, name), []).append(position)
    groups = list(members.values())
    values = e.values
    for axis in (e.axes.index(axis) for axis in "fp" if axis in e.axes):
        values = np.stack([values.take(group, axis).sum(axis) for group in groups], axis)
    result = with_values(e, values, e.axes)
    result.feature_names, result.gap = list(members), e.gap
    result.clustering = result._partner_names = None
    for name in ("data", "display_data"):
        data = broadcast(e, name, "".join(axis for axis in "rf" if axis in e.axes))
        if data is not None:
            setattr(result, name, _sum_data(data, groups))
    return result


def _sum_data(data: NDArray[Any], groups: list[list[int]]) -> NDArray[Any]:
    """Add up the numbers of each group, as shap does; a group with text has no value."""
    numeric = data.dtype.kind in "biuf"
    result = np.empty((*data.shape[:-1], len(groups)), dtype=float if numeric else object)
    for position, group in enumerate(groups):
        if len(group) == 1:
            result[..., position] = data[..., group[0]]
        else:
            try:
                result[..., position] = data[..., group].astype(float).sum(axis=-1)
            except (TypeError, ValueError):
                result[..., position] = None
    return result
