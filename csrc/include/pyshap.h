/* The C interface of pyshap (C99).
 *
 * A function that can fail returns a pyshap_status, and pyshap_last_error() then says why. No
 * function throws, prints or aborts. The caller owns every array: the library copies what it
 * keeps. Handles never change as seen from outside, so many threads may share one. A struct with a
 * `size` field is zeroed by the caller, who then sets `size` to its sizeof; zero always means the
 * default.
 */
#ifndef PYSHAP_H
#define PYSHAP_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define PYSHAP_API __attribute__((visibility("default")))
#else
#define PYSHAP_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---------------------------------------------------------------- versions and errors */

/* Grows when a change would break programs compiled against an older header. */
#define PYSHAP_ABI_VERSION 1

typedef enum pyshap_status {
  PYSHAP_OK = 0,
  PYSHAP_INVALID_ARGUMENT = 1,
  PYSHAP_INVALID_MODEL = 2,
  PYSHAP_OUT_OF_MEMORY = 3,
  PYSHAP_CANCELLED = 4,
  PYSHAP_CHECK_FAILED = 5, /* the values do not add up to the prediction */
  PYSHAP_INTERNAL_ERROR = 6,
  PYSHAP_FILE_ERROR = 7 /* a file could not be read or written */
} pyshap_status;

/* The PYSHAP_ABI_VERSION that the library was built with. */
PYSHAP_API int32_t pyshap_abi_version(void);

/* The release, such as "1.2.3". */
PYSHAP_API const char* pyshap_version(void);

/* The message of this thread's last failed call; valid until its next failure. */
PYSHAP_API const char* pyshap_last_error(void);

/* The instruction sets that this CPU can run, best first; NULL past the last. The first is used
 * unless an option or the environment variable PYSHAP_ISA names another. */
PYSHAP_API const char* pyshap_instruction_set(size_t rank);

/* ---------------------------------------------------------------- input and execution */

typedef enum pyshap_dtype { PYSHAP_FLOAT64 = 0, PYSHAP_FLOAT32 = 1 } pyshap_dtype;

/* A borrowed matrix in any layout. NaN means missing. Strides count bytes: a dense row-major
 * matrix of doubles has row_stride = columns * sizeof(double) and column_stride = sizeof(double).
 */
typedef struct pyshap_matrix {
  const void* data;
  size_t rows;
  size_t columns;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
  int32_t dtype; /* a pyshap_dtype */
} pyshap_matrix;

/* Called on the calling thread about every 50 ms with the share of the work that is done.
 * A nonzero return cancels the call, whose output is then unspecified. */
typedef int (*pyshap_progress)(void* context, double done);

/* How a call runs. NULL means one thread and no callback. Results do not depend on `threads`. */
typedef struct pyshap_run_options {
  size_t size;
  size_t threads; /* the most that may be used; 0 means 1 */
  pyshap_progress progress;
  void* context;
} pyshap_run_options;

/* ---------------------------------------------------------------- forests */

/* Turns the margins m of a row, times link_scale, into the model's response. */
typedef enum pyshap_link {
  PYSHAP_LINK_IDENTITY = 0,
  PYSHAP_LINK_LOGISTIC = 1, /* 1 / (1 + exp(-m)), each output alone */
  PYSHAP_LINK_SOFTMAX = 2,
  PYSHAP_LINK_EXP = 3,
  PYSHAP_LINK_SOFTPLUS = 4,     /* log(1 + exp(m)) */
  PYSHAP_LINK_SIGNED_SQUARE = 5 /* m |m| */
} pyshap_link;

/* In place of a link: the response is no function of the margins, so asking for it fails. */
#define PYSHAP_NO_LINK (-1)

/* Bits of pyshap_forest_arrays.split_flags. */
#define PYSHAP_MISSING_LEFT 1      /* a missing value goes left, not right */
#define PYSHAP_MARKER_IS_MISSING 2 /* values from marker_low to marker_high count as missing */

