// Margins and links, by plain descent: the independent side of every check on the kernels.
#pragma once

#include <algorithm>
#include <cmath>

#include "forest.hpp"
#include "matrix.hpp"
#include "parallel.hpp"

namespace pyshap {

inline const Node* next_node(const Forest& forest, const Node* node, const Matrix& x, size_t row) {
  const bool left = forest.routing.goes_left(node->split, x.at(row, node->split.column));
  // A step of 1 or `right`, without a branch that the data would decide.
  return node + 1 + ((node->right - 1) & (int32_t{left} - 1));
}

// Writes the n_outputs margins of one row.
void predict_row(const Forest& forest, const Matrix& x, size_t row, double* margins);

inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

// Turns rows of n_outputs margins into responses; the two may be the same array.
void apply_link(const Forest& forest, const double* margins, size_t rows, double* responses);

// Writes rows x n_outputs margins or responses.
void predict(const Forest& forest, const Matrix& x, bool with_link, double* out, Run& run);

}  // namespace pyshap
