"""Memoryviews to pointers, release of the GIL, and statuses to exceptions."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from pyshap cimport capi
from pyshap.capi cimport pyshap_matrix, pyshap_status

from pyshap._errors import ExplainerError, InvalidModelError

if capi.pyshap_abi_version() != capi.PYSHAP_ABI_VERSION:
    raise ImportError("pyshap found a C library of another release. Reinstall pyshap.")

__version__ = capi.pyshap_version().decode()

cdef dict EXCEPTIONS = {
    capi.PYSHAP_INVALID_ARGUMENT: ValueError,
    capi.PYSHAP_INVALID_MODEL: InvalidModelError,
    capi.PYSHAP_OUT_OF_MEMORY: MemoryError,
}
cdef dict ENGINES = {
    "auto": capi.PYSHAP_ENGINE_AUTO,
    "tables": capi.PYSHAP_ENGINE_TABLES,
    "walk": capi.PYSHAP_ENGINE_WALK,
}
cdef dict QUANTITIES = {
    "values": capi.PYSHAP_VALUES,
    "interactions": capi.PYSHAP_INTERACTIONS,
    "saabas": capi.PYSHAP_SAABAS,
}
cdef dict RESPONSES = {
    "link": capi.PYSHAP_RESPONSE_LINK,
    "log_loss": capi.PYSHAP_RESPONSE_LOG_LOSS,
    "squared_loss": capi.PYSHAP_RESPONSE_SQUARED_LOSS,
}
cdef dict METHODS = {
    "auto": capi.PYSHAP_METHOD_AUTO,
    "exact": capi.PYSHAP_METHOD_EXACT,
    "rescale": capi.PYSHAP_METHOD_RESCALE,
}


def instruction_sets():
    """Return the instruction sets that this CPU runs, best first."""
    names = []
    while capi.pyshap_instruction_set(len(names)) != NULL:
        names.append(capi.pyshap_instruction_set(len(names)).decode())
    return names


cdef check(pyshap_status status):
    if status != capi.PYSHAP_OK:
        message = capi.pyshap_last_error().decode(errors="replace")
        raise EXCEPTIONS.get(status, ExplainerError)(message)


cdef int report_progress(void* context, double done) noexcept with gil:
    cdef Call call = <Call>context
    try:
        PyErr_CheckSignals()
        if call.on_progress is not None:
            call.on_progress(done)
    except BaseException as error:
        call.interruption = error
        return 1
    return 0


cdef class Call:
    """The run options of one native call. Ctrl-C cancels it, and is raised by `check`."""

    def __cinit__(self, size_t threads, on_progress=None):
        self.options.size = sizeof(self.options)
        self.options.threads = threads
        self.options.progress = <capi.pyshap_progress>report_progress
        self.options.context = <void*>self
        self.on_progress = on_progress

    cdef check(self, pyshap_status status):
        if self.interruption is not None:
            raise self.interruption
        check(status)


cdef object borrow_matrix(object array, pyshap_matrix* matrix):
    """Point `matrix` at a float32 or float64 array; the result keeps its buffer alive."""
    cdef const float[:, :] narrow
    cdef const double[:, :] wide
    if array.shape[1] > 1 and array.strides[1] == 0:
        array = array.copy()  # the C interface takes a zero stride for a forgotten one
    if array.itemsize == sizeof(float):
        narrow = array
        matrix[0] = pyshap_matrix(
            &narrow[0, 0], narrow.shape[0], narrow.shape[1], narrow.strides[0], narrow.strides[1],
            capi.PYSHAP_FLOAT32)
    else:
        wide = array
        matrix[0] = pyshap_matrix(
            &wide[0, 0], wide.shape[0], wide.shape[1], wide.strides[0], wide.strides[1],
            capi.PYSHAP_FLOAT64)
    return array


cdef class NativeForest:
    """A validated copy of a forest's arrays; pyshap.h describes them."""

    cdef capi.pyshap_forest* handle

    def __cinit__(
        self,
        *,
        size_t n_columns,
        const int64_t[::1] tree_start not None,
        const int32_t[::1] tree_output not None,
        const int32_t[::1] left not None,
        const int32_t[::1] right not None,
        const int32_t[::1] column not None,
        const double[::1] threshold not None,
        const uint8_t[::1] split_flags not None,
        const double[::1] cover not None,
        const double[:, ::1] value not None,
        const double[::1] base not None,
        const int32_t[::1] category_set not None,
        const int64_t[::1] set_start not None,
        const uint32_t[::1] set_words not None,
        double marker_low,
        double marker_high,
        uint32_t code_flags,
        int32_t link,
        double link_scale,
    ):
        lengths = {
            "right": (right.shape[0], left.shape[0]),
            "column": (column.shape[0], left.shape[0]),
            "threshold": (threshold.shape[0], left.shape[0]),
            "split_flags": (split_flags.shape[0], left.shape[0]),
            "cover": (cover.shape[0], left.shape[0]),
            "value": (value.shape[0], left.shape[0]),
            "category_set": (category_set.shape[0], left.shape[0]),
            "tree_start": (tree_start.shape[0], tree_output.shape[0] + 1),
            "base": (base.shape[0], max(base.shape[0], 1)),
            "set_start": (set_start.shape[0], max(set_start.shape[0], 1)),
            "each row of value": (value.shape[1], max(value.shape[1], 1)),
        }
        for name, (found, needed) in lengths.items():
            if found != needed:
                raise InvalidModelError(
                    f"The forest is malformed: {name} has {found} entries, not {needed}.")
        cdef capi.pyshap_forest_arrays arrays = capi.pyshap_forest_arrays(
            size=sizeof(capi.pyshap_forest_arrays), n_trees=tree_output.shape[0],
            n_nodes=left.shape[0], n_columns=n_columns, n_outputs=base.shape[0],
            leaf_width=value.shape[1], tree_start=&tree_start[0], tree_output=&tree_output[0],
            left=&left[0], right=&right[0], column=&column[0], threshold=&threshold[0],
            split_flags=&split_flags[0], cover=&cover[0], value=&value[0, 0], base=&base[0],
            n_sets=set_start.shape[0] - 1, n_set_words=set_words.shape[0],
            category_set=&category_set[0], set_start=&set_start[0], set_words=&set_words[0],
            marker_low=marker_low, marker_high=marker_high, link_scale=link_scale, link=link,
            code_flags=code_flags)
        cdef pyshap_status status
        with nogil:
            status = capi.pyshap_forest_create(&arrays, &self.handle)
        check(status)

    def __dealloc__(self):
        capi.pyshap_forest_free(self.handle)

    @property
    def depth(self):
        """The number of splits on the longest path."""
        return capi.pyshap_forest_depth(self.handle)

    def serialize(self):
        """Return the bytes that pyshap_forest_load reads."""
        cdef size_t length
        cdef pyshap_status status
        with nogil:
            status = capi.pyshap_forest_serialize(self.handle, NULL, 0, &length)
        check(status)
        saved = bytearray(length)
        cdef char* start = saved
        with nogil:
            status = capi.pyshap_forest_serialize(self.handle, start, length, &length)
        check(status)
        return saved

    def predict(self, x, double[:, ::1] out not None, bint apply_link, size_t threads):
        """Write the margins or responses of the rows `x` to `out`."""
        cdef pyshap_matrix rows
        cdef Call call = Call(threads)
        cdef pyshap_status status
        x = borrow_matrix(x, &rows)
        with nogil:
            status = capi.pyshap_forest_predict(
                self.handle, &rows, apply_link, &out[0, 0], out.shape[0] * out.shape[1],
                &call.options)
        call.check(status)


