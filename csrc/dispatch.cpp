#include "dispatch.hpp"

#include <cstdlib>
#include <cstring>

#include "error.hpp"

namespace pyshap {
namespace {

struct NamedSet {
  const char* name;
  InstructionSet set;
};

constexpr NamedSet kBestFirst[] = {{"avx512", InstructionSet::avx512},
                                   {"avx2", InstructionSet::avx2},
                                   {"baseline", InstructionSet::baseline}};

bool cpu_runs(InstructionSet set) {
#ifdef PYSHAP_X86_KERNELS
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  if (set == InstructionSet::avx2) return avx2;
  if (set == InstructionSet::avx512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  }
#endif
  return set == InstructionSet::baseline;
}

}  // namespace

const char* supported_instruction_set(size_t rank) {
  for (const NamedSet& entry : kBestFirst) {
    if (cpu_runs(entry.set) && rank-- == 0) return entry.name;
  }
  return nullptr;
}

InstructionSet choose_instruction_set(const char* name) {
  if (name == nullptr) name = std::getenv("PYSHAP_ISA");
  if (name == nullptr || *name == '\0') name = supported_instruction_set(0);
  for (const NamedSet& entry : kBestFirst) {
    if (cpu_runs(entry.set) && std::strcmp(name, entry.name) == 0) return entry.set;
  }
  fail(PYSHAP_INVALID_ARGUMENT, "This CPU cannot run the instruction set '", name,
       "'. Unset PYSHAP_ISA, or name '", supported_instruction_set(0), "' or 'baseline'.");
}

}  // namespace pyshap
