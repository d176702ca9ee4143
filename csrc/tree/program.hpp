// Runs a job within the memory budget: keeps the built pieces if they fit, else streams them.
#pragma once

#include "tree/batch.hpp"

namespace pyshap {

// Safe to use from many threads. What a call computes depends on its rows alone, never on earlier
// calls.
class Program {
 public:
  Program(const Game& game, Job job, size_t memory_budget);

  void run(const Matrix& x, Output out, const PairWeights* pair_weights, Run& run);

  // The plan that serves calls of every size, unless a large one finds a better.
  const Plan& standing_plan(Run& run);

 private:
  const std::vector<Batch>& kept_batches(Run& run);
  void stream(const Plan& plan, const Matrix& x, Output out, const PairWeights* pair_weights,
              Run& run) const;

  const Game& game_;
  const Job job_;
  const double keep_bytes_;
  const double wave_bytes_;
  std::mutex mutex_;
  std::unique_ptr<const Plan> standing_;
  std::unique_ptr<Arena> arena_;
  std::vector<Batch> batches_;
};

}  // namespace pyshap
