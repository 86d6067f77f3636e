// A function as relocatable machine code.
#pragma once

#include <string>

#include "codegen/cpu/instruction_set.hpp"
#include "ir/ir.hpp"

namespace stanchion::codegen::cpu {

struct Object {
  int64_t arena_bytes;
  std::string code;  // Defines kEntryName.
};

// Depends on nothing but the options and the function's fingerprint.
Object compile(const ir::Function& function, const InstructionSet& instructions, bool quick);

}  // namespace stanchion::codegen::cpu
