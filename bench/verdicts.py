"""When a difference between two revisions is more than noise.

A process can be a few percent slow all its life, by where its pages happen to lie, so longer
timing in it settles nothing. Each run is therefore a new pair of processes and casts one vote,
and a case runs until one side leads by enough: Wald's sequential test, on signs.
"""

from typing import NamedTuple

TOLERANCE = 0.07  # midway to the 15% that must be caught
MEMORY_TOLERANCE, MEMORY_FLOOR = 0.2, 4 << 20
LEAD_TO_CONFIRM, LEAD_TO_CLEAR, MOST_RUNS = 4, 2, 10
FAILURES = ("SLOWER", "MORE MEMORY", "FAILS")


class Run(NamedTuple):
    """One case in one pair of processes."""

    ratio: float  # new time over old: the median of their turns
    old_seconds: float
    new_seconds: float
    old_bytes: int | None
    new_bytes: int | None


def verdict(runs):
    """Return what the runs of a case show, or None if it needs another."""
    if len(runs) == 1 and not any(_votes(runs[0], 0.5).values()):
        return "same"  # most cases end here, far from any limit
    votes = [_votes(run) for run in runs]
    slower, larger, faster = (
        sum(1 if vote[finding] else -1 for vote in votes) for finding in ("time", "memory", "gain")
    )
    if slower >= LEAD_TO_CONFIRM:
        return "SLOWER"
    if larger >= LEAD_TO_CONFIRM:
        return "MORE MEMORY"
    if max(slower, larger) <= -LEAD_TO_CLEAR:
        if faster >= LEAD_TO_CONFIRM:
            return "faster"
        if faster <= -LEAD_TO_CLEAR:
            return "same"
    return "unclear" if len(runs) >= MOST_RUNS else None


def _votes(run, share=1.0):
    """Tell which limits the run is past, with that share of each tolerance."""
    limit = 1 + share * TOLERANCE
    old, new = run.old_bytes or 0, run.new_bytes or 0
    return {
        "time": run.ratio > limit,
        "memory": new - old > share * max(MEMORY_TOLERANCE * old, MEMORY_FLOOR),
        "gain": run.ratio < 1 / limit,
    }
