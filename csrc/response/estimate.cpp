#include "response/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "error.hpp"
#include "predict.hpp"
#include "response/pair_game.hpp"

namespace pyshap {
namespace {

constexpr double kSamples = PairGame::kSamplesPerDraw;
constexpr size_t kMaxDraws = 4096;  // for one explained row
// A background is sampled if it has more rows than this, or if their moments take more cells.
constexpr size_t kMaxWholeRows = 1024;
constexpr size_t kMaxWholeCells = size_t{1} << 20;
constexpr size_t kRowsBetweenChecks = 64;

// Estimates one explained row at a time.
class Estimator {
 public:
  Estimator(const Game& game, const ResponseJob& job, std::span<const double> cumulative_weights,
            Run& run, size_t worker)
      : background_(game.background),
        job_(job),
        cumulative_weights_(cumulative_weights),
        run_(run),
        worker_(worker),
        n_margins_(game.forest.n_outputs),
        n_outputs_(job.response.n_outputs()),
        n_cells_(game.n_players * n_outputs_),
        pair_(game) {}

  // Returns whether the tolerance was met.
  bool explain(const Matrix& x, size_t row) {
    // The same stream for every row, so that a row's values do not depend on its neighbours.
    random_.seed(job_.seed);
    pair_.set_row(x, row);
    values.assign(n_cells_, 0);
    variances.assign(n_cells_, 0);
    const Response response = job_.for_row(row);
    if (job_.tolerance == 0) return enumerate_all(response), true;
    const bool whole = background_.rows <= kMaxWholeRows &&
                       (background_.rows * n_cells_ <= kMaxWholeCells || background_.rows == 1);
    return whole ? use_every_row(response) : sample_rows(response);
  }

  std::vector<double> values;
  std::vector<double> variances;

 private:
  void set_partner(size_t partner) {
    run_.poll(worker_);
    pair_.set_partner(partner);
  }

  // How many times too large the worst variance is.
  double excess() const {
    const auto [low, high] = std::ranges::minmax(values);
    const double allowed = job_.tolerance * (std::max(high, 0.0) - std::min(low, 0.0));
    const double worst = std::ranges::max(variances);
    return worst > 0 ? worst / (allowed * allowed) : 0;
  }

  void enumerate_all(const Response& response) {
    for (size_t partner = 0; partner < background_.rows; ++partner) {
      set_partner(partner);
      require(pair_.n_players() <= PairGame::kMaxEnumerated,
              "Exact values on this scale are limited to ", PairGame::kMaxEnumerated,
              " features that matter for a pair of rows, but here ", pair_.n_players(),
              " do. Give a tolerance above 0.");
      sums_.assign(n_cells_, 0);
      pair_.enumerate(response, sums_.data());
      for (size_t i = 0; i < n_cells_; ++i) values[i] += background_.weights[partner] * sums_[i];
    }
  }

  // Each background row is a stratum. After one draw for each, more go where the spread is.
  bool use_every_row(const Response& response) {
    const size_t rows = background_.rows;
    sums_.assign(rows * n_cells_, 0);
    squares_.assign(rows * n_cells_, 0);
    draws_.assign(rows, 0);
    spreads_.resize(rows);
    for (size_t partner = 0; partner < rows; ++partner) {
      set_partner(partner);
      if (pair_.is_cheap_to_enumerate()) {
        pair_.enumerate(response, &sums_[partner * n_cells_]);
      } else {
        draw_until(response, partner, 1);
      }
    }
    for (size_t spent = rows; pool_strata(), excess() > 1;) {
      if (spent >= kMaxDraws) return false;
      // Neyman allocation: draws in proportion to weight times spread, for the variance allowed.
      double variance = 0;
      for (size_t r = 0; r < rows; ++r)
        variance += spreads_[r] * spreads_[r] / std::max(draws_[r], 1.0);
      const double total = std::accumulate(spreads_.begin(), spreads_.end(), 0.0);
      const double per_spread =
          std::min(1.1 * excess() * total / variance, static_cast<double>(kMaxDraws) / total);
      const size_t before = spent;
      size_t neediest = 0;
      for (size_t r = 0; r < rows; ++r) {
        const auto need = [&](size_t i) { return spreads_[i] / std::max(draws_[i], 1.0); };
        if (need(r) > need(neediest)) neediest = r;
        spent += add_draws(response, r, std::round(per_spread * spreads_[r]));
      }
      if (spent == before) spent += add_draws(response, neediest, draws_[neediest] + 1);
    }
    return true;
  }

