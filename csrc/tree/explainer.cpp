#include "tree/explainer.hpp"

#include <algorithm>
#include <cmath>

#include "error.hpp"
#include "predict.hpp"

namespace pyshap {
namespace {

// Predicting a row by plain descent takes several times as long as explaining one from tables.
constexpr size_t kRowsPerChecked = 512;
constexpr size_t kMaxChecked = 64;

}  // namespace

TreeExplainer::TreeExplainer(std::shared_ptr<const Forest> forest, const GameOptions& options,
                             pyshap_engine engine, size_t memory_budget, Run& run)
    : game(std::move(forest), options, run),
      values(game, {false, engine}, memory_budget),
      interactions(game, {true, engine}, memory_budget),
      weighted_pairs(game, {false, PYSHAP_ENGINE_WALK}, memory_budget / 4),
      single_rows_(game, {false, engine, true}, memory_budget) {}

void TreeExplainer::explain(const Matrix& x, pyshap_quantity quantity, bool check, double* out,
                            Run& run) {
  if (x.rows == 0) return;
  const bool pairs = quantity == PYSHAP_INTERACTIONS;
  const Rows rows{x, out, game.n_players * (pairs ? game.n_players : 1) * game.forest.n_outputs,
                  nullptr};
  if (quantity == PYSHAP_SAABAS) {
    saabas(run).explain(x, out, run);
  } else if (x.rows == 1 && !pairs && !game.is_marginal()) {
    single_rows_.run(rows, run);
  } else {
    (pairs ? interactions : values).run(rows, run);
  }
  if (check) check_sums(rows);
}

const Saabas& TreeExplainer::saabas(Run& run) {
  const std::lock_guard lock(mutex_);
  if (!saabas_) saabas_ = std::make_unique<const Saabas>(game, run);
  return *saabas_;
}

void TreeExplainer::check_sums(const Rows& rows) const {
  const Matrix& x = rows.x;
  const size_t n_outputs = game.forest.n_outputs;
  const size_t count = std::clamp<size_t>(x.rows / kRowsPerChecked, 1, kMaxChecked);
  std::vector<double> margins(n_outputs);
  for (size_t i = 1; i <= count; ++i) {
    // Less i, so that the sample does not keep to one lane of the tiles.
    const size_t row = i * x.rows / count - i;
    predict_row(game.forest, x, row, margins.data());
    const double* cells = rows.out + row * rows.row_length;
    for (size_t k = 0; k < n_outputs; ++k) {
      double sum = game.expected[k];
      for (size_t cell = k; cell < rows.row_length; cell += n_outputs) sum += cells[cell];
      // Rounding grows with the terms of a sum, however small the sum itself is.
      const double terms = game.magnitudes[k] + std::abs(game.forest.base[k]);
      if (std::abs(sum - margins[k]) <= 1e-9 * terms + 1e-300) continue;
      fail(PYSHAP_CHECK_FAILED, "The values of row ", row, " add up to ", sum,
           ", but the model predicts ", margins[k],
           ". If no other thread changed the input during the call, please report this as a bug.");
    }
  }
}

}  // namespace pyshap
