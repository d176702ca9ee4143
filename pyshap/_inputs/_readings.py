"""The search for other columns that LightGBM's lists of levels could belong to.

A reading deals the lists out to columns, in order. The other columns hold plain numbers.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

IMPOSSIBLE = 2**62  # misfits


def has_other_reading(
    columns: Iterable[int],
    assumed: Sequence[int],
    read: Callable[[int, int | None], tuple[int, Any]],
) -> bool:
    """Tell whether a reading fits as well as the assumed columns do, yet has another outcome.

    ``read(column, which)`` gives the number of misfits and the outcome, if the column has that
    list or none.
    """
    list_of = {column: which for which, column in enumerate(assumed)}
    own = {column: read(column, list_of.get(column)) for column in sorted(columns)}
    limit = min(sum(misfits for misfits, _ in own.values()), IMPOSSIBLE - 1)
    fewest = {(0, False): 0}  # by how many lists are dealt out, and whether an outcome differs
    for column, usual in own.items():
        before, fewest = fewest, {}
        for (count, differs), so_far in before.items():
            for which in (None, count) if count < len(assumed) else (None,):
                misfits, outcome = usual if which == list_of.get(column) else read(column, which)
                state = count + (which is not None), differs or outcome != usual[1]
                if so_far + misfits <= fewest.get(state, limit):
                    fewest[state] = so_far + misfits
    return (len(assumed), True) in fewest
