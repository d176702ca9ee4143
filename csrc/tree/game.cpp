#include "tree/game.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "error.hpp"

namespace pyshap {

PYSHAP_DISPATCH(TileKernels, tile_kernels)

namespace {

constexpr uint32_t kUnused = ~uint32_t{0};
constexpr size_t kTilesAtOnce = 8;
constexpr size_t kMaxRoutedWhole = 256;  // nodes

// True of the thresholds of a library that rounds its input to float: the last double to round to
// one float. Comparing rounded values with the rounded threshold then gives the same sides.
bool lies_between_floats(double threshold) {
  if (threshold == HUGE_VAL) return true;
  const auto bits = std::bit_cast<int64_t>(threshold);
  const auto above = std::bit_cast<double>(bits + (bits >> 63 | 1));
  return static_cast<float>(threshold) < static_cast<float>(above);
}

std::vector<double> normalised_weights(const double* given, size_t rows) {
  std::vector<double> weights(round_up(rows, kTileRows));
  double total = 0;
  for (size_t row = 0; row < rows; ++row) {
    total += weights[row] = given ? given[row] : 1;
    require(weights[row] >= 0, "Background weight ", row, " is ", weights[row],
            ". Weights must not be negative or NaN.");
  }
  require(total > 0 && std::isfinite(total), "The background weights sum to ", total,
          ". The sum must be positive and finite.");
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace

Game::Game(std::shared_ptr<const Forest> model, const GameOptions& options, Run& run)
    : owner(std::move(model)),
      forest(*owner),
      instruction_set(options.instruction_set),
      tile_kernels(tile_kernels_for(instruction_set)),
      n_players(options.players ? options.n_players : forest.n_columns),
      expected(forest.base),
      magnitudes(forest.n_outputs) {
  copy_players(options);
  survey_trees();
  number_sources();
  find_derived_output();
  if (options.background) {
    load_background(*options.background, options.weights, run);
    make_weights();
  }
}

void Game::copy_players(const GameOptions& options) {
  if (options.players == nullptr) return;
  require(n_players <= kMaxColumns, "n_players is above the limit of ", kMaxColumns, ".");
  players_.assign(options.players, options.players + forest.n_columns);
  for (const int32_t player : players_) {
    require(player >= 0 && static_cast<size_t>(player) < n_players, "A column belongs to player ",
            player, ", out of range for ", n_players, " players.");
  }
}

// Finds the sources, the magnitudes and the mean by cover. Splits and leaves are listed apart: on a
// large forest, mispredicting each node's kind takes longer than reading the model.
void Game::survey_trees() {
  std::vector<double> reach, largest;
  std::vector<uint32_t> splits, leaves;
  for (const Tree& tree : forest.trees) {
    const Node* nodes = tree.nodes.data();
    const size_t size = tree.nodes.size();
    reach.resize(std::max(reach.size(), size));
    splits.resize(reach.size());
    leaves.resize(reach.size());
    size_t n_splits = 0;
    for (uint32_t i = 0; i < size; ++i) {
      splits[n_splits] = leaves[i - n_splits] = i;
      n_splits += !nodes[i].is_leaf();
    }
    reach[0] = 1;
    for (const uint32_t i : std::span(splits).first(n_splits)) {
      const auto& [split, left_share, right, leaf] = nodes[i];
      const size_t key = source_key(split);
      if (key >= source_ids_.size()) source_ids_.resize(key + 1, kUnused);
      source_ids_[key] = 0;
      has_floats = has_floats && (split.set >= 0 || lies_between_floats(split.threshold));
      reach[i + 1] = reach[i] * left_share;
      reach[i + right] = reach[i] * (1 - left_share);
    }
    largest.assign(forest.leaf_width, 0);
    for (const uint32_t i : std::span(leaves).first(size - n_splits)) {
      const double* values = forest.leaf_values(nodes[i]);
      for (size_t k = 0; k < largest.size(); ++k) {
        expected[tree.first_output + k] += reach[i] * values[k];
        largest[k] = std::max(largest[k], std::abs(values[k]));
      }
    }
    for (size_t k = 0; k < largest.size(); ++k) magnitudes[tree.first_output + k] += largest[k];
  }
}

void Game::number_sources() {
  // In column order, so that a tile reads each row of the input from left to right.
  for (size_t key = 0; key < source_ids_.size(); ++key) {
    if (source_ids_[key] == kUnused) continue;
    source_ids_[key] = static_cast<uint32_t>(sources.size());
    sources.push_back({static_cast<uint32_t>(key / 4), (key & 1) != 0, (key & 2) != 0});
  }
}

void Game::find_derived_output() {
  if (forest.leaf_width < 2 || forest.leaf_width != forest.n_outputs) return;
  // Kernels skip leaves of value 0, so the output with the fewest zeros is the one to spare.
  std::vector<size_t> nonzero(forest.n_outputs);
  std::vector<double> largest(forest.n_outputs);
  double drift = 0;
  for (const Tree& tree : forest.trees) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Node& node : tree.nodes) {
      if (!node.is_leaf()) continue;
      const double* values = forest.leaf_values(node);
      double sum = 0;
      for (size_t k = 0; k < forest.n_outputs; ++k) {
        sum += values[k];
        nonzero[k] += values[k] != 0;
        largest[k] = std::max(largest[k], std::abs(values[k]));
      }
      low = std::min(low, sum);
      high = std::max(high, sum);
    }
    drift = std::max(drift, high - low);
  }
  const ptrdiff_t densest = std::max_element(nonzero.begin(), nonzero.end()) - nonzero.begin();
  const double rounding = 1e-15 * std::accumulate(largest.begin(), largest.end(), 0.0);
  if (std::max(drift, rounding) <= 1e-13 * largest[densest]) derived_output = densest;
}

void Game::make_weights() {
  constexpr ptrdiff_t size = ShapleyWeights::kTabled + 1;
  constexpr ptrdiff_t pitch = ShapleyWeights::kPitch;
  weight_table_.resize(pitch * pitch);
  double* table = &weight_table_[2 * pitch + 2];
  for (ptrdiff_t p = 0; p < size; ++p) {
    double* row = table + p * pitch;
    row[0] = 1 / static_cast<double>(p + 1);
    for (ptrdiff_t q = 1; q < size; ++q) {
      row[q] = row[q - 1] * static_cast<double>(q) / static_cast<double>(p + q + 1);
    }
  }
  log_factorials_.resize(forest.depth + 2);
  long double sum = 0;
  for (size_t n = 2; n < log_factorials_.size(); ++n) {
    log_factorials_[n] = static_cast<double>(sum += std::log(static_cast<long double>(n)));
  }
  weights = {table, log_factorials_.data()};
}

void Game::load_background(const Matrix& rows, const double* given_weights, Run& run) {
  require(rows.rows > 0, "The background has no rows. Give at least one, or no background.");
  const size_t n_tiles = divide_up(rows.rows, kTileRows);
  const size_t n_outputs = forest.n_outputs;
  background.rows = rows.rows;
  background.weights = normalised_weights(given_weights, rows.rows);
  background.values = Buffer(n_tiles * sources.size() * kTileRows);
  background.missing.resize(n_tiles * sources.size());
  background.margins.resize(rows.rows * n_outputs);
  background.tiles.resize(n_tiles);

  const auto levels = static_cast<double>(rows.rows * forest.trees.size() * forest.depth);
  run.for_each(divide_up(n_tiles, kTilesAtOnce), levels * 1e-9, [&](size_t task, size_t worker) {
    const size_t end = std::min(n_tiles, (task + 1) * kTilesAtOnce);
    for (size_t index = task * kTilesAtOnce; index < end; ++index) {
      const size_t first = index * kTileRows;
      Tile& tile =
          background.tiles[index] = {background.values.data() + first * sources.size(),
                                     background.missing.data() + index * sources.size(), kTileRows,
                                     std::min(kTileRows, rows.rows - first), has_floats};
      tile_kernels.load(rows, first, sources.data(), sources.size(), forest.routing, tile);
      for (size_t row = first; row < first + tile.rows; ++row) {
        std::ranges::copy(forest.base, &background.margins[row * n_outputs]);
      }
    }
    for (const Tree& tree : forest.trees) {
      if (tree.nodes.size() > kMaxRoutedWhole) run.poll(worker);
      add_margins(tree, task * kTilesAtOnce, end);
    }
  });
  std::ranges::fill(expected, 0);
  for (size_t i = 0; i < background.margins.size(); ++i) {
    expected[i % n_outputs] += background.weights[i / n_outputs] * background.margins[i];
  }
}

void Game::add_margins(const Tree& tree, size_t first_tile, size_t end_tile) {
  // A tile reaches most splits of a small tree, and they are faster to evaluate in one call.
  const bool whole = tree.nodes.size() <= kMaxRoutedWhole;
  Test tests[kMaxRoutedWhole / 2];
  size_t n_tests = 0;
  for (const Node& node : tree.nodes.first(whole ? tree.nodes.size() : 0)) {
    if (!node.is_leaf()) tests[n_tests++] = test_of(node.split);
  }
  const size_t n_outputs = forest.n_outputs;
  for (size_t index = first_tile; index < end_tile; ++index) {
    const Tile& tile = background.tiles[index];
    double* margins = &background.margins[index * kTileRows * n_outputs + tree.first_output];
    const auto add = [&](const Node& node, uint64_t rows) {
      for (size_t k = 0; node.is_leaf() && k < forest.leaf_width; ++k) {
        const double value = forest.leaf_values(node)[k];
        for (uint64_t lanes = rows; lanes != 0; lanes &= lanes - 1) {
          margins[std::countr_zero(lanes) * n_outputs + k] += value;
        }
      }
    };
    if (!whole) {
      follow(tree.nodes.data(), tile, tile.all_rows(), add);
      continue;
    }
    uint64_t left[kMaxRoutedWhole / 2];
    uint64_t reaching[kMaxRoutedWhole];
    tile_kernels.route(tests, n_tests, forest.routing, tile, left);
    reaching[0] = tile.all_rows();
    for (size_t i = 0, test = 0; i < tree.nodes.size(); ++i) {
      const Node& node = tree.nodes[i];
      add(node, reaching[i]);
      if (node.is_leaf()) continue;
      reaching[i + 1] = reaching[i] & left[test];
      reaching[i + node.right] = reaching[i] & ~left[test++];
    }
  }
}

std::shared_ptr<const Forest> Game::covered_by_background(Run& run) const {
  std::vector<std::vector<double>> covers(forest.trees.size());
  const auto levels = static_cast<double>(background.rows * covers.size() * forest.depth);
  run.for_each(covers.size(), levels * 1e-9, [&](size_t tree, size_t) {
    const std::span<const Node> nodes = forest.trees[tree].nodes;
    covers[tree].resize(nodes.size());
    const double* shares = background.weights.data();
    for (const Tile& tile : background.tiles) {
      follow(nodes.data(), tile, tile.all_rows(), [&](const Node& node, uint64_t rows) {
        double& cover = covers[tree][&node - nodes.data()];
        for (; rows != 0; rows &= rows - 1) cover += shares[std::countr_zero(rows)];
      });
      shares += kTileRows;
    }
  });
  return std::make_shared<const Forest>(forest, covers);
}

void Game::gather_background(std::span<const size_t> rows, const Tile& tile) const {
  for (size_t s = 0; s < sources.size(); ++s) {
    const size_t size = sources[s].categorical || has_floats ? sizeof(float) : sizeof(double);
    tile.missing[s] = 0;
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      const Tile& from = background.tiles[rows[lane] / kTileRows];
      const size_t from_lane = rows[lane] % kTileRows;
      std::memcpy(reinterpret_cast<char*>(tile.values + s * tile.pitch) + lane * size,
                  reinterpret_cast<const char*>(from.values + s * from.pitch) + from_lane * size,
                  size);
      tile.missing[s] |= (from.missing[s] >> from_lane & 1) << lane;
    }
  }
}

}  // namespace pyshap
