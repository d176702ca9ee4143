// Along one order, the coalitions that reach a node are those of one run of steps. Each lane holds
// an order and narrows its run at each fork, so the cost does not grow with the number of players.
#include "kernels/orders.hpp"

#include "kernels/lanes.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

constexpr size_t kVectors = kOrders / kShortLanes;

// From a first step up to, but without, an end.
struct Runs {
  Shorts first[kVectors];
  Shorts end[kVectors];
};

// Splits the runs of the fork's level at the step where its player joins. Returns the orders in
// which the fork counts, during `joined`.
[[gnu::always_inline]] inline uint64_t narrow(Fork fork, const int16_t* steps, size_t n_players,
                                              Runs* levels, Runs& joined) {
  const auto* joins = reinterpret_cast<const Shorts*>(steps + fork.player * kOrders);
  Runs& here = levels[fork.level];
  Runs& below = levels[fork.level + 1];
  const uint64_t restart = -uint64_t{fork.starts_tree};
  uint64_t orders = 0;
  for (size_t i = 0; i < kVectors; ++i) {
    const Shorts step = joins[i];
    const Shorts first = select(restart, Shorts{}, here.first[i]);
    const Shorts end = select(restart, static_cast<int16_t>(n_players + 1) + Shorts{}, here.end[i]);
    const Shorts after = first > step ? first : step;
    joined.first[i] = below.first[i] = after;
    joined.end[i] = below.end[i] = end;
    here.first[i] = first;
    here.end[i] = end < step ? end : step;
    orders |= bits_below(after, end) << i * kShortLanes;
  }
  return orders & -uint64_t{fork.jumps};
}

template <bool kScalarLeaves, bool kOneOutput>
void add_changes_as(const Forks forks, const int16_t* steps, size_t n_players, size_t outputs,
                    Runs* levels, double* changes) {
  const size_t width = kScalarLeaves ? 1 : forks.width;
  const size_t n_outputs = kOneOutput ? 1 : outputs;
  const size_t order_pitch = (n_players + 2) * n_outputs;
  // Runs are found ahead of their use: a loop over a fork's orders often ends in a mispredicted
  // branch, which costs less if it does not wait for the comparisons.
  constexpr size_t kForksAtOnce = 64;
  Runs runs[kForksAtOnce];
  uint64_t counted[kForksAtOnce];
  for (size_t start = 0; start < forks.count; start += kForksAtOnce) {
    const size_t count = forks.count - start < kForksAtOnce ? forks.count - start : kForksAtOnce;
    for (size_t f = 0; f < count; ++f)
      counted[f] = narrow(forks.forks[start + f], steps, n_players, levels, runs[f]);
    for (size_t f = 0; f < count; ++f) {
      const auto* first = reinterpret_cast<const uint16_t*>(runs[f].first);
      const auto* end = reinterpret_cast<const uint16_t*>(runs[f].end);
      const double* jumps = forks.jumps + (start + f) * width;
      const double first_jump = jumps[0];
      double* lines = kOneOutput ? changes : changes + forks.forks[start + f].output;
      for (uint64_t orders = counted[f]; orders != 0; orders &= orders - 1) {
        const size_t order = lowest_bit(orders);
        double* line = lines + order * order_pitch;
        for (size_t k = 0; k < width; ++k) {
          const double jump = kScalarLeaves ? first_jump : jumps[k];
          line[first[order] * n_outputs + k] += jump;
          line[end[order] * n_outputs + k] -= jump;
        }
      }
    }
  }
}

void add_changes(const Forks& forks, const int16_t* steps, size_t n_players, size_t n_outputs,
                 int16_t* levels, double* changes) {
  const auto form = n_outputs == 1     ? add_changes_as<true, true>
                    : forks.width == 1 ? add_changes_as<true, false>
                                       : add_changes_as<false, false>;
  form(forks, steps, n_players, n_outputs, reinterpret_cast<Runs*>(levels), changes);
}

}  // namespace

extern const OrderKernels order_kernels{add_changes};

}  // namespace pyshap::PYSHAP_ISA
