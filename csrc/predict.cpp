#include "predict.hpp"

#include <algorithm>
#include <cmath>

namespace pyshap {
namespace {

constexpr size_t kRowsPerTask = 64;
constexpr size_t kTreesAtOnce = 64;
constexpr double kSecondsPerLevel = 2e-9;

double respond(pyshap_link link, double margin) {
  switch (link) {
    case PYSHAP_LINK_LOGISTIC:
      return 1 / (1 + std::exp(-margin));
    case PYSHAP_LINK_EXP:
      return std::exp(margin);
    case PYSHAP_LINK_SOFTPLUS:
      return softplus(margin);
    case PYSHAP_LINK_SIGNED_SQUARE:
      return margin * std::abs(margin);
    default:
      return margin;
  }
}

}  // namespace

void predict_row(const Forest& forest, const Matrix& x, size_t row, double* margins) {
  std::copy(forest.base.begin(), forest.base.end(), margins);
  // Descending several trees in step hides the wait for each node, if no branch follows the data.
  for (size_t first = 0; first < forest.trees.size(); first += kTreesAtOnce) {
    const size_t count = std::min(kTreesAtOnce, forest.trees.size() - first);
    const Node* nodes[kTreesAtOnce];
    uint32_t descending[kTreesAtOnce];
    for (uint32_t i = 0; i < count; ++i) {
      nodes[i] = forest.trees[first + i].nodes.data();
      descending[i] = i;
    }
    for (std::span trees(descending, count); !trees.empty();) {
      size_t kept = 0;
      for (const uint32_t i : trees) {
        descending[kept] = i;
        kept += !nodes[i]->is_leaf();
      }
      trees = trees.first(kept);
      for (const uint32_t i : trees) nodes[i] = next_node(forest, nodes[i], x, row);
    }
    for (size_t i = 0; i < count; ++i) {
      const double* values = forest.leaf_values(*nodes[i]);
      double* outputs = margins + forest.trees[first + i].first_output;
      for (size_t k = 0; k < forest.leaf_width; ++k) outputs[k] += values[k];
    }
  }
}

void apply_link(const Forest& forest, const double* margins, size_t rows, double* responses) {
  const pyshap_link link = forest.link;
  const double scale = forest.link_scale;
  for (size_t i = 0; i < rows * forest.n_outputs; ++i)
    responses[i] = respond(link, margins[i] * scale);
  for (size_t row = 0; link == PYSHAP_LINK_SOFTMAX && row < rows; ++row) {
    const std::span outputs(responses + row * forest.n_outputs, forest.n_outputs);
    const double largest = std::ranges::max(outputs);
    double total = 0;
    for (double& output : outputs) total += output = std::exp(output - largest);
    for (double& output : outputs) output /= total;
  }
}

void predict(const Forest& forest, const Matrix& x, bool with_link, double* out, Run& run) {
  const auto levels = static_cast<double>(x.rows * forest.trees.size() * forest.depth);
  run.for_each(divide_up(x.rows, kRowsPerTask), levels * kSecondsPerLevel,
               [&](size_t task, size_t) {
                 const size_t end = std::min(x.rows, (task + 1) * kRowsPerTask);
                 for (size_t row = task * kRowsPerTask; row < end; ++row) {
                   double* outputs = out + row * forest.n_outputs;
                   predict_row(forest, x, row, outputs);
                   if (with_link) apply_link(forest, outputs, 1, outputs);
                 }
               });
}

}  // namespace pyshap
