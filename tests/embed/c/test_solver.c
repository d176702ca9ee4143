/* The solver against the conditions that define its solution. */
#include "support.h"

enum { N = 83, P = 19, K = 11 }; /* rows, coefficients and targets; none fills whole vectors */

static double x[N][P], y[N][K], w[N][N], totals[K];

/* Checks that r = W (y - X b), and that no allowed change of b lowers the loss. */
static void check_solution(const pyshap_solver_options* options, double b[P][K], double r[N][K],
                           int k) {
  double misfit[N], weighted[N], gradient[P] = {0}, sum = 0;
  for (int i = 0; i < N; ++i) {
    misfit[i] = y[i][k];
    weighted[i] = r[i][k];
    for (int j = 0; j < P; ++j) misfit[i] -= x[i][j] * b[j][k];
    for (int j = 0; j < P; ++j) gradient[j] += x[i][j] * r[i][k];
  }
  const int inverse = options->weighting == PYSHAP_WEIGHTS_COVARIANCE;
  for (int i = 0; i < N; ++i) {
    double product = 0;
    for (int j = 0; j < N; ++j) {
      if (i != j && options->weighting == PYSHAP_WEIGHTS_DIAGONAL) continue;
      product += w[i][j] * (inverse ? weighted : misfit)[j];
    }
    CHECK(all_close(&product, (inverse ? misfit : weighted) + i, 1, 1e-9));
  }
  const double level = options->constrain_sum ? gradient[0] : 0;
  for (int j = 0; j < P; ++j) {
    CHECK(all_close(gradient + j, &level, 1, 1e-9));
    sum += b[j][k];
  }
  CHECK(!options->constrain_sum || all_close(&sum, totals + k, 1, 1e-10));
}

static void check_solver(pyshap_solver_options options, size_t rank) {
  const pyshap_matrix design = matrix(x[0], N, P), targets = matrix(y[0], N, K);
  pyshap_matrix weights = matrix(w[0], N, N);
  if (options.weighting == PYSHAP_WEIGHTS_DIAGONAL) {
    weights.columns = 1;
    weights.row_stride += weights.column_stride;
  }
  options.weights = &weights;
  pyshap_solver* solver;
  OK(pyshap_solver_create(&design, &options, NULL, &solver));
  CHECK(pyshap_solver_rank(solver) == rank);
  double b[P][K], r[N][K];
  OK(pyshap_solver_solve(solver, &targets, options.constrain_sum ? totals : NULL, b[0], P * K, r[0],
                         N * K, NULL));
  for (int k = 0; k < K; ++k) check_solution(&options, b, r, k);
  pyshap_solver_free(solver);
}

static void check_every_option(size_t design_rank) {
  pyshap_solver_options options = {.size = sizeof options};
  for (size_t rank = 0; (options.instruction_set = pyshap_instruction_set(rank)); ++rank) {
    for (int choice = 0; choice < 6; ++choice) {
      options.weighting = choice / 2;
      options.constrain_sum = choice % 2;
      check_solver(options, design_rank);
    }
  }
}

int main(void) {
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < P; ++j) x[i][j] = uniform() - 0.5;
    for (int k = 0; k < K; ++k) y[i][k] = uniform();
    for (int j = 0; j < i; ++j) w[i][j] = w[j][i] = uniform() / N;
    w[i][i] = 1 + uniform();
  }
  for (int k = 0; k < K; ++k) totals[k] = uniform();
  check_every_option(P);
  for (int i = 0; i < N; ++i) x[i][P - 1] = x[i][0];
  check_every_option(P - 1);
  return 0;
}
