"""The importers' loops over all nodes, for which numpy would need many passes."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, fabs, fmax, fmin, nextafter, nextafterf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from pyshap._errors import InvalidModelError

cdef enum:
    SPARE_BITS = 29  # a normal float32 is a float64 that ends in this many zeros


cdef inline double float32_edge(double threshold) noexcept nogil:
    """Return the last float64 that rounds to a float32 of at most `threshold`.

    That is the middle between the float32 at or below the threshold and the next one. A tie
    rounds to the even neighbour, so after an odd float32 the middle itself is beyond the edge.
    """
    if not 1e-37 < fabs(threshold) < 1e38:
        return float32_edge_anywhere(threshold)
    cdef int64_t bits, spare = (1 << SPARE_BITS) - 1
    memcpy(&bits, &threshold, sizeof(bits))
    cdef int64_t negative = bits >> 63  # the bits hold a magnitude, which then steps the other way
    bits = (bits + (negative & spare)) & ~spare
    bits += ((1 << SPARE_BITS - 1) - (bits >> SPARE_BITS & 1)) * (negative | 1)
    memcpy(&threshold, &bits, sizeof(bits))
    return threshold


cdef double float32_edge_anywhere(double threshold) noexcept nogil:
    if not threshold < INFINITY:
        return threshold
    cdef float floor = <float>threshold
    if floor > threshold:
        floor = nextafterf(floor, -INFINITY)
    cdef uint32_t bits
    memcpy(&bits, &floor, sizeof(bits))
    cdef double beyond = 2.0**128  # rounding treats infinity as the float after the largest one
    cdef double middle = (fmax(floor, -beyond) + fmin(nextafterf(floor, INFINITY), beyond)) / 2
    return nextafter(middle, -INFINITY) if bits & 1 else middle


def move_to_float32_edges(double[::1] thresholds not None):
    """Move each threshold t so that ``x <= t`` in float64 is what ``float32(x) <= t`` was."""
    cdef Py_ssize_t i
    for i in range(thresholds.shape[0]):
        thresholds[i] = float32_edge(thresholds[i])


cdef Py_ssize_t offset_of(record, str field, kind) except -1:
    found, offset = record.fields.get(field, (np.void, 0))[:2]
    if found != kind:
        raise InvalidModelError(f"pyshap does not know how this scikit-learn stores {field}.")
    return offset


def unpack_sklearn_nodes(list trees not None):
    """Return a forest's node arrays, but for the values, from each tree's array of node records."""
    record = trees[0].dtype
    if any([tree.dtype != record for tree in trees]):
        raise InvalidModelError("The model's trees store their nodes in different ways.")
    cdef Py_ssize_t size = record.itemsize
    cdef Py_ssize_t at_left = offset_of(record, "left_child", np.intp)
    cdef Py_ssize_t at_right = offset_of(record, "right_child", np.intp)
    cdef Py_ssize_t at_column = offset_of(record, "feature", np.intp)
    cdef Py_ssize_t at_threshold = offset_of(record, "threshold", np.float64)
    cdef Py_ssize_t at_cover = offset_of(record, "weighted_n_node_samples", np.float64)
    cdef bint has_side = "missing_go_to_left" in record.fields  # from scikit-learn 1.3
    cdef Py_ssize_t at_side = offset_of(record, "missing_go_to_left", np.uint8) if has_side else 0

    # One block gets huge pages, whose first touch is far cheaper, sooner than six arrays would.
    cdef Py_ssize_t total = sum([tree.size for tree in trees])
    block = np.empty(29 * total, np.uint8)
    reals = block[:16 * total].view(np.float64).reshape(2, total)
    whole = block[16 * total:28 * total].view(np.int32).reshape(3, total)
    cdef uint8_t[::1] memory = block
    cdef double* threshold = <double*>&memory[0]
    cdef double* cover = threshold + total
    cdef int32_t* left = <int32_t*>(cover + total)
    cdef int32_t* right = left + total
    cdef int32_t* column = right + total
    cdef uint8_t* flags = <uint8_t*>(column + total)

    cdef Py_buffer records
    cdef const char* node
    cdef Py_ssize_t i, first = 0
    for tree in trees:
        PyObject_GetBuffer(tree, &records, PyBUF_SIMPLE)
        node = <const char*>records.buf
        for i in range(first, first + records.len // size):
            left[i] = <int32_t>(<const Py_ssize_t*>(node + at_left))[0]
            right[i] = <int32_t>(<const Py_ssize_t*>(node + at_right))[0]
            column[i] = <int32_t>(<const Py_ssize_t*>(node + at_column))[0]
            threshold[i] = float32_edge((<const double*>(node + at_threshold))[0])
            cover[i] = (<const double*>(node + at_cover))[0]
            flags[i] = has_side & (node[at_side] != 0)
            node += size
        first += records.len // size
        PyBuffer_Release(&records)
    return {
        "left": whole[0], "right": whole[1], "column": whole[2],
        "threshold": reals[0], "cover": reals[1], "split_flags": block[28 * total:],
    }


def pack_sets(
    const int32_t[::1] codes not None,
    const int64_t[::1] starts not None,
    const int64_t[::1] sizes not None,
    check_words,
):
    """Return `set_start` and `set_words` for spans of codes; `check_words` may refuse the size."""
    cdef Py_ssize_t which, i, n_sets = sizes.shape[0]
    if starts.shape[0] != n_sets:
        raise ValueError("a category set has no start")
    set_start = np.zeros(n_sets + 1, np.int64)
    cdef int64_t[::1] first = set_start
    cdef uint32_t code, largest
    for which in range(n_sets):
        if starts[which] < 0 or not 0 <= sizes[which] <= codes.shape[0] - starts[which]:
            raise ValueError("a category set is out of range")
        largest = 0
        for i in range(starts[which], starts[which] + sizes[which]):
            largest = max(largest, <uint32_t>codes[i])
        if <int32_t>largest < 0:
            raise ValueError("a category is negative")
        first[which + 1] = first[which] + (largest // 32 + 1 if sizes[which] else 0)

    check_words(first[n_sets])
    set_words = np.zeros(first[n_sets], np.uint32)
    cdef uint32_t[::1] words = set_words
    for which in range(n_sets):
        for i in range(starts[which], starts[which] + sizes[which]):
            code = codes[i]
            words[first[which] + code // 32] |= 1U << code % 32
    return {"set_start": set_start, "set_words": set_words}
