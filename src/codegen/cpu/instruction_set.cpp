#include "codegen/cpu/instruction_set.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/system.hpp"

namespace stanchion::codegen::cpu {

InstructionSet host_instruction_set() {
  static constexpr std::array<InstructionSet, 3> kLevels{
      {{"sse2", "x86-64", 2, 16}, {"avx2", "x86-64-v3", 4, 16}, {"avx512", "x86-64-v4", 8, 32}}};
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
  const InstructionSet best = kLevels[!has_avx2 ? 0 : has_avx512 ? 2 : 1];
  const auto name = environment("STANCHION_CPU");
  if (!name) return best;
  const auto named = std::ranges::find(kLevels, *name, &InstructionSet::name);
  if (named == kLevels.end()) throw Error("STANCHION_CPU is '" + *name + "', but must be avx512, avx2 or sse2");
  return named->width < best.width ? *named : best;
}

}  // namespace stanchion::codegen::cpu