  size_t add_draws(const Response& response, size_t partner, double wanted) {
    if (!(wanted > draws_[partner])) return 0;
    const auto added = static_cast<size_t>(wanted - draws_[partner]);
    set_partner(partner);
    draw_until(response, partner, wanted);
    return added;
  }

  void draw_until(const Response& response, size_t partner, double wanted) {
    for (; draws_[partner] < wanted; ++draws_[partner]) {
      run_.poll(worker_);
      pair_.draw(response, random_, {&sums_[partner * n_cells_], &squares_[partner * n_cells_]});
    }
  }

  // A stratum without draws was enumerated.
  void pool_strata() {
    std::ranges::fill(values, 0);
    std::ranges::fill(variances, 0);
    for (size_t partner = 0; partner < background_.rows; ++partner) {
      const double weight = background_.weights[partner];
      const double count = draws_[partner] > 0 ? draws_[partner] * kSamples : 1;
      double spread = 0;
      for (size_t i = 0; i < n_cells_; ++i) {
        const double sum = sums_[partner * n_cells_ + i];
        values[i] += weight * sum / count;
        if (count == 1) continue;
        const double scatter = std::max(0.0, squares_[partner * n_cells_ + i] - sum * sum / count);
        const double variance = weight * weight * scatter / (count - 1);
        variances[i] += variance / count;
        spread += variance;
      }
      spreads_[partner] = std::sqrt(spread);
    }
  }

  // Draws background rows by weight. Their responses have a known mean, so a regression on them
  // lowers the variance, and it makes the values add up exactly.
  bool sample_rows(const Response& response) {
    std::vector<double> expected(n_outputs_);
    response.expected(background_, expected.data());
    std::vector<double> offsets(n_margins_);
    std::vector<double> offset_sums(n_outputs_);
    std::vector<double> offset_squares(n_outputs_);
    std::vector<double> products(n_cells_);
    std::vector<double> sample(2 * n_cells_);
    sums_.assign(n_cells_, 0);
    squares_.assign(n_cells_, 0);
    for (size_t count = 1; count <= kMaxDraws; ++count) {
      const size_t partner = draw_partner();
      sample_pair(response, partner, sample);
      response(&background_.margins[partner * n_margins_], offsets.data());
      for (size_t k = 0; k < n_outputs_; ++k) {
        offset_sums[k] += offsets[k] -= expected[k];
        offset_squares[k] += offsets[k] * offsets[k];
      }
      for (size_t i = 0; i < n_cells_; ++i) {
        sums_[i] += sample[i];
        squares_[i] += sample[i] * sample[i];
        products[i] += sample[i] * offsets[i % n_outputs_];
      }
      // Never stop on a few rows: they may all have missed a rare kind.
      if (count % kRowsBetweenChecks != 0 || count < 4 * kRowsBetweenChecks) continue;
      const auto n = static_cast<double>(count);
      bool adds_up = true;
      for (size_t i = 0; i < n_cells_; ++i) {
        const size_t k = i % n_outputs_;
        const double mean_offset = offset_sums[k] / n;
        const double scatter = offset_squares[k] - n * mean_offset * mean_offset;
        const double covariation = products[i] - sums_[i] * mean_offset;
        const bool varies = scatter > 1e-6 * offset_squares[k];
        const double slope = varies ? covariation / scatter : 0;
        adds_up &= varies || std::abs(mean_offset) <= 1e-12 * std::abs(expected[k]);
        values[i] = sums_[i] / n - slope * mean_offset;
        const double residual = squares_[i] - sums_[i] * sums_[i] / n - slope * covariation;
        variances[i] = std::max(0.0, residual) / (n * (n - 2));
      }
      if (adds_up && excess() <= 1) return true;
      if (!adds_up && count == kMaxDraws) return average_every_row(response, sample);
    }
    return false;
  }

