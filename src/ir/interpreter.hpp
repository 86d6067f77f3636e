// The reference semantics of the IR. It runs code that is not worth compiling, and finds the message of a failure.
#pragma once

#include <memory>

#include "ir/runtime.hpp"

namespace stanchion::ir {

// The function and its module must outlive the result. Stops at the first failed check; skips Reverse.
std::unique_ptr<Executable> interpret(const Function& function);

// A Bool or Int in `integer`, or a Real.
struct Constant {
  int64_t integer = 0;
  double real = 0;
};

// An op from Add to FromBits. `operand_type` is that of the last argument.
Constant evaluate(Op op, Type operand_type, std::span<const Constant> args);

// A scalar function.
Constant evaluate(const Function& function, std::span<const Constant> args);

}  // namespace stanchion::ir
