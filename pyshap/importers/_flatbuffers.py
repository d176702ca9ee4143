"""A reader of FlatBuffers tables whose layout the caller knows. Every access is bounds-checked."""

import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class FlatTable:
    """One table. Fields go by their position in the schema, and absent ones have defaults."""

    def __init__(
        self, buffer: memoryview, pointer: int = 0, budget: list[int] | None = None
    ) -> None:
        # Tables may share their parts, so a small file could otherwise unfold into a huge model.
        self._buffer, self._budget = buffer, budget or [64 * len(buffer)]
        self._at = pointer + self._unpack("<I", pointer)
        layout = self._at - self._unpack("<i", self._at)
        self._offsets = self._items("<u2", layout + 4, self._unpack("<H", layout) // 2 - 2).tolist()

    def _unpack(self, form: str, at: int) -> Any:
        if not 0 <= at <= len(self._buffer) - struct.calcsize(form):
            raise ValueError("an offset points outside the file")
        return struct.unpack_from(form, self._buffer, at)[0]

    def _items(self, dtype: DTypeLike, at: int, count: int) -> NDArray[Any]:
        items = np.frombuffer(self._buffer, dtype, max(count, 0), at)
        self._budget[0] -= items.nbytes + 8
        if self._budget[0] < 0:
            raise ValueError("its parts overlap")
        return items

    def _place(self, field: int) -> int | None:
        offset = self._offsets[field] if field < len(self._offsets) else 0
        return self._at + offset if offset else None

    def _vector(self, field: int) -> tuple[int, int]:
        """Return where a vector's items start, and their number."""
        if (at := self._place(field)) is None:
            return 0, 0
        at += self._unpack("<I", at)
        return at + 4, self._unpack("<I", at)

    def number(self, field: int, form: str, default: float = 0) -> Any:
        """Return a scalar in the given `struct` format."""
        at = self._place(field)
        return default if at is None else self._unpack(form, at)

    def array(self, field: int, dtype: DTypeLike) -> NDArray[Any]:
        """Return a vector of scalars or structs, without copying it."""
        return self._items(dtype, *self._vector(field))

    def text(self, field: int) -> str:
        """Return a string."""
        return self.array(field, np.uint8).tobytes().decode(errors="replace")

    def table(self, field: int) -> "FlatTable":
        """Return a table that must be there."""
        if (at := self._place(field)) is None:
            raise ValueError("a part of it is absent")
        return FlatTable(self._buffer, at, self._budget)

    def tables(self, field: int) -> list["FlatTable"]:
        """Return a vector of tables."""
        start, count = self._vector(field)
        return [FlatTable(self._buffer, start + 4 * index, self._budget) for index in range(count)]
