"""True probability values against shap's stretch: time, error and the honesty of the intervals."""

import numpy as np
import workloads
from answers import kept, relative_error
from timing import best_of

import pyshap

BACKGROUND, ROWS = 100, 40
# Each: the model, its table, and the tolerance of the reference (0: enumeration).
CASES = [
    ("XGBoost binary 100 x depth 4", "heart", 0),
    ("XGBoost binary 200 x depth 6", "dense30", 1e-9),
    ("XGBoost 3 classes 60 x depth 5", "dense30", 1e-9),
]
# A tiny tolerance spends the whole budget; the reference averages that many such runs.
REFERENCE_RUNS = 4


def _inputs(name, data):
    table = workloads.table(data)[0]
    return workloads.model(name, data), table[:BACKGROUND], table[BACKGROUND : BACKGROUND + ROWS]


def _explain(model, background, X, **options):
    return pyshap.TreeExplainer(model, background, "probability", **options)(X)


@kept
def _truth(name, data, tol):
    seeds = range(1, 1 + (REFERENCE_RUNS if tol else 1))
    runs = [_explain(*_inputs(name, data), tol=tol, seed=seed).values for seed in seeds]
    return np.mean(runs, axis=0)


def run(case):
    """Yield the figures of one case. shap has no stretch for several classes."""
    import shap

    name, data, _ = case
    (model, background, X), truth = _inputs(name, data), _truth(*case)
    seconds, got = best_of(lambda: _explain(model, background, X, n_jobs=1), 0, 2)
    figures = {
        "name": f"{name} | {data}",
        "seconds": seconds / ROWS,
        "error": relative_error(got.values, truth),
        "coverage": None,
    }
    if got.error_std is not None:
        # Rows share their random orders, so each gets a seed of its own here.
        runs = [_explain(model, background, row, seed=100 + i) for i, row in enumerate(X[:, None])]
        inside = [
            (np.abs(one.values[0] - want) <= 1.96 * one.error_std[0])[one.error_std[0] > 0]
            for one, want in zip(runs, truth, strict=True)
            if one.error_std is not None
        ]
        figures["coverage"] = float(np.concatenate(inside).mean())
    scale = "probability" if truth.ndim == 2 else "raw"
    seconds, stretched = best_of(
        lambda: shap.TreeExplainer(model, background, scale).shap_values(X), 0, 2
    )
    error = relative_error(stretched, truth) if truth.ndim == 2 else None
    yield figures | {"shap seconds": seconds / ROWS, "shap error": error}
