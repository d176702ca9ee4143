"""How the race estimates, drops and compares peers, and how compare.py takes turns."""

import os
import time
from types import SimpleNamespace

import contest
import numpy as np
import pytest
import timing
from verdicts import Run

lockstep = pytest.importorskip("lockstep")  # it needs psutil
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def clock(monkeypatch):
    """Return a clock that moves only when a test moves it."""
    clock = SimpleNamespace(now=0.0)
    clock.perf_counter = lambda: clock.now
    for module in (timing, lockstep):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.mark.parametrize(
    ("rows", "is_flat", "most_rows"),
    [
        (1, True, 1),
        (100, True, 100),
        (50_000, True, 2000),
        (50_000, False, 50_000),
        (10**6, False, 10**5),
    ],
)
def test_a_peers_time_is_that_of_all_the_rows(clock, rows, is_flat, most_rows):
    counts = []

    def explain(count):
        clock.now += 0.01 + 0.001 * count
        counts.append(count)
        return [[1.0]]

    def build():
        clock.now += 2
        return explain

    seconds, _ = contest.time_peer(build, int, rows, is_flat, 60)
    assert seconds == pytest.approx(2 * (rows >= contest.FEW_ROWS) + 0.01 + 0.001 * rows)
    assert max(counts) <= most_rows


def test_a_peer_is_cut_short_only_once_another_agrees(monkeypatch):
    monkeypatch.setattr(contest, "capped", lambda call, cap: f"limit {call.args[-1]}")
    race = contest.Contest("", 1, 1, 0.1, np.ones((1, 2)))
    race.record("no numbers", (1.0, np.full(2, np.nan)))
    race.record("wrong", (2.0, np.zeros(2)))
    race.record("misshapen", (1.0, np.ones(3)))
    assert contest.is_disputed(race.result)
    assert race.enter("next", None, None, True, 40) == "limit 40"
    race.record("right", (8.0, np.ones(2)))
    assert not contest.is_disputed(race.result)
    assert contest.fastest(race.result) == ("wrong", 2.0)
    assert race.enter("next", None, None, True, 40) == "limit 3.0"


@pytest.mark.parametrize(
    ("call", "outcome"),
    [
        (lambda: timing.within(60, abs, -1), 1),
        (lambda: timing.within(0.01, time.sleep, 60), "too slow"),
        (lambda: 1 / 0, "fails: ZeroDivisionError"),
        (lambda: os._exit(1), "crashes"),
    ],
)
def test_whatever_a_peer_does_the_race_goes_on(call, outcome):
    assert timing.capped(call, 60) == outcome


class ScriptedWorker(lockstep.Worker):
    """Answers as a `Follower` whose calls take `seconds`, and that ends as `outcome` says."""

    def __init__(self, clock, seconds, outcome="passed", turns=np.inf):
        self.clock, self.seconds, self.outcome, self.turns = clock, seconds, outcome, turns
        self.channel, self.request = self, None

    def send(self, request):
        self.request = request

    def recv(self):
        self.turns -= 1
        if self.turns < 0 or self.request == "finish":
            if self.outcome == "crashed":
                raise EOFError
            return self.outcome
        if self.request is None:
            return "ready"
        if self.request == "memory":
            return round(self.seconds * 1e6)
        self.clock.now += self.request * self.seconds
        return self.seconds


@pytest.mark.parametrize("seconds", [1e-5, 1.0])
def test_two_revisions_take_turns(clock, seconds):
    run, *outcomes = lockstep.run_case(*(ScriptedWorker(clock, k * seconds) for k in (1, 2)))
    assert run == Run(2, seconds, 2 * seconds, round(seconds * 1e6), round(seconds * 2e6))
    assert outcomes == ["passed", "passed"]


@pytest.mark.parametrize("turns", [0, 3])
@pytest.mark.parametrize("outcome", ["failed", "crashed"])
def test_a_revision_that_stops_gives_no_run_and_frees_the_other(clock, outcome, turns):
    workers = ScriptedWorker(clock, 1e-3), ScriptedWorker(clock, 1e-3, outcome, turns)
    assert lockstep.run_case(*workers) == (None, "passed", outcome)
