#include "tree/saabas.hpp"

#include <algorithm>

#include "predict.hpp"

namespace pyshap {
namespace {

std::vector<double> node_means(const Forest& forest, const Tree& tree) {
  const size_t width = forest.leaf_width;
  std::vector<double> means(tree.nodes.size() * width);
  for (size_t i = tree.nodes.size(); i-- > 0;) {
    const Node& node = tree.nodes[i];
    const double share = node.left_share;
    double* mean = &means[i * width];
    for (size_t k = 0; k < width; ++k) {
      mean[k] = node.is_leaf()
                    ? forest.leaf_values(node)[k]
                    : share * mean[width + k] + (1 - share) * mean[node.right * width + k];
    }
  }
  return means;
}

}  // namespace

Saabas::Saabas(const Game& game, Run& run) : game_(game) {
  // The roots' means must add up to the game's expected value.
  const auto covered = game.is_marginal() ? game.covered_by_background(run) : game.owner;
  for (const Tree& tree : covered->trees) means_.push_back(node_means(*covered, tree));
}

void Saabas::explain(const Matrix& x, double* out, Run& run) const {
  const Forest& forest = game_.forest;
  const size_t row_length = game_.n_players * forest.n_outputs;
  const size_t width = forest.leaf_width;
  const auto levels = static_cast<double>(x.rows * forest.trees.size() * forest.depth);
  run.for_each(divide_up(x.rows, kTileRows), 4e-9 * levels, [&](size_t block, size_t) {
    const size_t first = block * kTileRows;
    const size_t end = std::min(x.rows, first + kTileRows);
    std::fill(out + first * row_length, out + end * row_length, 0);
    for (size_t t = 0; t < forest.trees.size(); ++t) {
      const Node* root = forest.trees[t].nodes.data();
      for (size_t row = first; row < end; ++row) {
        double* values = out + row * row_length + forest.trees[t].first_output;
        for (const Node* node = root; !node->is_leaf();) {
          const Node* next = next_node(forest, node, x, row);
          const double* before = &means_[t][(node - root) * width];
          const double* after = &means_[t][(next - root) * width];
          double* credited = values + game_.player_of(node->split) * forest.n_outputs;
          for (size_t k = 0; k < width; ++k) credited[k] += after[k] - before[k];
          node = next;
        }
      }
    }
  });
}

}  // namespace pyshap
