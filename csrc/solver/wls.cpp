#include "solver/wls.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "error.hpp"

namespace pyshap {
namespace {

// The Gram matrix loses about as many digits as its largest variance inflation factor has.
constexpr double kMostInflation = 1e5;
constexpr size_t kTargetsPerTask = 4 * kWidestTile;

double norm_of(const Dense& matrix, const LinalgKernels& kernels) {
  return std::sqrt(kernels.dot(matrix.values.data(), matrix.values.data(), matrix.values.size()));
}

Dense copy_columns(const Matrix& matrix, size_t first, size_t count, const char* name,
                   const LinalgKernels& kernels) {
  Dense copy(matrix.rows, count);
  if (copy.values.empty()) return copy;
  const bool packed = !matrix.is_float32 && (matrix.column_stride == sizeof(double) || count == 1);
  if (packed && matrix.row_stride == static_cast<ptrdiff_t>(count * sizeof(double))) {
    std::memcpy(copy.row(0), matrix.address(0, first), copy.values.size() * sizeof(double));
  } else if (packed) {
    for (size_t i = 0; i < matrix.rows; ++i) {
      std::memcpy(copy.row(i), matrix.address(i, first), count * sizeof(double));
    }
  } else {
    for (size_t i = 0; i < matrix.rows; ++i) {
      for (size_t j = 0; j < count; ++j) copy.row(i)[j] = matrix.at(i, first + j);
    }
  }
  if (std::isfinite(norm_of(copy, kernels))) return copy;
  const auto bad = std::find_if(copy.values.begin(), copy.values.end(),
                                [](double value) { return !std::isfinite(value); });
  if (bad != copy.values.end()) {
    const auto at = static_cast<size_t>(bad - copy.values.begin());
    fail(PYSHAP_INVALID_ARGUMENT, "The ", name, " must be finite, but row ", at / count,
         ", column ", first + at % count, " is ", *bad, ".");
  }
  return copy;
}

void require_symmetric(const Dense& matrix, const char* name) {
  std::vector<double> roots(matrix.rows);
  for (size_t i = 0; i < matrix.rows; ++i) {
    roots[i] = std::sqrt(std::abs(matrix.row(i)[i]));
    for (size_t j = 0; j < i; ++j) {
      require(std::abs(matrix.row(i)[j] - matrix.row(j)[i]) <= 1e-6 * roots[i] * roots[j], "The ",
              name, " must be symmetric, but entry (", i, ", ", j, ") differs from its mirror.");
    }
  }
}

// N is the identity less `shared` everywhere, above a last row of -`last` (a Householder
// reflection without its last column).
struct SumBasis {
  explicit SumBasis(size_t columns)
      : last(1 / std::sqrt(static_cast<double>(columns))), shared(last * last / (1 + last)) {}
  double last;
  double shared;
};

}  // namespace

Solver::Solver(const Matrix& design, const Matrix* weights, Weighting weighting, bool constrain_sum,
               InstructionSet set, Run& run)
    : n_rows(design.rows),
      n_columns(design.columns),
      constrained(constrain_sum),
      kernels_(linalg_kernels_for(set)) {
  require(n_columns > 0, "The design needs at least one column.");
  Algebra algebra(kernels_, run, 0);
  if (weights != nullptr) read_weights(*weights, weighting, algebra);
  design_ = whiten(copy_columns(design, 0, n_columns, "design", kernels_), false, algebra);

  double norm = norm_of(design_, kernels_);
  if (!(norm > 1e-50 && norm < 1e50)) {
    rescale();
    norm = std::max(norm_of(design_, kernels_), 1.0);
  }
  // The rank threshold of numpy.linalg.lstsq, with this norm for the largest singular value.
  const double tolerance = std::numeric_limits<double>::epsilon() * norm *
                           static_cast<double>(std::max(n_rows, n_columns));
  if (constrained) eliminate_constraint();
  if (!factorise_gram(tolerance, algebra)) orthogonalise(tolerance, algebra);
}

void Solver::rescale() {
  double largest = 0;
  for (const double value : design_.values) largest = std::max(largest, std::abs(value));
  require(std::isfinite(largest), "The weighted design overflows. Scale the weights down.");
  if (std::isnormal(largest)) unit_ = std::exp2(std::ilogb(largest));
  for (double& value : design_.values) value /= unit_;
}

void Solver::read_weights(const Matrix& weights, Weighting weighting, Algebra& algebra) {
  const char* name = weighting == Weighting::covariance ? "covariance" : "weights";
  Dense given = copy_columns(weights, 0, weights.columns, name, kernels_);
  if (weighting == Weighting::diagonal) {
    root_weights_ = std::move(given.values);
    for (double& weight : root_weights_) {
      require(weight >= 0, "The weights must not be negative, but one is ", weight, ".");
      weight = std::sqrt(weight);
    }
    return;
  }
  require_symmetric(given, name);
  const Dense dense_weights = weighting == Weighting::dense ? given : Dense();
  require(algebra.invert_factor(given), "The ", name,
          " must be positive definite. Add a little to the diagonal.");
  if (weighting == Weighting::covariance) {
    whitener_ = std::move(given);
    whitener_shape_ = Shape::lower;
  } else {
    // With W = L L', F = L' = inverse(L) W.
    whitener_ = algebra.product(given.view().shaped(Shape::lower), dense_weights.view());
    for (size_t i = 0; i < n_rows; ++i) std::fill_n(whitener_.row(i), i, 0.0);
    whitener_shape_ = Shape::upper;
  }
}

Dense Solver::whiten(Dense matrix, bool transposed, Algebra& algebra) const {
  if (whitener_.rows > 0) {
    const View factor = whitener_.view().shaped(whitener_shape_);
    return algebra.product(transposed ? factor.transposed() : factor, matrix.view());
  }
  for (size_t i = 0; i < root_weights_.size(); ++i) {
    const double root = root_weights_[i];
    std::for_each_n(matrix.row(i), matrix.columns, [root](double& value) { value *= root; });
  }
  return matrix;
}

void Solver::eliminate_constraint() {
  const SumBasis basis(n_columns);
  const size_t free = n_columns - 1;
  const std::vector<double> ones(free, 1.0);
  row_means_.resize(n_rows);
  for (size_t i = 0; i < n_rows; ++i) {
    const double* from = design_.row(i);
    const double sum = kernels_.dot(from, ones.data(), free);
    row_means_[i] = (sum + from[free]) / static_cast<double>(n_columns);
    const double shift = basis.shared * sum + basis.last * from[free];
    double* to = design_.values.data() + i * free;  // never ahead of `from`
    for (size_t j = 0; j < free; ++j) to[j] = from[j] - shift;
  }
  design_.columns = free;
  design_.values.resize(n_rows * free);
}

bool Solver::factorise_gram(double tolerance, Algebra& algebra) {
  if (n_rows < design_.columns) return false;
  Dense factor = algebra.gram(design_.view());
  std::vector<double> squares(factor.rows);
  for (size_t j = 0; j < factor.rows; ++j) squares[j] = factor.row(j)[j];
  if (!algebra.invert_factor(factor)) return false;
  inverse_ = algebra.gram(factor.view().shaped(Shape::lower));
  for (size_t j = 0; j < factor.rows; ++j) {
    // The squared distance of column j from the span of the others.
    const double distance = 1 / inverse_.row(j)[j];
    if (!(distance > squares[j] / kMostInflation && distance > tolerance * tolerance)) return false;
  }
  return true;
}

// A complete orthogonal decomposition: design = basis' T V, with T lower triangular and the rows
// of V orthonormal. The solution of least norm is V' inverse(T) basis y.
void Solver::orthogonalise(double tolerance, Algebra& algebra) {
  Dense columns(design_.columns, n_rows);
  for (size_t i = 0; i < n_rows; ++i) {
    for (size_t j = 0; j < design_.columns; ++j) columns.row(j)[i] = design_.row(i)[j];
  }
  basis_ = algebra.row_basis(std::move(columns), tolerance);
  orthogonalised_ = true;
  const size_t rank = basis_.rows;
  const Dense coordinates = algebra.product(basis_.view(), design_.view());
  const Dense v = algebra.row_basis(coordinates, 0);
  const Dense t = algebra.product(coordinates.view(), v.view().transposed());

  Dense t_inverse(rank, rank);
  for (size_t i = 0; i < rank; ++i) {
    const double reciprocal = 1 / t.row(i)[i];
    for (size_t j = 0; j < i; ++j) {
      kernels_.add_multiple(t_inverse.row(i), t_inverse.row(j), -t.row(i)[j] * reciprocal, j + 1);
    }
    t_inverse.row(i)[i] = reciprocal;
  }
  inverse_ = algebra.product(v.view().transposed(), t_inverse.view().shaped(Shape::lower));
}

void Solver::write_coefficients(const Dense& free, const double* totals, double* out,
                                size_t step) const {
  const size_t count = free.columns;
  const double shrink = 1 / unit_;
  std::vector<double> shift(count);
  if (constrained) {
    const double shared = SumBasis(n_columns).shared;
    for (size_t i = 0; i < free.rows; ++i) {
      kernels_.add_multiple(shift.data(), free.row(i), -shared * shrink, count);
    }
    kernels_.add_multiple(shift.data(), totals, 1 / static_cast<double>(n_columns), count);
  }
  for (size_t i = 0; i < free.rows; ++i) {
    for (size_t j = 0; j < count; ++j) out[i * step + j] = free.row(i)[j] * shrink + shift[j];
  }
  if (!constrained) return;
  // The last coefficient is what the others leave, so no rounding piles up in the sum.
  double* last = out + free.rows * step;
  std::copy_n(totals, count, last);
  for (size_t i = 0; i < free.rows; ++i) kernels_.add_multiple(last, out + i * step, -1, count);
}

void Solver::solve(const Matrix& targets, const double* totals, double* out, double* residuals,
                   Run& run) const {
  const size_t width = targets.columns;
  for (size_t j = 0; constrained && j < width; ++j) {
    require(std::isfinite(totals[j]), "The totals must be finite, but one is ", totals[j], ".");
  }
  const auto task = [&](size_t index, size_t worker) {
    Algebra algebra(kernels_, run, worker);
    const size_t first = index * kTargetsPerTask;
    const size_t count = std::min(kTargetsPerTask, width - first);
    const double* sums = constrained ? totals + first : nullptr;
    Dense y = whiten(copy_columns(targets, first, count, "targets", kernels_), false, algebra);
    for (size_t i = 0; i < row_means_.size(); ++i) {
      kernels_.add_multiple(y.row(i), sums, -row_means_[i] * unit_, count);
    }
    const View project = orthogonalised_ ? basis_.view() : design_.view().transposed();
    const Dense free = algebra.product(inverse_.view(), algebra.product(project, y.view()).view());
    write_coefficients(free, sums, out + first, width);
    if (residuals == nullptr) return;
    algebra.add_product(design_.view(), free.view(), -1, y.values.data(), count);
    y = whiten(std::move(y), true, algebra);
    for (size_t i = 0; i < n_rows; ++i) std::copy_n(y.row(i), count, residuals + i * width + first);
  };
  constexpr double kSecondsPerProduct = 1e-10;
  const double products = static_cast<double>(width) * static_cast<double>(n_rows) *
                          static_cast<double>(n_columns + whitener_.rows);
  run.for_each(divide_up(width, kTargetsPerTask), products * kSecondsPerProduct, task);
}

}  // namespace pyshap
