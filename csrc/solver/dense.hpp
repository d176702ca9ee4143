// Dense matrices, and the blocked products and factorisations that the solver is made of.
#pragma once

#include <vector>

#include "dispatch.hpp"
#include "kernels/linalg.hpp"
#include "parallel.hpp"

namespace pyshap {

PYSHAP_DISPATCH(LinalgKernels, linalg_kernels)

// A borrowed matrix to multiply by.
struct View {
  Operand operand;
  size_t rows;
  size_t columns;

  View transposed() const;
  View shaped(Shape shape) const;
  View block(size_t row, size_t column, size_t row_count, size_t column_count) const;
};

// An owned row-major matrix, zero at first.
struct Dense {
  Dense() = default;
  Dense(size_t row_count, size_t column_count);

  double* row(size_t i) { return values.data() + i * columns; }
  const double* row(size_t i) const { return values.data() + i * columns; }
  View view() const { return {{values.data(), columns, 1, Shape::full}, rows, columns}; }

  size_t rows = 0;
  size_t columns = 0;
  std::vector<double> values;
};

// Linear algebra for one thread of one call.
class Algebra {
 public:
  Algebra(const LinalgKernels& table, Run& run, size_t worker)
      : kernels(table), run_(run), worker_(worker) {}

  // c += scale * a * b. With `lower_only`, what lies above c's diagonal becomes unspecified.
  void add_product(View a, View b, double scale, double* c, size_t c_step, bool lower_only = false);
  Dense product(View a, View b);

  // a' a, both triangles.
  Dense gram(View a);

  // Replaces a symmetric matrix by the inverse of its lower Cholesky factor. False if it is not
  // positive definite.
  bool invert_factor(Dense& matrix) { return invert_block(matrix, 0, matrix.rows); }

  // An orthonormal basis of the rows, by Gram-Schmidt. With a tolerance, the longest remainder
  // comes next until none is longer than that; with zero, all rows are taken in their order.
  Dense row_basis(Dense rows, double tolerance);

  const LinalgKernels& kernels;

 private:
  bool invert_block(Dense& matrix, size_t first, size_t size);

  Run& run_;
  size_t worker_;
  std::vector<double> packed_;
};

}  // namespace pyshap
