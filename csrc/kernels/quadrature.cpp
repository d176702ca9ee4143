// Path-dependent values as an integral (Owen 1972). For a leaf of value v, with o_j = 1 if the row
// meets the path's conditions on player j and z_j the chance that an absent j meets them,
//
//   phi_i = v * integral over t in [0, 1] of (o_i - z_i) * product over j != i of f_j(t),
//   f_j(t) = t o_j + (1 - t) z_j.
//
// The walk carries down C, the product of the f_j so far, and carries up H, the sum of v C over
// the leaves below. An edge changes its player's rate (o - z) / f; that change times H is its part
// of phi. Every number is kept at each point t of the rule.
#include "kernels/lanes.hpp"
#include "kernels/walk.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

// A row's state at a split: it met the player's earlier conditions and goes left or right, or it
// failed one. An edge has these constants at each point; a node's leaves share one edge, with
// their values folded in.
enum EdgeConstant { kFactorLeft, kFactorRight, kFactorFailed, kGainLeft, kGainRight, kEdgeSize };

// Enough independent vectors to hide the latency of an addition.
constexpr size_t kStripVectors = 4;

bool has_leaves(const WalkNode& node) { return node.child[0] == 0 || node.child[1] == 0; }

// The constants start with the rate of a failed player. Each node then has one edge per child that
// is a split, and one for its leaves; with interactions, the rates of its player on each side too.
size_t node_length(const WalkNode& node, bool interactions) {
  const size_t edges = node.child[0] == 0 && node.child[1] == 0 ? 1 : 2;
  return edges * kEdgeSize + (interactions ? 2 : 0);
}

size_t constants_length(const Walk& walk, size_t rule_size) {
  size_t length = 1;
  for (size_t i = 0; i < walk.n_nodes; ++i) length += node_length(walk.nodes[i], walk.interactions);
  return length * rule_size + kLanes;
}

// Writes the points from q on. Returns how many arrays the node has.
size_t make_node(const WalkNode& node, bool interactions, const Rule& rule, size_t q, double* out) {
  const Vec t = load(rule.points + q);
  const Vec u = 1 - t;
  const Vec w = load(rule.weights + q);
  const Vec over_before = 1 / (t + u * node.reach);
  size_t count = 0;
  const auto put = [&](Vec constant) { store(out + count++ * rule.size + q, constant); };

  Vec edges[2][kEdgeSize];
  Vec rates[2];
  for (size_t side = 0; side < 2; ++side) {
    const double share = side == 0 ? node.left_share : 1 - node.left_share;
    const double reach = node.reach * share;
    const Vec after = t + u * reach;
    const Vec over_after = 1 / after;
    Vec* edge = edges[side];
    edge[kFactorLeft + side] = after * over_before;
    edge[kFactorRight - side] = u * reach * over_before;
    edge[kFactorFailed] = splat(share);
    edge[kGainLeft + side] = w * (node.reach - reach) * over_after * over_before;
    edge[kGainRight - side] = -w / u * over_before;
    rates[side] = (1 - reach) * over_after;
  }
  if (interactions) put(rates[0]), put(rates[1]);
  Vec leaves[kEdgeSize]{};
  for (size_t side = 0; side < 2; ++side) {
    const Vec* edge = edges[side];
    for (size_t i = 0; i < kEdgeSize; ++i) {
      if (node.child[side] != 0) {
        put(edge[i]);
      } else {
        leaves[i] += node.value[side] * (i < kGainLeft ? edge[i] : edge[i] * edge[i - kGainLeft]);
      }
    }
  }
  if (has_leaves(node)) {
    for (const Vec& constant : leaves) put(constant);
  }
  return count;
}

void make_constants(const Walk& walk, const Rule& rule, double* constants) {
  for (size_t q = 0; q < rule.size; ++q) *constants++ = -1 / (1 - rule.points[q]);
  for (size_t i = 0; i < walk.n_nodes; ++i) {
    // Last points first: their vector runs over into the next array, which is written later.
    size_t count = 0;
    for (size_t block = (rule.size + kLanes - 1) / kLanes; block-- > 0;) {
      count = make_node(walk.nodes[i], walk.interactions, rule, block * kLanes, constants);
    }
    constants += count * rule.size;
  }
}

// An edge's constants at one point, read once for all vectors; unused ones are never loaded.
struct Edge {
  Vec at[kEdgeSize];

