// Kernels that are written by hand, once, as C++ that records its operations. They become machine code, PTX or OpenCL
// C. Unlike the IR they are never analysed or differentiated, and they have float32, short integers, scalar
// parameters and integer atomics.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace stanchion::codegen::kernel {

// The rows of a slice: a warp on a GPU, and a few vector registers on a CPU.
inline constexpr int kLanes = 32;
inline constexpr int kGroupSize = 128;

// Mixed arithmetic takes the later type. A Short exists only in memory, and loads as an Int. A Long holds the bits
// of a Double: it wraps, and never meets a literal.
enum class Type : uint8_t { Bool, Short, Int, Long, Float, Double };

inline bool is_real(Type type) { return type >= Type::Float; }
inline size_t size_of(Type type) {
  return type == Type::Short ? 2 : type == Type::Double || type == Type::Long ? 8 : 4;
}

enum class Op : uint8_t {
  Constant,
  Scalar,    // A parameter.
  Array,     // A parameter.
  Variable,  // An array of `constant` elements, if that is not 0.
  LaneVariable,
  Shared,  // A GPU group's array, with an element for each thread.
  Group,
  Thread,  // GPU only.
  Lanes,   // CPU only: 0, 1, ..., kLanes - 1, or as many as a constant operand says, which is a power of two.
  Add,     // Ints must not overflow.
  Subtract,
  Multiply,
  Divide,
  Scramble,  // Multiplies Ints, and wraps.
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,  // Fills with zeros.
  Less,
  AtMost,
  Equal,
  Differ,  // Holds for NaN.
  Select,
  Convert,
  Bits,   // The same bits, as another type of that size.
  Round,  // To the nearest whole number, or the even one.
  Sqrt,
  Abs,
  Sum,      // CPU only: over the lanes.
  Largest,  // CPU only.
  Load,     // array, index
  Store,    // array, index, value
  AtomicAdd,
  AtomicMin,
  Barrier,
  If,
  Else,
  EndIf,
  Loop,
  Proceed,  // Leaves the loop unless its operand holds.
  EndLoop,
};

struct Instruction {
  Op op;
  Type type;
  std::array<int, 3> operands{-1, -1, -1};
  double constant = 0;
};

class Kernel;
class Place;

// A number, or an array. A literal takes the type of the value that it meets.
class Value {
 public:
  Value() = default;
  Value(int literal) : literal_(literal) {}                          // NOLINT(*-explicit-*)
  Value(double literal) : type_(Type::Double), literal_(literal) {}  // NOLINT(*-explicit-*)

  Type type() const { return type_; }
  Place operator[](const Value& index) const;

 private:
  friend class Kernel;
  Kernel* kernel_ = nullptr;  // Null for a literal.
  int id_ = -1;
  Type type_ = Type::Int;
  double literal_ = 0;
};

// A variable or an element. It is read each time that it becomes a Value.
class Place {
 public:
  Place(const Value& array, const Value& index) : array_(array), index_(index) {}
  Place(const Place&) = default;

  operator Value() const;  // NOLINT(*-explicit-*)
  void operator=(const Value& value) const;
  void operator=(const Place& other) const { *this = Value(other); }
  void operator+=(const Value& value) const;
  void operator-=(const Value& value) const;
  // Both return the element from before.
  Value atomic_add(const Value& value) const;
  Value atomic_min(const Value& value) const;

 private:
  Value array_;
  Value index_;
};

// The first two parameters are a count of items or slices, and how many of them each group takes. A group is
// kGroupSize threads on a GPU, and one call on a CPU.
class Kernel {
 public:
  using Block = std::function<void()>;
  using Body = std::function<void(Value index)>;

  // `real` is the type of a real literal that meets no other real.
  Kernel(std::string name, bool gpu, Type real);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  Value scalar(Type type) { return add({Op::Scalar, type}); }
  Value array(Type type) { return add({Op::Array, type}); }
  Value group() { return add({Op::Group, Type::Int}); }

  // Runs the body for each of the group's items, in any order.
  void items(const Body& body);
  // The same for each lane of each slice. Branches, loops and variables may not depend on the lane.
  void slices(const std::function<void(Value slice, Value lane)>& body);
  // The same with the index kLanes * slice + lane.
  void elements(const Body& body);
  // The same over this many slices, all within the group.
  void group_elements(const Value& count, const Body& body);

  Place variable(const Value& first) { return declare(Op::Variable, first); }
  Place lane_variable(const Value& first) { return declare(gpu ? Op::Variable : Op::LaneVariable, first); }
  Value zero(Type type) { return typed(0, type); }
  Value constant(Type type, double finite) { return typed(finite, type); }
  // Uninitialised, and each item's own.
  Value local_array(Type type, int size) { return add({.op = Op::Variable, .type = type, .constant = 1.0 * size}); }

