// Writes the instructions of one LLVM function. Arithmetic takes integers or reals, and scalars or vectors.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "codegen/llvm/unit.hpp"

struct LLVMOpaqueBuilder;
struct LLVMOpaqueBasicBlock;

namespace stanchion::codegen::llvm {

inline constexpr int kCacheLine = 64;
inline int64_t whole_lines(int64_t bytes) { return (bytes + kCacheLine - 1) / kCacheLine * kCacheLine; }

Type type_of(Value value);
// The type's element, or the type itself, in `width` lanes; a scalar for width 1.
Type with_width(Type type, int width);
int width_of(Value value);
bool is_real(Value value);
std::optional<int64_t> known_integer(Value value);

// An array, and what is promised about it.
struct Memory {
  Value address = nullptr;
  Type element = nullptr;
  Value alias_tag = nullptr;  // Null may alias anything.
  bool constant = false;      // Nothing writes it while the function runs.
};

class Code {
 public:
  Code(Unit& unit, Value function);
  ~Code();
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  Unit& unit() const { return unit_; }
  LLVMOpaqueBuilder* builder() const { return builder_; }
  Value parameter(int number) const;

  Value integer(int64_t value, int bits = 64) const;
  Value real(double value) const;
  // Of the integer type of `like`, in every lane.
  Value constant_like(Value like, int64_t value);
  // What addition leaves unchanged: 0, or -0.0.
  Value neutral(Type type);
  // 0, step, 2 * step, ...
  Value sequence(int width, int64_t step = 1, int bits = 64) const;

  Value add(Value a, Value b);
  Value subtract(Value a, Value b);
  Value multiply(Value a, Value b);
  Value divide_reals(Value a, Value b);
  Value divide_naturals(Value a, Value b);
  // Promises that the integer instruction just made does not overflow.
  Value exact(Value result);
  Value less(Value a, Value b);
  Value equal(Value a, Value b);
  Value is_index(Value index, Value length);  // 0 <= index < length
  // In these a null condition stands for true.
  Value both(Value a, Value b);
  Value select(Value condition, Value a, Value b);
  Value either(Value a, Value b);
  Value invert(Value a);
  // Truncates, or extends with the sign. Leaves a real alone.
  Value resize(Value value, Type element);
  Value to_real(Value integer);

  Value splat(Value scalar, int width);
  Value lane(Value vector, int index);
  Value from_lanes(const std::vector<Value>& lanes);
  Value slice(Value vector, int first, int width);
  Value reverse(Value vector);
  Value concatenate(std::vector<Value> vectors);
  Value mask_to_bits(Value mask);
  Value bits_to_mask(Value bits, int width);
  Value any(Value mask);
  // The first lane of the vector that the mask, which is not empty, selects.
  Value first_selected(Value vector, Value mask);
  Value lane_is_set(Value mask, Value lane);
  // Adds the upper half to the lower until `width` lanes are left.
  Value fold(Value vector, int width);

  // On the stack, for the whole of the function.
  Memory local(Type element, int64_t count = 1);
  Memory spill(Value vector);
  // The same value, of which LLVM knows nothing.
  Value opaque(Value value);
  // With a vector of offsets, the address is a vector too.
  Memory at(const Memory& memory, Value offset);
  // `width` elements in a row. Lanes outside the mask touch no memory, and load zero.
  Value load(const Memory& memory, int width = 1, Value mask = nullptr);
  void store(const Memory& memory, Value value, Value mask = nullptr);
  void accumulate(const Memory& memory, Value value);
  Value gather(const Memory& memories);
  void scatter(const Memory& memories, Value value, Value mask);

  Value intrinsic(std::string_view name, std::vector<Type> overloads, std::vector<Value> arguments);
  void group_barrier();  // PTX only.
  Value call(Value function, Type result, std::vector<Value> arguments);

  void branch(Value condition, const std::function<void()>& then, const std::function<void()>& otherwise = {});
  // Runs `body` at 0, step, 2 * step, ... for as long as `proceeds` holds there.
  void loop(const std::function<Value(Value index)>& proceeds, const std::function<void(Value index)>& body,
            int step = 1, int bits = 64);
  void loop(Value count, const std::function<void(Value index)>& body, int step = 1);
  // For a rare condition and a constant result.
  void return_if(Value condition, Value result);
  void finish(Value result = nullptr);

 private:
  using Label = LLVMOpaqueBasicBlock*;

  Label new_label();
  void place(Label label);
  Value contracted(Value result);
  Value described(Value access, const Memory& memory);
  Value shuffle(Value a, Value b, int first, int width);

  Unit& unit_;
  Value function_;
  LLVMOpaqueBuilder* builder_;
  LLVMOpaqueBuilder* locals_;
  Label start_;
  std::vector<std::pair<Value, Label>> exits_;
};

}  // namespace stanchion::codegen::llvm
