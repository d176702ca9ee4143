"""The least-squares solver of the C library, over memoryviews."""

from libc.stdint cimport int32_t

from pyshap._core cimport Call, borrow_matrix
from pyshap.capi cimport pyshap_matrix, pyshap_run_options, pyshap_status


cdef extern from "pyshap_solver.h" nogil:
    enum:
        PYSHAP_WEIGHTS_DIAGONAL
        PYSHAP_WEIGHTS_DENSE
        PYSHAP_WEIGHTS_COVARIANCE

    ctypedef struct pyshap_solver_options:
        size_t size
        const pyshap_matrix* weights
        int32_t weighting
        int32_t constrain_sum
        const char* instruction_set

    ctypedef struct pyshap_solver:
        pass

    pyshap_status pyshap_solver_create(
        const pyshap_matrix* design, const pyshap_solver_options* options,
        const pyshap_run_options* run, pyshap_solver** solver)
    void pyshap_solver_free(pyshap_solver* solver)
    size_t pyshap_solver_rank(const pyshap_solver* solver)
    pyshap_status pyshap_solver_solve(
        const pyshap_solver* solver, const pyshap_matrix* targets, const double* totals,
        double* out, size_t out_length, double* residuals, size_t residuals_length,
        const pyshap_run_options* run)


cdef dict WEIGHTINGS = {
    "diagonal": PYSHAP_WEIGHTS_DIAGONAL,
    "dense": PYSHAP_WEIGHTS_DENSE,
    "covariance": PYSHAP_WEIGHTS_COVARIANCE,
}


cdef class NativeSolver:
    """A factorised design; the C header describes the arguments."""

    cdef pyshap_solver* handle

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
            status = pyshap_solver_create(&x, &options, &call.options, &self.handle)
        call.check(status)

    def __dealloc__(self):
        pyshap_solver_free(self.handle)

    def rank(self):
        """Return how many combinations of the coefficients are determined."""
        return pyshap_solver_rank(self.handle)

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
            status = pyshap_solver_solve(
                self.handle, &y, sums, &out[0, 0], out.shape[0] * out.shape[1], misfit,
                misfit_length, &call.options)
        call.check(status)
