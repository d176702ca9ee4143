#include "tree/batch.hpp"

#include <algorithm>
#include <utility>

namespace pyshap {
namespace {

constexpr size_t kMaxLedgerSize = 16384;          // lines, of 512 bytes in each tile
constexpr size_t kBlockLength = size_t{4} << 20;  // doubles, over all threads
constexpr size_t kMaxBlockTiles = 40;             // each block reads all the tables from memory
constexpr double kCyclesPerGroup = 1e6;
constexpr size_t kMaxGroups = 32;

}  // namespace

Batch::Batch(const Game& game, Job job, std::span<std::unique_ptr<Piece>>& pieces)
    : ledger_(game, job) {
  for (; !pieces.empty() && ledger_.size() < kMaxLedgerSize; pieces = pieces.subspan(1)) {
    Piece& piece = *pieces_.emplace_back(std::move(pieces.front()));
    ledger_.enter(piece);
    cycles_per_row_ += piece.cost.per_row;
  }
  ledger_.close();
}

void Batch::apply(const Rows& rows, bool first, Run& run) const {
  // The groups decide the order of summation, so they must not depend on the threads. Each loads
  // and credits every line, which must stay a small part of its work.
  const double cycles = cycles_per_row_ * static_cast<double>(std::max(rows.x.rows, kNarrowPitch));
  const size_t length = (1 + ledger_.size()) * rows.pitch() * rows.n_tiles();
  const double group_cycles = std::max(kCyclesPerGroup, 50 * static_cast<double>(length));
  const size_t n_groups = std::min({kMaxGroups, pieces_.size(), kBlockLength / length,
                                    static_cast<size_t>(std::min(cycles / group_cycles, 1e9))});
  if (rows.n_tiles() <= kFewTiles && n_groups > 1) {
    apply_by_pieces(rows, first, n_groups, run);
  } else {
    apply_by_rows(rows, first, run);
  }
}

void Batch::apply_by_rows(const Rows& rows, bool first, Run& run) const {
  const size_t tile_length = (1 + ledger_.size()) * rows.pitch();
  const size_t threads = std::min(run.threads(), rows.n_tiles());
  const size_t n_blocks = count_blocks(
      rows.n_tiles(), threads, std::min(kMaxBlockTiles, kBlockLength / threads / tile_length));
  struct Worker {
    Block block;
    Buffer memory;
    Workspace workspace;
  };
  std::vector<Worker> workers(threads);
  const double per_row =
      cycles_per_row_ + 2 * static_cast<double>(ledger_.size() + rows.row_length);
  const double seconds = per_row * static_cast<double>(rows.x.rows) * kSecondsPerCycle;
  run.for_each(n_blocks, seconds, [&](size_t index, size_t worker) {
    auto& [block, memory, workspace] = workers[worker];
    const size_t length = divide_up(rows.n_tiles(), n_blocks) * tile_length;
    block.load(ledger_, rows.part(index, n_blocks), memory.at_least(length));
    block.apply(pieces_, false, workspace, run, worker);
    block.credit(ledger_, first);
  });
}

void Batch::apply_by_pieces(const Rows& rows, bool first, size_t n_groups, Run& run) const {
  const size_t length = ledger_.size() * rows.pitch() * rows.n_tiles();
  const Buffer memory(n_groups * length);
  std::vector<Block> blocks(n_groups);
  std::vector<Workspace> workspaces(std::min(run.threads(), n_groups));
  const double seconds = static_cast<double>(n_groups) * kCyclesPerGroup * kSecondsPerCycle;
  run.for_each(n_groups, seconds, [&](size_t group, size_t worker) {
    const size_t start = group * pieces_.size() / n_groups;
    const size_t end = (group + 1) * pieces_.size() / n_groups;
    blocks[group].load(ledger_, rows, memory.data() + group * length);
    blocks[group].apply(Pieces(pieces_).subspan(start, end - start), false, workspaces[worker], run,
                        worker);
  });
  for (const Block& block : blocks) block.credit(ledger_, std::exchange(first, false));
}

std::vector<std::unique_ptr<Piece>> build_pieces(const Game& game, Job job,
                                                 std::span<const PlannedPiece> planned,
                                                 Arena& arena, std::span<Workspace> workspaces,
                                                 Run& run) {
  double cycles = 0;
  for (const PlannedPiece& piece : planned) cycles += piece.cost.build;
  std::vector<std::unique_ptr<Piece>> pieces(planned.size());
  run.for_each(pieces.size(), cycles * kSecondsPerCycle, [&](size_t i, size_t worker) {
    const auto build = planned[i].tables ? build_tables : build_walk;
    pieces[i] = build(game, job, planned[i], arena, workspaces[worker]);
    pieces[i]->cost = planned[i].cost;
  });
  return pieces;
}

std::vector<Batch> make_batches(const Game& game, Job job,
                                std::vector<std::unique_ptr<Piece>> pieces) {
  std::vector<Batch> batches;
  std::span rest(pieces);
  do {
    batches.emplace_back(game, job, rest);
  } while (!rest.empty());
  return batches;
}

}  // namespace pyshap
