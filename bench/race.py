"""Race pyshap against its peers, check that the answers agree, and write the docs' tables.

    python bench/race.py --data FOLDER [--write] [PART ...]

The folder holds adult.csv.gz and california_housing.csv.gz. Results are kept in build/race, and
--write turns all that are there into docs/benchmarks.md and its chart; the part "none" does only
that. A workload that fails is left out, and the exit status is then 1.
"""

import os

# Before numpy and the libraries start their thread pools.
os.environ.update(OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1", TQDM_DISABLE="1")
os.environ.update(POLARS_MAX_THREADS="1")

import argparse
import importlib
import json
import multiprocessing
import sys
import time
import traceback
import warnings
from functools import partial
from pathlib import Path

import agnostic_race
import interface_race
import probability_race
import race_report
import scaling_race
import tree_race
from agnostic_cases import NAMES
from contest import is_disputed
from threadpoolctl import threadpool_limits

RESULTS = Path(__file__).parents[1] / "build" / "race"


def parts(folder, cap):
    """Return the jobs of each part. A job yields rows of the part's table."""
    jobs = {
        part: [partial(tree_race.run, race, folder, cap) for race in races]
        for part, races in tree_race.SUITES.items()
    }
    jobs["interfaces"] = [
        partial(check, rows, cap) for rows in interface_race.ROWS for check in interface_race.CHECKS
    ]
    jobs["probability"] = [partial(probability_race.run, case) for case in probability_race.CASES]
    jobs["scaling"] = scaling_race.CHECKS
    for part, run in agnostic_race.PARTS.items():
        jobs[part] = [partial(run, name, folder) for name in NAMES]
    return jobs | {"solver": [agnostic_race.solver]}


def _run_jobs(jobs, path):
    rows, failed = [], False
    for job in jobs:
        try:
            for row in job():
                print(json.dumps(row), flush=True)
                rows.append(row)
                path.write_text(json.dumps(rows, indent=1))
        except Exception:
            traceback.print_exc()
            failed = True
    sys.exit(int(failed))


def run_part(jobs, path):
    """Tell whether all jobs succeed. They run in a child, so that a crash loses no other part."""
    path.unlink(missing_ok=True)
    process = multiprocessing.get_context("fork").Process(target=_run_jobs, args=(jobs, path))
    process.start()
    process.join()
    return process.exitcode == 0


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", choices=[*parts("", 0), "none"], help="all by default")
    parser.add_argument("--data", required=True)
    parser.add_argument("--cap", type=float, default=60, help="seconds for a peer on one workload")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for peer in ("shap", "shapiq", "woodelf.explainer"):
        importlib.import_module(peer)  # so that no peer is timed importing itself
    threadpool_limits(1)
    jobs, faults = parts(os.path.abspath(arguments.data), arguments.cap), []
    for part in filter(jobs.get, arguments.parts or jobs):
        start = time.perf_counter()
        if not run_part(jobs[part], RESULTS / f"{part}.json"):
            faults.append(f"The part {part} failed, and its table lacks rows.")
        print(f"The part {part} took {time.perf_counter() - start:.0f} s.", flush=True)
    results = {path.stem: json.loads(path.read_text()) for path in RESULTS.glob("*.json")}
    if arguments.write:
        race_report.write(results)
    faults += [
        f"No peer agrees with pyshap on: {row['name']}"
        for part in (*tree_race.SUITES, "interfaces")
        for row in results.get(part, [])
        if is_disputed(row)
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
