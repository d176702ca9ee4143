"""Each library's comparisons, restated in the forest's one split form."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError

_DOWN, _UP = np.float32(-np.inf), np.float32(np.inf)
_MAX_SET_WORDS = 2**26
# The limits of the C library, for readers that must check them before they allocate or loop.
MAX_OUTPUTS, MAX_DEPTH = 100_000, 4096


def float32_at_most(thresholds: NDArray[Any]) -> NDArray[np.float64]:
    """Return the t for which ``x <= t`` in float64 is ``float32(x) <= threshold``.

    That is the middle between the float32 at or below the threshold and the next one. A tie
    rounds to the even neighbour, so after an odd float32 the middle itself goes right.
    """
    # A normal float32 is a float64 whose last 29 bits are 0; integers are far faster than floats
    # at stepping between them. The bits hold a magnitude, so negative numbers step the other way.
    moved = thresholds.astype(np.float64)
    size = np.abs(moved)
    unusual = np.flatnonzero(~((size > 2.0**-125) & (size < 2.0**127)))
    bits = moved.view(np.int64)
    negative = np.right_shift(bits, 63, out=size.view(np.int64))
    bits += negative & (2**29 - 1)
    bits &= -(2**29)
    bits += (2**28 - (bits >> 29 & 1)) * (negative | 1)
    moved[unusual] = _at_most_anywhere(thresholds[unusual])
    return moved


def _at_most_anywhere(thresholds: NDArray[Any]) -> NDArray[np.float64]:
    """Do as `float32_at_most`, also around zero and infinity."""
    with np.errstate(over="ignore", invalid="ignore"):
        floor = thresholds.astype(np.float32)
        floor = np.where(floor > thresholds, np.nextafter(floor, _DOWN), floor)
        # Rounding treats infinity as the float after the largest one.
        low = np.maximum(floor, -(2.0**128), dtype=np.float64)
        high = np.minimum(np.nextafter(floor, _UP), 2.0**128, dtype=np.float64)
        middle = (low + high) / 2
        odd = (floor.view(np.int32) & 1).astype(np.int64)
        moved: NDArray[np.int64] = middle.view(np.int64) - np.where(middle < 0, -odd, odd)
    return moved.view(np.float64)


def float32_below(thresholds: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the t for which ``x <= t`` is ``float32(x) < threshold``; -inf has no such t."""
    with np.errstate(over="ignore", invalid="ignore"):
        return float32_at_most(np.nextafter(thresholds, _DOWN))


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


def sets_of_codes(codes: NDArray[Any], sizes: NDArray[Any]) -> dict[str, Any]:
    """Return a forest's `set_start` and `set_words` for lists of codes, given end to end."""
    codes = codes.astype(np.int64)
    if (codes < 0).any():
        raise ValueError("a category is negative")
    owner = np.repeat(np.arange(len(sizes)), sizes)
    n_words = np.zeros(len(sizes), np.int64)
    np.maximum.at(n_words, owner, codes // 32 + 1)
    check_set_words(int(n_words.sum(dtype=np.float64)))
    start = offsets_of(n_words)
    words = np.zeros(start[-1], np.uint32)
    np.bitwise_or.at(words, start[owner] + codes // 32, (1 << codes % 32).astype(np.uint32))
    return {"set_start": start, "set_words": words}


def number_sets(is_categorical: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Return a forest's `category_set` when each category split has its own set, in order."""
    return np.where(is_categorical, np.cumsum(is_categorical, dtype=np.int32), 0) - 1
