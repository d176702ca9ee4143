// Gauss-Legendre quadrature on [0, 1]: n points integrate polynomials of degree 2n - 1 exactly.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/walk.hpp"
#include "parallel.hpp"

namespace pyshap {

class GaussLegendre {
 public:
  explicit GaussLegendre(size_t size)
      : size_(size), points_(round_up(size, 8), 0.5), weights_(points_.size()) {
    const auto n = static_cast<double>(size);
    for (size_t i = 0; i < (size + 1) / 2; ++i) {
      // Newton's method on the Legendre polynomial, from a guess that is good to two digits.
      double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5));
      double slope = 0;
      for (int step = 0; step < 5; ++step) {
        double value = x;
        double lower = 1;
        for (size_t order = 2; order <= size; ++order) {
          const auto k = static_cast<double>(order);
          const double next = ((2 * k - 1) * x * value - (k - 1) * lower) / k;
          lower = value;
          value = next;
        }
        slope = n * (lower - x * value) / (1 - x * x);
        x -= value / slope;
      }
      points_[i] = (1 - x) / 2;
      points_[size - 1 - i] = (1 + x) / 2;
      weights_[i] = weights_[size - 1 - i] = 1 / ((1 - x * x) * slope * slope);
    }
  }

  Rule rule() const { return {points_.data(), weights_.data(), size_}; }

 private:
  size_t size_;
  std::vector<double> points_;
  std::vector<double> weights_;
};

}  // namespace pyshap
