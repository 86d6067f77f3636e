// The functions that take functions.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/check/messages.hpp"
#include "stan/names.hpp"
#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

// A parameter of type T is a function, which has the callback of the same name, and an array[] T is any array.
// Further arguments reach the function after its own: from the end of the call, or from the tuple NAME_arguments.
struct Form {
  std::string result;
  std::string parameters;
  std::string callbacks;
  bool variadic = false;
  std::string optional;  // More parameters, all or none of which are given.
};

std::map<std::string, Form, std::less<>> make_forms() {
  std::map<std::string, Form, std::less<>> forms;
  const auto add_with_tolerances = [&](const std::string& name, Form form, std::string_view tolerances) {
    forms[name] = form;
    form.parameters += fmt::format(", {}", tolerances);
    forms[name + "_tol"] = form;
  };
  const std::string steps = "data real rel_tol, data real abs_tol, data int max_num_steps";
  const std::string packed = "data array[] real x_r, data array[] int x_i";

  Form ode{"array[] vector", "T f, vector initial_state, real initial_time, array[] real times",
           "vector f(real t, vector y);", true};
  for (const char* name : {"ode_rk45", "ode_ckrk", "ode_adams", "ode_bdf"}) add_with_tolerances(name, ode, steps);
  ode.parameters +=
      ", data real rel_tol_forward, data vector abs_tol_forward, data real rel_tol_backward, data vector "
      "abs_tol_backward, "
      "data real rel_tol_quadrature, data real abs_tol_quadrature, data int max_num_steps, "
      "data int num_steps_between_checkpoints, data int interpolation_polynomial, data int solver_forward, data int "
      "solver_backward";
  forms["ode_adjoint_tol_ctl"] = ode;
  add_with_tolerances(
      "dae",
      {"array[] vector",
       "T f, vector initial_state, vector initial_derivative, data real initial_time, data array[] real times",
       "vector f(real t, vector y, vector derivative);", true},
      steps);
  for (const char* name : {"solve_newton", "solve_powell"}) {
    add_with_tolerances(name, {"vector", "T f, vector guess", "vector f(vector y);", true},
                        "data real tolerance, data real function_tolerance, data int max_num_steps");
  }
  for (const char* name : {"integrate_1d_double_exponential", "integrate_1d_gauss_kronrod"}) {
    add_with_tolerances(name, {"real", "T f, real a, real b", "real f(real x, real xc);", true}, steps);
  }
  forms["reduce_sum"] = forms["reduce_sum_static"] = {"real", "T f, array[] T x, int grainsize",
                                                      "real f(array[] T slice, int start, int end);", true};

  const std::string real_steps = "data real rel_tol, data real abs_tol, data real max_num_steps";
  for (const std::string suffix : {"", "_rk45", "_adams", "_bdf"}) {
    forms["integrate_ode" + suffix] = {
        "array[,] real",
        "T f, array[] real initial_state, real initial_time, array[] real times, array[] real theta, " + packed,
        "array[] real f(real t, array[] real y, array[] real theta, " + packed + ");", false,
        suffix.empty() ? "" : real_steps};
  }
  forms["algebra_solver"] =
      forms["algebra_solver_newton"] = {"vector", "T f, vector guess, vector theta, " + packed,
                                        "vector f(vector y, vector theta, " + packed + ");", false, real_steps};
  forms["integrate_1d"] = {"real", "T f, real a, real b, array[] real theta, " + packed,
                           "real f(real x, real xc, array[] real theta, " + packed + ");", false, "data real rel_tol"};
  forms["map_rect"] = {"vector", "T f, vector phi, array[] vector theta, data array[,] real x_r, data array[,] int x_i",
                       "vector f(vector phi, vector theta, " + packed + ");"};

  const std::string counts = "array[] int y, array[] int y_index, ";
  const std::pair<std::string, std::string> likelihoods[] = {{"", "T likelihood, T likelihood_arguments"},
                                                             {"_poisson_log", counts + "vector m"},
                                                             {"_bernoulli_logit", counts + "vector m"},
                                                             {"_neg_binomial_2_log", counts + "reals eta, vector m"}};
  for (const auto& [family, leading] : likelihoods) {
    Form form{"", leading + ", data int hessian_block_size, T covariance, T covariance_arguments",
              family.empty() ? "real likelihood(vector theta); matrix covariance();" : "matrix covariance();"};
    for (const char* tol : {"", "_tol"}) {
      form.result = "real";
      forms[fmt::format("laplace_marginal{}{}{}", tol, family, family.empty() ? "" : "_lpmf")] = form;
      form.result = "vector";
      forms[fmt::format("laplace_latent{}{}_rng", tol, family)] = form;
      form.result = "tuple(vector, matrix)";
      if (family.empty()) forms[fmt::format("laplace_latent_solve{}", tol)] = form;
      form.parameters += ", tuple(vector, real, int, int, int, int) options";
    }
  }
  return forms;
}

