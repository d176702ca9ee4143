"""The rules by which a model reads a table: names, levels and absent entries."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap.tables import Table, as_table

REFUSED = -np.inf  # stands for a level that the model raises an error for
_FEW_ROWS = 8  # up to here Python's lists beat numpy's calls


class Combination(NamedTuple):
    """A computed column that reads several inputs, of which those in `credit` share its value."""

    reads: tuple[int, ...]
    credit: tuple[int, ...]


def plain_list(items: Iterable[Any] | None) -> list[Any] | None:
    """Return the items as Python's own numbers and strings."""
    if items is None:
        return None
    return [item.item() if isinstance(item, np.generic) else item for item in items]


class Inputs:
    """How a table becomes a forest's columns: `read` makes numbers, `compute` makes columns.

    Parameters
    ----------
    n_inputs : int
        The number of columns in the user's table.
    names : sequence, optional
        Their names, by which a frame's columns are matched.
    levels : mapping of int to sequence, optional
        The levels of each categorical input. A cell becomes its position among them, and any
        other value is missing. None can be a level, unlike NaN.
    absent_is_missing : bool, optional
        An entry that a sparse matrix does not store is missing, not 0.
    allows_missing : bool, optional
        If false, a missing value is refused.

    Attributes
    ----------
    n_columns : int
        The number of forest columns.
    combinations : dict of int to Combination
        The forest columns that read more than one input.
    """

    _kinds: ClassVar[dict[str, type["Inputs"]]] = {}

    def __init_subclass__(cls) -> None:
        Inputs._kinds[cls.__name__] = cls

    def __init__(
        self,
        n_inputs: int,
        *,
        names: Iterable[Any] | None = None,
        levels: Mapping[int, Iterable[Any]] | None = None,
        absent_is_missing: bool = False,
        allows_missing: bool = True,
    ) -> None:
        self.n_inputs = self.n_columns = int(n_inputs)
        self.names = None if names is None else tuple(map(str, names))
        self.levels = {int(index): plain_list(own) or [] for index, own in (levels or {}).items()}
        self.absent_is_missing, self.allows_missing = absent_is_missing, allows_missing
        self.combinations: dict[int, Combination] = {}
        if self.names is not None and len(self.names) != self.n_inputs:
            raise InvalidModelError(
                f"The model has {len(self.names)} names for {n_inputs} columns."
            )
        self._check_indices(self.levels)
        self._codes: Mapping[int, dict[Any, float]] = {
            index: self._code_of_level(own) for index, own in self.levels.items()
        }

    def _check_indices(self, indices: Iterable[int]) -> None:
        for index in indices:
            if not 0 <= index < self.n_inputs:
                raise InvalidModelError(f"The model reads input {index} of {self.n_inputs}.")

    @staticmethod
    def _code_of_level(levels: Sequence[Any]) -> dict[Any, float]:
        return {level: float(code) for code, level in enumerate(levels)}

    @property
    def column_input(self) -> NDArray[np.int32]:
        """The input that gets the credit for each forest column."""
        return np.arange(self.n_inputs, dtype=np.int32)

    @property
    def are_columns(self) -> bool:
        """Whether the forest's columns are the inputs themselves, with levels as their codes."""
        return type(self) is Inputs

    def align(self, X: Any) -> Table:
        """Return the model's input columns of any table, in the model's order."""
        return as_table(X).align(self.names, self.n_inputs)

    def encode(self, X: Any) -> NDArray[Any]:
        """Return any table as (rows, n_columns) floats. It may be the user's own array."""
        return self.compute(self.read(X))

    def read(self, X: Any) -> NDArray[Any]:
        """Return any table as numbers. Column j of them depends on input ``number_input[j]`` alone.

        Rows that mix the cells of several rows can therefore be made from these numbers.
        """
        numbers = self._numbers(self.align(X))
        if not self.allows_missing and np.isnan(numbers.min(initial=0)):
            index = int(np.isnan(numbers).any(axis=0).argmax())
            raise ValueError(
                f"Column {self._label(index)} has missing values, for which this model has no "
                "prediction. Fill them in as was done for its training data."
            )
        return numbers

    @property
    def number_input(self) -> NDArray[np.int32]:
        """The input behind each column of `read`."""
        return np.arange(self.n_inputs, dtype=np.int32)

    def compute(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """Return the forest's columns for rows of `read`."""
        return numbers

    def level_numbers(self) -> dict[int, NDArray[np.float64]]:
        """Return, for each categorical column of `read`, numbers that stand for known levels."""
        return {index: np.arange(len(levels) or 1.0) for index, levels in self.levels.items()}

    def _numbers(self, table: Table) -> NDArray[Any]:
        replace = {index: _codes_of(table, index, codes) for index, codes in self._codes.items()}
        return self._matrix(table, replace)

    def _matrix(self, table: Table, replace: dict[int, Any], dtype: Any = None) -> NDArray[Any]:
        return table.numbers(dtype, replace=replace, absent=np.nan if self.absent_is_missing else 0)

    def _label(self, index: int) -> str:
        return repr(self.names[index] if self.names else index)

    def to_state(self) -> dict[str, Any]:
        """Return the rules as nested dicts and lists of JSON values and numeric arrays."""
        for index, levels in self.levels.items():
            if not all(isinstance(level, str | int | float | None) for level in levels):
                raise TypeError(
                    f"The levels of column {self._label(index)} are neither text nor numbers, so "
                    "only pickle can store them."
                )
        return {
            "kind": type(self).__name__,
            "n_inputs": self.n_inputs,
            "names": plain_list(self.names),
            "levels": {str(index): levels for index, levels in self.levels.items()},
            "absent_is_missing": self.absent_is_missing,
            "allows_missing": self.allows_missing,
        }

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Inputs":
        """Rebuild what `to_state` described."""
        arguments = dict(state)
        kind = arguments.pop("kind")
        return (Inputs if kind == "Inputs" else Inputs._kinds[kind])._from_arguments(arguments)

    @classmethod
    def _from_arguments(cls, arguments: dict[str, Any]) -> Self:
        return cls(**arguments)


def _codes_of(table: Table, index: int, codes: dict[Any, float]) -> Any:
    missing = codes.get(None, np.nan)
    numbers = translate(table, index, lambda cell: codes.get(cell, np.nan), missing)
    if None not in codes or table.container in ("polars", "arrow"):
        return numbers
    is_none = [cell is None for cell in table.column(index)]
    return np.where(np.equal(numbers, missing) == is_none, numbers, np.nan)


def translate(
    table: Table, index: int, number_of: Callable[[Any], float], missing: float = np.nan
) -> Any:
    """Return ``number_of(cell)`` for the cells of a column, calling it once per level."""
    codes, values = table.factorize(index)
    if len(codes) <= max(_FEW_ROWS, len(values)):
        return [missing if code < 0 else number_of(values[code]) for code in codes.tolist()]
    return np.array([*map(number_of, values), missing]).take(codes)


def first_cell_read_as(mark: float, numbers: Any, table: Table, index: int) -> Any:
    """Return the first cell of a column that `translate` turned into this mark."""
    return table.column(index)[np.argmax(np.equal(numbers, mark))]
