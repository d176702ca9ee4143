// Marginal values over sparse pairs. A row and a background row reach a leaf together only if, on
// every player of its path, one of them meets the conditions. On long paths few pairs do, so each
// row carries the set of its live partners down the tree, and only live pairs cost anything.
#include "kernels/lanes.hpp"
#include "kernels/walk.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

constexpr size_t kPlaneBits = 16;
constexpr size_t kManyPartners = 4;
constexpr size_t kPartners = kPairedTiles * kTileRows;
// The explained rows come first, then the background rows.
constexpr size_t kAllRows = kTileRows + kPartners;

size_t plane_count(const Walk& walk) { return (walk.n_positions + kPlaneBits - 1) / kPlaneBits; }

// A row's gains by position, followed with interactions by one such line for each position.
size_t gains_length(const Walk& walk) {
  return plane_count(walk) * kPlaneBits * (walk.interactions ? 1 + walk.n_positions : 1);
}

size_t failures_length(const Walk& walk) { return (1 + plane_count(walk)) * kAllRows / 4; }

size_t scratch_length(const Walk& walk) {
  return kTileRows * gains_length(walk) + failures_length(walk) + (walk.depth + 1) * kPartners;
}

using Short [[gnu::may_alias]] = uint16_t;
using Partners [[gnu::may_alias]] = uint64_t;

// Read as a byte, a mask goes from memory straight to its register.
[[gnu::always_inline]] inline Mask lanes_of(const Short& plane, size_t first) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  return mask_of(reinterpret_cast<const uint8_t*>(&plane)[first / 8] >> first % 8);
}

template <bool kInteractions>
struct PairWalk {
  Walk walk;
  ShapleyWeights weights;
  Routes routes;
  Tile tile;
  PairedRows background;
  double* sums;
  double* gains;
  size_t gains_pitch;
  size_t line_pitch;
  Short* n_failed;  // per row, how many players it fails on the current path
  Short* planes;    // which ones: a plane of rows for each 16 positions

  // `live` has, for each background tile, each row's partners.
  void visit(size_t index, Partners* live) const {
    const WalkNode& node = walk.nodes[index];
    Partners* child_live = live + kPartners;
    bool reached = false;
    for (size_t side = 0; side < 2; ++side) {
      if (node.child[side] == 0 && node.value[side] == 0) continue;
      const uint64_t flip = -uint64_t{side};
      const uint64_t meets = routes.met[index] & (routes.left[index] ^ flip);
      uint64_t newly_failed[1 + kPairedTiles] = {routes.met[index] & ~meets};
      uint64_t partnered[kPairedTiles]{};
      uint64_t any = 0;
      for (size_t b = 0; b < background.n_tiles; ++b) {
        const Routes partner = background.routes[b];
        const uint64_t partner_meets = partner.met[index] & (partner.left[index] ^ flip);
        newly_failed[1 + b] = partner.met[index] & ~partner_meets;
        any |= partnered[b] =
            narrow(live + b * kTileRows, meets, partner_meets, child_live + b * kTileRows);
      }
      if (any == 0) continue;
      reached = true;
      mark(newly_failed, node.position, 1);
      if (node.child[side] != 0) {
        visit(node.child[side], child_live);
      } else {
        add_leaf(node.value[side], node.n_positions, child_live, partnered);
      }
      mark(newly_failed, node.position, -1);
    }
    if (reached && node.earlier < 0) release(node);
  }

  // A row that fails keeps only the partners that meet. Returns the rows with partners left.
  [[gnu::always_inline]] uint64_t narrow(const Partners* live, uint64_t meets,
                                         uint64_t partner_meets, Partners* child_live) const {
    uint64_t partnered = 0;
    for (size_t row = 0, rows = tile.rows; row < rows; row += kLanes) {
      const Words before = *reinterpret_cast<const Words*>(live + row);
      const Words narrowed = before & static_cast<int64_t>(partner_meets);
      const auto after = Words(select(mask_of(meets >> row), Vec(before), Vec(narrowed)));
      *reinterpret_cast<Words*>(child_live + row) = after;
      partnered |= bits_nonzero(after) << row;
    }
    return partnered;
  }

