// What lowering needs to know about a statement before it looks inside.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "stan/ast.hpp"

namespace stanchion::stan::lower {

struct StatementFacts {
  std::vector<std::string_view> assigned;  // Variables, other than by their declarations.
  std::vector<const Stmt*> folds;          // Assignments of the form `x = f(x, y)` or `x = f(y, x)`.
  std::vector<const Stmt*> looped_folds;   // Those of them that are inside a loop.
  bool returns = false;                    // Each of these three may happen, and leaves the statement.
  bool breaks = false;
  bool continues = false;
  bool always_jumps = false;

  bool may_jump() const { return returns || breaks || continues; }
  bool assigns(std::string_view name) const;
};

class SyntaxFacts {
 public:
  const StatementFacts& of(const Stmt& statement);

 private:
  std::unordered_map<const Stmt*, StatementFacts> known_;
};

// The y of a fold; null for any other statement.
const Expr* folded_term(const Stmt& statement);

bool mentions(const Expr& expr, std::string_view variable);
// Whether the expression uses more of the variable than its sizes, which no assignment changes.
bool reads_contents(const Expr& expr, std::string_view variable);

// The variable at the root of an indexed expression; empty if there is none.
std::string_view root_name(const Expr& expr);

}  // namespace stanchion::stan::lower
