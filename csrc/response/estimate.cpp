#include "response/estimate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <queue>

#include "error.hpp"
#include "predict.hpp"
#include "response/pair_game.hpp"
#include "response/row_sample.hpp"

namespace pyshap {
namespace {

constexpr double kSamples = PairGame::kSamplesPerDraw;
constexpr size_t kMaxDraws = 4096;  // for one explained row
// A background is sampled if it has more rows than this, or if their moments take more cells.
constexpr size_t kMaxWholeRows = 1024;
constexpr size_t kMaxWholeCells = size_t{1} << 20;
// A sample never stops on fewer rows: they may all have missed a rare kind.
constexpr size_t kLeastSampledRows = 256;

// Estimates one explained row at a time.
class Estimator {
 public:
  Estimator(const Game& game, const ResponseJob& job, Run& run, size_t worker)
      : game_(game),
        background_(game.background),
        job_(job),
        run_(run),
        worker_(worker),
        n_margins_(game.forest.n_outputs),
        n_outputs_(job.response.n_outputs()),
        pair_(game),
        n_cells_(pair_.used_players().size() * n_outputs_),
        partings_(game),
        row_margins_(n_margins_) {}

  // Returns whether the tolerance was met.
  bool explain(const Matrix& x, size_t row) {
    // The same stream for every row, so that a row's values do not depend on its neighbours.
    random_ = {Random{job_.seed}()};
    partings_.set_row(x, row);
    predict_row(game_.forest, x, row, row_margins_.data());
    values_.assign(n_cells_, 0);
    variances_.assign(n_cells_, 0);
    if (n_cells_ == 0) return true;
    const Response response = job_.for_row(row);
    if (job_.tolerance == 0) return enumerate_all(response), true;
    const bool whole = background_.rows <= kMaxWholeRows &&
                       (background_.rows * n_cells_ <= kMaxWholeCells || background_.rows == 1);
    return whole ? use_every_row(response) : sample_rows(response);
  }

  // Writes the last row's players x outputs; `errors` may be null.
  void write(double* out, double* errors) const {
    for (size_t i = 0; i < n_cells_; ++i) {
      const size_t cell = pair_.used_players()[i / n_outputs_] * n_outputs_ + i % n_outputs_;
      out[cell] = values_[i];
      if (errors) errors[cell] = std::sqrt(variances_[i]);
    }
  }

 private:
  void set_pair(size_t lane, size_t partner) {
    run_.poll(worker_);
    pair_.set_pair(partings_.of(lane), row_margins_.data(),
                   &background_.margins[partner * n_margins_]);
  }

  // Sets the pair to each background row that is wanted, and calls play(row).
  template <typename Wanted, typename Play>
  void for_partners(const Wanted& wanted, const Play& play) {
    for (size_t first = 0; first < background_.rows; first += kTileRows) {
      const Tile& tile = background_.tiles[first / kTileRows];
      uint64_t lanes = 0;
      for (size_t lane = 0; lane < tile.rows; ++lane)
        lanes |= uint64_t{wanted(first + lane)} << lane;
      if (lanes != 0) partings_.find(tile, lanes);
      for (; lanes != 0; lanes &= lanes - 1) {
        const size_t lane = std::countr_zero(lanes);
        set_pair(lane, first + lane);
        play(first + lane);
      }
    }
  }

  template <typename Play>
  void for_partners(const Play& play) {
    for_partners([](size_t) { return true; }, play);
  }

  // How many times too large the worst variance is.
  double excess() const {
    const auto [low, high] = std::ranges::minmax(values_);
    const double allowed = job_.tolerance * (std::max(high, 0.0) - std::min(low, 0.0));
    const double worst = std::ranges::max(variances_);
    return worst > 0 ? worst / (allowed * allowed) : 0;
  }

  void enumerate_all(const Response& response) {
    for_partners([&](size_t partner) {
      require(pair_.n_players() <= PairGame::kMaxEnumerated,
              "Exact values on this scale are limited to ", PairGame::kMaxEnumerated,
              " features that matter for a pair of rows, but here ", pair_.n_players(),
              " do. Give a tolerance above 0.");
      sums_.assign(n_cells_, 0);
      pair_.enumerate(response, sums_.data());
      for (size_t i = 0; i < n_cells_; ++i) values_[i] += background_.weights[partner] * sums_[i];
    });
  }

  // Each background row is a stratum. After one draw for each, more go where the spread is.
  bool use_every_row(const Response& response) {
    const size_t rows = background_.rows;
    sums_.assign(rows * n_cells_, 0);
    squares_.assign(rows * n_cells_, 0);
    draws_.assign(rows, 0);
    spreads_.resize(rows);
    for_partners([&](size_t partner) {
      if (pair_.is_cheap_to_enumerate()) {
        pair_.enumerate(response, &sums_[partner * n_cells_]);
      } else {
        draw_until(response, partner, 1);
      }
    });
    for (pool_strata(); excess() > 1; pool_strata()) {
      if (std::accumulate(draws_.begin(), draws_.end(), 0.0) >= kMaxDraws) return false;
      const std::vector<double> wanted = allocate_draws();
      for_partners([&](size_t partner) { return wanted[partner] > draws_[partner]; },
                   [&](size_t partner) { draw_until(response, partner, wanted[partner]); });
    }
    return true;
  }

