#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "stan/parse/grammar.hpp"

namespace stanchion::stan {
namespace {

using Assignment = std::pair<std::string_view, std::string_view>;
constexpr Assignment assignments[] = {
    {"=", ""},        {"+=", "add"},           {"-=", "subtract"},   {"*=", "multiply"},
    {"/=", "divide"}, {".*=", "elt_multiply"}, {"./=", "elt_divide"}};

const Assignment* find_assignment(std::string_view symbol) {
  const auto* found = std::ranges::find(assignments, symbol, &Assignment::first);
  return found == std::end(assignments) ? nullptr : found;
}

bool is_block_word(std::string_view word) {
  return word == "functions" || word == "data" || word == "transformed" || word == "parameters" || word == "model" ||
         word == "generated";
}

}  // namespace

std::vector<Stmt> Parser::braced_statements(Place place, std::string_view context) {
  expect("{", context, Role::Block);
  const Token& opening = token_[-1];
  std::vector<Stmt> stmts;
  ++level_;
  while (!at("}") && token_->kind != TokenKind::End && (in_library() || !is_block_word(token_->text))) {
    start_line();
    if (at_declaration()) {
      declaration(place, stmts);
    } else if (place != Place::Input) {
      stmts.push_back(statement());
    } else if (!accept(";")) {
      fail_expecting("a type (this block has only declarations)");
    }
  }
  close_block(opening);
  return stmts;
}

void Parser::close_block(const Token& opening) {
  --level_;
  start_line();
  close("}", opening);
}

// Of an if, else, for or while.
Stmt Parser::body() {
  if ((at("{") && !at_array_variate()) || (at("if") && token_[-1].text == "else")) return statement();
  ++level_;
  start_line();
  Stmt stmt{.kind = StmtKind::Block, .span = token_->span};
  if (at_declaration()) {
    declaration(Place::Local, stmt.body);
  } else {
    stmt = statement();
  }
  --level_;
  return stmt;
}

Stmt Parser::statement() {
  const Nesting nesting(*this);
  Stmt stmt{.span = token_->span, .head = token_->span};
  if (at("{") && !at_array_variate()) {
    stmt.kind = StmtKind::Block;
    stmt.body = braced_statements(Place::Local, "");
  } else if (!accept(";")) {
    keyword_statement(stmt);
    if (stmt.kind == StmtKind::Skip) at_tilde_statement() ? tilde(stmt) : assignment_or_call(stmt);
    const bool compound = !stmt.body.empty() || stmt.kind == StmtKind::Profile || stmt.kind == StmtKind::Adjoint;
    if (!compound) expect(";", "after the statement");
  }
  stmt.span = since(stmt.span);
  return stmt;
}

// Leaves the statement as it is unless it starts with a keyword.
void Parser::keyword_statement(Stmt& stmt) {
  if (accept("if")) {
    stmt.kind = StmtKind::If;
    stmt.exprs.push_back(condition("if"));
    const Token& first = *token_;
    stmt.body.push_back(body());
    if (at("else") && first.role != Role::Block) start_line();
    if (accept("else")) stmt.body.push_back(body());
  } else if (accept("while")) {
    stmt.kind = StmtKind::While;
    stmt.exprs.push_back(condition("while"));
    stmt.body.push_back(body());
  } else if (accept("for")) {
    loop_over(stmt);
  } else if (accept("return")) {
    stmt.kind = StmtKind::Return;
    if (!at(";")) stmt.exprs.push_back(expression());
  } else if (at("break") || at("continue")) {
    stmt.kind = take().text == "break" ? StmtKind::Break : StmtKind::Continue;
  } else if (at("print") || at("reject") || at("fatal_error")) {
    printables(stmt);
  } else if ((at("target") || at("jacobian")) && second().text == "+=") {
    stmt.kind = take().text == "target" ? StmtKind::Target : StmtKind::Jacobian;
    take(Role::Infix);
    stmt.exprs.push_back(expression());
  } else if (accept("profile")) {
    stmt.kind = StmtKind::Profile;
    expect("(", "after 'profile'", Role::Suffix);
    stmt.name = string().name;
    expect(")", "after the name of the profile");
    stmt.body = braced_statements(Place::Local, "after the name of the profile");
  } else if (in_library() && accept("@")) {
    stmt.kind = StmtKind::Adjoint;
    expect("adjoint", "after '@'");
    expect("(", "after '@adjoint'");
    stmt.exprs = expressions_until(")", token_[-1]);
    stmt.body = braced_statements(Place::Local, "after '@adjoint(...)'");
  } else if (at("else")) {
    throw Error(token_->span, "this 'else' follows no 'if'; several statements under an 'if' need braces");
  }
}

Expr Parser::condition(std::string_view keyword) {
  if (!at("(")) fail_expecting(fmt::format("'(' after '{}'", keyword));
  const Token& opening = take();
  Expr expr = expression();
  if (at("=")) throw Error(token_->span, "'=' assigns; compare with '=='");
  close(")", opening);
  return expr;
}

void Parser::loop_over(Stmt& stmt) {
  expect("(", "after 'for'");
  const Token& opening = token_[-1];
  if (is_type_word(token_->text) && second().text != "in") {
    throw Error(token_->span, "a loop variable has no type; write 'for (i in 1:N)'");
  }
  const Token& name = new_name("a loop variable");
  stmt.name = name.text;
  stmt.head = name.span;
  expect("in", "after the loop variable");
  stmt.exprs.push_back(expression());
  stmt.kind = accept(":") ? StmtKind::For : StmtKind::ForEach;
  if (stmt.kind == StmtKind::For) stmt.exprs.push_back(expression());
  close(")", opening);
  stmt.body.push_back(body());
}

void Parser::printables(Stmt& stmt) {
  stmt.kind = at("print") ? StmtKind::Print : at("reject") ? StmtKind::Reject : StmtKind::FatalError;
  expect("(", fmt::format("after '{}'", take().text), Role::Suffix);
  const Token& opening = token_[-1];
  do {
    stmt.exprs.push_back(token_->kind == TokenKind::String ? string() : expression());
  } while (accept(","));
  close(")", opening);
}

bool Parser::at_tilde_statement() const {
  const Token* token = token_;
  while (token->kind != TokenKind::End && token->text != "~" && token->text != ";" && !find_assignment(token->text)) {
    ++token;
  }
  return token->text == "~";
}

// A brace starts a block, except in {a, b} ~ ...
bool Parser::at_array_variate() const {
  int depth = 0;
  for (const Token* token = token_; token->kind != TokenKind::End && token->text != ";"; ++token) {
    depth += (token->text == "{") - (token->text == "}");
    if (depth == 0) return at_tilde_statement();
    if (token->text == "{" && token[1].text == "}") break;
  }
  return false;
}

void Parser::tilde(Stmt& stmt) {
  stmt.kind = StmtKind::Tilde;
  Expr variate = expression();
  stmt.head = token_->span;
  expect("~", "after the expression, or ';' before it", Role::Infix);
  if (in_library()) throw Error(stmt.head, "the library cannot use '~'");
  if (token_->kind != TokenKind::Word) fail_expecting("a distribution after '~'");
  const Token& name = take();
  expect("(", "after the name of the distribution", Role::Suffix);
  Expr call{.kind = ExprKind::Call, .name = std::string(name.text), .head = name.span};
  call.args = expressions_until(")", token_[-1]);
  call.args.insert(call.args.begin(), std::move(variate));
  stmt.exprs.push_back(finish(std::move(call), stmt.span));
  if (!accept("T")) return;
  expect("[", "after 'T'", Role::Suffix);
  const Token& opening = token_[-1];
  stmt.exprs.push_back(at(",") ? omitted() : expression());
  expect(",", "between the bounds of the truncation");
  stmt.exprs.push_back(at("]") ? omitted() : expression());
  close("]", opening);
}

void Parser::assignment_or_call(Stmt& stmt) {
  if (token_->kind == TokenKind::Word && second().kind == TokenKind::Word && !is_reserved(token_->text) &&
      line_of(token_->span) == line_of(second().span)) {
    throw Error(token_->span, fmt::format("'{}' is not a type", token_->text));
  }
  stmt.exprs.push_back(postfix());
  stmt.head = token_->span;
  if (const Assignment* assignment = find_assignment(token_->text)) {
    take(Role::Infix);
    stmt.name = assignment->second;
  } else if (!in_library() && at("<") && second().text == "-" && second().span.begin == token_->span.end) {
    take(Role::Arrow);
    take(Role::Arrow);
    stmt.head = since(stmt.head);
    notes_->removed("<-", stmt.head, "'<-' was removed from Stan; assign with '='", {{stmt.head, "="}});
  } else if (stmt.exprs[0].kind == ExprKind::Call) {
    stmt.kind = StmtKind::Call;
    return;
  } else {
    fail_expecting("an assignment or '~' (an expression alone is not a statement)");
  }
  stmt.kind = StmtKind::Assign;
  stmt.exprs.push_back(expression());
}

}  // namespace stanchion::stan
