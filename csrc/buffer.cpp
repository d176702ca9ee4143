#include "buffer.hpp"

#include <algorithm>
#include <new>

#include "parallel.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace pyshap {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, memory, bytes)) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

Buffer::Buffer(size_t length) : length_(length) {
  if (length > SIZE_MAX / 16) throw std::bad_alloc();
  const size_t alignment = length * sizeof(double) >= kHugePage ? kHugePage : kCacheLine;
  const size_t bytes = round_up(std::max<size_t>(length, 1) * sizeof(double), alignment);
  data_.reset(static_cast<double*>(std::aligned_alloc(alignment, bytes)));
  if (!data_) throw std::bad_alloc();
  prefer_huge_pages(data_.get(), bytes);
}

double* Arena::take(size_t length) {
  length = round_up(length, kCacheLine / sizeof(double));
  const std::lock_guard lock(mutex_);
  if (buffers_.empty() || used_ + length > buffers_.back().length()) {
    buffers_.emplace_back(std::max(length, expected_length_ / (buffers_.empty() ? 1 : 8)));
    used_ = 0;
  }
  used_ += length;
  return buffers_.back().data() + used_ - length;
}

void Arena::reset() {
  buffers_.resize(std::min<size_t>(buffers_.size(), 1));
  used_ = 0;
}

}  // namespace pyshap
