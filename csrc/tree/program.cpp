#include "tree/program.hpp"

#include <algorithm>
#include <optional>

namespace pyshap {
namespace {

// The standing plan is the best one for the first of these numbers of rows whose pieces fit in
// memory. Tables are built once, so even a server of a few rows is better off with them.
constexpr double kStandingRows[] = {8192, 1024, 128, 8};

// From here on, it may cost less to build tables into the cache than to fetch kept ones.
constexpr size_t kManyRows = 4096;
constexpr double kCachedWaveBytes = 2 << 20;  // for each thread
constexpr size_t kSlabBlockTiles = 8;         // threads wait for the last block of each wave

// Unless the rows are one slab, each wave reads the input and adds to the output once. Many rows
// then want large waves, and long rows of output larger ones.
constexpr double kWaveBytesPerRow = 2048;
constexpr double kLeastWaveBytes = 4 << 20;

size_t arena_length(double bytes) { return static_cast<size_t>(bytes * 1.1) / sizeof(double); }

void apply_all(const std::vector<Batch>& batches, const Rows& rows, bool first, Run& run,
               double from, double to) {
  const double step = (to - from) / static_cast<double>(batches.size());
  for (const Batch& batch : batches) {
    run.set_stage(from, from + step);
    batch.apply(rows, first && &batch == batches.data(), run);
    from += step;
  }
}

// Builds a plan's pieces a few at a time, into the same memory.
class Waves {
 public:
  Waves(const Game& game, Job job, const Plan& plan, double bytes, Run& run)
      : workspaces(run.threads()),
        game_(game),
        job_(job),
        plan_(plan),
        bytes_(bytes),
        run_(run),
        arena_(arena_length(std::min(bytes, plan.cost.bytes))) {}

  // Calls use(pieces, cost, from, to) with the shares of the work that are done before and after
  // them, in a call that does this n_turns times.
  template <typename Use>
  void for_each(double rows, size_t turn, size_t n_turns, const Use& use) {
    const auto share = [&](double cycles) {
      const double own = std::min(1.0, cycles / plan_.cost.total(rows));
      return (static_cast<double>(turn) + own) / static_cast<double>(n_turns);
    };
    double done = 0;
    for (auto first = plan_.pieces.begin(); first != plan_.pieces.end();) {
      Cost wave = first->cost;
      auto end = first + 1;
      while (end != plan_.pieces.end() && wave.bytes + end->cost.bytes <= bytes_)
        wave += end++->cost;
      const double from = share(done);
      done += wave.total(rows);
      arena_.reset();
      run_.set_stage(from, from);
      use(build_pieces(game_, job_, {first, end}, arena_, workspaces, run_), wave, from,
          share(done));
      first = end;
    }
  }

  std::vector<Workspace> workspaces;

