#include "kernels/tiles.hpp"

#include "kernels/lanes.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

using Code [[gnu::may_alias]] = uint32_t;
using Float [[gnu::may_alias]] = float;

// Beyond this many words, looking up each row is faster than trying each word on all rows.
constexpr int64_t kMaxWordsInLanes = kLanes >= 4 ? kLanes : 0;

void load_source(const Matrix x, size_t first_row, Source source, const Routing routing,
                 const Tile tile, double* line, uint64_t& missing) {
  alignas(64) double values[kTileRows];
  for (size_t row = 0; row < tile.rows; ++row) values[row] = x.at(first_row + row, source.column);
  for (size_t row = tile.rows; row < tile.pitch; ++row) values[row] = 0;
  if (source.marker_is_missing) {
    for (size_t row = 0; row < tile.rows; ++row) {
      values[row] = routing.is_missing(values[row], true) ? __builtin_nan("") : values[row];
    }
  }
  uint64_t present = 0;
  for (size_t row = 0; row < tile.pitch; row += kLanes) {
    present |= bits_at_most(load(values + row), splat(__builtin_inf())) << row;
    store(line + row, load(values + row));  // so that no lane is ever uninitialised
  }
  missing = ~present;
  if (source.categorical) {
    Code* codes = reinterpret_cast<Code*>(line);
    for (size_t row = 0; row < tile.rows; ++row) codes[row] = routing.code_of(values[row]);
  } else if (tile.has_floats) {
    Float* floats = reinterpret_cast<Float*>(line);
    for (size_t row = 0; row < tile.pitch; ++row) floats[row] = static_cast<float>(values[row]);
  }
}

void load_tile(const Matrix& x, size_t first_row, const Source* sources, size_t n_sources,
               const Routing& routing, Tile& tile) {
  uint64_t missing = 0;
  for (size_t s = 0; s < n_sources; ++s) {
    load_source(x, first_row, sources[s], routing, tile, tile.values + s * tile.pitch,
                tile.missing[s]);
    missing |= tile.missing[s];
  }
  tile.has_missing = (missing & tile.all_rows()) != 0;
}

uint64_t rows_in_set(const Code* codes, size_t rows, const Routing& routing, int32_t set) {
  const uint32_t* words = routing.set_words + routing.set_start[set];
  const int64_t n_words = routing.set_start[set + 1] - routing.set_start[set];
  uint64_t bits = 0;
  if (n_words == 0) return bits;
  if (n_words > kMaxWordsInLanes) {
    for (size_t row = rows; row-- > 0;) {
      const uint32_t word = codes[row] / 32;
      const bool known = word < n_words;
      bits = 2 * bits + (words[known ? word : 0] >> codes[row] % 32 & uint32_t{known});
    }
    return bits;
  }
  for (size_t row = 0; row < rows; row += kCodeLanes) {
    const Codes code = *reinterpret_cast<const Codes*>(codes + row);
    Codes word{};
    for (uint32_t k = 0; k < n_words; ++k) word = code >> 5 == k ? words[k] + Codes{} : word;
    bits |= bits_odd(word >> (code & 31)) << row;
  }
  return bits;
}

// kRows bounds the rows that are compared.
template <size_t kRows, typename Number>
void route_rows(const Test* tests, size_t n_tests, const Routing& routing, const Tile tile,
                uint64_t* left) {
  for (size_t i = 0; i < n_tests; ++i) {
    const Test& test = tests[i];
    const double* values = tile.values + test.source * (kRows == 1 ? kNarrowPitch : kRows);
    uint64_t bits = 0;
    if (test.set >= 0) [[unlikely]] {
      bits = rows_in_set(reinterpret_cast<const Code*>(values), tile.rows, routing, test.set);
    } else if (kRows == 1) {
      Number value;
      __builtin_memcpy(&value, values, sizeof value);
      bits = value <= static_cast<Number>(test.threshold);
    } else {
      bits = bits_at_most<kRows>(reinterpret_cast<const Number*>(values),
                                 static_cast<Number>(test.threshold));
    }
    left[i] = bits;
  }
}

template <typename Number>
auto form_for(const Tile& tile) {
  if (tile.pitch == kTileRows) return route_rows<kTileRows, Number>;
  return tile.rows == 1 ? route_rows<1, Number> : route_rows<kNarrowPitch, Number>;
}

void route(const Test* tests, size_t n_tests, const Routing& routing, const Tile& tile,
           uint64_t* left) {
  const auto form = tile.has_floats ? form_for<float>(tile) : form_for<double>(tile);
  form(tests, n_tests, routing, tile, left);
  if (!tile.has_missing) return;
  const uint64_t* missing = tile.missing;
  for (size_t i = 0; i < n_tests; ++i) {
    left[i] |= missing[tests[i].source] & -uint64_t{tests[i].missing_left};
  }
}

}  // namespace

extern const TileKernels tile_kernels{kLanes, load_tile, route};

}  // namespace pyshap::PYSHAP_ISA
