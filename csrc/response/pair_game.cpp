#include "response/pair_game.hpp"

#include <algorithm>

#include "error.hpp"

namespace pyshap {

PYSHAP_DISPATCH(OrderKernels, order_kernels)

namespace {

constexpr size_t kMaxPairPlayers = 32000;  // steps are 16-bit numbers

}  // namespace

PairGame::PairGame(const Game& game)
    : forest_(game.forest),
      kernels_(order_kernels_for(game.instruction_set)),
      numbers_(game.n_players),
      levels_(2 * kOrders * (forest_.depth + 2) / 4) {
  for (const Source& source : game.sources) used_players_.push_back(game.player_of(source.column));
  std::ranges::sort(used_players_);
  used_players_.erase(std::unique(used_players_.begin(), used_players_.end()), used_players_.end());
  places_.resize(game.n_players);
  for (uint32_t place = 0; place < used_players_.size(); ++place)
    places_[used_players_[place]] = place;
}

uint16_t PairGame::number_of(int32_t player) {
  if (numbers_[player] == 0) {
    require(players_.size() < kMaxPairPlayers, "This scale is limited to ", kMaxPairPlayers,
            " features that matter for one row. Explain the raw output, or group the features.");
    players_.push_back(player);
    first_root_.push_back(0);
    numbers_[player] = static_cast<uint16_t>(players_.size());
  }
  return numbers_[player] - 1;
}

void PairGame::set_pair(std::span<const Branch> branches, const double* row_margins,
                        const double* partner_margins) {
  row_margins_ = row_margins;
  partner_margins_ = partner_margins;
  for (const int32_t player : players_) numbers_[player] = 0;
  players_.clear();
  first_root_.clear();
  const size_t width = forest_.leaf_width;
  forks_.resize(branches.size() - forest_.trees.size());
  jumps_.resize(forks_.size() * width);
  branch_levels_.resize(branches.size());

  size_t n_trees = 0;
  for (size_t b = 0; b < branches.size(); ++b) {
    const Branch& branch = branches[b];
    if (branch.player < 0) {
      branch_levels_[b] = 0;
      ++n_trees;
      continue;
    }
    const size_t index = b - n_trees;
    const uint16_t level = branch_levels_[branch.outer];
    branch_levels_[b] = level + 1;
    const auto output = static_cast<uint32_t>(forest_.trees[n_trees - 1].first_output);
    Fork& fork = forks_[index];
    fork = {number_of(branch.player), level, branches[b - 1].player < 0, true, output};
    const double* joined = forest_.leaf_values(*branch.leaf);
    const double* absent = forest_.leaf_values(*branches[branch.outer].leaf);
    double* jumps = &jumps_[index * width];
    for (size_t k = 0; k < width; ++k) jumps[k] = joined[k] - absent[k];
    if (!fork.starts_tree) continue;
    // A tree's first fork counts in every order, so it pays to let one jump for all that are alike.
    uint32_t& first = first_root_[fork.player];
    if (first > 0 && forks_[first - 1].output == output) {
      for (size_t k = 0; k < width; ++k) jumps_[(first - 1) * width + k] += jumps[k];
      fork.jumps = false;
    } else {
      first = static_cast<uint32_t>(index + 1);
    }
  }
}

bool PairGame::is_cheap_to_enumerate() const {
  // In evaluations of the response, a draw costs about this, and a pair may need several.
  const size_t sampled = forks_.size() + kOrders * n_players();
  return n_players() <= 8 ||
         (n_players() <= kMaxEnumerated && (size_t{1} << n_players()) <= 4 * sampled);
}

// A fork counts in the coalitions that hold the players `in` and none of `out`. By inclusion and
// exclusion that is a few terms that each count in all supersets of one coalition.
void PairGame::margins_of_coalitions() {
  const size_t n_outputs = forest_.n_outputs;
  const size_t width = forest_.leaf_width;
  margins_.assign(n_outputs << n_players(), 0);
  std::copy_n(partner_margins_, n_outputs, margins_.begin());
  struct {
    uint32_t in, out;
  } levels[kMaxEnumerated + 1]{};
  for (size_t f = 0; f < forks_.size(); ++f) {
    const Fork& fork = forks_[f];
    if (fork.starts_tree) levels[0] = {};
    const uint32_t player = 1U << fork.player;
    const auto [in, out] = levels[fork.level];
    levels[fork.level + 1] = {in | player, out};
    levels[fork.level].out |= player;
    if (!fork.jumps) continue;
    uint32_t subset = 0;
    do {
      const double sign = __builtin_parity(subset) ? -1 : 1;
      double* term = &margins_[(in | player | subset) * n_outputs + fork.output];
      for (size_t k = 0; k < width; ++k) term[k] += sign * jumps_[f * width + k];
      subset = (subset - out) & out;
    } while (subset != 0);
  }
  for (size_t half = n_outputs; half < margins_.size(); half *= 2) {
    for (size_t first = 0; first < margins_.size(); first += 2 * half) {
      for (size_t i = first; i < first + half; ++i) margins_[i + half] += margins_[i];
    }
  }
}

void PairGame::enumerate(const Response& response, double* values) {
  margins_of_coalitions();
  const size_t n_margins = forest_.n_outputs;
  const size_t n_outputs = response.n_outputs();
  const auto p = static_cast<ptrdiff_t>(n_players());
  const size_t n_coalitions = size_t{1} << p;
  responses_.resize(margins_.size());
  response(margins_.data(), n_coalitions, responses_.data());

  double by_size[kMaxEnumerated + 1] = {1 / static_cast<double>(std::max<ptrdiff_t>(p, 1))};
  for (ptrdiff_t size = 1; size < p; ++size) {
    by_size[size] = by_size[size - 1] * static_cast<double>(size) / static_cast<double>(p - size);
  }
  sizes_.resize(n_coalitions);
  for (size_t s = 1; s < n_coalitions; ++s) sizes_[s] = static_cast<uint8_t>(sizes_[s / 2] + s % 2);
  for (ptrdiff_t j = 0; j < p; ++j) {
    const size_t bit = size_t{1} << j;
    for (size_t k = 0; k < n_outputs; ++k) {
      double sum = 0;
      for (size_t s = 0; s < n_coalitions; s = ((s | bit) + 1) & ~bit) {
        sum += by_size[sizes_[s]] *
               (responses_[(s | bit) * n_margins + k] - responses_[s * n_margins + k]);
      }
      values[places_[players_[j]] * n_outputs + k] += sum;
    }
  }
}

void PairGame::draw(const Response& response, Random& random, Moments moments) {
  const size_t p = n_players();
  const size_t n_margins = forest_.n_outputs;
  const size_t n_outputs = response.n_outputs();
  orders_.resize(kSamplesPerDraw * p);
  auto* steps = reinterpret_cast<int16_t*>(steps_.at_least(kOrders * p / 4));
  for (size_t sample = 0; sample < kSamplesPerDraw; ++sample) {
    uint16_t* order = &orders_[sample * p];
    for (size_t i = 0; i < p; ++i) {
      const size_t other = (random() >> 32) * (i + 1) >> 32;
      order[i] = order[other];
      order[other] = static_cast<uint16_t>(i);
    }
    for (size_t i = 0; i < p; ++i) {
      steps[order[i] * kOrders + 2 * sample] = static_cast<int16_t>(i + 1);
      steps[order[i] * kOrders + 2 * sample + 1] = static_cast<int16_t>(p - i);
    }
  }
  const size_t pitch = (p + 2) * n_margins;
  margins_.assign(kOrders * pitch, 0);
  kernels_.add_changes({forks_.data(), forks_.size(), jumps_.data(), forest_.leaf_width}, steps, p,
                       n_margins, reinterpret_cast<int16_t*>(levels_.data()), margins_.data());

  responses_.resize(2 * pitch);
  double* forward = responses_.data();
  double* backward = forward + pitch;
  for (double* along : {forward, backward}) {
    response(partner_margins_, along);
    response(row_margins_, along + p * n_margins);
  }
  for (size_t sample = 0; sample < kSamplesPerDraw; ++sample) {
    for (size_t reversed = 0; reversed < 2; ++reversed) {
      double* margins = &margins_[(2 * sample + reversed) * pitch];
      std::copy_n(partner_margins_, n_margins, margins);
      for (size_t i = n_margins; i < p * n_margins; ++i) margins[i] += margins[i - n_margins];
      response(margins + n_margins, p - 1, forward + reversed * pitch + n_margins);
    }
    for (size_t i = 0; i < p; ++i) {
      const size_t cell = places_[players_[orders_[sample * p + i]]] * n_outputs;
      const double* before = forward + i * n_margins;
      const double* before_reversed = backward + (p - 1 - i) * n_margins;
      for (size_t k = 0; k < n_outputs; ++k) {
        const double gain = 0.5 * ((before[n_margins + k] - before[k]) +
                                   (before_reversed[n_margins + k] - before_reversed[k]));
        moments.sums[cell + k] += gain;
        moments.squares[cell + k] += gain * gain;
      }
    }
  }
}

}  // namespace pyshap
