// The recursive-descent parser. Its parts are in the other files of this folder.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "stan/ast.hpp"
#include "stan/notes.hpp"
#include "stan/parse/lexer.hpp"

namespace stanchion::stan {

bool is_reserved(std::string_view word);
bool is_type_word(std::string_view word);

class Parser {
 public:
  // Without notes it parses the library's dialect.
  Parser(std::vector<Token>& tokens, Notes* notes) : token_(tokens.data()), notes_(notes) {}

  void program(Program& program);
  std::unique_ptr<FunctionDefinition> function();

 private:
  // Which declarations a list of statements may have.
  enum class Place : uint8_t { Local, Block, Input };

  // Counts the depth of recursion while it lives.
  class Nesting {
   public:
    explicit Nesting(Parser& parser);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  // tokens.cpp
  bool in_library() const { return notes_ == nullptr; }
  bool at(std::string_view text) const { return token_->text == text; }
  const Token& second() const { return token_->kind == TokenKind::End ? *token_ : token_[1]; }
  void start_line() { token_->level = level_; }
  Token& take(Role role = Role::None);
  bool accept(std::string_view text, Role role = Role::None);
  void expect(std::string_view text, std::string_view context, Role role = Role::None);
  void close(std::string_view text, const Token& opening);
  const Token& new_name(std::string_view what);
  SourceSpan since(SourceSpan first) const { return join(first, token_[-1].span); }
  [[noreturn]] void fail_expecting(std::string_view expected) const;

  // expressions.cpp
  Expr expression();
  Expr binary(int least_precedence);
  Expr bound();
  Expr unary();
  Expr postfix();
  Expr primary();
  Expr number();
  Expr call();
  Expr index();
  Expr string();
  Expr omitted() const;
  std::vector<Expr> expressions_until(std::string_view closing, const Token& opening);
  Expr finish(Expr expr, SourceSpan first) const;

  // declarations.cpp
  bool at_declaration() const;
  void declaration(Place place, std::vector<Stmt>& into);
  SizedType sized_type(Place place);
  SizedType sized_element(Place place);
  void constraints(SizedType& type, Place place);
  std::vector<Expr> sizes(std::string_view of);
  void removed_array_sizes(SizedType& type, SourceSpan type_span, std::string_view name);
  Parameter unsized_type();
  int unsized_dimensions();

  // statements.cpp
  std::vector<Stmt> braced_statements(Place place, std::string_view context);
  Stmt statement();
  void close_block(const Token& opening);
  Stmt body();
  void keyword_statement(Stmt& stmt);
  void loop_over(Stmt& stmt);
  void printables(Stmt& stmt);
  Expr condition(std::string_view keyword);
  bool at_tilde_statement() const;
  bool at_array_variate() const;
  void tilde(Stmt& stmt);
  void assignment_or_call(Stmt& stmt);

  // parser.cpp
  void functions_until(std::string_view closing, Program& program);
  Annotation annotation();

  Token* token_;
  Notes* notes_;
  int depth_ = 0;
  int level_ = 0;
};

}  // namespace stanchion::stan
