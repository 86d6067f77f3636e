// Single, sliced and multiple indices, as checked views.
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {

Node* Lowering::checked_position(Node* index, Node* size, std::string_view name) {
  Node* valid = b.op(Op::And, {b.op(Op::Le, {b.integer(1), index}), b.op(Op::Le, {index, size})});
  check(ir::CheckKind::Fatal, valid, [&](Message& m) {
    m << "index " << index << " is out of range for " << name << "; expected an index between 1 and " << size;
  });
  return b.add(index, -1);
}

Value Lowering::lower_index(const Expr& expr, const Value& base, bool assigned) {
  std::string_view name = in_library() ? frame().called_as : root_name(expr);
  if (name.empty()) name = "this expression";
  if (std::ssize(expr.args) - 1 > base.type.rank()) fail_in_library(expr.span, "too many indices");
  const SourceSpan span = in_library() ? b.span : expr.span;
  std::vector<Selector> selectors;
  Value lists;
  for (size_t d = 0; d + 1 < expr.args.size(); ++d) {
    const Expr& index = expr.args[d + 1];
    Node* size = base.dims[d];
    if (index.kind == ExprKind::Range) {
      Node* first = index.args[0].kind == ExprKind::Omitted ? b.integer(1) : lower_int(index.args[0]);
      Node* last = index.args[1].kind == ExprKind::Omitted ? size : lower_int(index.args[1]);
      Node* inside = b.op(Op::And, {b.op(Op::Le, {b.integer(1), first}), b.op(Op::Le, {last, size})});
      b.span = span;
      check(ir::CheckKind::Fatal, b.op(Op::Or, {b.op(Op::Lt, {last, first}), inside}), [&](Message& m) {
        m << "the range " << first << ":" << last << " is out of range for " << name
          << "; expected indices between 1 and " << size;
      });
      Node* offset = b.add(first, -1);
      if (ir::constant_int(offset) == 0 && last == size) {
        selectors.push_back({nullptr, size});
      } else {
        Node* length = b.op(Op::Max, {b.sub(last, offset), b.integer(0)});
        selectors.push_back({nullptr, length, [this, offset](Node* k) { return b.add(k, offset); }});
      }
      continue;
    }
    Value value = lower(index);
    b.span = span;
    if (value.type.scalar != Scalar::Int) fail_in_library(index.span, "an index must be an int");
    if (value.scalar) {
      selectors.push_back({checked_position(value.scalar, size, name)});
      continue;
    }
    if (assigned || value.costly) value = freeze(std::move(value));
    lists.derive_from(value);
    selectors.push_back({nullptr, value.dims[0], [this, at = value.at, size, name, span](Node* k) {
                           Node* listed = at({&k, 1});
                           const SourceSpan outer = std::exchange(b.span, span);
                           Node* position = checked_position(listed, size, name);
                           b.span = outer;
                           return position;
                         }});
  }
  Value result = select(base, selectors);
  if (assigned) return result;
  const std::function<void(Value&)> note_lists = [&](Value& part) {
    part.derive_from(lists);
    for (Value& member : part.members) note_lists(member);
  };
  note_lists(result);
  return settle(b, std::move(result));
}

}  // namespace stanchion::stan::lower
