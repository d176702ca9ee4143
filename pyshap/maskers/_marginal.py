"""The marginal masker, and the one way in which a background is read."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyshap._errors import InvalidMaskerError
from pyshap.tables import Table, as_table
from pyshap.utils import Summary, sample_positions


class Masker:
    """Base class of all maskers.

    A subclass of your own defines ``__call__(mask, x)``: given which columns of the row ``x`` are
    present, it returns the model rows whose mean output is the coalition's value.

    Attributes
    ----------
    game : str
        The name under which an `Explanation` records the game.
    """

    game = "custom"


class Independent(Masker):
    """The marginal (interventional) game: absent columns come from whole background rows.

    Parameters
    ----------
    data : table, single row or result of `kmeans`
        The background.
    max_samples : int, optional
        Keep at most this many rows, the same ones that ``sample(data, max_samples)`` picks.
        By default all rows are kept.
    weights : array of shape (rows,), optional
        How much each row counts. They need not add up to 1.

    Attributes
    ----------
    data : table
        The rows that were kept, in the container that was given.
    weights : array or None
        Their weights, which add up to 1.
    """

    game = "marginal"

    def __init__(
        self, data: Any, max_samples: int | None = None, *, weights: ArrayLike | None = None
    ) -> None:
        table, shares = as_background(data, weights)
        if max_samples is not None and max_samples < table.n_rows:
            kept = sample_positions(table.n_rows, max_samples)
            table, shares = as_background(
                table.rows(kept), None if shares is None else shares[kept]
            )
        self.table = table
        self.weights = shares
        self.max_samples = max_samples

    @property
    def data(self) -> Any:
        """The background rows."""
        return self.table.native

    @property
    def shape(self) -> tuple[int, int]:
        """The number of background rows and of columns."""
        return self.table.n_rows, self.table.n_columns

    def __call__(self, mask: ArrayLike, x: Any) -> tuple[Any]:
        """Return, in a tuple, the background with the columns in `mask` taken from the row `x`."""
        row = as_table(x).align(self.table.names, self.table.n_columns)
        references = row.n_rows + np.arange(self.table.n_rows)[:, None]
        present = np.broadcast_to(np.asarray(mask, bool), self.shape)
        return (self.table.prepend(row).gather(np.where(present, 0, references)),)


def is_mean_and_covariance(masker: Any) -> bool:
    """Tell whether this is the pair ``(mean, cov)``, or a dict with those keys."""
    if isinstance(masker, dict):
        return set(masker) == {"mean", "cov"} and np.ndim(masker["cov"]) == 2
    return (
        isinstance(masker, tuple)
        and len(masker) == 2
        and np.ndim(masker[0]) == 1
        and (masker[1] is None or np.ndim(masker[1]) == 2)
    )


def mean_and_covariance(pair: Any) -> tuple[Any, Any]:
    """Unpack what `is_mean_and_covariance` accepts."""
    return (pair["mean"], pair["cov"]) if isinstance(pair, dict) else pair


def is_marginal(masker: Any) -> bool:
    """Tell whether `masker` is plain data, a `kmeans` result or an `Independent` masker."""
    if isinstance(masker, Masker):
        return isinstance(masker, Independent)
    return not (masker is None or callable(masker) or is_mean_and_covariance(masker))


def as_background(
    data: Any, weights: ArrayLike | None = None
) -> tuple[Table, NDArray[np.float64] | None]:
    """Read a background: any table or single row, a `kmeans` result or an `Independent` masker.

    Returns
    -------
    table : Table
        At least one row. Rows of weight zero are left out.
    weights : array or None
        Positive and adding up to 1, or None if all rows count the same.
    """
    if not is_marginal(data):
        given = "None" if data is None else f"a {type(data).__name__}"
        raise InvalidMaskerError(
            f"Background rows are needed here, not {given}. Pass the data that absent features "
            "should be drawn from, or maskers.Independent(data)."
        )
    if isinstance(data, (Independent, Summary)):
        if weights is not None and data.weights is not None:
            raise InvalidMaskerError("The background has weights of its own. Give no others.")
        weights = data.weights if weights is None else weights
        data = data.table
    table = as_table(data)
    if table.n_rows == 0 or table.n_columns == 0:
        raise InvalidMaskerError(
            f"The background has {table.n_rows} rows and {table.n_columns} columns. "
            "It needs at least one of each."
        )
    if weights is None:
        return table, None
    shares = _checked_weights(weights, table.n_rows)
    if not shares.all():
        table, shares = table.rows(shares > 0), shares[shares > 0]
    return table, None if (shares == shares[0]).all() else shares


def _checked_weights(weights: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    shares = np.array(weights, np.float64)
    if shares.shape != (n_rows,):
        raise InvalidMaskerError(
            f"The background has {n_rows} rows, but its weights have the shape {shares.shape}."
        )
    if not (np.isfinite(shares).all() and shares.min() >= 0 and shares.max() > 0):
        raise InvalidMaskerError("Weights must be finite and not negative, and not all zero.")
    shares /= shares.max()
    shares /= shares.sum()
    return shares
