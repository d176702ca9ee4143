// A leaf's values for every pattern at once, for either game.
//
// Let c[r] be the leaf's value times the chance that absent players fail the set r, and let the row
// fail the set x. At each point t of the rule, a subset sum over the patterns gives
//
//   Z[x] = sum, over the r that share no player with x, of c[r] t^|r|,
//
// and the moments are M(a, b)[x] = sum over the points of w Z[x] (1 - t)^(|x| - b) / t^a. A player
// in x gets -M(0, 1)[x], and any other player i gets M(1, 0)[x] - M(1, 1)[x + i]. An interaction
// takes that same step for each of its two players.
#include "kernels/lanes.hpp"
#include "kernels/tables.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

constexpr size_t kPatternsAtOnce = 128;

struct Order {
  size_t a, b;
};
enum Moment { k01, k10, k11, kValueMoments, k02 = kValueMoments, k12, k20, k21, k22, kAllMoments };
constexpr Order kOrders[kAllMoments] = {{0, 1}, {1, 0}, {1, 1}, {0, 2},
                                        {1, 2}, {2, 0}, {2, 1}, {2, 2}};

// Arrays a power of two apart would compete for the same cache sets.
size_t array_pitch(const Leaf& leaf) { return (size_t{1} << leaf.bits) + 8; }

size_t scratch_length(const Leaf& leaf) {
  return (kAllMoments + leaf.n_points + leaf.width) * array_pitch(leaf);
}

// The subset sum over kBits bits from `bit` up. A row that meets a player takes either kind of r.
template <size_t kBits>
void sum_over_bits(double* z, size_t size, size_t bit) {
  constexpr size_t kCount = 1 << kBits;
  for (size_t group = 0; group < size; group += kCount * bit) {
    for (size_t first = group; first < group + bit; first += kLanes) {
      Vec v[kCount];
      for (size_t i = 0; i < kCount; ++i) v[i] = load(z + first + i * bit);
#pragma GCC unroll 3
      for (size_t step = 1; step < kCount; step *= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < kCount; ++i) {
          if (i & step) continue;
          const Vec meets = v[i];
          v[i] += v[i + step];
          v[i + step] = meets;
        }
      }
      for (size_t i = 0; i < kCount; ++i) store(z + first + i * bit, v[i]);
    }
  }
}

void sum_subsets(const double* shares, size_t size, const PointPowers& powers, double* z) {
  for (size_t first = 0; first < size; first += kLanes) {
    Vec v = load(shares + first) * load(powers.of_t[count_bits(first)]);
#pragma GCC unroll 3
    for (size_t bit = 1; bit < kLanes; bit *= 2) {
      v = select(lanes_with(bit, 0), exchange(v, bit), exchange(v, bit) + v);
    }
    store(z + first, v);
  }
  size_t bit = kLanes;
  for (; 8 * bit <= size; bit *= 8) sum_over_bits<3>(z, size, bit);
  if (4 * bit == size) sum_over_bits<2>(z, size, bit);
  if (2 * bit == size) sum_over_bits<1>(z, size, bit);
}

template <size_t kMoments>
void take_moments(const Leaf leaf, const double* z, double* moments) {
  const size_t pitch = array_pitch(leaf);
  for (size_t first = 0; first < size_t{1} << leaf.bits; first += kLanes) {
    const size_t failed = 2 + count_bits(first);
    Vec sums[kMoments]{};
    for (size_t q = 0; q < leaf.n_points; ++q) {
      const Vec sum = load(z + q * pitch + first);
      for (size_t m = 0; m < kMoments; ++m) {
        const double* weight = leaf.points[q].weighted[kOrders[m].a][failed - kOrders[m].b];
        sums[m] = multiply_add(sum, load(weight), sums[m]);
      }
    }
    for (size_t m = 0; m < kMoments; ++m) store(moments + m * pitch + first, sums[m]);
  }
}

// The moments around one vector of patterns.
struct Moments {
  const double* arrays;
  size_t pitch;
  size_t first;

  // At the patterns with `bits` flipped; only lanes where that sets them are used.
  [[gnu::always_inline]] Vec at(Moment moment, size_t bits = 0) const {
    const Vec v = load(arrays + moment * pitch + (first ^ (bits & -kLanes)));
    return __builtin_constant_p(bits) && bits == 0 ? v : exchange(v, bits % kLanes);
  }

