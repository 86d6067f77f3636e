#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/error.hpp"
#include "stan/parse/grammar.hpp"
#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

constexpr int max_height = 2000;

struct BinaryOperator {
  std::string_view symbol;
  int precedence;
  std::string_view function;
  ExprKind kind = ExprKind::Operator;
};

constexpr int additive = 5;
constexpr BinaryOperator binary_operators[] = {
    {"+", additive, "add"},     {"-", additive, "subtract"}, {"*", 6, "multiply"},     {"/", 6, "divide"},
    {"%", 6, "modulus"},        {".*", 6, "elt_multiply"},   {"./", 6, "elt_divide"},  {"\\", 7, "mdivide_left"},
    {"%/%", 7, "int_divide__"}, {"<", 4, "logical_lt"},      {"<=", 4, "logical_lte"}, {">", 4, "logical_gt"},
    {">=", 4, "logical_gte"},   {"==", 3, "logical_eq"},     {"!=", 3, "logical_neq"}, {"&&", 2, "", ExprKind::And},
    {"||", 1, "", ExprKind::Or}};

Expr node(ExprKind kind, const Token& head, std::string_view name = {}) {
  return {.kind = kind, .span = head.span, .name = std::string(name), .head = head.span};
}

// Makes `operand` the first argument of `parent`, and puts the parent in its place.
void wrap(Expr& operand, Expr parent) {
  parent.args.reserve(2);
  parent.args.push_back(std::move(operand));
  operand = std::move(parent);
}

