// Visits to the parts of a syntax tree, parents first.
#pragma once

#include <functional>
#include <span>

#include "stan/ast.hpp"

namespace stanchion::stan {

void for_each_statement(std::span<const Stmt> statements, const std::function<void(const Stmt&)>& visit);
// Those of the functions, and then those of the blocks.
void for_each_statement(const Program& program, const std::function<void(const Stmt&)>& visit);

void for_each_expression(const Expr& expr, const std::function<void(const Expr&)>& visit);
// The statement's own, with the sizes and bounds that it declares; not those of the statements inside it.
void for_each_expression(const Stmt& statement, const std::function<void(const Expr&)>& visit);

}  // namespace stanchion::stan
