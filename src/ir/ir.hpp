// The intermediate representation: scalars in SSA form, arrays as buffers, and structured control flow.
// A node is visible after its definition, in its block and the blocks nested there. Nothing leaves a block except
// through a buffer, so there are no phi nodes.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace stanchion::ir {

// An Int has 64 bits as a value and in an Alloc without dimensions, and 32 bits in every other buffer.
// No buffer holds Bool.
enum class Type : uint8_t { Void, Bool, Int, Real };

enum class Op : uint8_t {
  Const,      // number or real. Belongs to no block.
  Parameter,  // Scalar parameter `number` of a function that Call names.

  // Buffers. type is the element's, and args are the dimensions. Distinct buffers never overlap.
  Argument,   // The memory `offset` elements into the function's argument `number`. Only in the top block.
  Data,       // Module::data[number], which never changes. Only in the top block.
  Alloc,      // Uninitialised, and alive to the end of its block. In a GPU kernel, number 1 is shared by the group.
  Resizable,  // `number` dimensions, all 0 until a Resize; no args.
  Adjoint,    // The adjoint of buffer args[0]. Only inside Reverse.

  // Memory. Indices start at 0, and must be in range.
  Load,        // buffer, indices...
  Store,       // buffer, indices..., value
  Accumulate,  // buffer, indices..., value: adds, in any order relative to other Accumulates.
  Resize,      // resizable, dimensions...: keeps the contents of a buffer with one dimension.
  Dim,         // resizable: its present dimension `number`.

  // Int or Real. Int arithmetic wraps, division truncates, and Div or Rem by 0 gives 0.
  Add,
  Sub,
  Mul,
  Div,
  Min,  // a < b ? a : b
  Max,  // a > b ? a : b
  Neg,
  Abs,
  // Real
  Fma,  // a * b + c, in one rounding where the processor can.
  Sqrt,
  Floor,
  Ceil,
  Trunc,
  Rint,
  // Int
  Rem,
  Shl,
  Shr,  // Fills with zeros.
  // Int or Bool
  And,
  Or,
  Xor,
  Not,
  // Two Ints or two Reals, to Bool. Only Ne holds for NaN.
  Lt,
  Le,
  Eq,
  Ne,
  Select,    // condition, then, else
  ToReal,    // From Int.
  ToInt,     // From Bool, or from Real towards zero (some value, never a trap, when out of range).
  ToBits,    // Real to Int.
  FromBits,  // Int to Real.

  Linearized,  // value, then pairs (x, d value / d x). Equals value, whose own derivative is ignored.
  Call,        // The pure scalar function `name` of this module.
  HostCall,    // The pure scalar host function `name`, from Reals to Real.
  Random,      // number 0: uniform on (0, 1); 1: standard normal.

  // count [, flag]: runs blocks[0] with this node as 0, 1, ..., count - 1. With a flag (an Int buffer without
  // dimensions), stops before an iteration at which the flag is 0.
  For,
  If,       // condition: blocks[0], else blocks[1].
  Reverse,  // buffers...: an explicit derivative of these buffers. blocks[0] runs here in the reverse sweep.

  // In Check and Print, `text` has the pieces around the operands: text[0], operand, text[1], ...
  Check,    // condition, operands...: `number` is a CheckKind.
  Print,    // operands...
  Routine,  // Host routine `name` on buffers and scalars. It reads all and may write the first `number`.
            // `text` names the functions of this module that it may call.

  // GPU kernels only.
  ThreadId,  // Within the group.
  GroupId,   // Along axis `number`.
  Barrier,
};

enum class CheckKind : uint8_t {
  Reject,  // The point is outside the support. Later code is safe to run, so the failure may be noticed late.
  Fatal,   // The program is wrong. Later code relies on the condition, and must not run.
};

// The count of a loop that only its flag ends.
inline constexpr int64_t kUnbounded = std::numeric_limits<int32_t>::max();

// Bounds on a scalar, or on the elements of a buffer. They hold wherever the value could be computed.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool maybe_nan = true;
};

struct Attributes {
  int64_t number = 0;
  int64_t offset = 0;
  double real = 0;
  std::string name;  // Also a buffer's variable, for people.
  std::vector<std::string> text;
  std::vector<int> order;  // A buffer's dimensions from the fastest in memory to the slowest; empty means 0, 1, ...
  // A For that is a map. Each buffer from outside is only read, or only accumulated, or has no element that two
  // iterations touch; and there is no flag, Print or Random.
  bool parallel = false;
  SourceSpan span;
};

struct Block;

struct Node : Attributes {
  Op op = Op::Const;
  Type type = Type::Void;
  int id = 0;  // Below Function::node_count(), for side tables.
  std::vector<Node*> args;
  std::vector<Block*> blocks;
  Block* parent = nullptr;
  Range range;

  bool is_buffer() const { return op >= Op::Argument && op <= Op::Adjoint; }
  bool is_access() const { return op >= Op::Load && op <= Op::Accumulate; }
  // Computed from its args alone, and safe to compute anywhere.
  bool is_pure() const { return op >= Op::Add && op <= Op::HostCall; }
  int rank() const;  // Of a buffer.
  // Of a Load, Store or Accumulate.
  Node* buffer() const { return args[0]; }
  std::span<Node* const> indices() const { return {args.data() + 1, args.size() - (op == Op::Load ? 1 : 2)}; }
  Node* value() const { return args.back(); }
};

struct Block {
  std::vector<Node*> nodes;
  Node* owner = nullptr;  // Null for the top block.
  int depth = 0;
};

struct Module;

class Function {
 public:
  Function(Module& module, std::string name) : module(&module), name(std::move(name)), body(new_block()) {}
  Function(Function&&) = default;
  Function& operator=(Function&&) = default;

  Node* new_node(Op op, Type type);
  Block* new_block();
  int node_count() const { return static_cast<int>(nodes_.size()); }

 private:
  std::deque<Node> nodes_;
  std::deque<Block> blocks_;

 public:
  Module* module;
  std::string name;
  Block* body;
  Node* result = nullptr;  // Of a scalar function.
};

// Vector code may read this many bytes past the end of any Data or Argument; whoever allocates them adds it.
inline constexpr size_t kPadding = 128;

struct DataArray {
  std::string name;
  Type type = Type::Real;
  std::vector<int64_t> dims;  // The first runs fastest.
  std::vector<int32_t> ints;  // size() elements and the padding, for the one of the two that is used.
  std::vector<double> reals;
  Range range;

  int64_t size() const;
  const void* bytes() const;
};

struct HostFunctions;

struct Module {
  std::map<std::string, std::unique_ptr<Function>, std::less<>> functions;
  std::vector<std::shared_ptr<const DataArray>> data;
  const HostFunctions* host = nullptr;

  Function& add_function(const std::string& name);  // Replaces one of the same name.
  const Function& function(std::string_view name) const;
  // Pads the array, finds its range and returns its number.
  int64_t add_data(DataArray array);
};

std::string_view op_name(Op op);

inline std::optional<int64_t> constant_int(const Node* node) {
  if (node->op == Op::Const && node->type != Type::Real) return node->number;
  return std::nullopt;
}

}  // namespace stanchion::ir