  [[gnu::always_inline]] Edge(const double* constants, size_t points, size_t q) {
    for (size_t i = 0; i < kEdgeSize; ++i) at[i] = splat(constants[i * points + q]);
  }
};

// A player on the path, as interactions need it.
struct PathPlayer {
  const double* rate;  // at each point, for rows that met its conditions
  uint64_t met;
};

size_t scratch_length(const Walk& walk, size_t rule_size) {
  return 3 * (walk.depth + 1) * rule_size * kStripVectors * kLanes + 2 * walk.n_positions;
}

// Walks with N vectors of rows. Arrays over the rule hold N vectors for each point.
template <size_t N, bool kInteractions>
struct Strip {
  Walk walk;
  size_t points;
  const double* failed_rate;
  Routes routes;
  size_t first_row;
  size_t pitch;
  double* sums;
  PathPlayer* path;

  template <bool kRepeated>
  struct States {
    Mask left[N];
    Mask met[N];

    [[gnu::always_inline]] States(uint64_t left_rows, uint64_t met_rows) {
      for (size_t i = 0; i < N; ++i) {
        left[i] = mask_of(left_rows >> i * kLanes);
        met[i] = mask_of(met_rows >> i * kLanes);
      }
    }

    [[gnu::always_inline]] Vec factor(const Edge& edge, size_t i) const {
      const Vec routed = select(left[i], edge.at[kFactorLeft], edge.at[kFactorRight]);
      return kRepeated ? select(met[i], routed, edge.at[kFactorFailed]) : routed;
    }

    [[gnu::always_inline]] Vec gain(const Edge& edge, size_t i) const {
      return select(left[i], edge.at[kGainLeft], edge.at[kGainRight]);
    }
  };

  // Sets h, the sum below the node, from c, the product above it. Returns the constants of the
  // next node in depth-first order.
  const double* visit(size_t index, const double* constants, const Vec* c, Vec* h, Vec* free) {
    return walk.nodes[index].earlier < 0 ? visit_as<false>(index, constants, c, h, free)
                                         : visit_as<true>(index, constants, c, h, free);
  }

  template <bool kRepeated>
  [[gnu::always_inline]] const double* visit_as(size_t index, const double* constants, const Vec* c,
                                                Vec* h, Vec* free) {
    const WalkNode& node = walk.nodes[index];
    const size_t n_points = points;
    const uint64_t left = routes.left[index] >> first_row;
    const uint64_t met = routes.met[index] >> first_row;
    Vec* child_c = free;
    Vec* child_h = child_c + n_points * N;
    Vec* terms = child_h + n_points * N;  // with interactions: the gains at each point
    Vec* child_free = kInteractions ? terms + n_points * N : terms;
    const double* next = constants + node_length(node, kInteractions) * n_points;
    const double* edge = constants + (kInteractions ? 2 * n_points : 0);
    const PathPlayer outer = kInteractions && kRepeated ? path[node.position] : PathPlayer{};

    const double* edges[2];
    size_t n_splits = 0;
#pragma GCC unroll 2
    for (size_t side = 0; side < 2; ++side) {
      if (node.child[side] == 0) continue;
      const States<kRepeated> states(left, met);
      for (size_t q = 0; q < n_points; ++q) {
        const Edge down(edge, n_points, q);
        for (size_t i = 0; i < N; ++i) child_c[q * N + i] = c[q * N + i] * states.factor(down, i);
      }
      if (kInteractions) {
        path[node.position] = {constants + side * n_points, met & (side == 0 ? left : ~left)};
      }
      next = visit(node.child[side], next, child_c, n_splits == 0 ? h : child_h, child_free);
      edges[n_splits++] = edge;
      edge += kEdgeSize * n_points;
    }
    if (kInteractions) path[node.position] = outer;

    const States<kRepeated> states(left, met);
    // Completes h from the node's first and last edge, and credits the gains on them.
    const auto ascend = [&](const double* first_edge, const double* last_edge,
                            const auto& point) __attribute__((always_inline)) {
      Vec total[N]{};
      for (size_t q = 0; q < n_points; ++q) {
        const Edge first(first_edge, n_points, q);
        const Edge last(last_edge, n_points, q);
#pragma GCC unroll 8
        for (size_t i = 0; i < N; ++i) {
          if (kInteractions) {
            total[i] += terms[q * N + i] = point(first, last, q * N + i, i, Vec{});
          } else {
            total[i] = point(first, last, q * N + i, i, total[i]);
          }
        }
      }
      credit(node.effect, states, total);
    };
    if (n_splits == 0) {
      ascend(edge, edge, [&](const Edge&, const Edge& leaves, size_t at, size_t i, Vec sum) {
        const Vec above = c[at];
        h[at] = above * states.factor(leaves, i);
        return multiply_add(above, states.gain(leaves, i), sum);
      });
    } else if (n_splits == 1) {
      ascend(edges[0], edge,
             [&](const Edge& split, const Edge& leaf, size_t at, size_t i, Vec sum) {
               return multiply_add(c[at], states.gain(leaf, i),
                                   multiply_add(h[at], states.gain(split, i), sum));
             });
      // In the loop above, these constants would push a sum out of AVX2's 16 registers.
      for (size_t q = 0; q < n_points; ++q) {
        const Edge leaf(edge, n_points, q);
        for (size_t i = 0, at = q * N; i < N; ++i, ++at)
          h[at] = multiply_add(c[at], states.factor(leaf, i), h[at]);
      }
    } else {
      ascend(edges[0], edges[1],
             [&](const Edge& one, const Edge& other, size_t at, size_t i, Vec sum) {
               const Vec first = h[at];
               const Vec second = child_h[at];
               h[at] = first + second;
               return multiply_add(second, states.gain(other, i),
                                   multiply_add(first, states.gain(one, i), sum));
             });
    }
    if (kInteractions) credit_pairs(node, states, terms);
    return next;
  }

