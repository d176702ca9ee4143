// Tasks over threads, with progress and cancellation.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "pyshap.h"

namespace pyshap {

// The state of one call. Its threads end with it: with no lasting pool and no OpenMP
// runtime, nothing hangs after a fork.
class Run {
 public:
  // Worker 0 is the calling thread; workers count up to threads() - 1.
  using Task = std::function<void(size_t task, size_t worker)>;

  explicit Run(const pyshap_run_options& options);
  ~Run();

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

  void start_helpers(size_t count);
  void help(size_t worker, size_t rounds_seen);
  void work(size_t worker);
  void keep_failure();
  void await_helpers();

  size_t threads_;
  pyshap_progress progress_;
  void* context_;
  Clock::time_point last_report_;
  double stage_from_ = 0;
  double stage_to_ = 1;
  std::atomic<bool> stopping_ = false;
  std::exception_ptr failure_;

  // The current round of tasks.
  const Task* task_ = nullptr;
  size_t task_count_ = 1;
  size_t workers_ = 1;
  std::atomic<size_t> next_task_ = 0;
  std::atomic<size_t> tasks_done_ = 0;

  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<size_t> rounds_ = 0;  // one without a task ends the helpers
  std::atomic<size_t> busy_helpers_ = 0;
};

constexpr size_t divide_up(size_t count, size_t step) { return (count + step - 1) / step; }
constexpr size_t round_up(size_t count, size_t step) { return divide_up(count, step) * step; }

}  // namespace pyshap