/* Bits of pyshap_forest_arrays.code_flags: how a value x becomes the category code trunc(x). */
#define PYSHAP_CODES_FLOAT32 1         /* x is rounded to float32 first */
#define PYSHAP_CODES_ABOVE_MINUS_ONE 2 /* -1 < x < 0 is code 0; otherwise it is in no set */

/* A sum of trees. Node arrays hold the trees one after another. A tree's first node is its root,
 * children count from there, and nodes that the root does not reach are ignored.
 * A row goes left when x <= threshold or, in a category split, when x's code is in the set. */
typedef struct pyshap_forest_arrays {
  size_t size;
  size_t n_trees;
  size_t n_nodes;
  size_t n_columns;
  size_t n_outputs;  /* 0 means 1 */
  size_t leaf_width; /* values in a leaf; 0 means 1 */

  const int64_t* tree_start;  /* n_trees + 1: each tree's first node, then n_nodes */
  const int32_t* tree_output; /* n_trees: the first output that the tree adds to; NULL: 0 */
  const int32_t* left;        /* n_nodes: -1 in a leaf */
  const int32_t* right;       /* n_nodes */
  const int32_t* column;      /* n_nodes */
  const double* threshold;    /* n_nodes */
  const uint8_t* split_flags; /* n_nodes; NULL: 0 */
  const double* cover;        /* n_nodes: the training weight that reached the node */
  const double* value;        /* n_nodes x leaf_width; read in leaves only */
  const double* base;         /* n_outputs, added to the sum of the trees; NULL: 0 */

  size_t n_sets;
  size_t n_set_words;
  const int32_t* category_set; /* n_nodes: the split's set, -1 if numeric; NULL: all numeric */
  const int64_t* set_start;    /* n_sets + 1: each set's first word, then n_set_words */
  const uint32_t* set_words;   /* code c is bit c % 32 of the set's word c / 32 */

  double marker_low;
  double marker_high;
  double link_scale; /* 0 means 1 */
  int32_t link;      /* a pyshap_link, or PYSHAP_NO_LINK */
  uint32_t code_flags;
} pyshap_forest_arrays;

typedef struct pyshap_forest pyshap_forest;

/* Validates and copies the arrays. A malformed forest gives PYSHAP_INVALID_MODEL. */
PYSHAP_API pyshap_status pyshap_forest_create(const pyshap_forest_arrays* arrays,
                                              pyshap_forest** forest);

/* NULL is allowed. Explainers keep their forest alive, so handles are freed in any order. */
PYSHAP_API void pyshap_forest_free(pyshap_forest* forest);

/* Sizes of a forest; 0 for NULL. */
PYSHAP_API size_t pyshap_forest_columns(const pyshap_forest* forest);
PYSHAP_API size_t pyshap_forest_outputs(const pyshap_forest* forest);
PYSHAP_API size_t pyshap_forest_depth(const pyshap_forest* forest);

/* Writes rows x outputs margins or, if apply_link is nonzero, responses. */
PYSHAP_API pyshap_status pyshap_forest_predict(const pyshap_forest* forest, const pyshap_matrix* x,
                                               int apply_link, double* out, size_t out_length,
                                               const pyshap_run_options* run);

/* ---------------------------------------------------------------- saved forests */

/* A saved forest has the same bytes on every machine, and every later release reads it. Python's
 * Forest.export writes the same format. Data that is damaged, of another kind or from a newer
 * release gives PYSHAP_INVALID_MODEL. */

/* Writes a file. One that exists is replaced only when the new one is complete. */
PYSHAP_API pyshap_status pyshap_forest_save(const pyshap_forest* forest, const char* path);

PYSHAP_API pyshap_status pyshap_forest_load(const char* path, pyshap_forest** forest);

/* Sets *length to the number of bytes of the saved forest, and writes them to `buffer` unless that
 * is NULL. A smaller `capacity` gives PYSHAP_INVALID_ARGUMENT, with *length set. */
