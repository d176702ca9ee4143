// The game that an explainer plays: a forest, its players, and what an absent player means.
#pragma once

#include <memory>

#include "buffer.hpp"
#include "dispatch.hpp"
#include "forest.hpp"
#include "kernels/tiles.hpp"
#include "kernels/weights.hpp"
#include "parallel.hpp"

namespace pyshap {

// The rows that stand in for absent players, as tiles over all of the game's sources.
struct Background {
  size_t rows = 0;
  std::vector<double> weights;  // sum to 1; padded with zeros to whole tiles
  std::vector<double> margins;  // rows x outputs
  std::vector<Tile> tiles;
  Buffer values;
  std::vector<uint64_t> missing;
};

struct GameOptions {
  const int32_t* players;  // of each column; null: each column is a player
  size_t n_players;
  const Matrix* background;  // null: the path-dependent game
  const double* weights;     // null: equal
  InstructionSet instruction_set;
};

class Game {
 public:
  Game(std::shared_ptr<const Forest> model, const GameOptions& options, Run& run);

  bool is_marginal() const { return background.rows > 0; }

  int32_t player_of(uint32_t column) const {
    return players_.empty() ? static_cast<int32_t>(column) : players_[column];
  }

  int32_t player_of(const Split& split) const { return player_of(split.column); }

  Test test_of(const Split& split) const {
    return {split.threshold, split.set, source_ids_[source_key(split)] & 0x7fffffff,
            split.missing_left};
  }

  uint64_t rows_going_left(const Split& split, const Tile& tile) const {
    const Test test = test_of(split);
    uint64_t left = 0;
    tile_kernels.route(&test, 1, forest.routing, tile, &left);
    return left;
  }

  // The forest with the background's weights as its cover, wherever the background reaches.
  std::shared_ptr<const Forest> covered_by_background(Run& run) const;

  // Copies these background rows into a tile over all the sources.
  void gather_background(std::span<const size_t> rows, const Tile& tile) const;

  // Calls visit(node, rows) for each node that some of the tile's `rows` reach.
  template <typename Visit>
  void follow(const Node* node, const Tile& tile, uint64_t rows, const Visit& visit) const {
    for (; rows != 0; node += node->right) {
      visit(*node, rows);
      if (node->is_leaf()) return;
      const uint64_t left = rows_going_left(node->split, tile);
      follow(node + 1, tile, rows & left, visit);
      rows &= ~left;
    }
  }

  const std::shared_ptr<const Forest> owner;
  const Forest& forest;
  const InstructionSet instruction_set;
  const TileKernels& tile_kernels;
  size_t n_players;
  std::vector<Source> sources;
  bool has_floats = true;  // in its tiles
  Background background;
  std::vector<double> expected;    // the value of the empty coalition, per output
  std::vector<double> magnitudes;  // per output: the sum of each tree's largest leaf
  // Outputs with a constant sum, such as class shares, leave this one as minus the others; or -1.
  ptrdiff_t derived_output = -1;
  ShapleyWeights weights{};

 private:
  static size_t source_key(const Split& split) {
    return size_t{split.column} * 4 + (split.set >= 0 ? 2 : 0) + split.marker_is_missing;
  }

  void copy_players(const GameOptions& options);
  void survey_trees();
  void number_sources();
  void find_derived_output();
  void make_weights();
  void load_background(const Matrix& rows, const double* given_weights, Run& run);
  void add_margins(const Tree& tree, size_t first_tile, size_t end_tile);

  std::vector<int32_t> players_;
  std::vector<uint32_t> source_ids_;
  std::vector<double> weight_table_;
  std::vector<double> log_factorials_;
};

}  // namespace pyshap
