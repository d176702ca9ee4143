// Built pieces that share a ledger, and the passage of rows through them.
#pragma once

#include "tree/block.hpp"

namespace pyshap {

class Batch {
 public:
  // Takes pieces from the front of `pieces`, as many as keep the ledger small.
  Batch(const Game& game, Job job, std::span<std::unique_ptr<Piece>>& pieces);

  // Adds the pieces' values to the output, or starts it.
  void apply(const Rows& rows, bool first, Run& run) const;

 private:
  void apply_by_rows(const Rows& rows, bool first, Run& run) const;
  void apply_by_pieces(const Rows& rows, bool first, size_t n_groups, Run& run) const;

  Ledger ledger_;
  std::vector<std::unique_ptr<Piece>> pieces_;
  double cycles_per_row_ = 0;
};

// With no more tiles than this, threads share out the pieces instead of the rows.
constexpr size_t kFewTiles = 4;

// The pieces' numbers live in the arena. There is a workspace for each thread.
std::vector<std::unique_ptr<Piece>> build_pieces(const Game& game, Job job,
                                                 std::span<const PlannedPiece> planned,
                                                 Arena& arena, std::span<Workspace> workspaces,
                                                 Run& run);

// At least one, so that the output is always written.
std::vector<Batch> make_batches(const Game& game, Job job,
                                std::vector<std::unique_ptr<Piece>> pieces);

}  // namespace pyshap
