// A checked view of the caller's matrix. Plain data, so that kernels may include it.
#pragma once

#include <cstddef>

namespace pyshap {

struct Matrix {
  const char* data;
  size_t rows;
  size_t columns;
  ptrdiff_t row_stride;  // in bytes
  ptrdiff_t column_stride;
  bool is_float32;

  [[gnu::always_inline]] const char* address(size_t row, size_t column) const {
    return data + static_cast<ptrdiff_t>(row) * row_stride +
           static_cast<ptrdiff_t>(column) * column_stride;
  }

  [[gnu::always_inline]] double at(size_t row, size_t column) const {
    // A view into packed records need not be aligned.
    using LooseFloat [[gnu::aligned(1)]] = float;
    using LooseDouble [[gnu::aligned(1)]] = double;
    const void* cell = address(row, column);
    return is_float32 ? *static_cast<const LooseFloat*>(cell)
                      : *static_cast<const LooseDouble*>(cell);
  }
};

}  // namespace pyshap
