#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {

void raise_loops(ir::Function& function) {
  ir::walk(*function.body, [](Node* loop) {
    if (loop->op != Op::For) return;
    const ir::Effects effects = ir::effects_of(loop);
    loop->parallel = loop->args.size() == 1 && !effects.ordered &&
                     std::ranges::all_of(effects.buffers, [&](const ir::BufferUse& use) {
                       return !use.written() || (!use.read && !use.stored) || ir::owned_dimension(use, loop);
                     });
  });
}

}  // namespace stanchion::passes
