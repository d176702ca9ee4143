// The integral of quadrature.cpp for a single row, with the points of the rule across the lanes.
//
// At a point t, the product of the f_j sends a share p of what reaches a split to its left. With
// L = 1 if the row goes left, a = L - left_share, and r = 1 / reach if the row met the player's
// earlier conditions and 0 otherwise,
//
//   e = 1 / (1 + r t / (1 - t)),   p = L - a e.
//
// Shares multiply downwards to C, and the leaves' values average upwards to G. The split's player
// gains C a r e^2 (G_left - G_right) / (1 - t)^2. So the row decides numbers alone, never a branch
// or an address, and a split needs no constants per point, which would take longer to read.
#include "kernels/one_row.hpp"

#include "kernels/lanes.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

constexpr Vec kAsNumber[2] = {Vec{}, 1 + Vec{}};

constexpr size_t kMostVectors = 2;  // of points in one pass

size_t edge_count(const RowWalk& walk) { return kFirstEdge + 2 * walk.n_forks; }

size_t scratch_length(const RowWalk& walk) {
  return (2 * edge_count(walk) + walk.n_effects) * kMostVectors * kLanes +
         edge_count(walk) / sizeof(double) + 1;
}

// What a split does with the C that comes to it.
struct Flow {
  Vec p;
  Vec rate;  // of the player's gain, per difference of G
};

[[gnu::always_inline]] inline Flow flow_at(Vec left, Vec a, Vec r, Vec odds, Vec c) {
  const Vec e = 1 / multiply_add(r, odds, splat(1));
  return {left - a * e, (a * e) * (r * c * e)};
}

// Takes N vectors of points from `first` on.
template <size_t N>
void pass(const RowWalk walk, const Rule& rule, size_t first, const uint64_t* left, double* scratch,
          double* sums) {
  auto* edges = reinterpret_cast<Vec(*)[N]>(scratch);  // C on the way down, and G on the way up
  auto* flows = edges + edge_count(walk);              // of each fork: p, then the rate
  auto* gains = flows + edge_count(walk);
  bool* passed = reinterpret_cast<bool*>(gains + walk.n_effects);  // by edge
  passed[kAboveRoots] = true;
  __builtin_memset(gains, 0, walk.n_effects * sizeof *gains);
  Vec odds[N];
  for (size_t v = 0; v < N; ++v) {
    const Vec t = load(rule.points + first + v * kLanes);
    odds[v] = t / (1 - t);
    edges[kAboveRoots][v] = load(rule.weights + first + v * kLanes) / ((1 - t) * (1 - t));
  }
  // Calls use(v, flow, c) for each vector.
  const auto descend = [&](size_t i, const auto& use) __attribute__((always_inline)) {
    const RowSplit& split = walk.splits[i];
    const Vec side = kAsNumber[left[i] & 1];
    const Vec a = side - splat(split.left_share);
    const Vec r = splat(split.over_reach) * kAsNumber[passed[split.earlier]];
    const Vec* c = edges[split.from];
#pragma GCC unroll 2
    for (size_t v = 0; v < N; ++v) use(v, flow_at(side, a, r, odds[v], c[v]), c[v]);
  };
  const auto ascend = [](Flow flow, Vec g_left, Vec g_right, Vec& g, Vec& gain) {
    g = multiply_add(flow.p, g_left - g_right, g_right);
    gain = multiply_add(flow.rate, g_left - g_right, gain);
  };

  for (size_t i = 0; i < walk.n_forks; ++i) {
    const bool goes_left = left[i] & 1;
    const bool met = passed[walk.splits[i].earlier];
    descend(i, [&](size_t v, Flow flow, Vec c) {
      flows[2 * i][v] = flow.p;
      flows[2 * i + 1][v] = flow.rate;
      edges[kFirstEdge + 2 * i][v] = c * flow.p;
      edges[kFirstEdge + 2 * i + 1][v] = c - c * flow.p;
    });
    passed[kFirstEdge + 2 * i] = met & goes_left;
    passed[kFirstEdge + 2 * i + 1] = met & !goes_left;
  }
  for (const LoneLeaf* leaf = walk.leaves; leaf != walk.leaves + walk.n_leaves; ++leaf) {
    const auto [value, edge] = *leaf;
    for (size_t v = 0; v < N; ++v) edges[edge][v] = splat(value);
  }
  const double* values = walk.tip_values;
  for (size_t i = walk.n_forks; i < walk.n_forks + walk.n_tips; ++i, values += 2) {
    Vec* g = edges[walk.splits[i].to];
    Vec* gain = gains[walk.splits[i].effect];
    const Vec g_left = splat(values[0]);
    const Vec g_right = splat(values[1]);
    descend(i, [&](size_t v, Flow flow, Vec) { ascend(flow, g_left, g_right, g[v], gain[v]); });
  }
  for (size_t i = walk.n_forks; i-- > 0;) {
    Vec* g = edges[walk.splits[i].to];
    Vec* gain = gains[walk.splits[i].effect];
    for (size_t v = 0; v < N; ++v) {
      ascend({flows[2 * i][v], flows[2 * i + 1][v]}, edges[kFirstEdge + 2 * i][v],
             edges[kFirstEdge + 2 * i + 1][v], g[v], gain[v]);
    }
  }
  for (size_t i = 0; i < walk.n_effects; ++i) {
    sums[walk.effects[i] * kNarrowPitch] +=
        sum_lanes(N == 1 ? gains[i][0] : gains[i][0] + gains[i][N - 1]);
  }
}

void explain(const RowWalk& walk, const Rule& rule, const uint64_t* left, double* scratch,
             double* sums) {
  for (size_t first = 0; first < rule.size; first += kMostVectors * kLanes) {
    (rule.size - first > kLanes ? pass<kMostVectors> : pass<1>)(walk, rule, first, left, scratch,
                                                                sums);
  }
}

}  // namespace

extern const OneRowKernels one_row_kernels{scratch_length, explain};

}  // namespace pyshap::PYSHAP_ISA
