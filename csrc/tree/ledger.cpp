#include "tree/ledger.hpp"

#include <algorithm>

namespace pyshap {

double Ledger::complete_size(const Game& game, Job job) {
  const auto players = static_cast<double>(game.n_players);
  const double effects = job.interactions ? players * (players + 1) / 2 : players;
  return static_cast<double>(game.sources.size() + game.tile_kernels.lanes) +
         effects * static_cast<double>(game.forest.n_outputs);
}

void Ledger::enter_everything() {
  for (uint32_t source = 0; source < game.sources.size(); ++source) source_of(source);
  for (int32_t lane = 0; lane < static_cast<int32_t>(game.tile_kernels.lanes); ++lane) {
    line_of({Effect::kPadding, Effect::kPadding, lane});
  }
  for (int32_t player = 0; player < static_cast<int32_t>(game.n_players); ++player) {
    for (int32_t other = job_.interactions ? 0 : player; other <= player; ++other) {
      for (int32_t output = 0; output < static_cast<int32_t>(game.forest.n_outputs); ++output) {
        if (output != game.derived_output) line_of({other, player, output});
      }
    }
  }
}

void Ledger::enter(Piece& piece) {
  for (Test& test : piece.tests) test.source = source_of(test.source) & 0x7fffffff;
  const std::vector<Effect> effects = std::move(piece.effects);
  piece.lines.reserve(effects.size());
  for (const auto [a, b, output] : effects) {
    piece.lines.push_back(line_of({std::min(a, b), std::max(a, b), output}));
  }
}

void Ledger::close() { std::ranges::stable_sort(credits, {}, &Credit::cell); }

uint32_t Ledger::source_of(uint32_t game_source) {
  source_numbers_.resize(game.sources.size());
  uint32_t& number = source_numbers_[game_source];
  if (number == 0) {
    sources.push_back(game.sources[game_source]);
    number = static_cast<uint32_t>(sources.size());
  }
  return number - 1;
}

uint32_t Ledger::line_of(Effect effect) {
  const size_t known = n_lines();
  const uint32_t line = effects_.number_of(effect);
  if (line == known) add_credits(effect, line);
  return line;
}

void Ledger::add_credits(Effect effect, uint32_t line) {
  if (effect.player == Effect::kPadding) return;
  const auto add = [&](size_t i, size_t j, double factor) {
    const size_t first = (job_.interactions ? i * game.n_players + j : i) * game.forest.n_outputs;
    credits.push_back({line, first + effect.output, factor});
    if (game.derived_output >= 0) credits.push_back({line, first + game.derived_output, -factor});
  };
  const auto [i, j, output] = effect;
  if (i == j) return add(i, i, 1);
  // Each of the two gets half, out of its main effect on the diagonal.
  add(i, j, 0.5);
  add(j, i, 0.5);
  add(i, i, -0.5);
  add(j, j, -0.5);
}

}  // namespace pyshap
