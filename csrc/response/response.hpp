// A function of a row's margins: a probability, another response, or a loss.
#pragma once

#include "tree/game.hpp"

namespace pyshap {

class Response {
 public:
  // Checks that the forest has such a response.
  Response(const Forest& forest, pyshap_response kind);

  bool needs_labels() const { return kind_ != PYSHAP_RESPONSE_LINK; }
  size_t n_outputs() const { return needs_labels() ? 1 : forest_.n_outputs; }

  // The same response for a row with this label, which is checked.
  Response for_label(double label) const;

  // `out` has room for the forest's outputs; its first n_outputs() entries are the result.
  void operator()(const double* margins, double* out) const;

  // The same for `count` rows of margins; the results are as far apart as those.
  void operator()(const double* margins, size_t count, double* out) const;

  // Writes the mean over the background.
  void expected(const Background& background, double* out) const;

 private:
  double log_loss(const double* margins) const;

  const Forest& forest_;
  pyshap_response kind_;
  double label_ = 0;
};

}  // namespace pyshap
