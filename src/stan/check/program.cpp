// Functions, blocks and scopes.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/check/messages.hpp"
#include "stan/names.hpp"

namespace stanchion::stan {
namespace {

bool is_discrete(const Type& type) {
  return type.scalar == Scalar::Int || (type.scalar == Scalar::Tuple && std::ranges::all_of(type.members, is_discrete));
}

bool same_parameters(const FunctionDefinition& a, const FunctionDefinition& b) {
  return std::ranges::equal(a.parameters, b.parameters, {}, &Parameter::type, &Parameter::type);
}

void check_suffix(const FunctionDefinition& function) {
  const std::string& name = function.name;
  if (is_unnormalised(name)) {
    throw Error(function.span,
                fmt::format("define this function as '{}'; '{}' then comes with it", defined_name(name), name));
  }
  if (is_conditional(name) && !function.result.type.is(Scalar::Real)) {
    throw Error(function.span, fmt::format("'{}' is a probability function, so it must return real", name));
  }
  if (!is_density(name)) return;
  if (function.parameters.empty())
    throw Error(function.span, fmt::format("'{}' needs a variate as its first argument", name));
  const Parameter& variate = function.parameters.front();
  if (is_discrete(variate.type) != name.ends_with("_lpmf")) {
    throw Error(variate.span, fmt::format("the variate is {}, so the name of the function must end in {}",
                                          to_string(variate.type), is_discrete(variate.type) ? "_lpmf" : "_lpdf"));
  }
}

}  // namespace

void check_program(Program& program, Notes& notes) { Checker(program, notes).run(); }

void Checker::run() {
  rename_log_densities();
  for (const auto& function : program_.functions) declare_function(*function);
  std::erase_if(program_.functions, [&](const auto& function) {
    return !std::ranges::contains(functions_[function->name], function.get());
  });
  for (const auto& function : program_.functions) {
    if (function->body) check_function(*function);
  }

  for (size_t i = 0; i < program_.blocks.size(); ++i) {
    block_ = static_cast<BlockKind>(i);
    if (block_ == BlockKind::Model) {
      scope(program_.blocks[i]);
      continue;
    }
    for (Stmt& stmt : program_.blocks[i]) {
      if (stmt.kind == StmtKind::Declare) {
        declaration(stmt, Kind::Global);
      } else {
        statement(stmt);
      }
    }
  }
  check_laplace_likelihoods();
}

void Checker::declare_function(const FunctionDefinition& function) {
  check_suffix(function);
  check_against_library(function);
  auto& overloads = functions_[function.name];
  const auto found =
      std::ranges::find_if(overloads, [&](const auto* other) { return same_parameters(*other, function); });
  if (found == overloads.end()) return overloads.push_back(&function);
  const FunctionDefinition& earlier = **found;
  const std::string place = fmt::format("line {} has '{}'", line_of(earlier.span), signature(earlier));
  if (earlier.result.type != function.result.type) {
    throw Error(function.span, fmt::format("functions cannot differ in their result alone; {}", place));
  }
  if (!std::ranges::equal(earlier.parameters, function.parameters, {}, &Parameter::data_only, &Parameter::data_only)) {
    throw Error(function.span, fmt::format("functions cannot differ in 'data' alone; {}", place));
  }
  if (earlier.body || !function.body) {
    throw Error(function.span,
                fmt::format("'{}' is already {}; {}", function.name, earlier.body ? "defined" : "declared", place));
  }
  *found = &function;
}

void Checker::check_against_library(const FunctionDefinition& function) const {
  std::vector<Type> types;
  for (const Parameter& parameter : function.parameters) types.push_back(parameter.type);
  const std::optional<Match> match = best_match(library_functions(function.name), types);
  // Stan lists int beside real for its elementwise functions of one argument.
  const bool listed = match && (match->promotions == 0 || (match->function->annotation == Annotation::Elementwise &&
                                                           types.size() == 1 && types[0] == Type{Scalar::Int}));
  // A generic or elementwise signature may cover more than Stan's does, so there the program's own function wins.
  const auto is_generic = [](const Parameter& parameter) { return parameter.generic == Generic::Any; };
  if (listed && match->mapping != Mapping::Elementwise &&
      std::ranges::none_of(match->function->parameters, is_generic)) {
    throw Error(function.span,
                fmt::format("Stan already has '{}{}'; choose another name", function.name, type_list(types)));
  }
  if (!can_be_overloaded(function.name)) {
    throw Error(function.span, fmt::format("Stan's '{}' cannot be overloaded; choose another name", function.name));
  }
}

void Checker::check_function(FunctionDefinition& function) {
  function_ = &function;
  for (const Parameter& parameter : function.parameters) {
    declare(parameter.name, parameter.span, parameter.type, Kind::Argument, parameter.data_only);
  }
  if (statement(*function.body) != Exit::Returns && function.result.type.scalar != Scalar::Void) {
    throw Error(function.span, fmt::format("'{}' can reach its end without returning a value", function.name));
  }
  leave_scope(0);
  function_ = nullptr;
}

std::span<const FunctionDefinition* const> Checker::user_functions(std::string_view name) const {
  const auto found = functions_.find(defined_name(name));
  if (found == functions_.end()) return {};
  return found->second;
}

bool Checker::is_function(std::string_view name) const { return is_higher_order(name) || !candidates(name).empty(); }

const Checker::Variable* Checker::find_variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

void Checker::declare(std::string_view name, SourceSpan span, const Type& type, Kind kind, bool data_only) {
  if (const Variable* earlier = find_variable(name)) {
    throw Error(span, fmt::format("'{}' is already declared, on line {}", name, line_of(earlier->span)));
  }
  if (is_unnormalised(name)) throw Error(span, "only the name of a function may end in _lupdf or _lupmf");
  if (name == "jacobian")
    notes_.removed("jacobian", span, "'jacobian' is now a reserved word; rename this variable", {});
  const bool in_data_block = block_ == BlockKind::Data || block_ == BlockKind::TransformedData;
  variables_.emplace(name, Variable{name, span, type, kind, block_, data_only || in_data_block || is_discrete(type)});
  declared_.push_back(name);
}

void Checker::leave_scope(size_t kept) {
  for (; declared_.size() > kept; declared_.pop_back()) variables_.erase(declared_.back());
}

}  // namespace stanchion::stan
