"""Choosing among the outputs of an explanation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyshap.explanation._layout import axis_names, broadcast

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation


def one_output(e: Explanation, output: int | str | None) -> Explanation:
    """Select an output by position or name; by default the positive class of two."""
    if "o" not in e.axes:
        if output is not None and output != 0 and str(output) != str(axis_names(e, "o")[0]):
            raise ValueError(f"output={output!r} was given, but there is only one output.")
        return e
    if output is None:
        if has_several_outputs(e):
            names = [str(name) for name in axis_names(e, "o")]
            raise ValueError(
                f"The explanation has {len(names)} outputs ({', '.join(names[:12])}). "
                f"Choose one by position or name, such as output={names[-1]!r}."
            )
        output = -1
    return e[..., output]


def has_several_outputs(e: Explanation) -> bool:
    """Whether there is a choice to make. Two outputs that mirror each other count as one."""
    if "o" not in e.axes or e.shape[-1] != 2:
        return "o" in e.axes and e.shape[-1] > 2
    first = e.values[:1000] if e.values.ndim > 1 else e.values
    tolerance = 1e-3 * np.abs(first).max(initial=0)
    return not np.allclose(np.abs(first[..., 0]), np.abs(first[..., 1]), rtol=0, atol=tolerance)


def predicted_output(e: Explanation) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[Any]]:
    """Return the position of each row's highest output, and its values and base value."""
    base = broadcast(e, "base_values", "ro")
    if base is None:
        raise ValueError("output='predicted' needs base values.")
    values = e.values if "r" in e.axes else e.values[None]
    rows, best = np.arange(len(values)), (base + values.sum(axis=1)).argmax(axis=1)
    return best, values[rows, :, best], base[rows, best]
