#include "tree/batch.hpp"

#include <algorithm>
#include <utility>

namespace pyshap {
namespace {

// A batch closes once its sums and sources have this many lines, of 512 bytes in each tile.
constexpr size_t kMaxLines = 16384;
constexpr size_t kMaxBlockTiles = 16;
constexpr size_t kBlockBytes = size_t{32} << 20;  // over all threads
constexpr double kCyclesBetweenPolls = 3e6;
constexpr double kCyclesPerGroup = 5e5;
// With fewer tiles, threads share out the pieces instead of the rows.
constexpr size_t kFewTiles = 4;
constexpr size_t kMaxGroups = 32;

// Numbers distinct keys in the order of their arrival. Every column of every table asks, so it
// is an open hash table.
class Numbering {
 public:
  size_t size() const { return keys_.size(); }

  uint32_t number(Effect key) {
    if (2 * keys_.size() >= slots_.size()) grow();
    uint32_t& slot = find(key);
    if (slot == 0) {
      keys_.push_back(key);
      slot = static_cast<uint32_t>(keys_.size());
    }
    return slot - 1;
  }

  const std::vector<Effect>& keys() const { return keys_; }

 private:
  uint32_t& find(Effect key) {
    const uint64_t mixed = key.player * 0x9e3779b97f4a7c15 + key.other * 0xc2b2ae3d27d4eb4f +
                           key.output * 0x165667b19e3779f9;
    for (size_t at = mixed >> 32;; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0 || keys_[slot - 1] == key) return slot;
    }
  }

  void grow() {
    slots_.assign(std::max<size_t>(1024, 4 * slots_.size()), 0);
    for (uint32_t i = 0; i < keys_.size(); ++i) find(keys_[i]) = i + 1;
  }

  std::vector<uint32_t> slots_;  // a key's number plus one
  std::vector<Effect> keys_;
};

using Pieces = std::span<const std::unique_ptr<Piece>>;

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

// Consecutive tiles of rows with their sums: one thread's work at a time.
class Batch::Block {
 public:
  void load(const Batch& batch, const Matrix& x, size_t first_row, size_t rows,
            const PairWeights* pair_weights) {
    const size_t n_sources = batch.sources_.size();
    const size_t pitch = x.rows <= kNarrowPitch ? kNarrowPitch : kTileRows;
    const size_t tile_length = (n_sources + batch.n_lines_) * pitch;
    targets_.resize(divide_up(rows, kTileRows));
    missing_.resize(targets_.size() * n_sources);
    double* memory = memory_.at_least(targets_.size() * tile_length);
    for (size_t i = 0; i < targets_.size(); ++i, memory += tile_length) {
      const Tile tile{memory, missing_.data() + i * n_sources, pitch,
                      std::min(kTileRows, rows - i * kTileRows)};
      targets_[i] = {tile, memory + n_sources * pitch, first_row + i * kTileRows, pair_weights};
      batch.game_.tile_kernels.load(x, targets_[i].first_row, batch.sources_.data(), n_sources,
                                    batch.game_.forest.routing, tile);
      std::fill_n(targets_[i].sums, batch.n_lines_ * pitch, 0);
    }
  }

  // A tile stays in the first-level cache while it passes through a run of pieces, and that run
  // stays in the second-level cache while the tiles pass.
  void apply(Pieces pieces, Run& run, size_t worker) {
    double cycles = 0;
    for (Pieces current = take_run(pieces); !current.empty();) {
      const Pieces next = take_run(pieces);
      for (size_t i = 0; i < targets_.size(); ++i) {
        if (targets_.size() > 1) prefetch(next, i, targets_.size());
        for (const std::unique_ptr<Piece>& piece : current) {
          piece->apply(targets_[i], workspace_);
          cycles += piece->cost.per_row * static_cast<double>(targets_[i].tile.pitch);
          if (cycles > kCyclesBetweenPolls) run.poll(worker), cycles = 0;
        }
      }
      current = next;
    }
  }

  void credit(const Batch& batch, Output out, bool clear) const {
    constexpr size_t kRowsAtOnce = 8;  // one cache line of each sum
    for (const Target& target : targets_) {
      for (size_t first = 0; first < target.tile.rows; first += kRowsAtOnce) {
        const size_t rows = std::min(kRowsAtOnce, target.tile.rows - first);
        double* cells = out.data + (target.first_row + first) * out.row_length;
        if (clear) std::fill_n(cells, rows * out.row_length, 0);
        for (const auto [line, cell, factor] : batch.credits_) {
          const double* sums = target.sums + line * target.tile.pitch + first;
          for (size_t row = 0; row < rows; ++row)
            cells[row * out.row_length + cell] += factor * sums[row];
        }
      }
    }
  }

