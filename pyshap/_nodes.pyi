from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

def move_to_float32_edges(thresholds: NDArray[np.float64]) -> None: ...
def unpack_sklearn_nodes(trees: list[NDArray[Any]]) -> dict[str, Any]: ...
def pack_sets(
    codes: NDArray[np.int32],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int64],
    check_words: Callable[[int], None],
) -> dict[str, Any]: ...
