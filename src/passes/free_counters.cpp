#include "passes/free_counters.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

using Limits = std::numeric_limits<int32_t>;

bool checks_overflow(const Node* node, const Node* sum) {
  if (node->op != Op::Check || node->number != static_cast<int64_t>(ir::CheckKind::Fatal)) return false;
  const Node* test = node->args[0];
  return test->op == Op::Le && ((test->args[0] == sum && ir::constant_int(test->args[1]) == Limits::max()) ||
                                (test->args[1] == sum && ir::constant_int(test->args[0]) == Limits::min()));
}

class CounterFreer : public Rewriter {
 public:
  explicit CounterFreer(ir::Function& function) : Rewriter(function, ir::Hoisting::None), uses_(count_uses(function)) {
    for (Node* loop : function.body->nodes) {
      if (loop->op != Op::For || loop->parallel) continue;
      for (const ir::BufferUse& use : ir::effects_of(loop).buffers) {
        if (adopt(use)) counters_[loop].push_back(use.buffer);
      }
    }
  }

  bool found_any() const { return !counters_.empty(); }

  using Rewriter::clone;
  void clone(Node* node) override {
    if (checks_.contains(node)) return;
    if (terms_.contains(node)) return b.accumulate((*this)(node->buffer()), {}, (*this)(terms_[node]));
    Rewriter::clone(node);
    if (!counters_.contains(node)) return;
    for (Node* counter : counters_[node]) {
      Node* fits = b.op(Op::Le, {b.load((*this)(counter)), b.integer(Limits::max())});
      b.make(Op::Check, ir::Type::Void, {fits}, {.number = static_cast<int64_t>(ir::CheckKind::Fatal)});
    }
  }

 private:
  // All accesses must be pairs of a load and the store of a larger value, which nothing else uses.
  bool adopt(const ir::BufferUse& use) {
    const Node* buffer = use.buffer;
    if (buffer->op != Op::Alloc || buffer->type != ir::Type::Int || buffer->rank() > 0 || use.whole) return false;
    if (use.accesses.size() % 2 != 0) return false;
    std::map<const Node*, Node*> terms;
    std::set<const Node*> checks;
    for (size_t k = 0; k < use.accesses.size(); k += 2) {
      const Node* load = use.accesses[k];
      const Node* store = use.accesses[k + 1];
      if (load->op != Op::Load || store->op != Op::Store || load->parent != store->parent) return false;
      const Node* sum = store->value();
      if (sum->op != Op::Add || uses_[load->id] != 1 || std::ranges::count(sum->args, load) != 1) return false;
      Node* term = sum->args[sum->args[0] == load ? 1 : 0];
      if (term->range.low < 0 || term->range.high > Limits::max()) return false;
      const size_t earlier = checks.size();
      for (const Node* node : store->parent->nodes) {
        if (checks_overflow(node, sum) && uses_[node->args[0]->id] == 1) checks.insert(node);
      }
      if (checks.size() != earlier + 2 || uses_[sum->id] != 3) return false;
      terms[store] = term;
    }
    terms_.merge(terms);
    checks_.merge(checks);
    return true;
  }

  std::vector<int> uses_;
  std::map<const Node*, std::vector<Node*>> counters_;  // Of each loop.
  std::map<const Node*, Node*> terms_;                  // Of each store.
  std::set<const Node*> checks_;
};

}  // namespace

void free_counters(ir::Function& function) {
  CounterFreer freer(function);
  if (!freer.found_any()) return;
  freer.run();
  remove_dead_code(function);
  raise_loops(function);
}

}  // namespace stanchion::passes
