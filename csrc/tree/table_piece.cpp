// Builds pattern tables, for both games. A table's index has a bit for each player on the path to
// its subtree, set if the row fails that player's conditions, and then a bit for each distinct
// split of the subtree, set if the row goes right.
#include <algorithm>
#include <array>
#include <utility>

#include "kernels/tables.hpp"
#include "tree/path.hpp"
#include "tree/piece.hpp"

namespace pyshap {

PYSHAP_DISPATCH(TableKernels, table_kernels)

namespace {

const uint64_t* pairs_within() {
  static const auto table = [] {
    std::array<uint64_t, 1 << kMaxPairedSlots> pairs{};
    for (size_t slot = 1; slot < kMaxPairedSlots; ++slot) {
      for (size_t lower = 0; lower < size_t{1} << slot; ++lower) {
        pairs[lower | size_t{1} << slot] = pairs[lower] | lower << slot * (slot - 1) / 2;
      }
    }
    return pairs;
  }();
  return table.data();
}

struct TablePiece final : Piece {
  explicit TablePiece(const Game& played)
      : game(played), kernels(table_kernels_for(played.instruction_set)) {}

  const uint64_t* route(const Tile& tile, Workspace& workspace) const {
    if (workspace.routes.size() < tests.size()) workspace.routes.resize(tests.size());
    game.tile_kernels.route(tests.data(), tests.size(), game.forest.routing, tile,
                            workspace.routes.data());
    return workspace.routes.data();
  }

  void apply(const Target& target, Workspace& workspace) const override {
    kernels.look_up(tables.data(), tables.size(), conditions.data(), lines.data(),
                    route(target.tile, workspace), target.tile, target.sums);
  }

  const Game& game;
  const TableKernels& kernels;
  std::vector<Table> tables;
  std::vector<Condition> conditions;
};

// The meaning of one table's index bits and columns.
struct Layout {
  size_t path_bits;
  size_t n_splits = 0;
  size_t n_slots = 0;
  std::array<const Split*, kMaxTableBits> splits{};
  std::array<int32_t, kMaxTableBits> slots{};  // players: the path's first
  size_t pairs_from = 0;
  size_t width = 0;
  size_t first_count = 0;  // in TableBuilder::counts_

  size_t n_entries() const { return size_t{1} << (path_bits + n_splits); }

  size_t bit_of(const Split& split) const {
    size_t bit = 0;
    while (bit < n_splits && !(*splits[bit] == split)) ++bit;
    return bit;
  }

  size_t slot_of(int32_t player) const {
    return std::find(slots.begin(), slots.begin() + n_slots, player) - slots.begin();
  }
};

class TableBuilder {
 public:
  TableBuilder(TablePiece& piece, Job job, Workspace& workspace)
      : piece_(piece), game_(piece.game), job_(job), workspace_(workspace), path_(game_) {}

  void build(const std::vector<Part>& parts, Arena& arena) {
    size_t length = 0;
    size_t n_entries = 0;
    for (const Part& part : parts) {
      Layout& layout = layouts_.emplace_back(lay_out(part));
      layout.first_count = n_entries;
      n_entries += layout.n_entries();
      length += layout.n_entries() * layout.width;
    }
    if (game_.is_marginal()) count_background(n_entries);
    double* entries = arena.take(length);
    for (size_t i = 0; i < parts.size(); ++i) {
      piece_.tables[i].entries = entries;
      fill(parts[i], layouts_[i], entries);
      entries += layouts_[i].n_entries() * layouts_[i].width;
    }
  }

 private:
  const Node* go_to(const Part& part) {
    const Tree& tree = game_.forest.trees[part.tree];
    path_.go_to(tree, &tree.nodes[part.node]);
    return &tree.nodes[part.node];
  }

  uint32_t add_test(const Split& split) {
    piece_.tests.push_back(game_.test_of(split));
    return static_cast<uint32_t>(piece_.tests.size() - 1);
  }

