"""Which axis of each attribute of an Explanation runs over rows, features and outputs.

A layout is a string with one letter per axis: ``r`` rows, ``f`` features, ``p`` the partner
feature of an interaction, ``o`` outputs. Letters always come in that order.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.tables import as_table

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

AXIS_NOUNS = {"r": "row", "f": "feature", "p": "feature", "o": "output"}
NAME_ATTRIBUTES = {
    "r": "instance_names",
    "f": "feature_names",
    "p": "_partner_names",
    "o": "output_names",
}
# The attributes that run parallel to the values, with the axes that each can have.
PARALLEL = {
    "values": "rfpo",
    "error_std": "rfpo",
    "lower_bounds": "rfpo",
    "upper_bounds": "rfpo",
    "main_effects": "rfo",
    "base_values": "ro",
    "data": "rf",
    "display_data": "rf",
    "instance_names": "r",
    "feature_names": "f",
    "_partner_names": "p",
    "output_names": "o",
    "output_indexes": "ro",
    "converged": "r",
}
_LABELS = frozenset(NAME_ATTRIBUTES.values())


def shape_of(item: Any) -> tuple[int, ...]:
    """Return the shape of an array, a frame, nested lists or a scalar."""
    shape = getattr(item, "shape", None)
    return tuple(np.shape(item) if shape is None else shape)


def as_array(item: Any) -> NDArray[Any]:
    """Return a dense numpy array in which numbers beside text stay numbers."""
    if isinstance(item, np.ndarray):
        return item
    if hasattr(item, "columns"):
        item = as_table(item).data
    array: NDArray[Any] = item.toarray() if hasattr(item, "toarray") else np.asarray(item)
    return np.asarray(item, dtype=object) if array.dtype.kind == "U" else array


def infer_axes(e: Explanation) -> str:
    """Work out the layout of the values from the attributes beside them."""
    shape = e.values.shape
    if len(shape) > 4:
        raise DimensionError(f"An Explanation has at most four axes, but values has shape {shape}.")
    if len(shape) in (0, 4):
        return "rfpo"[: len(shape)]
    if isinstance(e.feature_names, str):
        return "ro"[: len(shape)] if len(shape) < 3 else "rfo"
    one_row = _is_one_row(e)
    if len(shape) == 1:
        return "r" if not one_row and shape_of(e.base_values) == shape else "f"
    if len(shape) == 2:
        return "fp" if e.interactions else "fo" if one_row else "rf"
    if e.interactions:
        return "fpo" if one_row else "rfp"
    return "rfp" if _looks_like_interactions(e) else "rfo"


def _is_one_row(e: Explanation) -> bool:
    shape = e.values.shape
    if e.feature_names is not None and len(e.feature_names) == shape[0]:
        if len(shape) == 1 or shape[0] != shape[1]:
            return True
    elif len(shape) == 1:
        return False
    return e.data is not None and shape_of(e.data) == shape[:1]


def _looks_like_interactions(e: Explanation) -> bool:
    """Tell hand-built (n, d, d) interactions from a model with as many outputs as features."""
    _, d, k = e.values.shape
    if d != k or d == 1 or e.output_names is not None or len(shape_of(e.base_values)) == 2:
        return False
    first = e.values[:16]
    return bool(np.allclose(first, first.transpose(0, 2, 1), rtol=1e-3, atol=1e-5))


def attribute_axes(name: str, item: Any, sizes: dict[str, int]) -> str:
    """Return the layout of one attribute; ``sizes`` maps the values' axes to their lengths.

    An attribute may lack axes: a single base value serves every row.
    """
    axes = "".join([axis for axis in sizes if axis in PARALLEL[name]])
    if not axes or isinstance(item, str):
        return ""
    shape = (len(item),) if name in _LABELS else shape_of(item)
    if not shape:
        return ""
    # Base values of a function that returns (n, 1) keep that axis though the values do not.
    found = shape[:1] if name == "base_values" and axes == "r" and shape[1:] == (1,) else shape
    for candidate in (axes, axes[1:], axes[:-1]):
        if found == tuple([sizes[axis] for axis in candidate]):
            return candidate
    if name == "base_values" and shape == (1,):
        return ""
    if name in ("data", "display_data") and axes == "f" and shape == (1, sizes["f"]):
        return "rf"  # one row, as a frame of one row
    described = " x ".join(f"{size} {AXIS_NOUNS[axis]}s" for axis, size in sizes.items())
    # Older programs for shap take a class from a list, which now gives a row.
    is_row = len(sizes) == 2 and shape[1:] == tuple(sizes.values())[:1]
    hint = " One class is values[..., 1], not values[1]." * (name == "data" and is_row)
    raise DimensionError(
        f"{name} has shape {shape}, which does not fit values of {described}.{hint}"
    )


def sizes_of(e: Explanation) -> dict[str, int]:
    """Map each axis of the values to its length."""
    return dict(zip(e.axes, e.values.shape, strict=True))


def broadcast(e: Explanation, name: str, axes: str) -> NDArray[Any] | None:
    """Return an attribute as a read-only array with the given axes of the values, or None."""
    item = getattr(e, name)
    if item is None:
        return None
    sizes = sizes_of(e)
    own = attribute_axes(name, item, sizes)
    array = as_array(item).reshape([sizes[axis] if axis in own else 1 for axis in axes])
    return np.broadcast_to(array, [sizes.get(axis, 1) for axis in axes])


def shown_data(e: Explanation, axes: str) -> NDArray[Any] | None:
    """Return the feature values that people should see, with the given axes."""
    return broadcast(e, "data" if e.display_data is None else "display_data", axes)


def axis_names(e: Explanation, axis: str) -> list[Any]:
    """Return the names along an axis, made up where there are none.

    An axis that indexing has removed gives a list of its one name.
    """
    names = getattr(e, NAME_ATTRIBUTES[axis])
    if names is None and axis == "p":
        names = e.feature_names
    sizes = sizes_of(e)
    if names is None:
        positions = range(sizes.get(axis, 1))
        noun = AXIS_NOUNS[axis].capitalize()
        return list(positions) if axis == "r" else [f"{noun} {i}" for i in positions]
    if axis not in sizes or isinstance(names, str):
        one = isinstance(names, list | np.ndarray) and len(names) == 1
        return [names[0] if one else names] * sizes.get(axis, 1)
    if len(names) != sizes[axis]:
        noun = AXIS_NOUNS[axis]
        raise DimensionError(f"There are {len(names)} {noun} names for {sizes[axis]} {noun}s.")
    return list(names.tolist() if isinstance(names, np.ndarray) else names)
