/* A null pointer, a wrong size or a malformed forest gives a status and a message. */
#include "support.h"

static const double row[COLUMNS];
static double out[COLUMNS];

static void test_forests(const pyshap_forest_arrays good) {
  pyshap_forest* forest = (pyshap_forest*)out;
  REFUSED(pyshap_forest_create(NULL, &forest), "arrays must not be null");
  CHECK(forest == NULL);
  REFUSED(pyshap_forest_create(&good, NULL), "forest must not be null");
  pyshap_forest_arrays bad;
#define WITH(change) (bad = good, bad.change, pyshap_forest_create(&bad, &forest))
  REFUSED(WITH(size = 0), "sizeof");
  REFUSED(WITH(size += 8), "sizeof");
  REFUSED(WITH(tree_start = NULL), "null");
  REFUSED(WITH(left = NULL), "null");
  REFUSED(WITH(right = NULL), "null");
  REFUSED(WITH(column = NULL), "null");
  REFUSED(WITH(threshold = NULL), "null");
  REFUSED(WITH(cover = NULL), "null");
  REFUSED(WITH(value = NULL), "null");
  REFUSED(WITH(set_start = NULL), "null");
  REFUSED(WITH(set_words = NULL), "null");
  FAILS(WITH(n_nodes -= 1), PYSHAP_INVALID_MODEL, "tree_start");
  FAILS(WITH(n_nodes = SIZE_MAX), PYSHAP_INVALID_MODEL, "limit");
  FAILS(WITH(n_trees = SIZE_MAX), PYSHAP_INVALID_MODEL, "limit");
  FAILS(WITH(n_outputs = SIZE_MAX), PYSHAP_INVALID_MODEL, "limit");
  FAILS(WITH(n_columns = 1), PYSHAP_INVALID_MODEL, "out of range");
  FAILS(WITH(n_sets = 0), PYSHAP_INVALID_MODEL, "category set");
  FAILS(WITH(n_set_words = 1), PYSHAP_INVALID_MODEL, "set_start");
  FAILS(WITH(leaf_width = 2), PYSHAP_INVALID_MODEL, "outputs");
  FAILS(WITH(right = good.left), PYSHAP_INVALID_MODEL, "reached twice");
  FAILS(WITH(cover = good.value), PYSHAP_INVALID_MODEL, "cover");
  FAILS(WITH(link = 99), PYSHAP_INVALID_MODEL, "link");
  FAILS(WITH(link = -2), PYSHAP_INVALID_MODEL, "link");
  FAILS(WITH(code_flags = 4), PYSHAP_INVALID_MODEL, "code_flags");

  OK(WITH(link = PYSHAP_NO_LINK));
  const pyshap_matrix x = matrix(row, 1, COLUMNS);
  pyshap_explainer* explainer = new_explainer(forest, &x);
  OK(pyshap_forest_predict(forest, &x, 0, out, 1, NULL));
  REFUSED(pyshap_forest_predict(forest, &x, 1, out, 1, NULL), "no known function");
  REFUSED(pyshap_response_expected(explainer, NULL, 1, out, 1), "no known function");
  pyshap_explainer_free(explainer);
  pyshap_forest_free(forest);
#undef WITH
}

/* Each function that reads rows refuses these. */
static void check_rows(const pyshap_forest* forest, const pyshap_explainer* explainer,
                       const pyshap_matrix* x, const char* words) {
  REFUSED(pyshap_forest_predict(forest, x, 0, out, 1, NULL), words);
  REFUSED(pyshap_explain(explainer, x, NULL, out, COLUMNS, NULL), words);
  REFUSED(pyshap_explain_response(explainer, x, NULL, out, NULL, COLUMNS, NULL, NULL), words);
}

