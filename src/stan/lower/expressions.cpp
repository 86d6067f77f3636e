// Literals, operators on scalars, conditionals and messages.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "ir/analysis.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

struct ScalarOperator {
  std::string_view name;
  Op op;
  bool swapped = false;
};

constexpr ScalarOperator kScalarOperators[] = {
    {"add", Op::Add},          {"subtract", Op::Sub},        {"multiply", Op::Mul},         {"divide", Op::Div},
    {"elt_multiply", Op::Mul}, {"elt_divide", Op::Div},      {"int_divide__", Op::Div},     {"modulus", Op::Rem},
    {"minus", Op::Neg},        {"logical_eq", Op::Eq},       {"logical_neq", Op::Ne},       {"logical_lt", Op::Lt},
    {"logical_lte", Op::Le},   {"logical_gt", Op::Lt, true}, {"logical_gte", Op::Le, true},
};

Node* is_true(ir::Builder& b, Node* x) {
  return b.op(Op::Ne, {x, x->type == ir::Type::Real ? b.real(0) : b.integer(0)});
}

Value truth_value(ir::Builder& b, Node* condition) { return scalar_value(b.op(Op::ToInt, {condition})); }

// Whether running a block that the program would skip is cheap, safe, and cannot spoil a derivative.
bool harmless(const ir::Block& block) {
  return block.nodes.size() <= 16 && std::ranges::all_of(block.nodes, [](const Node* node) {
           if (node->op == Op::Load) return ir::in_bounds(node->buffer(), node->indices());
           if (!node->is_pure() || node->op == Op::Call || node->op == Op::HostCall) return false;
           const bool scaling =
               node->op == Op::Mul && node->args[1]->op == Op::Const && std::isfinite(node->args[1]->real);
           return node->type != ir::Type::Real || scaling || node->op == Op::Add || node->op == Op::Sub ||
                  node->op == Op::Neg || node->op == Op::Abs || node->op == Op::Select || node->op == Op::ToReal;
         });
}

}  // namespace

Message& Message::operator<<(std::string_view piece) {
  text.back() += piece;
  return *this;
}

Message& Message::operator<<(Node* operand) {
  operands.push_back(operand);
  text.emplace_back();
  return *this;
}

void Lowering::fail_in_library(SourceSpan span, const std::string& message) const {
  throw InternalError(describe(span, "in the library", message) + "\n" + describe(b.span, "note", "called from here"));
}

void Lowering::check(ir::CheckKind kind, Node* condition, const std::function<void(Message&)>& write) {
  if (ir::constant_int(condition) == 1) return;
  Message message;
  write(message);
  message.operands.insert(message.operands.begin(), condition);
  b.make(Op::Check, ir::Type::Void, std::move(message.operands),
         {.number = static_cast<int64_t>(kind), .text = std::move(message.text)});
}

void Lowering::append(Message& message, const Value& value) {
  const auto list = [&](std::string_view open, const std::vector<Value>& parts, std::string_view close) {
    message << open;
    for (const Value& part : parts) append(message << (&part == parts.data() ? "" : ","), part);
    message << close;
  };
  const auto length = value.dims.empty() ? std::nullopt : ir::constant_int(value.dims[0]);
  if (value.type.scalar == Scalar::String) {
    message << value.text;
  } else if (value.scalar) {
    message << value.scalar;
  } else if (value.type.is(Scalar::Complex)) {
    list("(", {part_of(b, value, 0), part_of(b, value, 1)}, ")");
  } else if ((value.is_complex() || value.is_tuple()) && length && *length <= 16) {
    std::vector<Value> elements;
    for (int64_t k = 0; k < *length; ++k) elements.push_back(element(b, value, std::array{b.integer(k)}));
    list("[", elements, "]");
  } else if (value.is_tuple()) {
    list("(", value.members, ")");
  } else {
    message << (value.buffer ? value.buffer : store(b, value).buffer);
  }
}

