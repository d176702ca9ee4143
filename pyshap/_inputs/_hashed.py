"""The inputs of CatBoost, which knows levels by their hashes and computes columns from them."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyshap._inputs._base import REFUSED, Combination, Inputs, first_cell_read_as, translate
from pyshap._inputs._cityhash import level_hash, signed
from pyshap._inputs._statistics import Statistics
from pyshap.tables import Table


class HashedInputs(Inputs):
    """Inputs whose levels are read as hashes. The computed columns follow the inputs' own.

    Parameters
    ----------
    one_hot : mapping of int to sequence of int
        For each categorical input, the hashes that one-hot splits test. Its forest column holds
        the position among them.
    statistics : Statistics, optional
        The computed columns.
    **rules
        The arguments of `Inputs`.
    """

    def __init__(
        self,
        n_inputs: int,
        *,
        one_hot: Mapping[int, Iterable[int]],
        statistics: Statistics | None = None,
        **rules: Any,
    ) -> None:
        super().__init__(n_inputs, **rules)
        self.one_hot = {
            int(index): [signed(int(value)) for value in hashes]
            for index, hashes in one_hot.items()
        }
        self._check_indices(self.one_hot)
        self._sorted_hashes = {
            index: (np.append(np.sort(hashes), np.inf), np.append(np.argsort(hashes), np.nan))
            for index, hashes in self.one_hot.items()
            if hashes
        }
        self.statistics = statistics
        self._computed_input: list[int] = []
        if statistics is not None:
            tables = [Combination(*own) for own in statistics.table_inputs()]
            self._check_indices(index for table in tables for index in table.reads)
            if not all(index in self.one_hot for table in tables for index in table.credit):
                raise ValueError("a target statistic takes a number for a level")
            for table in statistics.column_table.tolist():
                if len(tables[table].reads) > 1:
                    self.combinations[self.n_columns] = tables[table]
                self._computed_input.append(tables[table].credit[0])
                self.n_columns += 1

    @property
    def column_input(self) -> NDArray[np.int32]:
        """The input that gets the credit for each forest column; for a combination, the first."""
        return np.array([*range(self.n_inputs), *self._computed_input], np.int32)

    @property
    def are_columns(self) -> bool:
        """Whether the forest's columns are the inputs themselves, with levels as their codes."""
        return not self.one_hot

    def compute(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """Return the forest's columns for rows of `read`."""
        if not self.one_hot:
            return numbers
        columns = np.empty((self.n_columns, len(numbers)), np.float32)
        with np.errstate(over="ignore"):  # CatBoost too sees infinity
            columns[: self.n_inputs] = numbers.T
        for index, (hashes, codes) in self._sorted_hashes.items():
            at = hashes.searchsorted(numbers[:, index])
            columns[index] = np.where(hashes[at] == numbers[:, index], codes[at], np.nan)
        if self.statistics is not None:
            self.statistics.fill(numbers, columns[self.n_inputs :])
        return columns.T

    def level_numbers(self) -> dict[int, NDArray[np.float64]]:
        """Return, for each categorical input, hashes of known levels and that of an unseen one."""
        counted = self.statistics.known_hashes() if self.statistics else {}
        return {
            index: np.array([*hashes, *counted.get(index, ()), 0], np.float64)
            for index, hashes in self.one_hot.items()
        }

    def _numbers(self, table: Table) -> NDArray[Any]:
        replace = {index: translate(table, index, _hash_of, REFUSED) for index in self.one_hot}
        for index, hashes in replace.items():
            if REFUSED in hashes:
                cell = first_cell_read_as(REFUSED, hashes, table, index)
                raise ValueError(
                    f"Column {self._label(index)} holds {cell!r:.60}, but CatBoost takes only text "
                    "and integers as levels. Spell such cells as they were spelled in training."
                )
        return self._matrix(table, replace, np.float64 if replace else None)

    def to_state(self) -> dict[str, Any]:
        """Return the rules as nested dicts and lists of JSON values and numeric arrays."""
        return super().to_state() | {
            "one_hot": {str(index): hashes for index, hashes in self.one_hot.items()},
            "statistics": self.statistics.to_state() if self.statistics else None,
        }

    @classmethod
    def _from_arguments(cls, arguments: dict[str, Any]) -> Self:
        saved = arguments.pop("statistics")
        return cls(**arguments, statistics=Statistics(**saved) if saved else None)


def _hash_of(cell: Any) -> float:
    if isinstance(cell, str):
        return level_hash(cell.encode(errors="surrogatepass"))
    if isinstance(cell, bytes):
        return level_hash(cell)
    try:
        # A row taken from a frame holds its integers as floats.
        return level_hash(b"%d" % int(cell)) if cell == int(cell) else REFUSED
    except (OverflowError, TypeError, ValueError):
        return REFUSED
