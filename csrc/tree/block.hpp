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
  size_t first_row = 0;  // as the pair weights count

  // Part `index` of n_parts equal runs of tiles.
  Rows part(size_t index, size_t n_parts) const;
  size_t n_tiles() const { return divide_up(x.rows, kTileRows); }
  size_t pitch() const { return first_row + x.rows <= kNarrowPitch ? kNarrowPitch : kTileRows; }
};

class Block {
 public:
  // Takes the rows, and clears their sums. `memory` has ledger.size() lines for each tile.
  void load(const Ledger& ledger, const Rows& rows, double* memory);

  // `cached` pieces were built a moment ago.
  void apply(Pieces pieces, bool cached, Workspace& workspace, Run& run, size_t worker) const;

  // Adds the sums to the output, or starts it.
  void credit(const Ledger& ledger, bool first) const;

 private:
  Rows rows_{};
  std::vector<Target> targets_;
  std::vector<uint64_t> missing_;
};

// As many blocks for each thread, of at most most_tiles.
size_t count_blocks(size_t n_tiles, size_t threads, size_t most_tiles);

}  // namespace pyshap
