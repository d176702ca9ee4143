// Pattern tables: a small subtree sees a row only through a few bits, so its values are looked up.
#pragma once

#include "kernels/tiles.hpp"

namespace pyshap {

constexpr size_t kMaxTableBits = 14;
constexpr size_t kMaxTablePoints = kMaxTableBits / 2;
constexpr size_t kLeastLeafBits = 3;  // shorter paths are padded, to fill a vector

// Sets `bit` in the index of the rows that go the other way than `left`.
struct Condition {
  uint32_t test;
  int16_t bit;
  bool left;
};

struct Table {
  const double* entries;  // `width` doubles for each index
  uint32_t n_conditions;  // conditions and effects follow those of the table before
  uint16_t width;         // a multiple of the lanes
  uint16_t n_columns;     // before the padding at the end
};

// Powers at one point t, of weight w, of a Gauss-Legendre rule. Lane i of row k holds the power
// for k + popcount(i), so that a vector of consecutive patterns finds its powers with one load.
struct alignas(64) PointPowers {
  double of_t[kMaxTableBits][8];
  double weighted[3][2 + kMaxTableBits][8];  // [a][2 + b] is w (1 - t)^b / t^a
};

// What a table's column takes from a leaf: the value of the player with this bit in the leaf's
// patterns, or its interaction with another. A column without a first bit takes nothing.
struct ColumnBits {
  uint16_t first;
  uint16_t second;
};

// A pattern has a bit for each player on a leaf's path, set if the row fails its conditions.
struct Leaf {
  size_t bits;  // at least kLeastLeafBits
  const double*
      shares;  // by pattern: the leaf's value times the chance that absent players have it
  const PointPowers* points;
  size_t n_points;
  const ColumnBits* columns;
  size_t pairs_from;  // the first column of interactions, or `width`
  size_t width;
};

// A row's pattern is the low path_bits of its index, joined with failed[the high bits].
struct LeafIndex {
  size_t path_bits;
  const uint16_t* failed;
  size_t n_failed;
};

// An entry that a single row has yet to add to its sums.
struct Lookup {
  const double* entry;
  const uint32_t* effects;
  size_t width;
};

struct TableKernels {
  // Writes the index of each of the tile's 64 lanes, to memory that starts a cache line.
  void (*index)(const Condition* conditions, size_t n_conditions, const uint64_t* left,
                uint16_t* index);

  // Adds each row's entry of each table to the sums; `effects` names the line of each column.
  void (*look_up)(const Table* tables, size_t n_tables, const Condition* conditions,
                  const uint32_t* effects, const uint64_t* left, const Tile& tile, double* sums);

  // The same in two steps, for the only row of a narrow tile. Its entries lie far apart, so the
  // first step asks the memory for them, and the second comes when they have arrived.
  void (*find_entries)(const Table* tables, size_t n_tables, const Condition* conditions,
                       const uint32_t* effects, const uint64_t* left, Lookup* lookups);
  void (*add_lookups)(const Lookup* lookups, size_t count, double* sums);
};

struct LeafKernels {
  size_t (*scratch_length)(const Leaf& leaf);

  // Adds one leaf to a table's entries, or starts them.
  void (*add_leaf)(const Leaf& leaf, const LeafIndex& index, bool first, double* scratch,
                   double* entries);
};

}  // namespace pyshap
