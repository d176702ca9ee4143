// Replaces the allocation functions that the library uses by ones that fail on request.
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<long> successes_left{-1};
std::atomic<bool> keeps_failing{false};
std::atomic<bool> has_failed{false};

bool next_fails() {
  const bool fails = successes_left-- == 0 || (has_failed && keeps_failing);
  if (fails) has_failed = true;
  return fails;
}

}  // namespace

extern "C" void fail_allocation(long successes, int and_all_later) {
  keeps_failing = and_all_later != 0;
  successes_left = successes;
}

extern "C" int restore_allocation() {
  successes_left = -1;
  return has_failed.exchange(false);
}

extern "C" void* aligned_alloc(size_t alignment, size_t size) noexcept {
  void* memory = nullptr;
  return next_fails() || posix_memalign(&memory, alignment, size) != 0 ? nullptr : memory;
}

void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return next_fails() ? nullptr : std::malloc(size + (size == 0));
}

void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void* operator new[](size_t size) { return operator new(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t) noexcept { std::free(memory); }
