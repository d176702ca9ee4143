"""The loop that hashes each row's keys, and looks up CatBoost's target statistics."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

# The kinds of element in a key: a level's hash, or whether an input is above a border (with NaN
# counted as below, or as above) or equal to a hash.
cdef enum:
    KIND_LEVEL, KIND_ABOVE, KIND_ABOVE_OR_NAN, KIND_EQUAL
LEVEL, ABOVE, ABOVE_OR_NAN, EQUAL = KIND_LEVEL, KIND_ABOVE, KIND_ABOVE_OR_NAN, KIND_EQUAL

cdef enum:
    BLOCK = 512  # rows, whose elements stay in the cache

cdef uint64_t M = 0x4906BA494954CB65  # CatBoost's hash takes the step h = M (h + M v)
MULTIPLIER = M


cdef struct Table:
    const uint64_t* keys
    int32_t* slots  # open addressing: a key's place in the table, or `size` if the slot is free
    int32_t size
    int bits


cdef inline int32_t* slot_of(Table table, uint64_t key) noexcept nogil:
    cdef uint64_t at = key * 0x9E3779B97F4A7C15ULL >> 64 - table.bits
    # One branch, taken only at a collision: whether a key is known cannot be predicted.
    while (table.slots[at] != table.size) & (table.keys[table.slots[at]] != key):
        at = (at + 1) & ((1ULL << table.bits) - 1)
    return table.slots + at


@cython.final
cdef class Lookup:
    """An index of the arrays of a `Statistics`, which has validated them."""

    cdef const double[:, ::1] elements
    cdef const uint64_t[::1] keys
    cdef const float[::1] values
    cdef const int64_t[::1] parts, part_start, key_start, columns, column_start, value_start
    cdef const int64_t[::1] bits, slot_start
    cdef int32_t[::1] slots
    cdef Py_ssize_t n_inputs

    def __cinit__(self, elements, table_elements, keys, n_keys, column_table, values):
        self.elements, self.values = np.ascontiguousarray(elements), np.ascontiguousarray(values)
        self.n_inputs = int(elements[:, 1].max(initial=-1)) + 1
        self.parts = np.array([part for own in table_elements for part in own], np.int64)
        self.part_start = starts([len(own) for own in table_elements])
        self.keys = np.append(keys, np.uint64(0))  # a free slot points past its table's keys
        self.key_start = starts(n_keys)
        self.columns = np.argsort(column_table).astype(np.int64)
        self.column_start = starts(np.bincount(column_table, minlength=len(n_keys)))
        self.value_start = starts(n_keys[column_table] + 1)

        bits = np.frexp(n_keys)[1].astype(np.int64) + 3  # at most an eighth of the slots is taken
        self.bits, self.slot_start = bits, starts(2**bits)
        self.slots = np.repeat(n_keys.astype(np.int32), 2**bits)
        cdef Py_ssize_t which
        cdef int32_t place
        cdef Table table
        for which in range(len(n_keys)):
            table = self.table(which)
            for place in range(table.size):
                slot_of(table, table.keys[place])[0] = place

    cdef Table table(self, Py_ssize_t which) noexcept nogil:
        cdef Table table
        table.keys = &self.keys[self.key_start[which]]
        table.slots = &self.slots[self.slot_start[which]]
        table.size = <int32_t>(self.key_start[which + 1] - self.key_start[which])
        table.bits = <int>self.bits[which]
        return table

    def fill(self, const double[:, :] numbers not None, float[:, ::1] out not None):
        """Write the (computed columns, rows) values of (rows, inputs) numbers and hashes."""
        cdef Py_ssize_t n_rows = numbers.shape[0], first = 0, count, which
        fits = out.shape[0] == self.columns.shape[0] and out.shape[1] == n_rows
        if not fits or numbers.shape[1] < self.n_inputs:
            raise ValueError("The shapes of the arrays do not fit the target statistics.")
        cdef uint64_t[:, ::1] terms = np.empty(
            (self.elements.shape[0], min(n_rows, BLOCK)), np.uint64)
        with nogil:
            while first < n_rows:
                count = min(n_rows - first, BLOCK)
                self.read_terms(numbers[first:first + count], terms)
                for which in range(self.bits.shape[0]):
                    self.fill_columns(which, terms, count, &out[0, first], n_rows)
                first += count

    cdef void read_terms(self, const double[:, :] rows, uint64_t[:, ::1] terms) noexcept nogil:
        """Write M M v for each element v of each row."""
        cdef Py_ssize_t element, row, column
        cdef double x, against
        cdef int kind
        for element in range(self.elements.shape[0]):
            kind, column = <int>self.elements[element, 0], <Py_ssize_t>self.elements[element, 1]
            against = self.elements[element, 2]
            for row in range(rows.shape[0]):
                x = rows[row, column]
                terms[element, row] = M * M * <uint64_t>(
                    <int64_t>x if kind == KIND_LEVEL
                    else <int64_t>(x > against) if kind == KIND_ABOVE
                    else <int64_t>(not x <= against) if kind == KIND_ABOVE_OR_NAN
                    else <int64_t>(x == against))

    cdef void fill_columns(
        self, Py_ssize_t which, uint64_t[:, ::1] terms, Py_ssize_t count, float* out,
        Py_ssize_t stride,
    ) noexcept nogil:
        cdef uint64_t[BLOCK] longer
        cdef int32_t[BLOCK] places
        cdef Py_ssize_t i, row, column
        cdef const uint64_t* term
        cdef const float* values
        cdef Table table = self.table(which)
        cdef const uint64_t* keys = &terms[self.parts[self.part_start[which]], 0]
        for i in range(self.part_start[which] + 1, self.part_start[which + 1]):
            term = &terms[self.parts[i], 0]
            for row in range(count):
                longer[row] = M * keys[row] + term[row]
            keys = longer
        for row in range(count):
            places[row] = slot_of(table, keys[row])[0]
        for i in range(self.column_start[which], self.column_start[which + 1]):
            column = self.columns[i]
            values = &self.values[self.value_start[column]]
            for row in range(count):
                out[column * stride + row] = values[places[row]]


cdef starts(sizes):
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
