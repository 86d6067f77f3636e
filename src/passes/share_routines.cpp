#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {

bool share_routines(ir::Function& function) {
  std::unordered_map<const Node*, std::vector<Node*>> writers;
  ir::walk(*function.body, [&](Node* node) {
    for (const Node* arg : node->args) {
      if (writes(node, arg)) writers[arg].push_back(node);
    }
  });
  bool changed = false;
  for_each_block(*function.body, [&](Block& block) {
    // Its results are its own, and its inputs are final.
    const auto is_function = [&](Node* routine) {
      if (routine->op != Op::Routine || routine->number == 0 || !routine->text.empty()) return false;
      const std::span<Node* const> before(block.nodes.begin(), std::ranges::find(block.nodes, routine));
      return std::ranges::all_of(routine->args, [&](const Node* operand) {
        const std::vector<Node*>& written_by = writers[operand];
        if (writes(routine, operand)) return written_by.size() == 1 && operand->parent == &block;
        return std::ranges::all_of(
            written_by, [&](Node* w) { return std::ranges::find(before, statement_of(w, &block)) != before.end(); });
      });
    };
    const auto repeats = [](const Node* a, const Node* b) {
      if (a->name != b->name || a->args.size() != b->args.size()) return false;
      for (int64_t k = 0; k < std::ssize(a->args); ++k) {
        if (k < a->number ? a->args[k]->args != b->args[k]->args : a->args[k] != b->args[k]) return false;
      }
      return true;
    };
    std::vector<Node*> done;
    for (Node* routine : std::vector(block.nodes)) {
      if (!is_function(routine)) continue;
      const auto earlier = std::ranges::find_if(done, [&](const Node* other) { return repeats(other, routine); });
      if (earlier == done.end()) {
        done.push_back(routine);
        continue;
      }
      const auto rest = block.nodes.erase(std::ranges::find(block.nodes, routine));
      for (int64_t k = 0; k < routine->number; ++k) {
        std::for_each(rest, block.nodes.end(),
                      [&](Node* later) { replace_uses(later, routine->args[k], (*earlier)->args[k]); });
      }
      changed = true;
    }
  });
  return changed;
}

}  // namespace stanchion::passes
