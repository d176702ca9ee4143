// The Shapley weights of a leaf for one pair of rows.
#pragma once

#include <cstddef>

namespace pyshap {

// A leaf is reached when `a` players take the explained row's value and `b` others take the
// background row's. Each of the first gains at(a - 1, b) of its value and each of the second loses
// at(a, b - 1). Two players interact by +at(a - 2, b), +at(a, b - 2) or, one of each kind,
// -at(a - 1, b - 1). See Zern, Broelemann and Kasneci (2023).
struct ShapleyWeights {
  const double* table;
  ptrdiff_t pitch;

  // p! q! / (p + q + 1)!, and 0 if p or q is -1 or -2.
  [[gnu::always_inline]] double at(ptrdiff_t p, ptrdiff_t q) const { return table[p * pitch + q]; }
};

}  // namespace pyshap
