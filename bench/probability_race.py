"""True probability values against shap's stretch: time, error and the honesty of the intervals."""

import numpy as np
import workloads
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


def _relative_error(values, truth):
    return float(np.linalg.norm(values - truth) / np.linalg.norm(truth))


def run(case):
    """Return the figures of one case. shap has no stretch for several classes."""
    import shap

    name, data, reference_tol = case
    model, table = workloads.model(name, data), workloads.table(data)[0]
    background, X = table[:BACKGROUND], table[BACKGROUND : BACKGROUND + ROWS]

    def ours(rows=X, **options):
        return pyshap.TreeExplainer(model, background, "probability", **options)(rows)

    seeds = range(1, 1 + (REFERENCE_RUNS if reference_tol else 1))
    truth = np.mean([ours(tol=reference_tol, seed=seed).values for seed in seeds], axis=0)
    seconds, got = best_of(lambda: ours(n_jobs=1), 0, 2)
    figures = {
        "name": f"{name} | {data}",
        "seconds": seconds / ROWS,
        "error": _relative_error(got.values, truth),
        "coverage": None,
    }
    if got.error_std is not None:
        # Rows share their random orders, so each gets a seed of its own here.
        runs = [ours(row, seed=100 + index) for index, row in enumerate(X[:, None])]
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
    error = _relative_error(stretched, truth) if truth.ndim == 2 else None
    return figures | {"shap seconds": seconds / ROWS, "shap error": error}
