"""The weighted-least-squares solver: factorising and solving."""

import numpy as np
import pytest

from pyshap.solver import LeastSquares

RNG = np.random.default_rng(0)
sizes = pytest.mark.parametrize(("rows", "players"), [(40, 10), (2248, 100), (3048, 500)])


@sizes
def test_factorise(benchmark, rows, players):
    design = RNG.random((rows, players)) < 0.5
    benchmark(LeastSquares, design, RNG.random(rows), constrain_sum=True)


@sizes
@pytest.mark.parametrize("targets", [1, 1000])
def test_solve(benchmark, rows, players, targets):
    solver = LeastSquares(RNG.random((rows, players)) < 0.5, RNG.random(rows), constrain_sum=True)
    benchmark(solver.solve, RNG.normal(size=(rows, targets)), 1.0)


@pytest.mark.parametrize("rows", [50, 1000])
def test_dense_weights(benchmark, rows):
    covariance = 0.9 ** np.abs(np.subtract.outer(np.arange(rows), np.arange(rows)))
    benchmark(LeastSquares, RNG.random((rows, 30)) < 0.5, covariance=covariance)


@pytest.mark.parametrize("players", [10, 200])
def test_rank_deficient(benchmark, players):
    half = RNG.random((4 * players, players // 2)) < 0.5
    assert benchmark(LeastSquares, np.hstack([half, half])).rank_deficient
