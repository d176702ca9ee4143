"""What scikit-learn's ensembles of classic trees share: node arrays, levels and the check."""

import copy
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap._inputs import Inputs
from pyshap._nodes import unpack_sklearn_nodes
from pyshap.importers import _routing

_BIT_SET, _HASH = 1, 2  # kinds of category split; 0 is numeric and -1 a leaf


def joined(trees: Sequence[Any], attribute: str) -> NDArray[Any]:
    """Return one node array of all the trees, end to end."""
    return np.concatenate([getattr(tree, attribute) for tree in trees])


def forest_of(
    trees: Sequence[Any],
    value: NDArray[np.float64],
    inputs: Inputs,
    tree_columns: Sequence[Any] = (),
    **description: Any,
) -> Forest:
    """Return the forest of ``tree_`` objects; `tree_columns` maps each tree's own columns."""
    records = [tree.__getstate__()["nodes"] for tree in trees]
    tree_start = _routing.offsets_of([len(own) for own in records])
    arrays = unpack_sklearn_nodes(records)
    column = arrays["column"]
    for subset, (begin, end) in zip(tree_columns, pairwise(tree_start), strict=False):
        column[begin:end] = np.take(subset, column[begin:end], mode="clip")
    if inputs.levels:
        arrays |= _category_sets(trees, column, inputs)
    return Forest(
        n_columns=inputs.n_inputs,
        tree_start=tree_start,
        value=value,
        inputs=inputs,
        base_is_array=True,
        copy=False,
        **arrays,
        **description,
    )


def _category_sets(trees: Sequence[Any], column: NDArray[Any], inputs: Inputs) -> dict[str, Any]:
    kind = joined(trees, "split_kind")
    if kind.max() > _HASH:
        raise InvalidModelError(f"pyshap does not know scikit-learn's split kind {kind.max()}.")
    is_categorical = kind > 0
    stored = joined(trees, "_left_cat_bitset")[is_categorical]
    kind, column = kind[is_categorical], column[is_categorical]
    n_words = np.zeros(len(kind), np.int64)
    for index, levels in inputs.levels.items():
        n_words[column == index] = len(levels) // 32 + 1
    n_words[kind == _BIT_SET] = np.minimum(n_words[kind == _BIT_SET], stored.shape[1])
    start = _routing.offsets_of(n_words)
    _routing.check_set_words(int(start[-1]))

    owner = np.repeat(np.arange(len(kind)), n_words)
    position = np.arange(len(owner)) - start[owner]
    hashed = kind[owner] == _HASH
    words = stored[owner, np.where(hashed, 0, position)]
    words[hashed] = _hashed_words(words[hashed], position[hashed])
    sets = _routing.number_sets(is_categorical)
    return {"category_set": sets, "set_start": start, "set_words": words}


def _hashed_words(seeds: NDArray[np.uint32], position: NDArray[np.int64]) -> NDArray[np.uint32]:
    """Spell out extra trees' random sets: a code goes left when lowbias32(seed ^ code) is odd."""
    words, first_code = np.zeros_like(seeds), (32 * position).astype(np.uint32)
    for bit in np.arange(32, dtype=np.uint32):
        mixed = seeds ^ (first_code + bit)
        mixed = (mixed ^ mixed >> 16) * np.uint32(0x7FEB352D)
        mixed = (mixed ^ mixed >> 15) * np.uint32(0x846CA68B)
        words |= ((mixed ^ mixed >> 16) & 1) << bit
    return words


def inputs_of(model: Any, encoder: Any = None, *, allows_missing: bool = True) -> Inputs:
    """Return how the model reads a table; `encoder` is its own encoder of category columns."""
    levels = {}
    if encoder is not None:
        columns = np.flatnonzero(model.is_categorical_).tolist()
        for index, known in zip(columns, encoder.categories_, strict=True):
            # NaN comes last and stays missing, whereas None is a level like any other.
            levels[index] = known[:-1] if known[-1] != known[-1] else known
    return Inputs(
        model.n_features_in_,
        names=getattr(model, "feature_names_in_", None),
        levels=levels,
        allows_missing=allows_missing,
    )


def allows_missing(model: Any) -> bool:
    """Tell whether the model's own ``predict`` takes NaN."""
    if hasattr(model, "__sklearn_tags__"):
        return bool(model.__sklearn_tags__().input_tags.allow_nan)
    return bool(model._get_tags()["allow_nan"])  # before scikit-learn 1.6


def own_output(
    model: Any, method: str, inputs: Inputs, **options: Any
) -> Callable[[NDArray[np.float64]], Any]:
    """Return a function that calls one of the model's methods, silently and on one thread."""

    def predict(rows: NDArray[np.float64]) -> Any:
        twin = copy.copy(model)
        vars(twin).update(n_jobs=1, verbose=0)
        table: NDArray[Any] = rows.astype(object) if inputs.levels else rows
        for index, levels in inputs.levels.items():
            codes = np.nan_to_num(rows[:, index], nan=len(levels)).astype(int)
            table[:, index] = np.array([*levels, np.nan], object)[codes]
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # the rows have no column names
            output = getattr(twin, method)(table, **options)
        return np.hstack(output) if isinstance(output, list) else output

    return predict
