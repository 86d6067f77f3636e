// Lowers Stan code into one IR function. It is a partial evaluator: the data are known, every call is inlined, and
// whatever folds to a constant (sizes, flags, branches) does so on the way.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_set>

#include "stan/lower/packing.hpp"
#include "stan/lower/syntax.hpp"
#include "stan/lower/value.hpp"
#include "stan/overloads.hpp"

namespace stanchion::stan::lower {

// A variable of data or transformed data.
struct Constant {
  Type type;
  int64_t data = 0;  // In Module::data.
  std::vector<Constant> members;
};
using Constants = std::map<std::string, Constant, std::less<>>;

Value constant_value(ir::Builder& b, const Constant& constant);

// Text with values that are known only at run time.
struct Message {
  std::vector<std::string> text{""};
  std::vector<Node*> operands;

  Message& operator<<(std::string_view piece);
  Message& operator<<(Node* operand);
};

struct Variable {
  std::string_view name;
  std::optional<Value> storage;  // Absent if only its declaration assigns it.
  std::optional<Value> known;    // Its present value, while that needs no load from the storage.
  // For a running total: the library function, and the state of which the storage is a view.
  std::string_view fold;
  Value state;
};

// Whether control can reach the next statement.
enum class Flow : uint8_t { Falls, MayJump, Jumps };

// The rest of a function or of an iteration, which a jump skips.
struct Region {
  int depth = 0;
  Node* running = nullptr;  // Made by the first jump that is not certain.
  Node* again = nullptr;    // A loop's flag.
};

// One inlined call, or the program's own blocks.
struct Frame {
  const FunctionDefinition* function = nullptr;
  std::string_view called_as;  // The library function that the program called, for messages.
  bool drops_constants = false;
  bool parameter_locals = false;  // Real locals have an autodiff type.
  std::deque<Variable> variables;
  std::vector<Region> regions;
  Type result_type;
  std::optional<Value> result;
  std::optional<Merge> returns;
  std::vector<Value> differentiable;          // The arguments of a function with @adjoint, with their derivatives.
  std::map<std::string_view, Value> outputs;  // What its @adjoint lists.
};

class Lowering {
 public:
  Lowering(const Program& program, const Constants& constants, ir::Function& function);

  ir::Builder b;
  Node* target = nullptr;     // Null where increments are ignored.
  bool jacobian = true;       // Whether `jacobian +=` reaches the target.
  bool higher_order = false;  // The code will be differentiated more than once.

  Frame& frame() { return frames_.back(); }

  // statements.cpp
  Flow lower_statements(std::span<const Stmt> statements);
  void bind(std::string_view name, Value value);
  Value read(std::string_view name, SourceSpan span = {});
  void add_to_target(const Value& value);

  // assignment.cpp
  // The type and dimensions of a declaration.
  Value shape_of(const SizedType& declared, std::string_view name, Indices outer = {});
  void require_same_dims(const Value& a, const Value& b, const std::string& what);

  // expressions.cpp
  Value lower(const Expr& expr);
  Node* lower_int(const Expr& expr) { return lower(expr).scalar; }
  Node* lower_real(const Expr& expr) { return promote(b, lower(expr), {Scalar::Real}).scalar; }
  Node* lower_condition(const Expr& expr);
  void check(ir::CheckKind kind, Node* condition, const std::function<void(Message&)>& write);
  void append(Message& message, const Value& value);
  // The value, cheap to read and safe from later assignments.
  Value freeze(Value value);

  // calls.cpp
  Value call(std::string_view name, std::vector<Value> args, const FunctionDefinition* defined = nullptr);

 private:
  // statements.cpp
  Flow lower(const Stmt& statement);
  Flow lower_scope(const std::function<Flow()>& body);
  Flow lower_if(const Stmt& statement, std::span<const Stmt> rest);
  Flow lower_loop(const Stmt& statement, Node* count, const std::function<Flow(Node*)>& iteration);
  Flow lower_for_each(const Stmt& statement);
  Flow lower_while(const Stmt& statement);
  Flow lower_for(const Stmt& statement);
  Flow lower_or_stop(Node* condition, const std::function<void()>& body);
  Flow lower_jump(const Stmt& statement);
  void lower_output(const Stmt& statement);
  void forget_assigned(std::span<const Stmt> statements);
  void release(const Variable& variable);
  Variable* find(std::string_view name);

