#include "tree/plan.hpp"

#include <bit>
#include <map>
#include <utility>

#include "tree/costs.hpp"
#include "tree/oblivious.hpp"
#include "tree/path.hpp"

namespace pyshap {
namespace {

constexpr double kPlanningCyclesPerNode = 120;
constexpr double kNever = 1e200;

// The chance that at least one of two rows meets conditions that each meets with chance `reach`.
double one_meets(double reach) { return std::max(reach * (2 - reach), 1e-9); }

// What a table over a subtree would hold.
struct Shape {
  size_t tests;         // distinct ones, as far as the planner sees
  size_t leaves;        // with a value other than 0
  uint64_t players;     // bits, of the subtree's splits; meaningless past 64 players
  double building;      // CostModel::leaf_build, summed
  size_t most_players;  // on a path from the tree's root
  bool is_oblivious;    // every path has the same splits
};

// The cheapest ways to explain a subtree. Walking is worth it only if it also pays for the splits
// above, so the choice is made from the root down.
struct Choice {
  Cost table;          // as one table
  double one_table;    // the total of `table`, or kNever
  double only_tables;  // the best total without a walk
  double with_walk;    // the best total of a walk that comes here
  Cost walk;           // this node's own part of that walk
  size_t players;      // on the path to it
  bool empty;          // every leaf is 0
};

class TreePlanner {
 public:
  TreePlanner(const Game& game, Job job, Usage usage)
      : game_(game), job_(job), rows_(usage.rows), costs_(game, job, usage), path_(game) {}

  void plan(Part root, std::vector<PlannedPiece>& pieces) {
    root_ = root;
    nodes_ = game_.forest.trees[root.tree].nodes;
    if (nodes_.size() == 1) return;
    pieces_ = &pieces;
    choices_.resize(nodes_.size());
    survey(nodes_.data(), 1, 0);
    choose(0, true);
    close(tables_);
    close(walk_);
  }

 private:
  Choice& choice_at(const Node* node) { return choices_[node - nodes_.data()]; }

  // `live` is the chance that a pair of rows reaches the node.
  Shape survey(const Node* node, double live, uint64_t path_players) {
    Choice& choice = choice_at(node);
    const size_t players = path_.players.size();
    Shape shape{};
    if (node->is_leaf()) {
      const bool empty = game_.forest.leaf_values(*node)[root_.leaf_entry] == 0;
      const bool fits = !empty && players <= kMaxTableBits;
      shape = {0, !empty, 0, fits ? costs_.leaf_build(players) : 0, players, true};
      choice.walk = costs_.walked_leaf(players, live);
      choice.only_tables = kNever;
      choice.with_walk = choice.walk.total(rows_);
    } else {
      shape = survey_split(node, live, path_players);
    }
    choice.players = players;
    choice.empty = shape.leaves == 0;
    choice.one_table = kNever;
    const size_t bits = players + shape.tests;
    if (choice.empty) {
      choice.only_tables = choice.with_walk = 0;
    } else if (bits <= kMaxTableBits && job_.engine != PYSHAP_ENGINE_WALK) {
      const size_t slots =
          game_.n_players <= 64 ? std::popcount(path_players | shape.players) : bits;
      const bool whole = players == 0 && shape.is_oblivious && suits_oblivious(game_, job_, bits);
      choice.table = whole ? costs_.table(bits, slots, bits, 1, CostModel::oblivious_build(bits))
                           : costs_.table(bits, slots, path_.steps.size() + shape.tests,
                                          shape.leaves, shape.building);
      choice.one_table = choice.table.total(rows_);
      choice.only_tables = std::min(choice.only_tables, choice.one_table);
    }
    return shape;
  }

  // Inlined, or each level of a tree would take more than twice the stack.
  [[gnu::always_inline]] Shape survey_split(const Node* node, double live, uint64_t path_players) {
    Choice& choice = choice_at(node);
    const uint64_t player = uint64_t{1} << game_.player_of(node->split) % 64;
    choice.only_tables = choice.with_walk = 0;
    Shape sides[2];
    size_t players = 0;
    for (size_t side = 0; side < 2; ++side) {
      const Node* child = path_.push(node, side == 0);
      const Path::Step& step = path_.steps.back();
      const double child_live =
          live * one_meets(path_.reach[step.position]) / one_meets(step.reach_before);
      players = path_.players.size();
      sides[side] = survey(child, child_live, path_players | player);
      path_.pop();
      const Choice& below = choice_at(child);
      choice.only_tables += below.only_tables;
      choice.with_walk += std::min(below.only_tables, below.with_walk);
    }
    const auto& [left, right] = sides;
    const size_t most_players = std::max(left.most_players, right.most_players);
    choice.walk = costs_.walked_split(players, most_players);
    if (path_.steps.empty()) choice.walk += costs_.walk_start();
    choice.with_walk += choice.walk.total(rows_);
    const bool oblivious = left.is_oblivious && right.is_oblivious && left.tests == right.tests &&
                           same_first_splits(node + 1, node + node->right, left.tests);
    return {1 + left.tests + (oblivious ? 0 : right.tests),
            left.leaves + right.leaves,
            player | left.players | right.players,
            left.building + right.building,
            most_players,
            oblivious};
  }

  static bool same_first_splits(const Node* a, const Node* b, size_t count) {
    return std::equal(a, a + count, b,
                      [](const Node& x, const Node& y) { return x.split == y.split; });
  }

