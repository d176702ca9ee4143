# What the package's other extension modules share with _core.

from pyshap.capi cimport pyshap_matrix, pyshap_run_options, pyshap_status


cdef class Call:
    cdef pyshap_run_options options
    cdef object on_progress
    cdef object interruption
    cdef check(self, pyshap_status status)


cdef check(pyshap_status status)
cdef object borrow_matrix(object array, pyshap_matrix* matrix)
