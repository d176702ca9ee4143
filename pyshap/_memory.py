"""Refusing a result that the machine cannot hold, before any work is done."""

import math
import os
from pathlib import Path

_ALWAYS_FITS = 2**28
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_fits(shape: tuple[int, ...], *, takes_out: bool = False) -> None:
    """Raise MemoryError if float64 numbers of this shape exceed the memory."""
    size = 8 * math.prod(shape)
    if size > _ALWAYS_FITS and size > (memory := _memory_bytes()):
        mapping = f", or pass out=numpy.lib.format.open_memmap(path, 'w+', float, {shape})"
        raise MemoryError(
            f"The result has the shape {shape} and takes {size / 1e9:,.1f} GB, but the memory "
            f"is {memory / 1e9:,.1f} GB. Explain the rows in batches{mapping * takes_out}."
        )


def _memory_bytes() -> int:
    """Return the memory of the machine, or of its container."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdecimal() else total