const std::map<std::string, Form, std::less<>>& forms() {
  static const auto instance = make_forms();
  return instance;
}

// The declarations in a text. Their spans are not used.
std::vector<FunctionDefinition> parse_declarations(std::string text) {
  const SourceFile file{"", std::move(text)};
  std::vector<FunctionDefinition> functions;
  for (uint32_t begin = 0; begin < file.text.size();) {
    const auto end = static_cast<uint32_t>(file.text.find(';', begin) + 1);
    functions.push_back(std::move(*parse_library_function({&file, begin, end})));
    begin = end;
  }
  return functions;
}

bool is_callback(const Parameter& parameter) {
  return parameter.generic == Generic::Any && parameter.type.array_rank == 0 && !parameter.name.ends_with("_arguments");
}

bool fits(const Parameter& parameter, const Type& type) {
  if (parameter.generic == Generic::Reals)
    return promotion_steps(type, parameter.type) >= 0 || type == Type{Scalar::Real, Shape::Vector};
  if (parameter.generic == Generic::None) return promotion_steps(type, parameter.type) >= 0;
  if (parameter.type.array_rank == 0) return type.is(Scalar::Tuple);
  return type.array_rank > 0 && (type.scalar == Scalar::Int || type.scalar == Scalar::Real);
}

std::string wanted_type(const Parameter& parameter) {
  if (parameter.generic != Generic::Any) return to_string(parameter.type);
  return parameter.type.array_rank == 0 ? "a tuple" : "an array of integers, reals, vectors or matrices";
}

std::string usage(const std::string& name, const Form& form) {
  std::string parameters = ", " + form.parameters;
  for (size_t at = 0; (at = parameters.find(", T ", at)) != std::string::npos; ++at) {
    const std::string parameter = parameters.substr(at + 4, parameters.find(',', at + 1) - at - 4);
    parameters.replace(at + 2, 1, parameter.ends_with("_arguments") ? "tuple(...)" : "function");
  }
  return fmt::format("\nIts signature is:\n  {} {}({}{})", form.result, name, parameters.substr(2),
                     form.variadic           ? ", ..."
                     : form.optional.empty() ? ""
                                             : " [, " + form.optional + "]");
}

// One expression for each member of a tuple.
std::vector<Expr> members_of(const Expr& tuple) {
  if (tuple.kind == ExprKind::Tuple) return tuple.args;
  std::vector<Expr> members;
  for (const Type& type : tuple.type.members) {
    members.push_back({.kind = ExprKind::Member,
                       .span = tuple.span,
                       .integer = std::ssize(members) + 1,
                       .args = {tuple},
                       .type = type});
  }
  return members;
}

// Finds a call that has no second derivatives in Stan, following the program's functions.
class FirstOrderSearch {
 public:
  const Expr* in(const Stmt& stmt) {
    for (const Expr& expr : stmt.exprs) {
      if (const Expr* found = in(expr)) return found;
    }
    for (const Stmt& inner : stmt.body) {
      if (const Expr* found = in(inner)) return found;
    }
    return nullptr;
  }

  const Expr* in(const Expr& expr) {
    if (expr.kind == ExprKind::Call && !expr.function && is_higher_order(expr.name)) return &expr;
    for (const Expr& argument : expr.args) {
      if (const Expr* found = in(argument)) return found;
    }
    if (expr.function && !expr.function->body) return &expr;
    return expr.function && seen_.insert(expr.function).second ? in(*expr.function->body) : nullptr;
  }

 private:
  std::set<const FunctionDefinition*> seen_;
};

}  // namespace

bool is_higher_order(std::string_view name) { return forms().contains(defined_name(name)); }

bool can_be_overloaded(std::string_view name) {
  const auto found = forms().find(name);
  return found == forms().end() || !(found->second.variadic || name.starts_with("laplace_"));
}

std::vector<std::string_view> higher_order_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : forms()) names.emplace_back(entry.first);
  return names;
}