bool is_member(const Token& token) {
  return token.kind == TokenKind::Real && token.text[0] == '.' &&
         token.text.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace

int binary_precedence(std::string_view symbol) {
  const auto* found = std::ranges::find(binary_operators, symbol, &BinaryOperator::symbol);
  return found == std::end(binary_operators) ? 0 : found->precedence;
}

Expr Parser::finish(Expr expr, SourceSpan first) const {
  expr.span = since(first);
  for (const Expr& arg : expr.args) expr.height = std::max(expr.height, arg.height + 1);
  if (expr.height > max_height) {
    throw Error(expr.head, fmt::format("this expression is more than {} operations deep; split it up", max_height));
  }
  return expr;
}

Expr Parser::expression() {
  const SourceSpan first = token_->span;
  Expr expr = binary(1);
  if (!at("?")) return expr;
  const Nesting nesting(*this);
  wrap(expr, node(ExprKind::Conditional, take(Role::Infix)));
  expr.args.push_back(expression());
  expect(":", "between the two results of '?'", Role::Infix);
  expr.args.push_back(expression());
  return finish(std::move(expr), first);
}

// Inside <...>, where '>' is not an operator.
Expr Parser::bound() { return binary(additive); }

Expr Parser::binary(int least_precedence) {
  const SourceSpan first = token_->span;
  Expr expr = unary();
  while (true) {
    const auto* found = std::ranges::find(binary_operators, token_->text, &BinaryOperator::symbol);
    if (found == std::end(binary_operators) || found->precedence < least_precedence) return expr;
    wrap(expr, node(found->kind, take(Role::Infix), found->function));
    expr.args.push_back(binary(found->precedence + 1));
    expr = finish(std::move(expr), first);
  }
}

Expr Parser::unary() {
  const Nesting nesting(*this);
  const SourceSpan first = token_->span;
  Expr expr;
  if (at("-") || at("+") || at("!")) {
    const std::string_view function = at("-") ? "minus" : at("+") ? "plus" : "logical_negation";
    expr = node(ExprKind::Operator, take(Role::Prefix), function);
  } else {
    expr = postfix();
    if (!at("^") && !at(".^")) return expr;
    const std::string_view function = at("^") ? "pow" : "elt_pow__";
    wrap(expr, node(ExprKind::Operator, take(Role::Infix), function));
  }
  expr.args.push_back(unary());
  return finish(std::move(expr), first);
}

Expr Parser::postfix() {
  const SourceSpan first = token_->span;
  Expr expr = primary();
  while (true) {
    if (at("'")) {
      wrap(expr, node(ExprKind::Operator, take(), "transpose"));
    } else if (at("[")) {
      if (token_[-1].text == "'" && !in_library()) {
        throw Error(token_->span, "to index a transpose, put it in parentheses: (x')[i]");
      }
      const Token& opening = take(Role::Suffix);
      wrap(expr, node(ExprKind::Index, opening));
      do {
        expr.args.push_back(index());
      } while (accept(","));
      close("]", opening);
    } else if (is_member(*token_)) {
      const Token& member = take(Role::Member);
      wrap(expr, node(ExprKind::Member, member));
      std::from_chars(member.text.data() + 1, member.text.data() + member.text.size(), expr.integer);
    } else {
      return expr;
    }
    expr = finish(std::move(expr), first);
  }
}

Expr Parser::omitted() const { return {.span = start_of(token_->span)}; }

Expr Parser::index() {
  const SourceSpan first = token_->span;
  const bool empty = at(",") || at("]");
  Expr expr = empty || at(":") ? omitted() : expression();
  if (!empty && !at(":")) return expr;
  wrap(expr, node(ExprKind::Range, *token_));
  accept(":");
  expr.args.push_back(at(",") || at("]") ? omitted() : expression());
  return finish(std::move(expr), first);
}

std::vector<Expr> Parser::expressions_until(std::string_view closing, const Token& opening) {
  std::vector<Expr> exprs;
  if (!at(closing)) {
    do {
      exprs.push_back(expression());
    } while (accept(","));
  }
  close(closing, opening);
  return exprs;
}

Expr Parser::primary() {
  switch (token_->kind) {
    case TokenKind::Int:
    case TokenKind::Real:
    case TokenKind::Imaginary: return number();
    case TokenKind::String:
      if (in_library()) return string();
      throw Error(token_->span, "a string may appear only in print, reject, fatal_error and profile");
    case TokenKind::Word:
      if (at("target") && second().text != "(" && !in_library()) {
        throw Error(token_->span, "'target' is not a variable: read it with 'target()' and add to it with 'target +='");
      }
      if (!in_library() && is_reserved(token_->text) && !at("target")) fail_expecting("an expression");
      if (second().text == "(") return call();
      take();
      return node(ExprKind::Variable, token_[-1], token_[-1].text);
    default: break;
  }
  if (!at("(") && !at("[") && !at("{")) fail_expecting("an expression");
  const ExprKind kind = at("(") ? ExprKind::Tuple : at("[") ? ExprKind::RowVector : ExprKind::Array;
  const std::string_view closing = at("(") ? ")" : at("[") ? "]" : "}";
  const Token& opening = take();
  if (kind != ExprKind::RowVector && at(closing)) fail_expecting("an expression");
  Expr expr = node(kind, opening);
  if (kind != ExprKind::Tuple) {
    expr.args = expressions_until(closing, opening);
    return finish(std::move(expr), opening.span);
  }
  Expr inner = expression();
  if (!accept(",")) {
    close(")", opening);
    inner.span = since(opening.span);
    return inner;
  }
  expr.args = expressions_until(closing, opening);
  expr.args.insert(expr.args.begin(), std::move(inner));
  return finish(std::move(expr), opening.span);
}

Expr Parser::call() {
  const Token& name = take();
  const Token& opening = take(Role::Suffix);
  Expr expr = node(ExprKind::Call, name, name.text);
  if (!at(")")) {
    expr.args.push_back(expression());
    expr.has_bar = accept("|", Role::Infix);
    if (expr.has_bar && !at(")")) expr.args.push_back(expression());
    while (accept(",")) expr.args.push_back(expression());
  }
  if (at("|")) throw Error(token_->span, "'|' may only follow the first argument");
  close(")", opening);
  return finish(std::move(expr), name.span);
}

Expr Parser::string() {
  if (token_->kind != TokenKind::String) fail_expecting("a string");
  const Token& token = take();
  return node(ExprKind::String, token, token.text.substr(1, token.text.size() - 2));
}

Expr Parser::number() {
  const Token& token = take();
  std::string digits(token.text);
  std::erase(digits, '_');
  const char* const end = digits.data() + digits.size();
  if (token.kind != TokenKind::Int) {
    Expr expr = node(token.kind == TokenKind::Real ? ExprKind::Real : ExprKind::Imaginary, token);
    if (std::from_chars(digits.data(), end, expr.real).ec != std::errc()) {
      // Out of range: the nearest double is zero or infinity.
      long double wide = 0;
      const bool known = std::from_chars(digits.data(), end, wide).ec == std::errc();
      if (known ? wide > 1 : digits.find('-') == std::string::npos) wide = std::numeric_limits<double>::infinity();
      expr.real = static_cast<double>(wide);
    }
    return expr;
  }
  const bool hexadecimal = digits.starts_with("0x");
  uint64_t value = 0;
  const auto parsed = std::from_chars(digits.data() + (hexadecimal ? 2 : 0), end, value, hexadecimal ? 16 : 10);
  if (parsed.ptr != end || (hexadecimal && !in_library())) throw Error(token.span, "Stan's numbers are decimal");
  if (parsed.ec != std::errc() || (!in_library() && value > std::numeric_limits<int32_t>::max())) {
    throw Error(token.span, fmt::format("an integer is at most 2147483647; write {}.0 for a real", token.text));
  }
  Expr expr = node(ExprKind::Int, token);
  expr.integer = static_cast<int64_t>(value);
  return expr;
}

}  // namespace stanchion::stan
