from typing import Any, Literal, Self, final

import numpy as np
from numpy.typing import NDArray

@final
class NativeSolver:
    def __new__(
        cls,
        design: NDArray[Any],
        weights: NDArray[Any] | None,
        weighting: Literal["diagonal", "dense", "covariance"],
        constrain_sum: bool,
    ) -> Self: ...
    def rank(self) -> int: ...
    def solve(
        self,
        targets: NDArray[Any],
        totals: NDArray[np.float64] | None,
        out: NDArray[np.float64],
        residuals: NDArray[np.float64] | None,
        threads: int,
    ) -> None: ...
