"""Reason codes: the features that move each prediction most."""

from __future__ import annotations

import operator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation._frames import Library, build_frame, row_labels
from pyshap.explanation._layout import axis_names, shown_data
from pyshap.explanation._operations import without_pairs
from pyshap.explanation._outputs import one_output, predicted_output
from pyshap.explanation._wording import format_value
from pyshap.tables._cells import is_missing, objects

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

Direction = Literal["both", "up", "down"]

_BLOCK = 2**15  # numbers per block: the repeated passes stay in the cache
# Ranking ignores the last 20 of 52 bits, so that values equal up to rounding count as tied
# and the order is the same on every processor.
_IGNORED_BITS = 20
_NOISE = 1e-13  # of a row's total: a solver leaves that much on features that do nothing
_MOST_PASSES = 12  # beyond this many reasons one sort beats a pass for each


class Reasons:
    """The strongest contributions of each row, made by :meth:`Explanation.reasons`.

    Every attribute is an array of shape (rows, k), strongest first. A row with fewer than k
    contributions other than zero ends in empty places.

    Attributes
    ----------
    feature_index : ndarray of int
        The feature's position; -1 in an empty place.
    contribution : ndarray of float
        Its SHAP value; 0 in an empty place.
    """

    def __init__(
        self,
        explanation: Explanation,
        feature_index: NDArray[np.intp],
        contribution: NDArray[np.float64],
        output: NDArray[Any] | None,
    ) -> None:
        self._explanation = explanation
        self.feature_index = feature_index
        self.contribution = contribution
        #: With ``output="predicted"``, the name of each row's output; otherwise None.
        self.output = output

    @cached_property
    def feature(self) -> NDArray[np.object_]:
        """The feature's name; None in an empty place."""
        names = objects([*axis_names(self._explanation, "f"), None])
        return np.asarray(names[self.feature_index])

    @cached_property
    def value(self) -> NDArray[Any]:
        """The feature's value in the row; NaN or None in an empty place or without data."""
        e, index = self._explanation, self.feature_index
        if e.display_data is None and hasattr(e.data, "tocsr") and index.size:
            rows = np.repeat(np.arange(len(index)), index.shape[1])
            picked = np.asarray(e.data.tocsr()[rows, index.ravel()]).reshape(index.shape)
        elif (data := shown_data(e, "rf")) is not None:
            picked = np.take_along_axis(data, index, axis=1)
        else:
            return np.full(index.shape, np.nan)
        if (index < 0).any():
            picked = picked if picked.dtype.kind == "f" else picked.astype(object)
            picked[index < 0] = None
        return picked

    @cached_property
    def direction(self) -> NDArray[np.object_]:
        """``"up"`` or ``"down"``; None in an empty place."""
        words = objects([None, "up", "down"])
        return np.asarray(words[np.sign(self.contribution).astype(np.intp)])

    def to_frame(self, *, long: bool = False, library: Library = "pandas") -> Any:
        """Return a frame that keeps the index of the explained rows.

        Parameters
        ----------
        long : bool
            Give a line per reason (``rank``, ``feature``, ``value``, ``contribution``,
            ``direction``) instead of a line per row (``feature_1``, ``value_1``, ...).
        library : {"pandas", "polars"}
            The kind of frame.
        """
        fields = ("feature", "value", "contribution", "direction")
        index = row_labels(self._explanation)
        columns = [] if self.output is None else [("output", self.output)]
        if long:
            rows, ranks = np.nonzero(self.feature_index >= 0)
            columns = [(name, column[rows]) for name, column in columns] + [("rank", ranks + 1)]
            columns += [(name, getattr(self, name)[rows, ranks]) for name in fields]
            return build_frame(columns, index, rows, library)
        for rank in range(self.feature_index.shape[1]):
            columns += [(f"{name}_{rank + 1}", getattr(self, name)[:, rank]) for name in fields]
        return build_frame(columns, index, None, library)

    def __len__(self) -> int:
        return len(self.feature_index)

    def __getitem__(self, row: int) -> list[dict[str, Any]]:
        """Return one row's reasons as dictionaries of plain Python values."""
        count = int((self.feature_index[operator.index(row)] >= 0).sum())
        fields = ("feature", "value", "contribution", "direction")
        columns = [getattr(self, name)[row, :count].tolist() for name in fields]
        columns[1] = [None if is_missing(cell) else cell for cell in columns[1]]  # JSON has no NaN
        return [dict(zip(fields, reason, strict=True)) for reason in zip(*columns, strict=True)]

    def __repr__(self) -> str:
        lines = [f"Reasons for {len(self):,} row{'s' * (len(self) != 1)}"]
        labels = row_labels(self._explanation)
        labels = range(len(self)) if labels is None else labels
        for row, label in enumerate(labels[:10]):
            reasons = [
                f"{r['feature']} = {format_value(r['value'])} ({r['contribution']:+.3g})"
                for r in self[row]
            ]
            output = "" if self.output is None else f" [{self.output[row]}]"
            lines.append(f"  {label}{output}: {', '.join(reasons) or 'none'}")
        return "\n".join(lines + ["  ..."] * (len(self) > 10))


