#include "solver/dense.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "error.hpp"

namespace pyshap {

View View::transposed() const {
  Shape flipped = Shape::full;
  if (operand.shape == Shape::lower) flipped = Shape::upper;
  if (operand.shape == Shape::upper) flipped = Shape::lower;
  return {{operand.data, operand.column_step, operand.row_step, flipped}, columns, rows};
}

View View::shaped(Shape shape) const {
  return {{operand.data, operand.row_step, operand.column_step, shape}, rows, columns};
}

View View::block(size_t row, size_t column, size_t row_count, size_t column_count) const {
  const double* corner = operand.data + row * operand.row_step + column * operand.column_step;
  return {{corner, operand.row_step, operand.column_step, Shape::full}, row_count, column_count};
}

Dense::Dense(size_t row_count, size_t column_count) : rows(row_count), columns(column_count) {
  size_t length = 0;
  require(!__builtin_mul_overflow(rows, columns, &length), "The matrix is too large to address.");
  values.resize(length);
}

void Algebra::add_product(View a, View b, double scale, double* c, size_t c_step, bool lower_only) {
  constexpr size_t kCacheLine = 64;
  const size_t width = divide_up(std::min(b.columns, kBlockColumns), kWidestTile) * kWidestTile;
  const size_t length = std::min(b.rows, kBlockDepth) * width;
  if (length == 0) return;
  packed_.resize(std::max(packed_.size(), length + kCacheLine / sizeof(double)));
  void* packed = packed_.data();
  size_t room = packed_.size() * sizeof(double);
  std::align(kCacheLine, length * sizeof(double), packed, room);
  kernels.multiply({a.operand, b.operand, c, c_step, a.rows, b.columns, b.rows, scale, lower_only},
                   static_cast<double*>(packed));
  run_.poll(worker_);
}

Dense Algebra::product(View a, View b) {
  Dense c(a.rows, b.columns);
  add_product(a, b, 1, c.values.data(), c.columns);
  return c;
}

Dense Algebra::gram(View a) {
  Dense c(a.columns, a.columns);
  add_product(a.transposed(), a, 1, c.values.data(), c.columns, true);
  for (size_t i = 0; i < c.rows; ++i) {
    for (size_t j = 0; j < i; ++j) c.row(j)[i] = c.row(i)[j];
  }
  return c;
}

// Halving leaves nearly all the work to the blocked product. With M the inverse of the factor L:
// L21 = A21 M11', M22 comes from A22 - L21 L21', and M21 = -M22 L21 M11.
bool Algebra::invert_block(Dense& matrix, size_t first, size_t size) {
  if (size <= kSmallFactor) {
    return size == 0 || kernels.invert_factor(matrix.row(first) + first, matrix.columns, size);
  }
  const size_t head = divide_up(size / 2, kWidestTile) * kWidestTile;
  const size_t tail = size - head;
  const size_t split = first + head;
  if (!invert_block(matrix, first, head)) return false;

  const View whole = matrix.view();
  const View m11 = whole.block(first, first, head, head).shaped(Shape::lower);
  const Dense l21 = product(whole.block(split, first, tail, head), m11.transposed());
  add_product(l21.view(), l21.view().transposed(), -1, matrix.row(split) + split, matrix.columns,
              true);
  if (!invert_block(matrix, split, tail)) return false;

  for (size_t i = first; i < split; ++i) std::fill_n(matrix.row(i) + split, tail, 0.0);
  for (size_t i = split; i < first + size; ++i) std::fill_n(matrix.row(i) + first, head, 0.0);
  const View m22 = whole.block(split, split, tail, tail).shaped(Shape::lower);
  add_product(m22, product(l21.view(), m11).view(), -1, matrix.row(split) + first, matrix.columns);
  return true;
}

Dense Algebra::row_basis(Dense rows, double tolerance) {
  const size_t length = rows.columns;
  const auto norm = [&](size_t i) {
    return std::sqrt(kernels.dot(rows.row(i), rows.row(i), length));
  };
  const auto remove = [&](size_t from, size_t unit) {
    const double overlap = kernels.dot(rows.row(from), rows.row(unit), length);
    kernels.add_multiple(rows.row(from), rows.row(unit), -overlap, length);
  };
  std::vector<double> norms(rows.rows);
  size_t rank = 0;
  for (; rank < std::min(rows.rows, length); ++rank) {
    if (tolerance > 0) {
      for (size_t i = rank; i < rows.rows; ++i) norms[i] = norm(i);
      const auto longest =
          std::max_element(norms.begin() + static_cast<ptrdiff_t>(rank), norms.end());
      double* chosen = rows.row(static_cast<size_t>(longest - norms.begin()));
      if (chosen != rows.row(rank)) std::swap_ranges(chosen, chosen + length, rows.row(rank));
    }
    // A second pass restores the orthogonality that cancellation lost in the first.
    for (size_t unit = 0; unit < rank; ++unit) remove(rank, unit);
    const double remainder = norm(rank);
    if (tolerance > 0 && remainder <= tolerance) break;
    for (size_t j = 0; j < length; ++j) rows.row(rank)[j] /= remainder;
    for (size_t i = rank + 1; i < rows.rows; ++i) remove(i, rank);
    run_.poll(worker_);
  }
  rows.rows = rank;
  rows.values.resize(rank * length);
  return rows;
}

}  // namespace pyshap
