import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyshap import _core
from pyshap.solver import LeastSquares


@pytest.fixture(params=_core.instruction_sets())
def every_instruction_set(request, monkeypatch):
    monkeypatch.setenv("PYSHAP_ISA", request.param)


def reference(X, W, Y, totals=None):
    """Solve for the least norm by the SVD."""
    root = np.linalg.cholesky(W).T if W.ndim == 2 else np.diag(np.sqrt(W))
    if totals is None:
        return np.linalg.lstsq(root @ X, root @ Y, rcond=1e-13)[0]
    p = X.shape[1]
    basis = np.linalg.svd(np.ones((1, p)))[2][1:].T
    even = np.outer(np.full(p, 1 / p), totals)
    return even + basis @ np.linalg.lstsq(root @ X @ basis, root @ (Y - X @ even), rcond=1e-13)[0]


def positive_definite(rng, n):
    A = rng.normal(size=(n, n))
    return A @ A.T / n + np.eye(n)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("constrained", [False, True])
@pytest.mark.parametrize("kind", ["diagonal", "dense", "covariance"])
@pytest.mark.parametrize(("n", "p", "k"), [(3, 2, 1), (40, 33, 9), (5, 12, 3), (290, 251, 101)])
def test_agrees_with_the_svd(n, p, k, kind, constrained):
    rng = np.random.default_rng(n)
    X, Y = rng.normal(size=(n, p)), rng.normal(size=(n, k))
    totals = rng.normal(size=k) if constrained else None
    W = rng.random(n) if kind == "diagonal" else positive_definite(rng, n)
    given = {"covariance": np.linalg.inv(W)} if kind == "covariance" else {"weights": W}
    solver = LeastSquares(X, constrain_sum=constrained, **given)
    got, residuals = solver.solve_with_residuals(Y, totals)
    want = reference(X, W, Y, totals)
    np.testing.assert_allclose(got, want, atol=1e-10)
    dense = W if W.ndim == 2 else np.diag(W)
    np.testing.assert_allclose(residuals, dense @ (Y - X @ want), atol=1e-9)
    assert solver.rank == min(p, n + constrained)
    if constrained:
        np.testing.assert_allclose(got.sum(axis=0), totals, rtol=0, atol=1e-13)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("constrained", [False, True])
def test_rank_deficient_design_gets_the_least_norm(constrained):
    rng = np.random.default_rng(0)
    X = (rng.random((200, 40)) < 0.5).astype(float)
    X[:, 7], X[:, 30] = X[:, 3], X[:, 4]
    W, Y = rng.random(200), rng.normal(size=(200, 2))
    totals = np.array([1.0, -2.0]) if constrained else None
    solver = LeastSquares(X, W, constrain_sum=constrained)
    assert (solver.rank, solver.rank_deficient) == (38, True)
    np.testing.assert_allclose(solver.solve(Y, totals), reference(X, W, Y, totals), atol=1e-12)


@pytest.mark.parametrize("X", [np.ones((5, 3)), np.zeros((5, 3)), np.zeros((0, 3))])
def test_uninformative_design_shares_the_total(X):
    solver = LeastSquares(X, constrain_sum=True)
    assert solver.rank == 1
    np.testing.assert_allclose(solver.solve(np.arange(len(X)), 6), [2, 2, 2])


def test_one_column():
    assert LeastSquares([[1], [2]], constrain_sum=True).solve([5, 5], 3) == [3]
    np.testing.assert_allclose(LeastSquares([[1], [2]]).solve([2, 4]), [2])


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_ill_conditioned_design_keeps_its_digits(scale):
    X = np.vander(np.linspace(0, 1, 60), 12)  # condition number 1e8: its square would lose all
    truth = np.arange(1.0, 13)
    solver = LeastSquares(X * scale)
    assert not solver.rank_deficient
    np.testing.assert_allclose(solver.solve(X @ truth * scale), truth, atol=1e-5)


def test_layouts_threads_and_pickles_agree():
    rng = np.random.default_rng(1)
    X, Y = rng.integers(0, 2, (300, 20)), rng.normal(size=(300, 900)).astype(np.float32)
    solver = LeastSquares(X)
    want = solver.solve(Y.astype(float))
    assert np.array_equal(solver.solve(np.asfortranarray(Y), n_jobs=2), want)
    assert np.array_equal(LeastSquares(X.astype(bool)).solve(Y[:, ::-1]), want[:, ::-1])
    X[:] = 0
    assert np.array_equal(pickle.loads(pickle.dumps(solver)).solve(Y), want)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(got, want) for got in pool.map(solver.solve, [Y] * 3))
    assert solver.solve(Y[:, :0]).shape == (20, 0)


EYE = np.eye(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LeastSquares([1, 2]), "2-D"),
        (lambda: LeastSquares(np.zeros((2, 0))), "at least one column"),
        (lambda: LeastSquares([[1, np.nan]]), "row 0, column 1"),
        (lambda: LeastSquares(EYE * 1j), "real numbers"),
        (lambda: LeastSquares(EYE, [1, -1]), "negative"),
        (lambda: LeastSquares(EYE, [1, 1, 1]), "3 rows"),
        (lambda: LeastSquares(EYE, [[1, 2], [0, 1]]), "symmetric"),
        (lambda: LeastSquares(EYE, covariance=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: LeastSquares(EYE, EYE, covariance=EYE), "not both"),
        (lambda: LeastSquares(EYE).solve([1, 2, 3]), "3 rows"),
        (lambda: LeastSquares(EYE).solve([1, np.inf]), "finite"),
        (lambda: LeastSquares(EYE).solve([1, 2], 3), "constrained"),
        (lambda: LeastSquares(EYE, constrain_sum=True).solve([1, 2]), "constrained"),
        (lambda: LeastSquares(EYE, constrain_sum=True).solve(EYE, [1, 2, 3]), "3 totals"),
        (lambda: LeastSquares(EYE, constrain_sum=True).solve([1, 2], np.nan), "finite"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
