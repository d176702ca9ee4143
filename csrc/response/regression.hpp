// The mean of sampled background rows' values, with their responses as a control variate.
#pragma once

#include <algorithm>
#include <cmath>

#include "response/response.hpp"

namespace pyshap {

// The responses have a known mean. A regression on them lowers the variance, and since each sample
// adds up to the row's response less its partner's, it also makes the estimates add up exactly.
class Regression {
 public:
  Regression(const Response& response, const Background& background, size_t n_cells)
      : response_(response),
        background_(background),
        offsets_(background.margins.size() / background.rows),
        expected_(response.n_outputs()),
        outputs_(response.n_outputs()),
        cells_(n_cells) {
    response.expected(background, expected_.data());
  }

  size_t count() const { return count_; }

  void add(size_t partner, const double* sample) {
    ++count_;
    response_(&background_.margins[partner * offsets_.size()], offsets_.data());
    for (size_t k = 0; k < outputs_.size(); ++k) outputs_[k].add(offsets_[k] -= expected_[k], 0);
    for (size_t i = 0; i < cells_.size(); ++i)
      cells_[i].add(sample[i], offsets_[i % outputs_.size()]);
  }

  // Returns false if the estimates do not add up: the responses drawn are alike, but not the mean.
  bool estimate(double* values, double* variances) const {
    const auto n = static_cast<double>(count_);
    bool adds_up = true;
    for (size_t i = 0; i < cells_.size(); ++i) {
      const size_t k = i % outputs_.size();
      const Sums& cell = cells_[i];
      const double mean_offset = outputs_[k].plain / n;
      const double scatter = outputs_[k].squares - n * mean_offset * mean_offset;
      const double covariation = cell.products - cell.plain * mean_offset;
      const bool varies = scatter > 1e-6 * outputs_[k].squares;
      const double slope = varies ? covariation / scatter : 0;
      adds_up &= varies || std::abs(mean_offset) <= 1e-12 * std::abs(expected_[k]);
      values[i] = cell.plain / n - slope * mean_offset;
      const double residual = cell.squares - cell.plain * cell.plain / n - slope * covariation;
      variances[i] = std::max(0.0, residual) / (n * (n - 2));
    }
    return adds_up;
  }

 private:
  struct Sums {
    double plain;
    double squares;
    double products;  // with the offset of the response from its mean

    void add(double value, double offset) {
      plain += value;
      squares += value * value;
      products += value * offset;
    }
  };

  const Response& response_;
  const Background& background_;
  std::vector<double> offsets_;
  std::vector<double> expected_;
  std::vector<Sums> outputs_;
  std::vector<Sums> cells_;
  size_t count_ = 0;
};

}  // namespace pyshap
