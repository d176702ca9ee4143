#include "response/row_sample.hpp"

#include <algorithm>
#include <cmath>

namespace pyshap {

void RowSample::Sums::add(double weight, double offset, double value) {
  one += weight;
  x += weight * offset;
  xx += weight * offset * offset;
  y += weight * value;
  xy += weight * offset * value;
  yy += weight * value * value;
}

RowSample::RowSample(const Response& response, const Background& background, size_t n_cells)
    : response_(response),
      background_(background),
      offsets_(background.margins.size() / background.rows),
      expected_(response.n_outputs()),
      mean_distance_(response.n_outputs()),
      cumulative_(background.rows),
      sums_(n_cells),
      squared_sums_(n_cells) {
  response.expected(background, expected_.data());
  for (size_t row = 0; row < background.rows; ++row) {
    const double* offsets = offsets_of(row);
    for (size_t k = 0; k < expected_.size(); ++k) {
      mean_distance_[k] += background.weights[row] * std::abs(offsets[k]);
    }
  }
  double total = 0;
  for (size_t row = 0; row < background.rows; ++row) {
    cumulative_[row] = total += background.weights[row] * chance_of(row);
  }
}

const double* RowSample::offsets_of(size_t row) {
  response_(&background_.margins[row * offsets_.size()], offsets_.data());
  for (size_t k = 0; k < expected_.size(); ++k) offsets_[k] -= expected_[k];
  return offsets_.data();
}

// Relative to the row's weight.
double RowSample::chance_of(size_t row) {
  const double* offsets = offsets_of(row);
  double distance = 0;
  for (size_t k = 0; k < expected_.size(); ++k) {
    if (mean_distance_[k] > 0) distance += std::abs(offsets[k]) / mean_distance_[k];
  }
  return 1 + distance / static_cast<double>(expected_.size());
}

size_t RowSample::draw(Random& random) const {
  const double point = std::ldexp(static_cast<double>(random() >> 11), -53) * cumulative_.back();
  const size_t found = std::ranges::upper_bound(cumulative_, point) - cumulative_.begin();
  return std::min(found, background_.rows - 1);
}

void RowSample::add(size_t partner, const double* sample) {
  ++count_;
  const double weight = 1 / chance_of(partner);
  const double* offsets = offsets_of(partner);
  for (size_t i = 0; i < sums_.size(); ++i) {
    sums_[i].add(weight, offsets[i % expected_.size()], sample[i]);
    squared_sums_[i].add(weight * weight, offsets[i % expected_.size()], sample[i]);
  }
}

bool RowSample::estimate(double* values, double* variances) const {
  bool adds_up = true;
  for (size_t i = 0; i < sums_.size(); ++i) {
    const Sums& s = sums_[i];
    const double mean_offset = s.x / s.one;
    const double scatter = s.xx - s.x * mean_offset;
    const bool varies = scatter > 1e-6 * s.xx;
    const double slope = varies ? (s.xy - s.y * mean_offset) / scatter : 0;
    const double value = values[i] = s.y / s.one - slope * mean_offset;
    adds_up &= varies || std::abs(mean_offset) <= 1e-12 * std::abs(expected_[i % expected_.size()]);

    const Sums& q = squared_sums_[i];
    const double residual = q.yy - 2 * (value * q.y + slope * q.xy) + value * value * q.one +
                            2 * value * slope * q.x + slope * slope * q.xx;
    const double extrapolation = varies ? s.x * mean_offset / scatter : 0;
    variances[i] = std::max(0.0, residual) / (s.one * s.one) * (1 + extrapolation);
  }
  return adds_up;
}

}  // namespace pyshap
