"""Tree workloads, each timed for pyshap and for every peer that can do it."""

from typing import NamedTuple

import numpy as np
import peers
import workloads
from timing import best_of, capped

import pyshap

XGB, DEEP_XGB = "XGBoost 200 x depth 6", "XGBoost 50 x depth 10"
LGB, DEEP_LGB = "LightGBM 200 x 31 leaves", "LightGBM 50 x 255 leaves"
FOREST, CAT = "forest of 5 full trees", "CatBoost 300 x depth 6"
REAL = ("adult", "adult_codes", "california")
# Below this many rows, the explainers are built before the clock starts.
FEW_ROWS = 500
# Of the largest value. Some peers compute in float32.
AGREEMENT = 1e-4


class Race(NamedTuple):
    model: str
    rows: int
    goal: float = 1
    background: int = 0
    interactions: bool = False
    data: str = "dense30"

    @property
    def name(self):
        game = f"background {self.background:,}" if self.background else "path-dependent"
        game = f"interactions, {game}" if self.interactions else game
        return f"{game} | {self.model} | {self.data} | {self.rows:,}"


GOALS = [
    Race(XGB, 10_000, 50),
    Race(XGB, 100_000, 20),
    Race(DEEP_XGB, 10_000, 20),
    Race(LGB, 10_000, 30),
    Race(DEEP_LGB, 10_000, 25),
    Race(FOREST, 1000, 20),
    Race(CAT, 20_000, 10),
    Race(XGB, 10_000, 50, background=100),
    Race(XGB, 10_000, 30, background=10_000),
    Race(DEEP_XGB, 2000, 30, background=100),
    Race(DEEP_LGB, 10_000, 25, background=100),
    Race(FOREST, 512, 8, background=100),
    Race(XGB, 10_000, 20, interactions=True),
    Race(XGB, 1, 10),
    Race(LGB, 1, 10),
]
OTHER_DATA = [
    race
    for data in ("california", "adult_codes", "dense100")
    for race in (
        Race(XGB, 10_000, data=data),
        Race(LGB, 10_000, data=data),
        Race(FOREST, 1000, data=data),
        Race(CAT, 20_000, data=data),
        Race(XGB, 10_000, background=100, data=data),
        Race(XGB, 10_000, background=10_000, data=data),
        Race(FOREST, 512, background=100, data=data),
        Race(XGB, 2000, interactions=True, data=data),
    )
] + [Race(model, 10_000, data="adult") for model in (XGB, LGB)]
WIDE = [
    *(Race(XGB, rows) for rows in (10, 100, 1_000_000)),
    *(Race(XGB, rows, background=100) for rows in (1, 100)),
    *(Race(model, 1) for model in (FOREST, CAT, "XGBoost 20 x depth 3", "XGBoost 500 stumps")),
    Race(FOREST, 1, background=100),
    Race(FOREST, 100, interactions=True, data="dense5"),
    Race(XGB, 1, interactions=True),
    *(Race(XGB, rows, data=data) for data in ("dense5", "dense5000") for rows in (1, 2000)),
    Race("XGBoost 500 stumps", 100_000),
    Race("XGBoost 20 x depth 3", 1000),
    *(Race("XGBoost 5,000 x depth 4", rows) for rows in (1, 2000)),
    *(Race("LightGBM 20 classes 30 x 31 leaves", rows) for rows in (1, 2000)),
    *(Race("forest of 5 full trees, 20 classes", rows) for rows in (1, 500)),
    Race("forest of 5 full trees, 20 classes", 100, background=100),
    Race("CatBoost 100 x depth 10", 2000),
    *(Race(model, 2000, data=data) for model in (XGB, LGB) for data in ("sparse", "levels")),
    Race(FOREST, 100, data="sparse"),
]
SUITES = {"goals": GOALS, "data": OTHER_DATA, "wide": WIDE}


def _job(build, race, model, X, background):
    """Return a function that explains the first rows, the way that the race is timed."""
    built = build(model, background, race.interactions)
    if built is None:
        return None
    if race.rows < FEW_ROWS:
        built(X[:1])
        return lambda rows: built(X[:rows])
    return lambda rows: build(model, background, race.interactions)(X[:rows])


def _time_peer(name, race, model, X, background):
    """Return the seconds for all the rows, and the values of the first."""
    job = _job(peers.PEERS[name].build, race, model, X, background)
    if job is None:
        return "cannot"
    rows, one = race.rows, 0.0
    if peers.is_flat(name, model) and rows > 2:
        one, rows = best_of(lambda: job(1), 0, 2)[0], 2
    while True:
        seconds, values = best_of(lambda rows=rows: job(rows), 0.2, 1)
        if rows == race.rows:
            return seconds, np.asarray(values)[:2]
        if seconds - one > max(0.25, one):
            return one + (seconds - one) * (race.rows - 1) / (rows - 1), np.asarray(values)[:2]
        rows = min(race.rows, rows * 4)


def run(race, folder, cap):
    """Return the seconds of pyshap, and those of each peer or the reason why it has none."""
    folder = folder if race.data in REAL else None
    model, table = (
        workloads.model(race.model, race.data, folder),
        workloads.table(race.data, folder)[0],
    )
    X = workloads.take(table, race.rows)
    background = workloads.take(table, race.background, 5000) if race.background else None
    job = _job(peers.ours, race, model, X, background)
    seconds, values = best_of(lambda: job(race.rows))
    want = values[:2].copy()
    del values
    times, differences = {}, {}
    for name in peers.PEERS:
        result = capped(lambda name=name: _time_peer(name, race, model, X, background), cap)
        if isinstance(result, str):
            times[name] = result
        elif result[1].size != want.size:
            times[name] = "gives another shape"
        else:
            times[name] = result[0]
            differences[name] = float(
                np.abs(result[1].reshape(want.shape) - want).max() / np.abs(want).max()
            )
    if is_disputed({"differences": differences}) and race.background and X.shape[1] <= 12:
        # Peers can round a threshold otherwise than the model; its own predictions settle it.
        exact = pyshap.ExactExplainer(model.predict, background).shap_values(X[:2])
        differences["enumeration"] = float(np.abs(exact - want).max() / np.abs(want).max())
    return {
        "name": race.name,
        "rows": race.rows,
        "goal": race.goal,
        "pyshap": seconds,
        "peers": times,
        "differences": differences,
    }


def is_disputed(row):
    """Tell whether peers gave answers, and none of them is pyshap's."""
    return bool(row["differences"]) and not any(d <= AGREEMENT for d in row["differences"].values())
