#include "codegen/llvm/arithmetic.hpp"

#include <llvm-c/Core.h>

#include <algorithm>

#include "base/error.hpp"
#include "codegen/llvm/facts.hpp"

namespace stanchion::codegen::llvm {
namespace {

using ir::Op;

bool is_small_integer(const ir::Node* node) { return node->type == ir::Type::Int && fits_32_bits(node); }

// Whether the op gives the same result on 32 bits.
bool can_narrow(const ir::Node* node) {
  if (node->op == Op::Shl || node->op == Op::Shr || node->op == Op::FromBits) return false;
  return std::ranges::all_of(node->args, is_small_integer) && (node->type != ir::Type::Int || fits_32_bits(node));
}

// LLVM's result for a value out of range is poison, which would spread through masks.
Value truncate_real(Code& code, Value real, int bits) {
  const Type type = with_width(code.unit().integer(bits), width_of(real));
  return LLVMBuildFreeze(code.builder(), LLVMBuildFPToSI(code.builder(), real, type, ""), "");
}

Value divide_integers(Code& code, const ir::Node* node, Value a, Value b) {
  const bool remainder = node->op == Op::Rem;
  if (ir::constant_int(node->args[1]).value_or(known_integer(b).value_or(0)) > 0) {
    const bool natural = is_non_negative(node->args[0]);
    const LLVMOpcode opcode = remainder ? (natural ? LLVMURem : LLVMSRem) : (natural ? LLVMUDiv : LLVMSDiv);
    return LLVMBuildBinOp(code.builder(), opcode, a, b, "");
  }
  const Value zero = code.constant_like(a, 0);
  const Value by_zero = code.equal(b, zero);
  if (width_of(a) > 1 && can_narrow(node)) {
    // Vectors have no integer division, and that of doubles is exact enough for 32 bits.
    const Value quotient = truncate_real(code, code.divide_reals(code.to_real(a), code.to_real(b)), 32);
    return code.select(by_zero, zero, remainder ? code.subtract(a, code.multiply(quotient, b)) : quotient);
  }
  // The processor traps on 0, and on -1 under the least integer.
  const Value by_minus_one = code.equal(b, code.constant_like(b, -1));
  const Value divisor = code.select(code.either(by_zero, by_minus_one), code.constant_like(b, 1), b);
  if (remainder) return LLVMBuildSRem(code.builder(), a, divisor, "");
  const Value quotient = LLVMBuildSDiv(code.builder(), a, divisor, "");
  return code.select(by_zero, zero, code.select(by_minus_one, code.subtract(zero, a), quotient));
}

Value emit_op(Code& code, const ir::Node* node, const std::vector<Value>& args) {
  LLVMBuilderRef builder = code.builder();
  const Value a = args.front();
  const Value b = args.back();
  const int width = width_of(b);
  const bool real = is_real(b);
  const auto instruction = [&](const char* name) { return code.intrinsic(name, {type_of(a)}, args); };
  // Inactive lanes may hold anything, so ranges promise nothing for vectors.
  const auto bounded = [&](Value result) { return width == 1 && can_narrow(node) ? code.exact(result) : result; };
  const auto shift_count = [&] { return code.both(b, code.constant_like(b, 63)); };
  switch (node->op) {
    case Op::Add: return bounded(code.add(a, b));
    case Op::Sub: return bounded(code.subtract(a, b));
    case Op::Mul: return bounded(code.multiply(a, b));
    case Op::Div: return real ? code.divide_reals(a, b) : divide_integers(code, node, a, b);
    case Op::Rem: return divide_integers(code, node, a, b);
    case Op::Min: return code.select(code.less(a, b), a, b);
    case Op::Max: return code.select(code.less(b, a), a, b);
    case Op::Neg: return real ? LLVMBuildFNeg(builder, a, "") : LLVMBuildNeg(builder, a, "");
    case Op::Abs:
      if (real) return instruction("llvm.fabs");
      return code.select(code.less(a, code.constant_like(a, 0)), LLVMBuildNeg(builder, a, ""), a);
    case Op::Fma: return instruction("llvm.fmuladd");
    case Op::Sqrt: return instruction("llvm.sqrt");
    case Op::Floor: return instruction("llvm.floor");
    case Op::Ceil: return instruction("llvm.ceil");
    case Op::Trunc: return instruction("llvm.trunc");
    case Op::Rint: return instruction("llvm.rint");
    case Op::Shl: return LLVMBuildShl(builder, a, shift_count(), "");
    case Op::Shr: return LLVMBuildLShr(builder, a, shift_count(), "");
    case Op::And: return code.both(a, b);
    case Op::Or: return code.either(a, b);
    case Op::Xor: return LLVMBuildXor(builder, a, b, "");
    case Op::Not: return code.invert(a);
    case Op::Lt: return code.less(a, b);
    case Op::Le:
      return real ? LLVMBuildFCmp(builder, LLVMRealOLE, a, b, "") : LLVMBuildICmp(builder, LLVMIntSLE, a, b, "");
    case Op::Eq: return code.equal(a, b);
    case Op::Ne:
      return real ? LLVMBuildFCmp(builder, LLVMRealUNE, a, b, "") : LLVMBuildICmp(builder, LLVMIntNE, a, b, "");
    case Op::Select: return code.select(a, args[1], b);
    case Op::ToReal: return code.to_real(a);
    case Op::ToInt:
      return real ? truncate_real(code, a, 64)
                  : LLVMBuildZExt(builder, a, with_width(code.unit().integer(), width), "");
    case Op::ToBits: return LLVMBuildBitCast(builder, a, with_width(code.unit().integer(), width), "");
    case Op::FromBits: return LLVMBuildBitCast(builder, a, with_width(code.unit().real(), width), "");
    default: throw InternalError("not arithmetic: " + std::string(ir::op_name(node->op)));
  }
}

}  // namespace

Value emit_arithmetic(Code& code, const ir::Node* node, std::vector<Value> args, bool prefer_32_bits) {
  const bool is_vector = width_of(args.back()) > 1;
  const bool slow_in_64_bits =
      node->op == Op::Div || node->op == Op::Rem || (is_vector && (node->op == Op::Mul || node->op == Op::ToReal));
  if (!(prefer_32_bits || slow_in_64_bits) || !can_narrow(node)) return emit_op(code, node, args);
  for (Value& arg : args) arg = code.resize(arg, code.unit().integer(32));
  const Value result = emit_op(code, node, args);
  return node->type == ir::Type::Int ? code.resize(result, code.unit().integer()) : result;
}

}  // namespace stanchion::codegen::llvm