PYSHAP_API pyshap_status pyshap_forest_serialize(const pyshap_forest* forest, void* buffer,
                                                 size_t capacity, size_t* length);

/* Loads from memory, which need not be aligned and is not kept. */
PYSHAP_API pyshap_status pyshap_forest_deserialize(const void* data, size_t length,
                                                   pyshap_forest** forest);

/* ---------------------------------------------------------------- explaining trees */

/* For tests and benchmarks. The default picks the cheapest engine for each subtree. */
typedef enum pyshap_engine {
  PYSHAP_ENGINE_AUTO = 0,
  PYSHAP_ENGINE_TABLES = 1, /* wherever a path is short enough */
  PYSHAP_ENGINE_WALK = 2    /* quadrature, or sparse pairs with a background */
} pyshap_engine;

/* NULL means the path-dependent game with each column as a player. */
typedef struct pyshap_explainer_options {
  size_t size;
  const pyshap_matrix* background;  /* gives the marginal (interventional) game; used whole */
  const double* background_weights; /* one per background row; NULL: equal */
  const int32_t* players;           /* the player of each column, so that columns can be grouped */
  size_t n_players;                 /* read only if `players` is given */
  size_t memory_budget;             /* bytes of tables and other working memory; 0: 256 MB */
  const char* instruction_set;      /* NULL: the best */
  int32_t engine;                   /* a pyshap_engine */
  int32_t background_is_cover;      /* nonzero: path-dependent, with the background as cover */
} pyshap_explainer_options;

typedef struct pyshap_explainer pyshap_explainer;

PYSHAP_API pyshap_status pyshap_explainer_create(const pyshap_forest* forest,
                                                 const pyshap_explainer_options* options,
                                                 const pyshap_run_options* run,
                                                 pyshap_explainer** explainer);

/* NULL is allowed. */
PYSHAP_API void pyshap_explainer_free(pyshap_explainer* explainer);

/* Writes the value of the empty coalition for each output. */
PYSHAP_API pyshap_status pyshap_explainer_expected(const pyshap_explainer* explainer, double* out,
                                                   size_t out_length);

/* The share, from 0 to 1, of a row's cost that grows with the background. It is near 1 for deep
 * trees, where a sample of a large background may serve better. */
PYSHAP_API pyshap_status pyshap_explainer_pairs_share(const pyshap_explainer* explainer,
                                                      const pyshap_run_options* run, double* share);

typedef enum pyshap_quantity {
  PYSHAP_VALUES = 0,       /* rows x players x outputs */
  PYSHAP_INTERACTIONS = 1, /* rows x players x players x outputs; main effects on the diagonal */
  PYSHAP_SAABAS = 2        /* shaped like values; they add up, but are not Shapley values */
} pyshap_quantity;

/* NULL means SHAP values, checked. */
typedef struct pyshap_explain_options {
  size_t size;
  int32_t quantity;   /* a pyshap_quantity */
  int32_t skip_check; /* nonzero: do not compare a sample of the sums with the predictions */
} pyshap_explain_options;

/* Explains the margins of the rows x, row-major into `out`. The first call builds tables that
 * later calls reuse. */
PYSHAP_API pyshap_status pyshap_explain(const pyshap_explainer* explainer, const pyshap_matrix* x,
                                        const pyshap_explain_options* options, double* out,
                                        size_t out_length, const pyshap_run_options* run);

/* ---------------------------------------------------------------- probabilities and losses */

typedef enum pyshap_response {
  PYSHAP_RESPONSE_LINK = 0,        /* the forest's link: as many outputs as the forest */
  PYSHAP_RESPONSE_LOG_LOSS = 1,    /* one output; a label is the number of a class */
  PYSHAP_RESPONSE_SQUARED_LOSS = 2 /* one output: (response - label)^2 */
} pyshap_response;

