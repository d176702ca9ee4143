/* Probabilities and losses against enumeration. */
#include "support.h"

enum { ROWS = 9, BACKGROUND_ROWS = 13, LENGTH = ROWS * COLUMNS };

static double probability(double margin) { return 1 / (1 + exp(-margin)); }
static double log_loss_of_one(double margin) { return -log(probability(margin)); }
static double squared_loss_of_one(double margin) { return pow(probability(margin) - 1, 2); }

static void check_response(const pyshap_forest_arrays* arrays, const pyshap_explainer* explainer,
                           const double* rows, const pyshap_matrix* background,
                           const pyshap_response_options* options, double (*response)(double)) {
  const pyshap_matrix x = matrix(rows, ROWS, COLUMNS);
  double expected[ROWS], values[LENGTH], errors[LENGTH], worth[COALITIONS];
  uint8_t converged[ROWS];
  OK(pyshap_response_expected(explainer, options, ROWS, expected, ROWS));
  OK(pyshap_explain_response(explainer, &x, options, values, errors, LENGTH, converged, NULL));
  for (size_t row = 0; row < ROWS; ++row) {
    marginal_game(arrays, rows + row * COLUMNS, background, 0, response, worth);
    CHECK(converged[row] && all_close(expected + row, worth, 1, 1e-12));
    double sum = expected[row];
    for (int j = 0; j < COLUMNS; ++j) {
      const size_t cell = row * COLUMNS + j;
      const double wanted = shapley_value(worth, j);
      sum += values[cell];
      CHECK(options->method != PYSHAP_METHOD_EXACT || errors[cell] == 0);
      CHECK(options->method == PYSHAP_METHOD_RESCALE ||
            all_close(values + cell, &wanted, 1, 1e-11 + 6 * errors[cell]));
    }
    CHECK(all_close(&sum, worth + COALITIONS - 1, 1, 1e-11));
  }
  OK(pyshap_explain_response(explainer, &x, options, errors, NULL, LENGTH, NULL, NULL));
  CHECK(all_close(errors, values, LENGTH, 0));
}

int main(void) {
  double (*const responses[])(double) = {probability, log_loss_of_one, squared_loss_of_one};
  const double labels[ROWS] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
  double* rows = random_rows(ROWS + BACKGROUND_ROWS);
  const pyshap_matrix background = matrix(rows + LENGTH, BACKGROUND_ROWS, COLUMNS);
  const pyshap_forest_arrays arrays = random_arrays(8, 5, 1, 1);
  pyshap_forest* forest = new_forest(&arrays);
  pyshap_explainer_options game = {.size = sizeof game, .background = &background};
  for (size_t rank = 0; (game.instruction_set = pyshap_instruction_set(rank)); ++rank) {
    pyshap_explainer* explainer;
    OK(pyshap_explainer_create(forest, &game, NULL, &explainer));
    pyshap_response_options options = {.size = sizeof options, .labels = labels};
    for (; options.response <= PYSHAP_RESPONSE_SQUARED_LOSS; ++options.response) {
      for (options.method = 0; options.method <= PYSHAP_METHOD_RESCALE; ++options.method) {
        check_response(&arrays, explainer, rows, &background, &options,
                       responses[options.response]);
      }
    }
    pyshap_explainer_free(explainer);
  }
  pyshap_forest_free(forest);
  free(rows);
  return 0;
}
