#include "tree/saabas.hpp"

#include <algorithm>
#include <bit>

#include "predict.hpp"

namespace pyshap {
namespace {

std::vector<double> background_reaching(const Game& game, const Tree& tree) {
  std::vector<double> reaching(tree.nodes.size());
  const double* weights = game.background.weights.data();
  for (const Tile& tile : game.background.tiles) {
    game.follow(tree.nodes.data(), tile, tile.all_rows(), [&](const Node& node, uint64_t rows) {
      double& weight = reaching[&node - tree.nodes.data()];
      for (; rows != 0; rows &= rows - 1) weight += weights[std::countr_zero(rows)];
    });
    weights += kTileRows;
  }
  return reaching;
}

// Means are over the background where it reaches, so that the roots' add up to the expected
// value, and by cover elsewhere.
std::vector<double> node_means(const Game& game, const Tree& tree) {
  const size_t width = game.forest.leaf_width;
  const std::vector<double> reaching = background_reaching(game, tree);
  std::vector<double> means(tree.nodes.size() * width);
  for (size_t i = tree.nodes.size(); i-- > 0;) {
    const Node& node = tree.nodes[i];
    double* mean = &means[i * width];
    const double share =
        reaching[i] > 0 && !node.is_leaf() ? reaching[i + 1] / reaching[i] : node.left_share;
    for (size_t k = 0; k < width; ++k) {
      mean[k] = node.is_leaf()
                    ? game.forest.leaf_values(node)[k]
                    : share * mean[width + k] + (1 - share) * mean[node.right * width + k];
    }
  }
  return means;
}

}  // namespace

Saabas::Saabas(const Game& game, Run& run) : game_(game), means_(game.forest.trees.size()) {
  run.for_each(means_.size(), 1e-5 * static_cast<double>(means_.size()), [&](size_t tree, size_t) {
    means_[tree] = node_means(game, game.forest.trees[tree]);
  });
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
