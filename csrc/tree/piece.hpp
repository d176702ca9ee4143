// A part of the forest, made ready for one engine.
#pragma once

#include <memory>

#include "buffer.hpp"
#include "kernels/tables.hpp"
#include "tree/effects.hpp"
#include "tree/plan.hpp"

namespace pyshap {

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

  // For each test, the rows that go left; as many spare words follow.
  uint64_t* route(const Game& game, const Tile& tile, Workspace& workspace) const {
    if (workspace.routes.size() < 2 * tests.size()) workspace.routes.resize(2 * tests.size());
    game.tile_kernels.route(tests.data(), tests.size(), game.forest.routing, tile,
                            workspace.routes.data());
    return workspace.routes.data();
  }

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
                                  Arena& arena, Workspace& workspace);

std::unique_ptr<Piece> build_row_walk(const Game& game, const PlannedPiece& planned);

}  // namespace pyshap
