"""Race KernelExplainer and the solver against their peers, on one thread.

    python bench/agnostic_race.py --data FOLDER [accuracy] [single] [time] [solver]

The folder holds adult.csv.gz. An error is the relative L2 distance from the exact values.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
from agnostic_cases import NAMES, PEERS, Metered, case, peers
from threadpoolctl import threadpool_limits
from timing import best_of

import pyshap
from pyshap.agnostic import schemes
from pyshap.solver import LeastSquares

SEEDS = 3


def error(values, exact):
    return float(np.linalg.norm(values - exact) / np.linalg.norm(exact))


def peer_errors(problem, exact, budget):
    errors = {}
    for name, run in peers(exact.shape[1], budget).items():
        try:
            errors[name] = error(
                run(problem.predict, problem.background, problem.rows, budget), exact
            )
        except (ValueError, np.linalg.LinAlgError) as refusal:
            errors[name] = f"refuses: {refusal}"[:80]
    return errors


def accuracy(name, folder, known, n_background=100):
    """Yield our error, as a root mean square over seeds, beside the best peer's at each budget."""
    problem = case(name, folder)
    problem = problem._replace(background=problem.background[:n_background])
    exact, p = problem.exact(), problem.rows.shape[1]
    for budget in (4 * p, 12 * p, 2 * p + 2048):
        earlier = [row["peers"] for row in known if (row["model"], row["budget"]) == (name, budget)]
        errors = earlier[0] if earlier else peer_errors(problem, exact, budget)
        best = min((peer for peer in errors if isinstance(errors[peer], float)), key=errors.get)
        runs = [
            pyshap.KernelExplainer(problem.predict, problem.background, seed=seed)(
                problem.rows, nsamples=budget
            )
            for seed in range(SEEDS)
        ]
        ours = float(np.sqrt(np.mean([error(run.values, exact) ** 2 for run in runs])))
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


def single(name, folder, known):
    return accuracy(name, folder, known, n_background=1)


def outside_model(run, predict):
    meter, start = Metered(predict), time.perf_counter()
    run(meter)
    return time.perf_counter() - start - meter.seconds


def timings(name, folder, known):
    """Yield milliseconds a row outside the model, and the race with default settings."""
    import shap

    problem = case(name, folder)
    predict, rows, background, _ = problem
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
        exact = problem.exact()
        # Our first call builds its designs; the second shows the cost from then on.
        for label, library in (("default", pyshap), ("again", pyshap), ("shap_default", shap)):
            start = time.perf_counter()
            values = library.KernelExplainer(predict, background).shap_values(rows, silent=True)
            row[f"{label}_s"], row[f"{label}_error"] = (
                time.perf_counter() - start,
                error(values, exact),
            )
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


def main():
    parts = {"accuracy": accuracy, "single": single, "time": timings, "solver": None}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", choices=list(parts), help="all by default")
    parser.add_argument("--data", required=True)
    parser.add_argument("--models", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--output", type=Path, default=Path("agnostic_race.json"))
    parser.add_argument(
        "--peers-from", type=Path, help="reuse the peers' errors of an earlier output"
    )
    arguments = parser.parse_args()
    known = json.loads(arguments.peers_from.read_text()) if arguments.peers_from else {}
    warnings.simplefilter("ignore")
    report = {}
    for part in arguments.parts or parts:
        rows = (
            row
            for name in arguments.models
            for row in parts[part](name, arguments.data, known.get(part, []))
        )
        for row in solver() if part == "solver" else rows:
            report.setdefault(part, []).append(row)
            shown = {
                k: f"{v:.3g}" if isinstance(v, float) else v for k, v in row.items() if k != "peers"
            }
            print(part, *(f"{key}={value}" for key, value in shown.items()), flush=True)
            arguments.output.write_text(json.dumps(report, indent=1))
        if ratios := [row["ratio"] for row in report[part] if row.get("ratio")]:
            mean = np.exp(np.log(ratios).mean())
            print(f"{part}: geometric mean {mean:.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
