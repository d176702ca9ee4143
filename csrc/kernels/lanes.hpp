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

// Lane i takes the value of lane i ^ bits.
[[gnu::always_inline]] inline Vec exchange(Vec value, size_t bits) {
#if defined(__AVX512F__)
  const __m512i lanes = __m512i{0, 1, 2, 3, 4, 5, 6, 7} ^ static_cast<long long>(bits);
  return _mm512_maskz_permutexvar_pd(0xff, lanes, value);
#elif defined(__AVX2__)
  if (__builtin_constant_p(bits) && bits == 1) return _mm256_permute_pd(value, 5);
  if (__builtin_constant_p(bits) && bits == 2) return _mm256_permute2f128_pd(value, value, 1);
  const __m256i halves = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  const __m256i lanes = halves ^ _mm256_set1_epi32(static_cast<int>(2 * bits));
  return Vec(_mm256_permutevar8x32_ps(__m256(value), lanes));
#else
  return bits != 0 ? __builtin_shufflevector(value, value, 1, 0) : value;
#endif
}

[[gnu::always_inline]] inline double sum_lanes(Vec value) {
  // By halves, so that the additions do not wait for each other.
  for (size_t half = kLanes / 2; half > 0; half /= 2) value += exchange(value, half);
  return value[0];
}

// Turns kLanes rows into kLanes columns.
[[gnu::always_inline]] inline void transpose(Vec (&v)[kLanes]) {
#if defined(__AVX512F__)
  Vec pairs[8];
  Vec quads[8];
  for (size_t i = 0; i < 8; i += 2) {
    pairs[i] = __builtin_shufflevector(v[i], v[i + 1], 0, 8, 2, 10, 4, 12, 6, 14);
    pairs[i + 1] = __builtin_shufflevector(v[i], v[i + 1], 1, 9, 3, 11, 5, 13, 7, 15);
  }
  for (size_t k = 0; k < 4; ++k) {
    const size_t i = k / 2 * 4 + k % 2;
    quads[i] = __builtin_shufflevector(pairs[i], pairs[i + 2], 0, 1, 4, 5, 8, 9, 12, 13);
    quads[i + 2] = __builtin_shufflevector(pairs[i], pairs[i + 2], 2, 3, 6, 7, 10, 11, 14, 15);
  }
  for (size_t i = 0; i < 4; ++i) {
    v[i] = __builtin_shufflevector(quads[i], quads[i + 4], 0, 1, 4, 5, 8, 9, 12, 13);
    v[i + 4] = __builtin_shufflevector(quads[i], quads[i + 4], 2, 3, 6, 7, 10, 11, 14, 15);
  }
#elif defined(__AVX2__)
  Vec halves[4];
  for (size_t i = 0; i < 2; ++i) {
    halves[i] = __builtin_shufflevector(v[i], v[i + 2], 0, 1, 4, 5);
    halves[i + 2] = __builtin_shufflevector(v[i], v[i + 2], 2, 3, 6, 7);
  }
  for (size_t i = 0; i < 4; i += 2) {
    v[i] = __builtin_shufflevector(halves[i], halves[i + 1], 0, 4, 2, 6);
    v[i + 1] = __builtin_shufflevector(halves[i], halves[i + 1], 1, 5, 3, 7);
  }
#else
  const Vec first = __builtin_shufflevector(v[0], v[1], 0, 2);
  v[1] = __builtin_shufflevector(v[0], v[1], 1, 3);
  v[0] = first;
#endif
}

// Sets of rows travel as bits, lane 0 lowest. What follows turns lanes into bits and back; bits
// beyond the lanes are ignored.

// Pointers to these, and to Vec, must be aligned to the vector's size.
using Words [[gnu::vector_size(sizeof(Vec)), gnu::may_alias]] = int64_t;
using Floats [[gnu::vector_size(sizeof(Vec)), gnu::may_alias]] = float;
using Codes [[gnu::vector_size(sizeof(Vec)), gnu::may_alias]] = uint32_t;
using Shorts [[gnu::vector_size(sizeof(Vec)), gnu::may_alias]] = int16_t;
constexpr size_t kCodeLanes = 2 * kLanes;
constexpr size_t kShortLanes = 4 * kLanes;

#if defined(__AVX512F__)

using Mask = __mmask8;

[[gnu::always_inline]] inline Mask mask_of(uint64_t bits) { return static_cast<Mask>(bits); }

[[gnu::always_inline]] inline Vec select(Mask mask, Vec yes, Vec no) {
  return _mm512_mask_blend_pd(mask, no, yes);
}

