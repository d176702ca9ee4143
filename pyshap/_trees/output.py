"""The array that a call fills, and the runs of rows that fill it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pyshap._memory import check_fits
from pyshap._progress import Progress
from pyshap._trees.games import Errors, Floats, Game, Request
from pyshap._trees.setting import CHUNK_CELLS


def allocate(shape: tuple[int, ...]) -> Floats:
    """Return an array for a result, if that fits in memory."""
    check_fits(shape, takes_out=True)
    return np.empty(shape)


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
