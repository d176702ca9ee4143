// Runs a job within the memory budget: keeps the built pieces if they fit, else streams them.
#pragma once

#include "tree/batch.hpp"

namespace pyshap {

// Safe to use from many threads. What a call computes depends on its rows alone, never on earlier
// calls.
class Program {
 public:
  Program(const Game& game, Job job, size_t memory_budget);

  void run(const Rows& rows, Run& run);

 private:
  // The plan that serves calls of every size, unless a large one finds a better.
  std::shared_ptr<const Plan> standing_plan(Run& run);
  const std::vector<Batch>& kept_batches(Run& run);
  // In how many parts the rows fit in memory with all their sums; 0 if too few do.
  size_t count_slabs(const Rows& rows) const;
  void stream(const Plan& plan, const Rows& rows, Run& run) const;
  void stream_past_slabs(const Plan& plan, const Rows& rows, size_t n_slabs, Run& run) const;

  const Game& game_;
  const Job job_;
  const double keep_bytes_;
  const double stream_bytes_;
  std::mutex mutex_;
  std::shared_ptr<const Plan> standing_;
  std::unique_ptr<Arena> arena_;
  std::vector<Batch> batches_;
};

}  // namespace pyshap
