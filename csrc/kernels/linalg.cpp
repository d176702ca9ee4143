#include "kernels/linalg.hpp"

#include "kernels/lanes.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

// The sums of one tile fill most of the vector registers: 24 of 32, or 12 of 16.
constexpr size_t kTileRows = kLanes == 8 ? 8 : 4;
constexpr size_t kTileVectors = 3;
constexpr size_t kTileColumns = kTileVectors * kLanes;
static_assert(kWidestTile % kTileColumns == 0);

size_t least(size_t a, size_t b) { return a < b ? a : b; }

// Copies `count` lines of `depth` values so that the lines interleave, padded with zeros to Width.
template <size_t Width>
void pack(const double* from, size_t line_step, size_t depth_step, size_t count, size_t depth,
          double* to) {
  if (count == Width && line_step == 1) {
    for (size_t k = 0; k < depth; ++k) {
      __builtin_memcpy(to + k * Width, from + k * depth_step, Width * sizeof(double));
    }
    return;
  }
  if (line_step == 1) {
    for (size_t k = 0; k < depth; ++k) {
      const double* cells = from + k * depth_step;
      for (size_t line = 0; line < Width; ++line)
        to[k * Width + line] = line < count ? cells[line] : 0;
    }
    return;
  }
  if (count < Width) __builtin_memset(to, 0, depth * Width * sizeof(double));
  for (size_t line = 0; line < count; ++line) {
    for (size_t k = 0; k < depth; ++k)
      to[k * Width + line] = from[line * line_step + k * depth_step];
  }
}

struct Tile {
  double* c;
  size_t step;
  size_t rows;
  size_t columns;
};

template <size_t Vectors>
void multiply_tile(const double* a, const double* b, size_t depth, double scale, const Tile& tile) {
  Vec sums[kTileRows][Vectors] = {};
  for (size_t k = 0; k < depth; ++k, a += kTileRows, b += kTileColumns) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kTileRows; ++i) {
#pragma GCC unroll 3
      for (size_t v = 0; v < Vectors; ++v) {
        sums[i][v] = multiply_add(splat(a[i]), load(b + v * kLanes), sums[i][v]);
      }
    }
  }
  double result[kTileRows][Vectors * kLanes];
#pragma GCC unroll 8
  for (size_t i = 0; i < kTileRows; ++i) {
#pragma GCC unroll 3
    for (size_t v = 0; v < Vectors; ++v) store(result[i] + v * kLanes, sums[i][v] * splat(scale));
  }
  for (size_t i = 0; i < tile.rows; ++i) {
    double* c = tile.c + i * tile.step;
    size_t j = 0;
    for (; j + kLanes <= tile.columns; j += kLanes) store(c + j, load(c + j) + load(result[i] + j));
    for (; j < tile.columns; ++j) c[j] += result[i][j];
  }
}

struct Range {
  size_t begin;
  size_t end;

  size_t size() const { return end > begin ? end - begin : 0; }
  Range from(size_t first) const { return {first > begin ? first : begin, end}; }
  Range below(size_t stop) const { return {begin, least(stop, end)}; }
};

// One strip of rows of a, times one packed block of b.
void multiply_strip(const Product& p, size_t row, Range columns, Range block,
                    const double* packed) {
  Range depth = block;
  if (p.a.shape == Shape::lower) depth = depth.below(row + kTileRows);
  if (p.a.shape == Shape::upper) depth = depth.from(row);
  if (p.lower_only) columns = columns.below(row + kTileRows);
  if (depth.size() == 0 || columns.size() == 0) return;

  const size_t rows = least(kTileRows, p.rows - row);
  alignas(64) double strip[kBlockDepth * kTileRows];
  pack<kTileRows>(p.a.data + row * p.a.row_step + depth.begin * p.a.column_step, p.a.row_step,
                  p.a.column_step, rows, depth.size(), strip);
  for (size_t column = columns.begin; column < columns.end; column += kTileColumns) {
    Range used = depth;
    if (p.b.shape == Shape::lower) used = used.from(column);
    if (p.b.shape == Shape::upper) used = used.below(column + kTileColumns);
    if (used.size() == 0) continue;
    const double* a = strip + (used.begin - depth.begin) * kTileRows;
    const double* b = packed + (column - columns.begin) * block.size() +
                      (used.begin - block.begin) * kTileColumns;
    const Tile tile{p.c + row * p.c_step + column, p.c_step, rows,
                    least(kTileColumns, columns.end - column)};
    if (tile.columns <= kLanes) {
      multiply_tile<1>(a, b, used.size(), p.scale, tile);
    } else if (tile.columns <= 2 * kLanes) {
      multiply_tile<2>(a, b, used.size(), p.scale, tile);
    } else {
      multiply_tile<kTileVectors>(a, b, used.size(), p.scale, tile);
    }
  }
}

void multiply(const Product& p, double* packed) {
  for (size_t first = 0; first < p.columns; first += kBlockColumns) {
    const Range columns{first, least(first + kBlockColumns, p.columns)};
    for (size_t k = 0; k < p.depth; k += kBlockDepth) {
      const Range block{k, least(k + kBlockDepth, p.depth)};
      for (size_t column = first; column < columns.end; column += kTileColumns) {
        pack<kTileColumns>(p.b.data + k * p.b.row_step + column * p.b.column_step, p.b.column_step,
                           p.b.row_step, least(kTileColumns, columns.end - column), block.size(),
                           packed + (column - first) * block.size());
      }
      for (size_t row = 0; row < p.rows; row += kTileRows) {
        multiply_strip(p, row, columns, block, packed);
      }
    }
  }
}

double dot(const double* a, const double* b, size_t count) {
  Vec sums[2] = {};
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    sums[0] = multiply_add(load(a + i), load(b + i), sums[0]);
    sums[1] = multiply_add(load(a + i + kLanes), load(b + i + kLanes), sums[1]);
  }
  double sum = sum_lanes(sums[0] + sums[1]);
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void add_multiple(double* to, const double* from, double scale, size_t count) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    store(to + i, multiply_add(splat(scale), load(from + i), load(to + i)));
  }
  for (; i < count; ++i) to[i] += scale * from[i];
}

// Row i of the factor is the inverse so far times row i of the matrix; the next row of the inverse
// follows from it.
bool invert_factor(double* matrix, size_t step, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    double* row = matrix + i * step;
    double factor[kSmallFactor];
    for (size_t j = 0; j < i; ++j) factor[j] = dot(matrix + j * step, row, j + 1);
    const double pivot = row[i] - dot(factor, factor, i);
    if (!(pivot > 0)) return false;
    const double inverse = 1 / __builtin_sqrt(pivot);
    __builtin_memset(row, 0, size * sizeof(double));
    for (size_t j = 0; j < i; ++j)
      add_multiple(row, matrix + j * step, -factor[j] * inverse, j + 1);
    row[i] = inverse;
  }
  return true;
}

}  // namespace

extern const LinalgKernels linalg_kernels{multiply, dot, add_multiple, invert_factor};

}  // namespace pyshap::PYSHAP_ISA
