"""The neutral form of a tree ensemble: plain arrays and their native handle."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pyshap._core import NativeForest
from pyshap._threads import thread_count

# In the order of pyshap_link.
Link = Literal["identity", "logistic", "softmax", "exp", "softplus", "signed_square"]

# Bits of split_flags and of code_flags; pyshap.h explains them.
MISSING_LEFT, MARKER_IS_MISSING = 1, 2
CODES_FLOAT32, CODES_ABOVE_MINUS_ONE = 1, 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Forest:
    """A validated sum of trees. The fields are those of ``pyshap_forest_arrays`` in pyshap.h."""

    n_columns: int
    tree_start: NDArray[np.int64]
    tree_output: NDArray[np.int32]
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    column: NDArray[np.int32]
    threshold: NDArray[np.float64]
    split_flags: NDArray[np.uint8]
    cover: NDArray[np.float64]
    value: NDArray[np.float64]
    base: NDArray[np.float64]
    category_set: NDArray[np.int32]
    set_start: NDArray[np.int64]
    set_words: NDArray[np.uint32]
    marker_low: float = np.nan
    marker_high: float = np.nan
    code_flags: int = 0
    link: Link = "identity"
    link_scale: float = 1.0
    native: NativeForest = field(init=False, repr=False)

    def __post_init__(self) -> None:
        arrays = {item.name: getattr(self, item.name) for item in fields(self) if item.init}
        arrays["link"] = get_args(Link).index(self.link)
        object.__setattr__(self, "native", NativeForest(**arrays))

    @property
    def n_outputs(self) -> int:
        """The number of margins that a row gets."""
        return len(self.base)

    def predict(
        self, columns: NDArray[Any], *, link: bool = False, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Return the (rows, outputs) margins, or responses, of float rows of forest columns."""
        out = np.empty((len(columns), self.n_outputs))
        self.native.predict(columns, out, link, thread_count(n_jobs))
        return out