  void choose(uint32_t index, bool may_walk) {
    const Choice& choice = choices_[index];
    const Node& node = nodes_[index];
    if (choice.empty) return;
    const double walk_limit = job_.engine == PYSHAP_ENGINE_TABLES ? kNever : choice.with_walk;
    const bool walks = may_walk && choice.only_tables >= walk_limit;
    if (!walks && choice.one_table == choice.only_tables) return add(tables_, index, choice.table);
    if (node.is_leaf()) return add_walked_leaf(index);
    if (walks) above_.push_back(index);
    choose(index + 1, walks);
    choose(index + node.right, walks);
    if (walks) above_.pop_back();
    paid_splits_ = std::min(paid_splits_, above_.size());
  }

  void add_walked_leaf(uint32_t index) {
    // Each piece walks down from the root again, so on a deep tree it must be large.
    const double path_bytes =
        static_cast<double>(above_.size()) * choices_[above_.back()].walk.bytes;
    if (walk_.cost.bytes > std::max(costs_.walk_bytes(), 4 * path_bytes)) close(walk_);
    if (walk_.parts.empty()) paid_splits_ = 0;
    for (; paid_splits_ < above_.size(); ++paid_splits_) {
      walk_.cost += choices_[above_[paid_splits_]].walk;
    }
    walk_.most_players = std::max(walk_.most_players, choices_[index].players);
    add(walk_, index, choices_[index].walk);
  }

  void add(PlannedPiece& piece, uint32_t index, const Cost& cost) {
    // Neighbouring tables share most of their tests, and of large ones only a part is ever read.
    const double most = kPieceBytes * (piece.parts.size() < 4 ? 6 : 1);
    if (piece.tables && piece.cost.bytes + cost.bytes > most) close(piece);
    piece.parts.push_back({root_.tree, root_.leaf_entry, index});
    piece.cost += cost;
  }

  void close(PlannedPiece& piece) {
    if (!piece.parts.empty()) pieces_->push_back(std::exchange(piece, {piece.tables, {}, {}}));
  }

  const Game& game_;
  const Job job_;
  const double rows_;
  const CostModel costs_;
  Path path_;
  Part root_{};
  std::span<const Node> nodes_;
  std::vector<Choice> choices_;
  std::vector<uint32_t> above_;  // the walked splits from the root down
  size_t paid_splits_ = 0;       // how many of those the open walk has counted
  PlannedPiece tables_{true, {}, {}};
  PlannedPiece walk_{false, {}, {}};
  std::vector<PlannedPiece>* pieces_ = nullptr;
};

// Joins small pieces of the same kind: tables, or a single row's walks with rules of one length.
class Joiner {
 public:
  Joiner(const CostModel& costs, Job job, Plan& plan) : costs_(costs), job_(job), plan_(plan) {}

  void add(PlannedPiece&& piece) {
    plan_.cost += piece.cost;
    if (!piece.tables) plan_.walk_cost += piece.cost;
    if (!piece.tables && !job_.one_row) return plan_.pieces.push_back(std::move(piece));
    const size_t kind = piece.tables ? 0 : costs_.row_vectors(piece.most_players);
    const auto [latest, is_first] = latest_.try_emplace(kind);
    if (is_first || !join(plan_.pieces[latest->second], piece)) {
      latest->second = plan_.pieces.size();
      plan_.pieces.push_back(std::move(piece));
    }
  }

 private:
  bool join(PlannedPiece& earlier, const PlannedPiece& piece) const {
    const double most = piece.tables ? kPieceBytes : costs_.walk_bytes();
    if (earlier.cost.bytes + piece.cost.bytes > most) return false;
    earlier.parts.insert(earlier.parts.end(), piece.parts.begin(), piece.parts.end());
    earlier.cost += piece.cost;
    earlier.most_players = std::max(earlier.most_players, piece.most_players);
    return true;
  }

  const CostModel costs_;
  const Job job_;
  Plan& plan_;
  std::map<size_t, size_t> latest_;  // by kind: a piece of the plan
};

// In lookups: a leaf costs about one in a table, and two for each pair of rows that reaches it.
struct LeafWork {
  double tabled = 0;
  double paired = 0;

  void add(const Node* node, Path& path, double partners) {
    if (node->is_leaf() && path.players.size() <= kMaxTableBits) {
      ++tabled;
    } else if (node->is_leaf()) {
      for (const double reach : path.reach) partners *= one_meets(reach);
      paired += 2 * partners;
    } else {
      for (const bool left : {true, false}) {
        add(path.push(node, left), path, partners);
        path.pop();
      }
    }
  }
};

}  // namespace

double long_path_share(const Game& game, Run& run) {
  Path path(game);
  LeafWork work;
  for (const Tree& tree : game.forest.trees) {
    run.poll(0);
    work.add(tree.nodes.data(), path, static_cast<double>(game.background.rows));
  }
  return work.paired > 0 ? work.paired / (work.paired + work.tabled) : 0;
}

Plan make_plan(const Game& game, Job job, Usage usage, Run& run) {
  const Forest& forest = game.forest;
  Plan plan{};
  for (const Tree& tree : forest.trees) {
    plan.own_cycles +=
        kPlanningCyclesPerNode * static_cast<double>(tree.nodes.size() * forest.leaf_width);
  }
  std::vector<std::vector<PlannedPiece>> by_tree(forest.trees.size());
  run.for_each(by_tree.size(), plan.own_cycles * kSecondsPerCycle, [&](size_t tree, size_t worker) {
    TreePlanner planner(game, job, usage);
    for (uint32_t entry = 0; entry < forest.leaf_width; ++entry) {
      if (entry > 0) run.poll(worker);
      if (entry != game.derived_output)
        planner.plan({static_cast<uint32_t>(tree), entry, 0}, by_tree[tree]);
    }
  });
  Joiner joiner(CostModel(game, job, usage), job, plan);
  for (std::vector<PlannedPiece>& pieces : by_tree) {
    for (PlannedPiece& piece : pieces) joiner.add(std::move(piece));
  }
  return plan;
}

}  // namespace pyshap
