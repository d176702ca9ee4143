// Tasks over threads, with progress and cancellation.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "pyshap.h"

namespace pyshap {

// The state of one call. Threads start and end within for_each: with no pool and no OpenMP
// runtime, nothing hangs after a fork.
class Run {
 public:
  // Worker 0 is the calling thread; workers count up to threads() - 1.
  using Task = std::function<void(size_t task, size_t worker)>;

  explicit Run(const pyshap_run_options& options);

  size_t threads() const { return threads_; }

  // Runs tasks 0 to count - 1 and rethrows the first exception. `seconds` estimates all the work
  // on one thread; a small job stays on the calling thread.
  void for_each(size_t count, double seconds, const Task& task);

  // Throws if the call was cancelled. Long tasks call it every few milliseconds.
  void poll(size_t worker);

  // The next for_each calls cover this part of the whole call's progress.
  void set_stage(double from, double to);

 private:
  using Clock = std::chrono::steady_clock;

  size_t threads_;
  pyshap_progress progress_;
  void* context_;
  Clock::time_point last_report_;
  double stage_from_ = 0;
  double stage_to_ = 1;
  size_t task_count_ = 1;
  std::atomic<size_t> tasks_done_ = 0;
  std::atomic<bool> stopping_ = false;
};

constexpr size_t divide_up(size_t count, size_t step) { return (count + step - 1) / step; }
constexpr size_t round_up(size_t count, size_t step) { return divide_up(count, step) * step; }

}  // namespace pyshap
