#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/check/messages.hpp"

namespace stanchion::stan {
namespace {

bool is_part(const Expr& expr) { return expr.kind == ExprKind::Index || expr.kind == ExprKind::Member; }

const Expr& base_of(const Expr& target) { return is_part(target) ? base_of(target.args[0]) : target; }

bool has_multiple_index(const Expr& target) {
  if (!is_part(target)) return false;
  const auto is_multiple = [](const Expr& index) { return !index.type.is(Scalar::Int); };
  return std::any_of(target.args.begin() + 1, target.args.end(), is_multiple) || has_multiple_index(target.args[0]);
}

void collect_targets(const Expr& target, std::vector<const Expr*>& into) {
  if (target.kind != ExprKind::Tuple) return into.push_back(&target);
  for (const Expr& member : target.args) collect_targets(member, into);
}

// The members that lead from a variable to a target. As in Stan, any two indices may be equal.
std::vector<int64_t> members_to(const Expr& target) {
  if (!is_part(target)) return {};
  std::vector<int64_t> path = members_to(target.args[0]);
  if (target.kind == ExprKind::Member) path.push_back(target.integer);
  return path;
}

bool may_overlap(const Expr& a, const Expr& b) {
  const std::vector<int64_t> first = members_to(a), second = members_to(b);
  const auto [rest_of_first, rest_of_second] = std::ranges::mismatch(first, second);
  return base_of(a).name == base_of(b).name && (rest_of_first == first.end() || rest_of_second == second.end());
}

// As in Stan, an index of an index does not count.
const Expr* find_use(const Expr& expr, const std::string& name) {
  if (expr.kind == ExprKind::Variable && expr.name == name) return &expr;
  if (expr.kind == ExprKind::Index) return find_use(expr.args[0], name);
  for (const Expr& argument : expr.args) {
    if (const Expr* use = find_use(argument, name)) return use;
  }
  return nullptr;
}

// Stan promises no order for the parts of an assignment, so none may depend on another.
void check_independent(const Expr& left) {
  std::vector<const Expr*> targets;
  collect_targets(left, targets);
  for (size_t i = 0; i < targets.size(); ++i) {
    const std::string& name = base_of(*targets[i]).name;
    for (size_t j = 0; j < targets.size(); ++j) {
      if (j < i && may_overlap(*targets[i], *targets[j])) {
        throw Error(targets[i]->span, fmt::format("this statement may assign the same part of '{}' twice", name));
      }
      for (const Expr* part = targets[j]; is_part(*part); part = &part->args[0]) {
        for (const Expr& index : std::span(part->args).subspan(1)) {
          if (const Expr* use = find_use(index, name)) {
            throw Error(use->span,
                        fmt::format("'{}' is assigned by this statement, so it cannot be an index on its left", name));
          }
        }
      }
    }
  }
}

}  // namespace

void Checker::assignment(Stmt& stmt) {
  Expr& target = stmt.exprs[0];
  Expr& value = stmt.exprs[1];
  expression(target);
  assignable(target);
  expression(value);
  check_independent(target);
  if (stmt.name.empty()) return require_assignable(value, target.type, fmt::format("'{}'", text_of(target.span)));

  const Type operands[] = {target.type, value.type};
  const std::optional<Match> match = best_match(library_functions(stmt.name), operands);
  const bool refused = stmt.name.starts_with("elt_") && target.type.is_scalar();
  if (!match || refused || match->result != target.type) {
    throw Error(stmt.head, fmt::format("'{}' cannot update {} with {}", text_of(stmt.head), to_string(target.type),
                                       to_string(value.type)));
  }
}

void Checker::assignable(const Expr& target) const {
  if (target.kind == ExprKind::Tuple) {
    for (const Expr& member : target.args) assignable(member);
    return;
  }
  const Expr& base = base_of(target);
  if (base.kind != ExprKind::Variable || base.span.begin != base.head.begin) {
    throw Error(target.span, "only a variable or a part of one can be assigned");
  }
  if (is_part(target) && has_multiple_index(target.args[0])) {
    throw Error(target.head,
                "in an assignment nothing may follow a range or an array of indices; put all the indices in one pair "
                "of brackets");
  }
  const Variable& variable = *find_variable(base.name);
  if (variable.kind == Kind::Argument || variable.kind == Kind::LoopVariable) {
    throw Error(base.span, fmt::format("'{}' is {}, so it cannot be assigned; copy it to a local variable", base.name,
                                       variable.kind == Kind::Argument ? "an argument" : "a loop variable"));
  }
  if (variable.block != block_) {
    throw Error(base.span, fmt::format("'{}' belongs to the {} block, so it cannot be assigned in the {} block",
                                       base.name, block_name(*variable.block), block_name(*block_)));
  }
}

void Checker::require_assignable(const Expr& value, const Type& to, std::string_view destination) {
  const Type& from = value.type;
  if (promotion_steps(from, to) >= 0) return;
  std::string_view hint;
  if (from.rank() == 1 && to.rank() == 1 && from.scalar <= Scalar::Real && to.scalar == Scalar::Real) {
    hint = to.array_rank > 0           ? "; convert it with to_array_1d()"
           : from.array_rank == 0      ? "; transpose it with '"
           : to.shape == Shape::Vector ? "; convert it with to_vector()"
                                       : "; convert it with to_row_vector()";
  } else if (from.is(Scalar::Real) && to.is(Scalar::Int)) {
    hint = "; convert it with to_int(), or divide integers with %/%";
  }
  throw Error(value.span,
              fmt::format("cannot assign {} to {}, which is {}{}", to_string(from), destination, to_string(to), hint));
}

}  // namespace stanchion::stan
