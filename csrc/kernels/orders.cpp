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

template <bool kScalarLeaves>
void add_changes_as(const Forks forks, const int16_t* steps, size_t n_players, size_t n_outputs,
                    Runs* levels, double* changes) {
  const size_t width = kScalarLeaves ? 1 : forks.width;
  const size_t order_pitch = (n_players + 2) * n_outputs;
  for (size_t f = 0; f < forks.count; ++f) {
    const Fork fork = forks.forks[f];
    const auto* joins = reinterpret_cast<const Shorts*>(steps + fork.player * kOrders);
    Runs& here = levels[fork.level];
    Runs& joined = levels[fork.level + 1];
    uint64_t orders = 0;
    for (size_t i = 0; i < kVectors; ++i) {
      const Shorts first = fork.starts_tree ? Shorts{} : here.first[i];
      const Shorts end =
          fork.starts_tree ? static_cast<int16_t>(n_players + 1) + Shorts{} : here.end[i];
      const Shorts after = first > joins[i] ? first : joins[i];
      joined.first[i] = after;
      joined.end[i] = end;
      here.first[i] = first;
      here.end[i] = end < joins[i] ? end : joins[i];
      orders |= bits_below(after, end) << i * kShortLanes;
    }
    const auto* first = reinterpret_cast<const int16_t*>(joined.first);
    const auto* end = reinterpret_cast<const int16_t*>(joined.end);
    const double* jumps = forks.jumps + f * width;
    const double first_jump = jumps[0];
    for (; orders != 0; orders &= orders - 1) {
      const size_t order = lowest_bit(orders);
      double* line = changes + order * order_pitch + fork.output;
      for (size_t k = 0; k < width; ++k) {
        const double jump = kScalarLeaves ? first_jump : jumps[k];
        line[first[order] * n_outputs + k] += jump;
        line[end[order] * n_outputs + k] -= jump;
      }
    }
  }
}

void add_changes(const Forks& forks, const int16_t* steps, size_t n_players, size_t n_outputs,
                 int16_t* levels, double* changes) {
  const auto form = forks.width == 1 ? add_changes_as<true> : add_changes_as<false>;
  form(forks, steps, n_players, n_outputs, reinterpret_cast<Runs*>(levels), changes);
}

}  // namespace

extern const OrderKernels order_kernels{add_changes};

}  // namespace pyshap::PYSHAP_ISA
