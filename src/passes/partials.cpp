#include "passes/partials.hpp"

namespace stanchion::passes {

Node* pull_back(ir::Builder& b, ir::Cloner& copy, Node* node, size_t k, Node* adjoint) {
  const auto arg = [&](size_t position) { return copy(node->args[position]); };
  const auto negated = [&](Node* x) { return b.op(Op::Neg, {x}); };
  const auto only_if = [&](Node* condition, bool taken) {
    return taken ? b.select(condition, adjoint, b.real(0)) : b.select(condition, b.real(0), adjoint);
  };
  switch (node->op) {
    case Op::Add: return adjoint;
    case Op::Sub: return k == 0 ? adjoint : negated(adjoint);
    case Op::Neg: return negated(adjoint);
    case Op::Mul: return b.mul(adjoint, arg(1 - k));
    case Op::Fma: return k == 2 ? adjoint : b.mul(adjoint, arg(1 - k));
    case Op::Div: {
      // The reciprocal serves both arguments, and leaves the loop if the divisor does not change.
      Node* scaled = b.mul(adjoint, b.op(Op::Div, {b.real(1), arg(1)}));
      return k == 0 ? scaled : negated(b.mul(scaled, copy(node)));
    }
    case Op::Sqrt: return b.mul(adjoint, b.op(Op::Div, {b.real(0.5), copy(node)}));
    case Op::Abs:
      return b.select(b.op(Op::Lt, {arg(0), b.real(0)}), negated(adjoint),
                      only_if(b.op(Op::Eq, {arg(0), b.real(0)}), false));
    case Op::Min: return only_if(b.op(Op::Lt, {arg(0), arg(1)}), k == 0);
    case Op::Max: return only_if(b.op(Op::Lt, {arg(1), arg(0)}), k == 0);
    case Op::Select: return only_if(arg(0), k == 1);
    case Op::Linearized: return k % 2 == 1 ? b.mul(adjoint, arg(k + 1)) : nullptr;
    default: return nullptr;
  }
}

}  // namespace stanchion::passes
