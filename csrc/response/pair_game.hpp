// The game of one explained row against one background row, on the scale of a response.
#pragma once

#include <random>

#include "kernels/orders.hpp"
#include "response/response.hpp"

namespace pyshap {

// Sums over samples of a pair's Shapley values, each players x outputs of the response.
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

  void set_row(const Matrix& x, size_t row);
  const double* row_margins() const { return row_margins_.data(); }

  // Reduces the trees to the splits that tell the row from this background row.
  void set_partner(size_t partner);

  // The players that can change a margin; the others' values are 0.
  size_t n_players() const { return players_.size(); }
  bool is_cheap_to_enumerate() const;

  // Adds the exact values.
  void enumerate(const Response& response, double* values);

  // Adds kSamplesPerDraw samples, each the mean over a random order and its reverse. Every sample
  // adds up to the difference between the two rows' responses.
  void draw(const Response& response, std::mt19937_64& random, Moments moments);

 private:
  enum class Side : uint8_t { open, row, partner };

  const Node* reduce(const Node* node, uint16_t level, const Tree& tree);
  void margins_of_coalitions();

  const Game& game_;
  const Forest& forest_;
  const OrderKernels& kernels_;
  std::vector<double> row_;      // by source
  std::vector<double> partner_;  // by source
  std::vector<double> row_margins_;
  const double* partner_margins_ = nullptr;

  std::vector<Side> sides_;        // by the game's player
  std::vector<uint16_t> numbers_;  // by the game's player: its place in players_, plus 1
  std::vector<int32_t> players_;
  std::vector<Fork> forks_;
  std::vector<double> jumps_;
  bool starts_tree_ = false;

  std::vector<double> margins_;
  std::vector<double> responses_;
  std::vector<uint16_t> orders_;
  std::vector<int16_t> steps_;
  std::vector<int16_t> levels_;
};

}  // namespace pyshap
