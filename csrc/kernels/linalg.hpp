// The dense kernels under the least-squares solver.
#pragma once

#include <cstddef>

namespace pyshap {

// Where a matrix may be nonzero. The other triangle must hold zeros: whole tiles are skipped, but
// those on the diagonal are read.
enum class Shape { full, lower, upper };

struct Operand {
  const double* data;
  size_t row_step;
  size_t column_step;
  Shape shape;
};

// c += scale * a * b, where a is rows x depth, b is depth x columns and c is row-major.
struct Product {
  Operand a;
  Operand b;
  double* c;
  size_t c_step;
  size_t rows;
  size_t columns;
  size_t depth;
  double scale;
  bool lower_only;  // the entries of c above the diagonal become unspecified
};

// Cache blocks: a packed block of b stays in L2, and a strip of a in L1.
constexpr size_t kBlockDepth = 192;
constexpr size_t kWidestTile = 24;
constexpr size_t kBlockColumns = 10 * kWidestTile;

struct LinalgKernels {
  // `packed` has room for a block of b, its columns rounded up to a multiple of kWidestTile.
  void (*multiply)(const Product& product, double* packed);
  double (*dot)(const double* a, const double* b, size_t count);
  void (*add_multiple)(double* to, const double* from, double scale, size_t count);
  // Replaces the lower triangle of a small matrix by the inverse of its Cholesky factor, and the
  // upper by zeros. False if it is not positive definite.
  bool (*invert_factor)(double* matrix, size_t step, size_t size);
};

constexpr size_t kSmallFactor = 32;  // the largest size for invert_factor

}  // namespace pyshap
