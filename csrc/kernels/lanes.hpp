// The vector types of the instruction set being compiled; the only file with intrinsics.
//
// The linker keeps one copy of each inline function or template, and it may be the AVX-512 one.
// So kernel files use no standard-library templates, and all but their tables have internal
// linkage.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace pyshap::PYSHAP_ISA {
namespace {

#if defined(__AVX512F__)
constexpr size_t kLanes = 8;
#elif defined(__AVX2__)
constexpr size_t kLanes = 4;
#else
constexpr size_t kLanes = 2;
#endif

// Wider types than the native one fall apart into scalar code under GCC; unroll with arrays.
using Vec [[gnu::vector_size(8 * kLanes)]] = double;

[[gnu::always_inline]] inline Vec load(const double* from) {
  Vec value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

[[gnu::always_inline]] inline void store(double* to, Vec value) {
  __builtin_memcpy(to, &value, sizeof value);
}

[[gnu::always_inline]] inline Vec splat(double value) { return value - Vec{}; }

// a * b + c, in one rounding where the instruction set can.
[[gnu::always_inline]] inline Vec multiply_add(Vec a, Vec b, Vec c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#else
  return a * b + c;
#endif
}

[[gnu::always_inline]] inline double sum_lanes(Vec value) {
  double sum = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) sum += value[lane];
  return sum;
}

}  // namespace
}  // namespace pyshap::PYSHAP_ISA
