"""KernelExplainer and the solver against their peers."""

import time
from functools import partial

import numpy as np
from agnostic_cases import BACKGROUND, PEERS, Metered, case, exact_values, peer_values
from answers import relative_error
from timing import best_of

import pyshap
from pyshap.agnostic import schemes
from pyshap.solver import LeastSquares

SEEDS = 3


def accuracy(name, folder, n_background=BACKGROUND):
    """Yield our error, as a root mean square over seeds, beside the best peer's at each budget."""
    predict, rows, background, _ = case(name, folder)
    exact, p = exact_values(name, folder, n_background), rows.shape[1]
    for budget in (4 * p, 12 * p, 2 * p + 2048):
        found = peer_values(name, folder, n_background, budget)
        errors = {peer: relative_error(values, exact) for peer, values in found}
        best = min(errors, key=errors.get)
        runs = [
            pyshap.KernelExplainer(predict, background[:n_background], seed=seed)(
                rows, nsamples=budget
            )
            for seed in range(SEEDS)
        ]
        ours = float(np.sqrt(np.mean([relative_error(run.values, exact) ** 2 for run in runs])))
        inside = [
            (abs(run.values - exact) <= 1.96 * run.error_std)[run.error_std > 0] for run in runs
        ]
        sampled = np.concatenate(inside)
        yield {
            "model": name,
            "budget": budget,
            "error": ours,
            "best_peer": best,
            "peer_error": errors[best],
            "ratio": errors[best] / ours if sampled.size else None,  # None: we enumerated
            "coverage": float(sampled.mean()) if sampled.size else None,
            "peers": errors,
        }


def outside_model(run, predict):
    meter, start = Metered(predict), time.perf_counter()
    run(meter)
    return time.perf_counter() - start - meter.seconds


def timings(name, folder):
    """Yield milliseconds a row outside the model, and the race with default settings."""
    import shap

    predict, rows, background, _ = case(name, folder)
    p, row = rows.shape[1], {"model": name}
    for label, budget, some in (("12p", 12 * p, rows), ("full", 2 * p + 2048, rows[:3])):

        def ours(model, budget=budget, some=some):
            pyshap.KernelExplainer(model, background).shap_values(some, nsamples=budget)

        def theirs(model, budget=budget, some=some):
            PEERS["shap Kernel"](model, background, some, budget)

        schemes.forget_designs()
        first, *later = (outside_model(ours, predict) for _ in range(3))
        peer = min(outside_model(theirs, predict) for _ in range(2))
        row[f"outside_ms_{label}"] = 1e3 * min(later) / len(some)
        row[f"shap_outside_ms_{label}"] = 1e3 * peer / len(some)
        row[f"first_call_extra_s_{label}"] = first - min(later)
    if p <= 30:
        schemes.forget_designs()
        exact = exact_values(name, folder, BACKGROUND)
        for label, library in (("default", pyshap), ("shap_default", shap)):
            start = time.perf_counter()
            values = library.KernelExplainer(predict, background).shap_values(rows, silent=True)
            row[f"{label}_s"] = time.perf_counter() - start
            row[f"{label}_error"] = relative_error(values, exact)
    yield row


def solver():
    """Yield the time to weight, factorise and solve, beside that of doing so with lstsq."""
    rng = np.random.default_rng(0)
    for p in (10, 30, 100, 500):
        for n in (4 * p, 2 * p + 2048):
            design, weights = (rng.random((n, p)) < 0.5) * 1.0, rng.random(n)
            for k in (1, 30, 1000):
                yield _solver_row(design, weights, rng.normal(size=(n, k)))


def _solver_row(design, weights, targets):
    def lstsq():
        root = np.sqrt(weights)[:, None]
        return np.linalg.lstsq(design * root, targets * root)[0]

    ours, got = best_of(lambda: LeastSquares(design, weights).solve(targets), 0.05, 2)
    theirs, want = best_of(lstsq, 0.05, 2)
    np.testing.assert_allclose(got, want, atol=1e-9)
    shape = dict(
        zip(("rows", "players", "targets"), (*design.shape, targets.shape[1]), strict=True)
    )
    return shape | {"ms": 1e3 * ours, "lstsq_ms": 1e3 * theirs, "ratio": theirs / ours}


PARTS = {"accuracy": accuracy, "single": partial(accuracy, n_background=1), "time": timings}
