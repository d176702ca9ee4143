"""Named groups of rows, given by labels or found by a small tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation._columns import Column, column_reader
from pyshap.explanation._indexing import align_to_rows
from pyshap.explanation._layout import as_array, axis_names
from pyshap.explanation._wording import MISSING, format_value
from pyshap.tables._cells import is_missing

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

_MOST_FEATURES = 40  # the tree looks at the features whose values vary most
_MOST_ROWS = 20_000  # and chooses each split on at most this many evenly spaced rows


class Cohorts:
    """Named explanations, to which indexing and every operation apply one by one.

    Parameters
    ----------
    **named : Explanation
        The cohorts.

    Attributes
    ----------
    cohorts : dict
        The explanation, or the result of an operation on it, for each name.
    """

    def __init__(self, /, **named: Explanation) -> None:
        for name, cohort in named.items():
            if not hasattr(cohort, "base_values"):
                raise TypeError(
                    f"Cohort {name!r} is a {type(cohort).__name__}, not an Explanation."
                )
        self.cohorts: dict[Any, Any] = named

    @classmethod
    def _of(cls, cohorts: dict[Any, Any]) -> Cohorts:
        result = cls()
        result.cohorts = cohorts
        return result

    def __getattr__(self, name: str) -> Cohorts:
        if name.startswith("_") or name == "cohorts":
            raise AttributeError(name)
        return self._of({key: getattr(cohort, name) for key, cohort in self.cohorts.items()})

    def __call__(self, *args: Any, **kwargs: Any) -> Cohorts:
        """Call the method that was just looked up on each cohort."""
        return self._of({key: method(*args, **kwargs) for key, method in self.cohorts.items()})

    def __getitem__(self, index: Any) -> Cohorts:
        try:
            return self._of({key: cohort[index] for key, cohort in self.cohorts.items()})
        except KeyError:
            if isinstance(index, str) and index in self.cohorts:
                raise KeyError(
                    f"An index cuts every cohort. For one, write .cohorts[{index!r}]."
                ) from None
            raise

    def __iter__(self) -> Iterator[Any]:
        return iter(self.cohorts)

    def __len__(self) -> int:
        return len(self.cohorts)

    def __repr__(self) -> str:
        lines = [f"  {key}: {getattr(item, 'shape', item)}" for key, item in self.cohorts.items()]
        return "\n".join([f"{len(self)} cohorts", *lines])


def split(e: Explanation, cohorts: Any) -> Cohorts:
    """Split the rows by a label each, or into a given number of cohorts."""
    if "r" not in e.axes:
        raise DimensionError("Cohorts need an explanation with a row axis.")
    if isinstance(cohorts, int | np.integer):
        groups = _grow_tree(e, int(cohorts))
    else:
        labels = as_array(align_to_rows(e, cohorts))
        if labels.shape != e.shape[:1]:
            raise DimensionError(
                f"Give a number of cohorts, or a label for each of {len(e)} rows, "
                "such as e[:, 'sex'].data."
            )
        found: dict[Any, list[int]] = {}
        for row, label in enumerate(labels.tolist()):
            found.setdefault(MISSING if is_missing(label) else label, []).append(row)
        ordered = sorted(found, key=lambda label: (isinstance(label, str), label))
        groups = {label: np.array(found[label]) for label in ordered}
    return Cohorts._of({name: e[rows] for name, rows in groups.items()})


@dataclass
class _Split:
    """A threshold after ``distinct[place]`` or, in a column of levels, that level on its own."""

    gain: float
    name: str
    column: Column
    distinct: NDArray[np.float64]
    place: int


def _grow_tree(e: Explanation, count: int) -> dict[Any, NDArray[np.intp]]:
    """Grow, best split first, a regression tree from the data to the SHAP values."""
    read = column_reader(e)
    if count < 1 or read is None or "f" not in e.axes:
        raise ValueError("Automatic cohorts need a count of at least 1, features and their data.")
    values = e.values.reshape(*e.shape[:2], -1)
    chosen = np.sort(np.argsort(-values.var(axis=0).sum(axis=1), kind="stable")[:_MOST_FEATURES])
    targets = values[:, chosen].reshape(len(e), -1)
    names = axis_names(e, "f")
    columns = [(str(names[j]), read(j)) for j in chosen]
    everyone = np.arange(len(e))
    leaves = [("", everyone, _best_split(columns, targets, everyone))]
    while len(leaves) < count:
        gains = [0 if found is None else found.gain for _, _, found in leaves]
        place = int(np.argmax(gains))
        path, rows, found = leaves[place]
        if found is None:
            break
        goes_left, conditions = _conditions(found)
        sides, is_last = (rows[goes_left[rows]], rows[~goes_left[rows]]), len(leaves) + 1 == count
        leaves[place : place + 1] = [
            (
                f"{path} & {condition}" if path else condition,
                side,
                None if is_last else _best_split(columns, targets, side),
            )
            for condition, side in zip(conditions, sides, strict=True)
        ]
    return {path or "all": rows for path, rows, _ in leaves}


def _best_split(
    columns: list[tuple[str, Column]], targets: NDArray[Any], rows: NDArray[np.intp]
) -> _Split | None:
    seen = rows[:: 1 + len(rows) // _MOST_ROWS]
    centred = targets[seen] - targets[seen].mean(axis=0)
    best = None
    for name, column in columns:
        found = _split_column(name, column, seen, centred)
        if found is not None and (best is None or found.gain > best.gain):
            best = found
    if best is not None:
        best.gain *= len(rows) / len(seen)
    return best


def _split_column(
    name: str, column: Column, rows: NDArray[np.intp], centred: NDArray[Any]
) -> _Split | None:
    """Find the threshold, or the one level against the rest, that explains most variance."""
    order = (numbers := column.numbers[rows]).argsort()
    numbers = numbers[order]
    # NaN comes last, and is one value although it differs from itself.
    changes = (numbers[1:] != numbers[:-1]) & ~np.isnan(numbers[:-1])
    edges = np.concatenate([[True], changes, [True]]).nonzero()[0]
    if len(edges) < 3:
        return None
    if column.levels is None:
        counts = edges[1:-1]
        sums = centred[order].cumsum(axis=0)[counts - 1]
    else:
        sums, counts = np.add.reduceat(centred[order], edges[:-1]), np.diff(edges)
    gains = np.einsum("ij,ij->i", sums, sums) * len(rows) / (counts * (len(rows) - counts))
    i = int(gains.argmax())
    return _Split(float(gains[i]), name, column, numbers[edges[:-1]], i) if gains[i] > 0 else None


def _conditions(split: _Split) -> tuple[NDArray[np.bool_], tuple[str, str]]:
    """Return which rows of the whole explanation go left, and the words for both sides."""
    name, column, distinct, i = split.name, split.column, split.distinct, split.place
    if np.isnan(distinct[i if column.levels else i + 1]):
        goes_left, names = np.isnan(column.numbers), (f"{name} is missing", f"{name} is known")
    elif column.levels is not None:
        level = column.levels[int(distinct[i])]
        goes_left, names = (
            column.numbers == distinct[i],
            (f"{name} = {level}", f"{name} != {level}"),
        )
    else:
        threshold, text = _short_threshold(distinct[i], distinct[i + 1], column.is_date)
        goes_left = column.numbers < threshold
        names = (
            f"{name} < {text}",
            f"{name} >= {text}" + " or missing" * bool(np.isnan(distinct[-1])),
        )
    return goes_left, names


def _short_threshold(below: float, above: float, is_date: bool) -> tuple[float, str]:
    """Return a threshold between two neighbouring values that its text gives exactly."""
    if is_date:
        return above, format_value(np.datetime64(round(above * 86400e3), "ms"))
    middle = below / 2 + above / 2
    candidates = (float(f"{middle:.{digits}g}") for digits in range(3, 18))
    threshold = next((value for value in candidates if below < value <= above), float(above))
    return threshold, repr(threshold).removesuffix(".0")
