// Declarations and assignments.
#include <algorithm>
#include <limits>

#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

bool overlaps(const Value& place, const Value& value) {
  bool found = false;
  for_each_leaf(place, [&](const Value& to) {
    for_each_leaf(
        value, [&](const Value& from) { found |= std::ranges::find_first_of(to.reads, from.reads) != to.reads.end(); });
  });
  return found;
}

// A value keeps its own dimensions unless the declared ones, checked to be equal, are constants.
void adopt_dims(Value& value, const Value& declared) {
  for (size_t d = 0; d < value.dims.size(); ++d) {
    if (!ir::constant_int(declared.dims[d]) || value.dims[d] == declared.dims[d]) continue;
    value.dims[d] = declared.dims[d];
    value.buffer = nullptr;
  }
  for (size_t k = 0; k < value.members.size(); ++k) adopt_dims(value.members[k], declared.members[k]);
}

void copy_parameter_marks(Value& value, const Value& from) {
  value.parameter = from.parameter;
  for (size_t k = 0; k < value.members.size(); ++k) copy_parameter_marks(value.members[k], from.members[k]);
}

std::string assigning(std::string_view name) { return "assigning to " + std::string(name); }

}  // namespace

Value Lowering::shape_of(const SizedType& declared, std::string_view name, Indices outer) {
  Value shape{declared.type, {outer.begin(), outer.end()}};
  shape.type.array_rank += static_cast<int>(outer.size());
  for (const Expr& size : declared.sizes) {
    Node* dim = shape.dims.emplace_back(lower_int(size));
    check(ir::CheckKind::Fatal, b.op(Op::Le, {b.integer(0), dim}),
          [&](Message& m) { m << "the size of " << name << " is " << dim << ", but must not be negative"; });
    if (ir::constant_int(dim) < 0 && ir::constant_int(dim)) shape.dims.back() = b.integer(0);
  }
  for (const SizedType& member : declared.members) shape.members.push_back(shape_of(member, name, shape.dims));
  if (shape.is_complex()) shape.dims.push_back(b.integer(2));
  return shape;
}

void Lowering::require_same_dims(const Value& x, const Value& y, const std::string& what) {
  for (size_t k = 0; k < x.members.size(); ++k) require_same_dims(x.members[k], y.members[k], what);
  Node* same = b.boolean(true);
  const int rank = std::min(x.type.rank(), y.type.rank());
  for (int d = rank - 1; d >= 0; --d) {
    // An empty array has no elements whose sizes could differ.
    if (d < x.type.array_rank) same = b.op(Op::Or, {same, b.op(Op::Eq, {x.dims[d], b.integer(0)})});
    same = b.op(Op::And, {same, b.op(Op::Eq, {x.dims[d], y.dims[d]})});
  }
  check(ir::CheckKind::Fatal, same, [&](Message& m) {
    m << what << ": the sizes (";
    for (int d = 0; d < rank; ++d) m << (d > 0 ? ", " : "") << x.dims[d];
    m << ") and (";
    for (int d = 0; d < rank; ++d) m << (d > 0 ? ", " : "") << y.dims[d];
    m << ") must match";
  });
}

