// What a set of pieces reads and sums, and where those sums go in the output.
#pragma once

#include <span>

#include "tree/piece.hpp"

namespace pyshap {

class Ledger {
 public:
  // A line of the sums, times `factor`, is added to a cell of each row's output.
  struct Credit {
    uint32_t line;
    size_t cell;
    double factor;
  };

  Ledger(const Game& played, Job job) : game(played), job_(job) {}

  // The lines that a ledger of every source and every effect has.
  static double complete_size(const Game& game, Job job);

  // Enters every source and effect, so that rows can be loaded before the pieces are known.
  void enter_everything();

  // Gives the piece's tests their sources here, and its effects their lines.
  void enter(Piece& piece);

  // Puts the credits in the order of the output; call it after the last entry.
  void close();

  size_t n_lines() const { return effects_.items().size(); }
  size_t size() const { return sources.size() + n_lines(); }

  const Game& game;
  std::vector<Source> sources;
  std::vector<Credit> credits;

 private:
  uint32_t source_of(uint32_t game_source);
  uint32_t line_of(Effect effect);
  void add_credits(Effect effect, uint32_t line);

  Job job_;
  std::vector<uint32_t> source_numbers_;  // by the game's source: its number here plus one
  EffectList effects_;                    // by line
};

}  // namespace pyshap