  // Rows that failed an earlier condition gain nothing more.
  template <bool kRepeated>
  [[gnu::always_inline]] void credit(size_t effect, const States<kRepeated>& states,
                                     const Vec (&total)[N]) const {
    double* line = sums + walk.effects[effect] * pitch + first_row;
#pragma GCC unroll 8
    for (size_t i = 0; i < N; ++i) {
      const Vec sum = load(line + i * kLanes);
      store(line + i * kLanes,
            kRepeated ? add_where(states.met[i], sum, total[i]) : sum + total[i]);
    }
  }

  // The product of two players' rates changes by this player's change times the other's rate.
  template <bool kRepeated>
  void credit_pairs(const WalkNode& node, const States<kRepeated>& states, const Vec* terms) const {
    Vec failed[N]{};
    for (size_t q = 0; q < points; ++q) {
      for (size_t i = 0; i < N; ++i) {
        failed[i] = multiply_add(terms[q * N + i], splat(failed_rate[q]), failed[i]);
      }
    }
    for (size_t position = 0; position < node.n_positions; ++position) {
      if (position == node.position) continue;
      const PathPlayer other = path[position];
      Vec total[N]{};
      for (size_t q = 0; q < points; ++q) {
        for (size_t i = 0; i < N; ++i) {
          total[i] = multiply_add(terms[q * N + i], splat(other.rate[q]), total[i]);
        }
      }
      for (size_t i = 0; i < N; ++i) {
        total[i] = select(mask_of(other.met >> i * kLanes), total[i], failed[i]);
      }
      credit(node.effect + 1 + position, states, total);
    }
  }
};

template <size_t N, bool kInteractions>
void explain_strips(const Walk& walk, size_t points, const double* constants, Routes routes,
                    const Tile& tile, double* scratch, double* sums) {
  Vec* c = reinterpret_cast<Vec*>(scratch);
  Vec* h = c + points * N;
  auto* path =
      reinterpret_cast<PathPlayer*>(scratch + scratch_length(walk, points)) - walk.n_positions;
  for (size_t i = 0; i < points * N; ++i) c[i] = splat(1);
  for (size_t row = 0; row < tile.rows; row += N * kLanes) {
    Strip<N, kInteractions> strip{walk, points, constants, routes, row, tile.pitch, sums, path};
    strip.visit(0, constants + points, c, h, h + points * N);
  }
}

void explain(const Walk& walk, size_t rule_size, const double* constants, Routes routes,
             const Tile& tile, double* scratch, double* sums) {
  const bool few = tile.rows <= kNarrowPitch;
  const auto form = walk.interactions
                        ? (few ? explain_strips<1, true> : explain_strips<kStripVectors, true>)
                        : (few ? explain_strips<1, false> : explain_strips<kStripVectors, false>);
  form(walk, rule_size, constants, routes, tile, scratch, sums);
}

}  // namespace

extern const QuadratureKernels quadrature_kernels{constants_length, scratch_length, make_constants,
                                                  explain};

}  // namespace pyshap::PYSHAP_ISA
