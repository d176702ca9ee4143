# cython: language_level=3, boundscheck=False, wraparound=False

from libc.math cimport fabs

from pyshap cimport capi

import os

import numpy as np


cdef int check(capi.pyshap_status status) except -1 nogil:
    if status != capi.PYSHAP_OK:
        with gil:
            raise ValueError(capi.pyshap_last_error().decode(errors="replace"))
    return 0


cdef class MainReason:
    """Explains a saved forest with one output. Threads may share one instance."""

    cdef capi.pyshap_forest* forest
    cdef capi.pyshap_explainer* explainer

    def __cinit__(self, path):
        check(capi.pyshap_forest_load(os.fsencode(path), &self.forest))
        check(capi.pyshap_explainer_create(self.forest, NULL, NULL, &self.explainer))

    def __dealloc__(self):
        capi.pyshap_explainer_free(self.explainer)
        capi.pyshap_forest_free(self.forest)

    def __call__(self, const double[:, :] X not None):
        """Return, for each row, the column with the largest absolute SHAP value."""
        cdef Py_ssize_t rows = X.shape[0], columns = X.shape[1], row, column
        cdef double[:, ::1] values = np.empty((rows, columns))
        cdef Py_ssize_t[::1] largest = np.zeros(rows, np.intp)
        cdef capi.pyshap_matrix x = capi.pyshap_matrix(
            &X[0, 0], rows, columns, X.strides[0], X.strides[1], capi.PYSHAP_FLOAT64)
        with nogil:
            check(capi.pyshap_explain(
                self.explainer, &x, NULL, &values[0, 0], rows * columns, NULL))
            for row in range(rows):
                for column in range(columns):
                    if fabs(values[row, column]) > fabs(values[row, largest[row]]):
                        largest[row] = column
        return np.asarray(largest)
