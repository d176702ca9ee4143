// Pattern tables: a small subtree sees a row only through a few bits, so its values are looked up.
#pragma once

#include "kernels/tiles.hpp"
#include "kernels/weights.hpp"

namespace pyshap {

constexpr size_t kMaxTableBits = 14;
constexpr size_t kMaxPairedSlots = 11;  // their 55 pairs fit one word

// Sets `bit` in the index of the rows that go the other way than `left`.
struct Condition {
  uint32_t test;
  int16_t bit;
  bool left;
};

struct Table {
  const double* entries;  // `width` doubles for each index
  uint32_t n_conditions;  // conditions and effects follow those of the table before
  uint32_t width;         // a multiple of the lanes
};

// The players of a table are its slots. A pattern has the bit of each slot on which a row fails
// a leaf's conditions. An entry holds the slots' values and, from pairs_from, their pairs' in the
// order (1, 0), (2, 0), (2, 1), (3, 0) and so on.
struct LeafShares {
  uint32_t slots;            // the bits of those on the leaf's path
  const uint16_t* patterns;  // that absent players have
  const double* shares;      // the leaf's value times each pattern's probability
  size_t n_patterns;
  size_t pairs_from;  // `width` without interactions
  size_t width;
  const uint64_t* pairs_within;  // for each pattern, the bits of the pairs among its slots
};

// A row's pattern is the low path_bits of its index, joined with failed[the high bits].
struct LeafIndex {
  size_t path_bits;
  const uint16_t* failed;
  size_t n_failed;
};

struct TableKernels {
  // Writes the index of each of the tile's 64 lanes.
  void (*index)(const Condition* conditions, size_t n_conditions, const uint64_t* left,
                uint16_t* index);

  // Adds one leaf to a table's entries, or starts them. Scratch has an entry for each pattern.
  void (*add_leaf)(const LeafShares& leaf, const LeafIndex& index, ShapleyWeights weights,
                   bool first, double* scratch, double* entries);

  // Adds each row's entry of each table to the sums; `effects` names the line of each column.
  void (*look_up)(const Table* tables, size_t n_tables, const Condition* conditions,
                  const uint32_t* effects, const uint64_t* left, const Tile& tile, double* sums);
};

}  // namespace pyshap
