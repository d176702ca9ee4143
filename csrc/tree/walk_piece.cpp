// Builds walks over the paths to some leaves of a tree, for either game.
#include <algorithm>

#include "error.hpp"
#include "kernels/walk.hpp"
#include "tree/descent.hpp"
#include "tree/gauss_legendre.hpp"
#include "tree/piece.hpp"

namespace pyshap {

PYSHAP_DISPATCH(QuadratureKernels, quadrature_kernels)
PYSHAP_DISPATCH(PairKernels, pair_kernels)

namespace {

// A tile's interactions over pairs of rows take 512 bytes for each pair of positions.
constexpr size_t kMaxInteractingPlayers = 500;

class WalkPiece : public Piece {
 public:
  WalkPiece(const Game& game, Job job, const std::vector<Part>& leaves)
      : game_(game), interactions_(job.interactions) {
    const int32_t output = leaves[0].output(game.forest);
    Descent(game, leaves, nodes_, [&](WalkNode& node, const Split& split, const Path& path) {
      add_node(node, split, path, output);
    }).run();
  }

 protected:
  Walk walk() const {
    return {nodes_.data(), nodes_.size(), depth_, n_positions_, lines.data(), interactions_};
  }

  Routes routes_of(const Tile& tile, Workspace& workspace) const {
    uint64_t* left = route(game_, tile, workspace);
    uint64_t* met = left + nodes_.size();
    std::fill_n(met, nodes_.size(), ~uint64_t{0});
    for (const uint32_t i : repeats_) {
      const WalkNode& node = nodes_[i];
      met[i] = met[node.earlier] & (left[node.earlier] ^ (uint64_t{node.earlier_left} - 1));
    }
    return {left, met};
  }

  const Game& game_;

 private:
  void add_node(WalkNode& node, const Split& split, const Path& path, int32_t output) {
    node.effect = static_cast<uint32_t>(effects.size());
    if (node.earlier >= 0) repeats_.push_back(static_cast<uint32_t>(tests.size()));
    tests.push_back(game_.test_of(split));
    depth_ = std::max(depth_, path.steps.size() + 1);
    n_positions_ = std::max<size_t>(n_positions_, node.n_positions);

    const int32_t player = game_.player_of(split);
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
    if (legendre_.rule().size > kMaxPointsAtOnce) return;
    constants_ = arena.take(kernels_.constants_length(walk(), legendre_.rule().size));
    kernels_.make_constants(walk(), legendre_.rule(), constants_);
  }

  void apply(const Target& target, Workspace& workspace) const override {
    const Routes routes = routes_of(target.tile, workspace);
    const Rule rule = legendre_.rule();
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
  PairsPiece(const Game& game, Job job, const std::vector<Part>& leaves, Workspace& workspace)
      : WalkPiece(game, job, leaves),
        kernels_(pair_kernels_for(game.instruction_set)),
        words_(2 * walk().n_nodes * game.background.tiles.size()) {
    const size_t n_nodes = walk().n_nodes;
    for (const Tile& tile : game.background.tiles) {
      uint64_t* kept = &words_[2 * n_nodes * routes_.size()];
      std::copy_n(routes_of(tile, workspace).left, 2 * n_nodes, kept);
      routes_.push_back({kept, kept + n_nodes});
    }
  }

  void apply(const Target& target, Workspace& workspace) const override {
    const Background& background = game_.background;
    const Routes routes = routes_of(target.tile, workspace);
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
                                  Arena& arena, Workspace& workspace) {
  if (game.is_marginal()) return std::make_unique<PairsPiece>(game, job, planned.parts, workspace);
  if (job.one_row) return build_row_walk(game, planned);
  return std::make_unique<QuadraturePiece>(game, job, planned.parts, arena);
}

}  // namespace pyshap
