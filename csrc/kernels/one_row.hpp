// Path-dependent values of a single row, from a flat list of the splits of one or more trees.
#pragma once

#include "kernels/walk.hpp"

namespace pyshap {

// Split i has the edges kFirstEdge + 2 i, to the left, and the one after it.
constexpr uint16_t kAboveRoots = 0;  // every row passes it
constexpr uint16_t kNowhere = 1;     // takes what the roots hand up
constexpr uint16_t kFirstEdge = 2;

struct RowSplit {
  double left_share;
  double over_reach;  // 1 / WalkNode::reach
  uint16_t from;      // the edge above it
  uint16_t to;        // that edge again, or kNowhere
  uint16_t earlier;   // the last edge above it on the same player, or kAboveRoots
  uint16_t effect;
};

// A leaf whose sibling is a split.
struct LoneLeaf {
  double value;
  uint16_t edge;
};

// First come the forks, each before its children, and then the tips, whose children are leaves.
struct RowWalk {
  const RowSplit* splits;
  size_t n_forks;
  size_t n_tips;
  const double* tip_values;  // two for each
  const LoneLeaf* leaves;
  size_t n_leaves;
  const uint32_t* effects;  // lines of the sums
  size_t n_effects;
};

struct OneRowKernels {
  size_t (*scratch_length)(const RowWalk& walk);

  // Adds to the first row of a narrow tile. `left` has a word for each split.
  void (*explain)(const RowWalk& walk, const Rule& rule, const uint64_t* left, double* scratch,
                  double* sums);
};

}  // namespace pyshap
