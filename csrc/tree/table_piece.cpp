// Builds pattern tables, for both games. A table's index has a bit for each player on the path to
// its subtree, set if the row fails that player's conditions, and then a bit for each distinct
// split of the subtree, set if the row goes right.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "kernels/tables.hpp"
#include "tree/gauss_legendre.hpp"
#include "tree/oblivious.hpp"
#include "tree/path.hpp"
#include "tree/piece.hpp"

namespace pyshap {

PYSHAP_DISPATCH(TableKernels, table_kernels)
PYSHAP_DISPATCH(LeafKernels, leaf_kernels)

namespace {

constexpr size_t kMaxWaitingLookups = 128;

std::vector<PointPowers> make_powers(size_t n_points) {
  const GaussLegendre legendre(n_points);
  std::vector<PointPowers> points(n_points);
  for (size_t q = 0; q < n_points; ++q) {
    const double t = legendre.rule().points[q];
    const double w = legendre.rule().weights[q];
    for (int k = 0; k < static_cast<int>(kMaxTableBits) + 2; ++k) {
      for (unsigned lane = 0; lane < 8; ++lane) {
        const int power = k + std::popcount(lane);
        if (k < static_cast<int>(kMaxTableBits)) points[q].of_t[k][lane] = std::pow(t, power);
        const double weighted = w * std::pow(1 - t, power - 2);
        points[q].weighted[0][k][lane] = weighted;
        points[q].weighted[1][k][lane] = weighted / t;
        points[q].weighted[2][k][lane] = weighted / t / t;
      }
    }
  }
  return points;
}

const PointPowers* powers_of_rule(size_t n_points) {
  static const auto rules = [] {
    std::array<std::vector<PointPowers>, kMaxTablePoints + 1> all;
    for (size_t size = 1; size < all.size(); ++size) all[size] = make_powers(size);
    return all;
  }();
  return rules[n_points].data();
}

struct TablePiece final : Piece {
  explicit TablePiece(const Game& played)
      : game(played), kernels(table_kernels_for(played.instruction_set)) {}

