// Stan's semantic rules. The parts of the checker are in the other files of this folder.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stan/ast.hpp"
#include "stan/notes.hpp"
#include "stan/overloads.hpp"

namespace stanchion::stan {

// Gives every expression its type, resolves calls, drops forward declarations and rewrites the removed spellings.
void check_program(Program& program, Notes& notes);

bool is_higher_order(std::string_view name);
bool can_be_overloaded(std::string_view name);
std::vector<std::string_view> higher_order_names();

class Checker {
 public:
  Checker(Program& program, Notes& notes) : program_(program), notes_(notes) {}

  void run();

 private:
  enum class Kind : uint8_t { Global, Local, Argument, LoopVariable };

  struct Variable {
    std::string_view name;
    SourceSpan span;
    Type type;
    Kind kind;
    std::optional<BlockKind> block;  // Empty inside a function.
    bool is_data;
  };

  // How a statement ends: by going on to the next, by leaving the function on every path, or maybe by a break.
  enum class Exit : uint8_t { FallsThrough, Returns, Breaks };

  // program.cpp
  void declare_function(const FunctionDefinition& function);
  void check_against_library(const FunctionDefinition& function) const;
  void check_function(FunctionDefinition& function);
  std::span<const FunctionDefinition* const> user_functions(std::string_view name) const;
  bool is_function(std::string_view name) const;
  bool in_function_ending(std::string_view suffix) const { return function_ && function_->name.ends_with(suffix); }
  const Variable* find_variable(std::string_view name) const;
  void declare(std::string_view name, SourceSpan span, const Type& type, Kind kind, bool data_only = false);
  void leave_scope(size_t kept);

  // statements.cpp
  Exit statement(Stmt& stmt);
  Exit scope(std::vector<Stmt>& stmts);
  Exit loop(Stmt& stmt);
  void declaration(Stmt& stmt, Kind kind);
  void sized_type(SizedType& type, Kind kind);
  void increment(Stmt& stmt);
  void return_statement(Stmt& stmt);

  // tilde.cpp
  void tilde(Stmt& stmt);
  [[noreturn]] void unknown_distribution(const Expr& call) const;
  void truncation(Stmt& stmt, const std::string& distribution);

  // assignments.cpp
  void assignment(Stmt& stmt);
  void assignable(const Expr& target) const;
  static void require_assignable(const Expr& value, const Type& to, std::string_view destination);

  // expressions.cpp
  const Type& expression(Expr& expr);
  void integer(Expr& expr, std::string_view what);
  void condition(Expr& expr);
  Type variable(const Expr& expr) const;
  Type operation(Expr& expr);
  Type conditional(Expr& expr);
  Type indexed(Expr& expr);
  Type member(Expr& expr);
  Type container(Expr& expr);
  bool is_data(const Expr& expr) const;
  void require_data(const Expr& expr, std::string_view what) const;

  // calls.cpp
  Type call(Expr& expr);
  void check_placement(const Expr& call) const;
  void check_bar(Expr& call);
  std::vector<Type> arguments(Expr& call);
  Type apply(Expr& call, std::span<const Type> types);
  std::optional<Match> resolve(std::string_view name, std::span<const Type> arguments, SourceSpan span) const;
  std::vector<const FunctionDefinition*> candidates(std::string_view name) const;
  std::vector<std::string_view> function_names() const;
  [[noreturn]] void unknown_function(const Expr& call) const;

  // higher_order.cpp
  Type higher_order_call(Expr& call);
  void callback(const Expr& call, Expr& function, const FunctionDefinition& expected, std::span<const Expr> forwarded,
                bool may_be_density);
  void check_laplace_likelihoods() const;

  // removed.cpp
  void rename_log_densities();
  void modernise_call(Expr& call);
  void modernise_statement(Stmt& stmt);
  void if_else(Expr& call);
  void keep_real(Expr& expr);
  void insert_bar(Expr& call);

  Program& program_;
  Notes& notes_;
  std::map<std::string, std::vector<const FunctionDefinition*>, std::less<>> functions_;
  std::map<std::string_view, Variable> variables_;
  std::vector<std::string_view> declared_;  // The names of variables_, oldest first.
  std::vector<const Expr*> laplace_likelihoods_;

  // Where the checker is.
  const FunctionDefinition* function_ = nullptr;
  std::optional<BlockKind> block_;
  int loop_depth_ = 0;
  bool in_global_size_ = false;
};

}  // namespace stanchion::stan