static void test_rows(const pyshap_forest* forest, const pyshap_explainer* explainer) {
  pyshap_matrix x;
#define WITH(change) (x = matrix(row, 1, COLUMNS), x.change, &x)
  check_rows(forest, explainer, NULL, "x must not be null");
  check_rows(forest, explainer, WITH(data = NULL), "data must not be null");
  check_rows(forest, explainer, WITH(columns = 4), "has 4 columns");
  check_rows(forest, explainer, WITH(dtype = 2), "dtype");
  check_rows(forest, explainer, WITH(column_stride = 0), "stride");
  check_rows(forest, explainer, WITH(rows = 2), "entries");
  REFUSED(pyshap_explain(explainer, WITH(rows = SIZE_MAX), NULL, out, COLUMNS, NULL), "too large");
  OK(pyshap_explain(explainer, WITH(rows = 0), NULL, NULL, 0, NULL));
  OK(pyshap_explain_response(explainer, &x, NULL, NULL, NULL, 0, NULL, NULL));
  OK(pyshap_forest_predict(forest, &x, 1, NULL, 0, NULL));
#undef WITH
}

static void test_explainer_options(const pyshap_forest* forest) {
  const pyshap_matrix x = matrix(row, 1, COLUMNS), no_rows = matrix(row, 0, COLUMNS);
  const int32_t players[COLUMNS] = {0, 1, 2, 3, -1};
  pyshap_explainer* made;
#define WITH(...)                                                                                 \
  pyshap_explainer_create(                                                                        \
      forest, &(pyshap_explainer_options){.size = sizeof(pyshap_explainer_options), __VA_ARGS__}, \
      NULL, &made)
  REFUSED(WITH(.engine = 3), "engine");
  REFUSED(WITH(.instruction_set = "abacus"), "abacus");
  REFUSED(WITH(.background = &no_rows), "background");
  REFUSED(WITH(.background_weights = row), "needs options.background");
  REFUSED(WITH(.background = &x, .background_weights = (double[]){NAN}), "weight");
  REFUSED(WITH(.background = &x, .background_weights = row), "weight");
  REFUSED(WITH(.players = players, .n_players = COLUMNS), "player");
  REFUSED(WITH(.players = (int32_t[COLUMNS]){0}, .n_players = 0), "player");
  REFUSED(pyshap_explainer_create(forest, &(pyshap_explainer_options){0}, NULL, &made), "sizeof");
  REFUSED(pyshap_explainer_create(forest, NULL, &(pyshap_run_options){0}, &made), "sizeof");
  REFUSED(pyshap_explainer_create(NULL, NULL, NULL, &made), "forest must not be null");
  REFUSED(pyshap_explainer_create(forest, NULL, NULL, NULL), "explainer must not be null");
  CHECK(made == NULL);
#undef WITH
}

static void test_calls(const pyshap_forest* forest, const pyshap_explainer* explainer) {
  const pyshap_matrix x = matrix(row, 1, COLUMNS);
  REFUSED(pyshap_forest_predict(NULL, &x, 0, out, 1, NULL), "null");
  REFUSED(pyshap_forest_predict(forest, &x, 0, NULL, 1, NULL), "null");
  REFUSED(pyshap_explainer_expected(NULL, out, 1), "null");
  REFUSED(pyshap_explainer_expected(explainer, NULL, 1), "null");
  REFUSED(pyshap_explainer_expected(explainer, out, 2), "entries");
  REFUSED(pyshap_explainer_pairs_share(NULL, NULL, out), "null");
  REFUSED(pyshap_explainer_pairs_share(explainer, NULL, NULL), "null");
  REFUSED(pyshap_explain(NULL, &x, NULL, out, COLUMNS, NULL), "null");
  REFUSED(pyshap_explain(explainer, &x, NULL, NULL, COLUMNS, NULL), "null");
  pyshap_explain_options options = {0};
  REFUSED(pyshap_explain(explainer, &x, &options, out, COLUMNS, NULL), "sizeof");
  options = (pyshap_explain_options){.size = sizeof options, .quantity = -1};
  REFUSED(pyshap_explain(explainer, &x, &options, out, COLUMNS, NULL), "quantity");
  options.quantity = PYSHAP_INTERACTIONS;
  REFUSED(pyshap_explain(explainer, &x, &options, out, COLUMNS, NULL), "entries");

#define WITH(...)                                                                                  \
  pyshap_explain_response(                                                                         \
      explainer, &x,                                                                               \
      &(pyshap_response_options){.size = sizeof(pyshap_response_options), __VA_ARGS__}, out, NULL, \
      COLUMNS, NULL, NULL)
  REFUSED(WITH(.response = 3), "response");
  REFUSED(WITH(.method = 3), "method");
  REFUSED(WITH(.tolerance = NAN), "tolerance");
  REFUSED(WITH(.response = PYSHAP_RESPONSE_LOG_LOSS), "labels");
  REFUSED(WITH(.response = PYSHAP_RESPONSE_LOG_LOSS, .labels = (double[]){NAN}), "label");
#undef WITH
  REFUSED(pyshap_explain_response(NULL, &x, NULL, out, NULL, COLUMNS, NULL, NULL), "null");
  REFUSED(pyshap_explain_response(explainer, &x, NULL, NULL, NULL, COLUMNS, NULL, NULL), "null");
  REFUSED(pyshap_response_expected(NULL, NULL, 1, out, 1), "null");
  REFUSED(pyshap_response_expected(explainer, NULL, 1, NULL, 1), "null");
  pyshap_explainer* path_dependent = new_explainer(forest, NULL);
  REFUSED(pyshap_response_expected(path_dependent, NULL, 1, out, 1), "background");
  pyshap_explainer_free(path_dependent);
}

