"""Column names: turning labels into names, and finding wanted names among given ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from pyshap._errors import DimensionError

_MOST_NAMES_SHOWN = 8


def names_of(labels: Iterable[object]) -> tuple[str, ...]:
    """Return labels as text; the parts of a multi-level label are joined as XGBoost joins them."""
    return tuple(
        [
            label
            if type(label) is str
            else (" ".join(map(str, label)) if isinstance(label, tuple) else str(label))
            for label in labels
        ]
    )


def column_labels(
    feature_names: Iterable[str] | None, names: Sequence[str] | None, n_columns: int
) -> list[str] | None:
    """Return the user's `feature_names` in the order of the columns, which are called `names`.

    They go by position, unless they are the columns' own names in another order.
    """
    if feature_names is None:
        return None
    labels = list(feature_names)
    if len(labels) != n_columns:
        raise DimensionError(f"There are {len(labels)} feature_names for {n_columns} columns.")
    positions = None
    with suppress(DimensionError):
        positions = find_columns(names_of(labels), tuple(names)) if names else None
    return labels if positions is None else [labels[j] for j in positions]


def quote(names: Sequence[object]) -> str:
    """List the first few names for an error message."""
    shown = ", ".join(map(repr, names[:_MOST_NAMES_SHOWN]))
    hidden = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown


@lru_cache(maxsize=32)  # a server sends the same names with every request
def find_columns(given: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, ...] | None:
    """Return where each wanted name is among the given ones, or None to go by position."""
    # LightGBM stores "hours per week" as "hours_per_week".
    underscored = tuple(name.replace(" ", "_") for name in given)
    if underscored == wanted:
        return None
    position = {name: j for names in (underscored, given) for j, name in enumerate(names)}
    missing = [name for name in wanted if name not in position]
    if len(missing) == len(wanted) and given == names_of(range(len(given))):
        return None  # a frame made from an array: its labels are only positions
    if missing:
        expected = set(wanted)
        unused = [a for a, b in zip(given, underscored, strict=True) if not {a, b} & expected]
        raise DimensionError(
            f"The data lacks the column{'s' * (len(missing) > 1)} {quote(missing)}. "
            "Columns are matched by name"
            + (f"; those left unmatched are {quote(unused)}." if unused else ".")
        )
    exact, loose, asked = Counter(given), Counter(underscored), Counter(wanted)
    repeated = [name for name in asked if asked[name] > 1 or (exact[name] or loose[name]) > 1]
    if repeated:
        raise DimensionError(
            f"More than one column is named {quote(repeated)}, so columns cannot be matched by "
            "name. Give them distinct names, or pass exactly the expected columns in order."
        )
    return tuple(position[name] for name in wanted)