  // Notes failures on the way down (step 1), and forgets them on the way up (step -1).
  [[gnu::always_inline]] void mark(const uint64_t (&failed)[1 + kPairedTiles], size_t position,
                                   int16_t step) const {
    auto* counts = reinterpret_cast<Shorts*>(n_failed);
    auto* plane = reinterpret_cast<Shorts*>(planes + position / kPlaneBits * kAllRows);
    const auto bit = static_cast<int16_t>(1 << position % kPlaneBits);
    for (size_t i = 0; i < kAllRows / kShortLanes; ++i) {
      const uint64_t rows = failed[i * kShortLanes / kTileRows] >> i * kShortLanes % kTileRows;
      counts[i] = select(rows, counts[i] + step, counts[i]);
      plane[i] = select(rows, plane[i] ^ bit, plane[i]);
    }
  }

  // A queue takes one partner of each row in turn: a loop per row would end in a mispredicted
  // branch after two or three pairs. Only rows with many partners get such a loop.
  void add_leaf(double value, size_t n_positions, const Partners* live,
                const uint64_t (&partnered)[kPairedTiles]) const {
    constexpr size_t kRing = 2 * kPartners;
    uint64_t waiting[kRing];
    uint8_t owner[kRing];  // an index into `live`
    uint8_t crowded[kPartners];
    size_t tail = 0;
    size_t n_crowded = 0;
    const bool plain = !kInteractions && n_positions <= ShapleyWeights::kTabled;
    const size_t many = plain ? kManyPartners : kPartners;
    for (size_t b = 0; b < kPairedTiles; ++b) {
      for (uint64_t rows = partnered[b]; rows != 0; rows &= rows - 1) {
        const auto slot = static_cast<uint8_t>(b * kTileRows + lowest_bit(rows));
        const bool is_crowded = count_bits(live[slot]) >= many;
        owner[tail] = crowded[n_crowded] = slot;
        waiting[tail] = live[slot];
        tail += !is_crowded;
        n_crowded += is_crowded;
      }
    }
    for (size_t i = 0; i < n_crowded; ++i)
      add_partners(value, n_positions, crowded[i], live[crowded[i]]);
    const PairWalk local = *this;  // or each store would force these fields to be read again
    for (size_t head = 0; head != tail; ++head) {
      const uint64_t partners = waiting[head % kRing];
      const uint8_t slot = owner[head % kRing];
      const uint64_t rest = partners & (partners - 1);
      waiting[tail % kRing] = rest;
      owner[tail % kRing] = slot;
      tail += rest != 0;
      const size_t row = slot % kTileRows;
      const size_t partner = slot - row + lowest_bit(partners);
      if (n_positions <= kPlaneBits) {  // the usual case, without its loop over planes
        local.add_pair(value, kPlaneBits, row, partner);
      } else {
        local.add_pair(value, n_positions, row, partner);
      }
    }
  }

  // Sums a row's gains in registers, and its losses as one number: they all go to the same players.
  void add_partners(double value, size_t n_positions, size_t slot, uint64_t partners) const {
    const size_t row = slot % kTileRows;
    const size_t first_partner = slot - row;
    const double* shares = background.weights + row * background.weight_pitch + first_partner;
    const Short* partner_failures = n_failed + kTileRows + first_partner;
    const ptrdiff_t b = n_failed[row];
    for (size_t first = 0; first < n_positions; first += kPlaneBits) {
      const Short* plane = planes + first / kPlaneBits * kAllRows;
      Vec gain[kPlaneBits / kLanes]{};
      double loss = 0;
      for (uint64_t rest = partners; rest != 0; rest &= rest - 1) {
        const size_t partner = lowest_bit(rest);
        const ptrdiff_t a = partner_failures[partner];
        const Vec term = splat(shares[partner] * weights.at(a - 1, b, ShapleyWeights::kTabled));
        loss -= shares[partner] * weights.at(a, b - 1, ShapleyWeights::kTabled);
        for (size_t i = 0; i < kPlaneBits / kLanes; ++i) {
          gain[i] = add_where(lanes_of(plane[kTileRows + first_partner + partner], i * kLanes),
                              gain[i], term);
        }
      }
      double* line = gains + row * gains_pitch + first;
      for (size_t i = 0; i < kPlaneBits / kLanes; ++i, line += kLanes) {
        const Vec both = add_where(lanes_of(plane[row], i * kLanes), gain[i], splat(loss));
        store(line, multiply_add(both, splat(value), load(line)));
      }
    }
  }

