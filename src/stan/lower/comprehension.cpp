// Containers defined by an expression for their elements.
#include <algorithm>

#include "ir/analysis.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

bool is_arithmetic(const Node* node) {
  if (!node->blocks.empty() || node->op == Op::Call || node->op == Op::HostCall || node->op == Op::Routine) return true;
  return node->type == ir::Type::Real && node->op >= Op::Add && node->op <= Op::Rint && node->op != Op::Neg;
}

bool all_dims(const Value& value, const std::function<bool(const Node*)>& test) {
  bool all = true;
  for_each_leaf(value, [&](const Value& leaf) { all &= std::ranges::all_of(leaf.dims, test); });
  return all;
}

}  // namespace

Value Lowering::lower_with(const Expr& body, std::span<const Expr> names, Indices positions) {
  Value result;
  lower_scope([&] {
    for (size_t k = 0; k < names.size(); ++k) bind(names[k].name, scalar_value(b.add(positions[k], 1)));
    result = lower(body);
    return Flow::Falls;
  });
  return result;
}

Value Lowering::collect(Node* count, const std::function<Value(Node*)>& item) {
  const int depth = b.block()->depth;
  Node* loop = b.begin(Op::For, {count});
  b.enter(loop->blocks[0]);
  const Value value = item(loop);
  Value result;
  if (all_dims(value, [&](const Node* dim) { return !ir::is_within(dim, loop); })) {
    emit_outside(b, depth, [&] { result = allocate_like(b, value, {&count, 1}); });
    copy(b, select(result, {{loop}}), value);
    b.leave();
    b.append(loop);
    return result;
  }
  // Only an element can tell its size, so the first is computed ahead. The others must agree with it.
  b.leave();
  const auto first = [&] { return item(b.integer(0)); };
  const Value model =
      lower_choice(b.op(Op::Lt, {b.integer(0), count}), first, [&] { return empty_value(b, value.type); });
  result = allocate_like(b, model, {&count, 1});
  b.loop(count, [&](Node* index) {
    const Value next =
        lower_choice(b.op(Op::Eq, {index, b.integer(0)}), [&] { return model; }, [&] { return item(index); });
    require_same_dims(model, next, "the elements of an array");
    copy(b, select(result, {{index}}), next);
  });
  return result;
}

// The element is lowered once, inside loops that are never placed, and that code is copied wherever it is needed.
Value Lowering::lower_comprehension(const Expr& expr, Shape shape) {
  const size_t rank = shape == Shape::Matrix ? 2 : 1;
  const auto names = std::span(expr.args).subspan(rank, rank);
  Value result;
  for (size_t d = 0; d < rank; ++d) result.dims.push_back(lower_int(expr.args[d]));
  std::vector<Node*> loops(rank);
  for (size_t d = rank; d-- > 0;) b.enter((loops[d] = b.begin(Op::For, {result.dims[d]}))->blocks[0]);
  Value item = lower_with(expr.args.at(2 * rank), names, loops);
  if (shape != Shape::Scalar) item = promote(b, std::move(item), {Scalar::Real});
  std::vector<Node*> parts;
  if (item.type.is_scalar()) for_each_element(b, item, [&](Indices part) { parts.push_back(item.at(part)); });
  for (size_t d = 0; d < rank; ++d) b.leave();
  if (parts.empty()) {
    if (shape != Shape::Scalar) fail_in_library(expr.span, "the element must be a scalar");
    return collect(result.dims[0], [&](Node* index) { return lower_with(expr.args[2], names, {&index, 1}); });
  }
  result.type = {item.type.scalar, shape, shape == Shape::Scalar ? 1 : 0};
  result.parameter = item.parameter;
  if (item.is_complex()) result.dims.push_back(b.integer(2));
  bool ordered = false;
  for (Node* loop : loops) {
    const ir::Effects effects = ir::effects_of(loop);
    ordered |= effects.ordered;
    for (const ir::BufferUse& use : effects.buffers) {
      result.reads.push_back(use.buffer);
      ordered |= use.written();
    }
    result.costly |= std::ranges::any_of(loop->blocks[0]->nodes, is_arithmetic);
  }
  const auto compute = [this, loops, parts](Indices indices) {
    const SourceSpan span = b.span;
    ir::Cloner cloner(b);
    for (size_t d = loops.size(); d-- > 0;) {
      cloner.bind(loops[d], indices[d]);
      cloner.clone(*loops[d]->blocks[0]);
    }
    b.span = span;
    const Value first = scalar_value(cloner(parts[0]));
    return parts.size() == 1 ? first : complex_value(b, first, scalar_value(cloner(parts[1])));
  };
  if (!ordered) {
    result.at = [compute, rank](Indices indices) { return compute(indices).at(indices.subspan(rank)); };
    return result;
  }
  // Each element has effects, so it is computed exactly once.
  Value stored = allocate_like(b, result);
  b.loops(std::span(result.dims).first(rank), [&](Indices indices) {
    std::vector<Selector> selectors;
    for (Node* index : indices) selectors.push_back({index});
    copy(b, select(stored, selectors), compute(indices));
  });
  return stored;
}

Value Lowering::lower_sum_of(const Expr& expr) {
  const int depth = b.block()->depth;
  Node* loop = b.begin(Op::For, {lower_int(expr.args[0])});
  b.enter(loop->blocks[0]);
  const Value term = lower_with(expr.args.at(2), std::span(expr.args).subspan(1, 1), {&loop, 1});
  if (!term.type.is_scalar()) fail_in_library(expr.span, "the term must be a scalar");
  Value total;
  emit_outside(b, depth, [&] {
    total = allocate_like(b, term);
    copy(b, total, promote(b, scalar_value(b.integer(0)), term.type));
  });
  copy(b, total, term, true);
  b.leave();
  b.append(loop);
  return settle(b, total);
}

}  // namespace stanchion::stan::lower
