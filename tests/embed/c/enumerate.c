/* Shapley values from their definition, on the caller's own arrays. */
#include "support.h"

static int goes_left(const pyshap_forest_arrays* a, int64_t at, double x) {
  const int is_marker = x >= a->marker_low && x <= a->marker_high;
  if (isnan(x) || (is_marker && a->split_flags[at] & PYSHAP_MARKER_IS_MISSING)) {
    return a->split_flags[at] & PYSHAP_MISSING_LEFT;
  }
  const int32_t set = a->category_set[at];
  if (set < 0) return x <= a->threshold[at];
  if (x < 0) return 0;
  const int64_t word = a->set_start[set] + (int)x / 32;
  return word < a->set_start[set + 1] && a->set_words[word] >> (int)x % 32 & 1;
}

/* Splits on unknown columns take both ways, by cover. */
static double mean_leaf(const pyshap_forest_arrays* a, int64_t root, int64_t at, const double* row,
                        int known, size_t k) {
  if (a->left[at] < 0) return a->value[at * a->leaf_width + k];
  const int64_t left = root + a->left[at], right = root + a->right[at];
  if (known >> a->column[at] & 1) {
    return mean_leaf(a, root, goes_left(a, at, row[a->column[at]]) ? left : right, row, known, k);
  }
  const double cover = a->cover[left] + a->cover[right];
  const double share = cover > 0 ? a->cover[left] / cover : 0.5;
  return share * mean_leaf(a, root, left, row, known, k) +
         (1 - share) * mean_leaf(a, root, right, row, known, k);
}

static double margin(const pyshap_forest_arrays* a, const double* row, int known, size_t output) {
  double sum = a->base[output];
  for (size_t tree = 0; tree < a->n_trees; ++tree) {
    const size_t k = output - a->tree_output[tree];
    const int64_t root = a->tree_start[tree];
    if (k < a->leaf_width) sum += mean_leaf(a, root, root, row, known, k);
  }
  return sum;
}

void path_game(const pyshap_forest_arrays* arrays, const double* row, size_t output,
               double* worth) {
  for (int known = 0; known < COALITIONS; ++known) {
    worth[known] = margin(arrays, row, known, output);
  }
}

void marginal_game(const pyshap_forest_arrays* arrays, const double* row,
                   const pyshap_matrix* background, size_t output, double (*response)(double),
                   double* worth) {
  for (int known = 0; known < COALITIONS; ++known) {
    worth[known] = 0;
    for (size_t i = 0; i < background->rows; ++i) {
      const double* other = (const double*)background->data + i * COLUMNS;
      double mixed[COLUMNS];
      for (int j = 0; j < COLUMNS; ++j) mixed[j] = known >> j & 1 ? row[j] : other[j];
      const double m = margin(arrays, mixed, COALITIONS - 1, output);
      worth[known] += (response ? response(m) : m) / (double)background->rows;
    }
  }
}

/* The chance that exactly `coalition` comes first, of `others` players, in a random order. */
static double weight(int coalition, int others) {
  const int size = __builtin_popcount(coalition);
  return tgamma(size + 1) * tgamma(others - size + 1) / tgamma(others + 2);
}

double shapley_value(const double* worth, int player) {
  const int own = 1 << player;
  double sum = 0;
  for (int s = 0; s < COALITIONS; ++s) {
    if (!(s & own)) sum += weight(s, COLUMNS - 1) * (worth[s | own] - worth[s]);
  }
  return sum;
}

double interaction_value(const double* worth, int player, int partner) {
  const int a = 1 << player, b = 1 << partner;
  double sum = 0;
  if (a == b) {
    for (int j = 0; j < COLUMNS; ++j) sum += j == player ? 0 : interaction_value(worth, player, j);
    return shapley_value(worth, player) - sum;
  }
  for (int s = 0; s < COALITIONS; ++s) {
    if (s & (a | b)) continue;
    sum += weight(s, COLUMNS - 2) * (worth[s | a | b] - worth[s | a] - worth[s | b] + worth[s]);
  }
  return sum / 2;
}
