// The one split form, shared by the predictor and every kernel. Plain data only.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pyshap.h"

namespace pyshap {

struct Split {
  double threshold;
  int32_t set;  // -1 in a numeric split
  uint32_t column : 30;
  uint32_t missing_left : 1;
  uint32_t marker_is_missing : 1;

  bool operator==(const Split&) const = default;
};

// What all the splits of a forest have in common.
struct Routing {
  const int64_t* set_start;
  const uint32_t* set_words;
  double marker_low;
  double marker_high;
  uint32_t code_flags;

  static constexpr uint32_t kNoCode = 0x7fffffff;  // beyond every set

  [[gnu::always_inline]] bool is_missing(double x, bool marker_is_missing) const {
    return __builtin_isnan(x) || (marker_is_missing && x >= marker_low && x <= marker_high);
  }

  [[gnu::always_inline]] uint32_t code_of(double x) const {
    if (!(x > -1 && x < 2e9)) return kNoCode;
    if (code_flags & PYSHAP_CODES_FLOAT32) x = static_cast<float>(x);
    const bool valid = code_flags & PYSHAP_CODES_ABOVE_MINUS_ONE ? x > -1 : x >= 0;
    return valid ? static_cast<uint32_t>(x) : kNoCode;
  }

  [[gnu::always_inline]] bool in_set(int32_t set, uint32_t code) const {
    const int64_t word = set_start[set] + code / 32;
    return word < set_start[set + 1] && (set_words[word] >> code % 32 & 1);
  }

  [[gnu::always_inline]] bool goes_left(const Split& split, double x) const {
    if (is_missing(x, split.marker_is_missing)) return split.missing_left;
    return split.set < 0 ? x <= split.threshold : in_set(split.set, code_of(x));
  }
};

}  // namespace pyshap
