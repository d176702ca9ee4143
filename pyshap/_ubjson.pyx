"""A reader for the part of Universal Binary JSON (ubjson.org, draft 12) that XGBoost writes."""

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    MAX_NESTING = 32

cdef dict TYPES = {
    ord(marker): np.dtype(">" + code) for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)
}
cdef dict CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}


def loads(bytes data not None, str bulk_key not None):
    """Decode a document. The list of objects under `bulk_key` becomes `Columns` if it can."""
    cdef Reader reader = Reader(data, bulk_key)
    document = reader.value(0)
    if reader.at != len(data):
        raise ValueError("there are stray bytes after the model")
    return document


@cython.final
cdef class Columns:
    """The typed arrays of many objects, by key. An array object for each would cost far more."""

    cdef bytes data
    cdef Py_ssize_t n_objects
    cdef dict spans  # key: the arrays' type, and each object's first byte and number of items

    def __len__(self):
        return self.n_objects

    def __contains__(self, key):
        return key in self.spans

    def join(self, str key not None):
        """Return the objects' arrays end to end, and the length of each."""
        kind, starts, counts = self.spans[key]
        sizes = np.array(counts, np.int64)
        values = np.empty(sum(counts), kind)
        cdef uint8_t[::1] out = values.view(np.uint8)
        cdef const char* source = self.data
        cdef Py_ssize_t start, count, width = kind.itemsize, filled = 0
        for start, count in zip(starts, counts):
            memcpy(&out[0] + filled, source + start, count * width)
            filled += count * width
        if not kind.isnative:
            values = values.byteswap(inplace=True).view(kind.newbyteorder("="))
        return values, sizes


@cython.final
@cython.internal
cdef class Reader:
    cdef bytes data
    cdef str bulk_key
    cdef const uint8_t* start
    cdef Py_ssize_t at, length

    def __cinit__(self, bytes data, str bulk_key):
        self.data, self.bulk_key = data, bulk_key
        self.start, self.length = data, len(data)

    cdef const uint8_t* take(self, int64_t count, Py_ssize_t width=1) except NULL:
        """Step over items, and return where they start. Every read passes through here."""
        if not 0 <= count <= self.length or count * width > self.length - self.at:
            raise ValueError("the file ends early")
        self.at += count * width
        return self.start + self.at - count * width

    cdef int skips(self, char marker) except -1:
        cdef bint found = self.take(1)[0] == marker
        self.at -= not found
        return found

    cdef int64_t big_endian(self, int width) except? -1:
        cdef const uint8_t* digits = self.take(width)
        cdef unsigned long long number = 0
        cdef int i
        for i in range(width):
            number = number << 8 | digits[i]
        return <int64_t>number

    cdef int64_t integer(self) except? -1:
        cdef uint8_t marker = self.take(1)[0]
        if marker == c"L":
            return self.big_endian(8)
        if marker == c"l":
            return <int32_t>self.big_endian(4)
        if marker == c"I":
            return <int16_t>self.big_endian(2)
        if marker == c"i":
            return <int8_t>self.big_endian(1)
        if marker == c"U":
            return self.big_endian(1)
        raise ValueError(f"unexpected byte at offset {self.at - 1}")

    cdef str text(self):
        cdef int64_t size = self.integer()
        return (<const char*>self.take(size))[:size].decode("utf-8")

    cdef value(self, int depth):
        if depth > MAX_NESTING:
            raise ValueError("the nesting is too deep")
        cdef uint8_t marker = self.take(1)[0]
        if marker == c"S":
            return self.text()
        if marker == c"[":
            return self.array(depth + 1)
        if marker == c"{":
            members = {}
            while not self.skips(c"}"):
                key = self.text()
                is_bulk = key == self.bulk_key
                members[key] = self.bulk(depth + 1) if is_bulk else self.value(depth + 1)
            return members
        if marker in b"dD":
            kind = TYPES[marker]
            start = self.take(kind.itemsize) - self.start
            return np.frombuffer(self.data, kind, 1, start).item()
        if marker in b"ZTF":
            return CONSTANTS[marker]
        self.at -= 1
        return self.integer()

    cdef array(self, int depth):
        if self.skips(c"#"):
            return [self.value(depth) for _ in range(self.count())]
        if self.skips(c"$"):
            kind, start, count = self.typed_array()
            return np.frombuffer(self.data, kind, count, start)
        items = []
        while not self.skips(c"]"):
            items.append(self.value(depth))
        return items

    cdef int64_t count(self) except -1:
        cdef int64_t count = self.integer()
        self.at = self.take(count) - self.start  # each item has a byte at least
        return count

    cdef tuple typed_array(self):
        """Step over what follows "[$"; return the type, the first byte and the number of items."""
        kind = TYPES.get(self.take(1)[0])
        if kind is None or not self.skips(c"#"):
            raise ValueError(f"unexpected byte at offset {self.at}")
        cdef int64_t count = self.integer()
        return kind, self.take(count, kind.itemsize) - self.start, count

    cdef bulk(self, int depth):
        cdef Py_ssize_t start = self.at
        cdef Columns columns = Columns()
        columns.data, columns.spans = self.data, {}
        if self.skips(c"[") and self.skips(c"#") and self.fill(columns, depth + 1):
            return columns
        self.at = start
        self.bulk_key = None  # nested lists must not be read twice at each level
        return self.value(depth)

    cdef int fill(self, Columns columns, int depth) except -1:
        """Tell whether all items are objects with the same typed arrays, and no other arrays."""
        cdef Py_ssize_t index
        cdef list starts, counts
        columns.n_objects = self.count()
        for index in range(columns.n_objects):
            if not self.skips(c"{"):
                return False
            while not self.skips(c"}"):
                key = self.text()
                if not self.skips(c"["):
                    self.value(depth)
                    continue
                if not self.skips(c"$"):
                    return False
                kind, start, count = self.typed_array()
                if key not in columns.spans:
                    columns.spans[key] = kind, [], []
                first_kind, starts, counts = columns.spans[key]
                if first_kind is not kind or len(starts) != index:
                    return False
                starts.append(start)
                counts.append(count)
        return all([len(own[1]) == columns.n_objects for own in columns.spans.values()])
