// Tiles of up to 64 rows, and splits evaluated on them: one bit per row.
#pragma once

#include "matrix.hpp"
#include "split.hpp"

namespace pyshap {

constexpr size_t kTileRows = 64;
constexpr size_t kNarrowPitch = 8;  // of a call with so few rows

// A column as some splits read it.
struct Source {
  uint32_t column;
  bool marker_is_missing;
  bool categorical;
};

// Source s starts at values + s * pitch: doubles or floats, or 32-bit codes if it is categorical.
// Sums over the tile's rows have the same layout, with one line of `pitch` doubles for each effect.
// Every source and line starts a cache line.
struct Tile {
  double* values;
  uint64_t* missing;  // per source
  size_t pitch;       // kTileRows or kNarrowPitch
  size_t rows;        // the lanes past them hold harmless numbers
  bool has_floats;    // half the work to compare, where rounding changes no split
  bool has_missing = true;

  [[gnu::always_inline]] uint64_t all_rows() const { return ~uint64_t{0} >> (kTileRows - rows); }
};

// A split whose column is a source of the tile.
struct Test {
  double threshold;
  int32_t set;
  uint32_t source : 31;
  uint32_t missing_left : 1;
};

struct TileKernels {
  size_t lanes;  // doubles in a vector

  // Fills the tile from the rows of x that start at first_row.
  void (*load)(const Matrix& x, size_t first_row, const Source* sources, size_t n_sources,
               const Routing& routing, Tile& tile);

  // For each test, the rows that go left. Bits past the tile's rows are arbitrary.
  void (*route)(const Test* tests, size_t n_tests, const Routing& routing, const Tile& tile,
                uint64_t* left);
};

}  // namespace pyshap
