#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {

void bound_buffers(ir::Function& function) {
  constexpr double kMaxElements = 1 << 16;
  std::vector<bool> measured(function.node_count());
  ir::walk(*function.body, [&](const Node* node) {
    for (const Node* arg : node->args) measured[arg->id] = measured[arg->id] || !node->is_access();
  });
  ir::walk(*function.body, [&](Node* buffer) {
    if (buffer->op != Op::Alloc || measured[buffer->id]) return;
    double size = 1;
    for (const Node* dim : buffer->args) size *= std::max(dim->range.high, 1.0);
    if (size > kMaxElements) return;
    for (Node*& dim : buffer->args) {
      if (dim->op != Op::Const) dim = new_constant(function, ir::Type::Int, std::max(dim->range.high, 1.0));
    }
  });
}

}  // namespace stanchion::passes
