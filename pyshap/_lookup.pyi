from typing import Self, final

import numpy as np
from numpy.typing import NDArray

LEVEL: int
ABOVE: int
ABOVE_OR_NAN: int
EQUAL: int
MULTIPLIER: int

@final
class Lookup:
    def __new__(
        cls,
        elements: NDArray[np.float64],
        table_elements: list[list[int]],
        keys: NDArray[np.uint64],
        n_keys: NDArray[np.int64],
        column_table: NDArray[np.int64],
        values: NDArray[np.float32],
    ) -> Self: ...
    def fill(self, numbers: NDArray[np.float64], out: NDArray[np.float32]) -> None: ...
