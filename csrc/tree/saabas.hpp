// Saabas values: each split on a row's path credits its player with the change in the mean below.
// They add up to the prediction, but they are not Shapley values.
#pragma once

#include "tree/game.hpp"

namespace pyshap {

class Saabas {
 public:
  Saabas(const Game& game, Run& run);

  // Writes rows x players x outputs.
  void explain(const Matrix& x, double* out, Run& run) const;

 private:
  const Game& game_;
  std::vector<std::vector<double>> means_;  // per tree: nodes x leaf width
};

}  // namespace pyshap