  // For a background in which too few rows differ from the rest for a sample to meet one.
  bool average_every_row(const Response& response, std::vector<double>& sample) {
    std::ranges::fill(values, 0);
    std::ranges::fill(variances, 0);
    for (size_t partner = 0; partner < background_.rows; ++partner) {
      const double weight = background_.weights[partner];
      const bool exact = sample_pair(response, partner, sample);
      for (size_t i = 0; i < n_cells_; ++i) {
        values[i] += weight * sample[i];
        const double scatter = exact ? 0 : sample[n_cells_ + i] / kSamples - sample[i] * sample[i];
        variances[i] += weight * weight * std::max(0.0, scatter) / (kSamples - 1);
      }
    }
    return excess() <= 1;
  }

  size_t draw_partner() {
    const double point =
        std::ldexp(static_cast<double>(random_() >> 11), -53) * cumulative_weights_.back();
    const size_t found =
        std::ranges::upper_bound(cumulative_weights_, point) - cumulative_weights_.begin();
    return std::min(found, background_.rows - 1);
  }

  // Writes one estimate of the pair's values, then its sums of squares. Returns whether it is
  // exact.
  bool sample_pair(const Response& response, size_t partner, std::vector<double>& sample) {
    set_partner(partner);
    std::ranges::fill(sample, 0);
    if (pair_.is_cheap_to_enumerate()) return pair_.enumerate(response, sample.data()), true;
    pair_.draw(response, random_, {sample.data(), sample.data() + n_cells_});
    for (size_t i = 0; i < n_cells_; ++i) sample[i] /= kSamples;
    return false;
  }

  const Background& background_;
  const ResponseJob& job_;
  std::span<const double> cumulative_weights_;
  Run& run_;
  size_t worker_;
  size_t n_margins_;
  size_t n_outputs_;
  size_t n_cells_;
  PairGame pair_;
  std::mt19937_64 random_;  // NOLINT(bugprone-random-generator-seed): seeded for each row
  std::vector<double> sums_;
  std::vector<double> squares_;
  std::vector<double> draws_;    // per background row
  std::vector<double> spreads_;  // per background row: weight times the deviation of a sample
};

class Stretch final : public PairWeights {
 public:
  Stretch(const Game& game, const ResponseJob& job, const Matrix& x, Run& run)
      : background_(game.background), job_(job), margins_(x.rows) {
    predict(game.forest, x, false, margins_.data(), run);
  }

  void fill(size_t row, size_t first_partner, size_t count, double* weights) const override {
    const Response response = job_.for_row(row);
    double own = 0;
    response(&margins_[row], &own);
    for (size_t i = 0; i < count; ++i) {
      const double margin = background_.margins[first_partner + i];
      double other = 0;
      response(&margin, &other);
      const double slope = margins_[row] == margin ? 1 : (own - other) / (margins_[row] - margin);
      weights[i] = background_.weights[first_partner + i] * slope;
    }
  }

 private:
  const Background& background_;
  const ResponseJob& job_;
  std::vector<double> margins_;
};

}  // namespace

void estimate_responses(const Game& game, const ResponseJob& job, const Matrix& x, double* values,
                        double* errors, uint8_t* converged, Run& run) {
  const size_t n_cells = game.n_players * job.response.n_outputs();
  if (n_cells == 0) return;
  std::vector<double> cumulative(game.background.rows);
  std::partial_sum(game.background.weights.data(),
                   game.background.weights.data() + cumulative.size(), cumulative.begin());
  std::vector<std::unique_ptr<Estimator>> estimators(run.threads());
  const auto pairs = static_cast<double>(x.rows * game.background.rows);
  run.for_each(x.rows, 1e-5 * pairs, [&](size_t row, size_t worker) {
    if (!estimators[worker])
      estimators[worker] = std::make_unique<Estimator>(game, job, cumulative, run, worker);
    Estimator& estimator = *estimators[worker];
    const bool met = estimator.explain(x, row);
    if (converged) converged[row] = met;
    std::ranges::copy(estimator.values, values + row * n_cells);
    for (size_t i = 0; errors && i < n_cells; ++i)
      errors[row * n_cells + i] = std::sqrt(estimator.variances[i]);
  });
}

void rescale_margins(const Game& game, Program& weighted_pairs, const ResponseJob& job,
                     const Matrix& x, double* values, Run& run) {
  require(game.forest.n_outputs == 1,
          "The rescale method is defined for models with one margin. Use the default method.");
  if (x.rows == 0) return;
  const Stretch stretch(game, job, x, run);
  weighted_pairs.run({x, values, game.n_players, &stretch}, run);
}

}  // namespace pyshap
