#pragma once

#include <string>

#include "base/error.hpp"
#include "stan/frontend.hpp"

namespace stanchion::stan {

inline Program load(std::string text) { return load_program(SourceFile{"m.stan", std::move(text)}); }

// Empty if the program is accepted.
inline std::string error_of(std::string text) {
  try {
    load(std::move(text));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

// As a tree in prefix form: (add a (multiply b c)).
inline std::string tree(const Expr& expr) {
  std::string head = expr.name;
  switch (expr.kind) {
    case ExprKind::Int: return std::to_string(expr.integer);
    case ExprKind::Real: return "real";
    case ExprKind::Variable: return expr.name;
    case ExprKind::Omitted: return "_";
    case ExprKind::And: head = "&&"; break;
    case ExprKind::Or: head = "||"; break;
    case ExprKind::Conditional: head = "?"; break;
    case ExprKind::Index: head = "index"; break;
    case ExprKind::Range: head = ":"; break;
    case ExprKind::Member: head = "." + std::to_string(expr.integer); break;
    case ExprKind::Tuple: head = "tuple"; break;
    default: break;
  }
  for (const Expr& argument : expr.args) head += " " + tree(argument);
  return "(" + head + ")";
}

}  // namespace stanchion::stan
