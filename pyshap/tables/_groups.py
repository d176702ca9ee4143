"""The ``groups=`` option: several input columns that act as one player."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pyshap.tables._names import quote

Groups: TypeAlias = Mapping[str, Iterable[str | int] | str | int] | Sequence[Iterable[str | int]]


def resolve_groups(
    groups: Groups | None, names: Sequence[str] | None, n_columns: int
) -> tuple[NDArray[np.int32], list[str]]:
    """Return the player of each input column, and the name of each player.

    Parameters
    ----------
    groups : mapping of name to columns, sequence of lists of columns, or None
        A column is given by name or position. A column in no group is a player of its own.
        Players are ordered by their first column; an unnamed group is called "a + b".
    names : sequence of str or None
        The names of the input columns; "Feature 0" and so on where there are none.
    n_columns : int
    """
    labels = tuple(names) if names is not None else tuple(f"Feature {j}" for j in range(n_columns))
    if groups is None:
        return np.arange(n_columns, dtype=np.int32), list(labels)
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise TypeError("groups must be a dict of name to columns, or a list of lists of columns.")
    named = groups.items() if isinstance(groups, Mapping) else ((None, group) for group in groups)
    leader = np.arange(n_columns)
    title: dict[int, str] = {}
    taken: set[int] = set()
    for name, group in named:
        members = _positions(group, labels)
        for j in members:
            if j in taken:
                raise ValueError(f"Column {labels[j]!r} is listed more than once in groups.")
            taken.add(j)
        leader[members] = min(members)
        title[min(members)] = " + ".join(labels[j] for j in members) if name is None else str(name)
    leaders, players = np.unique(leader, return_inverse=True)
    player_names = [title.get(j, labels[j]) for j in leaders.tolist()]
    alone = {label for j, label in enumerate(labels) if j not in taken}
    if clashes := sorted(alone.intersection(title.values())):
        raise ValueError(
            f"The group {clashes[0]!r} has the name of a column outside it. Rename it."
        )
    return players.astype(np.int32), player_names


def _positions(group: Any, labels: tuple[str, ...]) -> list[int]:
    members = [group] if isinstance(group, str) or not isinstance(group, Iterable) else list(group)
    if not members:
        raise ValueError("A group in groups has no columns.")
    return [_position(member, labels) for member in members]


def _position(member: Any, labels: tuple[str, ...]) -> int:
    if isinstance(member, (int, np.integer)) and not isinstance(member, bool):
        if not 0 <= member < len(labels):
            raise ValueError(f"groups lists column {member}, but there are {len(labels)} columns.")
        return int(member)
    if not isinstance(member, str):
        raise TypeError(f"groups must list columns by name or position, not {member!r}.")
    # A LightGBM model holds "hours_per_week" for the user's "hours per week".
    for spelling in (member, member.replace(" ", "_")):
        if labels.count(spelling) == 1:
            return labels.index(spelling)
    if member in labels:
        raise ValueError(f"More than one column is named {member!r}; give its position in groups.")
    raise ValueError(f"groups lists {member!r}, which is not among the columns {quote(labels)}.")
