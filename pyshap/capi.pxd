# The C interface for Cython: `cimport pyshap.capi`. pyshap.h documents each name.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "pyshap.h" nogil:
    enum:
        PYSHAP_ABI_VERSION
        PYSHAP_NO_LINK
        PYSHAP_MISSING_LEFT
        PYSHAP_MARKER_IS_MISSING
        PYSHAP_CODES_FLOAT32
        PYSHAP_CODES_ABOVE_MINUS_ONE

    ctypedef enum pyshap_status:
        PYSHAP_OK
        PYSHAP_INVALID_ARGUMENT
        PYSHAP_INVALID_MODEL
        PYSHAP_OUT_OF_MEMORY
        PYSHAP_CANCELLED
        PYSHAP_CHECK_FAILED
        PYSHAP_INTERNAL_ERROR
        PYSHAP_FILE_ERROR

    int32_t pyshap_abi_version()
    const char* pyshap_version()
    const char* pyshap_last_error()
    const char* pyshap_instruction_set(size_t rank)

    ctypedef enum pyshap_dtype:
        PYSHAP_FLOAT64
        PYSHAP_FLOAT32

    ctypedef struct pyshap_matrix:
        const void* data
        size_t rows
        size_t columns
        ptrdiff_t row_stride
        ptrdiff_t column_stride
        int32_t dtype

    ctypedef int (*pyshap_progress)(void* context, double done) noexcept nogil

    ctypedef struct pyshap_run_options:
        size_t size
        size_t threads
        pyshap_progress progress
        void* context

    ctypedef enum pyshap_link:
        PYSHAP_LINK_IDENTITY
        PYSHAP_LINK_LOGISTIC
        PYSHAP_LINK_SOFTMAX
        PYSHAP_LINK_EXP
        PYSHAP_LINK_SOFTPLUS
        PYSHAP_LINK_SIGNED_SQUARE

    ctypedef struct pyshap_forest_arrays:
        size_t size
        size_t n_trees
        size_t n_nodes
        size_t n_columns
        size_t n_outputs
        size_t leaf_width
        const int64_t* tree_start
        const int32_t* tree_output
        const int32_t* left
        const int32_t* right
        const int32_t* column
        const double* threshold
        const uint8_t* split_flags
        const double* cover
        const double* value
        const double* base
        size_t n_sets
        size_t n_set_words
        const int32_t* category_set
        const int64_t* set_start
        const uint32_t* set_words
        double marker_low
        double marker_high
        double link_scale
        int32_t link
        uint32_t code_flags

    ctypedef struct pyshap_forest:
        pass

    pyshap_status pyshap_forest_create(const pyshap_forest_arrays* arrays, pyshap_forest** forest)
    void pyshap_forest_free(pyshap_forest* forest)
    size_t pyshap_forest_columns(const pyshap_forest* forest)
    size_t pyshap_forest_outputs(const pyshap_forest* forest)
    size_t pyshap_forest_depth(const pyshap_forest* forest)
    pyshap_status pyshap_forest_predict(
        const pyshap_forest* forest, const pyshap_matrix* x, int apply_link, double* out,
        size_t out_length, const pyshap_run_options* run)

    pyshap_status pyshap_forest_save(const pyshap_forest* forest, const char* path)
    pyshap_status pyshap_forest_load(const char* path, pyshap_forest** forest)
    pyshap_status pyshap_forest_serialize(
        const pyshap_forest* forest, void* buffer, size_t capacity, size_t* length)
    pyshap_status pyshap_forest_deserialize(const void* data, size_t length, pyshap_forest** forest)

    ctypedef enum pyshap_engine:
        PYSHAP_ENGINE_AUTO
        PYSHAP_ENGINE_TABLES
        PYSHAP_ENGINE_WALK

    ctypedef struct pyshap_explainer_options:
        size_t size
        const pyshap_matrix* background
        const double* background_weights
        const int32_t* players
        size_t n_players
        size_t memory_budget
        const char* instruction_set
        int32_t engine
        int32_t background_is_cover

    ctypedef struct pyshap_explainer:
        pass

    pyshap_status pyshap_explainer_create(
        const pyshap_forest* forest, const pyshap_explainer_options* options,
        const pyshap_run_options* run, pyshap_explainer** explainer)
    void pyshap_explainer_free(pyshap_explainer* explainer)
    pyshap_status pyshap_explainer_expected(
        const pyshap_explainer* explainer, double* out, size_t out_length)
    pyshap_status pyshap_explainer_pairs_share(
        const pyshap_explainer* explainer, const pyshap_run_options* run, double* share)

    ctypedef enum pyshap_quantity:
        PYSHAP_VALUES
        PYSHAP_INTERACTIONS
        PYSHAP_SAABAS

    ctypedef struct pyshap_explain_options:
        size_t size
        int32_t quantity
        int32_t skip_check

    pyshap_status pyshap_explain(
        const pyshap_explainer* explainer, const pyshap_matrix* x,
        const pyshap_explain_options* options, double* out, size_t out_length,
        const pyshap_run_options* run)

    ctypedef enum pyshap_response:
        PYSHAP_RESPONSE_LINK
        PYSHAP_RESPONSE_LOG_LOSS
        PYSHAP_RESPONSE_SQUARED_LOSS

    ctypedef enum pyshap_method:
        PYSHAP_METHOD_AUTO
        PYSHAP_METHOD_EXACT
        PYSHAP_METHOD_RESCALE

    ctypedef struct pyshap_response_options:
        size_t size
        int32_t response
        int32_t method
        const double* labels
        double tolerance
        uint64_t seed

    pyshap_status pyshap_response_expected(
        const pyshap_explainer* explainer, const pyshap_response_options* options, size_t rows,
        double* out, size_t out_length)
    pyshap_status pyshap_explain_response(
        const pyshap_explainer* explainer, const pyshap_matrix* x,
        const pyshap_response_options* options, double* values, double* errors, size_t length,
        uint8_t* converged, const pyshap_run_options* run)

    ctypedef enum pyshap_weighting:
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
