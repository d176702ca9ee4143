"""The peak memory of one call, from Linux's own counters, so that native allocations count."""

import contextlib
import ctypes
import gc
import re
import sys
import threading
from pathlib import Path

import psutil


def peak_bytes(call):
    """Return how far `call` raises resident memory, its child processes included.

    Other systems than Linux cannot reset a process's peak; there the result is None.
    """
    if sys.platform != "linux":
        return None
    with _watching_children() as children:
        gc.collect()
        # Else the call reuses, unseen, pages that earlier calls freed. Only glibc keeps many.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak; see proc(5)
        before = _high_water("self")
        call()
        own = max(_high_water("self") - before, 0)
    return own + max(children.values(), default=0)


def mebibytes(size):
    return "-" if size is None else f"{size / 2**20:.1f}"


def _high_water(process):
    found = re.search(rb"VmHWM:\s*(\d+) kB", Path(f"/proc/{process}/status").read_bytes())
    if found is None:
        raise ProcessLookupError(process)  # it has ended
    return 1024 * int(found[1])


@contextlib.contextmanager
def _watching_children():
    """Yield the peak of each new child. `getrusage` would charge it with its parent's memory."""
    me, peaks, stop = psutil.Process(), {}, threading.Event()
    earlier = set(me.children())

    def watch():
        while not stop.wait(0.002):
            for child in set(me.children()) - earlier:
                with contextlib.suppress(OSError):
                    # The last reading stands: until `exec`, a child shows its parent's peak.
                    peaks[child.pid] = _high_water(child.pid)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        stop.set()
        watcher.join()