  // assignment.cpp
  void lower_declaration(const Stmt& statement, bool assigned_later);
  void lower_assignment(const Stmt& statement);
  void assign(const Expr& target, Value value);
  void assign(Variable& variable, Value value);
  bool try_increment(const Expr& target, std::string_view operation, const Value& value);
  Value lower_place(const Expr& expr);

  // running_total.cpp
  bool try_declare_running_total(const Stmt& declaration, std::span<const Stmt> rest);
  bool try_step_running_total(const Stmt& assignment);

  // distribution.cpp
  void lower_tilde(const Stmt& statement);
  Value call_companion(const Expr& density, std::string_view suffix, std::vector<Value> args);

  // expressions.cpp
  std::vector<Value> lower_all(std::span<const Expr> exprs);
  Value lower_operator(std::string_view name, std::vector<Value> args);
  Value lower_choice(Node* condition, const std::function<Value()>& then, const std::function<Value()>& otherwise);
  Value lower_conditional(const Expr& expr);
  Value lower_list(const Expr& expr);
  bool is_frozen(const Value& value) const;
  bool in_library() { return frame().function && frame().function->in_library; }
  [[noreturn]] void fail_in_library(SourceSpan span, const std::string& message) const;

  // indexing.cpp
  Value lower_index(const Expr& expr, const Value& base, bool assigned);
  Node* checked_position(Node* index, Node* size, std::string_view name);

  // calls.cpp
  Value lower_call(const Expr& expr);
  Value inline_body(const FunctionDefinition& function, std::string_view name, std::vector<Value> args,
                    const Type& result);
  Value call_kernel(const FunctionDefinition& function, const std::vector<Value>& args);
  Value map_elements(const Match& match, std::string_view name, std::vector<Value> args);
  Value map_density(const Match& match, std::string_view name, const std::vector<Value>& args);

  // intrinsics.cpp
  std::optional<Value> lower_intrinsic(const Expr& expr);
  std::optional<Value> lower_scalar_intrinsic(const Expr& expr);
  void lower_routine(const std::string& name, std::span<const Expr> operands, int64_t outputs,
                     const std::vector<Node*>& extra = {}, std::vector<std::string> callees = {});
  Node* routine_operand(const Value& value);

  // comprehension.cpp
  Value lower_comprehension(const Expr& expr, Shape shape);
  Value lower_sum_of(const Expr& expr);
  Value lower_with(const Expr& body, std::span<const Expr> names, Indices positions);
  Value collect(Node* count, const std::function<Value(Node*)>& item);

  // adjoint.cpp
  void hide_derivatives(std::vector<Value>& args);
  void lower_adjoint(const Stmt& statement);
  Value adjoint_of(const Expr& name);
  void lower_add_adjoint(const Expr& expr);
  void attach_adjoint(const std::vector<Value>& outputs, const std::function<void()>& body);

  // higher_order.cpp
  std::optional<Value> lower_higher_order(const Expr& expr);
  Value lower_map_rect(const std::vector<Value>& args);
  Value closure_parameters(const Value& closure);
  void lower_solver(const Expr& expr);
  std::string outline_system(const Value& closure, const std::string& kind, const std::vector<Value>& bound,
                             const Packed& packed);

  // laplace.cpp
  Value lower_laplace(const Expr& expr);
  void lower_laplace_solver(const Expr& expr);

  // recursion.cpp
  Value call_outlined(const FunctionDefinition& function, std::string_view name, const std::vector<Value>& args);
  std::string outline(const FunctionDefinition& function, std::string_view name, const std::vector<Value>& args,
                      bool adjoint);

  const Program& program_;
  const Constants& constants_;
  std::deque<Frame> frames_;
  std::unordered_set<const Node*> assignable_;  // Buffers that a later statement may still assign.
  SyntaxFacts facts_;
  SourceSpan library_span_;                         // Of the latest call in the library, for reporting its mistakes.
  std::vector<const FunctionDefinition*> systems_;  // Those being lowered for the solvers around this code.
  int inlined_calls_ = 0;
  bool in_adjoint_ = false;
};

}  // namespace stanchion::stan::lower