  // Adds the draws that lower the summed variance most, until the worst one should be low enough.
  std::vector<double> allocate_draws() const {
    std::vector<double> wanted = draws_;
    std::priority_queue<std::pair<double, size_t>> gains;
    double variance = 0;
    const auto offer = [&](size_t r) {
      gains.emplace(spreads_[r] / (wanted[r] * (wanted[r] + 1)), r);
    };
    for (size_t r = 0; r < wanted.size(); ++r) {
      if (draws_[r] > 0) variance += spreads_[r] / draws_[r], offer(r);
    }
    const double allowed = 0.92 * variance / excess();
    double spent = std::accumulate(draws_.begin(), draws_.end(), 0.0);
    do {
      const auto [gain, r] = gains.top();
      gains.pop();
      variance -= gain;
      ++wanted[r];
      offer(r);
    } while (++spent < kMaxDraws && variance > allowed);
    return wanted;
  }

  void draw_until(const Response& response, size_t partner, double wanted) {
    for (; draws_[partner] < wanted; ++draws_[partner]) {
      run_.poll(worker_);
      pair_.draw(response, random_, {&sums_[partner * n_cells_], &squares_[partner * n_cells_]});
    }
  }

  // A stratum without draws was enumerated.
  void pool_strata() {
    std::ranges::fill(values_, 0);
    std::ranges::fill(variances_, 0);
    for (size_t partner = 0; partner < background_.rows; ++partner) {
      const double weight = background_.weights[partner];
      const double count = draws_[partner] > 0 ? draws_[partner] * kSamples : 1;
      double spread = 0;
      for (size_t i = 0; i < n_cells_; ++i) {
        const double sum = sums_[partner * n_cells_ + i];
        values_[i] += weight * sum / count;
        if (count == 1) continue;
        const double scatter = std::max(0.0, squares_[partner * n_cells_ + i] - sum * sum / count);
        const double variance = weight * weight * scatter / (count - 1);
        variances_[i] += variance / count;
        spread += variance;
      }
      spreads_[partner] = spread;
    }
  }

  // Draws background rows, a tile at a time.
  bool sample_rows(const Response& response) {
    RowSample rows(response, background_, n_cells_);
    const Buffer cells(game_.sources.size() * kTileRows);
    std::fill_n(cells.data(), cells.length(), 0);
    std::vector<uint64_t> missing(game_.sources.size());
    const Tile tile{cells.data(), missing.data(), kTileRows, kTileRows, game_.has_floats};
    bool adds_up = false;
    // Each output has its share of the draws, in which its rare rows turn up.
    while (rows.count() < kMaxDraws * (adds_up ? 1 : n_outputs_)) {
      size_t partners[kTileRows];
      for (size_t& partner : partners) partner = rows.draw(random_);
      game_.gather_background(partners, tile);
      partings_.find(tile, tile.all_rows());
      for (size_t lane = 0; lane < kTileRows; ++lane) {
        set_pair(lane, partners[lane]);
        rows.add(partners[lane], sample_pair(response));
      }
      if (rows.count() < kLeastSampledRows) continue;
      adds_up = rows.estimate(values_.data(), variances_.data());
      if (adds_up && excess() <= 1) return true;
    }
    return false;
  }

  // Returns one estimate of the pair's values.
  const double* sample_pair(const Response& response) {
    sums_.assign(n_cells_, 0);
    if (pair_.is_cheap_to_enumerate()) {
      pair_.enumerate(response, sums_.data());
    } else {
      squares_.assign(n_cells_, 0);
      pair_.draw(response, random_, {sums_.data(), squares_.data()});
      for (double& sum : sums_) sum /= kSamples;
    }
    return sums_.data();
  }

  const Game& game_;
  const Background& background_;
  const ResponseJob& job_;
  Run& run_;
  size_t worker_;
  size_t n_margins_;
  size_t n_outputs_;
  PairGame pair_;
  size_t n_cells_;  // of the players that the trees use
  Partings partings_;
  std::vector<double> row_margins_;
  Random random_{};
  std::vector<double> values_;
  std::vector<double> variances_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  std::vector<double> draws_;  // per background row
  std::vector<double>
      spreads_;  // per background row: the variance that one sample adds, over all cells
};

}  // namespace

void estimate_responses(const Game& game, const ResponseJob& job, const Matrix& x, double* values,
                        double* errors, uint8_t* converged, Run& run) {
  const size_t n_cells = game.n_players * job.response.n_outputs();
  std::vector<std::unique_ptr<Estimator>> estimators(run.threads());
  const auto pairs = static_cast<double>(x.rows * game.background.rows);
  run.for_each(x.rows, 1e-5 * pairs, [&](size_t row, size_t worker) {
    if (!estimators[worker])
      estimators[worker] = std::make_unique<Estimator>(game, job, run, worker);
    Estimator& estimator = *estimators[worker];
    const bool met = estimator.explain(x, row);
    if (converged) converged[row] = met;
    std::fill_n(values + row * n_cells, n_cells, 0);
    if (errors) std::fill_n(errors + row * n_cells, n_cells, 0);
    estimator.write(values + row * n_cells, errors ? errors + row * n_cells : nullptr);
  });
}

}  // namespace pyshap
