// The operations from which the library is built. docs/library.md describes them.
#include <algorithm>

#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

struct Instruction {
  std::string_view name;
  Op op;
  size_t arity;
  Scalar operands;  // The least type to which they are promoted.
};

constexpr Instruction kInstructions[] = {
    {"sqrt__", Op::Sqrt, 1, Scalar::Real},      {"abs__", Op::Abs, 1, Scalar::Int},
    {"floor__", Op::Floor, 1, Scalar::Real},    {"ceil__", Op::Ceil, 1, Scalar::Real},
    {"trunc__", Op::Trunc, 1, Scalar::Real},    {"rint__", Op::Rint, 1, Scalar::Real},
    {"fma__", Op::Fma, 3, Scalar::Real},        {"min__", Op::Min, 2, Scalar::Int},
    {"max__", Op::Max, 2, Scalar::Int},         {"to_int__", Op::ToInt, 1, Scalar::Real},
    {"to_bits__", Op::ToBits, 1, Scalar::Real}, {"from_bits__", Op::FromBits, 1, Scalar::Int},
    {"and__", Op::And, 2, Scalar::Int},         {"or__", Op::Or, 2, Scalar::Int},
    {"xor__", Op::Xor, 2, Scalar::Int},         {"shift_left__", Op::Shl, 2, Scalar::Int},
    {"shift_right__", Op::Shr, 2, Scalar::Int},
};

}  // namespace

std::optional<Value> Lowering::lower_scalar_intrinsic(const Expr& expr) {
  const std::string& name = expr.name;
  bool parameter = false;
  const auto operands = [&](size_t first, Scalar least) {
    const std::vector<Value> values = lower_all(std::span(expr.args).subspan(first));
    parameter = any_parameter(values);
    Type type{least};
    for (const Value& value : values) type = common_type(type, value.type);
    if (!type.is(Scalar::Int) && !type.is(Scalar::Real)) fail_in_library(expr.span, name + " takes ints and reals");
    std::vector<Node*> nodes;
    for (const Value& value : values) nodes.push_back(promote(b, value, type).scalar);
    return nodes;
  };
  Node* result = nullptr;
  if (const auto* found = std::ranges::find(kInstructions, name, &Instruction::name);
      found != std::end(kInstructions)) {
    if (expr.args.size() != found->arity) fail_in_library(expr.span, "wrong number of arguments");
    result = b.op(found->op, operands(0, found->operands));
  } else if (name == "select__") {
    Node* condition = lower_condition(expr.args.at(0));
    const std::vector<Node*> sides = operands(1, Scalar::Int);
    result = b.select(condition, sides.at(0), sides.at(1));
  } else if (name == "with_gradient__") {
    result = b.op(Op::Linearized, operands(0, Scalar::Real));
  } else if (name == "host__") {
    result = b.make(Op::HostCall, ir::Type::Real, operands(1, Scalar::Real), {.name = lower(expr.args.at(0)).text});
  } else if (name == "uniform__" || name == "normal__") {
    result = b.make(Op::Random, ir::Type::Real, {}, {.number = name == "normal__" ? 1 : 0});
  } else {
    return std::nullopt;
  }
  return scalar_value(result, parameter);
}

Node* Lowering::routine_operand(const Value& value) {
  if (value.scalar) return value.scalar;
  const bool usable = value.buffer && value.buffer->order.empty() && is_frozen(value);
  if (usable) return value.buffer;
  if (!value.last_copy) return store(b, value).buffer;
  Node*& copy = *value.last_copy;
  if (!copy || copy->parent != b.block()) copy = store(b, value).buffer;
  return copy;
}

void Lowering::lower_routine(const std::string& name, std::span<const Expr> operands, int64_t outputs,
                             const std::vector<Node*>& extra, std::vector<std::string> callees) {
  std::vector<Node*> args;
  for (const Expr& operand : operands) {
    if (std::ssize(args) < outputs) {
      args.push_back(lower_place(operand).buffer);
      if (!args.back()) fail_in_library(operand.span, "an output must be a whole variable");
      find(root_name(operand))->known.reset();
    } else {
      args.push_back(routine_operand(lower(operand)));
    }
  }
  args.insert(args.end(), extra.begin(), extra.end());
  b.make(Op::Routine, ir::Type::Void, std::move(args), {.number = outputs, .name = name, .text = std::move(callees)});
}

