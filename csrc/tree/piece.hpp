// A part of the forest, made ready for one engine.
#pragma once

#include <memory>

#include "buffer.hpp"
#include "kernels/tables.hpp"
#include "tree/plan.hpp"

namespace pyshap {

// What a line of the sums holds: a player's value, or the whole interaction of two, on an output.
struct Effect {
  static constexpr int32_t kPadding = -1;  // as a player: a line that nobody reads

  int32_t player;
  int32_t other;  // `player` again for a value
  int32_t output;

  bool operator==(const Effect&) const = default;
};

// A thread's working memory while it applies pieces.
struct Workspace {
  std::vector<uint64_t> routes;
  Buffer scratch;
  std::vector<double> pair_weights;

  // A single row's lookups wait here; add_lookups comes after its last piece.
  void add_lookups(double* sums) {
    if (!lookups.empty()) lookup_kernels->add_lookups(lookups.data(), lookups.size(), sums);
    lookups.clear();
  }
  std::vector<Lookup> lookups;
  const TableKernels* lookup_kernels = nullptr;
};

// Gives each pair of an explained row and a background row a weight of its own.
class PairWeights {
 public:
  virtual ~PairWeights() = default;
  virtual void fill(size_t row, size_t first_partner, size_t count, double* weights) const = 0;
};

// The rows that a piece is applied to.
struct Target {
  bool is_single_row() const { return tile.rows == 1 && tile.pitch == kNarrowPitch; }

  Tile tile;
  double* sums;
  size_t first_row;
  const PairWeights* pair_weights;  // for walks over pairs only; usually null
};

class Piece {
 public:
  virtual ~Piece() = default;
  virtual void apply(const Target& target, Workspace& workspace) const = 0;

  // A piece is built on the game's sources, with a list of effects. Its ledger then renumbers the
  // tests' sources, and replaces the effects by lines of the sums.
  std::vector<Test> tests;
  std::vector<Effect> effects;
  std::vector<uint32_t> lines;
  Cost cost;
  std::span<const double> memory;  // worth fetching before a block of rows comes
};

std::unique_ptr<Piece> build_tables(const Game& game, Job job, const PlannedPiece& planned,
                                    Arena& arena, Workspace& workspace);

std::unique_ptr<Piece> build_walk(const Game& game, Job job, const PlannedPiece& planned,
                                  Arena& arena);

}  // namespace pyshap
