from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

__version__: str
__pyx_capi__: dict[str, object]

def instruction_sets() -> list[str]: ...

@final
class Call:
    def __new__(cls, threads: int, on_progress: Callable[[float], None] | None = None) -> Self: ...

@disjoint_base
class NativeForest:
    def __new__(
        cls,
        *,
        n_columns: int,
        tree_start: NDArray[np.int64],
        tree_output: NDArray[np.int32],
        left: NDArray[np.int32],
        right: NDArray[np.int32],
        column: NDArray[np.int32],
        threshold: NDArray[np.float64],
        split_flags: NDArray[np.uint8],
        cover: NDArray[np.float64],
        value: NDArray[np.float64],
        base: NDArray[np.float64],
        category_set: NDArray[np.int32],
        set_start: NDArray[np.int64],
        set_words: NDArray[np.uint32],
        marker_low: float,
        marker_high: float,
        code_flags: int,
        link: int,
        link_scale: float,
    ) -> Self: ...
    @property
    def depth(self) -> int: ...
    def serialize(self) -> bytearray: ...
    def predict(
        self, x: NDArray[Any], out: NDArray[np.float64], apply_link: bool, threads: int
    ) -> None: ...

@final
class NativeExplainer:
    def __new__(
        cls,
        forest: NativeForest,
        players: NDArray[np.int32],
        n_players: int,
        background: NDArray[Any] | None = None,
        weights: NDArray[np.float64] | None = None,
        *,
        background_is_cover: bool = False,
        threads: int = 1,
        memory_budget: int = 0,
        instruction_set: str | None = None,
        engine: str = "auto",
    ) -> Self: ...
    def expected(self, out: NDArray[np.float64]) -> None: ...
    def pairs_share(self, call: Call) -> float: ...
    def explain(
        self, x: NDArray[Any], out: NDArray[np.float64], quantity: str, check: bool, call: Call
    ) -> None: ...
    def expected_response(
        self, response: str, labels: NDArray[np.float64], out: NDArray[np.float64]
    ) -> None: ...
    def explain_response(
        self,
        x: NDArray[Any],
        labels: NDArray[np.float64],
        values: NDArray[np.float64],
        errors: NDArray[np.float64],
        converged: NDArray[np.uint8],
        *,
        response: str,
        method: str,
        tolerance: float,
        seed: int,
        call: Call,
    ) -> None: ...
