// The Shapley weights of a leaf for one pair of rows.
#pragma once

#include <cstddef>

namespace pyshap {

// A leaf is reached when `a` players take the explained row's value and `b` others take the
// background row's. Each of the first gains at(a - 1, b) of its value and each of the second loses
// at(a, b - 1). Two players interact by +at(a - 2, b), +at(a, b - 2) or, one of each kind,
// -at(a - 1, b - 1). See Zern, Broelemann and Kasneci (2023).
struct ShapleyWeights {
  static constexpr ptrdiff_t kTabled = 64;
  static constexpr ptrdiff_t kPitch = kTabled + 3;

  const double* table;  // for p and q from -2 to kTabled
  const double* log_factorials;

  // p! q! / (p + q + 1)!, and 0 if p or q is -1 or -2. Neither is above `most`.
  [[gnu::always_inline]] double at(ptrdiff_t p, ptrdiff_t q, size_t most) const {
    if (most <= kTabled || (p <= kTabled && q <= kTabled)) return table[p * kPitch + q];
    if (p < 0 || q < 0) return 0;
    return __builtin_exp(log_factorials[p] + log_factorials[q] - log_factorials[p + q + 1]);
  }
};

}  // namespace pyshap
