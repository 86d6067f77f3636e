#include "stan/walk.hpp"

namespace stanchion::stan {
namespace {

void visit_type(const SizedType& type, const std::function<void(const Expr&)>& visit) {
  for (const Expr& size : type.sizes) for_each_expression(size, visit);
  for (const std::optional<Expr>* bound : {&type.lower, &type.upper, &type.offset, &type.multiplier}) {
    if (bound->has_value()) for_each_expression(**bound, visit);
  }
  for (const SizedType& member : type.members) visit_type(member, visit);
}

}  // namespace

void for_each_statement(std::span<const Stmt> statements, const std::function<void(const Stmt&)>& visit) {
  for (const Stmt& statement : statements) {
    visit(statement);
    for_each_statement(statement.body, visit);
  }
}

void for_each_statement(const Program& program, const std::function<void(const Stmt&)>& visit) {
  for (const auto& function : program.functions) {
    if (const std::optional<Stmt>& body = function->body) for_each_statement({&*body, 1}, visit);
  }
  for (const std::vector<Stmt>& block : program.blocks) for_each_statement(block, visit);
}

void for_each_expression(const Expr& expr, const std::function<void(const Expr&)>& visit) {
  visit(expr);
  for (const Expr& argument : expr.args) for_each_expression(argument, visit);
}

void for_each_expression(const Stmt& statement, const std::function<void(const Expr&)>& visit) {
  if (statement.declared) visit_type(*statement.declared, visit);
  for (const Expr& expr : statement.exprs) for_each_expression(expr, visit);
}

}  // namespace stanchion::stan
