// A state says of each level that the row goes left, goes right, or is absent: a number in base 3,
// with the root's digit first. The value V of a coalition S is that of the row's state under S, and
//
//   phi_i = sum over the S with i of (w(|S| - 1) + w(|S|)) V  -  sum over all S of w(|S|) V,
//
// for the Shapley weights w. Both sums take one pass per level, which turns its digit into a bit.
#include "tree/oblivious.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace pyshap {
namespace {

size_t count_states(size_t levels) { return levels == 0 ? 1 : 3 * count_states(levels - 1); }

void find_values(const Forest& forest, const Node* node, size_t entry, size_t n_states, double* v) {
  if (node->is_leaf()) {
    *v = forest.leaf_values(*node)[entry];
    return;
  }
  const size_t third = n_states / 3;
  find_values(forest, node + 1, entry, third, v);
  find_values(forest, node + node->right, entry, third, v + third);
  const double share = node->left_share;
  for (size_t i = 0; i < third; ++i) v[2 * third + i] = share * v[i] + (1 - share) * v[third + i];
}

// The weights of V in the two sums.
struct Weights {
  double with_player;
  double overall;
};

// By the set of present levels. A set that has only some levels of a player is no coalition.
std::vector<Weights> find_weights(std::span<const size_t> slots) {
  const size_t n_players = std::ranges::max(slots) + 1;
  std::array<double, kMaxObliviousDepth + 2> w{};  // w(size) is at size + 1
  w[1] = 1 / static_cast<double>(n_players);
  for (size_t size = 1; size < n_players; ++size) {
    w[size + 1] = w[size] * static_cast<double>(size) / static_cast<double>(n_players - size);
  }
  std::vector<Weights> weights(size_t{1} << slots.size());
  for (size_t players = 0; players < size_t{1} << n_players; ++players) {
    size_t levels = 0;
    for (size_t l = 0; l < slots.size(); ++l) levels |= (players >> slots[l] & 1) << l;
    const size_t size = std::popcount(players);
    weights[levels] = {w[size] + w[size + 1], w[size + 1]};
  }
  return weights;
}

// Turns V into the terms of the two sums; `bit` is that of the next level.
void weigh(const Weights* weights, size_t bit, size_t n_states, double* v, double* overall) {
  const size_t third = n_states / 3;
  for (size_t digit = 0; digit < 3; ++digit, v += third, overall += third) {
    const Weights* chosen = weights + (digit < 2 ? bit : 0);
    if (third > 1) {
      weigh(chosen, 2 * bit, third, v, overall);
    } else {
      *overall = *v * chosen->overall;
      *v *= chosen->with_player;
    }
  }
}

// Each of n_blocks has a digit and `third` later states. The new bit goes above the earlier ones.
void sum_level(const double* from, size_t n_blocks, size_t third, bool with_absent, double* to) {
  const double absent = with_absent;
  for (size_t side = 0; side < 2; ++side) {
    for (const double* block = from; block != from + 3 * third * n_blocks; block += 3 * third) {
      for (size_t i = 0; i < third; ++i)
        *to++ = block[side * third + i] + absent * block[2 * third + i];
    }
  }
}

}  // namespace

bool is_oblivious(const Node* node, std::span<const Split* const> levels) {
  if (levels.empty() || node->is_leaf()) return levels.empty() && node->is_leaf();
  return node->split == *levels[0] && is_oblivious(node + 1, levels.subspan(1)) &&
         is_oblivious(node + node->right, levels.subspan(1));
}

void fill_oblivious(const Forest& forest, Part part, std::span<const size_t> slots, size_t width,
                    Buffer& scratch, double* entries) {
  // The arrays are the two sums over all S, and then the first sum for each player seen so far.
  // They shrink faster than they multiply.
  size_t length = count_states(slots.size());
  double* from = scratch.at_least(4 * length);
  double* to = from + 2 * length;
  find_values(forest, forest.trees[part.tree].nodes.data(), part.leaf_entry, length, from);
  weigh(find_weights(slots).data(), 1, length, from, from + length);
  size_t n_arrays = 2;
  for (size_t level = 0; level < slots.size(); ++level) {
    const size_t n_blocks = size_t{1} << level;
    const size_t third = length / n_blocks / 3;
    const size_t shorter = length / 3 * 2;
    for (size_t k = 0; k < n_arrays; ++k) {
      sum_level(from + k * length, n_blocks, third, true, to + k * shorter);
    }
    if (2 + slots[level] == n_arrays)
      sum_level(from, n_blocks, third, false, to + n_arrays++ * shorter);
    std::swap(from, to);
    length = shorter;
  }
  std::fill_n(entries, length * width, 0);
  for (size_t k = 2; k < n_arrays; ++k) {
    for (size_t i = 0; i < length; ++i)
      entries[i * width + k - 2] = from[k * length + i] - from[length + i];
  }
}

}  // namespace pyshap
