// Aligned memory for kernels.
#pragma once

#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace pyshap {

// For memory that is about to be filled: on small pages, first touching it costs more than that.
void prefer_huge_pages(void* memory, size_t bytes);

// Uninitialised doubles that start on a cache line.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t length);

  double* data() const { return data_.get(); }
  size_t length() const { return length_; }

  // At least `length` doubles; the contents do not survive growth.
  double* at_least(size_t length) {
    if (length > length_) *this = Buffer(length);
    return data();
  }

 private:
  struct Free {
    void operator()(double* memory) const { std::free(memory); }
  };
  std::unique_ptr<double, Free> data_;
  size_t length_ = 0;
};

// Hands out parts of a few large buffers, to many threads.
class Arena {
 public:
  explicit Arena(size_t expected_length) : expected_length_(expected_length) {}

  double* take(size_t length);

  // Takes back every part, and keeps the first buffer for the next ones.
  void reset();

 private:
  size_t expected_length_;
  std::mutex mutex_;
  std::vector<Buffer> buffers_;
  size_t used_ = 0;  // of the last buffer
};

}  // namespace pyshap
