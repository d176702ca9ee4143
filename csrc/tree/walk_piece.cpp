// Builds walks over the paths to some leaves of a tree, for either game.
#include <algorithm>

#include "error.hpp"
#include "kernels/walk.hpp"
#include "tree/gauss_legendre.hpp"
#include "tree/path.hpp"
#include "tree/piece.hpp"

namespace pyshap {

PYSHAP_DISPATCH(QuadratureKernels, quadrature_kernels)
PYSHAP_DISPATCH(OneRowKernels, one_row_kernels)
PYSHAP_DISPATCH(PairKernels, pair_kernels)

namespace {

// A tile's interactions over pairs of rows take 512 bytes for each pair of positions.
constexpr size_t kMaxInteractingPlayers = 500;

class WalkPiece : public Piece {
 public:
  WalkPiece(const Game& game, Job job, const std::vector<Part>& leaves)
      : game_(game), interactions_(job.interactions) {
    const Tree& tree = game.forest.trees[leaves[0].tree];
    Path path(game);
    std::vector<int32_t> visited;
    const Part* next = leaves.data();
    add_split({tree, leaves[0].leaf_entry, next, leaves.data() + leaves.size(), path, visited},
              tree.nodes.data(), tree.nodes.data() + tree.nodes.size());
  }

 protected:
  Walk walk() const {
    return {nodes_.data(), nodes_.size(), depth_, n_positions_, lines.data(), interactions_};
  }

  // `words` has room for two per node.
  Routes route(const Tile& tile, uint64_t* words) const {
    uint64_t* left = words;
    uint64_t* met = words + nodes_.size();
    game_.tile_kernels.route(tests.data(), tests.size(), game_.forest.routing, tile, left);
    std::fill_n(met, nodes_.size(), ~uint64_t{0});
    for (const uint32_t i : repeats_) {
      const WalkNode& node = nodes_[i];
      met[i] = met[node.earlier] & (left[node.earlier] ^ (uint64_t{node.earlier_left} - 1));
    }
    return {left, met};
  }

  Routes route(const Tile& tile, Workspace& workspace) const {
    if (workspace.routes.size() < 2 * nodes_.size()) workspace.routes.resize(2 * nodes_.size());
    return route(tile, workspace.routes.data());
  }

  const Game& game_;

 private:
  struct Descent {
    const Tree& tree;
    size_t leaf_entry;
    const Part*& next_leaf;
    const Part* last_leaf;
    Path& path;
    std::vector<int32_t>& visited;  // the walk's node for each step of the path
  };

  // Adds the split whose subtree is the nodes up to `end`, and what leads on to the walk's leaves.
  int32_t add_split(const Descent& descent, const Node* split, const Node* end) {
    const auto& [tree, leaf_entry, next_leaf, last_leaf, path, visited] = descent;
    const auto index = static_cast<int32_t>(nodes_.size());
    add_node(descent, split);
    visited.push_back(index);
    for (size_t side = 0; side < 2; ++side) {
      const Node* child_end = side == 0 ? split + split->right : end;
      if (next_leaf == last_leaf || &tree.nodes[next_leaf->node] >= child_end) continue;
      const Node* child = path.push(split, side == 0);
      if (child->is_leaf()) {
        nodes_[index].value[side] = game_.forest.leaf_values(*child)[leaf_entry];
        ++next_leaf;
      } else {
        const int32_t below = add_split(descent, child, child_end);
        nodes_[index].child[side] = below;
      }
      path.pop();
    }
    visited.pop_back();
    return index;
  }

  void add_node(const Descent& descent, const Node* split) {
    const Path& path = descent.path;
    const size_t position = path.position_of(split->split);
    const bool repeats = position < path.players.size();
    WalkNode node{};
    node.effect = static_cast<uint32_t>(effects.size());
    node.position = static_cast<uint16_t>(position);
    node.n_positions = static_cast<uint16_t>(path.players.size() + !repeats);
    node.left_share = split->left_share;
    node.reach = repeats ? path.reach[position] : 1;
    node.earlier = -1;
    if (repeats) {
      size_t level = path.steps.size() - 1;
      while (path.steps[level].position != position) --level;
      node.earlier = descent.visited[level];
      node.earlier_left = path.steps[level].left;
      repeats_.push_back(static_cast<uint32_t>(nodes_.size()));
    }
    nodes_.push_back(node);
    tests.push_back(game_.test_of(split->split));
    depth_ = std::max(depth_, path.steps.size() + 1);
    n_positions_ = std::max<size_t>(n_positions_, node.n_positions);

    const int32_t player = game_.player_of(split->split);
    const auto output = static_cast<int32_t>(descent.tree.first_output + descent.leaf_entry);
    effects.push_back({player, player, output});
    if (!interactions_) return;
    require(n_positions_ <= kMaxInteractingPlayers, "Interactions are limited to paths with ",
            kMaxInteractingPlayers, " distinct features. Limit the depth of the trees.");
    for (const int32_t other : path.players) effects.push_back({player, other, output});
  }

