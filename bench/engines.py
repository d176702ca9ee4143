"""Check the cost model: the automatic plan against each forced engine.

Run `python bench/engines.py`. It fails if a forced engine is over 20% faster. Building counts
where it does in the race.
"""

import sys

import numpy as np
import workloads
from contest import FEW_ROWS
from timing import best_of
from tree_race import GOALS, WIDE

from pyshap import _core
from pyshap.importers import import_model

SLACK = 1.2


def seconds(race, engine):
    forest = import_model(workloads.model(race.model, race.data))
    table = workloads.table(race.data)[0]
    X = forest.inputs.encode(workloads.take(table, race.rows))
    background = forest.inputs.encode(workloads.take(table, race.background, 5000))
    players = np.arange(forest.n_columns, dtype=np.int32)
    out = np.empty(race.rows * len(players) ** (1 + race.interactions) * forest.n_outputs)

    def build():
        game = background if race.background else None
        return _core.NativeExplainer(forest.native, players, len(players), game, engine=engine)

    def explain(native):
        quantity = "interactions" if race.interactions else "values"
        native.explain(X, out, quantity, False, _core.Call(1))

    explain(built := build())  # or the first engine would pay for the pages
    return best_of(lambda: explain(built if race.rows < FEW_ROWS else build()), 0.2, 2)[0]


def main():
    worst = 0
    for race in GOALS + WIDE:
        if race.rows > 20_000:
            continue
        # Walking a large background takes minutes.
        engines = ["auto", "tables"] + ["walk"] * (race.background * race.rows < 500_000)
        times = {engine: seconds(race, engine) for engine in engines}
        worst = max(worst, times["auto"] / min(times.values()))
        print(race.name, *(f"| {name} {time * 1e3:.3g} ms" for name, time in times.items()))
    print(f"At worst, the automatic plan takes {worst:.2f} times as long as a forced engine.")
    return worst > SLACK


if __name__ == "__main__":
    sys.exit(main())
