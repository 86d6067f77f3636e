#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/check/messages.hpp"
#include "stan/names.hpp"

namespace stanchion::stan {
namespace {

std::span<const FunctionDefinition* const> public_functions(std::string_view name) {
  if (name.ends_with("__")) return {};
  return library_functions(name);
}

}  // namespace

Type Checker::call(Expr& expr) {
  if (find_variable(expr.name) && !is_higher_order(expr.name) && public_functions(expr.name).empty()) {
    throw Error(expr.head, fmt::format("'{}' is a variable, not a function; indices go in square brackets", expr.name));
  }
  if (expr.name != "target" && !is_function(expr.name)) unknown_function(expr);
  check_bar(expr);
  check_placement(expr);
  if (expr.name == "target") {
    if (!expr.args.empty()) throw Error(expr.span, "'target()' takes no arguments");
    return {Scalar::Real};
  }
  if (is_higher_order(expr.name)) {
    const Variable* first = expr.args.empty() ? nullptr : find_variable(expr.args[0].name);
    const bool takes_function = !expr.args.empty() && expr.args[0].kind == ExprKind::Variable && !first;
    if (takes_function || user_functions(expr.name).empty()) return higher_order_call(expr);
  }
  return apply(expr, arguments(expr));
}

void Checker::check_bar(Expr& call) {
  if (call.has_bar && !is_conditional(call.name)) {
    throw Error(call.span,
                "'|' is only for functions whose names end in _lpdf, _lupdf, _lpmf, _lupmf, _cdf, _lcdf or _lccdf");
  }
  if (call.has_bar || !is_conditional(call.name) || call.args.size() < 2) return;
  const SourceSpan comma = between(call.args[0].span, call.args[1].span);
  const std::string form = fmt::format("write '{}(y | ...)'", call.name);
  if (!call.name.ends_with("_cdf")) throw Error(comma, "a '|' must follow the first argument; " + form);
  notes_.removed("_cdf", comma, "a comma after the first argument of a _cdf was removed from Stan; " + form, {});
  insert_bar(call);
}

void Checker::check_placement(const Expr& call) const {
  const auto require = [&](bool allowed, std::string_view places) {
    if (!allowed) throw Error(call.head, fmt::format("'{}' is allowed only in {}", call.name, places));
  };
  if (call.name.ends_with("_rng")) {
    if (in_global_size_) throw Error(call.head, "the size of a block's variable cannot be a random number");
    require(
        block_ == BlockKind::TransformedData || block_ == BlockKind::GeneratedQuantities || in_function_ending("_rng"),
        "the transformed data and generated quantities blocks, and in functions whose names end in _rng");
  } else if (call.name.ends_with("_lp") || call.name == "target") {
    require(block_ == BlockKind::TransformedParameters || block_ == BlockKind::Model || in_function_ending("_lp"),
            "the transformed parameters and model blocks, and in functions whose names end in _lp");
  } else if (call.name.ends_with("_jacobian")) {
    require(block_ == BlockKind::TransformedParameters || in_function_ending("_jacobian"),
            "the transformed parameters block and in functions whose names end in _jacobian");
  } else if (is_unnormalised(call.name)) {
    require(block_ == BlockKind::Model || (function_ && is_density(function_->name)),
            "the model block and in functions whose names end in _lpdf or _lpmf");
  }
}

std::vector<Type> Checker::arguments(Expr& call) {
  std::vector<Type> types;
  types.reserve(call.args.size());
  for (Expr& argument : call.args) types.push_back(expression(argument));
  return types;
}

Type Checker::apply(Expr& call, std::span<const Type> types) {
  const std::optional<Match> match = resolve(call.name, types, call.head);
  if (!match) {
    throw DetailedError(call.span, fmt::format("'{}' does not take {}", text_of(call.head), type_list(types)),
                        nearest_signatures(candidates(call.name), types));
  }
  for (size_t i = 0; i < types.size(); ++i) {
    if (!match->function->parameters[i].data_only) continue;
    require_data(call.args[i], fmt::format("argument {} of '{}'", i + 1, call.name));
  }
  if (!match->function->in_library) call.function = match->function;
  return match->result;
}

std::optional<Match> Checker::resolve(std::string_view name, std::span<const Type> arguments, SourceSpan span) const {
  const auto own = user_functions(name);
  std::optional<Match> library = best_match(public_functions(name), arguments);
  std::optional<Match> best = best_match(own, arguments);
  if (!best || (library && library->promotions < best->promotions)) return library;
  for (const FunctionDefinition* const& other : own) {
    const std::optional<Match> rival = best_match({&other, 1}, arguments);
    if (other == best->function || !rival || rival->promotions != best->promotions) continue;
    throw DetailedError(span, fmt::format("two definitions of '{}' fit {} equally well", name, type_list(arguments)),
                        fmt::format("\n  {}\n  {}", signature(*best->function), signature(*other)));
  }
  return best;
}

std::vector<const FunctionDefinition*> Checker::candidates(std::string_view name) const {
  const auto own = user_functions(name), library = public_functions(name);
  std::vector<const FunctionDefinition*> all(own.begin(), own.end());
  all.insert(all.end(), library.begin(), library.end());
  return all;
}

std::vector<std::string_view> Checker::function_names() const {
  std::vector<std::string_view> names;
  for (const auto& entry : functions_) names.emplace_back(entry.first);
  for (const auto& more : {library_names(), higher_order_names()}) names.insert(names.end(), more.begin(), more.end());
  return names;
}

void Checker::unknown_function(const Expr& call) const {
  const std::string& name = call.name;
  std::string hint = suggestion(defined_name(name), function_names());
  const std::string stem = name.substr(0, name.rfind('_'));
  for (const char* suffix : {"_lpdf", "_lpmf"}) {
    if (is_function(name + suffix)) {
      hint = fmt::format("; the distribution is used as 'y ~ {0}(...)' or '{0}{1}(y | ...)'", name, suffix);
    } else if (is_density(name) && is_function(stem + suffix)) {
      hint = fmt::format("; did you mean '{}{}'?", stem, suffix);
    } else if ((is_conditional(name) || name.ends_with("_rng")) && is_function(stem + suffix)) {
      hint = fmt::format(": the distribution '{}' has no {}", stem, name.substr(stem.size()));
    }
  }
  throw Error(call.head, fmt::format("there is no function '{}'{}", name, hint));
}

}  // namespace stanchion::stan
