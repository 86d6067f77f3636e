// The levels of x86-64 for which code is generated.
#pragma once

#include <string_view>

namespace stanchion::codegen::cpu {

struct InstructionSet {
  std::string_view name;
  std::string_view processor;  // LLVM's name.
  int width;                   // Reals in a register.
  int registers;

  bool is_avx512() const { return width == 8; }
};

// The best that this processor has, or the lower one that STANCHION_CPU names. Throws Error for an unknown name.
InstructionSet host_instruction_set();

}  // namespace stanchion::codegen::cpu