bool Lowering::is_frozen(const Value& value) const {
  const auto may_change = [&](const Node* buffer) { return assignable_.contains(buffer); };
  return !value.costly && std::ranges::none_of(value.reads, may_change) &&
         std::ranges::all_of(value.members, [&](const Value& member) { return is_frozen(member); });
}

Value Lowering::freeze(Value value) {
  for (Value& member : value.members) member = freeze(std::move(member));
  return !value.at || is_frozen(value) ? value : settle(b, store(b, value));
}

std::vector<Value> Lowering::lower_all(std::span<const Expr> exprs) {
  std::vector<Value> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back(lower(expr));
  return values;
}

Node* Lowering::lower_condition(const Expr& expr) {
  Node* value = lower(expr).scalar;
  if (!value) fail_in_library(expr.span, "a condition must be an int or a real");
  return is_true(b, value);
}

Value Lowering::lower_operator(std::string_view name, std::vector<Value> args) {
  if (!std::ranges::all_of(args, &Value::scalar)) return call(name, std::move(args));
  if (name == "plus") return args[0];
  if (name == "logical_negation") return truth_value(b, b.op(Op::Not, {is_true(b, args[0].scalar)}));
  const auto* found = std::ranges::find(kScalarOperators, name, &ScalarOperator::name);
  if (found == std::end(kScalarOperators)) return call(name, std::move(args));
  const Type type = common_type(args.front().type, args.back().type);
  std::vector<Node*> operands;
  for (const Value& arg : args) operands.push_back(promote(b, arg, type).scalar);
  if (found->swapped) std::swap(operands[0], operands[1]);
  if (type.scalar == Scalar::Int && (found->op == Op::Div || found->op == Op::Rem)) {
    check(ir::CheckKind::Reject, is_true(b, operands[1]), [](Message& m) { m << "integer division by zero"; });
  }
  Node* result = b.op(found->op, operands);
  if (result->type == ir::Type::Bool) return truth_value(b, result);
  if (type.scalar == Scalar::Int && !in_library() && found->op != Op::Rem) {
    using Limits = std::numeric_limits<int32_t>;
    Node* fits = b.op(
        Op::And, {b.op(Op::Le, {b.integer(Limits::min()), result}), b.op(Op::Le, {result, b.integer(Limits::max())})});
    check(ir::CheckKind::Fatal, fits, [](Message& m) { m << "integer overflow: the result does not fit in 32 bits"; });
  }
  return scalar_value(result, any_parameter(args));
}

Value Lowering::lower_choice(Node* condition, const std::function<Value()>& then,
                             const std::function<Value()>& otherwise) {
  if (const auto known = ir::constant_int(condition)) return *known != 0 ? then() : otherwise();
  Merge merge(b);
  Node* branch = b.begin(Op::If, {condition});
  const auto on_both_sides = [&](const std::function<void(int)>& emit) {
    for (int k = 0; k < 2; ++k) {
      b.enter(branch->blocks[k]);
      emit(k);
      b.leave();
    }
  };
  Value sides[2];
  on_both_sides([&](int k) { sides[k] = k == 0 ? then() : otherwise(); });
  const Type type = common_type(sides[0].type, sides[1].type);
  on_both_sides([&](int k) { sides[k] = promote(b, std::move(sides[k]), type); });
  if (sides[0].scalar && harmless(*branch->blocks[0]) && harmless(*branch->blocks[1])) {
    for (const ir::Block* side : branch->blocks) {
      for (Node* node : side->nodes) b.block()->nodes.emplace_back(node)->parent = b.block();
    }
    Node* x = sides[0].scalar;
    Node* y = sides[1].scalar;
    return scalar_value(b.select(condition, x, y), any_parameter(sides));
  }
  on_both_sides([&](int k) { merge.add(sides[k]); });
  b.append(branch);
  Value result = merge.finish();
  mark_parameter(result, any_parameter(sides));
  return result;
}

