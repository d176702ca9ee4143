/* The weighted-least-squares solver of pyshap (C99). The conventions are those of pyshap.h. */
#ifndef PYSHAP_SOLVER_H
#define PYSHAP_SOLVER_H

#include "pyshap.h"

#ifdef __cplusplus
extern "C" {
#endif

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
