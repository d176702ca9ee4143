"""How results line up with the columns of the user's table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap.tables import Table


class UserOrder(NamedTuple):
    """Undoes `Table.align`: users pair values with their own table by position."""

    order: list[int]  # the model's columns, from the user's first to last
    places: NDArray[np.intp]  # where each of the model's columns goes
    width: int

    @classmethod
    def of(cls, table: Table, aligned: Table, *, pad: bool) -> "UserOrder | None":
        """Return None if nothing moved. With `pad`, dropped columns get a place of zeros too."""
        if aligned.source_columns is None:
            return None
        order = np.argsort(aligned.source_columns)
        if pad:
            return cls(order.tolist(), np.array(aligned.source_columns), table.n_columns)
        return cls(order.tolist(), np.argsort(order), len(order))

    def arrange(self, values: NDArray[np.float64], axes: int = 1) -> NDArray[np.float64]:
        """Move the `axes` feature axes that follow the row axis."""
        arranged = np.zeros((len(values), *[self.width] * axes, *values.shape[1 + axes :]))
        cells: tuple[Any, ...] = (slice(None), *np.ix_(*[self.places] * axes))
        arranged[cells] = values
        return arranged


def group_data(rows: Table, input_player: NDArray[np.int32]) -> NDArray[Any]:
    """Return `Explanation.data` for groups: a player's one cell, or its cells joined as text."""
    cells = rows.dense
    data = np.empty((rows.n_rows, input_player.max(initial=-1) + 1), object)
    for player in range(data.shape[1]):
        members = cells[:, input_player == player]
        if members.shape[1] == 1:
            data[:, player] = members[:, 0]
        else:
            data[:, player] = [", ".join(map(_text, row)) for row in members.tolist()]
    return data


def _text(cell: Any) -> str:
    return f"{cell:g}" if isinstance(cell, float) else str(cell)
