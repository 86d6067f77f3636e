#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// A table must not dwarf the data from which it is made.
constexpr double kSmallTable = 1 << 20;

// What is known of a value that depends only on data and on the indices of loops with constant counts.
struct Fixed {
  bool is_fixed = false;
  bool dear = false;
  double largest_data = 0;
  std::vector<Node*> loops;  // The innermost first.
};

class Tabulator : public Rewriter {
 public:
  explicit Tabulator(ir::Function& function)
      : Rewriter(function, ir::Hoisting::Certain), facts_(function.node_count()), tabled_(function.node_count()) {
    ir::walk(*function.body, [&](Node* node) {
      const Fixed& fact = facts_[node->id] = classify(node);
      if (fact.is_fixed && node->type == ir::Type::Real && fits(fact)) return;
      for (const Node* arg : node->args) {
        const Fixed& operand = facts_[arg->id];
        if (operand.is_fixed && operand.dear && arg->type == ir::Type::Real && !operand.loops.empty() &&
            fits(operand)) {
          found = tabled_[arg->id] = true;
        }
      }
    });
  }

  bool found = false;

  using Rewriter::clone;
  void clone(Node* node) override {
    if (node->parent == source.body) {
      ir::walk(node, [&](Node* inner) {
        if (tabled_[inner->id]) tables_[inner] = make_table(inner);
      });
    }
    if (!tabled_[node->id]) return Rewriter::clone(node);
    bind(node, b.load(tables_.at(node), (*this)(facts_[node->id].loops)));
  }

 private:
  static bool fits(const Fixed& fact) {
    double size = 1;
    for (const Node* loop : fact.loops) size *= static_cast<double>(loop->args[0]->number);
    return size <= std::max(kSmallTable, fact.largest_data);
  }

  Fixed classify(Node* node) const {
    if (node->op == Op::For) return {ir::constant_int(node->args[0]) && node->args.size() == 1, false, 0, {node}};
    if (node->op == Op::Data) return {true, false, static_cast<double>(*ir::static_size(node))};
    const bool safe_load = node->op == Op::Load && ir::in_bounds(node->buffer(), node->indices());
    if (!node->is_pure() && !safe_load) return {};
    const bool divides = node->op == Op::Div && node->type == ir::Type::Real;
    Fixed fact{true, divides || node->op == Op::Call || node->op == Op::HostCall || node->op == Op::Sqrt};
    for (const Node* arg : node->args) {
      if (arg->op == Op::Const) continue;
      const Fixed& operand = facts_[arg->id];
      if (!operand.is_fixed) return {};
      fact.dear |= operand.dear;
      fact.largest_data = std::max(fact.largest_data, operand.largest_data);
      for (Node* loop : operand.loops) {
        if (std::ranges::find(fact.loops, loop) == fact.loops.end()) fact.loops.push_back(loop);
      }
    }
    std::ranges::sort(fact.loops, std::greater<>(), [](const Node* loop) { return loop->parent->depth; });
    return fact;
  }

  Node* make_table(Node* value) {
    const std::vector<Node*>& loops = facts_[value->id].loops;
    std::vector<Node*> counts;
    for (const Node* loop : loops) counts.push_back(b.integer(loop->args[0]->number));
    Node* table = b.alloc(ir::Type::Real, counts, "table");
    b.loops(counts, [&](Indices indices) {
      ir::Cloner cloner(b);
      for (size_t d = 0; d < loops.size(); ++d) cloner.bind(loops[d], indices[d]);
      const std::function<void(Node*)> compute = [&](Node* node) {
        if (cloner(node) != node) return;
        for (Node* arg : node->args) compute(arg);
        cloner.clone(node);
      };
      compute(value);
      b.store(table, indices, cloner(value));
    });
    return table;
  }

  std::vector<Fixed> facts_;
  std::vector<bool> tabled_;
  std::unordered_map<const Node*, Node*> tables_;
};

}  // namespace

bool tabulate(ir::Function& function) {
  Tabulator pass(function);
  if (pass.found) pass.run();
  return pass.found;
}

}  // namespace stanchion::passes
