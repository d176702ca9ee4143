// A game with its programs, and the check of their results.
#pragma once

#include "tree/program.hpp"
#include "tree/saabas.hpp"

namespace pyshap {

class TreeExplainer {
 public:
  TreeExplainer(std::shared_ptr<const Forest> forest, const GameOptions& options,
                pyshap_engine engine, size_t memory_budget, Run& run);

  void explain(const Matrix& x, pyshap_quantity quantity, bool check, double* out, Run& run);

  const Game game;
  Program values;
  Program interactions;
  Program weighted_pairs;  // walks only, so that each pair of rows can have its own weight

 private:
  const Saabas& saabas(Run& run);
  void check_sums(const Rows& rows) const;

  Program single_rows_;
  std::mutex mutex_;
  std::unique_ptr<const Saabas> saabas_;
};

}  // namespace pyshap