void Lowering::lower_declaration(const Stmt& statement, bool assigned_later) {
  const bool inferred = statement.declared->type.scalar == Scalar::Void;
  std::optional<Value> initial;
  if (inferred) initial = lower(statement.exprs.at(0));
  Value shape = inferred ? *initial : shape_of(*statement.declared, statement.name);
  // As in Stan, `real x = x;` sees the new variable.
  const bool sees_itself = !inferred && !statement.exprs.empty() && mentions(statement.exprs[0], statement.name);
  if (!inferred && !statement.exprs.empty() && !sees_itself)
    initial = promote(b, lower(statement.exprs[0]), shape.type);
  mark_parameter(shape, frame().parameter_locals);
  if (initial && !assigned_later) {
    if (!in_library()) b.span = statement.span;
    require_same_dims(shape, *initial, assigning(statement.name));
    adopt_dims(*initial, shape);
    if (!in_library()) copy_parameter_marks(*initial, shape);
    return bind(statement.name, freeze(std::move(*initial)));
  }
  Variable& variable =
      frame().variables.emplace_back(Variable{statement.name, allocate_like(b, shape, {}, statement.name)});
  for_each_leaf(*variable.storage, [&](const Value& leaf) {
    if (assigned_later) assignable_.insert(leaf.buffer);
    if (initial || (in_library() && !leaf.dims.empty())) return;
    const bool is_int = leaf.type.scalar == Scalar::Int;
    copy(b, leaf,
         scalar_value(is_int ? b.integer(std::numeric_limits<int32_t>::min())
                             : b.real(std::numeric_limits<double>::quiet_NaN())));
  });
  if (sees_itself) initial = lower(statement.exprs[0]);
  if (initial) assign(variable, std::move(*initial));
}

Value Lowering::lower_place(const Expr& expr) {
  if (expr.kind == ExprKind::Index) return lower_index(expr, lower_place(expr.args[0]), true);
  if (expr.kind == ExprKind::Member) return lower_place(expr.args[0]).members.at(expr.integer - 1);
  const Variable* variable = find(expr.name);
  if (!variable || !variable->storage) fail_in_library(expr.span, "cannot assign " + expr.name);
  return *variable->storage;
}

void Lowering::assign(Variable& variable, Value value) {
  const Value& storage = *variable.storage;
  value = promote(b, std::move(value), storage.type);
  require_same_dims(storage, value, assigning(variable.name));
  if (overlaps(storage, value)) value = settle(b, store(b, value));
  copy(b, storage, value);
  variable.known.reset();
  if (is_frozen(value)) {
    adopt_dims(value, storage);
    copy_parameter_marks(value, storage);
    variable.known = std::move(value);
  }
}

void Lowering::assign(const Expr& target, Value value) {
  if (target.kind == ExprKind::Tuple) {
    value = freeze(std::move(value));
    for (size_t k = 0; k < target.args.size(); ++k) assign(target.args[k], value.members[k]);
    return;
  }
  const Value place = lower_place(target);
  Variable& variable = *find(root_name(target));
  if (target.kind == ExprKind::Variable) return assign(variable, std::move(value));
  value = promote(b, std::move(value), place.type);
  require_same_dims(place, value, assigning(variable.name));
  copy(b, place, overlaps(place, value) ? store(b, value) : value);
  variable.known.reset();
}

// Adds in place where that equals reading, adding and assigning: no element is named twice, or read after it changed.
bool Lowering::try_increment(const Expr& target, std::string_view operation, const Value& value) {
  if (operation != "add" && operation != "subtract") return false;
  Variable* variable = find(root_name(target));
  if (!variable || !variable->storage || variable->storage->type.scalar != Scalar::Real) return false;
  const bool whole = target.kind == ExprKind::Variable;
  const bool one_element = whole ? variable->storage->dims.empty() : target.type.is(Scalar::Real);
  if (!(one_element || whole) || (one_element && variable->known) || overlaps(*variable->storage, value)) return false;
  const Value place = lower_place(target);
  Value term = promote(b, value, place.type);
  if (!term.scalar) require_same_dims(place, term, std::string(operation));
  if (operation == "subtract") term.at = [this, at = term.at](Indices i) { return b.op(Op::Neg, {at(i)}); };
  copy(b, place, term, true);
  variable->known.reset();
  return true;
}

void Lowering::lower_assignment(const Stmt& statement) {
  if (try_step_running_total(statement)) return;
  const Expr& target = statement.exprs[0];
  Value value = lower(statement.exprs[1]);
  if (!in_library()) b.span = statement.span;
  if (!statement.name.empty()) {
    if (try_increment(target, statement.name, value)) return;
    value = lower_operator(statement.name, {lower(target), std::move(value)});
  }
  assign(target, std::move(value));
}

}  // namespace stanchion::stan::lower
