#include "api/boundary.hpp"
#include "solver/wls.hpp"

using namespace pyshap;

struct pyshap_solver {
  Solver solver;
};

namespace {

Weighting read_weighting(int32_t weighting) {
  if (weighting == PYSHAP_WEIGHTS_DENSE) return Weighting::dense;
  if (weighting == PYSHAP_WEIGHTS_COVARIANCE) return Weighting::covariance;
  require(weighting == PYSHAP_WEIGHTS_DIAGONAL, "options.weighting is no pyshap_weighting.");
  return Weighting::diagonal;
}

Matrix read_rows(const pyshap_matrix* given, size_t rows, size_t columns, const char* name) {
  const Matrix matrix = read_matrix(given, columns, name);
  require(matrix.rows == rows, name, " has ", matrix.rows, " rows, but the design has ", rows, ".");
  return matrix;
}

}  // namespace

pyshap_status pyshap_solver_create(const pyshap_matrix* design,
                                   const pyshap_solver_options* options,
                                   const pyshap_run_options* run, pyshap_solver** solver) {
  return guard([&] {
    not_null(solver, "solver") = nullptr;
    const Matrix x = read_matrix(design, not_null(design, "design").columns, "design");
    const pyshap_solver_options chosen = read_options(options, "options");
    const Weighting weighting = read_weighting(chosen.weighting);
    Matrix weights{};
    if (chosen.weights != nullptr) {
      const size_t columns = weighting == Weighting::diagonal ? 1 : x.rows;
      weights = read_rows(chosen.weights, x.rows, columns, "weights");
    }
    Run call(read_options(run, "run"));
    *solver = new pyshap_solver{Solver(x, chosen.weights ? &weights : nullptr, weighting,
                                       chosen.constrain_sum != 0,
                                       choose_instruction_set(chosen.instruction_set), call)};
  });
}

void pyshap_solver_free(pyshap_solver* solver) { delete solver; }

size_t pyshap_solver_rank(const pyshap_solver* solver) {
  return solver ? solver->solver.rank() : 0;
}

pyshap_status pyshap_solver_solve(const pyshap_solver* solver, const pyshap_matrix* targets,
                                  const double* totals, double* out, size_t out_length,
                                  double* residuals, size_t residuals_length,
                                  const pyshap_run_options* run) {
  return guard([&] {
    const Solver& fit = not_null(solver, "solver").solver;
    const Matrix y =
        read_rows(targets, fit.n_rows, not_null(targets, "targets").columns, "targets");
    require(y.columns == 0 || (totals != nullptr) == fit.constrained,
            "Give totals if the sum is constrained, and only then.");
    check_output(out, out_length, {fit.n_columns, y.columns});
    if (residuals != nullptr || residuals_length != 0) {
      check_output(residuals, residuals_length, {y.rows, y.columns});
    }
    Run call(read_options(run, "run"));
    fit.solve(y, totals, out, residuals, call);
  });
}
