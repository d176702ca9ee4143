"""Which columns act together as one player."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap.tables import Groups, column_labels, resolve_groups


class Players:
    """The player that each column belongs to."""

    def __init__(self, of_column: NDArray[Any], names: list[str]) -> None:
        self.of_column = np.asarray(of_column, np.intp)
        self.names = names
        self.count = len(names)
        self._are_columns = np.array_equal(self.of_column, np.arange(self.count))
        self._order = self.of_column.argsort(kind="stable")
        self._starts = np.searchsorted(self.of_column[self._order], np.arange(self.count))

    @classmethod
    def of(
        cls,
        groups: Groups | None,
        names: Sequence[str] | None,
        n_columns: int,
        feature_names: Sequence[str] | None = None,
    ) -> Players:
        """Resolve ``groups=``. The user's `feature_names` name the columns, in place of `names`."""
        labels = column_labels(feature_names, names, n_columns)
        return cls(*resolve_groups(groups, labels or names, n_columns))

    def spread(self, by_player: NDArray[Any]) -> NDArray[Any]:
        """Turn the last axis from players into columns."""
        return by_player if self._are_columns else by_player.take(self.of_column, axis=-1)

    def gather(self, by_column: NDArray[Any], how: np.ufunc = np.add) -> NDArray[Any]:
        """Turn the second axis from columns into players."""
        if self._are_columns:
            return by_column
        return how.reduceat(by_column[:, self._order], self._starts, axis=1)
