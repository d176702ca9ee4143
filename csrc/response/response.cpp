#include "response/response.hpp"

#include <algorithm>
#include <cmath>

#include "error.hpp"
#include "predict.hpp"

namespace pyshap {

Response::Response(const Forest& forest, pyshap_response kind) : forest_(forest), kind_(kind) {
  const bool binary = forest.n_outputs == 1 && forest.link == PYSHAP_LINK_LOGISTIC;
  const bool classes = forest.n_outputs > 1 &&
                       (forest.link == PYSHAP_LINK_SOFTMAX || forest.link == PYSHAP_LINK_IDENTITY);
  require(kind != PYSHAP_RESPONSE_LOG_LOSS || binary || classes,
          "Log loss needs one logistic output, or a probability for each class.");
  require(kind != PYSHAP_RESPONSE_SQUARED_LOSS || forest.n_outputs == 1,
          "Squared loss needs a model with one output.");
}

Response Response::for_label(double label) const {
  require(std::isfinite(label), "A label is ", label, ". Labels must be finite.");
  if (kind_ == PYSHAP_RESPONSE_LOG_LOSS) {
    const auto last = static_cast<double>(std::max<size_t>(forest_.n_outputs - 1, 1));
    require(label >= 0 && label <= last && (forest_.n_outputs == 1 || label == std::floor(label)),
            "A label is ", label, ". For log loss, labels are classes from 0 to ", last, ".");
  }
  Response labelled = *this;
  labelled.label_ = label;
  return labelled;
}

void Response::operator()(const double* margins, double* out) const {
  if (kind_ == PYSHAP_RESPONSE_LOG_LOSS) {
    out[0] = log_loss(margins);
    return;
  }
  apply_link(forest_, margins, 1, out);
  if (kind_ == PYSHAP_RESPONSE_SQUARED_LOSS) out[0] = (out[0] - label_) * (out[0] - label_);
}

void Response::operator()(const double* margins, size_t count, double* out) const {
  if (kind_ == PYSHAP_RESPONSE_LINK) return apply_link(forest_, margins, count, out);
  const size_t pitch = forest_.n_outputs;
  for (size_t row = 0; row < count; ++row) (*this)(margins + row * pitch, out + row * pitch);
}

double Response::log_loss(const double* margins) const {
  const auto scaled = [&](size_t k) { return margins[k] * forest_.link_scale; };
  if (forest_.link == PYSHAP_LINK_LOGISTIC) return softplus(scaled(0)) - label_ * scaled(0);
  const double own = scaled(static_cast<size_t>(label_));
  // A class share can be 0, or a rounding error away from it, which the floor must lie above.
  if (forest_.link == PYSHAP_LINK_IDENTITY) return -std::log(std::max(own, 1e-12));
  double largest = own;
  for (size_t k = 0; k < forest_.n_outputs; ++k) largest = std::max(largest, scaled(k));
  double total = 0;
  for (size_t k = 0; k < forest_.n_outputs; ++k) total += std::exp(scaled(k) - largest);
  return std::log(total) + largest - own;
}

void Response::expected(const Background& background, double* out) const {
  std::fill_n(out, n_outputs(), 0);
  std::vector<double> response(forest_.n_outputs);
  for (size_t row = 0; row < background.rows; ++row) {
    (*this)(&background.margins[row * forest_.n_outputs], response.data());
    for (size_t k = 0; k < n_outputs(); ++k) out[k] += background.weights[row] * response[k];
  }
}

}  // namespace pyshap
