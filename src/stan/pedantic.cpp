#include "stan/pedantic.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "stan/lower/syntax.hpp"
#include "stan/names.hpp"
#include "stan/notes.hpp"
#include "stan/walk.hpp"

namespace stanchion::stan {
namespace {

using Names = std::set<std::string_view>;

// The arguments, after the variate, that must be positive.
Names positive_arguments(const Expr& call) {
  static const std::map<std::string_view, std::vector<size_t>> kPositions = {
      {"beta", {1, 2}},     {"cauchy", {2}},    {"double_exponential", {2}},
      {"exponential", {1}}, {"gamma", {1, 2}},  {"inv_gamma", {1, 2}},
      {"logistic", {2}},    {"lognormal", {2}}, {"neg_binomial_2", {1, 2}},
      {"normal", {2}},      {"poisson", {1}},   {"student_t", {1, 3}},
      {"weibull", {1, 2}}};
  const auto found = kPositions.find(std::string_view(call.name).substr(0, call.name.rfind('_')));
  Names names;
  if (found == kPositions.end() || call.function) return names;
  for (const size_t position : found->second) names.insert(lower::root_name(call.args.at(position)));
  return names;
}

class Pedant {
 public:
  explicit Pedant(Program& program) : program_(program), notes_(program) {
    for (const Stmt& parameter : program.block(BlockKind::Parameters)) sources_[parameter.name] = {parameter.name};
  }

  void run() {
    for (bool grew = true; grew;) {
      grew = false;
      for_each_in_density([&](const Stmt& statement) { grew = propagate(statement) || grew; });
    }
    for_each_in_density([&](const Stmt& statement) { examine(statement); });
    for (const Stmt& parameter : program_.block(BlockKind::Parameters)) judge(parameter);
  }

 private:
  void for_each_in_density(const std::function<void(const Stmt&)>& visit) const {
    for_each_statement(program_.block(BlockKind::TransformedParameters), visit);
    for_each_statement(program_.block(BlockKind::Model), visit);
  }

  // Sizes and other integers are taken to depend on no parameter.
  void add_sources(const Expr& expr, Names& names) const {
    if (expr.kind == ExprKind::Call && expr.type.scalar == Scalar::Int) return;
    const auto found = sources_.find(expr.name);
    if (expr.kind == ExprKind::Variable && found != sources_.end()) names.merge(Names(found->second));
    for (const Expr& argument : expr.args) add_sources(argument, names);
  }

  // True if the assigned variable depends on more parameters than was known.
  bool propagate(const Stmt& statement) {
    const bool names_it = statement.kind == StmtKind::Declare || statement.kind == StmtKind::ForEach;
    if (statement.exprs.empty() || (!names_it && statement.kind != StmtKind::Assign)) return false;
    Names& known = sources_[names_it ? statement.name : lower::root_name(statement.exprs[0])];
    const size_t before = known.size();
    add_sources(statement.exprs.back(), known);
    return known.size() > before;
  }

  void examine(const Stmt& statement) {
    bool has_density = false;
    for_each_expression(statement, [&](const Expr& expr) {
      if (expr.kind != ExprKind::Call) return;
      if (expr.name.ends_with("_lp")) add_sources(expr, with_prior_);
      if (!is_density(expr.name)) return;
      has_density = true;
      add_sources(expr, used_);
      add_sources(expr.args.at(0), with_prior_);
      must_be_positive_.merge(positive_arguments(expr));
    });
    if (statement.kind == StmtKind::Target) add_sources(statement.exprs[0], has_density ? used_ : with_prior_);
    if (statement.kind == StmtKind::Tilde) {
      const Expr& variate = statement.exprs[0].args.at(0);
      if (variate.kind == ExprKind::Variable) ++tildes_[variate.name];
    }
    if (statement.kind == StmtKind::If || statement.kind == StmtKind::While) {
      Names steering;
      add_sources(statement.exprs[0], steering);
      if (steering.empty()) return;
      notes_.warn(statement.exprs[0].span, fmt::format("This condition depends on {}, so the density may have a jump.",
                                                       fmt::join(steering, ", ")));
      used_.merge(steering);
    }
  }

  void judge(const Stmt& parameter) {
    const auto warn = [&](std::string_view fault) {
      notes_.warn(parameter.head, fmt::format("The parameter {} {}.", parameter.name, fault));
    };
    if (!with_prior_.contains(parameter.name)) {
      warn(used_.contains(parameter.name) ? "has no priors" : "is declared, but the density does not use it");
    }
    if (tildes_[parameter.name] > 1) warn("is on the left of more than one ~ statement");
    const SizedType& type = *parameter.declared;
    if (must_be_positive_.contains(parameter.name) && !type.lower && type.constraint == Constraint::None) {
      warn("is an argument that must be positive, but has no lower bound");
    }
  }

  Program& program_;
  Notes notes_;
  std::map<std::string_view, Names> sources_;  // The parameters that each variable depends on.
  std::map<std::string_view, int> tildes_;
  Names used_, with_prior_, must_be_positive_;
};

}  // namespace

void add_pedantic_warnings(Program& program) { Pedant(program).run(); }

}  // namespace stanchion::stan
