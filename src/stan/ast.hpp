// The syntax tree of Stan programs and of the library.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/source.hpp"
#include "stan/type.hpp"

namespace stanchion::stan {

enum class ExprKind : uint8_t {
  Int,          // integer
  Real,         // real
  Imaginary,    // real
  String,       // name holds the text
  Variable,     // name; also a function passed as an argument
  Call,         // name(args); `target()` is a call
  Operator,     // name is the library function ("add", "minus", "transpose", "logical_lt", ...), with 1 or 2 args
  And,          // args[0] && args[1]
  Or,           // args[0] || args[1]
  Conditional,  // args[0] ? args[1] : args[2]
  Index,        // args[0][args[1], ...]
  Range,        // args[0]:args[1] as an index, either of which may be Omitted; an empty index has both so
  Omitted,
  Member,     // args[0].integer, from 1
  Array,      // {args}
  RowVector,  // [args]
  Tuple,      // (args)
};

struct FunctionDefinition;

struct Expr {
  ExprKind kind = ExprKind::Omitted;
  SourceSpan span;  // With its parentheses.
  std::string name;
  int64_t integer = 0;
  double real = 0;
  std::vector<Expr> args;

  // The checker fills these in for a program. They stay empty in the library, whose functions are generic.
  Type type;
  const FunctionDefinition* function = nullptr;  // The user's definition that a Call or a function argument means.

  // How it was written.
  SourceSpan head;       // The name or the operator.
  bool has_bar = false;  // f(y | x)
  int height = 1;        // Of the tree, which the parser limits so that it can be walked recursively.
};

enum class Constraint : uint8_t {
  None,
  Simplex,
  UnitVector,
  SumToZero,  // Of a vector or a matrix.
  Ordered,
  PositiveOrdered,
  CholeskyFactorCorr,
  CholeskyFactorCov,
  CorrMatrix,
  CovMatrix,
  ColumnStochastic,
  RowStochastic,
};

struct SizedType {
  Type type;
  std::vector<Expr> sizes;  // type.rank() of them: the arrays' first. A square type repeats its one size.
  Constraint constraint = Constraint::None;
  std::optional<Expr> lower, upper, offset, multiplier;
  std::vector<SizedType> members;  // Of a tuple.
};

enum class StmtKind : uint8_t {
  Declare,   // declared name [= exprs[0]]; one for each name. The library's `auto` has a Void type.
  Assign,    // exprs[0] = exprs[1]; name is the operator's library function for +=, *=, ... A Tuple unpacks.
  Target,    // target += exprs[0]
  Jacobian,  // jacobian += exprs[0]
  Tilde,     // exprs[0] is a Call with the variate first; exprs[1] and exprs[2], if there, truncate (maybe Omitted).
             // The parser gives the Call the distribution's name, and the checker appends _lupdf or _lupmf.
  Call,      // exprs[0];
  Block,     // { body }
  Profile,   // profile(name) { body }
  If,        // if (exprs[0]) body[0] [else body[1]]
  While,     // while (exprs[0]) body[0]
  For,       // for (name in exprs[0]:exprs[1]) body[0]
  ForEach,   // for (name in exprs[0]) body[0]
  Break,
  Continue,
  Return,      // return [exprs[0]]
  Print,       // print(exprs)
  Reject,      // reject(exprs)
  FatalError,  // fatal_error(exprs)
  Adjoint,     // The library's @adjoint(exprs) { body }
  Skip,
};

struct Stmt {
  StmtKind kind = StmtKind::Skip;
  SourceSpan span;
  std::string name;
  std::vector<Expr> exprs;
  std::vector<Stmt> body;
  std::shared_ptr<SizedType> declared;
  SourceSpan head;  // The declared name, the loop variable or the assignment operator.
};

// What a type in a library signature stands for, beyond itself. docs/library.md has the rules.
enum class Generic : uint8_t { None, Reals, Ints, Vectors, RowVectors, Any, MatrixLike };

struct Parameter {
  std::string name;
  SourceSpan span;
  Type type;  // For Any and MatrixLike only array_rank counts; for the plural types it is one element's type.
  Generic generic = Generic::None;
  bool data_only = false;
};

enum class Annotation : uint8_t { None, Elementwise, Componentwise, Kernel, Whole, Nested };

struct FunctionDefinition {
  std::string name;
  SourceSpan span;
  Parameter result;
  std::vector<Parameter> parameters;
  std::optional<Stmt> body;  // Empty in a forward declaration.
  Annotation annotation = Annotation::None;
  bool in_library = false;
};

enum class BlockKind : uint8_t {
  Data,
  TransformedData,
  Parameters,
  TransformedParameters,
  Model,
  GeneratedQuantities,
};

// Text that replaces a span.
struct Edit {
  SourceSpan span;
  std::string text;
};

struct Program {
  std::vector<std::unique_ptr<SourceFile>> files;  // The main file first.
  std::vector<std::unique_ptr<FunctionDefinition>> functions;
  std::array<std::vector<Stmt>, 6> blocks;
  std::vector<std::string> notes;  // Ready to print: removed spellings and warnings.
  std::vector<Edit> edits;         // They turn the removed spellings into the present ones.

  const std::vector<Stmt>& block(BlockKind kind) const { return blocks[static_cast<size_t>(kind)]; }
};

}  // namespace stanchion::stan
