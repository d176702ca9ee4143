// A pair's margins along many random orders of its players at once.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pyshap {

constexpr size_t kOrders = 32;

// A split where the explained row and the background row part, on a player that no split above
// has settled. Forks come in depth-first order, the explained row's side first.
struct Fork {
  uint16_t player;  // counted among the pair's players
  uint16_t level;   // how many forks above it went the explained row's way
  bool starts_tree;
  bool jumps;  // false if an earlier fork has taken over its jumps
  uint32_t output;
};

struct Forks {
  const Fork* forks;
  size_t count;
  // For each fork, `width` changes of the margins when its player joins a coalition that reaches it
  // and that holds none of the players below.
  const double* jumps;
  size_t width;
};

struct OrderKernels {
  // Player j joins at step steps[j * kOrders + order], from 1 to n_players. Adds each change of the
  // margins to changes[(order * (n_players + 2) + step) * n_outputs + output]. `levels` has room
  // for 2 * kOrders numbers for each level, and for one level more. It and `steps` start a cache
  // line.
  void (*add_changes)(const Forks& forks, const int16_t* steps, size_t n_players, size_t n_outputs,
                      int16_t* levels, double* changes);
};

}  // namespace pyshap
