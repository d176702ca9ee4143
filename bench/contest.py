"""One workload: the time of pyshap and of each peer, and how far their answers differ.

A runner is a function that builds an explainer and returns its function from rows to values, or
None if it cannot. `first(n)` gives the first n rows, and is not timed.
"""

import math
from functools import partial

import numpy as np
from timing import best_of, capped, within

# Below this many rows, the explainers are built before the clock starts.
FEW_ROWS = 500
# Of the largest value. Some peers compute in float32.
AGREEMENT = 1e-4
# A peer has lost once a call takes this many seconds longer than the fastest peer needs.
SLACK = 1
# From this many rows on, every peer's cost per row is flat.
MANY_ROWS = 100_000


def time_ours(build, first, rows, seconds=0.5):
    """Return the time for all the rows, and the values of the first two."""
    X, explain = first(rows), build()
    time, values = best_of(lambda: (explain if rows < FEW_ROWS else build())(X), seconds)
    return time, np.array(values, ndmin=2)[:2].copy()


def time_peer(build, first, rows, is_flat, limit):
    """Return the same for a peer, or "cannot". A call that takes `limit` seconds ends the process.

    Where the cost per row is flat, that of a few rows is measured and the others' follows.
    """
    explain = build()
    if explain is None:
        return "cannot"

    def measure(run, count, seconds):
        time, values = best_of(partial(within, limit, run, first(count)), seconds, 1)
        return time, np.asarray(values)[:2]

    whole = explain if rows < FEW_ROWS else lambda X: build()(X)
    if not is_flat and rows <= MANY_ROWS:
        return measure(whole, rows, 0.2)
    explain(first(1))  # whatever it prepares on first use
    start, values = measure(whole, 1, 0.2)
    if rows == 1:
        return start, values
    one, count = measure(explain, 1, 0.02)[0], 2 if is_flat else MANY_ROWS
    while True:
        time, values = measure(explain, count, 0.2 if count == rows else 0)
        if count == rows or time - one > max(0.25, one):
            return start + (time - one) * (rows - 1) / (count - 1), values
        count = min(rows, count * min(16, max(2, math.ceil(0.3 / time))))


class Contest:
    """Enters peers one by one. `result` is the row of the race's table."""

    def __init__(self, name, rows, goal, seconds, values):
        self._want = values
        self.result = {"name": name, "rows": rows, "goal": goal, "pyshap": seconds}
        self.result |= {"peers": {}, "differences": {}}

    def enter(self, name, build, first, is_flat, cap):
        """Time a peer in a process of its own, and return what `record` was given."""
        # Until a peer has confirmed the values, even a slow one is needed for that.
        limit = fastest(self.result)[1] + SLACK if is_confirmed(self.result) else cap
        call = partial(time_peer, build, first, self.result["rows"], is_flat, limit)
        self.record(name, outcome := capped(call, cap))
        return outcome

    def record(self, name, outcome):
        """Note a peer's seconds and values, or the reason why it has none."""
        if isinstance(outcome, str):
            self.result["peers"][name] = outcome
        elif outcome[1].size != self._want.size:
            self.result["peers"][name] = "gives another shape"
        else:
            self.result["peers"][name] = outcome[0]
            self.compare(name, outcome[1])

    def compare(self, name, values):
        gap = np.abs(values.reshape(self._want.shape) - self._want).max()
        self.result["differences"][name] = float(gap / np.abs(self._want).max())


def fastest(result):
    """Return the name and the seconds of the fastest peer that gives numbers, or two None."""
    gaps = result["differences"]
    finished = [
        peer for peer in result["peers"].items() if math.isfinite(gaps.get(peer[0], np.nan))
    ]
    return min(finished, key=lambda peer: peer[1], default=(None, None))


def is_confirmed(result):
    return any(gap <= AGREEMENT for gap in result["differences"].values())


def is_disputed(result):
    """Tell whether peers gave answers, and none of them is pyshap's."""
    return bool(result["differences"]) and not is_confirmed(result)
