// Distribution statements.
#include <fmt/core.h>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/check/messages.hpp"
#include "stan/names.hpp"

namespace stanchion::stan {

void Checker::tilde(Stmt& stmt) {
  if (block_ != BlockKind::Model && !in_function_ending("_lp")) {
    throw Error(stmt.head, "'~' is allowed only in the model block and in functions whose names end in _lp");
  }
  Expr& call = stmt.exprs[0];
  const std::string distribution = call.name;
  if (is_density(distribution)) {
    throw Error(call.head, fmt::format("after '~' a distribution has no suffix; write '{}'",
                                       distribution.substr(0, distribution.rfind('_'))));
  }
  const std::string density = distribution + "_lupdf";
  const std::string mass = distribution + "_lupmf";
  if (!is_function(density) && !is_function(mass)) unknown_distribution(call);

  call.name = is_function(mass) ? mass : density;
  if (is_higher_order(call.name)) {
    call.type = higher_order_call(call);
  } else {
    const std::vector<Type> types = arguments(call);
    if (is_function(density) && !resolve(mass, types, call.head)) call.name = density;
    call.type = apply(call, types);
  }
  if (stmt.exprs.size() > 1) truncation(stmt, distribution);
}

void Checker::unknown_distribution(const Expr& call) const {
  if (is_conditional(call.name)) {
    throw Error(call.head,
                fmt::format("a cumulative function cannot follow '~'; write 'target += {}(... | ...)'", call.name));
  }
  std::vector<std::string_view> distributions;
  for (const std::string_view name : function_names()) {
    if (is_density(name)) distributions.push_back(name.substr(0, name.rfind('_')));
  }
  throw Error(call.head,
              fmt::format("there is no distribution '{}'{}", call.name, suggestion(call.name, distributions)));
}

void Checker::truncation(Stmt& stmt, const std::string& distribution) {
  std::vector<Type> types;
  for (const Expr& argument : stmt.exprs[0].args) types.push_back(argument.type);
  for (Expr& bound : std::span(stmt.exprs).subspan(1)) {
    if (bound.kind == ExprKind::Omitted) continue;
    types[0] = expression(bound);
    if (promotion_steps(bound.type, {Scalar::Real}) < 0) {
      throw Error(bound.span, fmt::format("a truncation bound must be int or real, not {}", to_string(bound.type)));
    }
    for (const std::string& name : {distribution + "_lcdf", distribution + "_lccdf"}) {
      if (resolve(name, types, bound.span)) continue;
      throw Error(bound.span, fmt::format("truncation needs '{}{}', which is not defined", name, type_list(types)));
    }
  }
}

}  // namespace stanchion::stan
