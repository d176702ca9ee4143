// The cost model. Its constants are cycles, fitted to `bench/engines.py` on an AVX-512 core.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/tables.hpp"
#include "tree/plan.hpp"

namespace pyshap {

class CostModel {
 public:
  CostModel(const Game& game, Job job)
      : lanes_(game.tile_kernels.lanes),
        narrowness_(8 / static_cast<double>(lanes_)),
        background_rows_(static_cast<double>(game.background.rows)),
        background_tiles_(static_cast<double>(game.background.tiles.size())),
        interactions_(job.interactions) {}

  Cost walked_split(size_t players) const {
    const auto d = static_cast<double>(players);
    if (background_rows_ > 0) {
      const double chunks = std::ceil(background_tiles_ / 2);
      return {100 + 15 * background_tiles_, chunks * (1.5 + narrowness_ + (interactions_ ? d : 0)),
              64 + 16 * background_tiles_};
    }
    const double points = std::ceil(d / 2);
    const double pairs = interactions_ ? d * (0.2 + 0.07 * points) : 0;
    return {150 + 10 * points, (0.4 + 0.3 * points + pairs) * narrowness_, 64 + 80 * points};
  }

  Cost walked_leaf(size_t players, double live) const {
    const double lines = interactions_ ? 1 + 0.7 * static_cast<double>(players) : 1;
    return {0, background_rows_ * live * (4 + 2 * narrowness_) * lines, 0};
  }

  // Of finding one leaf's values for every pattern.
  double leaf_build(size_t players) const {
    const auto d = static_cast<double>(players);
    const double columns = interactions_ ? d + d * d : d;
    return 300 + static_cast<double>(size_t{1} << players) *
                     (1 + (0.04 * d * d + 0.5 * columns) * narrowness_);
  }

  Cost table(size_t bits, size_t slots, size_t conditions, size_t leaves, double building) const {
    const size_t pairs = interactions_ ? slots * (slots - 1) / 2 : 0;
    const auto vectors = static_cast<double>(divide_up(slots, lanes_) + divide_up(pairs, lanes_));
    const auto entries = static_cast<double>(size_t{1} << bits);
    const double bytes = entries * vectors * static_cast<double>(lanes_ * sizeof(double));
    const double index = (0.3 + 0.05 * static_cast<double>(conditions)) * narrowness_;
    const double merging = entries * static_cast<double>(leaves);
    // A larger table misses the caches more often, up to a line for every row.
    const double fetching = std::min(bytes / 16384, 6 * vectors / narrowness_);
    return {
        500 + building + 1.5 * vectors * merging + 0.1 * bytes + background_rows_ * (1.5 + index),
        index + vectors * (0.8 + 1.2 / narrowness_) + fetching, bytes + 256};
  }

 private:
  size_t lanes_;
  double narrowness_;
  double background_rows_;
  double background_tiles_;
  bool interactions_;
};

}  // namespace pyshap
