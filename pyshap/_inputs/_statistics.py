"""CatBoost's target statistics (CTRs): numbers looked up by a hash of some of a row's inputs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The kinds of element in a key: a level's hash, or whether an input is above a border (with NaN
# counted as below, or as above) or equal to a hash.
LEVEL, ABOVE, ABOVE_OR_NAN, EQUAL = range(4)

_MULTIPLIER = 0x4906BA494954CB65
_SALT = 0x9E3779B97F4A7C15  # keeps the tables' keys apart in one index
_BLOCK_CELLS = 2**16  # the temporaries of a block stay in the cache


class Statistics:
    """Computed columns, each with one value per key of its table and one for all other keys.

    Parameters
    ----------
    elements : array, (elements, 3)
        The kind, the input and the border or hash of everything that keys are made of.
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
        sizes = self.n_keys[self.column_table] + 1
        if (
            len(self.n_keys) != len(self.table_elements)
            or (self.n_keys < 0).any()
            or self.n_keys.sum() != len(self.keys)
            or sizes.sum() != len(self.values)
        ):
            raise ValueError("the tables of its target statistics have wrong sizes")
        self._value_start = (np.cumsum(sizes) - sizes)[:, None]
        self._kind, self._input = self.elements[:, :2].T.astype(np.int64)
        self._plan_keys()
        self._index_keys()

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
        undo = np.uint64(pow(_MULTIPLIER, -2, 2**64))
        tables = zip(self.table_elements, np.split(self.keys, self.n_keys.cumsum()), strict=False)
        return {
            int(self._input[own[0]]): (keys[:64] * undo).astype(np.int32).tolist()
            for own, keys in tables
            if len(own) == 1
        }

    def _plan_keys(self) -> None:
        # CatBoost's step h = M (h + M v) is linear, so a key is a weighted sum of its elements.
        # A term is an element and its distance from the key's end; the tables share most terms.
        terms: dict[tuple[int, int], int] = {}
        length = max(map(len, self.table_elements), default=0)
        self._table_terms = np.full((length, len(self.table_elements)), -1)
        for table, own in enumerate(self.table_elements):
            for distance, element in enumerate(reversed(own)):
                self._table_terms[distance, table] = terms.setdefault(
                    (element, distance), len(terms)
                )
        # The last term, of factor 0, pads short keys.
        self._term_element = np.array([element for element, _ in terms] + [0])
        factors = [pow(_MULTIPLIER, distance + 2, 2**64) for _, distance in terms]
        self._term_factor = np.array([*factors, 0], np.uint64)[:, None]
        self._salt = np.arange(len(self.n_keys), dtype=np.uint64) * np.uint64(_SALT)

    def _index_keys(self) -> None:
        """Sort all keys, and note where each value of their leading bits starts."""
        salted = self.keys + np.repeat(self._salt, self.n_keys)
        order = np.argsort(salted)
        first = np.repeat(np.cumsum(self.n_keys) - self.n_keys, self.n_keys)
        self._sorted = np.append(salted[order], np.uint64(2**64 - 1))
        self._entry = np.append(order - first[order], 0)
        bits = len(salted).bit_length() + 2
        self._shift = np.uint64(64 - bits)
        counts = np.bincount((salted >> self._shift).view(np.int64), minlength=2**bits)
        self._first = (np.cumsum(counts) - counts).astype(np.int32)

    def fill(self, numbers: NDArray[Any], out: NDArray[np.float32]) -> None:
        """Write the (computed columns, rows) values of (rows, inputs) numbers and hashes."""
        step = max(_BLOCK_CELLS // max(len(self.n_keys), 1), 16)
        for start in range(0, len(numbers), step):
            entry = self._look_up(self._keys(numbers[start : start + step]))[self.column_table]
            entry += self._value_start
            out[:, start : start + step] = self.values.take(entry, mode="clip")

    def _keys(self, numbers: NDArray[Any]) -> NDArray[np.uint64]:
        read = numbers.T[self._input]
        kind, against = self._kind[:, None], self.elements[:, 2:]
        above = (read > against) | ((kind == ABOVE_OR_NAN) & np.isnan(read))
        tests = np.where(kind == EQUAL, read == against, above)
        elements = np.where(kind == LEVEL, read, tests).astype(np.int64).view(np.uint64)
        terms = elements[self._term_element] * self._term_factor
        keys = np.repeat(self._salt[:, None], len(numbers), axis=1)
        for chosen in self._table_terms:
            keys += terms[chosen]
        return keys

    def _look_up(self, keys: NDArray[np.uint64]) -> NDArray[np.int64]:
        """Return each key's place in its table, or the table's size if it is not there."""
        flat = keys.ravel()
        # The indices are in range; "clip" only spares their check.
        at = self._first.take((flat >> self._shift).view(np.int64), mode="clip").astype(np.intp)
        others = np.flatnonzero(self._sorted.take(at, mode="clip") != flat)
        entry = self._entry.take(at, mode="clip")
        wanted, at = flat[others], at[others]
        at += self._sorted[at] < wanted
        crowded = np.flatnonzero(self._sorted[at] < wanted)
        at[crowded] = np.searchsorted(self._sorted, wanted[crowded])
        absent = self.n_keys[others // keys.shape[1]]
        entry[others] = np.where(self._sorted[at] == wanted, self._entry[at], absent)
        return entry.reshape(keys.shape)
