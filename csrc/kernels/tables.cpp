#include "kernels/tables.hpp"

#include "kernels/lanes.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

// Up to here, plain loads beat a transposition that is mostly padding.
constexpr size_t kFewRows = 2;

[[gnu::always_inline]] inline void index_rows(const Condition* conditions, size_t n_conditions,
                                              const uint64_t* left, uint16_t* index) {
  Shorts parts[kTileRows / kShortLanes]{};
  for (const Condition* c = conditions; c != conditions + n_conditions; ++c) {
    const uint64_t other_way = left[c->test] ^ -uint64_t{c->left};
    for (size_t i = 0; i < kTileRows / kShortLanes; ++i) {
      parts[i] = select(other_way >> i * kShortLanes, parts[i] | c->bit, parts[i]);
    }
  }
  for (size_t i = 0; i < kTileRows / kShortLanes; ++i)
    reinterpret_cast<Shorts*>(index)[i] = parts[i];
}

void index(const Condition* conditions, size_t n_conditions, const uint64_t* left, uint16_t* out) {
  index_rows(conditions, n_conditions, left, out);
}

// Calls visit(pattern) for each subset of `bits`.
template <typename Visit>
[[gnu::always_inline]] inline void for_subsets(uint32_t bits, const Visit& visit) {
  uint32_t subset = 0;
  do {
    visit(subset);
    subset = (subset - bits) & bits;
  } while (subset != 0);
}

// A row's pattern meets an absent one at the leaf only if no slot fails in both.
void add_values(const LeafShares& leaf, ShapleyWeights weights, size_t column, double* scratch) {
  const size_t width = leaf.width;
  for (size_t i = 0; i < leaf.n_patterns; ++i) {
    const uint32_t absent = leaf.patterns[i];
    const auto a = static_cast<ptrdiff_t>(count_bits(absent));
    const Vec gain = add_where(mask_of(absent >> column), Vec{}, splat(leaf.shares[i]));
    const Vec loss = splat(-leaf.shares[i]);
    for_subsets(leaf.slots & ~absent, [&](uint32_t own) {
      const auto b = static_cast<ptrdiff_t>(count_bits(own));
      double* entry = scratch + own * width + column;
      const Vec sum = multiply_add(gain, splat(weights.at(a - 1, b)), load(entry));
      store(entry, add_where(mask_of(own >> column), sum, loss * weights.at(a, b - 1)));
    });
  }
}

void add_interactions(const LeafShares leaf, ShapleyWeights weights, double* scratch) {
  for (size_t i = 0; i < leaf.n_patterns; ++i) {
    const uint32_t absent = leaf.patterns[i];
    const auto a = static_cast<ptrdiff_t>(count_bits(absent));
    const double share = leaf.shares[i];
    for_subsets(leaf.slots & ~absent, [&](uint32_t own) {
      const auto b = static_cast<ptrdiff_t>(count_bits(own));
      const Vec both_gain = splat(share * weights.at(a - 2, b));
      const Vec both_lose = splat(share * weights.at(a, b - 2));
      const Vec mixed = splat(-share * weights.at(a - 1, b - 1));
      const uint64_t gaining = leaf.pairs_within[absent];
      const uint64_t losing = leaf.pairs_within[own];
      const uint64_t any = leaf.pairs_within[absent | own];
      double* entry = scratch + own * leaf.width + leaf.pairs_from;
      for (size_t pair = 0; pair < leaf.width - leaf.pairs_from; pair += kLanes) {
        const Vec term = select(mask_of(gaining >> pair), both_gain,
                                select(mask_of(losing >> pair), both_lose, mixed));
        store(entry + pair, add_where(mask_of(any >> pair), load(entry + pair), term));
      }
    });
  }
}

void add_leaf(const LeafShares& leaf, const LeafIndex& index, ShapleyWeights weights, bool first,
              double* scratch, double* entries) {
  const size_t width = leaf.width;
  const size_t n_paths = size_t{1} << index.path_bits;
  for (size_t column = 0; column < width; column += kLanes) {
    for_subsets(leaf.slots, [&](uint32_t own) { store(scratch + own * width + column, Vec{}); });
  }
  for (size_t column = 0; column < leaf.pairs_from; column += kLanes) {
    add_values(leaf, weights, column, scratch);
  }
  if (leaf.pairs_from < width) add_interactions(leaf, weights, scratch);

  for (size_t high = 0; high < index.n_failed; ++high) {
    const size_t failed = index.failed[high];
    for (size_t column = 0; column < width; column += kLanes) {
      double* entry = entries + high * n_paths * width + column;
      for (size_t path = 0; path < n_paths; ++path, entry += width) {
        const Vec term = load(scratch + (path | failed) * width + column);
        store(entry, first ? term : load(entry) + term);
      }
    }
  }
}

void look_up_row(const Table* tables, size_t n_tables, const Condition* conditions,
                 const uint32_t* effects, const uint64_t* left, size_t row, size_t pitch,
                 double* sums) {
  for (const Table* table = tables; table != tables + n_tables; ++table) {
    size_t index = 0;
    for (size_t i = 0; i < table->n_conditions; ++i, ++conditions) {
      index |= conditions->bit & -((left[conditions->test] >> row ^ conditions->left) & 1);
    }
    const double* entry = table->entries + index * table->width;
    for (size_t column = 0; column < table->width; column += kLanes, effects += kLanes) {
      for (size_t i = 0; i < kLanes; ++i) sums[effects[i] * pitch + row] += entry[column + i];
    }
  }
}

void look_up(const Table* tables, size_t n_tables, const Condition* conditions,
             const uint32_t* effects, const uint64_t* left, const Tile& tile, double* sums) {
  const size_t rows = tile.rows;
  const size_t pitch = tile.pitch;
  if (rows <= kFewRows) {
    for (size_t row = 0; row < rows; ++row) {
      look_up_row(tables, n_tables, conditions, effects, left, row, pitch, sums);
    }
    return;
  }
  for (const Table* table = tables; table != tables + n_tables; ++table) {
    alignas(64) uint16_t index[kTileRows];
    index_rows(conditions, table->n_conditions, left, index);
    conditions += table->n_conditions;
    const size_t width = table->width;
    for (size_t column = 0; column < width; column += kLanes, effects += kLanes) {
      const double* entries = table->entries + column;
      double* lines[kLanes];
      for (size_t i = 0; i < kLanes; ++i) lines[i] = sums + effects[i] * pitch;
      for (size_t row = 0; row < rows; row += kLanes) {
        Vec block[kLanes];
        for (size_t i = 0; i < kLanes; ++i) block[i] = load(entries + index[row + i] * width);
        transpose(block);
        for (size_t i = 0; i < kLanes; ++i) store(lines[i] + row, load(lines[i] + row) + block[i]);
      }
    }
  }
}

}  // namespace

extern const TableKernels table_kernels{index, add_leaf, look_up};

}  // namespace pyshap::PYSHAP_ISA