[[gnu::always_inline]] inline Vec add_where(Mask mask, Vec sum, Vec term) {
  return _mm512_mask_add_pd(sum, mask, sum, term);
}

[[gnu::always_inline]] inline Shorts select(uint64_t bits, Shorts yes, Shorts no) {
  return Shorts(_mm512_mask_blend_epi16(static_cast<__mmask32>(bits), __m512i(no), __m512i(yes)));
}

[[gnu::always_inline]] inline uint64_t bits_at_most(Vec a, Vec b) {
  return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
}

[[gnu::always_inline]] inline uint64_t bits_at_most(Floats a, Floats b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}

[[gnu::always_inline]] inline uint64_t bits_nonzero(Words a) {
  return _mm512_test_epi64_mask(__m512i(a), __m512i(a));
}

[[gnu::always_inline]] inline uint64_t bits_odd(Codes a) {
  return _mm512_test_epi32_mask(__m512i(a), _mm512_set1_epi32(1));
}

[[gnu::always_inline]] inline uint64_t bits_below(Shorts a, Shorts b) {
  return _mm512_cmplt_epi16_mask(__m512i(a), __m512i(b));
}

#else

using Mask = Words;

struct MaskTable {
  alignas(sizeof(Vec)) int64_t rows[1 << kLanes][kLanes]{};
  alignas(sizeof(Vec)) int16_t short_bits[kShortLanes]{};

  constexpr MaskTable() {
    for (size_t bits = 0; bits < 1 << kLanes; ++bits) {
      for (size_t lane = 0; lane < kLanes; ++lane) rows[bits][lane] = bits >> lane & 1 ? -1 : 0;
    }
    for (size_t lane = 0; lane < kShortLanes; ++lane) {
      short_bits[lane] = static_cast<int16_t>(1 << lane);
    }
  }
};
constexpr MaskTable kMasks;

[[gnu::always_inline]] inline Mask mask_of(uint64_t bits) {
  return *reinterpret_cast<const Words*>(kMasks.rows[bits % (1 << kLanes)]);
}

[[gnu::always_inline]] inline Vec select(Mask mask, Vec yes, Vec no) {
#if defined(__AVX2__)
  return _mm256_blendv_pd(no, yes, Vec(mask));
#else
  return Vec(Words(no) ^ (mask & (Words(yes) ^ Words(no))));
#endif
}

[[gnu::always_inline]] inline Vec add_where(Mask mask, Vec sum, Vec term) {
  return sum + Vec(mask & Words(term));
}

[[gnu::always_inline]] inline Shorts select(uint64_t bits, Shorts yes, Shorts no) {
  const Shorts lane_bits = *reinterpret_cast<const Shorts*>(kMasks.short_bits);
  return (lane_bits & static_cast<int16_t>(bits)) == lane_bits ? yes : no;
}

// One bit per lane of a comparison's result.
template <typename Lanes>
[[gnu::always_inline]] inline uint64_t bits_of(Lanes holds) {
  constexpr size_t kWidth = sizeof holds[0];
#if defined(__AVX2__)
  if constexpr (kWidth == 8) return _mm256_movemask_pd(__m256d(holds));
  if constexpr (kWidth == 4) return _mm256_movemask_ps(__m256(holds));
  const auto wide = __m256i(holds);
  return _mm_movemask_epi8(
      _mm_packs_epi16(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1)));
#elif defined(__SSE2__)
  if constexpr (kWidth == 8) return _mm_movemask_pd(__m128d(holds));
  if constexpr (kWidth == 4) return _mm_movemask_ps(__m128(holds));
  return _mm_movemask_epi8(_mm_packs_epi16(__m128i(holds), __m128i{}));
#else
  uint64_t bits = 0;
  for (size_t lane = 0; lane < sizeof holds / kWidth; ++lane) {
    bits |= static_cast<uint64_t>(holds[lane] & 1) << lane;
  }
  return bits;
#endif
}

[[gnu::always_inline]] inline uint64_t bits_at_most(Vec a, Vec b) { return bits_of(a <= b); }
[[gnu::always_inline]] inline uint64_t bits_at_most(Floats a, Floats b) { return bits_of(a <= b); }
[[gnu::always_inline]] inline uint64_t bits_nonzero(Words a) { return bits_of(a != 0); }
[[gnu::always_inline]] inline uint64_t bits_odd(Codes a) { return bits_of(a << 31 != 0); }
[[gnu::always_inline]] inline uint64_t bits_below(Shorts a, Shorts b) { return bits_of(a < b); }

#endif

