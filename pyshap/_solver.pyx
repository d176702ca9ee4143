"""The least-squares solver of the C library, over memoryviews."""

from pyshap cimport capi
from pyshap._core cimport Call, borrow_matrix
from pyshap.capi cimport pyshap_matrix, pyshap_solver_options, pyshap_status


cdef dict WEIGHTINGS = {
    "diagonal": capi.PYSHAP_WEIGHTS_DIAGONAL,
    "dense": capi.PYSHAP_WEIGHTS_DENSE,
    "covariance": capi.PYSHAP_WEIGHTS_COVARIANCE,
}


cdef class NativeSolver:
    """A factorised design; the C header describes the arguments."""

    cdef capi.pyshap_solver* handle

    def __cinit__(self, design, weights, str weighting, bint constrain_sum):
        cdef pyshap_matrix x, w
        cdef pyshap_status status
        cdef Call call = Call(1)
        cdef pyshap_solver_options options = pyshap_solver_options(
            sizeof(pyshap_solver_options), NULL, WEIGHTINGS[weighting], constrain_sum, NULL)
        design = borrow_matrix(design, &x)
        if weights is not None:
            weights = borrow_matrix(weights, &w)
            options.weights = &w
        with nogil:
            status = capi.pyshap_solver_create(&x, &options, &call.options, &self.handle)
        call.check(status)

    def __dealloc__(self):
        capi.pyshap_solver_free(self.handle)

    def rank(self):
        """Return how many combinations of the coefficients are determined."""
        return capi.pyshap_solver_rank(self.handle)

    def solve(self, targets, const double[::1] totals, double[:, ::1] out,
              double[:, ::1] residuals, size_t threads):
        """Fill `out`, and `residuals` unless it is None."""
        cdef pyshap_matrix y
        cdef pyshap_status status
        cdef Call call = Call(threads)
        cdef const double* sums = NULL
        cdef double* misfit = NULL
        cdef size_t misfit_length = 0
        targets = borrow_matrix(targets, &y)
        if totals is not None:
            if <size_t>totals.shape[0] != y.columns:
                raise ValueError("Give one total for each column of the targets.")
            sums = &totals[0]
        if residuals is not None:
            misfit = &residuals[0, 0]
            misfit_length = residuals.shape[0] * residuals.shape[1]
        with nogil:
            status = capi.pyshap_solver_solve(
                self.handle, &y, sums, &out[0, 0], out.shape[0] * out.shape[1], misfit,
                misfit_length, &call.options)
        call.check(status)
