"""The background and the explained rows, in a table that the model takes."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from pyshap._errors import DimensionError, ExplainerError
from pyshap.tables import Table, as_table

# Where the models that lack scikit-learn's ``feature_names_in_`` keep their columns' names.
_NAME_ATTRIBUTES = {
    "catboost": "feature_names_",
    "lightgbm": "feature_name",
    "xgboost": "feature_names",
}


def join(rows: Table, background: Table, predict: Callable[[Table], object]) -> Table:
    """Return the rows and then the background, in dtypes that `predict` does not refuse."""
    both = background.prepend(rows)
    if not rows.container == both.container == "pandas" or _same_dtypes(both, background):
        return both
    # Keeping a None or an NA may have taken another dtype, as in a frame made of one request.
    # A model that refuses it has no output of its own to match: the cell just means missing.
    plain = background.prepend(as_table({j: rows.column(j) for j in range(rows.n_columns)}))
    if not _same_dtypes(both, plain):
        try:
            predict(both)
        except ExplainerError:
            return plain
    return both


def _same_dtypes(frame: Table, other: Table) -> bool:
    return list(frame.native.dtypes) == list(other.native.dtypes)


def _fitted_names(owner: Any) -> list[str]:
    library = type(owner).__module__.partition(".")[0]
    names = getattr(owner, "feature_names_in_", None)
    if names is None and library in _NAME_ATTRIBUTES:
        names = getattr(owner, _NAME_ATTRIBUTES[library], None)
        names = names() if callable(names) else names
    return [] if names is None else [str(name) for name in names]


def as_fitted(background: Table, owner: Any) -> tuple[Table, tuple[int, ...] | None]:
    """Return a copy of the background as the model was fitted, and where its columns were."""
    table = background.rows(np.arange(background.n_rows))
    names = _fitted_names(owner)
    if not names or table.container == "sparse":
        return table, None
    # The names may be invented, or those of columns that the model makes for itself.
    with suppress(DimensionError):
        table = table.align(names, len(names))
    # scikit-learn has names only if it was fitted on a frame, whereas LightGBM invents some.
    is_sklearn = type(owner).__module__.startswith("sklearn.")
    if is_sklearn and table.container in ("array", "record") and "pandas" in sys.modules:
        return _as_frame(table.align(None, len(names)), names), table.source_columns
    return table, table.source_columns


def _as_frame(table: Table, names: list[str]) -> Table:
    import pandas as pd

    frame = pd.DataFrame(table.native, columns=names).infer_objects()
    for j, kind in enumerate(table.kinds):
        if kind == "text" and table.spells_missing:  # the inferred dtype would turn None into NaN
            frame.isetitem(j, pd.Series(table.column(j), dtype=object))
    return as_table(frame)
