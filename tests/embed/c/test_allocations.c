/* Each allocation of each call fails in turn. The call must say so, leak nothing, and leave its
 * handle fit for the next one. */
#include "support.h"

/* The allocation after `successes` more fails. */
void fail_allocation(long successes, int and_all_later);
/* Tells whether any did. */
int restore_allocation(void);

enum { ROWS = 20, LENGTH = ROWS * COLUMNS * COLUMNS };

static pyshap_forest_arrays arrays;
static pyshap_forest* forest;
static pyshap_explainer* explainer;
static pyshap_explainer_options game = {.size = sizeof game};
static pyshap_explain_options quantity = {.size = sizeof quantity};
static pyshap_response_options response = {.size = sizeof response};
static pyshap_matrix x, design;

static pyshap_status create_and_predict(double* out) {
  pyshap_forest* made;
  pyshap_status status = pyshap_forest_create(&arrays, &made);
  if (status == PYSHAP_OK) status = pyshap_forest_predict(made, &x, 1, out, ROWS, NULL);
  pyshap_forest_free(made);
  return status;
}

static pyshap_status save_and_load(double* out) {
  pyshap_forest* loaded = NULL;
  pyshap_status status = pyshap_forest_save(forest, "allocations.psf");
  if (status == PYSHAP_OK) status = pyshap_forest_load("allocations.psf", &loaded);
  if (status == PYSHAP_OK) status = pyshap_forest_predict(loaded, &x, 0, out, ROWS, NULL);
  pyshap_forest_free(loaded);
  return status;
}

static pyshap_status solve(double* out) {
  pyshap_solver* solver;
  pyshap_status status = pyshap_solver_create(&design, NULL, NULL, &solver);
  if (status == PYSHAP_OK) status = pyshap_solver_solve(solver, &design, NULL, out, 4, NULL, 0, 0);
  pyshap_solver_free(solver);
  return status;
}

static pyshap_status keep_explainer(void) {
  return explainer ? PYSHAP_OK : pyshap_explainer_create(forest, &game, NULL, &explainer);
}

static pyshap_status explain(double* out) {
  const size_t length = quantity.quantity == PYSHAP_INTERACTIONS ? LENGTH : ROWS * COLUMNS;
  const pyshap_status status = keep_explainer();
  return status ? status : pyshap_explain(explainer, &x, &quantity, out, length, NULL);
}

static pyshap_status explain_response(double* out) {
  pyshap_matrix few = x;
  few.rows = 2;
  const pyshap_status status = keep_explainer();
  if (status != PYSHAP_OK) return status;
  return pyshap_explain_response(explainer, &few, &response, out, NULL, 2 * COLUMNS, NULL, NULL);
}

static void drop_explainer(void) {
  pyshap_explainer_free(explainer);
  explainer = NULL;
}

static void fail_each_allocation(pyshap_status (*call)(double* out)) {
  double wanted[LENGTH] = {0}, found[LENGTH];
  OK(call(wanted));
  drop_explainer();
  for (int and_all_later = 0; and_all_later < 2; ++and_all_later) {
    long successes = 0;
    for (int failed = 1; failed; ++successes) {
      memset(found, 0, sizeof found);
      fail_allocation(successes, and_all_later);
      const pyshap_status status = call(found);
      failed = restore_allocation();
      if (status != PYSHAP_OK) { /* a sort, for one, makes do without its buffer */
        CHECK(failed);
        FAILS(status, PYSHAP_OUT_OF_MEMORY, "memory");
        OK(call(found));
      }
      CHECK(all_close(found, wanted, LENGTH, 0));
      drop_explainer();
    }
    CHECK(successes > 2); /* else the allocator was not replaced */
  }
}

int main(void) {
  double* rows = random_rows(ROWS);
  x = matrix(rows, ROWS, COLUMNS);
  design = matrix((double[]){1, 2, 3, 5, 8, 13}, 3, 2);
  const pyshap_matrix background = matrix(rows + COLUMNS, 4, COLUMNS);
  arrays = random_arrays(3, 3, 1, 1);
  forest = new_forest(&arrays);
  fail_each_allocation(create_and_predict);
  fail_each_allocation(save_and_load);
  fail_each_allocation(solve);
  for (int kind = 0; kind < 3; ++kind) {
    game.background = kind > 0 ? &background : NULL;
    game.background_is_cover = kind == 1;
    for (game.engine = PYSHAP_ENGINE_TABLES; game.engine <= PYSHAP_ENGINE_WALK; ++game.engine) {
      for (quantity.quantity = 0; quantity.quantity <= PYSHAP_SAABAS; ++quantity.quantity) {
        fail_each_allocation(explain);
      }
    }
  }
  game.engine = PYSHAP_ENGINE_AUTO;
  for (; response.method <= PYSHAP_METHOD_RESCALE; ++response.method) {
    fail_each_allocation(explain_response);
  }
  pyshap_forest_free(forest);
  free(rows);
  return 0;
}
