#include "codegen/cpu/abi.hpp"

#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {

using ir::Op;

std::optional<int64_t> planned_size(const ir::Node* alloc) {
  const double limit = ir::static_size(alloc) ? 0x1p30 : 0x1p12;
  double size = 1;
  for (const ir::Node* dim : alloc->args) size *= llvm::extent_of(dim).most;
  return size <= limit ? std::optional<int64_t>(size) : std::nullopt;
}

bool is_growing(const ir::Node* buffer) {
  return buffer->op == Op::Resizable || (buffer->op == Op::Alloc && !planned_size(buffer));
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
