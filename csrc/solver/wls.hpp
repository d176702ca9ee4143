// Weighted least squares, optionally under a constraint on the sum of the coefficients.
//
// Whitening by F, with F' F = W, leaves an ordinary problem. The constraint is met by writing
// b = total / p + N g, where the columns of N are an orthonormal basis of the vectors that sum to
// zero; so the g of least norm gives the b of least norm. What remains is solved through its Gram
// matrix or, where that would lose digits, by orthogonalisation.
#pragma once

#include "matrix.hpp"
#include "solver/dense.hpp"

namespace pyshap {

enum class Weighting { diagonal, dense, covariance };

class Solver {
 public:
  // `weights` may be null.
  Solver(const Matrix& design, const Matrix* weights, Weighting weighting, bool constrain_sum,
         InstructionSet set, Run& run);

  size_t rank() const { return inverse_.columns + (constrained ? 1 : 0); }

  // `out` is n_columns x targets.columns; `residuals` is null or has the shape of `targets`.
  void solve(const Matrix& targets, const double* totals, double* out, double* residuals,
             Run& run) const;

  const size_t n_rows;
  const size_t n_columns;
  const bool constrained;

 private:
  void read_weights(const Matrix& weights, Weighting weighting, Algebra& algebra);
  // F times the matrix or, if `transposed`, F' times it.
  Dense whiten(Dense matrix, bool transposed, Algebra& algebra) const;
  void rescale();
  void eliminate_constraint();
  bool factorise_gram(double tolerance, Algebra& algebra);
  void orthogonalise(double tolerance, Algebra& algebra);
  void write_coefficients(const Dense& free, const double* totals, double* out, size_t step) const;

  const LinalgKernels& kernels_;
  std::vector<double> root_weights_;  // F, if diagonal
  Dense whitener_;                    // F, if dense
  Shape whitener_shape_ = Shape::full;
  double unit_ = 1;                // a power of two, such that no square overflows
  Dense design_;                   // F X N / unit
  std::vector<double> row_means_;  // of F X / unit: the fit of equal coefficients that sum to 1
  Dense basis_;                    // orthonormal rows that span design_'s columns, or empty
  bool orthogonalised_ = false;
  Dense inverse_;  // g = inverse_ * basis_ * y if orthogonalised, else inverse_ * design_' * y
};

}  // namespace pyshap
