/* What the C tests share: checks, seeded forests and rows, and slow twins of the library. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pyshap.h"

#define CHECK(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == PYSHAP_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(pyshap_last_error(), words))
#define REFUSED(call, words) FAILS(call, PYSHAP_INVALID_ARGUMENT, words)
#define COUNT(array) (sizeof(array) / sizeof *(array))

void give_up(const char* file, int line, const char* condition);

/* False if an entry is NaN. */
int all_close(const double* found, const double* wanted, size_t length, double tolerance);

double* new_doubles(size_t length);

/* From 0 to 1, in the same sequence on every run. */
double uniform(void);

/* A dense row-major matrix. */
pyshap_matrix matrix(const double* data, size_t rows, size_t columns);

/* Column 0 holds category codes. */
enum { COLUMNS = 5, COALITIONS = 1 << COLUMNS, MAX_OUTPUTS = 3 };

/* Rows on the thresholds, with missing values. */
double* random_rows(size_t rows);

/* Trees with every kind of split. The arrays last until the next call. */
pyshap_forest_arrays random_arrays(size_t trees, int depth, size_t outputs, size_t leaf_width);

pyshap_forest* new_forest(const pyshap_forest_arrays* arrays);

/* The path-dependent game if `background` is NULL. */
pyshap_explainer* new_explainer(const pyshap_forest* forest, const pyshap_matrix* background);

/* The worth of each coalition (bit j: column j is known) for one row and output. */
void path_game(const pyshap_forest_arrays* arrays, const double* row, size_t output, double* worth);
void marginal_game(const pyshap_forest_arrays* arrays, const double* row,
                   const pyshap_matrix* background, size_t output, double (*response)(double),
                   double* worth);

double shapley_value(const double* worth, int player);

/* Half the interaction index of a pair; for one player, its main effect. */
double interaction_value(const double* worth, int player, int partner);

#endif
