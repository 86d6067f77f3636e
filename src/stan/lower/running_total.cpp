// A real that a loop updates by `x = f(x, y)` is kept in the running form that the library gives for f, if it has one.
#include <algorithm>
#include <limits>

#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {

bool Lowering::try_declare_running_total(const Stmt& declaration, std::span<const Stmt> rest) {
  if (in_library() || higher_order || !declaration.declared->type.is(Scalar::Real)) return false;
  std::string_view fold;
  for (const Stmt& later : rest) {
    for (const Stmt* update : facts_.of(later).looped_folds) {
      const std::string& name = update->exprs[1].name;
      if (update->exprs[0].name == declaration.name && !library_functions(name + "_step__").empty()) fold = name;
    }
  }
  if (fold.empty()) return false;
  const bool parameter = frame().parameter_locals;
  const auto start = [this, fold, parameter](Node* x) {
    return call(std::string(fold) + "_start__", {scalar_value(x, parameter)});
  };
  const Value state = store(b, start(b.real(std::numeric_limits<double>::quiet_NaN())));
  Value storage{.type = {Scalar::Real}, .parameter = parameter};
  storage.at = [this, fold, state](Indices) {
    return call(std::string(fold) + "_finish__", {settle(b, state)}).scalar;
  };
  storage.put = [this, start, state, at = storage.at](Indices, Node* x, bool add) {
    copy(b, state, start(add ? b.add(at({}), x) : x));
  };
  Variable& variable = frame().variables.emplace_back(Variable{declaration.name, storage, {}, fold, state});
  if (!declaration.exprs.empty()) assign(variable, lower(declaration.exprs[0]));
  return true;
}

bool Lowering::try_step_running_total(const Stmt& assignment) {
  const Expr* term = folded_term(assignment);
  Variable* variable = term ? find(assignment.exprs[0].name) : nullptr;
  if (!variable || variable->fold != assignment.exprs[1].name) return false;
  const Value next = lower(*term);
  copy(b, variable->state, call(std::string(variable->fold) + "_step__", {settle(b, variable->state), next}));
  variable->known.reset();
  return true;
}

}  // namespace stanchion::stan::lower