#if defined(__AVX2__) && !defined(__AVX512F__)
// A byte for each of 32 comparisons. Packing them first takes half the time of moving each vector's
// bits to an integer register. A pack works within each half of a vector, which mixes up the order.
template <size_t kCount, typename Number>
[[gnu::always_inline]] inline __m256i packed_at_most(const Number* values, Number limit) {
  if constexpr (kCount * sizeof(Number) == sizeof(Vec)) {
    using Numbers [[gnu::vector_size(sizeof(Vec)), gnu::may_alias]] = Number;
    return __m256i(*reinterpret_cast<const Numbers*>(values) <= limit);
  } else {
    return _mm256_packs_epi16(packed_at_most<kCount / 2>(values, limit),
                              packed_at_most<kCount / 2>(values + kCount / 2, limit));
  }
}

[[gnu::always_inline]] inline uint32_t bits_of_32_at_most(const float* values, float limit) {
  const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  return _mm256_movemask_epi8(
      _mm256_permutevar8x32_epi32(packed_at_most<32>(values, limit), order));
}

[[gnu::always_inline]] inline uint32_t bits_of_32_at_most(const double* values, double limit) {
  const auto pairs = Shorts(_mm256_permute4x64_epi64(packed_at_most<32>(values, limit), 0xd8));
  return _mm256_movemask_epi8(__m256i(
      __builtin_shufflevector(pairs, pairs, 0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15)));
}
#endif

// One bit for each of kCount floats or doubles, or for a whole vector: is it at most `limit`?
template <size_t kCount, typename Number>
[[gnu::always_inline]] inline uint64_t bits_at_most(const Number* values, Number limit) {
  if constexpr (kCount * sizeof(Number) <= sizeof(Vec) && sizeof(Number) == sizeof(double)) {
    return bits_at_most(load(values), splat(limit));
  } else if constexpr (kCount * sizeof(Number) <= sizeof(Vec)) {
    return bits_at_most(*reinterpret_cast<const Floats*>(values), limit - Floats{});
#if defined(__AVX2__) && !defined(__AVX512F__)
  } else if constexpr (kCount == 32) {
    return bits_of_32_at_most(values, limit);
#endif
  } else {
    const uint64_t low = bits_at_most<kCount / 2>(values, limit);
    const uint64_t high = bits_at_most<kCount / 2>(values + kCount / 2, limit);
#if defined(__AVX512F__)
    // Joined in mask registers, or each part would take three more instructions.
    if constexpr (kCount == 16) return _mm512_kunpackb(__mmask16(high), __mmask16(low));
    if constexpr (kCount == 32) return _mm512_kunpackw(__mmask32(high), __mmask32(low));
    return _mm512_kunpackd(high, low);
#else
    return low | high << kCount / 2;
#endif
  }
}

// The lanes whose number has `bit`, if lane 0 has the number `first`, a multiple of kLanes.
[[gnu::always_inline]] inline Mask lanes_with(size_t bit, size_t first) {
#if !defined(__AVX2__) || defined(__AVX512F__)
  constexpr uint64_t kByLowBit = 0xf0'00'cc'aa'00;
  return mask_of(kByLowBit >> 8 * (bit % kLanes) | -uint64_t{(first & bit) != 0});
#else
  Words numbers{};
  for (size_t lane = 0; lane < kLanes; ++lane) numbers[lane] = static_cast<int64_t>(lane);
  return ((numbers + static_cast<int64_t>(first)) & static_cast<int64_t>(bit)) > 0;
#endif
}

// Sets `flag` in those of 64 lanes that have a bit.
[[gnu::always_inline]] inline void set_where(uint64_t bits, int16_t flag,
                                             Shorts (&lanes)[64 / kShortLanes]) {
  for (size_t i = 0; i < 64 / kShortLanes; ++i) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    // Each lane takes the byte with its bit, and a zero, so that it is never negative.
    const Shorts own_byte = Shorts{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1} +
                            static_cast<int16_t>(0x8000 + 2 * i);
    const auto bytes = Shorts(_mm256_shuffle_epi8(_mm256_set1_epi64x(bits), __m256i(own_byte)));
    const Shorts own = bytes & Shorts{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    lanes[i] |= Shorts(_mm256_sign_epi16(_mm256_set1_epi16(flag), __m256i(own)));
#else
    lanes[i] = select(bits >> i * kShortLanes, lanes[i] | flag, lanes[i]);
#endif
  }
}

[[gnu::always_inline]] inline size_t count_bits(uint64_t bits) {
  return __builtin_popcountll(bits);
}
[[gnu::always_inline]] inline size_t lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }

}  // namespace
}  // namespace pyshap::PYSHAP_ISA
