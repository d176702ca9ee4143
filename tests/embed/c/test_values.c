/* Every game, engine and instruction set against enumeration. */
#include "support.h"

enum { ROWS = 75, BACKGROUND_ROWS = 11 }; /* neither fills whole vectors */

typedef struct {
  size_t outputs;
  double expected[MAX_OUTPUTS];
  double margins[ROWS * MAX_OUTPUTS];
  double values[ROWS * COLUMNS * MAX_OUTPUTS];
  double interactions[ROWS * COLUMNS * COLUMNS * MAX_OUTPUTS];
} Truth;

static void enumerate(const pyshap_forest_arrays* arrays, const double* rows,
                      const pyshap_matrix* background, Truth* truth) {
  const size_t n = truth->outputs = arrays->n_outputs;
  double worth[COALITIONS];
  for (size_t row = 0; row < ROWS; ++row) {
    for (size_t k = 0; k < n; ++k) {
      const double* x = rows + row * COLUMNS;
      background ? marginal_game(arrays, x, background, k, NULL, worth)
                 : path_game(arrays, x, k, worth);
      truth->expected[k] = worth[0];
      truth->margins[row * n + k] = worth[COALITIONS - 1];
      for (int i = 0; i < COLUMNS; ++i) {
        const size_t cell = row * COLUMNS + i;
        truth->values[cell * n + k] = shapley_value(worth, i);
        for (int j = 0; j < COLUMNS; ++j) {
          truth->interactions[(cell * COLUMNS + j) * n + k] = interaction_value(worth, i, j);
        }
      }
    }
  }
}

static void check_quantity(const pyshap_explainer* explainer, pyshap_matrix x, int32_t quantity,
                           const double* wanted, size_t row_length) {
  const pyshap_explain_options options = {.size = sizeof options, .quantity = quantity};
  const size_t counts[] = {1, 3, ROWS}; /* small calls take other paths */
  for (size_t i = 0; i < COUNT(counts); ++i) {
    x.rows = counts[i];
    const size_t length = x.rows * row_length;
    double* found = new_doubles(length);
    OK(pyshap_explain(explainer, &x, &options, found, length, NULL));
    CHECK(wanted == NULL || all_close(found, wanted, length, 1e-11));
    free(found);
  }
}

static void check_explainer(const pyshap_forest* forest, const pyshap_explainer_options* options,
                            pyshap_matrix x, const Truth* truth) {
  pyshap_explainer* explainer;
  OK(pyshap_explainer_create(forest, options, NULL, &explainer));
  const size_t n = truth->outputs;
  double expected[MAX_OUTPUTS], share;
  OK(pyshap_explainer_expected(explainer, expected, n));
  CHECK(all_close(expected, truth->expected, n, 1e-11));
  check_quantity(explainer, x, PYSHAP_VALUES, truth->values, COLUMNS * n);
  check_quantity(explainer, x, PYSHAP_INTERACTIONS, truth->interactions, COLUMNS * COLUMNS * n);
  check_quantity(explainer, x, PYSHAP_SAABAS, NULL, COLUMNS * n); /* the call checks the sums */
  OK(pyshap_explainer_pairs_share(explainer, NULL, &share));
  CHECK(share >= 0 && share <= (options->background ? 1 : 0));
  pyshap_explainer_free(explainer);
}

static void check_forest(const pyshap_forest_arrays* arrays, const double* rows,
                         const pyshap_matrix* background) {
  static Truth truth;
  enumerate(arrays, rows, background, &truth);
  pyshap_forest* forest = new_forest(arrays);
  const pyshap_matrix x = matrix(rows, ROWS, COLUMNS);
  double margins[ROWS * MAX_OUTPUTS];
  OK(pyshap_forest_predict(forest, &x, 0, margins, ROWS * truth.outputs, NULL));
  CHECK(all_close(margins, truth.margins, ROWS * truth.outputs, 1e-12));

  pyshap_explainer_options options = {.size = sizeof options, .background = background};
  for (size_t rank = 0; (options.instruction_set = pyshap_instruction_set(rank)); ++rank) {
    for (options.engine = 0; options.engine <= PYSHAP_ENGINE_WALK; ++options.engine) {
      for (options.memory_budget = 0; options.memory_budget < 4000; options.memory_budget += 2000) {
        check_explainer(forest, &options, x, &truth);
      }
    }
  }

  /* The same rows as float32, column by column, last row first, at an odd address. */
  char cells[1 + sizeof(float) * ROWS * COLUMNS];
  for (size_t i = 0; i < ROWS * COLUMNS; ++i) {
    const float cell = (float)rows[(ROWS - 1 - i % ROWS) * COLUMNS + i / ROWS];
    memcpy(cells + 1 + i * sizeof cell, &cell, sizeof cell);
  }
  const pyshap_matrix odd = {
      cells + 1 + 4 * (ROWS - 1), ROWS, COLUMNS, -4, 4 * ROWS, PYSHAP_FLOAT32};
  options = (pyshap_explainer_options){.size = sizeof options, .background = background};
  check_explainer(forest, &options, odd, &truth);
  pyshap_forest_free(forest);
}

static void test_a_single_group_gets_the_whole_difference(const double* rows) {
  const pyshap_forest_arrays arrays = random_arrays(5, 5, 1, 1);
  pyshap_forest* forest = new_forest(&arrays);
  const int32_t players[COLUMNS] = {1, 1, 1, 1, 1};
  const pyshap_explainer_options options = {
      .size = sizeof options, .players = players, .n_players = 2};
  pyshap_explainer* explainer;
  OK(pyshap_explainer_create(forest, &options, NULL, &explainer));
  pyshap_forest_free(forest); /* the explainer keeps it */
  const pyshap_matrix x = matrix(rows, 1, COLUMNS);
  double worth[COALITIONS], found[2];
  path_game(&arrays, rows, 0, worth);
  OK(pyshap_explain(explainer, &x, NULL, found, 2, NULL));
  CHECK(all_close(found, (double[]){0, worth[COALITIONS - 1] - worth[0]}, 2, 1e-12));
  pyshap_explainer_free(explainer);
}

int main(void) {
  double* rows = random_rows(ROWS + BACKGROUND_ROWS);
  const pyshap_matrix background = matrix(rows + ROWS * COLUMNS, BACKGROUND_ROWS, COLUMNS);
  const int shapes[][4] = {{0, 0, 1, 1}, {6, 4, 1, 1}, {3, 9, 1, 1}, {7, 3, 3, 1}, {4, 6, 3, 3}};
  for (size_t i = 0; i < COUNT(shapes); ++i) {
    const int* shape = shapes[i];
    const pyshap_forest_arrays arrays = random_arrays(shape[0], shape[1], shape[2], shape[3]);
    check_forest(&arrays, rows, NULL);
    check_forest(&arrays, rows, &background);
  }
  test_a_single_group_gets_the_whole_difference(rows);
  free(rows);
  return 0;
}
