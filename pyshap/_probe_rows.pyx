"""The rows on which an import is checked. In numpy they took a third of a small model's import."""

cimport cython
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, floor, isnan, nextafter
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

cdef enum:
    ROWS = 24
    MAX_CELLS = 1048576  # very wide models get fewer rows
    MAX_NODES = 8192


cdef inline double uniform(uint64_t* state) noexcept:
    """Draw from [0, 1) with the linear congruential generator of Knuth's MMIX."""
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return <int64_t>(state[0] >> 24) * 2.0**-40


cdef inline Py_ssize_t below(Py_ssize_t end, uint64_t* state) noexcept:
    return <Py_ssize_t>(uniform(state) * end)


@cython.boundscheck(True)
def probe_rows(forest):
    """Return rows on and one step beside thresholds, with levels, markers and missing values."""
    inputs = forest.inputs
    cdef Py_ssize_t width = inputs.n_inputs, n_rows = min(ROWS, max(2, MAX_CELLS // max(width, 1)))
    result = np.zeros((n_rows, width))
    cdef double[:, ::1] rows = result
    cdef uint64_t state = 0
    if forest.n_trees:
        place_near_splits(rows, forest, &state)

    odd = [0.0, np.nan, np.nan] if inputs.allows_missing else [0.0]
    cdef double low = forest.marker_low, high = forest.marker_high
    if not isnan(low):
        odd += [low, high, nextafter(low, -INFINITY), nextafter(high, INFINITY)]
    cdef Py_ssize_t row, column
    for _ in range(n_rows * width // 8):
        row, column = n_rows // 2 + below(n_rows // 2, &state), below(width, &state)
        rows[row, column] = odd[below(len(odd), &state)]

    for column, known in inputs.level_numbers().items():
        can_be_missing = column in inputs.levels  # CatBoost has no missing level
        for row in range(n_rows):
            if not (can_be_missing and isnan(rows[row, column])):
                rows[row, column] = known[below(len(known), &state)]
    return result.clip(-FLT_MAX, FLT_MAX, out=result)  # scikit-learn refuses anything beyond


@cython.boundscheck(True)
cdef place_near_splits(double[:, ::1] rows, forest, uint64_t* state):
    cdef const int32_t[::1] left = forest.left, column = forest.column, sets = forest.category_set
    cdef const int32_t[::1] column_input = forest.inputs.column_input
    cdef const int64_t[::1] tree_start = forest.tree_start, set_start = forest.set_start
    cdef const double[::1] threshold = forest.threshold
    cdef Py_ssize_t cells = rows.shape[0] * rows.shape[1], n_trees = len(tree_start) - 1
    cdef Py_ssize_t i, node, span, anywhere = min(MAX_NODES, 6 * cells)
    cdef double value
    # Where splits share a cell the last one wins, so roots, which every row meets, come last.
    for i in range(anywhere + min(cells // 4, 4 * n_trees)):
        node = below(len(left), state) if i < anywhere else tree_start[below(n_trees, state)]
        # Nodes that no root reaches are not validated.
        if left[node] == -1 or not 0 <= column[node] < len(column_input):
            continue
        if sets[node] < 0:
            value = nextafter(threshold[node], INFINITY) if i % 2 else threshold[node]
        else:
            # Real codes crowd at the start of a set; some of these lie before it or past its end.
            span = 32 * (set_start[sets[node] + 1] - set_start[sets[node]]) + 4
            value = floor((uniform(state) ** 3 - 0.002) * span)
        rows[below(rows.shape[0], state), column_input[column[node]]] = value
