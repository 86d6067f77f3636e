// The reference semantics of the IR. It runs code that is not worth compiling, and finds the message of a failure.
#pragma once

#include <memory>

#include "ir/runtime.hpp"

namespace stanchion::ir {

// The function and its module must outlive the result. Stops at the first failed check; skips Reverse.
std::unique_ptr<Executable> interpret(const Function& function);

// The same, for runs that print nothing. A function that a routine has called very often, as a solver
// does, goes to `compile`; only a call of it that fails is then interpreted, for the message.
using Compiler = std::unique_ptr<Executable> (*)(const Function& function);
std::unique_ptr<Executable> interpret(const Function& function, Compiler compile);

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