  Layout lay_out(const Part& part) {
    const Node* root = go_to(part);
    Layout layout{path_.players.size()};
    for (const int32_t player : path_.players) layout.slots[layout.n_slots++] = player;

    const size_t first_condition = piece_.conditions.size();
    // Parts come in depth-first order, so a path shares its tests with the path before.
    path_tests_.resize(std::max(path_tests_.size(), path_.steps.size()));
    for (size_t level = 0; level < path_.steps.size(); ++level) {
      const Path::Step& step = path_.steps[level];
      auto& [node, test] = path_tests_[level];
      if (node != step.node) node = step.node, test = add_test(node->split);
      piece_.conditions.push_back({test, static_cast<int16_t>(1 << step.position), step.left});
    }
    // A subtree ends where its leaves first outnumber its splits.
    ptrdiff_t open = 1;
    for (const Node* node = root; open > 0; open += node++->is_leaf() ? -1 : 1) {
      if (node->is_leaf() || layout.bit_of(node->split) < layout.n_splits) continue;
      const auto bit = static_cast<int16_t>(1 << (layout.path_bits + layout.n_splits));
      piece_.conditions.push_back({add_test(node->split), bit, true});
      layout.splits[layout.n_splits++] = &node->split;
      const int32_t player = game_.player_of(node->split);
      if (layout.slot_of(player) == layout.n_slots) layout.slots[layout.n_slots++] = player;
    }
    add_effects(part, layout);
    piece_.tables.push_back({nullptr,
                             static_cast<uint32_t>(piece_.conditions.size() - first_condition),
                             static_cast<uint32_t>(layout.width)});
    return layout;
  }

  void add_effects(const Part& part, Layout& layout) {
    const auto output =
        static_cast<int32_t>(game_.forest.trees[part.tree].first_output + part.leaf_entry);
    std::vector<Effect>& effects = piece_.effects;
    const size_t first = effects.size();
    const auto pad = [&] {
      effects.resize(round_up(effects.size(), game_.tile_kernels.lanes), kPadding);
      return effects.size() - first;
    };
    const auto& slots = layout.slots;
    for (size_t i = 0; i < layout.n_slots; ++i) effects.push_back({slots[i], slots[i], output});
    layout.pairs_from = pad();
    for (size_t i = 0; job_.interactions && i < layout.n_slots; ++i) {
      for (size_t j = 0; j < i; ++j) effects.push_back({slots[i], slots[j], output});
    }
    layout.width = pad();
  }

  // Finds the background's weight at each index of each table.
  void count_background(size_t n_entries) {
    counts_.assign(n_entries, 0);
    const double* weights = game_.background.weights.data();
    for (const Tile& tile : game_.background.tiles) {
      const uint64_t* left = piece_.route(tile, workspace_);
      const Condition* conditions = piece_.conditions.data();
      for (size_t i = 0; i < layouts_.size(); ++i) {
        uint16_t index[kTileRows];
        piece_.kernels.index(conditions, piece_.tables[i].n_conditions, left, index);
        conditions += piece_.tables[i].n_conditions;
        double* counts = &counts_[layouts_[i].first_count];
        for (size_t row = 0; row < tile.rows; ++row) counts[index[row]] += weights[row];
      }
      weights += kTileRows;
    }
  }

  void fill(const Part& part, const Layout& layout, double* entries) {
    seen_.clear();
    if (game_.is_marginal()) {
      for (size_t index = 0; index < layout.n_entries(); ++index) {
        if (counts_[layout.first_count + index] != 0) seen_.push_back(static_cast<uint16_t>(index));
      }
    }
    const Node* root = go_to(part);
    const size_t first_step = path_.steps.size();
    double* scratch = workspace_.scratch.at_least(layout.width << layout.n_slots);
    bool first = true;
    for_leaves(root, [&](const Node& leaf) {
      const double value = game_.forest.leaf_values(leaf)[part.leaf_entry];
      if (value == 0) return;
      const uint32_t slots = find_failures(layout, first_step);
      if (game_.is_marginal()) {
        share_by_background(layout, value);
      } else {
        share_by_cover(layout, value);
      }
      piece_.kernels.add_leaf({slots, patterns_.data(), shares_.data(), patterns_.size(),
                               layout.pairs_from, layout.width, pairs_within()},
                              {layout.path_bits, failed_.data(), failed_.size()}, game_.weights,
                              std::exchange(first, false), scratch, entries);
    });
  }

