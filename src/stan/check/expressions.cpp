#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/check/messages.hpp"

namespace stanchion::stan {
namespace {

const Type int_type{Scalar::Int};
const Type int_array{Scalar::Int, Shape::Scalar, 1};

std::string_view operator_hint(const Expr& expr) {
  if (std::ranges::any_of(expr.args, [](const Expr& operand) { return operand.type.array_rank > 0; })) {
    return "; arrays have no arithmetic, so convert with to_vector() or to_matrix()";
  }
  if (expr.name == "logical_negation") return "; compare with '== 0'";
  if (expr.name == "modulus") return "; for reals use fmod()";
  if (expr.args.size() < 2 || expr.args[0].type != expr.args[1].type) return "";
  if (expr.name == "multiply") return "; use '.*' for the elementwise product, or dot_product()";
  return expr.name == "divide" ? "; use './' to divide elementwise" : "";
}

}  // namespace

const Type& Checker::expression(Expr& expr) {
  if (expr.type.scalar != Scalar::Void) return expr.type;  // Rewriting a removed spelling has looked at it already.
  if (expr.kind == ExprKind::Call) modernise_call(expr);
  switch (expr.kind) {
    case ExprKind::Int: return expr.type = int_type;
    case ExprKind::Real: return expr.type = {Scalar::Real};
    case ExprKind::Imaginary: return expr.type = {Scalar::Complex};
    case ExprKind::String: return expr.type = {Scalar::String};
    case ExprKind::Variable: return expr.type = variable(expr);
    case ExprKind::Operator: return expr.type = operation(expr);
    case ExprKind::Conditional: return expr.type = conditional(expr);
    case ExprKind::Index: return expr.type = indexed(expr);
    case ExprKind::Member: return expr.type = member(expr);
    case ExprKind::Array:
    case ExprKind::RowVector:
    case ExprKind::Tuple: return expr.type = container(expr);
    case ExprKind::Omitted: return expr.type;
    case ExprKind::And:
    case ExprKind::Or:
      for (Expr& operand : expr.args) condition(operand);
      return expr.type = int_type;
    case ExprKind::Range:
      for (Expr& end : expr.args) {
        if (end.kind != ExprKind::Omitted) integer(end, "the end of a range");
      }
      return expr.type = int_array;
    case ExprKind::Call: break;
  }
  expr.type = call(expr);
  if (expr.type.scalar == Scalar::Void)
    throw Error(expr.span, fmt::format("'{}' is void, so it has no value", expr.name));
  return expr.type;
}

void Checker::integer(Expr& expr, std::string_view what) {
  if (expression(expr) != int_type)
    throw Error(expr.span, fmt::format("{} must be int, not {}", what, to_string(expr.type)));
}

void Checker::condition(Expr& expr) {
  if (expression(expr) == int_type) return;
  throw Error(expr.span, fmt::format("a condition must be int, not {}{}", to_string(expr.type),
                                     expr.type.is(Scalar::Real) ? "; compare with '!= 0'" : ""));
}

Type Checker::variable(const Expr& expr) const {
  const Variable* found = find_variable(expr.name);
  if (!found) {
    if (expr.name == "lp__") throw Error(expr.span, "'lp__' was removed from Stan; use 'target +=' and 'target()'");
    std::string hint = suggestion(expr.name, declared_);
    if (hint.empty() && is_function(expr.name))
      hint = " as a variable, and a function needs its arguments in parentheses";
    throw Error(expr.span, fmt::format("'{}' is not declared{}", expr.name, hint));
  }
  if (in_global_size_ && found->block > BlockKind::TransformedData) {
    throw Error(expr.span,
                fmt::format("the size of a block's variable may depend only on data, but '{}' belongs to the {} block",
                            expr.name, block_name(*found->block)));
  }
  return found->type;
}

Type Checker::operation(Expr& expr) {
  const std::vector<Type> types = arguments(expr);
  if (expr.name == "divide" && types[1].shape == Shape::Matrix && !types[0].is_scalar()) expr.name = "mdivide_right";
  const std::optional<Match> match = best_match(library_functions(expr.name), types);
  if (!match) {
    const std::string second = types.size() > 1 ? " and " + to_string(types[1]) : "";
    throw Error(expr.head, fmt::format("the operator {} does not apply to {}{}{}", text_of(expr.head),
                                       to_string(types[0]), second, operator_hint(expr)));
  }
  const auto is_literal = [](const Expr& operand) { return operand.kind == ExprKind::Int && operand.integer != 0; };
  if (expr.name == "divide" && std::ranges::all_of(expr.args, is_literal)) {
    const int64_t a = expr.args[0].integer, b = expr.args[1].integer;
    if (a % b != 0)
      notes_.warn(expr.span,
                  fmt::format("this division of integers gives {}; for a real write {}.0 / {}", a / b, a, b));
  }
  return match->result;
}

Type Checker::conditional(Expr& expr) {
  condition(expr.args[0]);
  const Type& first = expression(expr.args[1]);
  const Type& second = expression(expr.args[2]);
  Type common = common_type(first, second);
  if (common.scalar != Scalar::Void) return common;
  throw Error(expr.span,
              fmt::format("the two results have different types, {} and {}", to_string(first), to_string(second)));
}

Type Checker::indexed(Expr& expr) {
  Type type = expression(expr.args[0]);
  const int count = static_cast<int>(expr.args.size()) - 1;
  if (type.rank() == 0) {
    throw Error(expr.span, fmt::format("{} cannot be indexed{}", to_string(type),
                                       type.scalar == Scalar::Tuple ? "; its members are .1, .2 and so on" : ""));
  }
  if (count > type.rank()) {
    throw Error(expr.span, fmt::format("{} takes at most {}, not {}", to_string(type),
                                       type.rank() == 1 ? "1 index" : fmt::format("{} indices", type.rank()), count));
  }
  const int arrays = type.array_rank;
  bool has_rows = type.shape == Shape::Vector || type.shape == Shape::Matrix;
  bool has_columns = type.shape == Shape::RowVector || type.shape == Shape::Matrix;
  for (int i = 0; i < count; ++i) {
    Expr& index = expr.args[i + 1];
    if (expression(index) == int_array) continue;
    if (index.type != int_type) {
      throw Error(index.span,
                  fmt::format("an index must be int, array[] int or a range, not {}", to_string(index.type)));
    }
    if (i < arrays) {
      --type.array_rank;
    } else {
      (i == arrays && has_rows ? has_rows : has_columns) = false;
    }
  }
  type.shape = has_rows      ? (has_columns ? Shape::Matrix : Shape::Vector)
               : has_columns ? Shape::RowVector
                             : Shape::Scalar;
  return type;
}

Type Checker::member(Expr& expr) {
  const Type& tuple = expression(expr.args[0]);
  if (!tuple.is(Scalar::Tuple))
    throw Error(expr.span, fmt::format("{} is not a tuple, so it has no members", to_string(tuple)));
  if (expr.integer < 1 || expr.integer > std::ssize(tuple.members)) {
    throw Error(expr.head, fmt::format("the members of {} are 1 to {}", to_string(tuple), tuple.members.size()));
  }
  return tuple.members[expr.integer - 1];
}

Type Checker::container(Expr& expr) {
  std::vector<Type> types = arguments(expr);
  if (expr.kind == ExprKind::Tuple) return {.scalar = Scalar::Tuple, .members = std::move(types)};
  Type element = types.empty() ? Type{Scalar::Real} : types[0];
  for (const Expr& entry : expr.args) {
    Type common = common_type(element, entry.type);
    if (common.scalar == Scalar::Void) {
      throw Error(entry.span, fmt::format("this element is {}, but those before it are {}", to_string(entry.type),
                                          to_string(element)));
    }
    element = std::move(common);
  }
  if (expr.kind == ExprKind::Array) {
    ++element.array_rank;
    return element;
  }
  if (!element.is_scalar() && (element.array_rank > 0 || element.shape != Shape::RowVector)) {
    throw Error(expr.args[0].span,
                fmt::format("the elements of [...] must be scalars or row vectors, not {}", to_string(element)));
  }
  return {std::max(element.scalar, Scalar::Real), element.is_scalar() ? Shape::RowVector : Shape::Matrix};
}

// As in Stan, this goes by where variables are declared, not by their values.
bool Checker::is_data(const Expr& expr) const {
  if (block_ == BlockKind::GeneratedQuantities || expr.type.scalar == Scalar::Function) return true;
  if (expr.kind == ExprKind::Variable) return find_variable(expr.name)->is_data;
  if (expr.type.scalar == Scalar::Int && (expr.kind == ExprKind::Call || expr.kind == ExprKind::Member)) return true;
  if (expr.kind == ExprKind::Call && expr.name == "target") return false;
  if (expr.kind == ExprKind::Member && expr.args[0].kind == ExprKind::Tuple)
    return is_data(expr.args[0].args[expr.integer - 1]);
  return std::ranges::all_of(expr.args, [&](const Expr& argument) { return is_data(argument); });
}

void Checker::require_data(const Expr& expr, std::string_view what) const {
  if (is_data(expr)) return;
  throw Error(expr.span, fmt::format("{} must be data, but this may depend on parameters ({})", what,
                                     function_ ? "in a function, only arguments marked 'data' are known not to"
                                               : "local variables are assumed to; use the transformed data block"));
}

}  // namespace stanchion::stan
