// CPU detection and the choice of a kernel table.
#pragma once

#include <cstddef>

namespace pyshap {

enum class InstructionSet { baseline, avx2, avx512 };

// The name of the rank-th best set that this CPU runs, or null.
const char* supported_instruction_set(size_t rank);

// The set called `name`, else the one that PYSHAP_ISA names, else the best. Throws if the CPU
// lacks it.
InstructionSet choose_instruction_set(const char* name);

}  // namespace pyshap

// Defines `const Table& name_for(InstructionSet)`, over the tables `name` that a kernel file
// defines in namespace pyshap::PYSHAP_ISA. Use it inside namespace pyshap.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PYSHAP_KERNEL_TABLE_IN(set, Table, name) \
  namespace set {                                \
  extern const Table name;                       \
  }
#ifdef PYSHAP_X86_KERNELS
#define PYSHAP_DISPATCH(Table, name)                                  \
  PYSHAP_KERNEL_TABLE_IN(baseline, Table, name)                       \
  PYSHAP_KERNEL_TABLE_IN(avx2, Table, name)                           \
  PYSHAP_KERNEL_TABLE_IN(avx512, Table, name)                         \
  inline const Table& name##_for(InstructionSet set) {                \
    if (set == InstructionSet::avx512) return avx512::name;           \
    return set == InstructionSet::avx2 ? avx2::name : baseline::name; \
  }
#else
#define PYSHAP_DISPATCH(Table, name)            \
  PYSHAP_KERNEL_TABLE_IN(baseline, Table, name) \
  inline const Table& name##_for(InstructionSet) { return baseline::name; }
#endif
// NOLINTEND(bugprone-macro-parentheses)