def find_reasons(e: Explanation, k: int, direction: Direction, output: int | str | None) -> Reasons:
    """Return the k strongest contributions of each row."""
    if direction not in ("both", "up", "down"):
        raise ValueError(f"direction must be 'both', 'up' or 'down', not {direction!r}.")
    if operator.index(k) < 1:
        raise ValueError(f"k must be at least 1, not {k}.")
    if "f" not in e.axes:
        raise DimensionError("Reasons need an explanation with a feature axis.")
    e = without_pairs(e)
    outputs = None
    if output == "predicted" and "o" in e.axes and output not in axis_names(e, "o"):
        best, values, _ = predicted_output(e)
        outputs = objects(axis_names(e, "o"))[best]
    else:
        e = one_output(e, None if output == "predicted" and "o" not in e.axes else output)
        values = np.atleast_2d(e.values)
    index = np.empty((len(values), min(k, values.shape[1])), dtype=np.intp)
    contribution = np.empty(index.shape)
    rows = max(1, _BLOCK // max(1, values.shape[1]))
    for start in range(0, len(values), rows):
        block = slice(start, start + rows)
        _rank(values[block], direction, index[block], contribution[block])
    return Reasons(e, index, contribution, outputs)


def _rank(
    values: NDArray[Any],
    direction: Direction,
    index: NDArray[np.intp],
    contribution: NDArray[np.float64],
) -> None:
    """Fill one block of rows. Of tied features the earlier column comes first."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    strength = np.abs(values) if direction == "both" else values if direction == "up" else -values
    # Non-negative doubles are ordered as their bits are. NaN and the wrong direction become 0.
    keys = np.fmax(strength, 0).view(np.int64)
    keys += 1 << (_IGNORED_BITS - 1)
    keys >>= _IGNORED_BITS
    starts = np.arange(len(keys)) * keys.shape[1]
    if index.shape[1] > _MOST_PASSES:
        index[:] = np.argsort(-keys, axis=1, kind="stable")[:, : index.shape[1]]
        empty = keys.ravel()[index + starts[:, None]] <= 0
    else:
        flat, empty = keys.ravel(), np.empty(index.shape, dtype=bool)
        for rank in range(index.shape[1]):
            index[:, rank] = best = keys.argmax(axis=1)
            best += starts
            empty[:, rank] = flat[best] <= 0
            flat[best] = -1
    contribution[:] = values.ravel()[index + starts[:, None]]
    empty |= np.abs(contribution) < _NOISE * np.einsum("ij->i", np.abs(values))[:, None]
    index[empty] = -1
    contribution[empty] = 0
