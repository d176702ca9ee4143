#include "kernels/tables.hpp"

#include "kernels/lanes.hpp"

namespace pyshap::PYSHAP_ISA {
namespace {

[[gnu::always_inline]] inline void index_rows(const Condition* conditions, size_t n_conditions,
                                              const uint64_t* left, uint16_t* index) {
  Shorts parts[kTileRows / kShortLanes]{};
  for (const Condition* c = conditions; c != conditions + n_conditions; ++c) {
    set_where(left[c->test] ^ -uint64_t{c->left}, c->bit, parts);
  }
  for (size_t i = 0; i < kTileRows / kShortLanes; ++i)
    reinterpret_cast<Shorts*>(index)[i] = parts[i];
}

void index(const Condition* conditions, size_t n_conditions, const uint64_t* left, uint16_t* out) {
  index_rows(conditions, n_conditions, left, out);
}

void find_entries(const Table* tables, size_t n_tables, const Condition* conditions,
                  const uint32_t* effects, const uint64_t* left, Lookup* lookups) {
  for (const Table* table = tables; table != tables + n_tables; effects += table++->width) {
    size_t index = 0;
    for (const Condition* end = conditions + table->n_conditions; conditions != end; ++conditions) {
      index |= conditions->bit & -((left[conditions->test] ^ conditions->left) & 1);
    }
    *lookups = {table->entries + index * table->width, effects, table->width};
    __builtin_prefetch(lookups++->entry, 0, 2);
  }
}

void add_lookups(const Lookup* lookups, size_t count, double* sums) {
  for (size_t i = 0; i < count; ++i) {
    const auto [entry, effects, width] = lookups[i];
    for (size_t first = 0; first < width; first += kLanes) {
      for (size_t k = 0; k < kLanes; ++k)
        sums[effects[first + k] * kNarrowPitch] += entry[first + k];
    }
  }
}

constexpr size_t kColumnsAtOnce = 8;  // a cache line of each entry

// Adds kColumns columns, from entries that are `width` apart. Prefetching the next table's entries
// here makes it a quarter slower.
template <size_t kColumns>
[[gnu::always_inline]] inline void add_columns(const double* entries, size_t width,
                                               const uint16_t* index, const uint32_t* effects,
                                               size_t rows, size_t pitch, double* sums) {
  double* lines[kColumns];
  for (size_t i = 0; i < kColumns; ++i) lines[i] = sums + effects[i] * pitch;
  for (size_t row = 0; row < rows; row += kLanes) {
    const double* from[kLanes];
    for (size_t i = 0; i < kLanes; ++i) from[i] = entries + index[row + i] * width;
#pragma GCC unroll 4
    for (size_t first = 0; first < kColumns; first += kLanes) {
      Vec block[kLanes];
      for (size_t i = 0; i < kLanes; ++i) block[i] = load(from[i] + first);
      transpose(block);
      for (size_t i = 0; i < kLanes && first + i < kColumns; ++i) {
        store(lines[first + i] + row, load(lines[first + i] + row) + block[i]);
      }
    }
  }
}

// Up to kMost of `count` columns, without the padding: the stores are what limits the speed.
template <size_t kMost = kColumnsAtOnce>
[[gnu::always_inline]] inline void add_some_columns(size_t count, const double* entries,
                                                    size_t width, const uint16_t* index,
                                                    const uint32_t* effects, size_t rows,
                                                    size_t pitch, double* sums) {
  if constexpr (kMost > 1) {
    if (count < kMost)
      return add_some_columns<kMost - 1>(count, entries, width, index, effects, rows, pitch, sums);
  }
  add_columns<kMost>(entries, width, index, effects, rows, pitch, sums);
}

void look_up(const Table* tables, size_t n_tables, const Condition* conditions,
             const uint32_t* effects, const uint64_t* left, const Tile& tile, double* sums) {
  const size_t rows = tile.rows;
  const size_t pitch = tile.pitch;
  // Indices are found ahead of their use, so that the lookups never wait for them.
  constexpr size_t kTablesAtOnce = 16;
  for (size_t first = 0; first < n_tables; first += kTablesAtOnce) {
    const size_t count = n_tables - first < kTablesAtOnce ? n_tables - first : kTablesAtOnce;
    alignas(64) uint16_t index[kTablesAtOnce][kTileRows];
    for (size_t t = 0; t < count; conditions += tables[first + t++].n_conditions) {
      index_rows(conditions, tables[first + t].n_conditions, left, index[t]);
    }
    for (size_t t = 0; t < count; effects += tables[first + t++].width) {
      const Table table = tables[first + t];
      if (table.width == kColumnsAtOnce) {  // the usual case, without its multiplications
        add_some_columns(table.n_columns, table.entries, kColumnsAtOnce, index[t], effects, rows,
                         pitch, sums);
        continue;
      }
      for (size_t column = 0; column < table.n_columns; column += kColumnsAtOnce) {
        add_some_columns(table.n_columns - column, table.entries + column, table.width, index[t],
                         effects + column, rows, pitch, sums);
      }
    }
  }
}

}  // namespace

extern const TableKernels table_kernels{index, look_up, find_entries, add_lookups};

}  // namespace pyshap::PYSHAP_ISA
