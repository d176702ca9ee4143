#include "tree/block.hpp"

#include <algorithm>
#include <utility>

namespace pyshap {
namespace {

constexpr size_t kMaxBlockTiles = 16;
constexpr double kCyclesBetweenPolls = 3e6;

Pieces take_run(Pieces& pieces) {
  size_t count = 0;
  for (double bytes = 0; count < pieces.size(); ++count) {
    bytes += pieces[count]->cost.bytes;
    if (count > 0 && bytes > kPieceBytes) break;
  }
  return std::exchange(pieces, pieces.subspan(count)).first(count);
}

// Lookups come in no order that the processor could foresee, so tables are fetched ahead, in parts.
void prefetch(Pieces pieces, size_t part, size_t n_parts) {
  constexpr size_t kLine = 8;
  for (const std::unique_ptr<Piece>& piece : pieces) {
    if (piece->cost.bytes > kPieceBytes) continue;  // most of so large a table is never read
    const size_t lines = piece->memory.size() / kLine;
    for (size_t line = part * lines / n_parts; line < (part + 1) * lines / n_parts; ++line) {
      __builtin_prefetch(&piece->memory[line * kLine], 0, 2);
    }
  }
}

}  // namespace

size_t count_blocks(size_t n_tiles, size_t threads, size_t most_tiles) {
  const size_t block_tiles = std::clamp<size_t>(most_tiles, 1, kMaxBlockTiles);
  return std::min(n_tiles, round_up(divide_up(n_tiles, block_tiles), threads));
}

void Block::load(const Ledger& ledger, const Rows& rows, size_t index, size_t n_blocks,
                 double* memory) {
  const size_t n_sources = ledger.sources.size();
  const size_t pitch = rows.pitch();
  const size_t first_tile = index * rows.n_tiles() / n_blocks;
  targets_.resize((index + 1) * rows.n_tiles() / n_blocks - first_tile);
  missing_.resize(targets_.size() * n_sources);
  for (size_t i = 0; i < targets_.size(); ++i, memory += ledger.size() * pitch) {
    const size_t first_row = (first_tile + i) * kTileRows;
    Tile tile{memory, missing_.data() + i * n_sources, pitch,
              std::min(kTileRows, rows.x.rows - first_row), ledger.game.has_floats};
    ledger.game.tile_kernels.load(rows.x, first_row, ledger.sources.data(), n_sources,
                                  ledger.game.forest.routing, tile);
    targets_[i] = {tile, memory + n_sources * pitch, first_row, rows.pair_weights};
    std::fill_n(targets_[i].sums, ledger.n_lines() * pitch, 0);
  }
}

// A tile stays in the first-level cache while it passes through a run of pieces, and that run
// stays in the second-level cache while the tiles pass.
void Block::apply(Pieces pieces, Workspace& workspace, Run& run, size_t worker) const {
  double cycles = 0;
  for (Pieces current = take_run(pieces); !current.empty();) {
    const Pieces next = take_run(pieces);
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (targets_.size() > 1) prefetch(next, i, targets_.size());
      for (const std::unique_ptr<Piece>& piece : current) {
        piece->apply(targets_[i], workspace);
        cycles += piece->cost.per_row * static_cast<double>(targets_[i].tile.pitch);
        if (cycles > kCyclesBetweenPolls) run.poll(worker), cycles = 0;
      }
    }
    current = next;
  }
  workspace.add_lookups(targets_[0].sums);
}

void Block::credit(const Ledger& ledger, const Rows& rows, bool first) const {
  constexpr size_t kRowsAtOnce = 8;  // one cache line of each sum
  const size_t length = rows.row_length;
  for (const Target& target : targets_) {
    for (size_t start = 0; start < target.tile.rows; start += kRowsAtOnce) {
      const size_t count = std::min(kRowsAtOnce, target.tile.rows - start);
      double* cells = rows.out + (target.first_row + start) * length;
      if (first) std::fill_n(cells, count * length, 0);
      for (const auto [line, cell, factor] : ledger.credits) {
        const double* sums = target.sums + line * target.tile.pitch + start;
        for (size_t row = 0; row < count; ++row) cells[row * length + cell] += factor * sums[row];
      }
    }
  }
}

}  // namespace pyshap
