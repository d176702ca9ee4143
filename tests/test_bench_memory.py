"""The benchmarks' peak memory, against allocations of known size."""

import mmap
import subprocess
import sys

import pytest

pytest.importorskip("psutil")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the counters are Linux's")

from peak_memory import peak_bytes  # noqa: E402

MIB = 2**20


def touch(size):
    with mmap.mmap(-1, size) as pages:  # unseen by tracemalloc, and freed before the call ends
        for start in range(0, size, mmap.PAGESIZE):
            pages[start] = 1


def test_each_call_has_its_own_peak():
    for size in (60 * MIB, 20 * MIB):
        assert peak_bytes(lambda size=size: touch(size)) == pytest.approx(size, abs=5 * MIB)


def test_a_child_counts_without_its_parent():
    program = f"import time; kept = b'x' * {40 * MIB}; time.sleep(0.5)"
    peak = peak_bytes(lambda: subprocess.run([sys.executable, "-S", "-c", program], check=True))
    assert 40 * MIB < peak < 60 * MIB
