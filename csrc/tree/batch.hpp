// Pieces that share their tiles and sums, and the passage of rows through them.
#pragma once

#include <span>

#include "tree/piece.hpp"

namespace pyshap {

// The caller's array: for each row, players (x players) x outputs.
struct Output {
  double* data;
  size_t row_length;
};

class Batch {
 public:
  // Takes pieces from the front of `pieces`, as many as keep the sums small.
  Batch(const Game& game, Job job, std::span<std::unique_ptr<Piece>>& pieces);

  // Adds the pieces' values to `out`, which the first batch of a call clears beforehand.
  void apply(const Matrix& x, Output out, bool clear, const PairWeights* pair_weights,
             Run& run) const;

  double cycles_per_row() const { return cycles_per_row_; }

 private:
  struct Credit {
    uint32_t line;
    size_t cell;
    double factor;
  };
  class Block;

  void add_credits(Job job, Effect effect, uint32_t line);
  void apply_by_rows(const Matrix& x, Output out, bool clear, const PairWeights* weights,
                     Run& run) const;
  void apply_by_pieces(const Matrix& x, Output out, bool clear, const PairWeights* weights,
                       size_t n_groups, Run& run) const;

  const Game& game_;
  std::vector<std::unique_ptr<Piece>> pieces_;
  std::vector<Source> sources_;
  std::vector<Credit> credits_;
  size_t n_lines_ = 0;
  double cycles_per_row_ = 0;
};

// Builds the planned pieces. Their numbers live in the arena.
std::vector<Batch> build_batches(const Game& game, Job job, std::span<const PlannedPiece> planned,
                                 Arena& arena, Run& run);

}  // namespace pyshap
