"""The rules by which a model reads a table: names, levels and absent entries."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def plain_list(items: Iterable[Any] | None) -> list[Any] | None:
    """Return the items as Python's own numbers and strings."""
    if items is None:
        return None
    return [item.item() if isinstance(item, np.generic) else item for item in items]


class Inputs:
    """How a table becomes a forest's columns."""

    def __init__(
        self,
        n_inputs: int,
        *,
        names: Sequence[Any] | None = None,
        levels: Mapping[int, Sequence[Any]] | None = None,
        **rules: Any,
    ) -> None:
        self.n_inputs = self.n_columns = n_inputs
        self.names = plain_list(names)
        self.levels = dict(levels or {})
        self.allows_missing = rules.get("allows_missing", True)

    @property
    def column_input(self) -> NDArray[np.int32]:
        """The input that gets the credit for each forest column."""
        return np.arange(self.n_inputs, dtype=np.int32)

    def compute(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """Return the forest's columns for rows of numbers."""
        return numbers

    def to_state(self) -> dict[str, Any]:
        """Return the rules as JSON values and arrays."""
        return {"n_inputs": self.n_inputs, "names": self.names}

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Inputs":
        """Rebuild what `to_state` described."""
        return Inputs(**state)

    def level_numbers(self) -> dict[int, NDArray[np.float64]]:
        """Return, for each input with known levels, the numbers that stand for them."""
        return {index: np.arange(len(levels) or 1.0) for index, levels in self.levels.items()}
