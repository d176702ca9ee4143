// A sample of background rows, and the mean of their values.
#pragma once

#include "response/pair_game.hpp"

namespace pyshap {

// Half of the draws go by weight. The other half go by how far a row's response lies from the mean,
// so that a rare class, which may carry most of the values, is never missed.
//
// The responses have a known mean. A regression on them lowers the variance, and since each sample
// adds up to the row's response less its partner's, it also makes the estimates add up exactly.
class RowSample {
 public:
  RowSample(const Response& response, const Background& background, size_t n_cells);

  size_t count() const { return count_; }

  size_t draw(Random& random) const;

  void add(size_t partner, const double* sample);

  // Returns false if the estimates do not add up: the responses drawn are alike, but not the mean.
  bool estimate(double* values, double* variances) const;

 private:
  // Weighted sums of a quantity y, with x the offset of the response from its mean.
  struct Sums {
    double one, x, xx, y, xy, yy;

    void add(double weight, double offset, double value);
  };

  const double* offsets_of(size_t row);
  double chance_of(size_t row);

  const Response& response_;
  const Background& background_;
  std::vector<double> offsets_;
  std::vector<double> expected_;
  std::vector<double> mean_distance_;  // per output
  std::vector<double> cumulative_;     // of the chances
  std::vector<Sums> sums_;             // per cell
  std::vector<Sums> squared_sums_;     // the same with squared weights, for the variance
  size_t count_ = 0;
};

}  // namespace pyshap
