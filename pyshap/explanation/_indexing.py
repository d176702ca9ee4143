"""Indexing that cuts every attribute of an Explanation together."""

from __future__ import annotations

import difflib
import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyshap.explanation._layout import (
    AXIS_NOUNS,
    NAME_ATTRIBUTES,
    PARALLEL,
    as_array,
    attribute_axes,
    axis_names,
    sizes_of,
)
from pyshap.explanation._recipe import Recipe
from pyshap.tables import as_table

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

Index = int | slice | NDArray[np.intp]
_ALL = slice(None)


def index(e: Explanation, key: Any) -> Explanation:
    """Return ``e[key]``. Lists on several axes select their cross product."""
    keys = list(key) if isinstance(key, tuple) else [key]
    ellipses = [i for i, item in enumerate(keys) if item is Ellipsis]
    axes = e.axes
    if len(ellipses) > 1 or len(keys) - len(ellipses) > len(axes):
        raise IndexError(f"Too many indices for an Explanation of shape {e.shape}.")
    if ellipses:
        keys[ellipses[0] : ellipses[0] + 1] = [_ALL] * (len(axes) - len(keys) + 1)
    picks = {
        axis: _resolve(e, axis, item)
        for axis, item in zip(axes, keys, strict=False)
        if not (isinstance(item, slice) and item == _ALL)
    }
    return select(e, picks)


def select(e: Explanation, picks: dict[str, Index]) -> Explanation:
    """Cut the explanation at the given positions of each axis."""
    sizes = sizes_of(e)
    if isinstance(picks.get("f"), int) and "p" in sizes and not isinstance(picks.get("p"), int):
        rest = {axis: pick for axis, pick in picks.items() if axis not in "fp"}
        return select(swap_pair(e), {**rest, "f": picks.get("p", _ALL), "p": picks["f"]})
    result = e._derive("".join([a for a in sizes if not isinstance(picks.get(a), int)]))
    fields = vars(result)
    for axis in picks.keys() - "r":  # so that "Feature 7" keeps its name in a slice
        fields[NAME_ATTRIBUTES[axis]] = axis_names(e, axis)
    if "p" in sizes and "f" in picks:
        fields["_partner_names"] = axis_names(e, "p")
    for name in PARALLEL:
        item = fields.get(name)
        if item is not None:
            axes = attribute_axes(name, item, sizes)
            if "r" in axes and "r" not in sizes:
                item, axes = take(item, 0, 0), axes[1:]
            fields[name] = _cut(item, axes, picks, labels=name in NAME_ATTRIBUTES.values())
    for name in ("clustering", "hierarchical_values"):
        item = fields[name]
        if item is not None and "f" in picks:
            fields[name] = None
        elif item is not None and "r" in picks and (name != "clustering" or np.ndim(item) == 3):
            fields[name] = _cut(item, "r", picks, labels=False)
    return result


def swap_pair(e: Explanation) -> Explanation:
    """Exchange the two feature axes of interaction values."""
    result, first = e._derive(e.axes), e.axes.index("f")
    for name, axes in PARALLEL.items():
        if axes == "rfpo" and getattr(e, name) is not None:
            setattr(result, name, np.swapaxes(getattr(e, name), first, first + 1))
    features, partners = axis_names(e, "f"), axis_names(e, "p")
    if features != partners:
        result.feature_names, result._partner_names = partners, features
        result.data = result.display_data = result.main_effects = None
    return result


def _cut(item: Any, axes: str, picks: dict[str, Index], *, labels: bool) -> Any:
    position = 0
    for axis in axes:
        pick = picks.get(axis)
        if pick is not None:
            item = _take_labels(item, pick) if labels else take(item, pick, position)
        position += not isinstance(pick, int)
    return item


def _take_labels(labels: Any, pick: Index) -> Any:
    if isinstance(labels, list | tuple | range):
        return [labels[i] for i in pick.tolist()] if isinstance(pick, np.ndarray) else labels[pick]
    return labels.iloc[pick] if hasattr(labels, "iloc") else labels[pick]


