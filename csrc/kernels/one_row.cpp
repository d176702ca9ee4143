// Path-dependent values of a single row, with the points of the rule across the lanes. It is the
// walk of quadrature.cpp, but it makes each edge's constants as it goes: for one row, reading them
// takes longer than that.
#include "kernels/lanes.hpp"
#include "kernels/walk.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

struct RowWalk {
  Walk walk;
  Routes routes;
  Vec t;
  Vec u;  // 1 - t
  Vec w;
  Vec w_over_u;
  double* sums;

  // Takes the product above the node, and returns the sum below it.
  Vec visit(size_t index, Vec c) const {
    const WalkNode& node = walk.nodes[index];
    const auto below = [&](size_t side, Vec product) {
      return node.child[side] != 0 ? visit(node.child[side], product) : product * node.value[side];
    };
    const double shares[2] = {node.left_share, 1 - node.left_share};
    if ((routes.met[index] & 1) == 0) {
      const Vec left = below(0, c * shares[0]);
      return left + below(1, c * shares[1]);
    }
    const size_t own = ~routes.left[index] & 1;
    const double other_reach = node.reach * shares[1 - own];
    const Vec before = t + u * node.reach;
    const Vec after = t + u * (node.reach * shares[own]);
    const Vec over_both = 1 / (before * after);
    const Vec over_before = over_both * after;
    const Vec factors[2] = {after * over_before, u * other_reach * over_before};
    const Vec gains[2] = {w * other_reach * over_both, -w_over_u * over_before};
    const Vec left = below(0, c * factors[own]);
    const Vec right = below(1, c * factors[1 - own]);
    sums[walk.effects[node.effect] * kNarrowPitch] +=
        sum_lanes(left * gains[own] + right * gains[1 - own]);
    return left + right;
  }
};

void explain(const Walk& walk, const Rule& rule, Routes routes, double* sums) {
  for (size_t q = 0; q < rule.size; q += kLanes) {
    const Vec t = load(rule.points + q);
    const Vec w = load(rule.weights + q);
    RowWalk{walk, routes, t, 1 - t, w, w / (1 - t), sums}.visit(0, splat(1));
  }
}

}  // namespace

extern const OneRowKernels one_row_kernels{explain};

}  // namespace pyshap::PYSHAP_ISA