 private:
  const Game& game_;
  const Job job_;
  const Plan& plan_;
  const double bytes_;
  Run& run_;
  Arena arena_;
};

}  // namespace

// An explainer may keep values, single rows and interactions, while a call streams a fourth plan.
Program::Program(const Game& game, Job job, size_t memory_budget)
    : game_(game),
      job_(job),
      keep_bytes_((job.one_row ? 0.2 : 0.25) * static_cast<double>(memory_budget)),
      stream_bytes_(0.2 * static_cast<double>(memory_budget)) {}

std::shared_ptr<const Plan> Program::standing_plan(Run& run) {
  const std::lock_guard lock(mutex_);
  if (standing_) return standing_;
  Plan plan{};
  for (const double rows : kStandingRows) {
    // Fewer rows only turn more tables into walks.
    if (plan.walk_cost.bytes > keep_bytes_ && rows != *std::rbegin(kStandingRows)) continue;
    plan = make_plan(game_, job_, {rows, true}, run);
    if (plan.cost.bytes <= keep_bytes_ || plan.cost.bytes == plan.walk_cost.bytes) break;
  }
  size_t own_bytes = 0;
  for (const PlannedPiece& piece : plan.pieces) own_bytes += piece.parts.capacity() * sizeof(Part);
  auto made = std::make_shared<const Plan>(std::move(plan));
  // The plan of a very large forest may itself be too large to keep.
  if (std::min(made->cost.bytes, static_cast<double>(own_bytes)) <= keep_bytes_) standing_ = made;
  return made;
}

const std::vector<Batch>& Program::kept_batches(Run& run) {
  const std::lock_guard lock(mutex_);
  if (batches_.empty()) {
    auto arena = std::make_unique<Arena>(arena_length(standing_->cost.bytes));
    std::vector<Workspace> workspaces(run.threads());
    batches_ = make_batches(game_, job_,
                            build_pieces(game_, job_, standing_->pieces, *arena, workspaces, run));
    arena_ = std::move(arena);
  }
  return batches_;
}

void Program::run(const Rows& rows, Run& run) {
  run.set_stage(0, 0);
  const auto count = static_cast<double>(rows.x.rows);
  std::optional<Plan> tailored;
  const size_t n_slabs = count_slabs(rows);
  if (n_slabs > 0 && rows.x.rows / n_slabs >= kManyRows) {
    const double slab = count / static_cast<double>(n_slabs);
    Plan plan = make_plan(game_, job_, {slab, false}, run);
    if (plan.cost.bytes > kLeastWaveBytes && 3 * plan.cost.build <= slab * plan.cost.per_row)
      return stream_past_slabs(plan, rows, n_slabs, run);
    if (n_slabs == 1) tailored = std::move(plan);
  }
  const std::shared_ptr<const Plan> owner = standing_plan(run);
  const Plan& standing = *owner;
  const bool kept = standing.cost.bytes <= keep_bytes_;
  const double cycles = kept ? count * standing.cost.per_row : standing.cost.total(count);
  if (!tailored && cycles > 30 * standing.own_cycles)
    tailored = make_plan(game_, job_, {count, false}, run);
  if (tailored && tailored->cost.total(count) < 0.9 * cycles) return stream(*tailored, rows, run);
  if (!kept) return stream(standing, rows, run);
  apply_all(kept_batches(run), rows, true, run, 0, 1);
}

size_t Program::count_slabs(const Rows& rows) const {
  const double tile_bytes = Ledger::complete_size(game_, job_) * kTileRows * sizeof(double);
  const size_t tiles = std::min(rows.n_tiles(), static_cast<size_t>(stream_bytes_ / tile_bytes));
  return tiles > kFewTiles ? divide_up(rows.n_tiles(), tiles) : 0;
}

void Program::stream(const Plan& plan, const Rows& rows, Run& run) const {
  if (count_slabs(rows) == 1) return stream_past_slabs(plan, rows, 1, run);
  if (plan.pieces.empty()) std::fill_n(rows.out, rows.x.rows * rows.row_length, 0);
  const auto count = static_cast<double>(rows.x.rows);
  const double per_row =
      std::max(kWaveBytesPerRow, static_cast<double>(rows.row_length * sizeof(double)));
  const double bytes = std::min(stream_bytes_, std::max(kLeastWaveBytes, count * per_row));
  bool first = true;
  Waves(game_, job_, plan, bytes, run)
      .for_each(count, 0, 1, [&](auto pieces, Cost, double from, double to) {
        apply_all(make_batches(game_, job_, std::move(pieces)), rows, first, run, from, to);
        first = false;
      });
}

// Every row of a slab keeps its tile and its sums through all the waves. The waves then have no
// bearing on the order of summation, so they can follow the number of threads.
void Program::stream_past_slabs(const Plan& plan, const Rows& rows, size_t n_slabs,
                                Run& run) const {
  Ledger ledger(game_, job_);
  ledger.enter_everything();
  ledger.close();
  const size_t tile_length = ledger.size() * kTileRows;
  const Buffer memory(divide_up(rows.n_tiles(), n_slabs) * tile_length);
  // The rows pass through the cache once for each wave, so a wave is not far smaller than they are.
  const double cached = std::max(kCachedWaveBytes * static_cast<double>(run.threads()),
                                 static_cast<double>(memory.length() * sizeof(double)) / 4);
  Waves waves(game_, job_, plan, std::min(cached, stream_bytes_), run);

  for (size_t index = 0; index < n_slabs; ++index) {
    const Rows slab = rows.part(index, n_slabs);
    const auto count = static_cast<double>(slab.x.rows);
    const double copying = 2 * count * static_cast<double>(ledger.size()) * kSecondsPerCycle;
    std::vector<Block> blocks(count_blocks(slab.n_tiles(), run.threads(), kSlabBlockTiles));
    run.for_each(blocks.size(), copying, [&](size_t i, size_t) {
      const Rows part = slab.part(i, blocks.size());
      blocks[i].load(ledger, part,
                     memory.data() + (part.first_row - slab.first_row) * ledger.size());
    });
    waves.for_each(count, index, n_slabs, [&](auto pieces, Cost wave, double from, double to) {
      for (const std::unique_ptr<Piece>& piece : pieces) ledger.enter(*piece);
      run.set_stage(from, to);
      run.for_each(blocks.size(), count * wave.per_row * kSecondsPerCycle,
                   [&](size_t i, size_t worker) {
                     blocks[i].apply(pieces, true, waves.workspaces[worker], run, worker);
                   });
      run.set_stage(to, to);
    });
    run.for_each(blocks.size(), copying, [&](size_t i, size_t) { blocks[i].credit(ledger, true); });
  }
}

}  // namespace pyshap