static void test_solver(void) {
  const pyshap_matrix ones = matrix((double[]){1, 1}, 2, 1), one_row = matrix(row, 1, 1);
  const pyshap_matrix negative = matrix((double[]){1, -1}, 2, 1);
  pyshap_solver* solver;
  pyshap_solver_options options = {0};
  REFUSED(pyshap_solver_create(NULL, NULL, NULL, &solver), "null");
  REFUSED(pyshap_solver_create(&ones, NULL, NULL, NULL), "null");
  REFUSED(pyshap_solver_create(&ones, &options, NULL, &solver), "sizeof");
  options = (pyshap_solver_options){.size = sizeof options, .weights = &one_row};
  REFUSED(pyshap_solver_create(&ones, &options, NULL, &solver), "rows");
  options.weights = &negative;
  REFUSED(pyshap_solver_create(&ones, &options, NULL, &solver), "negative");
  options.weighting = 3;
  REFUSED(pyshap_solver_create(&ones, &options, NULL, &solver), "weighting");
  OK(pyshap_solver_create(&ones, NULL, NULL, &solver));
  REFUSED(pyshap_solver_solve(NULL, &ones, NULL, out, 1, NULL, 0, NULL), "null");
  REFUSED(pyshap_solver_solve(solver, NULL, NULL, out, 1, NULL, 0, NULL), "null");
  REFUSED(pyshap_solver_solve(solver, &ones, NULL, NULL, 1, NULL, 0, NULL), "null");
  REFUSED(pyshap_solver_solve(solver, &ones, NULL, out, 1, NULL, 2, NULL), "null");
  REFUSED(pyshap_solver_solve(solver, &one_row, NULL, out, 1, NULL, 0, NULL), "rows");
  REFUSED(pyshap_solver_solve(solver, &ones, row, out, 1, NULL, 0, NULL), "totals");
  REFUSED(pyshap_solver_solve(solver, &ones, NULL, out, 2, NULL, 0, NULL), "entries");
  pyshap_solver_free(solver);
}

int main(void) {
  CHECK(pyshap_abi_version() == PYSHAP_ABI_VERSION && strchr(pyshap_version(), '.'));
  CHECK(*pyshap_last_error() == '\0' && pyshap_instruction_set(SIZE_MAX) == NULL);
  CHECK(!pyshap_forest_columns(NULL) && !pyshap_forest_outputs(NULL) && !pyshap_forest_depth(NULL));
  CHECK(pyshap_solver_rank(NULL) == 0);
  pyshap_forest_free(NULL);
  pyshap_explainer_free(NULL);
  pyshap_solver_free(NULL);

  const pyshap_forest_arrays arrays = random_arrays(6, 4, 1, 1);
  const pyshap_matrix background = matrix(row, 1, COLUMNS);
  pyshap_forest* forest = new_forest(&arrays);
  pyshap_explainer* explainer = new_explainer(forest, &background);
  test_forests(arrays);
  test_rows(forest, explainer);
  test_explainer_options(forest);
  test_calls(forest, explainer);
  test_solver();
  pyshap_explainer_free(explainer);
  pyshap_forest_free(forest);
  return 0;
}
