// Distribution statements and their truncation.
#include <limits>

#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {

// Calls the distribution's function with another suffix.
Value Lowering::call_companion(const Expr& density, std::string_view suffix, std::vector<Value> args) {
  const std::string name = density.name.substr(0, density.name.rfind('_')) + std::string(suffix);
  std::vector<const FunctionDefinition*> defined;
  for (const auto& function : program_.functions) {
    if (function->name == name) defined.push_back(function.get());
  }
  std::vector<Type> types;
  for (const Value& arg : args) types.push_back(arg.type);
  const auto match = best_match(defined, types);
  return call(name, std::move(args), match ? match->function : nullptr);
}

void Lowering::lower_tilde(const Stmt& statement) {
  const Expr& density = statement.exprs[0];
  if (statement.exprs.size() == 1) return add_to_target(lower(density));
  std::vector<Value> args = lower_all(density.args);
  for (Value& arg : args) arg = freeze(std::move(arg));
  b.span = statement.span;
  add_to_target(call(density.name, args, density.function));

  std::optional<Value> bounds[2];
  const Value& variate = args[0];
  for (int side = 0; side < 2; ++side) {
    if (statement.exprs[side + 1].kind == ExprKind::Omitted) continue;
    bounds[side] = lower(statement.exprs[side + 1]);
    b.loops(variate.dims, [&](Indices at) {
      Node* outside =
          lower_operator(side == 0 ? "logical_lt" : "logical_gt", {element(b, variate, at), *bounds[side]}).scalar;
      add_to_target(scalar_value(b.select(b.op(Op::Ne, {outside, b.integer(0)}),
                                          b.real(-std::numeric_limits<double>::infinity()), b.real(0))));
    });
  }
  auto& [lower_bound, upper_bound] = bounds;
  if (!lower_bound && !upper_bound) return;
  // A discrete distribution keeps the mass at its lower bound.
  if (lower_bound && density.name.ends_with("_lupmf")) lower_bound = scalar_value(b.add(lower_bound->scalar, -1));

  const auto log_mass = [&](std::vector<Value> operands) {
    const auto at = [&](std::string_view suffix, const Value& bound) {
      operands[0] = bound;
      return call_companion(density, suffix, operands);
    };
    if (!bounds[0] || !bounds[1]) return bounds[0] ? at("_lccdf", *bounds[0]) : at("_lcdf", *bounds[1]);
    const Value above = at("_lcdf", *bounds[1]);
    return call("log_diff_exp", {above, at("_lcdf", *bounds[0])});
  };
  const auto is_vectorised = [&](size_t k) { return k > 0 && !density.function && !args[k].dims.empty(); };
  Node* count = nullptr;
  for (size_t k = 0; k < args.size(); ++k) count = is_vectorised(k) ? args[k].dims[0] : count;
  if (!count) {
    Node* copies = b.op(Op::ToReal, {element_count(b, variate.dims)});
    return add_to_target(scalar_value(b.op(Op::Neg, {b.mul(log_mass(args).scalar, copies)})));
  }
  b.loop(count, [&](Node* index) {
    std::vector<Value> elements = args;
    for (size_t k = 0; k < args.size(); ++k) {
      if (is_vectorised(k)) elements[k] = element(b, args[k], {&index, 1});
    }
    add_to_target(scalar_value(b.op(Op::Neg, {log_mass(elements).scalar})));
  });
}

}  // namespace stanchion::stan::lower
