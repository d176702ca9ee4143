#include "response/pair_game.hpp"

#include <algorithm>
#include <bit>

#include "error.hpp"
#include "predict.hpp"

namespace pyshap {

PYSHAP_DISPATCH(OrderKernels, order_kernels)

namespace {

constexpr size_t kMaxPairPlayers = 32000;  // steps are 16-bit numbers

}  // namespace

PairGame::PairGame(const Game& game)
    : game_(game),
      forest_(game.forest),
      kernels_(order_kernels_for(game.instruction_set)),
      row_(game.sources.size()),
      partner_(game.sources.size()),
      row_margins_(forest_.n_outputs),
      sides_(game.n_players),
      numbers_(game.n_players),
      levels_(2 * kOrders * (forest_.depth + 2)) {}

void PairGame::set_row(const Matrix& x, size_t row) {
  for (size_t s = 0; s < row_.size(); ++s) {
    const double value = x.at(row, game_.sources[s].column);
    row_[s] = forest_.routing.is_missing(value, game_.sources[s].marker_is_missing) ? NAN : value;
  }
  predict_row(forest_, x, row, row_margins_.data());
}

void PairGame::set_partner(size_t partner) {
  game_.read_background_row(partner, partner_.data());
  partner_margins_ = &game_.background.margins[partner * forest_.n_outputs];
  for (const int32_t player : players_) numbers_[player] = 0;
  players_.clear();
  forks_.clear();
  jumps_.clear();
  for (const Tree& tree : forest_.trees) {
    starts_tree_ = true;
    reduce(tree.nodes.data(), 0, tree);
  }
}

// Returns the leaf that is reached if no more players join.
const Node* PairGame::reduce(const Node* node, uint16_t level, const Tree& tree) {
  while (!node->is_leaf()) {
    const size_t source = game_.test_of(node->split).source;
    Split split = node->split;
    split.marker_is_missing = false;  // both rows have NaN in place of a marker
    const auto child = [&](double x) {
      return node + (forest_.routing.goes_left(split, x) ? 1 : node->right);
    };
    const Node* row_child = child(row_[source]);
    const Node* partner_child = child(partner_[source]);
    const int32_t player = game_.player_of(node->split);
    Side& side = sides_[player];
    if ((row_child == partner_child) | (side != Side::open)) {
      node = side == Side::row ? row_child : partner_child;
      continue;
    }
    if (numbers_[player] == 0) {
      require(players_.size() < kMaxPairPlayers, "This scale is limited to ", kMaxPairPlayers,
              " features that matter for one row. Explain the raw output, or group the features.");
      players_.push_back(player);
      numbers_[player] = static_cast<uint16_t>(players_.size());
    }
    const size_t jump = jumps_.size();
    forks_.push_back({static_cast<uint16_t>(numbers_[player] - 1), level, starts_tree_,
                      static_cast<uint32_t>(tree.first_output)});
    starts_tree_ = false;
    for (size_t k = 0; k < forest_.leaf_width; ++k) jumps_.push_back(0);
    side = Side::row;
    const double* joined = forest_.leaf_values(*reduce(row_child, level + 1, tree));
    side = Side::partner;
    node = reduce(partner_child, level, tree);
    side = Side::open;
    const double* absent = forest_.leaf_values(*node);
    for (size_t k = 0; k < forest_.leaf_width; ++k) jumps_[jump + k] = joined[k] - absent[k];
  }
  return node;
}

bool PairGame::is_cheap_to_enumerate() const {
  // In evaluations of the response, a draw costs about this; most pairs get about two draws.
  const size_t sampled = forks_.size() + kOrders * n_players();
  return n_players() <= 8 ||
         (n_players() <= kMaxEnumerated && (size_t{1} << n_players()) <= 2 * sampled);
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
  for (size_t s = 0; s < n_coalitions; ++s)
    response(&margins_[s * n_margins], &responses_[s * n_margins]);

  double by_size[kMaxEnumerated + 1] = {1 / static_cast<double>(std::max<ptrdiff_t>(p, 1))};
  for (ptrdiff_t size = 1; size < p; ++size) {
    by_size[size] = by_size[size - 1] * static_cast<double>(size) / static_cast<double>(p - size);
  }
  std::vector<double>& weights = margins_;  // of each coalition, for a player that joins it
  for (size_t s = 0; s < n_coalitions; ++s) weights[s] = by_size[std::popcount(s)];
  for (ptrdiff_t j = 0; j < p; ++j) {
    const size_t bit = size_t{1} << j;
    for (size_t k = 0; k < n_outputs; ++k) {
      double sum = 0;
      for (size_t s = 0; s < n_coalitions; s = ((s | bit) + 1) & ~bit) {
        sum += weights[s] * (responses_[(s | bit) * n_margins + k] - responses_[s * n_margins + k]);
      }
      values[players_[j] * n_outputs + k] += sum;
    }
  }
}

void PairGame::draw(const Response& response, std::mt19937_64& random, Moments moments) {
  const size_t p = n_players();
  const size_t n_margins = forest_.n_outputs;
  const size_t n_outputs = response.n_outputs();
  orders_.resize(kSamplesPerDraw * p);
  steps_.resize(kOrders * p);
  for (size_t sample = 0; sample < kSamplesPerDraw; ++sample) {
    uint16_t* order = &orders_[sample * p];
    // By hand, since std::shuffle differs between standard libraries.
    for (size_t i = 0; i < p; ++i) {
      const size_t other = (random() >> 32) * (i + 1) >> 32;
      order[i] = order[other];
      order[other] = static_cast<uint16_t>(i);
    }
    for (size_t i = 0; i < p; ++i) {
      steps_[order[i] * kOrders + 2 * sample] = static_cast<int16_t>(i + 1);
      steps_[order[i] * kOrders + 2 * sample + 1] = static_cast<int16_t>(p - i);
    }
  }
  const size_t pitch = (p + 2) * n_margins;
  margins_.assign(kOrders * pitch, 0);
  kernels_.add_changes({forks_.data(), forks_.size(), jumps_.data(), forest_.leaf_width},
                       steps_.data(), p, n_margins, levels_.data(), margins_.data());

  responses_.resize(2 * pitch);
  double* forward = responses_.data();
  double* backward = forward + pitch;
  for (double* along : {forward, backward}) {
    response(partner_margins_, along);
    response(row_margins_.data(), along + p * n_margins);
  }
  for (size_t sample = 0; sample < kSamplesPerDraw; ++sample) {
    for (size_t reversed = 0; reversed < 2; ++reversed) {
      double* margins = &margins_[(2 * sample + reversed) * pitch];
      std::copy_n(partner_margins_, n_margins, margins);
      for (size_t i = n_margins; i < p * n_margins; ++i) margins[i] += margins[i - n_margins];
      for (size_t at = n_margins; at < p * n_margins; at += n_margins) {
        response(margins + at, forward + reversed * pitch + at);
      }
    }
    for (size_t i = 0; i < p; ++i) {
      const size_t cell = players_[orders_[sample * p + i]] * n_outputs;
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