  bool interactions_;
  std::vector<WalkNode> nodes_;
  std::vector<uint32_t> repeats_;  // the nodes whose player has an earlier split
  size_t depth_ = 0;
  size_t n_positions_ = 0;
};

class QuadraturePiece final : public WalkPiece {
 public:
  QuadraturePiece(const Game& game, Job job, const std::vector<Part>& leaves, Arena& arena)
      : WalkPiece(game, job, leaves),
        kernels_(quadrature_kernels_for(game.instruction_set)),
        // With d players on a path, the integrand has degree d - 1.
        legendre_(divide_up(walk().n_positions, 2)) {
    if ((job.one_row && !job.interactions) || legendre_.rule().size > kMaxPointsAtOnce) return;
    constants_ = arena.take(kernels_.constants_length(walk(), legendre_.rule().size));
    kernels_.make_constants(walk(), legendre_.rule(), constants_);
  }

  void apply(const Target& target, Workspace& workspace) const override {
    const Routes routes = route(target.tile, workspace);
    const Rule rule = legendre_.rule();
    if (target.is_single_row() && !walk().interactions) {
      return one_row_kernels_for(game_.instruction_set).explain(walk(), rule, routes, target.sums);
    }
    for (size_t first = 0; first < rule.size; first += kMaxPointsAtOnce) {
      const Rule part{rule.points + first, rule.weights + first,
                      std::min(kMaxPointsAtOnce, rule.size - first)};
      const size_t length = kernels_.scratch_length(walk(), part.size);
      const size_t extra = constants_ ? 0 : kernels_.constants_length(walk(), part.size);
      double* scratch = workspace.scratch.at_least(length + extra);
      if (!constants_) kernels_.make_constants(walk(), part, scratch + length);
      kernels_.explain(walk(), part.size, constants_ ? constants_ : scratch + length, routes,
                       target.tile, scratch, target.sums);
    }
  }

 private:
  const QuadratureKernels& kernels_;
  GaussLegendre legendre_;
  double* constants_ = nullptr;
};

class PairsPiece final : public WalkPiece {
 public:
  PairsPiece(const Game& game, Job job, const std::vector<Part>& leaves)
      : WalkPiece(game, job, leaves),
        kernels_(pair_kernels_for(game.instruction_set)),
        words_(2 * walk().n_nodes * game.background.tiles.size()) {
    for (const Tile& tile : game.background.tiles) {
      routes_.push_back(route(tile, &words_[2 * walk().n_nodes * routes_.size()]));
    }
  }

  void apply(const Target& target, Workspace& workspace) const override {
    const Background& background = game_.background;
    const Routes routes = route(target.tile, workspace);
    double* scratch = workspace.scratch.at_least(kernels_.scratch_length(walk()));
    for (size_t first = 0; first < routes_.size(); first += kPairedTiles) {
      PairedRows partners{};
      partners.n_tiles = std::min(kPairedTiles, routes_.size() - first);
      for (size_t b = 0; b < partners.n_tiles; ++b) {
        partners.routes[b] = routes_[first + b];
        partners.rows[b] = background.tiles[first + b].all_rows();
      }
      partners.weights = &background.weights[first * kTileRows];
      if (target.pair_weights) weigh_pairs(target, first * kTileRows, workspace, partners);
      kernels_.explain(walk(), game_.weights, routes, target.tile, partners, scratch, target.sums);
    }
  }

 private:
  void weigh_pairs(const Target& target, size_t first_partner, Workspace& workspace,
                   PairedRows& partners) const {
    const size_t count = std::min(kPairedTiles * kTileRows, game_.background.rows - first_partner);
    workspace.pair_weights.resize(target.tile.rows * count);
    for (size_t row = 0; row < target.tile.rows; ++row) {
      target.pair_weights->fill(target.first_row + row, first_partner, count,
                                &workspace.pair_weights[row * count]);
    }
    partners.weights = workspace.pair_weights.data();
    partners.weight_pitch = count;
  }

  const PairKernels& kernels_;
  std::vector<uint64_t> words_;
  std::vector<Routes> routes_;  // of each background tile
};

}  // namespace

std::unique_ptr<Piece> build_walk(const Game& game, Job job, const PlannedPiece& planned,
                                  Arena& arena) {
  if (game.is_marginal()) return std::make_unique<PairsPiece>(game, job, planned.parts);
  return std::make_unique<QuadraturePiece>(game, job, planned.parts, arena);
}

}  // namespace pyshap