  void when(const Value& condition, const Block& then, const Block& otherwise = {});
  void loop(const Value& first, const Value& end, const Body& body, const Value& step = 1);
  void repeat(const std::function<Value()>& proceeds, const Block& body);

  // Over the whole group, all of which must get here. Only the leader has the result. The order is fixed.
  Value total(const Value& value) { return reduce(Op::Sum, value); }
  Value largest(const Value& value) { return reduce(Op::Largest, value); }
  void leader(const Block& body);

  // For the operators below.
  static Value apply(Op op, const Value& a, const Value& b);
  static Value apply(Op op, const Value& a, Type result);
  static Value choose(const Value& condition, const Value& a, const Value& b);
  static Value access(Op op, const Value& array, const Value& index, const Value* value);

  const std::string name;
  const bool gpu;
  const Type real;
  std::vector<Instruction> instructions;

 private:
  Value add(const Instruction& instruction);
  Value typed(const Value& value, Type type);
  Type common_type(const Value& a, const Value& b) const;
  Place declare(Op op, const Value& first);
  Value reduce(Op op, const Value& value);
  void slices_between(const Value& first, const Value& end, const std::function<void(Value, Value)>& body);

  Value first_;
  Value end_;
  Value thread_;
  std::array<std::optional<Value>, 6> shared_;
};

inline Value operator+(const Value& a, const Value& b) { return Kernel::apply(Op::Add, a, b); }
inline Value operator-(const Value& a, const Value& b) { return Kernel::apply(Op::Subtract, a, b); }
inline Value operator-(const Value& a) { return 0 - a; }
inline Value operator*(const Value& a, const Value& b) { return Kernel::apply(Op::Multiply, a, b); }
inline Value operator/(const Value& a, const Value& b) { return Kernel::apply(Op::Divide, a, b); }
inline Value operator&(const Value& a, const Value& b) { return Kernel::apply(Op::And, a, b); }
inline Value operator|(const Value& a, const Value& b) { return Kernel::apply(Op::Or, a, b); }
inline Value operator^(const Value& a, const Value& b) { return Kernel::apply(Op::Xor, a, b); }
inline Value operator>>(const Value& a, const Value& b) { return Kernel::apply(Op::ShiftRight, a, b); }
inline Value operator<(const Value& a, const Value& b) { return Kernel::apply(Op::Less, a, b); }
inline Value operator>(const Value& a, const Value& b) { return Kernel::apply(Op::Less, b, a); }
inline Value operator<=(const Value& a, const Value& b) { return Kernel::apply(Op::AtMost, a, b); }
inline Value operator>=(const Value& a, const Value& b) { return Kernel::apply(Op::AtMost, b, a); }
inline Value operator==(const Value& a, const Value& b) { return Kernel::apply(Op::Equal, a, b); }
inline Value operator!=(const Value& a, const Value& b) { return Kernel::apply(Op::Differ, a, b); }
inline Value operator!(const Value& a) { return a ^ 1; }
inline Value select(const Value& condition, const Value& a, const Value& b) { return Kernel::choose(condition, a, b); }
inline Value min(const Value& a, const Value& b) { return select(a < b, a, b); }
inline Value max(const Value& a, const Value& b) { return select(a > b, a, b); }
inline Value abs(const Value& real) { return Kernel::apply(Op::Abs, real, real.type()); }
inline Value sqrt(const Value& real) { return Kernel::apply(Op::Sqrt, real, real.type()); }
inline Value as(Type type, const Value& a) { return Kernel::apply(Op::Convert, a, type); }
inline Value bits(const Value& real) { return Kernel::apply(Op::Bits, as(Type::Float, real), Type::Int); }
inline Value is_finite(const Value& real) { return real - real == 0; }  // NOLINT(misc-redundant-expression)
// A one-to-one mixture of an Int's bits.
Value hash(const Value& number);

// A kernel in OpenCL C. An Array is two parameters there: a buffer, and an offset in elements. For a CPU kernel the
// text serves only as the key of the code cache.
std::string print_opencl(const Kernel& kernel);
// An entry with one parameter for each of the kernel's. `compute_capability` is 10 * major + minor.
std::string compile_ptx(const Kernel& kernel, int compute_capability);
// An object with the function `void name(const uint64_t* parameters, int group)`.
std::string compile_object(const Kernel& kernel, const std::string& processor);

}  // namespace stanchion::codegen::kernel
