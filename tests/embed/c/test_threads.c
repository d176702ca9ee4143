/* Threads inside a call, threads that share a handle, progress and cancellation. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>

#include "support.h"

enum { ROWS = 1500, CALLERS = 6, LENGTH = ROWS * COLUMNS * COLUMNS };
enum { RESPONSE = PYSHAP_SAABAS + 1, JOBS };

static pyshap_matrix x;

typedef struct {
  const pyshap_explainer* explainer;
  int job; /* a pyshap_quantity, or RESPONSE */
  size_t threads;
  double* out;
} Call;

static void* run_call(void* argument) {
  Call* call = argument;
  const pyshap_run_options run = {.size = sizeof run, .threads = call->threads};
  const pyshap_explain_options options = {.size = sizeof options, .quantity = call->job};
  pyshap_matrix rows = x;
  call->out = calloc(LENGTH, sizeof(double));
  if (call->job == RESPONSE) {
    rows.rows = 40;
    OK(pyshap_explain_response(call->explainer, &rows, NULL, call->out, NULL, 40 * COLUMNS, NULL,
                               &run));
  } else {
    const size_t length = call->job == PYSHAP_INTERACTIONS ? LENGTH : ROWS * COLUMNS;
    OK(pyshap_explain(call->explainer, &rows, &options, call->out, length, &run));
  }
  /* Each thread has its own message. */
  char words[32];
  snprintf(words, sizeof words, "has %zu columns", rows.columns = COLUMNS + call->threads);
  REFUSED(pyshap_explain(call->explainer, &rows, NULL, NULL, 0, NULL), words);
  return NULL;
}

/* The callers start on a new explainer, so they also race to build its tables. */
static void test_callers_share_an_explainer(const pyshap_forest* forest,
                                            const pyshap_explainer_options* options) {
  const int jobs = options->background ? JOBS : RESPONSE;
  pyshap_explainer *alone, *shared;
  OK(pyshap_explainer_create(forest, options, NULL, &alone));
  OK(pyshap_explainer_create(forest, options, NULL, &shared));
  Call wanted[JOBS], calls[CALLERS];
  pthread_t callers[CALLERS];
  for (int job = 0; job < jobs; ++job) {
    wanted[job] = (Call){alone, job, 1, NULL};
    run_call(&wanted[job]);
  }
  for (int i = 0; i < CALLERS; ++i) {
    calls[i] = (Call){shared, i % jobs, 1 + (i + 1) % 4, NULL};
    CHECK(pthread_create(&callers[i], NULL, run_call, &calls[i]) == 0);
  }
  for (int i = 0; i < CALLERS; ++i) {
    CHECK(pthread_join(callers[i], NULL) == 0);
    CHECK(all_close(calls[i].out, wanted[calls[i].job].out, LENGTH, 0));
    free(calls[i].out);
  }
  for (int job = 0; job < jobs; ++job) free(wanted[job].out);
  pyshap_explainer_free(alone);
  pyshap_explainer_free(shared);
}

static void* solve(void* solver) {
  enum { TARGETS = 20000 };
  /* One column, again and again: rows of a matrix may overlap. */
  double* cells = new_doubles(TARGETS + 64);
  double* out = new_doubles(TARGETS);
  for (int i = 0; i < TARGETS + 64; ++i) cells[i] = i;
  const pyshap_matrix y = {cells, 64, TARGETS, sizeof(double), sizeof(double), PYSHAP_FLOAT64};
  const pyshap_run_options run = {.size = sizeof run, .threads = 3};
  OK(pyshap_solver_solve(solver, &y, NULL, out, TARGETS, NULL, 0, &run));
  for (int k = 0; k < TARGETS; ++k) CHECK(fabs(out[k] - (k + 31.5)) < 1e-8);
  free(cells);
  free(out);
  return NULL;
}

static void test_callers_share_a_solver(void) {
  const pyshap_matrix ones = {(double[]){1}, 64, 1, 0, sizeof(double), PYSHAP_FLOAT64};
  pyshap_solver* mean;
  OK(pyshap_solver_create(&ones, NULL, NULL, &mean));
  pthread_t other;
  CHECK(pthread_create(&other, NULL, solve, mean) == 0);
  solve(mean);
  CHECK(pthread_join(other, NULL) == 0);
  pyshap_solver_free(mean);
}

typedef struct {
  pthread_t caller;
  int reports;
  double done;
} Watcher;

static int cancel_at_second_report(void* context, double done) {
  Watcher* watcher = context;
  CHECK(pthread_equal(pthread_self(), watcher->caller));
  CHECK(done >= watcher->done && done <= 1);
  watcher->done = done;
  return ++watcher->reports == 2;
}

static void test_cancellation(const pyshap_forest* forest, size_t threads) {
  const pyshap_explainer_options options = {
      .size = sizeof options, .background = &x, .engine = PYSHAP_ENGINE_WALK};
  pyshap_explainer* explainer;
  OK(pyshap_explainer_create(forest, &options, NULL, &explainer));
  pyshap_matrix rows = x;
  rows.row_stride = 0;
  double before[COLUMNS], after[COLUMNS];
  const pyshap_matrix first = matrix(x.data, 1, COLUMNS);
  OK(pyshap_explain(explainer, &first, NULL, before, COLUMNS, NULL));
  /* More rows each time, until a call lasts long enough on this machine. */
  pyshap_status status = PYSHAP_OK;
  for (; status == PYSHAP_OK; rows.rows *= 4) {
    CHECK(rows.rows < 100000000);
    Watcher watcher = {pthread_self(), 0, 0};
    const pyshap_run_options run = {sizeof run, threads, cancel_at_second_report, &watcher};
    double* out = new_doubles(rows.rows * COLUMNS);
    status = pyshap_explain(explainer, &rows, NULL, out, rows.rows * COLUMNS, &run);
    CHECK(status == PYSHAP_OK ? watcher.reports < 2 : watcher.reports == 2);
    free(out);
  }
  FAILS(status, PYSHAP_CANCELLED, "cancelled");
  OK(pyshap_explain(explainer, &first, NULL, after, COLUMNS, NULL));
  CHECK(all_close(after, before, COLUMNS, 0));
  pyshap_explainer_free(explainer);
}

int main(void) {
  double* rows = random_rows(ROWS);
  x = matrix(rows, ROWS, COLUMNS);
  const pyshap_matrix background = matrix(rows, 30, COLUMNS);
  const pyshap_forest_arrays arrays = random_arrays(30, 6, 1, 1);
  pyshap_forest* forest = new_forest(&arrays);
  pyshap_explainer_options options = {.size = sizeof options};
  for (int choice = 0; choice < 8; ++choice) {
    options.background = choice % 2 ? &background : NULL;
    options.engine = choice / 2 % 3;
    options.memory_budget = choice >= 6 ? 50000 : 0;
    test_callers_share_an_explainer(forest, &options);
  }
  test_callers_share_a_solver();
  test_cancellation(forest, 1);
  test_cancellation(forest, 3);
  pyshap_forest_free(forest);
  free(rows);
  return 0;
}
