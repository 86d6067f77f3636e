#include "stan/lower/syntax.hpp"

#include <algorithm>
#include <span>

namespace stanchion::stan::lower {
namespace {

void note_assigned(StatementFacts& facts, std::string_view name) {
  if (!facts.assigns(name)) facts.assigned.push_back(name);
}

void note_targets(StatementFacts& facts, const Expr& target) {
  if (target.kind != ExprKind::Tuple) return note_assigned(facts, root_name(target));
  for (const Expr& member : target.args) note_targets(facts, member);
}

// The outputs of routine__ and solver__ follow their count.
void note_outputs(StatementFacts& facts, const Expr& call) {
  const size_t count_at = call.name == "routine__" ? 1 : call.name == "solver__" ? 4 : 0;
  if (count_at == 0) return;
  for (int64_t k = 1; k <= call.args.at(count_at).integer; ++k) note_targets(facts, call.args.at(count_at + k));
}

}  // namespace

bool StatementFacts::assigns(std::string_view name) const {
  return std::ranges::find(assigned, name) != assigned.end();
}

const StatementFacts& SyntaxFacts::of(const Stmt& statement) {
  if (const auto found = known_.find(&statement); found != known_.end()) return found->second;
  StatementFacts facts;
  size_t jumping = 0;
  for (const Stmt& inner : statement.body) {
    const StatementFacts& part = of(inner);
    for (const std::string_view name : part.assigned) note_assigned(facts, name);
    facts.folds.insert(facts.folds.end(), part.folds.begin(), part.folds.end());
    facts.looped_folds.insert(facts.looped_folds.end(), part.looped_folds.begin(), part.looped_folds.end());
    facts.returns |= part.returns;
    facts.breaks |= part.breaks;
    facts.continues |= part.continues;
    jumping += part.always_jumps ? 1 : 0;
  }
  switch (statement.kind) {
    case StmtKind::Assign:
      note_targets(facts, statement.exprs[0]);
      if (folded_term(statement)) facts.folds.push_back(&statement);
      break;
    case StmtKind::Call: note_outputs(facts, statement.exprs[0]); break;
    case StmtKind::Return: facts.always_jumps = facts.returns = true; break;
    case StmtKind::Break: facts.always_jumps = facts.breaks = true; break;
    case StmtKind::Continue: facts.always_jumps = facts.continues = true; break;
    case StmtKind::Block:
    case StmtKind::Profile: facts.always_jumps = jumping > 0; break;
    case StmtKind::If: facts.always_jumps = jumping == 2; break;
    case StmtKind::While:
    case StmtKind::For:
    case StmtKind::ForEach:
      facts.breaks = facts.continues = false;
      facts.looped_folds = facts.folds;
      break;
    default: break;
  }
  return known_[&statement] = std::move(facts);
}

const Expr* folded_term(const Stmt& statement) {
  if (statement.kind != StmtKind::Assign || !statement.name.empty()) return nullptr;
  const Expr& target = statement.exprs[0];
  const Expr& call = statement.exprs[1];
  if (target.kind != ExprKind::Variable || call.kind != ExprKind::Call || call.function || call.args.size() != 2)
    return nullptr;
  for (size_t k = 0; k < 2; ++k) {
    if (call.args[k].kind == ExprKind::Variable && call.args[k].name == target.name) return &call.args[1 - k];
  }
  return nullptr;
}

bool mentions(const Expr& expr, std::string_view variable) {
  if (expr.kind == ExprKind::Variable) return expr.name == variable;
  return std::ranges::any_of(expr.args, [&](const Expr& arg) { return mentions(arg, variable); });
}

bool reads_contents(const Expr& expr, std::string_view variable) {
  constexpr std::string_view kMeasures[] = {"size", "rows", "cols", "num_elements", "dims", "dim__"};
  if (expr.kind == ExprKind::Variable) return expr.name == variable;
  std::span<const Expr> args = expr.args;
  if (expr.kind == ExprKind::Call && !expr.function && std::ranges::count(kMeasures, expr.name) > 0 &&
      root_name(args[0]) == variable) {
    args = args.subspan(1);
  }
  return std::ranges::any_of(args, [&](const Expr& arg) { return reads_contents(arg, variable); });
}

std::string_view root_name(const Expr& expr) {
  if (expr.kind == ExprKind::Index || expr.kind == ExprKind::Member) return root_name(expr.args[0]);
  return expr.kind == ExprKind::Variable ? std::string_view(expr.name) : std::string_view();
}

}  // namespace stanchion::stan::lower
