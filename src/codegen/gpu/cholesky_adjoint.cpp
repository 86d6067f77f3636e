#include "codegen/gpu/cholesky_adjoint.hpp"

#include <algorithm>
#include <array>

#include "codegen/gpu/shapes.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {

bool is_cholesky_adjoint(const Node* routine) {
  return routine->op == Op::Routine && routine->name == "cholesky_adjoint" &&
         std::ranges::all_of(routine->args, [](const Node* matrix) { return ir::static_size(matrix) > 0; });
}

// The closed form of Murray (2016), "Differentiation of the Cholesky decomposition".
void write_cholesky_adjoint(ir::Builder& b, Node* adjoint, Node* factor) {
  Node* n = factor->args[0];
  Node* no = b.integer(0);
  Node* yes = b.integer(1);
  const auto fill = [&](Node* matrix, const std::function<Node*(Node*, Node*)>& entry) {
    const auto column = [&](Node* j) {
      b.loop(n, [&](Node* i) { b.store(matrix, std::array{i, j}, entry(i, j)); }, nullptr, true);
    };
    b.loop(n, column, nullptr, true);
  };
  const auto lower = [&](Node* matrix, Node* i, Node* j) {
    Node* value = b.load(matrix, std::array{i, j});
    return b.select(b.op(Op::Le, {j, i}), value, b.real(0));
  };
  const auto routine = [&](const char* name, std::vector<Node*> operands) {
    b.make(Op::Routine, Type::Void, std::move(operands), {.number = 1, .name = name});
  };
  Node* work = b.alloc(Type::Real, {n, n});
  Node* product = b.alloc(Type::Real, {n, n});
  fill(work, [&](Node* i, Node* j) { return lower(adjoint, i, j); });
  routine("gemm", {product, factor, work, yes, no});
  fill(work,
       [&](Node* i, Node* j) { return b.load(product, std::array{b.op(Op::Max, {i, j}), b.op(Op::Min, {i, j})}); });
  routine("triangular_solve", {work, factor, no, yes});
  routine("triangular_solve", {work, factor, yes, no});
  fill(adjoint, [&](Node* i, Node* j) {
    Node* value = lower(work, i, j);
    return b.mul(value, b.select(b.op(Op::Eq, {i, j}), b.real(0.5), b.real(1)));
  });
}

}  // namespace stanchion::codegen::gpu
