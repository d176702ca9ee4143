"""Requests for model outputs, and their packing into batches."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MOST_BATCH_BYTES = 128 * 2**20
# A batch this small stays in the cache, and its rows still hide the model's cost per call.
_GOOD_BATCH_BYTES = 8 * 2**20
_GOOD_BATCH_ROWS = 8192
WAVE_ROWS = 2**19


class Query(NamedTuple):
    """Coalitions to evaluate for one explained row, in each of some parts of its game.

    The answer has the shape ``(sides, coalitions, parts, outputs)``. With `members`, column c of
    `coalitions` stands for the player ``members[part, c]``, and a second side holds the
    complements. Without, the columns are all the players and there is one side.
    """

    row: int
    parts: Indices
    coalitions: Bools
    members: Indices | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of sides, coalitions and parts."""
        return 1 if self.members is None else 2, len(self.coalitions), len(self.parts)

    @property
    def size(self) -> int:
        """The product of `shape`."""
        return (1 if self.members is None else 2) * len(self.coalitions) * len(self.parts)

    def piece(self, coalitions: slice, parts: slice) -> Query:
        """Return the query for some of the coalitions and parts."""
        members = None if self.members is None else self.members[parts]
        return Query(self.row, self.parts[parts], self.coalitions[coalitions], members)

    def positions(self, n_players: int) -> Indices:
        """Return each player's column, (parts, players); one past the last if it has none."""
        count, width = len(self.parts), self.coalitions.shape[1]
        if self.members is None:
            return np.broadcast_to(np.arange(width), (count, width))
        positions = np.full((count, n_players), width)
        positions[np.arange(count)[:, None], self.members] = np.arange(width)
        return positions

    def padded_coalitions(self, dtype: Any = bool) -> NDArray[Any]:
        """Return the coalitions and one more column, of zeros, for `positions` to index."""
        padded = np.zeros((len(self.coalitions), self.coalitions.shape[1] + 1), dtype)
        padded[:, :-1] = self.coalitions
        return padded

    def masks(self, n_players: int) -> Bools:
        """Return which players are present, as (sides, coalitions, parts, players)."""
        present = self.padded_coalitions().take(self.positions(n_players), axis=1)
        return present[None] if self.members is None else np.stack([present, ~present])


T = TypeVar("T")
# Work that yields queries, is sent their answers, and returns a result. Written so, the logic
# stays that of one row while the model's batches span many.
Task: TypeAlias = Generator[list[Query], list[Floats], T]


def run_together(
    tasks: Iterable[Task[T]], evaluate: Callable[[list[Query]], list[Floats]], rows: int
) -> Iterator[tuple[int, T]]:
    """Yield each task's position and result, running as many at once as fill `rows`."""
    fresh = ((index, task, None) for index, task in enumerate(tasks))
    answered: list[tuple[int, Task[T], Any]] = []
    while True:
        waiting, size = [], 0
        while entry := (answered.pop() if answered else next(fresh, None) if size < rows else None):
            index, task, answers = entry
            try:
                queries = task.send(answers)  # type: ignore[arg-type]
            except StopIteration as finished:
                yield index, finished.value
                continue
            waiting.append((index, task, queries))
            size += sum(query.size for query in queries)
        if not waiting:
            return
        outputs = iter(evaluate([query for _, _, queries in waiting for query in queries]))
        answered = [(index, task, [next(outputs) for _ in asked]) for index, task, asked in waiting]


def waves(items: Iterable[tuple[Query, T]]) -> Iterator[list[tuple[Query, T]]]:
    """Group queries, each with a note, so that few answers are in memory at once."""
    wave: list[tuple[Query, T]] = []
    size = 0
    for item in items:
        wave.append(item)
        size += item[0].size
        if size >= WAVE_ROWS:
            yield wave
            wave, size = [], 0
    if wave:
        yield wave


class Mixer(Protocol):
    """Builds the model's input."""

    copies: int  # consecutive model rows whose mean is one answer
    row_bytes: int

    def differing_columns(self, row: int, parts: Indices) -> Bools:
        """Return (parts, columns): False where it cannot matter whether the column is present."""

    def build(self, queries: Sequence[Query]) -> Any:
        """Return the rows of all the queries, each in the order of its answer."""


def batch_rows(row_bytes: int, batch_size: int | None) -> int:
    """Return how many rows the model gets at once."""
    wanted = batch_size or max(_GOOD_BATCH_BYTES // row_bytes, _GOOD_BATCH_ROWS)
    return max(1, min(wanted, MOST_BATCH_BYTES // row_bytes))


def answer(
    queries: Sequence[Query], mixer: Mixer, predict: Callable[[Any, int], Floats], rows: int
) -> list[Floats]:
    """Evaluate the queries, with at most `rows` rows (or one pair) in each call of the model."""
    answers: list[Any] = [None] * len(queries)
    for batch in _batches(queries, max(1, rows // mixer.copies)):
        pieces = [piece for _, _, piece in batch]
        total = sum(piece.size for piece in pieces)
        outputs = predict(mixer.build(pieces), total * mixer.copies)
        if mixer.copies > 1:
            outputs = outputs.reshape(total, mixer.copies, -1).mean(axis=1)
        start = 0
        for index, place, piece in batch:
            block = outputs[start : (start := start + piece.size)].reshape(*piece.shape, -1)
            if place is None:
                answers[index] = block
                continue
            if answers[index] is None:
                answers[index] = np.empty((*queries[index].shape, block.shape[-1]))
            answers[index][place] = block
    return answers


Piece = tuple[int, tuple[slice, slice, slice] | None, Query]


def _batches(queries: Sequence[Query], limit: int) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    used = 0
    for index, query in enumerate(queries):
        for place, piece in _split(query, limit):
            if batch and used + piece.size > limit:
                yield batch
                batch, used = [], 0
            batch.append((index, place, piece))
            used += piece.size
    if batch:
        yield batch


def _split(query: Query, limit: int) -> Iterator[tuple[tuple[slice, slice, slice] | None, Query]]:
    if query.size <= limit:
        yield None, query
        return
    sides, n_coalitions, n_parts = query.shape
    part_step = min(n_parts, max(1, limit // sides))
    step = max(1, limit // (sides * part_step))
    for first_part in range(0, n_parts, part_step):
        for first in range(0, n_coalitions, step):
            coalitions, parts = (
                slice(first, first + step),
                slice(first_part, first_part + part_step),
            )
            yield (slice(None), coalitions, parts), query.piece(coalitions, parts)
