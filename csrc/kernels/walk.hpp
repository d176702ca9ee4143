// Kernels that walk part of a tree with a tile of rows: for paths too long for a table.
#pragma once

#include "kernels/tiles.hpp"
#include "kernels/weights.hpp"

namespace pyshap {

// A split. The distinct players from the root down to it have positions 0 to n_positions - 1.
// Side 0 is the left one.
struct WalkNode {
  int32_t child[2];  // 0 where the walk ends
  uint32_t effect;   // in the walk's effects: its player's, then with interactions one per position
  uint16_t position;
  uint16_t n_positions;
  int32_t earlier;  // the last split above on the same player, or -1
  bool earlier_left;
  double value[2];    // where the walk ends: the leaf's value, or 0 for a part left to others
  double left_share;  // of the cover
  double reach;       // the chance that the player, when absent, meets its earlier conditions
};

// Per node, the rows that go left and those that met the player's earlier conditions.
struct Routes {
  const uint64_t* left;
  const uint64_t* met;
};

struct Walk {
  const WalkNode* nodes;
  size_t n_nodes;
  size_t depth;
  size_t n_positions;
  const uint32_t* effects;  // lines of the sums
  bool interactions;
};

// Gauss-Legendre points and weights on [0, 1], padded to a multiple of 8 with points of weight 0.
struct Rule {
  const double* points;
  const double* weights;
  size_t size;
};

// A longer rule is walked in parts, whose constants are made on use: memory would grow as the
// square of the depth.
constexpr size_t kMaxPointsAtOnce = 16;

// The path-dependent game, one row in each lane.
struct QuadratureKernels {
  // Lengths in doubles.
  size_t (*constants_length)(const Walk& walk, size_t rule_size);
  size_t (*scratch_length)(const Walk& walk, size_t rule_size);

  void (*make_constants)(const Walk& walk, const Rule& rule, double* constants);
  void (*explain)(const Walk& walk, size_t rule_size, const double* constants, Routes routes,
                  const Tile& tile, double* scratch, double* sums);
};

constexpr size_t kPairedTiles = 2;

// Up to kPairedTiles tiles of background rows.
struct PairedRows {
  size_t n_tiles;
  Routes routes[kPairedTiles];
  uint64_t rows[kPairedTiles];
  const double* weights;  // that of explained row x and background row r is at x * weight_pitch + r
  size_t weight_pitch;
};

// The marginal game, over the pairs of rows that reach each leaf.
struct PairKernels {
  size_t (*scratch_length)(const Walk& walk);
  void (*explain)(const Walk& walk, ShapleyWeights weights, Routes routes, const Tile& tile,
                  const PairedRows& background, double* scratch, double* sums);
};

}  // namespace pyshap