  [[gnu::always_inline]] void add_pair(double value, size_t n_positions, size_t row,
                                       size_t partner) const {
    const double share = value * background.weights[row * background.weight_pitch + partner];
    const ptrdiff_t a = n_failed[kTileRows + partner];
    const ptrdiff_t b = n_failed[row];
    double* line = gains + row * gains_pitch;
    add_line(line, n_positions, row, partner, share * weights.at(a - 1, b, n_positions),
             -share * weights.at(a, b - 1, n_positions));
    if (!kInteractions) return;
    const double mixed = -share * weights.at(a - 1, b - 1, n_positions);
    for (size_t first = 0; first < n_positions; first += kPlaneBits) {
      const Short* plane = planes + first / kPlaneBits * kAllRows;
      const uint64_t gaining = plane[kTileRows + partner];
      for (uint64_t bits = gaining | plane[row]; bits != 0; bits &= bits - 1) {
        const size_t position = first + lowest_bit(bits);
        const bool gains_too = gaining >> lowest_bit(bits) & 1;
        add_line(line + (1 + position) * line_pitch, position, row, partner,
                 gains_too ? share * weights.at(a - 2, b, n_positions) : mixed,
                 gains_too ? mixed : share * weights.at(a, b - 2, n_positions));
      }
    }
  }

  // Adds `gain` at the positions that the partner fails, and `loss` at those that the row fails.
  // It may write past n_positions, to the end of that plane.
  [[gnu::always_inline]] void add_line(double* line, size_t n_positions, size_t row, size_t partner,
                                       double gain, double loss) const {
    const Short* plane = planes;
    for (size_t first = 0; first < n_positions; first += kPlaneBits, plane += kAllRows) {
      for (size_t i = 0; i < kPlaneBits; i += kLanes) {
        const Vec sum =
            add_where(lanes_of(plane[kTileRows + partner], i), load(line + first + i), splat(gain));
        store(line + first + i, add_where(lanes_of(plane[row], i), sum, splat(loss)));
      }
    }
  }

  // Gains are kept by position, so that a pair adds to a few adjacent numbers. They go to the
  // player's sums when the walk leaves the split that gave it the position.
  void release(const WalkNode& node) const {
    release_column(node.position, walk.effects[node.effect]);
    if (!kInteractions) return;
    for (size_t other = 0; other < node.position; ++other) {
      release_column((1 + node.position) * line_pitch + other,
                     walk.effects[node.effect + 1 + other]);
    }
  }

  void release_column(size_t column, size_t effect) const {
    double* line = sums + effect * tile.pitch;
    double* gain = gains + column;
    for (size_t row = 0; row < tile.rows; ++row, gain += gains_pitch) {
      line[row] += *gain;
      *gain = 0;
    }
  }
};

template <bool kInteractions>
void explain_as(const Walk& walk, ShapleyWeights weights, Routes routes, const Tile& tile,
                const PairedRows& background, double* scratch, double* sums) {
  double* failures = scratch + tile.rows * gains_length(walk);
  auto* live = reinterpret_cast<Partners*>(failures + failures_length(walk));
  __builtin_memset(scratch, 0, (failures + failures_length(walk) - scratch) * sizeof(double));
  for (size_t b = 0; b < background.n_tiles; ++b) {
    for (size_t row = 0; row < kTileRows; ++row) {
      live[b * kTileRows + row] = row < tile.rows ? background.rows[b] : 0;
    }
  }
  auto* n_failed = reinterpret_cast<Short*>(failures);
  const PairWalk<kInteractions> pairs{walk,
                                      weights,
                                      routes,
                                      tile,
                                      background,
                                      sums,
                                      scratch,
                                      gains_length(walk),
                                      plane_count(walk) * kPlaneBits,
                                      n_failed,
                                      n_failed + kAllRows};
  pairs.visit(0, live);
}

void explain(const Walk& walk, ShapleyWeights weights, Routes routes, const Tile& tile,
             const PairedRows& background, double* scratch, double* sums) {
  const auto form = walk.interactions ? explain_as<true> : explain_as<false>;
  form(walk, weights, routes, tile, background, scratch, sums);
}

}  // namespace

extern const PairKernels pair_kernels{scratch_length, explain};

}  // namespace pyshap::PYSHAP_ISA
