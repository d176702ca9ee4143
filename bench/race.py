"""Race pyshap against its peers, check that the answers agree, and write the docs' tables.

    python bench/race.py --data FOLDER [--write] [PART ...]

The folder holds adult.csv.gz and california_housing.csv.gz. Results are kept in build/race, and
--write turns all that are there into docs/benchmarks.md and its chart.
"""

import os

# Before numpy and the libraries start their thread pools.
os.environ.update(OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1", TQDM_DISABLE="1")

import argparse
import importlib
import json
import subprocess
import sys
import warnings
from pathlib import Path

import probability_race
import race_report
import scaling_race
import tree_race
from threadpoolctl import threadpool_limits

RESULTS = Path(__file__).parents[1] / "build" / "race"
PARTS = [*tree_race.SUITES, "probability", "scaling", "agnostic"]


def measure(part, arguments):
    if part == "probability":
        yield from map(probability_race.run, probability_race.CASES)
    elif part == "scaling":
        for check in scaling_race.CHECKS:
            yield from check()
    else:
        for race in tree_race.SUITES[part]:
            yield tree_race.run(race, arguments.data, arguments.cap)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", choices=[*PARTS, "none"], help="all by default")
    parser.add_argument("--data", required=True)
    parser.add_argument("--cap", type=float, default=20, help="seconds for a peer on one workload")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for peer in ("shap", "shapiq", "woodelf.explainer"):
        importlib.import_module(peer)  # so that no peer is timed importing itself
    threadpool_limits(1)
    for part in arguments.parts or PARTS:
        path = RESULTS / f"{part}.json"
        if part == "agnostic":
            script = Path(__file__).with_name("agnostic_race.py")
            subprocess.run(
                [sys.executable, script, "--data", arguments.data, "--output", path], check=True
            )
        elif part != "none":
            results = []
            for result in measure(part, arguments):
                print(json.dumps(result), flush=True)
                results.append(result)
                path.write_text(json.dumps(results, indent=1))
    results = {path.stem: json.loads(path.read_text()) for path in RESULTS.glob("*.json")}
    if arguments.write:
        race_report.write(results)
    disputed = [
        row["name"]
        for part in tree_race.SUITES
        for row in results.get(part, [])
        if tree_race.is_disputed(row)
    ]
    if disputed:
        sys.exit("No peer agrees with pyshap on:\n" + "\n".join(disputed))


if __name__ == "__main__":
    main()
