#include "codegen/cpu/abi.hpp"

#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {

using ir::Op;

bool is_growing(const ir::Node* buffer) {
  constexpr int64_t kLargestPlanned = int64_t{1} << 30;
  if (buffer->op != Op::Alloc) return buffer->op == Op::Resizable;
  return ir::static_size(buffer).value_or(INT64_MAX) > kLargestPlanned;
}

Linkage::Linkage(const ir::Function& function) {
  for (const ir::Function* part : llvm::with_callees(function)) {
    llvm::walk_executed(*part->body, [&](const ir::Node* node) {
      if (node->op == Op::Data || node->op == Op::HostCall) constants.push_back(node);
      if (node->op == Op::Routine || node->op == Op::Print) effects.push_back(node);
      if (is_growing(node)) growing.push_back(node);
    });
  }
}

}  // namespace stanchion::codegen::cpu