  template <typename Visit>
  void for_leaves(const Node* node, const Visit& visit) {
    if (node->is_leaf()) return visit(*node);
    for (const bool left : {true, false}) {
      for_leaves(path_.push(node, left), visit);
      path_.pop();
    }
  }

  // For each setting of the subtree's bits, finds the slots that fail on the way to the current
  // leaf. Returns all the slots on that way.
  uint32_t find_failures(const Layout& layout, size_t first_step) {
    uint32_t slots = (1U << layout.path_bits) - 1;
    failed_.assign(size_t{1} << layout.n_splits, 0);
    for (const Path::Step& step : std::span(path_.steps).subspan(first_step)) {
      const auto slot = static_cast<uint16_t>(1 << layout.slot_of(path_.players[step.position]));
      const size_t bit = layout.bit_of(step.node->split);
      slots |= slot;
      for (size_t high = 0; high < failed_.size(); ++high) {
        failed_[high] |= (high >> bit & 1) == step.left ? slot : uint16_t{0};
      }
    }
    return slots;
  }

  void share_by_cover(const Layout& layout, double value) {
    patterns_.resize(size_t{1} << path_.players.size());
    shares_.resize(patterns_.size());
    patterns_[0] = 0;
    shares_[0] = value;
    for (size_t position = 0; position < path_.players.size(); ++position) {
      const auto slot = static_cast<uint16_t>(1 << layout.slot_of(path_.players[position]));
      const double reach = path_.reach[position];
      const size_t half = size_t{1} << position;
      for (size_t i = 0; i < half; ++i) {
        patterns_[half + i] = patterns_[i] | slot;
        shares_[half + i] = shares_[i] * (1 - reach);
        shares_[i] *= reach;
      }
    }
  }

  void share_by_background(const Layout& layout, double value) {
    by_pattern_.resize(std::max(by_pattern_.size(), size_t{1} << layout.n_slots));
    patterns_.resize(seen_.size());
    size_t count = 0;
    for (const size_t index : seen_) {
      const size_t path = index & ((size_t{1} << layout.path_bits) - 1);
      const auto pattern = static_cast<uint16_t>(path | failed_[index >> layout.path_bits]);
      patterns_[count] = pattern;
      count += by_pattern_[pattern] == 0;
      by_pattern_[pattern] += counts_[layout.first_count + index];
    }
    patterns_.resize(count);
    shares_.resize(count);
    for (size_t i = 0; i < count; ++i)
      shares_[i] = value * std::exchange(by_pattern_[patterns_[i]], 0);
  }

  TablePiece& piece_;
  const Game& game_;
  const Job job_;
  Workspace& workspace_;
  Path path_;
  std::vector<std::pair<const Node*, uint32_t>> path_tests_;  // by level
  std::vector<Layout> layouts_;
  std::vector<double> counts_;
  std::vector<uint16_t> seen_;  // the indices of the current table that the background has
  std::vector<uint16_t> failed_;
  std::vector<uint16_t> patterns_;
  std::vector<double> shares_;
  std::vector<double> by_pattern_;  // zero between leaves
};

}  // namespace

std::unique_ptr<Piece> build_tables(const Game& game, Job job, const PlannedPiece& planned,
                                    Arena& arena, Workspace& workspace) {
  auto piece = std::make_unique<TablePiece>(game);
  TableBuilder(*piece, job, workspace).build(planned.parts, arena);
  return piece;
}

}  // namespace pyshap
