#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/check/messages.hpp"
#include "stan/names.hpp"

namespace stanchion::stan {
namespace {

bool contains_int(const Type& type) {
  return type.scalar == Scalar::Int || std::ranges::any_of(type.members, contains_int);
}

Type loop_element(const Expr& container) {
  Type element = container.type;
  if (element.rank() == 0) {
    throw Error(container.span, fmt::format("a loop runs over a range such as 1:N, an array, a vector or a matrix, "
                                            "not {}",
                                            to_string(element)));
  }
  if (element.array_rank == 0) return {element.scalar};
  --element.array_rank;
  return element;
}

}  // namespace

Checker::Exit Checker::statement(Stmt& stmt) {
  modernise_statement(stmt);
  switch (stmt.kind) {
    case StmtKind::Declare: declaration(stmt, Kind::Local); break;
    case StmtKind::Assign: assignment(stmt); break;
    case StmtKind::Target:
    case StmtKind::Jacobian: increment(stmt); break;
    case StmtKind::Tilde: tilde(stmt); break;
    case StmtKind::Call: {
      Expr& expr = stmt.exprs[0];
      expr.type = call(expr);
      if (expr.type.scalar == Scalar::Void) break;
      throw Error(expr.span,
                  fmt::format("the result of '{}' is not used; {}", text_of(expr.head),
                              is_conditional(expr.name) ? "add it with 'target +='" : "assign it to a variable"));
    }
    case StmtKind::Block:
    case StmtKind::Profile: return scope(stmt.body);
    case StmtKind::If: {
      condition(stmt.exprs[0]);
      const Exit first = statement(stmt.body[0]);
      const Exit second = stmt.body.size() > 1 ? statement(stmt.body[1]) : Exit::FallsThrough;
      if (first == Exit::Breaks || second == Exit::Breaks) return Exit::Breaks;
      return first == second ? first : Exit::FallsThrough;
    }
    case StmtKind::While:
    case StmtKind::For:
    case StmtKind::ForEach: return loop(stmt);
    case StmtKind::Break:
    case StmtKind::Continue:
      if (loop_depth_ == 0) throw Error(stmt.head, fmt::format("'{}' is allowed only in a loop", text_of(stmt.head)));
      return stmt.kind == StmtKind::Break ? Exit::Breaks : Exit::FallsThrough;
    case StmtKind::Return: return_statement(stmt); return Exit::Returns;
    case StmtKind::Print:
    case StmtKind::Reject:
    case StmtKind::FatalError:
      for (Expr& expr : stmt.exprs) expression(expr);
      return stmt.kind == StmtKind::Print ? Exit::FallsThrough : Exit::Returns;
    case StmtKind::Adjoint:
    case StmtKind::Skip: break;
  }
  return Exit::FallsThrough;
}

Checker::Exit Checker::scope(std::vector<Stmt>& stmts) {
  const size_t outer = declared_.size();
  Exit exit = Exit::FallsThrough;
  for (Stmt& stmt : stmts) {
    const Exit next = statement(stmt);
    if (exit == Exit::FallsThrough) exit = next;
  }
  leave_scope(outer);
  return exit;
}

// As in Stan, a loop whose body always returns counts as returning, although it may run zero times.
Checker::Exit Checker::loop(Stmt& stmt) {
  const size_t outer = declared_.size();
  Expr& first = stmt.exprs[0];
  if (stmt.kind == StmtKind::While) {
    condition(first);
  } else if (stmt.kind == StmtKind::For) {
    for (Expr& bound : stmt.exprs) integer(bound, "the bound of a loop");
    declare(stmt.name, stmt.head, {Scalar::Int}, Kind::LoopVariable);
  } else {
    expression(first);
    declare(stmt.name, stmt.head, loop_element(first), Kind::LoopVariable);
  }
  ++loop_depth_;
  const Exit exit = statement(stmt.body[0]);
  --loop_depth_;
  leave_scope(outer);
  const bool endless = stmt.kind == StmtKind::While && first.kind == ExprKind::Int && first.integer != 0;
  return exit == Exit::Returns || (endless && exit != Exit::Breaks) ? Exit::Returns : Exit::FallsThrough;
}

void Checker::declaration(Stmt& stmt, Kind kind) {
  const Type& type = stmt.declared->type;
  if (kind == Kind::Global && contains_int(type) &&
      (block_ == BlockKind::Parameters || block_ == BlockKind::TransformedParameters)) {
    throw Error(stmt.head, fmt::format("{} cannot be integers", block_name(*block_)));
  }
  sized_type(*stmt.declared, kind);
  declare(stmt.name, stmt.head, type, kind);
  if (stmt.exprs.empty()) return;
  expression(stmt.exprs[0]);
  require_assignable(stmt.exprs[0], type, fmt::format("'{}'", stmt.name));
}

void Checker::sized_type(SizedType& type, Kind kind) {
  in_global_size_ = kind == Kind::Global;
  for (Expr& size : type.sizes) integer(size, "a size");
  in_global_size_ = false;
  for (SizedType& member : type.members) sized_type(member, kind);
  for (std::optional<Expr>* slot : {&type.lower, &type.upper, &type.offset, &type.multiplier}) {
    if (!*slot) continue;
    Expr& bound = **slot;
    if (type.type.scalar == Scalar::Complex) throw Error(bound.span, "a complex variable cannot be constrained");
    const Type scalar{type.type.scalar};
    if (expression(bound) == type.type || promotion_steps(bound.type, scalar) >= 0) continue;
    const std::string_view what = slot == &type.offset ? "offset" : slot == &type.multiplier ? "multiplier" : "bound";
    const std::string whole = type.type == scalar ? "" : " or " + to_string(type.type);
    throw Error(bound.span,
                fmt::format("this {} must be {}{}, not {}", what, to_string(scalar), whole, to_string(bound.type)));
  }
}

void Checker::increment(Stmt& stmt) {
  if (stmt.kind == StmtKind::Target && block_ != BlockKind::Model && !in_function_ending("_lp")) {
    throw Error(stmt.head, "'target +=' is allowed only in the model block and in functions whose names end in _lp");
  }
  if (stmt.kind == StmtKind::Jacobian && block_ != BlockKind::TransformedParameters &&
      !in_function_ending("_jacobian")) {
    throw Error(stmt.head,
                "'jacobian +=' is allowed only in the transformed parameters block and in functions whose "
                "names end in _jacobian");
  }
  const Type& type = expression(stmt.exprs[0]);
  if (type.scalar != Scalar::Int && type.scalar != Scalar::Real) {
    throw Error(stmt.exprs[0].span, fmt::format("only reals and containers of them can be added to the log density, "
                                                "not {}",
                                                to_string(type)));
  }
}

void Checker::return_statement(Stmt& stmt) {
  if (!function_) throw Error(stmt.head, "'return' is allowed only in a function");
  const Type& result = function_->result.type;
  if (stmt.exprs.empty()) {
    if (result.scalar == Scalar::Void) return;
    throw Error(stmt.span, fmt::format("'{}' must return {}", function_->name, to_string(result)));
  }
  Expr& value = stmt.exprs[0];
  if (result.scalar == Scalar::Void)
    throw Error(value.span, fmt::format("'{}' is void, so it returns no value", function_->name));
  if (promotion_steps(expression(value), result) < 0) {
    throw Error(value.span,
                fmt::format("'{}' must return {}, not {}", function_->name, to_string(result), to_string(value.type)));
  }
}

}  // namespace stanchion::stan