  [[gnu::always_inline]] Vec value(size_t i) const {
    return select(lanes_with(i, first), -at(k01), at(k10) - at(k11, i));
  }

  [[gnu::always_inline]] Vec interaction(size_t i, size_t j) const {
    const Mask fails_i = lanes_with(i, first);
    const Vec meets_both = (at(k20) - at(k21, i)) - (at(k21, j) - at(k22, i | j));
    return select(lanes_with(j, first), select(fails_i, at(k02), at(k12, i) - at(k11)),
                  select(fails_i, at(k12, j) - at(k11), meets_both));
  }
};

// Pattern p goes to entry p ^ flip.
struct Destination {
  double* entries;
  size_t flip;
  bool adds;
};

template <bool kPairs>
void write_columns(const Leaf leaf, size_t column, size_t begin, size_t end, const double* moments,
                   const Destination to) {
  size_t offsets[kLanes];
  for (size_t i = 0; i < kLanes; ++i) offsets[i] = (i ^ to.flip % kLanes) * leaf.width + column;
  ColumnBits columns[kLanes];
  for (size_t i = 0; i < kLanes; ++i) columns[i] = leaf.columns[column + i];
  for (size_t first = begin; first < end; first += kLanes) {
    const Moments around{moments, array_pitch(leaf), first};
    Vec block[kLanes];
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes; ++i) {
      const auto [one, other] = columns[i];
      block[i] = one == 0 ? Vec{} : kPairs ? around.interaction(one, other) : around.value(one);
    }
    transpose(block);
    double* entries = to.entries + (first ^ (to.flip & -kLanes)) * leaf.width;
    for (size_t i = 0; i < kLanes; ++i) {
      double* entry = entries + offsets[i];
      store(entry, to.adds ? load(entry) + block[i] : block[i]);
    }
  }
}

void add_leaf(const Leaf& leaf, const LeafIndex& index, bool first, double* scratch,
              double* entries) {
  const size_t width = leaf.width;
  const size_t pitch = array_pitch(leaf);
  double* moments = scratch;
  double* z = moments + kAllMoments * pitch;
  // If each split of the subtree adds a player to this leaf's path, each entry has its own pattern.
  bool is_table = index.n_failed << index.path_bits == size_t{1} << leaf.bits;
  for (size_t high = 0; high < index.n_failed; ++high) {
    is_table &= (index.failed[high] ^ index.failed[0]) == high << index.path_bits;
  }
  is_table &= index.failed[0] % (size_t{1} << index.path_bits) == 0;
  double* by_pattern = z + leaf.n_points * pitch;
  const Destination to =
      is_table ? Destination{entries, index.failed[0], !first} : Destination{by_pattern, 0, false};
  for (size_t q = 0; q < leaf.n_points; ++q) {
    sum_subsets(leaf.shares, size_t{1} << leaf.bits, leaf.points[q], z + q * pitch);
  }
  (leaf.pairs_from < width ? take_moments<kAllMoments> : take_moments<kValueMoments>)(leaf, z,
                                                                                      moments);
  // A large table leaves the caches between one column and the next, unless it is taken in parts.
  const size_t size = size_t{1} << leaf.bits;
  const size_t step = size < kPatternsAtOnce ? size : kPatternsAtOnce;
  for (size_t begin = 0; begin < size; begin += step) {
    for (size_t column = 0; column < width; column += kLanes) {
      (column < leaf.pairs_from ? write_columns<false> : write_columns<true>)(leaf, column, begin,
                                                                              begin + step, moments,
                                                                              to);
    }
  }
  if (is_table) return;

  const size_t n_paths = size_t{1} << index.path_bits;
  for (size_t high = 0; high < index.n_failed; ++high) {
    const size_t failed = index.failed[high];
    double* entry = entries + high * n_paths * width;
    for (size_t path = 0; path < n_paths; ++path) {
      const double* terms = by_pattern + (path | failed) * width;
      for (size_t column = 0; column < width; column += kLanes, entry += kLanes) {
        store(entry, first ? load(terms + column) : load(entry) + load(terms + column));
      }
    }
  }
}

}  // namespace

extern const LeafKernels leaf_kernels{scratch_length, add_leaf};

}  // namespace pyshap::PYSHAP_ISA
