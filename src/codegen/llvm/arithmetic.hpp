// The IR's ops from Add to FromBits, on scalars or on vectors.
#pragma once

#include "codegen/llvm/code.hpp"
#include "ir/ir.hpp"

namespace stanchion::codegen::llvm {

inline bool is_arithmetic(const ir::Node* node) { return node->op >= ir::Op::Add && node->op <= ir::Op::FromBits; }

// Never traps, whatever the lanes hold. With `prefer_32_bits`, integers whose ranges allow it are computed in 32 bits.
Value emit_arithmetic(Code& code, const ir::Node* node, std::vector<Value> args, bool prefer_32_bits = false);

}  // namespace stanchion::codegen::llvm