 private:
  std::vector<Target> targets_;
  std::vector<uint64_t> missing_;
  Buffer memory_;
  Workspace workspace_;
};

Batch::Batch(const Game& game, Job job, std::span<std::unique_ptr<Piece>>& pieces) : game_(game) {
  Numbering lines;
  std::vector<uint32_t> source_numbers(game.sources.size());
  size_t n_sources = 0;
  for (; !pieces.empty() && lines.size() + n_sources < kMaxLines; pieces = pieces.subspan(1)) {
    Piece& piece = *pieces_.emplace_back(std::move(pieces.front()));
    piece.lines.reserve(piece.effects.size());
    for (const auto [a, b, output] : std::vector(std::move(piece.effects))) {
      piece.lines.push_back(lines.number({std::min(a, b), std::max(a, b), output}));
    }
    for (const Test& test : piece.tests)
      n_sources += std::exchange(source_numbers[test.source], 1) == 0;
    cycles_per_row_ += piece.cost.per_row;
  }
  for (size_t source = 0; source < source_numbers.size(); ++source) {
    if (source_numbers[source] == 0) continue;
    source_numbers[source] = static_cast<uint32_t>(sources_.size());
    sources_.push_back(game.sources[source]);
  }
  for (const std::unique_ptr<Piece>& piece : pieces_) {
    for (Test& test : piece->tests) test.source = source_numbers[test.source] & 0x7fffffff;
  }
  n_lines_ = lines.size();
  for (uint32_t line = 0; line < n_lines_; ++line) add_credits(job, lines.keys()[line], line);
  std::ranges::stable_sort(credits_, {}, &Credit::cell);
  cycles_per_row_ += static_cast<double>(2 * (sources_.size() + credits_.size()));
}

void Batch::add_credits(Job job, Effect effect, uint32_t line) {
  if (effect.player == Effect::kPadding) return;
  const auto add = [&](size_t i, size_t j, double factor) {
    const size_t first = (job.interactions ? i * game_.n_players + j : i) * game_.forest.n_outputs;
    credits_.push_back({line, first + effect.output, factor});
    if (game_.derived_output >= 0)
      credits_.push_back({line, first + game_.derived_output, -factor});
  };
  const auto [i, j, output] = effect;
  if (i == j) return add(i, i, 1);
  // Each of the two gets half, out of its main effect on the diagonal.
  add(i, j, 0.5);
  add(j, i, 0.5);
  add(i, i, -0.5);
  add(j, j, -0.5);
}

void Batch::apply(const Matrix& x, Output out, bool clear, const PairWeights* pair_weights,
                  Run& run) const {
  // The groups decide the order of summation, so they must not depend on the threads.
  const size_t n_tiles = divide_up(x.rows, kTileRows);
  const double cycles = cycles_per_row_ * static_cast<double>(std::max(x.rows, kNarrowPitch));
  const size_t tile_bytes = (1 + sources_.size() + n_lines_) * kTileRows * sizeof(double);
  const size_t n_groups =
      std::min({kMaxGroups, pieces_.size(), kBlockBytes / (n_tiles * tile_bytes),
                static_cast<size_t>(std::min(cycles / kCyclesPerGroup, 1e9))});
  if (n_tiles <= kFewTiles && n_groups > 1) {
    apply_by_pieces(x, out, clear, pair_weights, n_groups, run);
  } else {
    apply_by_rows(x, out, clear, pair_weights, run);
  }
}

void Batch::apply_by_rows(const Matrix& x, Output out, bool clear, const PairWeights* weights,
                          Run& run) const {
  const size_t n_tiles = divide_up(x.rows, kTileRows);
  const size_t tile_bytes = (1 + sources_.size() + n_lines_) * kTileRows * sizeof(double);
  const size_t threads = std::min(run.threads(), n_tiles);
  const size_t block_tiles =
      std::clamp<size_t>(kBlockBytes / threads / tile_bytes, 1, kMaxBlockTiles);
  // Equal blocks, as many for each thread.
  const size_t n_blocks = std::min(n_tiles, round_up(divide_up(n_tiles, block_tiles), threads));
  std::vector<Block> blocks(threads);
  const double cycles = cycles_per_row_ * static_cast<double>(x.rows);
  run.for_each(n_blocks, cycles * kSecondsPerCycle, [&](size_t index, size_t worker) {
    const size_t first_row = index * n_tiles / n_blocks * kTileRows;
    const size_t end_row = std::min(x.rows, (index + 1) * n_tiles / n_blocks * kTileRows);
    Block& block = blocks[worker];
    block.load(*this, x, first_row, end_row - first_row, weights);
    block.apply(pieces_, run, worker);
    block.credit(*this, out, clear);
  });
}

void Batch::apply_by_pieces(const Matrix& x, Output out, bool clear, const PairWeights* weights,
                            size_t n_groups, Run& run) const {
  std::vector<Block> blocks(n_groups);
  const double seconds = static_cast<double>(n_groups) * kCyclesPerGroup * kSecondsPerCycle;
  run.for_each(n_groups, seconds, [&](size_t group, size_t worker) {
    const size_t first = group * pieces_.size() / n_groups;
    const size_t end = (group + 1) * pieces_.size() / n_groups;
    blocks[group].load(*this, x, 0, x.rows, weights);
    blocks[group].apply(std::span(pieces_).subspan(first, end - first), run, worker);
  });
  for (const Block& block : blocks) block.credit(*this, out, std::exchange(clear, false));
}

std::vector<Batch> build_batches(const Game& game, Job job, std::span<const PlannedPiece> planned,
                                 Arena& arena, Run& run) {
  double cycles = 0;
  for (const PlannedPiece& piece : planned) cycles += piece.cost.build;
  std::vector<std::unique_ptr<Piece>> pieces(planned.size());
  std::vector<Workspace> workspaces(run.threads());
  run.for_each(pieces.size(), cycles * kSecondsPerCycle, [&](size_t i, size_t worker) {
    pieces[i] = planned[i].tables ? build_tables(game, job, planned[i], arena, workspaces[worker])
                                  : build_walk(game, job, planned[i], arena);
    pieces[i]->cost = planned[i].cost;
  });
  std::vector<Batch> batches;
  std::span rest(pieces);
  do {
    batches.emplace_back(game, job, rest);
  } while (!rest.empty());
  return batches;
}

}  // namespace pyshap
