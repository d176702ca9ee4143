"""Conditional maskers: absent columns follow the present ones (Aas, Jullum and Løland 2021)."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyshap._checks import positive_integer
from pyshap._errors import InvalidMaskerError
from pyshap.maskers._marginal import (
    Masker,
    as_background,
    is_mean_and_covariance,
    mean_and_covariance,
)
from pyshap.tables import Table, as_table, resolve_groups

Floats = NDArray[np.float64]

# Collinear columns make the correlation singular; this floor keeps half the digits of a solve.
LEAST_EIGENVALUE = 1e-8
MOST_DISCRETE_VALUES = 10


def finite_numbers(table: Table, what: str) -> Floats:
    """Return the cells of a table for the Gaussian game, or name the column that does not fit."""
    bad = [j for j, kind in enumerate(table.kinds) if kind != "number"]
    if not bad:
        numbers = np.asarray(table.numbers(np.float64), np.float64)
        bad = np.flatnonzero(~np.isfinite(numbers).all(axis=0)).tolist()
    if bad:
        raise InvalidMaskerError(
            f"The Gaussian game needs finite numbers, but column "
            f"{table.names[bad[0]] if table.names else bad[0]!r} of {what} holds something else. "
            "maskers.Empirical takes categories and missing values."
        )
    return numbers


class Gaussian(Masker):
    """The conditional game under a multivariate normal distribution of the columns.

    Parameters
    ----------
    data : table, or the pair ``(mean, cov)``
        Numeric rows from which the mean and the covariance are estimated, or those two.
    weights : array of shape (rows,), optional
        How much each row counts.
    n_draws : int
        Draws from the distribution that a coalition's value averages over. They come in
        antithetic pairs, so a linear model has no sampling error.

    Attributes
    ----------
    mean : array of shape (columns,)
    cov : array of shape (columns, columns)
    """

    game = "conditional_gaussian"

    def __init__(self, data: Any, *, weights: ArrayLike | None = None, n_draws: int = 200) -> None:
        self.n_draws = positive_integer(n_draws, "n_draws", least=4)
        self.n_rows: int | None = None
        if is_mean_and_covariance(data):
            if weights is not None:
                raise InvalidMaskerError("Weights need rows of data, not a mean and a covariance.")
            mean, cov = mean_and_covariance(data)
            table = as_table(mean)
            self.mean = finite_numbers(table, "the mean")[0].copy()
            self.cov = np.array(cov, np.float64)
        else:
            table, shares = as_background(data, weights)
            rows = finite_numbers(table, "the background")
            if len(rows) < 2:
                raise InvalidMaskerError("A covariance needs at least two background rows.")
            # Centring on a row first leaves a constant column with exactly no variance.
            self.mean = rows[0] + np.average(rows - rows[0], axis=0, weights=shares)
            self.cov = np.atleast_2d(np.cov(rows - rows[0], rowvar=False, aweights=shares))
            self.n_rows = len(rows)
        self.table = table.rows([0])  # shows what kind of table the model takes
        self.scale, self.correlation = _scale_and_correlation(self.cov, len(self.mean))

    def columns(self, positions: Sequence[int] | None) -> Gaussian:
        """Return the distribution of the columns at these positions; None means all."""
        if positions is None:
            return self
        chosen, part = list(positions), copy.copy(self)
        part.table, part.mean, part.scale = (
            self.table.columns(chosen),
            self.mean[chosen],
            self.scale[chosen],
        )
        part.cov, part.correlation = (
            m[np.ix_(chosen, chosen)] for m in (self.cov, self.correlation)
        )
        return part


def standardise(rows: Floats, masker: Gaussian) -> Floats:
    """Return the distances from the mean in standard deviations; 0 in a constant column."""
    return np.divide(rows - masker.mean, masker.scale, np.zeros(rows.shape), where=masker.scale > 0)


def _scale_and_correlation(cov: Floats, n_columns: int) -> tuple[Floats, Floats]:
    """Return the standard deviations and a positive definite correlation matrix."""
    if cov.shape != (n_columns, n_columns) or not np.isfinite(cov).all():
        raise InvalidMaskerError(
            f"The covariance must be a finite matrix of shape {(n_columns, n_columns)}."
        )
    scale = np.sqrt(np.abs(np.diag(cov)))
    unit = np.where(scale > 0, scale, 1)
    correlation = cov / np.outer(unit, unit) + np.diag(scale == 0)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    if eigenvalues[0] < -1e-5 or not np.allclose(correlation, correlation.T, atol=1e-6):
        raise InvalidMaskerError("The covariance must be symmetric and positive semi-definite.")
    if eigenvalues[0] < LEAST_EIGENVALUE:
        correlation = (vectors * np.maximum(eigenvalues, LEAST_EIGENVALUE)) @ vectors.T
    return scale, (correlation + correlation.T) / 2


class Impute(Gaussian):
    """The name under which shap knows `Gaussian`. Only ``method="linear"`` exists."""

    def __init__(self, data: Any, method: str = "linear") -> None:
        if method != "linear":
            raise InvalidMaskerError(
                f"Impute has only the method 'linear', not {method!r}. See maskers.Empirical."
            )
        super().__init__(data)
        self.method = method


class Empirical(Masker):
    """The conditional game estimated from the background rows themselves.

    A coalition's value is a weighted mean over the rows that match the explained row in the
    coalition's discrete columns or, if none does, that differ in the fewest. The weights fall
    with the distance in its other columns.

    Parameters
    ----------
    data : table or result of `kmeans`
        The background.
    discrete : list of column names or positions, optional
        Numeric columns that must match exactly; by default those with at most 10 distinct
        values. Columns that do not hold numbers always must.
    bandwidth : float
        The width of the Gaussian kernel on the root mean square distance, in standard deviations.
    weights : array of shape (rows,), optional
        How much each row counts.

    Attributes
    ----------
    discrete : array of bool, shape (columns,)
    """

    game = "conditional_empirical"

    def __init__(
        self,
        data: Any,
        *,
        discrete: Any = None,
        bandwidth: float = 0.3,
        weights: ArrayLike | None = None,
    ) -> None:
        if not 0 < bandwidth < np.inf:
            raise InvalidMaskerError(f"bandwidth must be a positive number, not {bandwidth!r}.")
        self.table, self.weights = as_background(data, weights)
        self.bandwidth = float(bandwidth)
        table = self.table
        self.discrete = np.array([kind != "number" for kind in table.kinds])
        if discrete is None:
            ids = np.sort(table.cell_ids(), axis=0)
            self.discrete |= (np.diff(ids, axis=0) != 0).sum(axis=0) < MOST_DISCRETE_VALUES
            return
        for column in [discrete] if isinstance(discrete, (str, int)) else discrete:
            self.discrete[_position(column, table)] = True


def _position(column: Any, table: Table) -> int:
    labels = resolve_groups(None, table.names, table.n_columns)[1]
    if isinstance(column, str) and column in labels:
        return labels.index(column)
    if np.asarray(column).dtype.kind in "iu" and 0 <= column < table.n_columns:
        return int(column)
    raise InvalidMaskerError(f"discrete lists {column!r}, which is no column of the background.")