Value Lowering::lower_conditional(const Expr& expr) {
  Node* condition = lower_condition(expr.args[0]);
  Value result = lower_choice(condition, [&] { return lower(expr.args[1]); }, [&] { return lower(expr.args[2]); });
  if (in_library()) return result;
  result = promote(b, std::move(result), expr.type);
  if (const auto known = ir::constant_int(condition); known && frame().parameter_locals && !result.parameter) {
    // The side that is not taken still lends its type, so it is lowered into a branch that is thrown away.
    b.enter(b.begin(Op::If, {condition})->blocks[0]);
    const Value other = lower(expr.args[*known != 0 ? 2 : 1]);
    b.leave();
    mark_parameter(result, any_parameter({&other, 1}));
  }
  return result;
}

Value Lowering::lower_list(const Expr& expr) {
  std::vector<Value> items = lower_all(expr.args);
  const bool is_array = expr.kind == ExprKind::Array;
  Type type = items.empty() ? Type{Scalar::Real} : items[0].type;
  for (const Value& item : items) type = common_type(type, item.type);
  if (!is_array && type.scalar == Scalar::Int) type.scalar = Scalar::Real;
  for (Value& item : items) item = promote(b, std::move(item), type);
  const Shape shape = is_array ? type.shape : type.shape == Shape::Scalar ? Shape::RowVector : Shape::Matrix;
  const Type whole{type.scalar, shape, is_array ? type.array_rank + 1 : 0, type.members};
  if (std::ranges::all_of(items, [](const Value& item) { return item.scalar && item.scalar->op == Op::Const; })) {
    ir::DataArray array{.type = element_type(type), .dims = {std::ssize(items)}};
    for (const Value& item : items) {
      if (type.scalar == Scalar::Int) array.ints.push_back(static_cast<int32_t>(item.scalar->number));
      if (type.scalar == Scalar::Real) array.reals.push_back(item.scalar->real);
    }
    Value result = buffer_value(b, whole, b.data(b.function().module->add_data(std::move(array))));
    result.parameter = any_parameter(items);
    return result;
  }
  Value result = allocate_like(b, items[0], std::array{b.integer(std::ssize(items))});
  for (int64_t k = 0; k < std::ssize(items); ++k) {
    require_same_dims(items[0], items[k], "the elements of a list");
    copy(b, select(result, {{b.integer(k)}}), items[k]);
  }
  result.type = whole;
  mark_parameter(result, any_parameter(items));
  return result;
}

Value Lowering::lower(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::Int: return scalar_value(b.integer(expr.integer));
    case ExprKind::Real: return scalar_value(b.real(expr.real));
    case ExprKind::Imaginary: return complex_value(b, scalar_value(b.real(0)), scalar_value(b.real(expr.real)));
    case ExprKind::String: return {.type = {Scalar::String}, .text = expr.name};
    case ExprKind::Variable:
      if (expr.function) return {.type = {Scalar::Function}, .text = expr.name, .function = expr.function};
      return read(expr.name, expr.span);
    case ExprKind::Call: return lower_call(expr);
    case ExprKind::Operator: {
      std::vector<Value> args = lower_all(expr.args);
      (in_library() ? library_span_ : b.span) = expr.span;
      return lower_operator(expr.name, std::move(args));
    }
    case ExprKind::And:
    case ExprKind::Or: {
      const bool is_and = expr.kind == ExprKind::And;
      Node* first = lower_condition(expr.args[0]);
      return lower_choice(
          is_and ? first : b.op(Op::Not, {first}), [&] { return truth_value(b, lower_condition(expr.args[1])); },
          [&] { return scalar_value(b.integer(is_and ? 0 : 1)); });
    }
    case ExprKind::Conditional: return lower_conditional(expr);
    case ExprKind::Index: return lower_index(expr, lower(expr.args[0]), false);
    case ExprKind::Member: return lower(expr.args[0]).members.at(expr.integer - 1);
    case ExprKind::Array:
    case ExprKind::RowVector: return lower_list(expr);
    case ExprKind::Tuple: return tuple_value(lower_all(expr.args));
    case ExprKind::Range:
    case ExprKind::Omitted: break;
  }
  throw InternalError("a range outside an index");
}

}  // namespace stanchion::stan::lower
