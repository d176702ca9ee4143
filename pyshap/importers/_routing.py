"""Each library's comparisons, restated in the forest's one split form."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._nodes import move_to_float32_edges, pack_sets

_MAX_SET_WORDS = 2**26
# The limits of the C library, for readers that must check them before they allocate or loop.
MAX_OUTPUTS, MAX_DEPTH = 100_000, 4096


def float32_at_most(thresholds: NDArray[Any]) -> NDArray[np.float64]:
    """Return the t for which ``x <= t`` in float64 is ``float32(x) <= threshold``."""
    moved = thresholds.astype(np.float64)
    move_to_float32_edges(moved)
    return moved


def float32_below(thresholds: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the t for which ``x <= t`` is ``float32(x) < threshold``; -inf has no such t."""
    with np.errstate(over="ignore", invalid="ignore"):
        return float32_at_most(np.nextafter(thresholds, np.float32(-np.inf)))


def offsets_of(sizes: Any) -> NDArray[np.int64]:
    """Return where each of the parts starts when joined, and the total at the end."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def spans(starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """Return the indices ``start, ..., start + size - 1`` of every span, joined."""
    offsets = offsets_of(sizes)
    indices: NDArray[np.int64] = np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])
    return indices


def check_set_words(count: int) -> None:
    """Refuse category sets that would take more memory than any real model's."""
    if count > _MAX_SET_WORDS:
        raise InvalidModelError(
            f"The model's category sets need {count * 4 >> 20} MB, above the limit of "
            f"{_MAX_SET_WORDS * 4 >> 20} MB. Train it on fewer levels."
        )


def sets_of_codes(codes: NDArray[Any], starts: NDArray[Any], sizes: NDArray[Any]) -> dict[str, Any]:
    """Return a forest's `set_start` and `set_words` for spans of codes below 2**31."""
    spans = starts.astype(np.int64), sizes.astype(np.int64)
    return pack_sets(codes.astype(np.int32, copy=False), *spans, check_set_words)


def number_sets(is_categorical: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Return a forest's `category_set` when each category split has its own set, in order."""
    return np.where(is_categorical, np.cumsum(is_categorical, dtype=np.int32), 0) - 1