std::optional<Value> Lowering::lower_intrinsic(const Expr& expr) {
  const std::string& name = expr.name;
  if (!name.ends_with("__")) return std::nullopt;
  if (auto scalar = lower_scalar_intrinsic(expr)) return scalar;
  const std::span<const Expr> args = expr.args;
  const auto arg = [&](size_t k) { return lower(expr.args.at(k)); };
  const auto real_arg = [&](size_t k) { return promote(b, arg(k), {Scalar::Real}); };
  const auto flag = [&](bool value) { return scalar_value(b.integer(value ? 1 : 0)); };
  const auto keeps = [&](size_t first) {
    return !frame().drops_constants || any_parameter(lower_all(args.subspan(first)));
  };

  if (name == "term__") return keeps(1) ? arg(0) : scalar_value(b.real(0));
  if (name == "keeps__") return flag(keeps(0));
  if (name == "higher_order__") return flag(higher_order);
  if (name == "is_parameter__") return flag(any_parameter(lower_all(args)));
  if (name == "is_constant__") return flag(arg(0).scalar && arg(0).scalar->op == Op::Const);
  if (name == "check__" || name == "require__") {
    const auto kind = name == "check__" ? ir::CheckKind::Reject : ir::CheckKind::Fatal;
    check(kind, lower_condition(expr.args.at(0)), [&](Message& message) {
      if (!frame().called_as.ends_with("__")) message << frame().called_as << ": ";
      for (const Expr& part : args.subspan(1)) append(message, lower(part));
    });
    return Value{};
  }
  if (name == "rank__") return scalar_value(b.integer(arg(0).type.rank()));
  if (name == "dim__") {
    const Value container = arg(0);
    Node* which = arg(1).scalar;
    Node* dim = b.integer(1);
    for (int d = 0; d < container.type.rank(); ++d)
      dim = b.select(b.op(Op::Eq, {which, b.integer(d + 1)}), container.dims[d], dim);
    return scalar_value(dim);
  }
  if (name == "vector_of__") return lower_comprehension(expr, Shape::Vector);
  if (name == "row_vector_of__") return lower_comprehension(expr, Shape::RowVector);
  if (name == "matrix_of__") return lower_comprehension(expr, Shape::Matrix);
  if (name == "array_of__") return lower_comprehension(expr, Shape::Scalar);
  if (name == "sum_of__") return lower_sum_of(expr);
  if (name == "complex__") {
    const Value real = real_arg(0);
    return complex_value(b, real, real_arg(1));
  }
  if (name == "real_part__" || name == "imaginary_part__") {
    return part_of(b, promote(b, arg(0), {Scalar::Complex}), name == "real_part__" ? 0 : 1);
  }
  if (name == "value__") {
    Value value = without_derivative(b, arg(0));
    value.origin.reset();
    return value;
  }
  if (name == "adjoint__") return adjoint_of(expr.args.at(0));
  if (name == "comes_from__") {
    const auto origin = arg(0).origin;
    return flag(origin && origin->function == arg(1).text);
  }
  if (name == "source__") {
    const auto origin = arg(0).origin;
    if (!origin) fail_in_library(expr.span, "this has no origin");
    return settle(b, origin->source);
  }
  if (name == "closure_parameters__") return closure_parameters(arg(0));
  if (name == "add_adjoint__") {
    lower_add_adjoint(expr);
  } else if (name == "routine__") {
    lower_routine(arg(0).text, args.subspan(2), args[1].integer);
  } else if (name == "solver__") {
    lower_solver(expr);
  } else {
    return std::nullopt;
  }
  return Value{};
}

}  // namespace stanchion::stan::lower
