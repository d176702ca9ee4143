#include "tree/block.hpp"

#include <algorithm>
#include <utility>

namespace pyshap {
namespace {

constexpr size_t kTilesWorthFetching = 8;  // fewer leave most of a table unread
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
// These are plain loads: a processor may drop most of a burst of prefetches.
void prefetch(Pieces pieces, size_t part, size_t n_parts) {
  constexpr size_t kLine = 8;
  for (const std::unique_ptr<Piece>& piece : pieces) {
    if (piece->cost.bytes > kPieceBytes) continue;  // most of so large a table is never read
    const volatile double* numbers = piece->memory.data();
    const size_t lines = piece->memory.size() / kLine;
    for (size_t line = part * lines / n_parts; line < (part + 1) * lines / n_parts; ++line) {
      [[maybe_unused]] const double unused = numbers[line * kLine];
    }
  }
}

}  // namespace

size_t count_blocks(size_t n_tiles, size_t threads, size_t most_tiles) {
  return std::min(n_tiles, round_up(divide_up(n_tiles, std::max<size_t>(most_tiles, 1)), threads));
}

Rows Rows::part(size_t index, size_t n_parts) const {
  const size_t first = index * n_tiles() / n_parts * kTileRows;
  const size_t end = std::min(x.rows, (index + 1) * n_tiles() / n_parts * kTileRows);
  Rows part{x, out + first * row_length, row_length, pair_weights, first_row + first};
  part.x.data = x.address(first, 0);
  part.x.rows = end - first;
  return part;
}

void Block::load(const Ledger& ledger, const Rows& rows, double* memory) {
  const size_t n_sources = ledger.sources.size();
  const size_t pitch = rows.pitch();
  rows_ = rows;
  targets_.resize(rows.n_tiles());
  missing_.resize(targets_.size() * n_sources);
  for (size_t i = 0; i < targets_.size(); ++i, memory += ledger.size() * pitch) {
    const size_t first_row = i * kTileRows;
    Tile tile{memory, missing_.data() + i * n_sources, pitch,
              std::min(kTileRows, rows.x.rows - first_row), ledger.game.has_floats};
    ledger.game.tile_kernels.load(rows.x, first_row, ledger.sources.data(), n_sources,
                                  ledger.game.forest.routing, tile);
    targets_[i] = {tile, memory + n_sources * pitch, rows.first_row + first_row, rows.pair_weights};
    std::fill_n(targets_[i].sums, ledger.n_lines() * pitch, 0);
  }
}

// A tile stays in the first-level cache while it passes through a run of pieces, and that run
// stays in the second-level cache while the tiles pass.
void Block::apply(Pieces pieces, bool cached, Workspace& workspace, Run& run, size_t worker) const {
  const bool fetch_ahead = !cached && targets_.size() >= kTilesWorthFetching;
  double cycles = 0;
  for (Pieces current = take_run(pieces); !current.empty();) {
    const Pieces next = take_run(pieces);
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (fetch_ahead) prefetch(next, i, targets_.size());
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

void Block::credit(const Ledger& ledger, bool first) const {
  constexpr size_t kRowsAtOnce = 8;  // one cache line of each sum
  const size_t length = rows_.row_length;
  for (const Target& target : targets_) {
    for (size_t start = 0; start < target.tile.rows; start += kRowsAtOnce) {
      const size_t count = std::min(kRowsAtOnce, target.tile.rows - start);
      double* cells = rows_.out + (target.first_row - rows_.first_row + start) * length;
      if (first) std::fill_n(cells, count * length, 0);
      for (const auto [line, cell, factor] : ledger.credits) {
        const double* sums = target.sums + line * target.tile.pitch + start;
        for (size_t row = 0; row < count; ++row) cells[row * length + cell] += factor * sums[row];
      }
    }
  }
}

}  // namespace pyshap
