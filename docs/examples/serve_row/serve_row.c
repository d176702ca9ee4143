/* Explains rows, one at a time, with a forest that Forest.export or pyshap_forest_save wrote.
 *
 *   serve_row model.psf < rows.txt
 *
 * A row is numbers between blanks, with "nan" for a missing value. Each gives a line: the base
 * value of each output, then the SHAP values, columns x outputs.
 */
#include <pyshap.h>
#include <stdio.h>
#include <stdlib.h>

static void stop(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(EXIT_FAILURE);
}

static void check(pyshap_status status) {
  if (status != PYSHAP_OK) stop(pyshap_last_error());
}

/* Returns 0 at the end of the input. */
static int read_row(double* row, size_t columns) {
  for (size_t column = 0; column < columns; ++column) {
    const int found = scanf("%lf", &row[column]);
    if (found == EOF && column == 0) return 0;
    if (found != 1) stop("A row needs a number for each column of the forest.");
  }
  return columns > 0;
}

int main(int argc, char** argv) {
  if (argc != 2) stop("Usage: serve_row FOREST < ROWS");
  if (pyshap_abi_version() != PYSHAP_ABI_VERSION) stop("Rebuild this program for this pyshap.");

  /* Once, at start-up. */
  pyshap_forest* forest;
  pyshap_explainer* explainer;
  check(pyshap_forest_load(argv[1], &forest));
  check(pyshap_explainer_create(forest, NULL, NULL, &explainer));
  const size_t columns = pyshap_forest_columns(forest), outputs = pyshap_forest_outputs(forest);
  const size_t length = outputs + columns * outputs;
  pyshap_forest_free(forest);
  double* row = malloc(columns * sizeof(double));
  double* answer = malloc(length * sizeof(double));
  if (row == NULL || answer == NULL) stop("Out of memory.");
  check(pyshap_explainer_expected(explainer, answer, outputs));

  /* For each request. Threads may share the explainer; each needs its own row and answer. */
  const pyshap_matrix x = {
      .data = row, .rows = 1, .columns = columns, .column_stride = sizeof(double)};
  while (read_row(row, columns)) {
    check(pyshap_explain(explainer, &x, NULL, answer + outputs, columns * outputs, NULL));
    for (size_t i = 0; i < length; ++i) printf("%.17g%c", answer[i], i + 1 < length ? ' ' : '\n');
    fflush(stdout);
  }

  free(row);
  free(answer);
  pyshap_explainer_free(explainer);
  return EXIT_SUCCESS;
}