Type Checker::higher_order_call(Expr& call) {
  const Form& form = forms().at(defined_name(call.name));
  const size_t required = parse_declarations(fmt::format("void f({});", form.parameters))[0].parameters.size();
  const std::string optional = form.optional.empty() || call.args.size() <= required ? "" : ", " + form.optional;
  std::vector<FunctionDefinition> declared =
      parse_declarations(fmt::format("{} f({}{});{}", form.result, form.parameters, optional, form.callbacks));
  const std::vector<Parameter>& parameters = declared[0].parameters;
  if (call.args.size() < parameters.size() || (call.args.size() > parameters.size() && !form.variadic)) {
    throw DetailedError(call.span,
                        fmt::format("'{}' takes {}{} arguments, not {}", call.name, form.variadic ? "at least " : "",
                                    parameters.size(), call.args.size()),
                        usage(call.name, form));
  }

  for (size_t i = 0; i < call.args.size(); ++i) {
    if (i < parameters.size() && is_callback(parameters[i])) continue;
    const Type& type = expression(call.args[i]);
    if (i >= parameters.size()) continue;
    const std::string what = fmt::format("argument {} of '{}' ({})", i + 1, call.name, parameters[i].name);
    if (!fits(parameters[i], type)) {
      throw DetailedError(call.args[i].span,
                          fmt::format("{} must be {}, not {}", what, wanted_type(parameters[i]), to_string(type)),
                          usage(call.name, form));
    }
    if (parameters[i].data_only) require_data(call.args[i], what);
    if (parameters[i].name != "options") continue;
    const std::vector<Expr> options = members_of(call.args[i]);
    for (const Expr& option : std::span(options).subspan(1)) require_data(option, "a control option");
  }

  auto expected = declared.begin() + 1;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!is_callback(parameters[i])) continue;
    const bool sums = call.name.starts_with("reduce_sum");
    if (sums)
      expected->parameters[0] = {.name = "slice", .type = call.args[1].type, .data_only = is_data(call.args[1])};
    const std::vector<Expr> forwarded = call.name.starts_with("laplace_")
                                            ? members_of(call.args[i + 1])
                                            : std::vector(call.args.begin() + std::ssize(parameters), call.args.end());
    if (call.name.starts_with("laplace_latent_solve")) {
      for (const Expr& argument : forwarded) require_data(argument, fmt::format("an argument of '{}'", call.name));
    }
    if (expected->name == "likelihood") laplace_likelihoods_.push_back(&call.args[i]);
    callback(call, call.args[i], *expected, forwarded, sums || expected->name == "likelihood");
    ++expected;
  }
  return declared[0].result.type;
}

void Checker::callback(const Expr& call, Expr& function, const FunctionDefinition& expected,
                       std::span<const Expr> forwarded, bool may_be_density) {
  const std::string& name = function.name;
  if (function.kind != ExprKind::Variable || (find_variable(name) && library_functions(name).empty())) {
    throw Error(function.span, fmt::format("'{}' needs the name of a function here", call.name));
  }
  if (candidates(name).empty()) unknown_function(function);
  if (name.ends_with("_rng") || name.ends_with("_lp") || name.ends_with("_jacobian") ||
      (is_density(name) && !may_be_density)) {
    throw Error(function.span, fmt::format("'{}' cannot take a function whose name ends in {}", call.name,
                                           name.substr(name.rfind('_'))));
  }
  check_placement(function);

  std::vector<Type> types;
  for (const Parameter& parameter : expected.parameters) types.push_back(parameter.type);
  const size_t own = types.size();
  for (const Expr& argument : forwarded) types.push_back(argument.type);
  const std::optional<Match> match = resolve(name, types, function.span);
  const std::string use = fmt::format("'{}' calls '{}' with {}", call.name, name, type_list(types));
  if (!match)
    throw DetailedError(function.span, use + ", which it does not take", nearest_signatures(candidates(name), types));
  if (match->result != expected.result.type) {
    throw Error(function.span, fmt::format("'{}' needs a function that returns {}, but '{}' returns {}", call.name,
                                           to_string(expected.result.type), name, to_string(match->result)));
  }
  for (size_t i = 0; i < types.size(); ++i) {
    const bool data_only = match->function->parameters[i].data_only;
    const std::string what = fmt::format("argument {} of '{}'", i + 1, name);
    if (i >= own) {
      if (data_only) require_data(forwarded[i - own], what);
    } else if (match->parameters[i] != types[i]) {
      throw Error(function.span, fmt::format("{}, so {} must be {}", use, what, to_string(types[i])));
    } else if (data_only && !expected.parameters[i].data_only && types[i].scalar != Scalar::Int) {
      throw Error(function.span,
                  fmt::format("{} cannot be marked 'data': '{}' may pass it a parameter", what, call.name));
    }
  }
  function.type = {Scalar::Function};
  if (!match->function->in_library) function.function = match->function;
}

// This waits until all functions are checked, as a likelihood may be defined after its use.
void Checker::check_laplace_likelihoods() const {
  for (const Expr* likelihood : laplace_likelihoods_) {
    if (const Expr* call = FirstOrderSearch().in(*likelihood)) {
      throw Error(call->head, fmt::format("'{}' cannot be used by '{}', the likelihood of a Laplace approximation",
                                          call->name, likelihood->name));
    }
  }
}

}  // namespace stanchion::stan
