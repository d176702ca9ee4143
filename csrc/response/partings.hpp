// Where the ways of one explained row and of each row of a tile part, in every tree.
#pragma once

#include <array>

#include "tree/game.hpp"

namespace pyshap {

// The nodes that a pair reaches once `player` has joined, until another player joins. Each tree
// starts with a branch of no player. A branch comes before those inside it.
struct Branch {
  int32_t player;  // -1 at the start of a tree
  uint32_t outer;  // the branch that it leaves
  const Node* leaf;
};

// One thread's. It walks each tree once for all the partners, which are bits.
class Partings {
 public:
  explicit Partings(const Game& game);

  void set_row(const Matrix& x, size_t row);

  // Finds the branches of the tile's rows that are in `partners`.
  void find(const Tile& tile, uint64_t partners);

  std::span<const Branch> of(size_t lane) const { return branches_[lane]; }

 private:
  // The partners for which a player has joined, or stayed out, at a split above.
  struct Settled {
    uint64_t joined;
    uint64_t absent;
  };

  void visit(const Node* node, uint64_t partners);
  void open(uint64_t partners, int32_t player);

  const Game& game_;
  const Matrix* x_ = nullptr;
  size_t row_ = 0;
  const Tile* tile_ = nullptr;
  std::vector<Settled> settled_;
  std::array<std::vector<Branch>, kTileRows> branches_;
  std::array<uint32_t, kTileRows> current_{};
};

}  // namespace pyshap
