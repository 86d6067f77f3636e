#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {

bool contract_buffers(ir::Function& function) {
  const std::vector<int> uses = count_uses(function);
  bool changed = false;
  for_each_block(*function.body, [&](Block& block) {
    for (Node* construct : std::vector(block.nodes)) {
      if (construct->op != Op::For && construct->op != Op::If) continue;
      for (const ir::BufferUse& use : ir::effects_of(construct).buffers) {
        Node* buffer = use.buffer;
        if (buffer->op != Op::Alloc || buffer->parent != &block || std::ssize(use.accesses) != uses[buffer->id])
          continue;
        Block* inside = construct->blocks[0];
        if (construct->op == Op::If) {
          if (!statement_of(use.accesses[0], inside)) inside = construct->blocks[1];
          if (!std::ranges::all_of(use.accesses, [&](Node* access) { return statement_of(access, inside); })) continue;
        } else {
          const auto owned = ir::owned_dimension(use, construct);
          if (!owned) continue;
          buffer->args.erase(buffer->args.begin() + *owned);
          for (Node* access : use.accesses) access->args.erase(access->args.begin() + 1 + *owned);
        }
        std::erase(block.nodes, buffer);
        inside->nodes.insert(inside->nodes.begin(), buffer);
        buffer->parent = inside;
        changed = true;
      }
    }
  });
  return changed;
}

}  // namespace stanchion::passes
