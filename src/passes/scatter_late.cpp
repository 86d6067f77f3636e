#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {

void scatter_late(ir::Function& function) {
  for_each_block(*function.body, [](Block& body) {
    if (!body.owner || !body.owner->parallel) return;
    const ir::Effects effects = ir::effects_of(body.owner);
    const auto is_loaded = [](Node* index) {
      const Node* base = ir::as_shifted(index).base;
      return base && base->op == Op::Load;
    };
    std::ranges::stable_partition(body.nodes, [&](const Node* node) {
      const ir::BufferUse* use = node->op == Op::Accumulate ? effects.find(node->buffer()) : nullptr;
      return !use || use->read || use->stored || std::ranges::none_of(node->indices(), is_loaded);
    });
  });
}

}  // namespace stanchion::passes
