// Builds the flat walks that explain a single row in the path-dependent game.
#include <algorithm>
#include <numeric>

#include "kernels/one_row.hpp"
#include "tree/descent.hpp"
#include "tree/gauss_legendre.hpp"
#include "tree/piece.hpp"

namespace pyshap {

PYSHAP_DISPATCH(OneRowKernels, one_row_kernels)

namespace {

// Stands for a reach of 0. Its products with shares stay far from overflow and from underflow.
constexpr double kLeastReach = 1e-60;

// The walk in depth-first order.
struct Draft {
  Draft(const Game& game, std::span<const Part> leaves) {
    while (!leaves.empty()) {
      const Part first = leaves[0];
      size_t count = 1;
      while (count < leaves.size() && leaves[count].tree == first.tree &&
             leaves[count].leaf_entry == first.leaf_entry) {
        ++count;
      }
      const auto visit = [&](WalkNode& node, const Split& split, const Path& path) {
        const int32_t player = game.player_of(split);
        node.effect = effects.number_of({player, player, first.output(game.forest)});
        tests.push_back(game.test_of(split));
        levels.push_back(static_cast<uint32_t>(path.steps.size()));
      };
      Descent(game, leaves.first(count), nodes, visit).run();
      leaves = leaves.subspan(count);
    }
  }

  bool is_tip(size_t i) const { return nodes[i].child[0] == 0 && nodes[i].child[1] == 0; }

  // Forks by level, so that neighbours do not wait for each other, and then the tips.
  std::vector<uint16_t> places() const {
    const uint32_t tips = std::ranges::max(levels) + 1;
    std::vector<uint16_t> next(tips + 2);
    for (size_t i = 0; i < nodes.size(); ++i) ++next[1 + (is_tip(i) ? tips : levels[i])];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<uint16_t> places(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) places[i] = next[is_tip(i) ? tips : levels[i]]++;
    return places;
  }

  std::vector<WalkNode> nodes;
  std::vector<Test> tests;
  std::vector<uint32_t> levels;
  EffectList effects;
};

class RowPiece final : public Piece {
 public:
  RowPiece(const Game& game, const PlannedPiece& planned, const Draft& draft)
      : game_(game),
        kernels_(one_row_kernels_for(game.instruction_set)),
        legendre_(divide_up(planned.most_players, 2)),
        splits_(draft.nodes.size(), {0, 0, kAboveRoots, kNowhere, kAboveRoots, 0}) {
    const std::vector<uint16_t> places = draft.places();
    const auto edge = [&](size_t node, size_t side) {
      return static_cast<uint16_t>(kFirstEdge + 2 * places[node] + side);
    };
    effects = draft.effects.items();
    tests.resize(splits_.size());
    for (size_t i = 0; i < splits_.size(); ++i) {
      const WalkNode& node = draft.nodes[i];
      tests[places[i]] = draft.tests[i];
      RowSplit& split = splits_[places[i]];
      split.left_share = node.left_share;
      split.over_reach = 1 / std::max(node.reach, kLeastReach);
      split.effect = static_cast<uint16_t>(node.effect);
      if (node.earlier >= 0) split.earlier = edge(node.earlier, !node.earlier_left);
      for (size_t side = 0; side < 2; ++side) {
        if (node.child[side] != 0) {
          RowSplit& child = splits_[places[node.child[side]]];
          child.from = child.to = edge(i, side);
        } else if (draft.is_tip(i)) {
          tip_values_.push_back(node.value[side]);
        } else {
          leaves_.push_back({node.value[side], edge(i, side)});
        }
      }
    }
    tip_values_.shrink_to_fit();
    leaves_.shrink_to_fit();
  }

  void apply(const Target& target, Workspace& workspace) const override {
    const size_t n_tips = tip_values_.size() / 2;
    const RowWalk walk{splits_.data(), splits_.size() - n_tips, n_tips,       tip_values_.data(),
                       leaves_.data(), leaves_.size(),          lines.data(), lines.size()};
    kernels_.explain(walk, legendre_.rule(), route(game_, target.tile, workspace),
                     workspace.scratch.at_least(kernels_.scratch_length(walk)), target.sums);
  }

 private:
  const Game& game_;
  const OneRowKernels& kernels_;
  GaussLegendre legendre_;
  std::vector<RowSplit> splits_;
  std::vector<double> tip_values_;
  std::vector<LoneLeaf> leaves_;
};

}  // namespace

std::unique_ptr<Piece> build_row_walk(const Game& game, const PlannedPiece& planned) {
  return std::make_unique<RowPiece>(game, planned, Draft(game, planned.parts));
}

}  // namespace pyshap
