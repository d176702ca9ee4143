// The cost model. Its constants are cycles, fitted to `bench/engines.py` on AVX2 and AVX-512.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/tables.hpp"
#include "kernels/walk.hpp"
#include "tree/plan.hpp"

namespace pyshap {

class CostModel {
 public:
  CostModel(const Game& game, Job job, Usage usage)
      : lanes_(game.tile_kernels.lanes),
        narrowness_(8 / static_cast<double>(lanes_)),
        background_rows_(static_cast<double>(game.background.rows)),
        background_tiles_(static_cast<double>(game.background.tiles.size())),
        cycles_per_byte_(usage.kept ? 0.7 : 0.3),
        interactions_(job.interactions),
        one_row_(job.one_row) {}

  // `players` are on the path down to the split, and `most_players` on the longest path below it.
  Cost walked_split(size_t players, size_t most_players) const {
    const auto d = static_cast<double>(players);
    if (background_rows_ > 0) {
      const double chunks = std::ceil(background_tiles_ / 2);
      return {200 + 15 * background_tiles_, chunks * (1.5 + narrowness_ + (interactions_ ? d : 0)),
              64 + 16 * background_tiles_};
    }
    if (one_row_)
      return {300, 6 + 9 * static_cast<double>(row_vectors(most_players)), kRowSplitBytes};
    // A walk has one rule, for its longest path, which may lie beside this split.
    const double points = static_cast<double>(most_players) / 2 + 0.75;
    const double pairs = interactions_ ? d * (0.3 + 0.1 * points) : 0;
    return {250 + 15 * points, (0.8 + 0.45 * points + pairs) * narrowness_,
            64 + 64 * std::min(points, double{kMaxPointsAtOnce})};
  }

  // The vectors that the rule of a single row's walk fills.
  size_t row_vectors(size_t most_players) const { return divide_up(most_players, 2 * lanes_); }

  // A walk is closed at this size. That of a single row stays in the first-level cache.
  double walk_bytes() const { return one_row_ ? 256 * kRowSplitBytes : kPieceBytes; }

  Cost walked_leaf(size_t players, double live) const {
    const double lines = interactions_ ? 1 + 0.7 * static_cast<double>(players) : 1;
    return {0, background_rows_ * live * (11 + 2 * narrowness_) * lines, 0};
  }

  // Of finding one leaf's values for every pattern.
  double leaf_build(size_t players) const {
    const auto d = static_cast<double>(players);
    const double columns = interactions_ ? d + d * d : d;
    const double per_pattern = 2 + (0.05 * d * d + 0.6 * columns) * narrowness_;
    return 700 + static_cast<double>(size_t{1} << players) * per_pattern;
  }

  static double oblivious_build(size_t depth) { return 1000 + 25 * std::pow(3, depth); }

  // What a walk pays once, however few splits it has.
  Cost walk_start() const { return one_row_ ? Cost{} : Cost{3000, 8 * narrowness_, 0}; }

  Cost table(size_t bits, size_t slots, size_t conditions, size_t leaves, double building) const {
    const size_t pairs = interactions_ ? slots * (slots - 1) / 2 : 0;
    const auto vectors = static_cast<double>(divide_up(slots, lanes_) + divide_up(pairs, lanes_));
    const auto entries = static_cast<double>(size_t{1} << bits);
    const double bytes = entries * vectors * static_cast<double>(lanes_ * sizeof(double));
    const double index = (0.6 + 0.06 * static_cast<double>(conditions)) * narrowness_;
    const double merging = 1.5 * vectors * entries * static_cast<double>(leaves);
    // A larger table misses the caches more often, though rows crowd into a few of its entries.
    const double fetching = std::min(std::sqrt(bytes / 12000), 4 * vectors / narrowness_);
    const double in_tile = index + vectors * (0.7 + 0.8 / narrowness_) +
                           0.17 * static_cast<double>(slots + pairs) * narrowness_ + fetching;
    const double alone = 70 + static_cast<double>(7 * conditions + 2 * slots);
    return {800 + building + merging + cycles_per_byte_ * bytes + background_rows_ * (2 + index),
            one_row_ ? alone : in_tile, bytes + 256};
  }

 private:
  static constexpr double kRowSplitBytes = 56;

  size_t lanes_;
  double narrowness_;
  double background_rows_;
  double background_tiles_;
  double cycles_per_byte_;
  bool interactions_;
  bool one_row_;
};

}  // namespace pyshap