cdef class NativeExplainer:
    """One game on one forest; pyshap_explainer_options in pyshap.h describes the arguments."""

    cdef capi.pyshap_explainer* handle

    def __cinit__(
        self,
        NativeForest forest not None,
        const int32_t[::1] players not None,
        size_t n_players,
        background=None,
        const double[::1] weights=None,
        *,
        bint background_is_cover=False,
        size_t threads=1,
        size_t memory_budget=0,
        str instruction_set=None,
        str engine="auto",
    ):
        if <size_t>players.shape[0] != capi.pyshap_forest_columns(forest.handle):
            raise ValueError("players must have one entry for each column of the forest.")
        cdef pyshap_matrix rows
        cdef capi.pyshap_explainer_options options = capi.pyshap_explainer_options(
            sizeof(options), NULL, NULL, &players[0], n_players, memory_budget, NULL,
            ENGINES[engine], background_is_cover)
        if background is not None:
            background = borrow_matrix(background, &rows)
            options.background = &rows
            if weights is not None:
                if <size_t>weights.shape[0] != rows.rows:
                    raise ValueError("weights must have one entry for each background row.")
                options.background_weights = &weights[0]
        if instruction_set is not None:
            name = instruction_set.encode()
            options.instruction_set = name
        cdef Call call = Call(threads)
        cdef pyshap_status status
        with nogil:
            status = capi.pyshap_explainer_create(
                forest.handle, &options, &call.options, &self.handle)
        call.check(status)

    def __dealloc__(self):
        capi.pyshap_explainer_free(self.handle)

    def expected(self, double[::1] out not None):
        """Write the value of the empty coalition for each output."""
        check(capi.pyshap_explainer_expected(self.handle, &out[0], out.shape[0]))

    def pairs_share(self, Call call not None):
        """Return the share of a row's cost that grows with the background."""
        cdef double share
        cdef pyshap_status status
        with nogil:
            status = capi.pyshap_explainer_pairs_share(self.handle, &call.options, &share)
        call.check(status)
        return share

    def explain(self, x, double[::1] out not None, str quantity, bint check, Call call not None):
        """Write the values of the rows `x` to the flat array `out`."""
        cdef pyshap_matrix rows
        cdef capi.pyshap_explain_options options = capi.pyshap_explain_options(
            sizeof(options), QUANTITIES[quantity], not check)
        cdef pyshap_status status
        x = borrow_matrix(x, &rows)
        with nogil:
            status = capi.pyshap_explain(
                self.handle, &rows, &options, &out[0], out.shape[0], &call.options)
        call.check(status)

    def expected_response(
        self, str response, const double[::1] labels not None, double[:, ::1] out not None
    ):
        """Write the background's mean response for each label."""
        cdef capi.pyshap_response_options options = capi.pyshap_response_options(
            sizeof(options), RESPONSES[response], 0, &labels[0], 0, 0)
        cdef pyshap_status status
        with nogil:
            status = capi.pyshap_response_expected(
                self.handle, &options, labels.shape[0], &out[0, 0], out.shape[0] * out.shape[1])
        check(status)

    def explain_response(
        self,
        x,
        const double[::1] labels not None,
        double[::1] values not None,
        double[::1] errors not None,
        uint8_t[::1] converged not None,
        *,
        str response,
        str method,
        double tolerance,
        uint64_t seed,
        Call call not None,
    ):
        """Write the values of a response, their standard errors and whether each row converged."""
        if not len(x) == len(labels) == len(converged) or len(errors) != len(values):
            raise ValueError("The lengths of the arrays do not fit together.")
        cdef pyshap_matrix rows
        cdef capi.pyshap_response_options options = capi.pyshap_response_options(
            sizeof(options), RESPONSES[response], METHODS[method], &labels[0], tolerance, seed)
        cdef pyshap_status status
        x = borrow_matrix(x, &rows)
        with nogil:
            status = capi.pyshap_explain_response(
                self.handle, &rows, &options, &values[0], &errors[0], values.shape[0],
                &converged[0], &call.options)
        call.check(status)
