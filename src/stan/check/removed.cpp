// The spellings that Stan has removed and that only names and types can tell from present ones.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/names.hpp"

namespace stanchion::stan {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr Renaming renamed_functions[] = {{"fabs", "abs"},
                                          {"multiply_log", "lmultiply"},
                                          {"binomial_coefficient_log", "lchoose"},
                                          {"cov_exp_quad", "gp_exp_quad_cov"},
                                          {"get_lp", "target"}};

constexpr Renaming renamed_suffixes[] = {
    {"_cdf_log", "_lcdf"}, {"_ccdf_log", "_lccdf"}, {"_log", "_lpdf"}, {"_log", "_lpmf"}};

void collect_distributions(const std::vector<Stmt>& stmts, std::set<std::string>& into) {
  for (const Stmt& stmt : stmts) {
    collect_distributions(stmt.body, into);
    if (stmt.kind != StmtKind::Tilde) continue;
    const std::string& name = stmt.exprs[0].name;
    into.insert(name + "_log");
    if (stmt.exprs.size() > 1) into.insert({name + "_cdf_log", name + "_ccdf_log"});
  }
}

}  // namespace

// A function in _log is an ordinary one today. It is the removed spelling only if a '~' has no other meaning.
void Checker::rename_log_densities() {
  std::set<std::string> wanted, defined;
  for (const auto& block : program_.blocks) collect_distributions(block, wanted);
  for (const auto& function : program_.functions) {
    defined.insert(function->name);
    if (function->body) collect_distributions(function->body->body, wanted);
  }
  const auto exists = [&](const std::string& name) {
    return defined.contains(name) || !library_functions(name).empty();
  };
  for (const auto& function : program_.functions) {
    std::string& name = function->name;
    if (!wanted.contains(name) || function->parameters.empty() || !function->result.type.is(Scalar::Real)) continue;
    auto [suffix, present] =
        *std::ranges::find_if(renamed_suffixes, [&](const Renaming& r) { return name.ends_with(r.first); });
    const std::string stem = name.substr(0, name.size() - suffix.size());
    if (exists(stem + std::string(present)) || (is_density(present) && exists(stem + "_lpmf"))) continue;
    if (is_density(present) && function->parameters[0].type.scalar == Scalar::Int) present = "_lpmf";
    name = stem + std::string(present);
    notes_.removed("defined _log", function->span,
                   fmt::format("distributions defined with {} were removed from Stan; name this '{}'", suffix, name),
                   {{function->span, name}});
  }
}

void Checker::modernise_call(Expr& call) {
  const std::string old = call.name;
  const auto* renamed = std::ranges::find(renamed_functions, old, &Renaming::first);
  if (renamed == std::end(renamed_functions) && old != "if_else" && !old.ends_with("_log")) return;
  if (is_function(old) || find_variable(old)) return;
  if (old == "if_else") return if_else(call);
  if (renamed != std::end(renamed_functions)) {
    call.name = renamed->second;
    notes_.removed(old, call.head, fmt::format("'{}' was removed from Stan; write '{}'", old, call.name),
                   {{call.head, call.name}});
    if (old == "fabs" && call.args.size() == 1 && expression(call.args[0]).is(Scalar::Int)) keep_real(call.args[0]);
    return;
  }
  for (const auto& [suffix, present] : renamed_suffixes) {
    if (!old.ends_with(suffix)) continue;
    const std::string name = old.substr(0, old.size() - suffix.size()) + std::string(present);
    if (!is_function(name)) continue;
    call.name = name;
    notes_.removed(std::string(suffix), call.head,
                   fmt::format("the suffix {} was removed from Stan; write '{}(y | ...)'", suffix, name),
                   {{call.head, name}});
    return insert_bar(call);
  }
}

void Checker::insert_bar(Expr& call) {
  if (call.has_bar || call.args.size() < 2) return;
  call.has_bar = true;
  program_.edits.push_back({between(call.args[0].span, call.args[1].span), " | "});
}

void Checker::if_else(Expr& call) {
  if (call.args.size() != 3) throw Error(call.span, "'if_else' was removed from Stan; write 'condition ? a : b'");
  const std::vector<Expr>& args = call.args;
  const bool nested = args[0].kind == ExprKind::Conditional;
  notes_.removed("if_else", call.head, "'if_else' was removed from Stan; write '(condition ? a : b)'",
                 {{join(call.head, start_of(args[0].span)), nested ? "((" : "("},
                  {between(args[0].span, args[1].span), nested ? ") ? " : " ? "},
                  {between(args[1].span, args[2].span), " : "}});
  call.kind = ExprKind::Conditional;
  call.name.clear();
  if (expression(call.args[1]).is(Scalar::Int) && expression(call.args[2]).is(Scalar::Int)) keep_real(call.args[1]);
}

// The removed functions returned a real for integers, which matters to a division of the result.
void Checker::keep_real(Expr& expr) {
  const bool compound = !expr.args.empty() && expr.kind != ExprKind::Call && expr.kind != ExprKind::Index;
  program_.edits.push_back({start_of(expr.span), compound ? "1.0 * (" : "1.0 * "});
  if (compound) program_.edits.push_back({end_of(expr.span), ")"});
  Expr product{.kind = ExprKind::Operator, .span = expr.span, .name = "multiply", .head = expr.span};
  product.args.push_back({.kind = ExprKind::Real, .span = expr.span, .real = 1});
  product.args.push_back(std::move(expr));
  expr = std::move(product);
}

void Checker::modernise_statement(Stmt& stmt) {
  if (stmt.kind == StmtKind::Jacobian && find_variable("jacobian")) {
    stmt.kind = StmtKind::Assign;
    stmt.name = "add";
    stmt.exprs.insert(stmt.exprs.begin(),
                      {.kind = ExprKind::Variable, .span = stmt.head, .name = "jacobian", .head = stmt.head});
  }
  if (stmt.kind != StmtKind::Call) return;
  Expr& call = stmt.exprs[0];
  if (call.name != "increment_log_prob" || call.args.size() != 1 || is_function(call.name)) return;
  notes_.removed(call.name, call.head, "'increment_log_prob' was removed from Stan; write 'target += ...'",
                 {{between(start_of(call.span), call.args[0].span), "target += "},
                  {between(call.args[0].span, end_of(call.span)), ""}});
  stmt.kind = StmtKind::Target;
  stmt.head = call.head;
  call = Expr(std::move(call.args[0]));
}

}  // namespace stanchion::stan
