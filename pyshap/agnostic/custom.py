"""Coalition values from a user's own ``masker(mask, x)``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pyshap._errors import InvalidMaskerError
from pyshap.agnostic.game import CustomGame, apply_link
from pyshap.agnostic.players import Players
from pyshap.agnostic.query import Bools, Floats, batch_rows
from pyshap.links import Link
from pyshap.tables import Table, as_table


def masked_rows(masker: Callable[..., Any], mask: Bools, x: Any) -> Table:
    """Call the masker, on a copy of the row since maskers often write into it."""
    rows = masker(mask, x.copy())
    if isinstance(rows, tuple) and len(rows) == 1:
        (rows,) = rows
    if isinstance(rows, tuple) or (table := as_table(rows)).n_rows == 0:
        raise InvalidMaskerError("A masker must return one table, of at least one row.")
    return table


def custom_game(
    masker: Callable[..., Any],
    row: int,
    x: Any,
    players: Players,
    predict: Callable[[Any, int], Floats],
    link: Link,
    batch_size: int | None,
) -> CustomGame:
    """Return the game of the row `x`, a 1-D array."""
    sample = masked_rows(masker, np.zeros(len(x), bool), x)
    limit = batch_rows(16 * sample.n_columns, batch_size)
    step = max(1, limit // sample.n_rows)

    def evaluate(coalitions: Bools) -> Floats:
        means = []
        for first in range(0, len(coalitions), step):
            masks = players.spread(coalitions[first : first + step])
            tables = [masked_rows(masker, mask, x) for mask in masks]
            sizes = np.array([table.n_rows for table in tables])
            batches = [rows for _, rows in _stack(tables).chunks(limit * sample.n_columns)]
            outputs = np.concatenate([predict(rows.native, rows.n_rows) for rows in batches])
            means.append(np.add.reduceat(outputs, sizes.cumsum() - sizes) / sizes[:, None])
        return apply_link(link, np.concatenate(means))

    # The masker's rows cannot be sampled, so many of them must not starve the default budget.
    return CustomGame(row, players.count, evaluate, min(sample.n_rows, 40))


def _stack(tables: list[Table]) -> Table:
    if all(table.container == "array" for table in tables):
        return as_table(np.concatenate([table.native for table in tables]))
    if len(tables) == 1:
        return tables[0]
    return _stack(tables[len(tables) // 2 :]).prepend(_stack(tables[: len(tables) // 2]))
