// Cuts a forest into pieces, and gives each to the engine that a cost model finds cheapest.
#pragma once

#include <vector>

#include "tree/game.hpp"

namespace pyshap {

// What is asked of the pieces.
struct Job {
  bool interactions;
  pyshap_engine engine;
  bool one_row = false;  // path-dependent values, for one row at a time
};

// Estimates, in cycles of one core.
struct Cost {
  double build = 0;
  double per_row = 0;
  double bytes = 0;

  double total(double rows) const { return build + rows * per_row; }

  Cost& operator+=(const Cost& other) {
    build += other.build;
    per_row += other.per_row;
    bytes += other.bytes;
    return *this;
  }
};

constexpr double kSecondsPerCycle = 0.25e-9;
constexpr double kPieceBytes = 192 << 10;

// One entry of the leaf vectors in a subtree. Values are linear in the leaves, so any set of parts
// can be explained apart from the rest.
struct Part {
  uint32_t tree;
  uint32_t leaf_entry;
  uint32_t node;

  int32_t output(const Forest& forest) const {
    return static_cast<int32_t>(forest.trees[tree].first_output + leaf_entry);
  }
};

// Small enough to stay in the second-level cache while many rows pass through it.
struct PlannedPiece {
  bool tables;              // one for each part; otherwise one walk, and the parts are its leaves
  std::vector<Part> parts;  // in depth-first order
  Cost cost;
  size_t most_players = 0;  // on a path of the walk
};

struct Plan {
  std::vector<PlannedPiece> pieces;
  Cost cost;
  Cost walk_cost;     // the part of `cost` that is not tables
  double own_cycles;  // that planning took
};

// How a plan will be used.
struct Usage {
  double rows;
  bool kept;  // in memory of its own, which costs more to fill than memory that is reused
};

// The share of a row's work that goes to paths too long for a table, and so grows with the
// background. It depends on the game alone, not on the memory or the processor.
double long_path_share(const Game& game, Run& run);

Plan make_plan(const Game& game, Job job, Usage usage, Run& run);

}  // namespace pyshap
