"""CatBoost's target statistics (CTRs): numbers looked up by a hash of some of a row's inputs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._lookup import EQUAL, LEVEL, MULTIPLIER, Lookup


class Statistics:
    """Computed columns, each with one value per key of its table and one for all other keys.

    Parameters
    ----------
    elements : array, (elements, 3)
        The kind (see `_lookup`), input and border or hash of everything that keys are made of.
    table_elements : sequence of sequences of int
        The elements of each table's key, in order.
    keys, n_keys : arrays
        The tables' keys, end to end, and how many each has.
    column_table : array
        The table of each computed column.
    values : array
        For each column in turn, the value of each key of its table, then that of an unknown key.
    """

    def __init__(
        self,
        elements: NDArray[np.float64],
        table_elements: Sequence[Sequence[int]],
        keys: NDArray[np.uint64],
        n_keys: NDArray[np.int64],
        column_table: NDArray[np.int64],
        values: NDArray[np.float32],
    ) -> None:
        self.elements = np.asarray(elements, np.float64).reshape(-1, 3)
        self.table_elements = [[int(index) for index in own] for own in table_elements]
        self.keys, self.n_keys = np.asarray(keys, np.uint64), np.asarray(n_keys, np.int64)
        self.column_table = np.asarray(column_table, np.int64)
        self.values = np.asarray(values, np.float32)
        self._check()
        self._kind, self._input = self.elements[:, :2].T.astype(np.int64)
        self._lookup = Lookup(**self.to_state())

    def _check(self) -> None:
        """Refuse what would send the compiled lookup outside its arrays."""
        ranges: list[tuple[Any, int]] = [
            (self.elements[:, 0], EQUAL + 1),
            (self.elements[:, 1], 2**31),
            (np.array([part for own in self.table_elements for part in own]), len(self.elements)),
            (self.n_keys, 2**31),
            (self.column_table, len(self.n_keys)),
        ]
        if (
            not all(((numbers >= 0) & (numbers < end)).all() for numbers, end in ranges)
            or not all(self.table_elements)
            or self.n_keys.shape != (len(self.table_elements),)
            or self.keys.shape != (self.n_keys.sum(),)
            or self.values.shape != ((self.n_keys[self.column_table] + 1).sum(),)
        ):
            raise ValueError("the tables of its target statistics have wrong sizes")

    def __getstate__(self) -> dict[str, Any]:
        return self.to_state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The pickles of earlier releases also hold private attributes.
        Statistics.__init__(self, **{name: own for name, own in state.items() if name[0] != "_"})

    def to_state(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def table_inputs(self) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
        """Yield the inputs that each table's key reads, and those whose levels are part of it."""
        inputs, kinds = self._input.tolist(), self._kind.tolist()
        for own in self.table_elements:
            levels = {inputs[element] for element in own if kinds[element] == LEVEL}
            yield tuple(sorted({inputs[element] for element in own})), tuple(sorted(levels))

    def known_hashes(self) -> dict[int, list[int]]:
        """Return the hashes of some levels of each input that has a table to itself."""
        undo = np.uint64(pow(MULTIPLIER, -2, 2**64))
        tables = zip(self.table_elements, np.split(self.keys, self.n_keys.cumsum()), strict=False)
        return {
            int(self._input[own[0]]): (keys[:64] * undo).astype(np.int32).tolist()
            for own, keys in tables
            if len(own) == 1
        }

    def fill(self, numbers: NDArray[Any], out: NDArray[np.float32]) -> None:
        """Write the (computed columns, rows) values of (rows, inputs) numbers and hashes."""
        self._lookup.fill(numbers.astype(np.float64, copy=False), out)
