"""The rule by which bench/compare.py tells a regression from noise."""

import itertools
from collections import Counter

import numpy as np
import pytest
from verdicts import MOST_RUNS, Run, verdict

MIB = 2**20


def settle(ratios, memory=(0, 0)):
    """Return the verdict on a stream of time ratios, and the runs that it took."""
    runs = []
    for ratio in itertools.islice(ratios, MOST_RUNS):
        runs.append(Run(ratio, 1.0, ratio, *memory))
        if found := verdict(runs):
            return found, len(runs)
    raise AssertionError("The rule did not stop.")


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        ([1.02], ("same", 1)),
        ([1.05], ("same", 2)),
        ([1.15], ("SLOWER", 4)),
        ([0.8], ("faster", 4)),
        ([3.0, 1.0, 1.0, 1.0], ("same", 4)),
        ([1.04, 1.15, 1.15, 1.15, 1.15, 1.15], ("SLOWER", 6)),
        ([1.2, 1.0], ("unclear", MOST_RUNS)),
        ([0.8, 1.0], ("unclear", MOST_RUNS)),
    ],
)
def test_time(ratios, expected):
    assert settle(itertools.cycle(ratios)) == expected


@pytest.mark.parametrize(
    ("ratio", "memory", "expected"),
    [
        (1.0, (100 * MIB, 130 * MIB), "MORE MEMORY"),
        (0.5, (100 * MIB, 130 * MIB), "MORE MEMORY"),
        (1.0, (0, 5 * MIB), "MORE MEMORY"),
        (1.0, (100 * MIB, 115 * MIB), "same"),
        (1.0, (0, 3 * MIB), "same"),
        (1.0, (100 * MIB, 10 * MIB), "same"),
        (1.0, (None, None), "same"),
    ],
)
def test_memory(ratio, memory, expected):
    assert settle(itertools.repeat(ratio), memory)[0] == expected


@pytest.mark.parametrize(("slowdown", "least", "most"), [(1.0, 0, 0), (1.15, 0.97, 1)])
def test_share_of_alarms_under_noise(slowdown, least, most):
    """Runs differ by 3%, and one in fifty by far more."""
    rng, shape = np.random.default_rng(0), (3000, MOST_RUNS)
    noise = rng.normal(0, np.where(rng.random(shape) < 0.02, 0.2, 0.03))
    found = Counter(settle(ratios)[0] for ratios in (slowdown * np.exp(noise)).tolist())
    assert least <= found["SLOWER"] / len(noise) <= most
