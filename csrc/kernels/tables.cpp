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

// The entries lie far apart, so they are all requested before the first is read.
void look_up_row(const Table* tables, size_t n_tables, const Condition* conditions,
                 const uint32_t* effects, const uint64_t* left, size_t row, double* sums) {
  constexpr size_t kTablesAtOnce = 64;
  for (; n_tables > 0; tables += kTablesAtOnce) {
    const size_t count = n_tables < kTablesAtOnce ? n_tables : kTablesAtOnce;
    n_tables -= count;
    const double* entries[kTablesAtOnce];
    for (size_t t = 0; t < count; ++t) {
      size_t index = 0;
      for (const Condition* end = conditions + tables[t].n_conditions; conditions != end;
           ++conditions) {
        index |= conditions->bit & -((left[conditions->test] >> row ^ conditions->left) & 1);
      }
      entries[t] = tables[t].entries + index * tables[t].width;
      __builtin_prefetch(entries[t]);
    }
    for (size_t t = 0; t < count; ++t) {
      for (size_t column = 0; column < tables[t].width; column += kLanes, effects += kLanes) {
        for (size_t i = 0; i < kLanes; ++i)
          sums[effects[i] * kNarrowPitch] += entries[t][column + i];
      }
    }
  }
}

void look_up(const Table* tables, size_t n_tables, const Condition* conditions,
             const uint32_t* effects, const uint64_t* left, const Tile& tile, double* sums) {
  const size_t rows = tile.rows;
  const size_t pitch = tile.pitch;
  if (rows <= kFewRows && pitch == kNarrowPitch) {
    for (size_t row = 0; row < rows; ++row) {
      look_up_row(tables, n_tables, conditions, effects, left, row, sums + row);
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

extern const TableKernels table_kernels{index, look_up};

}  // namespace pyshap::PYSHAP_ISA
