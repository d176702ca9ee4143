// Shapley values of a response in the marginal game. A link makes the game non-additive over
// trees, so it is played pair by pair: exactly where few players matter, else by sampling.
#pragma once

#include "response/response.hpp"
#include "tree/program.hpp"

namespace pyshap {

struct ResponseJob {
  Response response;
  const double* labels;  // one per row, if the response needs them
  double tolerance;      // 0: exact
  uint64_t seed;

  Response for_row(size_t row) const {
    return response.needs_labels() ? response.for_label(labels[row]) : response;
  }
};

// values and errors are rows x players x outputs of the response; errors and converged may be null.
void estimate_responses(const Game& game, const ResponseJob& job, const Matrix& x, double* values,
                        double* errors, uint8_t* converged, Run& run);

// Each pair's margin values, stretched to add up to its responses' difference. These are the
// numbers of Lundberg et al. (2020), and not Shapley values of the response.
void rescale_margins(const Game& game, Program& weighted_pairs, const ResponseJob& job,
                     const Matrix& x, double* values, Run& run);

}  // namespace pyshap
