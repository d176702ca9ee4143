#include "tree/program.hpp"

#include <algorithm>

namespace pyshap {
namespace {

// The standing plan is the best one for the first of these numbers of rows whose pieces fit in
// memory. Tables are built once, so even a server of single rows is better off with them.
constexpr double kStandingRows[] = {8192, 256, 8};

// Each wave of pieces reads the input and adds to the output once, so many rows want large waves.
// Few rows want a wave that is still in the cache when they come.
constexpr double kWaveBytesPerRow = 2048;
constexpr double kLeastWaveBytes = 8 << 20;

size_t arena_length(double bytes) { return static_cast<size_t>(bytes * 1.1) / sizeof(double); }

void apply_all(const std::vector<Batch>& batches, const Matrix& x, Output out, bool clear,
               const PairWeights* pair_weights, Run& run, double from, double to) {
  const double step = (to - from) / static_cast<double>(batches.size());
  for (const Batch& batch : batches) {
    run.set_stage(from, from + step);
    batch.apply(x, out, clear && &batch == batches.data(), pair_weights, run);
    from += step;
  }
}

}  // namespace

// An explainer may keep values and interactions, stream a third job, and needs room for its rows.
Program::Program(const Game& game, Job job, size_t memory_budget)
    : game_(game),
      job_(job),
      keep_bytes_(0.3 * static_cast<double>(memory_budget)),
      wave_bytes_(0.15 * static_cast<double>(memory_budget)) {}

const Plan& Program::standing_plan(Run& run) {
  const std::lock_guard lock(mutex_);
  if (standing_) return *standing_;
  Plan plan;
  for (const double rows : kStandingRows) {
    plan = make_plan(game_, job_, rows, run);
    if (plan.cost.bytes <= keep_bytes_ || plan.cost.bytes == plan.walk_cost.bytes) break;
  }
  standing_ = std::make_unique<const Plan>(std::move(plan));
  return *standing_;
}

const std::vector<Batch>& Program::kept_batches(Run& run) {
  const std::lock_guard lock(mutex_);
  if (batches_.empty()) {
    auto arena = std::make_unique<Arena>(arena_length(standing_->cost.bytes));
    batches_ = build_batches(game_, job_, standing_->pieces, *arena, run);
    arena_ = std::move(arena);
  }
  return batches_;
}

void Program::run(const Matrix& x, Output out, const PairWeights* pair_weights, Run& run) {
  run.set_stage(0, 0);
  const Plan& standing = standing_plan(run);
  const bool kept = standing.cost.bytes <= keep_bytes_;
  const auto rows = static_cast<double>(x.rows);
  const double cycles = kept ? rows * standing.cost.per_row : standing.cost.total(rows);
  if (cycles > 30 * standing.own_cycles) {
    const Plan tailored = make_plan(game_, job_, rows, run);
    if (tailored.cost.total(rows) < 0.9 * cycles)
      return stream(tailored, x, out, pair_weights, run);
  }
  if (!kept) return stream(standing, x, out, pair_weights, run);
  apply_all(kept_batches(run), x, out, true, pair_weights, run, 0, 1);
}

void Program::stream(const Plan& plan, const Matrix& x, Output out, const PairWeights* pair_weights,
                     Run& run) const {
  const auto rows = static_cast<double>(x.rows);
  const double most = std::min(wave_bytes_, std::max(kLeastWaveBytes, rows * kWaveBytesPerRow));
  Arena arena(arena_length(std::min(most, plan.cost.bytes)));
  double done = 0;
  for (auto first = plan.pieces.begin(); first != plan.pieces.end();) {
    Cost wave = first->cost;
    auto end = first + 1;
    while (end != plan.pieces.end() && wave.bytes + end->cost.bytes <= most) wave += end++->cost;
    const double after = std::min(1.0, done + wave.total(rows) / plan.cost.total(rows));
    arena.reset();
    run.set_stage(done, done);
    apply_all(build_batches(game_, job_, {first, end}, arena, run), x, out,
              first == plan.pieces.begin(), pair_weights, run, done, after);
    done = after;
    first = end;
  }
}

}  // namespace pyshap
