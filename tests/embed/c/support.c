#include "support.h"

void give_up(const char* file, int line, const char* condition) {
  fprintf(stderr, "%s:%d: failed: %s\nLast error: %s\n", file, line, condition,
          pyshap_last_error());
  abort();
}

int all_close(const double* found, const double* wanted, size_t length, double tolerance) {
  for (size_t i = 0; i < length; ++i) {
    if (fabs(found[i] - wanted[i]) <= tolerance) continue;
    fprintf(stderr, "Entry %zu is %.17g, not %.17g.\n", i, found[i], wanted[i]);
    return 0;
  }
  return 1;
}

double* new_doubles(size_t length) {
  double* numbers = malloc(length * sizeof(double));
  CHECK(numbers != NULL);
  for (size_t i = 0; i < length; ++i) numbers[i] = NAN; /* so that an unwritten entry shows */
  return numbers;
}

double uniform(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return ldexp((double)(state >> 11), -53);
}

static int below(size_t limit) { return (int)(uniform() * (double)limit); }

pyshap_matrix matrix(const double* data, size_t rows, size_t columns) {
  const ptrdiff_t cell = sizeof(double);
  return (pyshap_matrix){data, rows, columns, (ptrdiff_t)columns * cell, cell, PYSHAP_FLOAT64};
}

double* random_rows(size_t rows) {
  double* cells = new_doubles(rows * COLUMNS);
  for (size_t i = 0; i < rows * COLUMNS; ++i) {
    if (below(10) > 0) cells[i] = i % COLUMNS == 0 ? below(100) - 1 : below(9) / 2.0 - 2;
  }
  return cells;
}

enum { MAX_TREES = 64, MAX_NODES = 1 << 15 };

static struct {
  int32_t left[MAX_NODES], right[MAX_NODES], column[MAX_NODES], category_set[MAX_NODES];
  uint8_t split_flags[MAX_NODES];
  double threshold[MAX_NODES], cover[MAX_NODES], value[MAX_NODES * MAX_OUTPUTS];
} nodes;

/* Adds a subtree, and returns its place in the tree that starts at `root`. */
static int32_t grow(pyshap_forest_arrays* arrays, size_t root, int depth) {
  const size_t at = arrays->n_nodes++;
  CHECK(at < MAX_NODES);
  nodes.column[at] = below(COLUMNS);
  nodes.category_set[at] = nodes.column[at] == 0 ? below(2) : -1;
  nodes.threshold[at] = below(7) / 2.0 - 1.5;
  nodes.split_flags[at] = (uint8_t)below(4);
  nodes.cover[at] = below(8) > 0 ? uniform() : 0;
  for (size_t k = 0; k < arrays->leaf_width; ++k) {
    nodes.value[at * arrays->leaf_width + k] = uniform() - 0.5;
  }
  const int is_leaf = depth == 0 || (at > root && below(6) == 0);
  nodes.right[at] = is_leaf ? -1 : grow(arrays, root, depth - 1);
  nodes.left[at] = is_leaf ? -1 : grow(arrays, root, depth - 1);
  return (int32_t)(at - root);
}

pyshap_forest_arrays random_arrays(size_t trees, int depth, size_t outputs, size_t leaf_width) {
  static int64_t tree_start[MAX_TREES + 1];
  static int32_t tree_output[MAX_TREES];
  static const double base[MAX_OUTPUTS] = {0.25, -1, 2};
  static const int64_t set_start[] = {0, 1, 4};
  static const uint32_t set_words[] = {0x5a5a3c3c, 0x0f0f1234, 0xfedcba98, 0x13579bdf};
  CHECK(trees <= MAX_TREES && outputs <= MAX_OUTPUTS);
  pyshap_forest_arrays arrays = {
      .size = sizeof arrays,
      .n_trees = trees,
      .n_columns = COLUMNS,
      .n_outputs = outputs,
      .leaf_width = leaf_width,
      .tree_start = tree_start,
      .tree_output = tree_output,
      .left = nodes.left,
      .right = nodes.right,
      .column = nodes.column,
      .threshold = nodes.threshold,
      .split_flags = nodes.split_flags,
      .cover = nodes.cover,
      .value = nodes.value,
      .base = base,
      .n_sets = 2,
      .n_set_words = COUNT(set_words),
      .category_set = nodes.category_set,
      .set_start = set_start,
      .set_words = set_words,
      .marker_low = -2,
      .marker_high = -2,
      .link = PYSHAP_LINK_LOGISTIC,
  };
  for (size_t tree = 0; tree < trees; ++tree) {
    tree_output[tree] = below(outputs - leaf_width + 1);
    grow(&arrays, arrays.n_nodes, tree == 1 ? 0 : depth);
    tree_start[tree + 1] = (int64_t)arrays.n_nodes;
  }
  return arrays;
}

pyshap_forest* new_forest(const pyshap_forest_arrays* arrays) {
  pyshap_forest* forest;
  OK(pyshap_forest_create(arrays, &forest));
  return forest;
}

pyshap_explainer* new_explainer(const pyshap_forest* forest, const pyshap_matrix* background) {
  const pyshap_explainer_options options = {.size = sizeof options, .background = background};
  pyshap_explainer* explainer;
  OK(pyshap_explainer_create(forest, &options, NULL, &explainer));
  return explainer;
}
