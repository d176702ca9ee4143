"""A reader for the part of Universal Binary JSON (ubjson.org, draft 12) that XGBoost writes."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_NUMBERS = {
    ord(marker): struct.Struct(">" + code)
    for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)
}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_WIDTH = np.array([_NUMBERS[byte].size if byte in _NUMBERS else 0 for byte in range(256)])
_MAX_NESTING = 32


class Joined(NamedTuple):
    """One array field of many objects, end to end, and the length of each object's part."""

    values: NDArray[Any]
    sizes: NDArray[np.int64]

    @classmethod
    def of(cls, parts: Sequence[Any]) -> "Joined":
        """Join lists or arrays of numbers."""
        filled = [part for part in parts if len(part)]
        values = np.concatenate(filled) if filled else np.zeros(0, np.int64)
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise ValueError("an array holds something other than numbers")
        return cls(values, np.array([len(part) for part in parts], np.int64))


def join_fields(objects: Sequence[dict[str, Any]], fields: Sequence[str]) -> dict[str, Joined]:
    """Join those of the fields that any of the objects has."""
    present = [field for field in fields if any(field in one for one in objects)]
    return {field: Joined.of([one.get(field, ()) for one in objects]) for field in present}


def loads(data: bytes, bulk_key: str, fields: Sequence[str]) -> Any:
    """Decode a document; the list of objects under `bulk_key` becomes `join_fields` of it."""
    reader = _Reader(data, bulk_key, fields)
    try:
        document = reader.value(0)
    except (IndexError, struct.error):
        raise ValueError("the file ends early") from None
    if reader.at != len(data):
        raise ValueError("there are stray bytes after the model")
    return document


class _Reader:
    def __init__(self, data: bytes, bulk_key: str, fields: Sequence[str]) -> None:
        self.data, self.bulk_key, self.fields = data, bulk_key, fields
        self.at = 0

    def skips(self, marker: bytes) -> bool:
        found = self.data.startswith(marker, self.at)
        self.at += found * len(marker)
        return found

    def number(self) -> Any:
        form = _NUMBERS.get(self.data[self.at])
        if form is None:
            raise ValueError(f"unexpected byte at offset {self.at}")
        self.at += 1 + form.size
        return form.unpack_from(self.data, self.at - form.size)[0]

    def count(self, item_size: int = 1) -> int:
        count = self.number()
        if not isinstance(count, int) or not 0 <= count * item_size <= len(self.data) - self.at:
            raise ValueError("the file ends early")
        return count

    def text(self) -> str:
        size = self.count()
        self.at += size
        return self.data[self.at - size : self.at].decode()

    def value(self, depth: int) -> Any:
        if depth > _MAX_NESTING:
            raise ValueError("the nesting is too deep")
        marker = self.data[self.at]
        if marker in _CONSTANTS:
            self.at += 1
            return _CONSTANTS[marker]
        if self.skips(b"S"):
            return self.text()
        if self.skips(b"["):
            return self.array(depth + 1)
        if not self.skips(b"{"):
            return self.number()
        members = {}
        while not self.skips(b"}"):
            key = self.text()
            members[key] = self.bulk(depth + 1) if key == self.bulk_key else self.value(depth + 1)
        return members

    def array(self, depth: int) -> Any:
        if self.skips(b"#"):
            return [self.value(depth) for _ in range(self.count())]
        if self.skips(b"$"):
            form = _NUMBERS.get(self.data[self.at])
            self.at += 1
            if form is None or not self.skips(b"#"):
                raise ValueError(f"unexpected byte at offset {self.at}")
            count = self.count(form.size)
            self.at += count * form.size
            return np.frombuffer(self.data, form.format, count, self.at - count * form.size)
        items = []
        while not self.skips(b"]"):
            items.append(self.value(depth))
        return items

    def bulk(self, depth: int) -> Any:
        start = self.at
        if self.skips(b"[#"):
            try:
                count = self.count()
                joined, self.at = _LockStep(self.data, self.at, count, self.fields).read()
                return joined
            except (_IrregularError, IndexError):
                self.at = start
        objects = self.value(depth)
        return join_fields(objects, self.fields) if isinstance(objects, list) else objects


class _IrregularError(Exception):
    """The objects differ in layout, so they must be read one at a time."""


class _LockStep:
    """Reads many objects of one layout side by side, with a cursor in each.

    The starts are guessed by searching for the first object's opening bytes. The guess is
    proved when every object ends just where the next one starts.
    """

    def __init__(self, data: bytes, start: int, count: int, fields: Sequence[str]) -> None:
        self.data, self.fields = data, fields
        self.bytes = np.frombuffer(data, np.uint8)
        if not count or not data.startswith(b"{L", start):
            raise _IrregularError
        opening = data[start : start + 10 + data[start + 9]]
        starts = [start]
        while len(starts) < count and starts[-1] >= 0:
            starts.append(data.find(opening, starts[-1] + 1))
        if starts[-1] < 0:
            raise _IrregularError
        self.starts = self.at = np.array(starts)
        self.joined: dict[str, Joined] = {}

    def read(self) -> tuple[dict[str, Joined], int]:
        self.expect(1)
        self.members(nested=False)
        if (self.at[:-1] != self.starts[1:]).any():
            raise _IrregularError
        return self.joined, int(self.at[-1])

    def take(self, size: int) -> NDArray[np.uint8]:
        taken: NDArray[np.uint8] = self.bytes[self.at[:, None] + np.arange(size)]
        self.at = self.at + size
        return taken

    def expect(self, size: int) -> bytes:
        """Step over bytes that must be the same in every object."""
        taken = self.take(size).tobytes()
        if taken != taken[:size] * len(self.at):
            raise _IrregularError
        return taken[:size]

    def payload(self, item_size: int) -> NDArray[np.int64]:
        """Step over a 64-bit count and that many items; return the counts."""
        counts = self.take(8).view(">i8")[:, 0].astype(np.int64)
        if counts.view(np.uint64).max() > len(self.data):
            raise _IrregularError
        self.at = self.at + counts * item_size
        return counts

    def members(self, nested: bool) -> None:
        while self.data.startswith(b"L\0\0\0\0\0\0\0", self.at[0]):
            key = self.expect(9 + self.data[self.at[0] + 8])[9:].decode(errors="replace")
            head = self.data[self.at[0] : self.at[0] + 5]
            if head[:2] == b"[$" and head[3:] == b"#L" and head[2] in _NUMBERS and not nested:
                self.typed_array(key, _NUMBERS[self.expect(5)[2]])
            elif key in self.fields:
                raise _IrregularError
            elif head[:2] == b"SL":
                self.expect(2)
                self.payload(1)
            elif head[:1] == b"{" and not nested:
                self.expect(1)
                self.members(nested=True)
            else:
                widths = _WIDTH[self.bytes[self.at]]
                if not widths.all():
                    raise _IrregularError
                self.at = self.at + 1 + widths
        if self.expect(1) != b"}":
            raise _IrregularError

    def typed_array(self, key: str, form: struct.Struct) -> None:
        begins = self.at + 8
        counts = self.payload(form.size)
        if (self.at[:-1] > self.starts[1:]).any() or self.at[-1] > len(self.data):
            raise _IrregularError
        if key in self.fields:
            data, spans = self.data, zip(begins.tolist(), self.at.tolist(), strict=True)
            joined = b"".join([data[begin:end] for begin, end in spans])
            self.joined[key] = Joined(np.frombuffer(joined, form.format), counts)
