#include <algorithm>
#include <unordered_set>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

constexpr double kRowsPerLevel = 8;
constexpr double kLeastWork = 40;  // Less is not worth a gather.

double level_count(const Node* key) { return key->range.high - key->range.low + 1; }

// A value of a loop's body that varies only with `key`, an integer from the data.
struct Keyed {
  Node* key = nullptr;
  double work = 0;
};

class LevelTabulator : public Rewriter {
 public:
  explicit LevelTabulator(ir::Function& function) : Rewriter(function, ir::Hoisting::Speculative) {
    for (Node* loop : function.body->nodes) {
      if (loop->op == Op::For && loop->args.size() == 1 && ir::constant_int(loop->args[0])) examine(loop);
    }
  }

  bool found() const { return !tabled_.empty(); }

  using Rewriter::clone;
  void clone(Node* node) override {
    if (node->op == Op::For && node->parent == source.body) make_tables(node);
    if (!tabled_.contains(node)) return Rewriter::clone(node);
    Node* key = keyed_.at(node).key;
    bind(node, b.load(tables_.at(node), std::array{b.add((*this)(key), -static_cast<int64_t>(key->range.low))}));
  }

 private:
  void examine(Node* loop) {
    const ir::Effects effects = ir::effects_of(loop);
    for (Node* node : loop->blocks[0]->nodes) {
      if (const auto fact = classify(node, loop, effects)) {
        keyed_[node] = *fact;
        continue;
      }
      ir::walk(node, [&](const Node* user) {
        for (const Node* arg : user->args) {
          const auto fact = keyed_.find(arg);
          if (fact != keyed_.end() && arg->type == ir::Type::Real && fact->second.work >= kLeastWork)
            tabled_.insert(arg);
        }
      });
    }
  }

  std::optional<Keyed> classify(Node* node, const Node* loop, const ir::Effects& effects) const {
    const bool loads = node->op == Op::Load;
    if (!loads && !node->is_pure()) return std::nullopt;
    Keyed fact{nullptr, ir::estimate_work(*source.module, node)};
    bool follows_key = true;
    for (const Node* arg : node->args) {
      if (arg->op == Op::Const || !ir::is_within(arg, loop)) continue;
      const auto operand = keyed_.find(arg);
      follows_key = follows_key && operand != keyed_.end() && (!fact.key || fact.key == operand->second.key);
      if (follows_key) fact = {operand->second.key, fact.work + operand->second.work};
    }
    // Levels that no row has are computed too, so their loads must be safe.
    if (follows_key && fact.key &&
        (!loads || (ir::in_bounds(node->buffer(), node->indices()) && !effects.find(node->buffer())->written()))) {
      return fact;
    }
    const bool is_key = loads && node->type == ir::Type::Int && node->buffer()->op == Op::Data &&
                        level_count(node) * kRowsPerLevel <= static_cast<double>(loop->args[0]->number);
    return is_key ? std::optional(Keyed{node}) : std::nullopt;
  }

  void make_tables(const Node* loop) {
    const std::vector<Node*>& body = loop->blocks[0]->nodes;
    for (Node* key : body) {
      const auto follows = [&](const Node* node) { return keyed_.contains(node) && keyed_.at(node).key == key; };
      const auto is_wanted = [&](const Node* node) { return tabled_.contains(node) && follows(node); };
      if (!follows(key) || std::ranges::none_of(body, is_wanted)) continue;
      Node* levels = b.integer(static_cast<int64_t>(level_count(key)));
      for (const Node* node : body) {
        if (is_wanted(node)) tables_[node] = b.alloc(ir::Type::Real, {levels}, "levels");
      }
      const auto fill = [&](Node* level) {
        bind(key, b.add(level, static_cast<int64_t>(key->range.low)));
        for (Node* node : body) {
          if (node != key && follows(node)) Rewriter::clone(node);
          if (is_wanted(node)) b.store(tables_.at(node), std::array{level}, (*this)(node));
        }
      };
      b.span = loop->span;
      b.loop(levels, fill, nullptr, true);
    }
  }

  std::unordered_map<const Node*, Keyed> keyed_;
  std::unordered_set<const Node*> tabled_;
  std::unordered_map<const Node*, Node*> tables_;
};

}  // namespace

bool tabulate_levels(ir::Function& function) {
  LevelTabulator pass(function);
  if (!pass.found()) return false;
  pass.run();
  return true;
}

}  // namespace stanchion::passes
