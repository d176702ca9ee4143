"""The steps before a pipeline's model, applied to any table."""

import copy
import importlib.util
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap.importers._columnwise import MixesColumnsError, text_readers, trace
from pyshap.tables import Table, as_table
from pyshap.tables._cells import is_missing, objects


class Transform:
    """The fitted steps before a pipeline's model, copied so that a later ``fit`` changes nothing.

    Attributes
    ----------
    names : tuple of str or None
        The names of the input columns.
    n_inputs : int
    column_input : ndarray
        The input column behind each transformed column.
    """

    def __init__(self, steps: list[Any], model: Any) -> None:
        first = steps[0] if steps else model
        if not hasattr(first, "n_features_in_"):
            raise MixesColumnsError(type(first).__name__)
        names = getattr(first, "feature_names_in_", None)
        self.names = None if names is None else tuple(names)
        self.n_inputs = int(first.n_features_in_)
        self.column_input = np.arange(self.n_inputs, dtype=np.int32)
        self._missing_text: dict[int, list[Any]] = {}
        for step in steps:
            for index, known in text_readers(step, self.column_input):
                self._missing_text.setdefault(index, list(filter(is_missing, known)) or [np.nan])
            self.column_input = trace(step, self.column_input)
        self._steps = copy.deepcopy(steps)

    def __call__(self, X: Any) -> Table:
        """Return the transformed columns of any table."""
        table = as_table(X).align(self.names, self.n_inputs)
        if not table.n_rows:  # scikit-learn refuses this
            return as_table(np.empty((0, len(self.column_input))))
        cells = self._as_fitted(table)
        for step in self._steps:
            cells = step.transform(cells)
        return as_table(cells).align(None, len(self.column_input))

    def _as_fitted(self, table: Table) -> Any:
        """Return a frame with the fitted names, or an array if there were none.

        It is always a copy, because a step with ``copy=False`` writes to what it gets.
        """
        if table.container == "sparse":
            return table.native.copy()
        if self.names is None and table.container == "record" and self._missing_text:
            cells = table.native.astype(object)
            for j, known in self._missing_text.items():
                cells[:, j] = _spelled(cells[:, j], known)
            return cells
        if self.names is None:
            by_position = table.container == "pandas" and table.native.columns.dtype.kind == "i"
            return (
                table.native if by_position or table.container == "array" else table.data
            ).copy()
        names = list(self.names)
        if table.container == "pandas":
            frame = table.native.copy()
            return frame if frame.columns.tolist() == names else frame.set_axis(names, axis=1)
        if table.container == "polars" or not importlib.util.find_spec("pandas"):
            import polars as pl

            if table.container == "polars":
                return table.native.rename(dict(zip(table.native.columns, names, strict=True)))
            return pl.DataFrame({name: table.column(j).tolist() for j, name in enumerate(names)})
        import pandas as pd

        if table.container == "arrow":
            frame = table.native.to_pandas().set_axis(names, axis=1)
        else:
            frame = pd.DataFrame(table.native, columns=names, copy=True).infer_objects()
        # A missing cell has no type to infer, and encoders take None and NaN for two levels.
        for j in np.flatnonzero(frame.isna().to_numpy().any(axis=0)).tolist():
            if j in self._missing_text:
                cells = _spelled(table.column(j), self._missing_text[j])
                frame.isetitem(j, pd.Series(cells, frame.index, object))
            elif table.kinds[j] == "number":
                frame.isetitem(j, table.columns([j]).numbers(np.float64)[:, 0].copy())
        return frame


def _spelled(cells: NDArray[Any], known: list[Any]) -> NDArray[Any]:
    """Spell missing cells as training did; `known` holds one spelling, or None and then NaN."""
    return objects([known[0 if c is None else -1] if is_missing(c) else c for c in cells])
