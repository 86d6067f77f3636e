// Forward mode, and what repeated differentiation needs. Each real that depends on an input gets a tangent beside it,
// and each such buffer a twin, so control flow and the independence of iterations stay as they are.

#include "base/error.hpp"
#include "passes/partials.hpp"
#include "passes/passes.hpp"

namespace stanchion::passes {
namespace {

bool is_piecewise_constant(const Node* node) {
  return node->type == ir::Type::Bool || node->op == Op::ToInt || (node->op >= Op::Floor && node->op <= Op::Rint);
}

// Whether the node has no rule for the derivative that it has in truth.
bool is_opaque(const Node* node) {
  return node->op == Op::Call || node->op == Op::HostCall || node->op == Op::FromBits || node->op == Op::Routine ||
         (node->op == Op::Linearized && node->args.size() == 1);
}

// Calls `flow` for each pair between which the node passes on a small change.
void for_each_dependence(Node* node, const std::function<void(Node* from, Node* to)>& flow) {
  if (node->op == Op::Load) return flow(node->buffer(), node);
  if (node->is_access()) return flow(node->value(), node->buffer());
  if (node->op == Op::Linearized && !is_opaque(node)) {
    for (size_t k = 1; k < node->args.size(); k += 2) flow(node->args[k], node);
  } else if (node->op == Op::Routine) {
    for (Node* arg : node->args) {
      flow(arg, node);
      if (arg->type == ir::Type::Real && writes(node, arg)) flow(node, arg);
    }
  } else if (node->is_pure() && !is_piecewise_constant(node)) {
    for (Node* arg : node->args) flow(arg, node);
  }
}

// By node id: what depends on these arguments, or else what they depend on.
std::vector<bool> connected(const ir::Function& function, const std::map<int, int>& arguments, bool forwards) {
  std::vector<std::vector<Node*>> edges(function.node_count());
  std::vector<Node*> pending;
  ir::walk(*function.body, [&](Node* node) {
    if (node->op == Op::Argument && arguments.contains(static_cast<int>(node->number))) pending.push_back(node);
    for_each_dependence(
        node, [&](Node* from, Node* to) { edges[(forwards ? from : to)->id].push_back(forwards ? to : from); });
  });
  std::vector<bool> seen(edges.size());
  while (!pending.empty()) {
    const int next = pending.back()->id;
    pending.pop_back();
    if (seen[next]) continue;
    seen[next] = true;
    pending.insert(pending.end(), edges[next].begin(), edges[next].end());
  }
  return seen;
}

class PartialExposer : public Rewriter {
 public:
  explicit PartialExposer(ir::Function& function) : Rewriter(function, ir::Hoisting::Certain) {}

  using Rewriter::clone;
  void clone(Node* node) override {
    Rewriter::clone(node);
    if (node->op != Op::Linearized) return;
    Node* whole = (*this)(node);
    if (whole->op != Op::Linearized || whole->args[0]->op == Op::Const) return;
    std::vector<Node*> args = whole->args;
    std::unordered_map<Node*, Node*> replaced{{args[0], whole}};
    for (size_t k = 1; k < args.size(); k += 2) replaced[args[k]] = args[k];
    for (size_t k = 2; k < args.size(); k += 2) args[k] = substitute(args[k], args[0], replaced);
    bind(node, b.op(Op::Linearized, std::move(args)));
  }

 private:
  Node* substitute(Node* node, const Node* value, std::unordered_map<Node*, Node*>& replaced) {
    if (const auto found = replaced.find(node); found != replaced.end()) return found->second;
    // Ids follow the order of creation, so nothing before the value can use it.
    if (!node->is_pure() || node->id < value->id || (node->op == Op::Linearized && node->args[0] == value)) return node;
    std::vector<Node*> args = node->args;
    for (Node*& arg : args) arg = substitute(arg, value, replaced);
    return replaced[node] = args == node->args ? node : b.make(node->op, node->type, std::move(args), *node);
  }
};

class TangentMaker : public Rewriter {
 public:
  TangentMaker(ir::Function& function, const Tangent& tangent)
      : Rewriter(function, ir::Hoisting::Certain),
        arguments_(tangent),
        varies_(connected(function, tangent.inputs, true)) {}

  using Rewriter::clone;
  void clone(Node* node) override {
    Rewriter::clone(node);
    if (node->is_buffer()) {
      make_twin(node);
    } else if (node->is_access() || node->op == Op::Resize) {
      if (tangents_.contains(node->buffer())) repeat_on_twin(node);
    } else if (node->is_pure() && node->type == ir::Type::Real) {
      Node* sum = nullptr;
      for (size_t k = 0; k < node->args.size(); ++k) {
        const auto found = tangents_.find(node->args[k]);
        // The rules are products with a partial derivative, which are the same in both directions.
        Node* term = found == tangents_.end() ? nullptr : pull_back(b, *this, node, k, found->second);
        if (term) sum = sum ? b.add(sum, term) : term;
      }
      if (sum) tangents_[node] = sum;
    }
  }

 private:
  void make_twin(Node* buffer) {
    if (buffer->type != ir::Type::Real || buffer->op == Op::Adjoint) return;
    ir::Attributes attributes = *buffer;
    attributes.name = "tangent of " + buffer->name;
    const std::vector<Node*> dims = (*this)(buffer->args);
    if (buffer->op != Op::Argument) {
      if (varies_[buffer->id]) tangents_[buffer] = b.make(buffer->op, ir::Type::Real, dims, attributes);
      return;
    }
    for (const auto* numbers : {&arguments_.inputs, &arguments_.outputs}) {
      const auto found = numbers->find(static_cast<int>(buffer->number));
      if (found == numbers->end()) continue;
      attributes.number = found->second;
      tangents_[buffer] = b.make(Op::Argument, ir::Type::Real, dims, attributes);
      return;
    }
    if (!varies_[buffer->id]) return;
    Node* twin = tangents_[buffer] = b.alloc(ir::Type::Real, dims, attributes.name);
    b.loops(dims, [&](Indices at) { b.store(twin, at, b.real(0)); });
  }

  void repeat_on_twin(Node* node) {
    std::vector<Node*> args = (*this)(node->args);
    args[0] = tangents_.at(node->buffer());
    if (node->op == Op::Store || node->op == Op::Accumulate) {
      const auto found = tangents_.find(node->value());
      args.back() = found == tangents_.end() ? b.real(0) : found->second;
    }
    Node* repeated = b.make(node->op, node->type, std::move(args));
    if (node->op == Op::Load) tangents_[node] = repeated;
  }

  const Tangent& arguments_;
  std::vector<bool> varies_;
  std::unordered_map<const Node*, Node*> tangents_;
};

}  // namespace

void expose_partials(ir::Function& function) { PartialExposer(function).run(); }

void require_smooth(const ir::Function& function, const Tangent& tangent) {
  const std::vector<bool> varies = connected(function, tangent.inputs, true);
  const std::vector<bool> matters = connected(function, tangent.outputs, false);
  ir::walk(*function.body, [&](const Node* node) {
    if (is_opaque(node) && varies[node->id] && matters[node->id])
      throw Limitation(node->span, "second and third derivatives of this call");
  });
}

void add_tangent(ir::Function& function, const Tangent& tangent) {
  expose_partials(function);
  require_smooth(function, tangent);
  TangentMaker(function, tangent).run();
}

}  // namespace stanchion::passes
