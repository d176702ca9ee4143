#include "parallel.hpp"

#include <algorithm>

#include "error.hpp"

namespace pyshap {
namespace {

constexpr auto kReportInterval = std::chrono::milliseconds(50);
// Starting and joining a thread takes about 30 microseconds.
constexpr double kSecondsPerThread = 100e-6;
constexpr size_t kMaxThreads = 1024;

// Waking a sleeping thread can take longer than the gap between two rounds, so a thread stays awake
// for a moment. Returns whether the condition came true meanwhile.
template <typename Condition>
bool spin_until(const Condition& holds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  return holds();
}

}  // namespace

Run::Run(const pyshap_run_options& options)
    : threads_(std::clamp<size_t>(options.threads, 1, kMaxThreads)),
      progress_(options.progress),
      context_(options.context),
      last_report_(Clock::now()) {}

void Run::set_stage(double from, double to) {
  stage_from_ = from;
  stage_to_ = to;
}

void Run::poll(size_t worker) {
  if (stopping_) fail(PYSHAP_CANCELLED, "The call was cancelled.");
  if (worker != 0 || progress_ == nullptr || Clock::now() - last_report_ < kReportInterval) return;
  const double share =
      static_cast<double>(tasks_done_) / static_cast<double>(std::max<size_t>(task_count_, 1));
  const int cancel = progress_(context_, stage_from_ + share * (stage_to_ - stage_from_));
  last_report_ = Clock::now();
  if (cancel != 0) fail(PYSHAP_CANCELLED, "The progress callback cancelled the call.");
}

void Run::for_each(size_t count, double seconds, const Task& task) {
  const auto useful = static_cast<size_t>(std::min(seconds / kSecondsPerThread, 1e6));
  workers_ = std::min({threads_, count, useful});
  task_ = &task;
  task_count_ = count;
  next_task_ = tasks_done_ = 0;
  if (workers_ > 1) {
    start_helpers(workers_ - 1);
    const std::lock_guard lock(mutex_);
    busy_helpers_ = helpers_.size();
    ++rounds_;
    changed_.notify_all();
  }
  work(0);
  if (workers_ > 1) await_helpers();
  if (failure_) std::rethrow_exception(failure_);
}

Run::~Run() {
  if (helpers_.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    task_ = nullptr;
    ++rounds_;
    changed_.notify_all();
  }
  for (std::thread& helper : helpers_) helper.join();
}

void Run::start_helpers(size_t count) {
  try {
    while (helpers_.size() < count)
      helpers_.emplace_back(&Run::help, this, helpers_.size() + 1, rounds_.load());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads to give; those that started do all the tasks.
  }
}

void Run::help(size_t worker, size_t rounds_seen) {
  const auto called = [&] { return rounds_ != rounds_seen; };
  for (;; ++rounds_seen) {
    if (!spin_until(called)) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, called);
    }
    if (task_ == nullptr) return;
    if (worker < workers_) work(worker);
    const std::lock_guard lock(mutex_);
    if (--busy_helpers_ == 0) changed_.notify_all();
  }
}

void Run::work(size_t worker) {
  try {
    for (size_t index = next_task_++; index < task_count_; index = next_task_++) {
      poll(worker);
      (*task_)(index, worker);
      ++tasks_done_;
    }
  } catch (...) {
    keep_failure();
  }
}

void Run::keep_failure() {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  stopping_ = true;
}

// The caller keeps answering Ctrl-C while the others finish their last tasks.
void Run::await_helpers() {
  const auto finished = [&] { return busy_helpers_ == 0; };
  if (spin_until(finished)) return;
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kReportInterval, finished)) {
    lock.unlock();
    try {
      poll(0);
    } catch (...) {
      keep_failure();
    }
    lock.lock();
  }
}

}  // namespace pyshap