  void apply(const Target& target, Workspace& workspace) const override {
    const uint64_t* left = route(game, target.tile, workspace);
    if (!target.is_single_row()) {
      return kernels.look_up(tables.data(), tables.size(), conditions.data(), lines.data(), left,
                             target.tile, target.sums);
    }
    std::vector<Lookup>& lookups = workspace.lookups;
    if (lookups.size() >= kMaxWaitingLookups) workspace.add_lookups(target.sums);
    lookups.resize(lookups.size() + tables.size());
    workspace.lookup_kernels = &kernels;
    kernels.find_entries(tables.data(), tables.size(), conditions.data(), lines.data(), left,
                         &*(lookups.end() - static_cast<ptrdiff_t>(tables.size())));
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
  size_t n_columns = 0;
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
    piece_.memory = {entries, length};
    for (size_t i = 0; i < parts.size(); ++i) {
      piece_.tables[i].entries = entries;
      if (!fill_whole_tree(parts[i], layouts_[i], entries)) fill(parts[i], layouts_[i], entries);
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
    piece_.tables.push_back(
        {nullptr, static_cast<uint32_t>(piece_.conditions.size() - first_condition),
         static_cast<uint16_t>(layout.width), static_cast<uint16_t>(layout.n_columns)});
    return layout;
  }

  void add_effects(const Part& part, Layout& layout) {
    const int32_t output = part.output(game_.forest);
    std::vector<Effect>& effects = piece_.effects;
    const size_t first = effects.size();
    const auto pad = [&] {
      // Each padding column has a line of its own, or additions to it would wait for each other.
      while (const size_t lane = effects.size() % game_.tile_kernels.lanes) {
        effects.push_back({Effect::kPadding, Effect::kPadding, static_cast<int32_t>(lane)});
      }
      return effects.size() - first;
    };
    const auto& slots = layout.slots;
    for (size_t i = 0; i < layout.n_slots; ++i) effects.push_back({slots[i], slots[i], output});
    layout.pairs_from = pad();
    for (size_t i = 0; job_.interactions && i < layout.n_slots; ++i) {
      for (size_t j = 0; j < i; ++j) effects.push_back({slots[i], slots[j], output});
    }
    layout.n_columns =
        effects.size() - first > layout.pairs_from ? effects.size() - first : layout.n_slots;
    layout.width = pad();
  }

  // Finds the background's weight at each index of each table.
  void count_background(size_t n_entries) {
    counts_.assign(n_entries, 0);
    const double* weights = game_.background.weights.data();
    for (const Tile& tile : game_.background.tiles) {
      const uint64_t* left = piece_.route(game_, tile, workspace_);
      const Condition* conditions = piece_.conditions.data();
      // Rows crowd into a few entries. Taking tables in turn, no addition waits for the one before.
      constexpr size_t kAtOnce = 4;
      for (size_t first = 0; first < layouts_.size(); first += kAtOnce) {
        alignas(64) uint16_t index[kAtOnce][kTileRows];
        double* counts[kAtOnce];
        const size_t count = std::min(kAtOnce, layouts_.size() - first);
        for (size_t i = 0; i < count; ++i) {
          const size_t n_conditions = piece_.tables[first + i].n_conditions;
          piece_.kernels.index(conditions, n_conditions, left, index[i]);
          conditions += n_conditions;
          counts[i] = &counts_[layouts_[first + i].first_count];
        }
        for (size_t row = 0; row < tile.rows; ++row) {
          const double weight = weights[row];
          for (size_t i = 0; i < count; ++i) counts[i][index[i][row]] += weight;
        }
      }
      weights += kTileRows;
    }
  }

  // Returns false unless the part is an oblivious tree.
  bool fill_whole_tree(const Part& part, const Layout& layout, double* entries) {
    const std::span levels(layout.splits.data(), layout.n_splits);
    if (part.node != 0 || !suits_oblivious(game_, job_, levels.size()) ||
        !is_oblivious(game_.forest.trees[part.tree].nodes.data(), levels)) {
      return false;
    }
    std::vector<size_t> slots;
    for (const Split* split : levels) slots.push_back(layout.slot_of(game_.player_of(*split)));
    fill_oblivious(game_.forest, part, slots, layout.width, workspace_.scratch, entries);
    return true;
  }

  void fill(const Part& part, const Layout& layout, double* entries) {
    seen_.resize(game_.is_marginal() ? layout.n_entries() : 0);
    size_t n_seen = 0;
    for (size_t index = 0; index < seen_.size(); ++index) {
      seen_[n_seen] = static_cast<uint16_t>(index);
      n_seen += counts_[layout.first_count + index] != 0;
    }
    seen_.resize(n_seen);
    const Node* root = go_to(part);
    const size_t first_step = path_.steps.size();
    const LeafKernels& kernels = leaf_kernels_for(game_.instruction_set);
    bool first = true;
    for_leaves(root, [&](const Node& node) {
      const double value = game_.forest.leaf_values(node)[part.leaf_entry];
      if (value == 0) return;
      const size_t bits = std::max(path_.players.size(), kLeastLeafBits);
      const size_t n_points = divide_up(path_.players.size(), 2);
      find_failures(layout, first_step);
      find_columns(layout);
      shares_.assign(size_t{1} << bits, 0);
      if (game_.is_marginal()) {
        share_by_background(layout, value);
      } else {
        share_by_cover(value);
      }
      const Leaf leaf{bits,        shares_.data(),  powers_of_rule(n_points),
                      n_points,    columns_.data(), layout.pairs_from,
                      layout.width};
      kernels.add_leaf(leaf, {layout.path_bits, failed_.data(), failed_.size()},
                       std::exchange(first, false),
                       workspace_.scratch.at_least(kernels.scratch_length(leaf)), entries);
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

  // For each setting of the subtree's bits, finds the players that fail on the way to the leaf.
  void find_failures(const Layout& layout, size_t first_step) {
    failed_.assign(size_t{1} << layout.n_splits, 0);
    for (const Path::Step& step : std::span(path_.steps).subspan(first_step)) {
      const auto player = static_cast<uint16_t>(1 << step.position);
      const size_t bit = layout.bit_of(step.node->split);
      for (size_t high = 0; high < failed_.size(); ++high) {
        failed_[high] |= (high >> bit & 1) == step.left ? player : uint16_t{0};
      }
    }
  }

  // In the order of add_effects.
  void find_columns(const Layout& layout) {
    columns_.assign(layout.width, {});
    for (size_t position = 0; position < path_.players.size(); ++position) {
      const size_t slot =
          position < layout.path_bits ? position : layout.slot_of(path_.players[position]);
      columns_[slot].first = static_cast<uint16_t>(1 << position);
    }
    size_t column = layout.pairs_from;
    for (size_t i = 0; job_.interactions && i < layout.n_slots; ++i) {
      for (size_t j = 0; j < i; ++j, ++column) {
        if (columns_[j].first != 0) columns_[column] = {columns_[i].first, columns_[j].first};
      }
    }
  }

  void share_by_cover(double value) {
    shares_[0] = value;
    for (size_t position = 0; position < path_.players.size(); ++position) {
      const double reach = path_.reach[position];
      const size_t half = size_t{1} << position;
      for (size_t i = 0; i < half; ++i) {
        shares_[half + i] = shares_[i] * (1 - reach);
        shares_[i] *= reach;
      }
    }
  }

  void share_by_background(const Layout& layout, double value) {
    for (const size_t index : seen_) {
      const size_t path = index & ((size_t{1} << layout.path_bits) - 1);
      shares_[path | failed_[index >> layout.path_bits]] +=
          value * counts_[layout.first_count + index];
    }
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
  std::vector<ColumnBits> columns_;
  std::vector<double> shares_;
};

}  // namespace

std::unique_ptr<Piece> build_tables(const Game& game, Job job, const PlannedPiece& planned,
                                    Arena& arena, Workspace& workspace) {
  auto piece = std::make_unique<TablePiece>(game);
  TableBuilder(*piece, job, workspace).build(planned.parts, arena);
  return piece;
}

}  // namespace pyshap