def take(item: Any, pick: Index, position: int) -> Any:
    """Index one axis of an array, a frame or a sparse matrix, keeping its type where it can."""
    key = (_ALL,) * position + (pick,)
    if isinstance(item, np.ndarray):
        return item[key]
    if hasattr(item, "iloc"):
        return item.iloc[key]
    if hasattr(item, "tocsr"):
        if isinstance(pick, int):
            return item.tocsr()[(*key[:-1], [pick])].toarray().ravel()
        return item.tocsr()[key]
    if position == 0 and hasattr(item, "columns"):
        # Other frames: cut the rows first, so that one row does not convert the whole table.
        cells = as_table(item).rows(pick).data
        return cells[0] if isinstance(pick, int) else cells
    return as_array(item)[key]


def _resolve(e: Explanation, axis: str, key: Any) -> Index:
    """Turn names, masks, recipes and explanations into positions along one axis."""
    if isinstance(key, slice):
        return key
    size, noun = e.shape[e.axes.index(axis)], AXIS_NOUNS[axis]
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        if not -size <= key < size:
            raise IndexError(f"Position {key} is out of range for {size} {noun}s.")
        return operator.index(key) % size
    if isinstance(key, str):
        return find_names(e, axis, [key])[0]
    if isinstance(key, Recipe):
        return _resolve(e, axis, key.apply(e))
    array = as_array(align_to_rows(e, key) if axis == "r" else key)
    if array.ndim == 0 and array.dtype.kind in "iu":
        return _resolve(e, axis, int(array))
    return _resolve_array(e, axis, array, size)


def _resolve_array(e: Explanation, axis: str, array: NDArray[Any], size: int) -> NDArray[np.intp]:
    noun, kind = AXIS_NOUNS[axis], array.dtype.kind
    if array.ndim != 1 or (array.size and kind not in "biuUOT"):
        raise IndexError(
            f"Select {noun}s by position, name, slice, list or boolean mask, not by {array!r:.80}."
        )
    if kind == "b":
        if len(array) != size:
            raise IndexError(f"The mask has {len(array)} entries for {size} {noun}s.")
        return np.flatnonzero(array)
    if kind in "iu" or not array.size:
        if array.size and not (-size <= array.min() and array.max() < size):
            raise IndexError(f"A position is out of range for {size} {noun}s.")
        return array.astype(np.intp, copy=False)
    items = array.tolist()
    if all(isinstance(item, str) for item in items):
        return np.array(find_names(e, axis, items), dtype=np.intp)
    if all(isinstance(item, bool | np.bool_) for item in items):
        return _resolve_array(e, axis, array.astype(bool), size)
    if not all(isinstance(item, str | int | np.integer) for item in items):
        raise IndexError(f"The index of {noun}s has missing or unusable entries.")
    return np.array([_resolve(e, axis, item) for item in items], dtype=np.intp)


def align_to_rows(e: Explanation, per_row: Any) -> Any:
    """Reorder a pandas Series that has the explanation's row labels in another order."""
    labels = e.instance_names
    if not hasattr(per_row, "iloc") or not hasattr(labels, "equals"):
        return per_row
    own = per_row.index
    if own.equals(labels) or not own.is_unique or not labels.isin(own).all():
        return per_row
    return per_row.reindex(labels)


def find_names(e: Explanation, axis: str, wanted: list[str]) -> list[int]:
    """Return the position of each name along an axis."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(axis_names(e, axis)):
        positions.setdefault(str(name), []).append(position)
    noun = AXIS_NOUNS[axis]
    for name in wanted:
        if name not in positions:
            raise KeyError(f"No {noun} is named {name!r}. {_hint(e, axis, name, list(positions))}")
        if len(positions[name]) > 1:
            raise KeyError(f"Several {noun}s are named {name!r}; select one by position.")
    return [positions[name][0] for name in wanted]


def _hint(e: Explanation, axis: str, name: str, names: list[str]) -> str:
    if axis == "r" and "f" in e.axes and name in axis_names(e, "f"):
        return f"For the feature, write [:, {name!r}]."
    if axis == "f" and e.feature_names is None:
        return "The features have no names: give feature_names, or select by position."
    if close := difflib.get_close_matches(name, names[:5000], n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The names are {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
