"""The inputs of an ensemble whose members read the same table in different ways."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyshap._inputs._base import Inputs
from pyshap.tables import Table


class StackedInputs(Inputs):
    """The forest columns of several `Inputs`, side by side."""

    def __init__(self, n_inputs: int, *, parts: Sequence[Inputs], **rules: Any) -> None:
        super().__init__(n_inputs, **rules)
        self.parts = list(parts)
        if {part.n_inputs for part in parts} != {self.n_inputs}:
            raise ValueError("its members differ in their number of columns")
        self.first_column = list(accumulate((part.n_columns for part in parts), initial=0))
        self.n_columns = self.first_column.pop()
        self._number_ends = list(accumulate((len(part.number_input) for part in parts), initial=0))
        for part, first in zip(parts, self.first_column, strict=True):
            self.combinations |= {first + at: own for at, own in part.combinations.items()}

    @property
    def column_input(self) -> NDArray[np.int32]:
        """The input that gets the credit for each forest column."""
        return np.concatenate([part.column_input for part in self.parts])

    @property
    def number_input(self) -> NDArray[np.int32]:
        """The input behind each column of `read`."""
        return np.concatenate([part.number_input for part in self.parts])

    def compute(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """Return the forest's columns for rows of `read`."""
        spans = zip(self.parts, pairwise(self._number_ends), strict=True)
        return np.hstack([part.compute(numbers[:, begin:end]) for part, (begin, end) in spans])

    def _numbers(self, table: Table) -> NDArray[Any]:
        return np.hstack([part.read(table) for part in self.parts])

    def to_state(self) -> dict[str, Any]:
        """Return the rules as nested dicts and lists of JSON values and numeric arrays."""
        return super().to_state() | {"parts": [part.to_state() for part in self.parts]}

    @classmethod
    def _from_arguments(cls, arguments: dict[str, Any]) -> Self:
        parts = [Inputs.from_state(part) for part in arguments.pop("parts")]
        return cls(**arguments, parts=parts)
