// The path-dependent table of a whole oblivious tree, in 3^d steps instead of the 4^d of its
// leaves.
#pragma once

#include <span>

#include "buffer.hpp"
#include "tree/plan.hpp"

namespace pyshap {

constexpr size_t kMaxObliviousDepth = 11;  // its scratch memory is 6 MB

inline bool suits_oblivious(const Game& game, Job job, size_t depth) {
  return !game.is_marginal() && !job.interactions && depth <= kMaxObliviousDepth;
}

// True if every path below the node has exactly these splits, in this order.
bool is_oblivious(const Node* node, std::span<const Split* const> levels);

// Writes `width` columns for each index, whose bit l is set if the row goes right at level l.
// `slots` has the column of each level's player; they count up from 0 in order of appearance.
void fill_oblivious(const Forest& forest, Part part, std::span<const size_t> slots, size_t width,
                    Buffer& scratch, double* entries);

}  // namespace pyshap
