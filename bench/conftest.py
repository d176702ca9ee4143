"""Gives every case its peak memory, and lets compare.py do the timing."""

import os
from functools import partial

import lockstep
import pytest
from peak_memory import mebibytes, peak_bytes
from pytest_benchmark.fixture import BenchmarkFixture

PEAKS = pytest.StashKey[dict]()


class MeasuringFixture(BenchmarkFixture):
    """Hands the timed call to `self.afterwards`, once pytest-benchmark has finished with it."""

    def __call__(self, function, /, *args, **kwargs):
        result = super().__call__(function, *args, **kwargs)
        self.afterwards(partial(function, *args, **kwargs))
        return result

    def pedantic(self, target, args=(), kwargs=None, *, rounds=1, warmup_rounds=0, iterations=1):
        """As in pytest-benchmark, without `setup`: a case must bear being called again."""
        counts = {"rounds": rounds, "warmup_rounds": warmup_rounds, "iterations": iterations}
        result = super().pedantic(target, args, kwargs, **counts)
        self.afterwards(partial(target, *args, **(kwargs or {})))
        return result


def pytest_configure(config):
    config.stash[PEAKS] = {}
    if lockstep.CHANNEL in os.environ:
        config.pluginmanager.register(lockstep.Follower(), "follower")


@pytest.fixture
def benchmark(benchmark, request):
    def record_peak(call):
        if benchmark.enabled:
            peak = benchmark.extra_info["peak_bytes"] = peak_bytes(call)
            request.config.stash[PEAKS][request.node.nodeid] = peak

    follower = request.config.pluginmanager.get_plugin("follower")
    benchmark.__class__ = MeasuringFixture  # pytest-benchmark refuses a wrapper
    benchmark.afterwards = follower.serve if follower else record_peak
    return benchmark


def pytest_terminal_summary(terminalreporter, config):
    if peaks := config.stash[PEAKS]:
        terminalreporter.write_sep("-", "peak memory (MiB)")
        for case, peak in peaks.items():
            terminalreporter.write_line(f"{mebibytes(peak):>8}  {case}")
