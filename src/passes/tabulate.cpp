#include <algorithm>

#include "passes/data_values.hpp"
#include "passes/passes.hpp"

namespace stanchion::passes {
namespace {

// Beyond this, a table must be no larger than the data from which it is made.
constexpr double kSmallTable = 1 << 20;

bool fits(const DataValue& fact) { return fact.known && fact.size() <= std::max(kSmallTable, fact.largest_data); }

class Tabulator : public Rewriter {
 public:
  explicit Tabulator(ir::Function& function)
      : Rewriter(function, ir::Hoisting::Certain), facts_(find_data_values(function)), tabled_(function.node_count()) {
    ir::walk(*function.body, [&](Node* node) {
      if (node->type == ir::Type::Real && fits(facts_[node->id])) return;
      for (const Node* arg : node->args) {
        const DataValue& fact = facts_[arg->id];
        if (fact.dear && arg->type == ir::Type::Real && !fact.loops.empty() && fits(fact))
          found = tabled_[arg->id] = true;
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
  Node* make_table(Node* value) {
    const std::vector<Node*>& loops = facts_[value->id].loops;
    std::vector<Node*> counts;
    for (const Node* loop : loops) counts.push_back(b.integer(loop->args[0]->number));
    Node* table = b.alloc(ir::Type::Real, counts, "table");
    b.loops(counts, [&](Indices indices) {
      ir::Cloner cloner(b);
      for (size_t d = 0; d < loops.size(); ++d) cloner.bind(loops[d], indices[d]);
      b.store(table, indices, compute_data_value(cloner, value));
    });
    return table;
  }

  std::vector<DataValue> facts_;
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
