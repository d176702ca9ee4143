#include "parallel.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "error.hpp"

namespace pyshap {
namespace {

constexpr auto kReportInterval = std::chrono::milliseconds(50);
// Starting and joining a thread takes about 30 microseconds.
constexpr double kSecondsPerThread = 100e-6;
constexpr size_t kMaxThreads = 1024;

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
  const double share = static_cast<double>(tasks_done_) / static_cast<double>(task_count_);
  const int cancel = progress_(context_, stage_from_ + share * (stage_to_ - stage_from_));
  last_report_ = Clock::now();
  if (cancel != 0) fail(PYSHAP_CANCELLED, "The progress callback cancelled the call.");
}

void Run::for_each(size_t count, double seconds, const Task& task) {
  task_count_ = std::max<size_t>(count, 1);
  tasks_done_ = 0;
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::condition_variable finished;
  std::exception_ptr failure;
  size_t helpers_done = 0;

  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
      stopping_ = true;
    }
  };
  const auto work = [&](size_t worker) {
    guarded([&] {
      for (size_t index = next++; index < count; index = next++) {
        poll(worker);
        task(index, worker);
        ++tasks_done_;
      }
    });
  };

  const auto useful = static_cast<size_t>(std::min(seconds / kSecondsPerThread, 1e6));
  const size_t workers = std::min({threads_, count, useful});
  std::vector<std::thread> helpers;
  helpers.reserve(workers > 1 ? workers - 1 : 0);
  try {
    for (size_t worker = 1; worker < workers; ++worker) {
      helpers.emplace_back([&, worker] {
        work(worker);
        const std::lock_guard lock(mutex);
        ++helpers_done;
        finished.notify_one();
      });
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads to give; those that started do all the tasks.
  }
  work(0);
  // The caller keeps answering Ctrl-C while the others finish their last tasks.
  std::unique_lock lock(mutex);
  while (
      !finished.wait_for(lock, kReportInterval, [&] { return helpers_done == helpers.size(); })) {
    lock.unlock();
    guarded([&] { poll(0); });
    lock.lock();
  }
  lock.unlock();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pyshap
