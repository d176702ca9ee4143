"""Tree workloads, each timed for pyshap and for every peer that can do it."""

from typing import NamedTuple

import peers
import workloads
from contest import Contest, is_disputed, time_ours

import pyshap

XGB, DEEP_XGB = "XGBoost 200 x depth 6", "XGBoost 50 x depth 10"
LGB, DEEP_LGB = "LightGBM 200 x 31 leaves", "LightGBM 50 x 255 leaves"
FOREST, CAT = "forest of 5 full trees", "CatBoost 300 x depth 6"
REAL = ("adult", "adult_codes", "california")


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


def run(race, folder, cap):
    """Yield the seconds of pyshap, and those of each peer or the reason why it has none."""
    folder = folder if race.data in REAL else None
    model = workloads.model(race.model, race.data, folder)
    table = workloads.table(race.data, folder)[0]
    X = workloads.take(table, race.rows)
    background = workloads.take(table, race.background, 5000) if race.background else None

    def first(rows):
        return X[:rows]

    game = model, background, race.interactions
    ours = time_ours(peers.runner(peers.ours, *game), first, race.rows)
    contest = Contest(race.name, race.rows, race.goal, *ours)
    for name, peer in peers.PEERS.items():
        contest.enter(name, peers.runner(peer.build, *game), first, peers.is_flat(name, model), cap)
        if is_disputed(contest.result) and race.background and X.shape[1] <= 12:
            # Peers can round a threshold otherwise than the model; its own predictions settle it.
            exact = pyshap.ExactExplainer(model.predict, background).shap_values(X[:2])
            contest.compare("enumeration", exact)
    yield contest.result
