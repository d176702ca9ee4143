"""The array that a call fills, and the runs of rows that fill it."""

import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pyshap._errors import DimensionError
from pyshap._progress import Progress
from pyshap._trees.games import Errors, Floats, Game, Request
from pyshap._trees.setting import CHUNK_CELLS

_ALWAYS_FITS = 2**28
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_bytes() -> int:
    """Return the memory of the machine, or of its container."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdecimal() else total


def allocate(shape: tuple[int, ...], out: Any = None) -> Floats:
    """Return `out` if it suits a result of this shape, or a new array if that fits in memory."""
    if out is None:
        size = 8 * math.prod(shape)
        if size > _ALWAYS_FITS and size > (memory := memory_bytes()):
            raise MemoryError(
                f"The result has the shape {shape} and takes {size / 1e9:,.1f} GB, but the memory "
                f"is {memory / 1e9:,.1f} GB. Explain the rows in batches, or pass a memory map: "
                f"out=numpy.lib.format.open_memmap(path, 'w+', float, {shape})."
            )
        return np.empty(shape)
    if not isinstance(out, np.ndarray) or out.dtype != np.float64 or not out.flags.carray:
        raise TypeError("out must be a writable float64 numpy array in C order.")
    if out.shape != shape:
        raise DimensionError(f"out has the shape {out.shape}, but the result has {shape}.")
    return out


def fill(
    game: Game,
    request: Request,
    out: Floats,
    arrange: Callable[[Floats, float], Floats] | None,
    *,
    keep_errors: bool,
    silent: bool,
) -> Errors | None:
    """Explain the rows in runs that are small enough for their copies not to count.

    `arrange(values, sign)` turns the game's layout into that of `out`, where they differ; `sign`
    is that of a mirrored class.
    """
    rows, forest = request.rows, game.setting.forest
    if rows.n_rows == 1 and arrange is None:  # serving: skip microseconds of bookkeeping
        return game.explain(request, out)
    axes = [game.setting.n_players] * (out.ndim - 2)
    shape = (*axes, len(game.expected))
    plain = type(game) is Game and arrange is None
    cells = max(forest.n_columns, rows.n_columns, 1 if plain else out[:1].size, 1)
    step = max(1, CHUNK_CELLS // cells)
    errors = None
    with Progress(rows.n_rows, silent=silent) as progress:
        for first in range(0, rows.n_rows, step):
            span = slice(first, min(first + step, rows.n_rows))
            part = request._replace(
                rows=rows if rows.n_rows <= step else rows.rows(span),
                labels=None if request.labels is None else request.labels[span],
                on_progress=partial(_report, progress, span),
            )
            values = out[span] if arrange is None else np.empty((span.stop - first, *shape))
            found = game.explain(part, values)
            if arrange is not None:
                out[span] = arrange(values, -1)
            if found is not None and keep_errors:
                errors = errors or Errors(allocate(out.shape), np.empty(len(out), np.bool_))
                errors.std[span] = found.std if arrange is None else arrange(found.std, 1)
                errors.converged[span] = found.converged
            progress.update(span.stop)
    return errors


def _report(progress: Progress, span: slice, done: float) -> None:
    progress.update(span.start + int(done * (span.stop - span.start)))
