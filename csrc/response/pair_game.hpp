// The game of one explained row against one background row, on the scale of a response.
#pragma once

#include "kernels/orders.hpp"
#include "response/partings.hpp"
#include "response/response.hpp"

namespace pyshap {

// SplitMix64 (Steele, Lea and Flood 2014): the same numbers with every standard library.
struct Random {
  uint64_t state;

  uint64_t operator()() {
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
};

// Sums over samples of a pair's Shapley values, each used players x outputs of the response.
struct Moments {
  double* sums;
  double* squares;
};

// One thread's; reused from pair to pair.
class PairGame {
 public:
  static constexpr size_t kSamplesPerDraw = kOrders / 2;
  static constexpr size_t kMaxEnumerated = 20;

  explicit PairGame(const Game& game);

  // The players that some split reads, in order. Only they have cells in the results.
  const std::vector<int32_t>& used_players() const { return used_players_; }

  void set_pair(std::span<const Branch> branches, const double* row_margins,
                const double* partner_margins);

  // The players that can change a margin; the others' values are 0.
  size_t n_players() const { return players_.size(); }
  bool is_cheap_to_enumerate() const;

  // Adds the exact values.
  void enumerate(const Response& response, double* values);

  // Adds kSamplesPerDraw samples, each the mean over a random order and its reverse. Every sample
  // adds up to the difference between the two rows' responses.
  void draw(const Response& response, Random& random, Moments moments);

 private:
  uint16_t number_of(int32_t player);
  void margins_of_coalitions();

  const Forest& forest_;
  const OrderKernels& kernels_;
  const double* row_margins_ = nullptr;
  const double* partner_margins_ = nullptr;

  std::vector<uint16_t> numbers_;  // by the game's player: its place in players_, plus 1
  std::vector<int32_t> players_;
  std::vector<int32_t> used_players_;
  std::vector<uint32_t> places_;  // by the game's player: its place in used_players_
  std::vector<Fork> forks_;
  std::vector<double> jumps_;
  std::vector<uint16_t> branch_levels_;
  std::vector<uint32_t> first_root_;  // by the pair's player: 1 + a fork that starts a tree with it

  std::vector<double> margins_;
  std::vector<double> responses_;
  std::vector<uint8_t> sizes_;  // of the coalitions
  std::vector<uint16_t> orders_;
  Buffer steps_;  // these two hold 16-bit numbers
  Buffer levels_;
};

}  // namespace pyshap
