// Consecutive tiles of rows with their sums: one thread's work at a time.
#pragma once

#include "tree/ledger.hpp"

namespace pyshap {

using Pieces = std::span<const std::unique_ptr<Piece>>;

// One call's rows, and the caller's array: for each row, players (x players) x outputs.
struct Rows {
  Matrix x;
  double* out;
  size_t row_length;
  const PairWeights* pair_weights;

  size_t n_tiles() const { return divide_up(x.rows, kTileRows); }
  size_t pitch() const { return x.rows <= kNarrowPitch ? kNarrowPitch : kTileRows; }
};

class Block {
 public:
  // Takes part `index` of the rows' tiles, cut into n_blocks equal parts, and clears its sums.
  // `memory` has ledger.size() lines for each of those tiles.
  void load(const Ledger& ledger, const Rows& rows, size_t index, size_t n_blocks, double* memory);

  void apply(Pieces pieces, Workspace& workspace, Run& run, size_t worker) const;

  // Adds the sums to the output, or starts it.
  void credit(const Ledger& ledger, const Rows& rows, bool first) const;

 private:
  std::vector<Target> targets_;
  std::vector<uint64_t> missing_;
};

// As many blocks for each thread, of at most most_tiles, and few enough to stay in the cache.
size_t count_blocks(size_t n_tiles, size_t threads, size_t most_tiles = SIZE_MAX);

}  // namespace pyshap