typedef enum pyshap_method {
  PYSHAP_METHOD_AUTO = 0,   /* exact where that is cheap, else sampled to the tolerance */
  PYSHAP_METHOD_EXACT = 1,  /* fails if over 20 players matter for a pair of rows */
  PYSHAP_METHOD_RESCALE = 2 /* stretched margin values: they add up, but are not Shapley values */
} pyshap_method;

/* NULL means the link, by the automatic method. */
typedef struct pyshap_response_options {
  size_t size;
  int32_t response;     /* a pyshap_response */
  int32_t method;       /* a pyshap_method */
  const double* labels; /* one per row, for a loss */
  double tolerance;     /* largest standard error over the range of a row's values; 0: 0.005 */
  uint64_t seed;
} pyshap_response_options;

/* Writes rows x outputs mean responses of the background: the base values of rows with the
 * options' labels. Without labels, all rows have the same. */
PYSHAP_API pyshap_status pyshap_response_expected(const pyshap_explainer* explainer,
                                                  const pyshap_response_options* options,
                                                  size_t rows, double* out, size_t out_length);

/* Explains a function of the margins; the explainer needs a background. `values` and `errors`
 * (standard errors) are rows x players x outputs, and `converged` has one entry per row. The last
 * two may be NULL. A row's values always add up to its response less its base value. */
PYSHAP_API pyshap_status pyshap_explain_response(const pyshap_explainer* explainer,
                                                 const pyshap_matrix* x,
                                                 const pyshap_response_options* options,
                                                 double* values, double* errors, size_t length,
                                                 uint8_t* converged, const pyshap_run_options* run);

/* ---------------------------------------------------------------- weighted least squares */

/* What pyshap_solver_options.weights holds, for a design of n rows. */
typedef enum pyshap_weighting {
  PYSHAP_WEIGHTS_DIAGONAL = 0,  /* n x 1: the diagonal of W, none negative */
  PYSHAP_WEIGHTS_DENSE = 1,     /* n x n: W, symmetric and positive definite */
  PYSHAP_WEIGHTS_COVARIANCE = 2 /* n x n: the inverse of W, symmetric and positive definite */
} pyshap_weighting;

typedef struct pyshap_solver_options {
  size_t size;
  const pyshap_matrix* weights; /* NULL: all rows weigh 1 */
  int32_t weighting;            /* a pyshap_weighting */
  int32_t constrain_sum;        /* nonzero: each solution adds up to a total that the call gives */
  const char* instruction_set;  /* NULL: see pyshap_instruction_set */
} pyshap_solver_options;

/* Minimises (y - X b)' W (y - X b) over b, for one design X and any number of targets y. */
typedef struct pyshap_solver pyshap_solver;

/* Factorises the design, on one thread. `options` may be NULL. */
PYSHAP_API pyshap_status pyshap_solver_create(const pyshap_matrix* design,
                                              const pyshap_solver_options* options,
                                              const pyshap_run_options* run,
                                              pyshap_solver** solver);

/* NULL is allowed. */
PYSHAP_API void pyshap_solver_free(pyshap_solver* solver);

/* How many independent combinations of b the design and the constraint fix; 0 for NULL. If that
 * is less than the number of columns, the solutions are those of least norm. */
PYSHAP_API size_t pyshap_solver_rank(const pyshap_solver* solver);

/* Solves for each of the k columns of `targets` (n x k) and writes columns x k coefficients.
 * `totals` has k entries if the sum is constrained, and is NULL otherwise.
 * `residuals` receives the n x k weighted residuals W (y - X b), or is NULL with length 0. */
PYSHAP_API pyshap_status pyshap_solver_solve(const pyshap_solver* solver,
                                             const pyshap_matrix* targets, const double* totals,
                                             double* out, size_t out_length, double* residuals,
                                             size_t residuals_length,
                                             const pyshap_run_options* run);

#ifdef __cplusplus
}
#endif
#endif
