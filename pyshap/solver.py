"""Weighted least squares in C++: factorise a design once, then solve for any number of targets."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyshap._errors import DimensionError
from pyshap._solver import NativeSolver
from pyshap._threads import thread_count

__all__ = ["LeastSquares"]

Floats = NDArray[np.float64]

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def _numbers(array: ArrayLike, name: str, dimensions: tuple[int, ...]) -> NDArray[Any]:
    numbers = np.asarray(array)
    if numbers.dtype.kind not in "biufO":
        raise TypeError(f"The {name} must hold real numbers, not {numbers.dtype}.")
    if numbers.ndim not in dimensions:
        wanted = " or ".join(f"{count}-D" for count in dimensions)
        raise DimensionError(f"The {name} must be {wanted}, but the shape is {numbers.shape}.")
    usable = numbers.dtype in _FLOATS and numbers.flags.aligned
    return numbers if usable else numbers.astype(np.float64)


class LeastSquares:
    """Minimise ``(y - X b)' W (y - X b)`` over ``b``, optionally with ``sum(b)`` fixed.

    Parameters
    ----------
    design : array of shape (n, p)
        The matrix ``X``.
    weights : array of shape (n,) or (n, n), optional
        The diagonal of ``W``, or a symmetric positive definite ``W``. All ones by default.
    covariance : array of shape (n, n), optional
        The inverse of ``W``, in place of `weights`.
    constrain_sum : bool
        Whether each solution must add up to the ``total`` that `solve` is given.

    Attributes
    ----------
    rank : int
        How many independent combinations of ``b`` the design and the constraint fix.
    rank_deficient : bool
        Whether `rank` is below ``p``. Solutions are then those of least norm.
    """

    def __init__(
        self,
        design: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        covariance: ArrayLike | None = None,
        constrain_sum: bool = False,
    ) -> None:
        self._design = _numbers(design, "design", (2,))
        self._constrain_sum = bool(constrain_sum)
        self._weighting: Literal["diagonal", "dense", "covariance"] = "diagonal"
        self._weights = None
        if covariance is not None:
            if weights is not None:
                raise ValueError("Give weights or a covariance, not both.")
            self._weights, self._weighting = _numbers(covariance, "covariance", (2,)), "covariance"
        elif weights is not None:
            self._weights = _numbers(weights, "weights", (1, 2))
            if self._weights.ndim == 1:
                self._weights = self._weights[:, None]
            else:
                self._weighting = "dense"
        # A pickle factorises anew, so it must not see later changes to the caller's arrays.
        self._design = self._design.copy("K")
        self._weights = None if self._weights is None else self._weights.copy("K")
        self._factorise()

    def _factorise(self) -> None:
        self._native = NativeSolver(
            self._design, self._weights, self._weighting, self._constrain_sum
        )
        self.rank = self._native.rank()
        self.rank_deficient = self.rank < self._design.shape[1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._factorise()

    def solve(
        self, targets: ArrayLike, total: ArrayLike | None = None, *, n_jobs: int | None = 1
    ) -> Floats:
        """Return the coefficients: (p,) for targets of shape (n,), and (p, k) for (n, k).

        Parameters
        ----------
        targets : array of shape (n,) or (n, k)
            One right-hand side ``y`` in each column.
        total : float or array of shape (k,)
            What the coefficients add up to. Given if and only if the sum is constrained.
        n_jobs : int
            Threads over the targets; -1 uses every CPU. The result does not depend on it.
        """
        return self._solve(targets, total, n_jobs, with_residuals=False)[0]

    def solve_with_residuals(
        self, targets: ArrayLike, total: ArrayLike | None = None, *, n_jobs: int | None = 1
    ) -> tuple[Floats, Floats]:
        """Return the result of `solve` and the weighted residuals ``W (y - X b)``."""
        return self._solve(targets, total, n_jobs, with_residuals=True)

    def _solve(
        self, targets: ArrayLike, total: ArrayLike | None, n_jobs: int | None, with_residuals: bool
    ) -> tuple[Floats, Floats]:
        given = _numbers(targets, "targets", (1, 2))
        columns = given[:, None] if given.ndim == 1 else given
        count = columns.shape[1]
        totals = None
        if total is not None:
            sums = _numbers(total, "total", (0, 1))
            if sums.size not in (1, count):
                raise DimensionError(f"There are {sums.size} totals for {count} targets.")
            totals = np.full(count, sums, np.float64)
        out = np.empty((self._design.shape[1], count))
        residuals = np.empty((len(columns) if with_residuals else 0, count))
        threads = thread_count(n_jobs)
        self._native.solve(columns, totals, out, residuals if with_residuals else None, threads)
        return (out[:, 0], residuals[:, 0]) if given.ndim == 1 else (out, residuals)
