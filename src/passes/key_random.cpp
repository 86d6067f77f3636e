#include "passes/key_random.hpp"

#include <array>

#include "ir/keyed_random.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

using ir::Type;
using Generator = Node* (*)(ir::Builder&, const ir::RandomPlace&);

// A counter has the Random's number, counted from 1, and so many indices. With the number 0, it gives a new key.
constexpr size_t kIndices = 3;

class RandomKeyer : public Rewriter {
 public:
  RandomKeyer(ir::Function& function, int64_t key_offset) : Rewriter(function, ir::Hoisting::Certain) {
    Node* halves = b.make(Op::Argument, Type::Real, {b.integer(2)}, {.offset = key_offset, .name = "key"});
    Node* low = b.load(halves, std::array{b.integer(0)});
    key_ = ir::join_key(b, low, b.load(halves, std::array{b.integer(1)}));
  }

  using Rewriter::clone;
  void clone(Node* node) override {
    if (node->op != Op::Random) return Rewriter::clone(node);
    b.span = node->span;
    std::vector<Node*> indices;  // Innermost first.
    for (Node* owner = node->parent->owner; owner; owner = owner->parent->owner) {
      if (owner->op == Op::For) indices.push_back((*this)(owner));
    }
    Node* key = key_;
    for (; indices.size() > kIndices; indices.resize(indices.size() - kIndices)) {
      key = call("keyed bits", ir::random_bits, key, 0, std::span(indices).last(kIndices));
    }
    bind(node, node->number == 0 ? call("keyed uniform", ir::random_uniform, key, ++count_, indices)
                                 : call("keyed normal", ir::random_normal, key, ++count_, indices));
  }

 private:
  Node* call(const std::string& name, Generator generate, Node* key, int64_t number, Indices indices) {
    ir::Module& module = *source.module;
    if (!module.functions.contains(name)) {
      ir::Builder callee(module.add_function(name));
      std::array<Node*, 2 + kIndices> p{};
      for (int k = 0; k < std::ssize(p); ++k) p[k] = callee.make(Op::Parameter, Type::Int, {}, {.number = k});
      callee.function().result = generate(callee, {p[0], {p[1], p[2], p[3], p[4]}});
    }
    std::vector<Node*> args{key, b.integer(number)};
    args.insert(args.end(), indices.begin(), indices.end());
    args.resize(2 + kIndices, b.integer(0));
    return b.make(Op::Call, module.function(name).result->type, std::move(args), {.name = name});
  }

  Node* key_ = nullptr;
  int64_t count_ = 0;
};

}  // namespace

void key_random(ir::Function& function, int64_t key_offset) { RandomKeyer(function, key_offset).run(); }

bool callees_draw_random(const ir::Function& function) {
  bool found = false;
  for (const auto& [name, other] : function.module->functions) {
    if (other.get() != &function) ir::walk(*other->body, [&](const Node* node) { found |= node->op == Op::Random; });
  }
  return found;
}

}  // namespace stanchion::passes
