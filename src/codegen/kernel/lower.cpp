// Kernels as LLVM code. On a CPU, whatever depends on the lane is a vector.
#include <llvm-c/Core.h>

#include <algorithm>

#include "base/error.hpp"
#include "codegen/kernel/kernel.hpp"
#include "codegen/llvm/code.hpp"
#include "codegen/llvm/ptx.hpp"

namespace stanchion::codegen::kernel {
namespace {

constexpr int kGlobalSpace = 1;
constexpr int kSharedSpace = 3;

llvm::Type type_in(const llvm::Unit& unit, Type type) {
  if (type == Type::Double) return LLVMDoubleTypeInContext(unit.context());
  if (type == Type::Float) return LLVMFloatTypeInContext(unit.context());
  return unit.integer(type == Type::Bool ? 1 : 8 * static_cast<int>(size_of(type)));
}

class Lowering {
 public:
  Lowering(llvm::Unit& unit, llvm::Value function, const Kernel& kernel)
      : unit_(unit), function_(function), kernel_(kernel), code_(unit, function), builder_(code_.builder()) {
    for (const Instruction& instruction : kernel.instructions) {
      lane_zero_.push_back(find_lane_zero(instruction));
      values_.push_back(lower(instruction));
    }
    code_.finish();
  }

 private:
  llvm::Type type(Type of) const { return type_in(unit_, of); }

  // If the lanes are consecutive integers, the first of them.
  llvm::Value find_lane_zero(const Instruction& instruction) {
    if (instruction.op == Op::Lanes) return code_.integer(0, 32);
    if (instruction.op != Op::Add) return nullptr;
    int a = instruction.operands[0];
    int b = instruction.operands[1];
    if (lane_zero_[b]) std::swap(a, b);
    if (!lane_zero_[a] || llvm::width_of(values_[b]) > 1) return nullptr;
    return LLVMBuildNSWAdd(builder_, lane_zero_[a], values_[b], "");
  }

  llvm::Value widened(llvm::Value value, int width) {
    return llvm::width_of(value) < width ? code_.splat(value, width) : value;
  }

  llvm::Value parameter(const Instruction& instruction) {
    if (kernel_.gpu) return code_.parameter(parameters_++);
    llvm::Value index = code_.integer(parameters_++);
    const llvm::Value slot = LLVMBuildGEP2(builder_, unit_.integer(), code_.parameter(0), &index, 1, "");
    return LLVMBuildLoad2(builder_, instruction.op == Op::Array ? unit_.pointer() : type(instruction.type), slot, "");
  }

  llvm::Value shared(Type element) {
    const llvm::Type array = LLVMArrayType2(type(element), kGroupSize);
    const llvm::Value global = LLVMAddGlobalInAddressSpace(unit_.module(), array, "shared", kSharedSpace);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetInitializer(global, LLVMGetUndef(array));
    return global;
  }

  // As Ints do not overflow, each term of an index can move the address by itself. Those that a loop does not change
  // then leave it, and constants join the instruction.
  llvm::Value moved(llvm::Value address, llvm::Type element, int index, int64_t factor) {
    const Instruction& term = kernel_.instructions[index];
    const int a = term.operands[0];
    const int b = term.operands[1];
    if (term.op == Op::Add) return moved(moved(address, element, a, factor), element, b, factor);
    if (term.op == Op::Multiply && kernel_.instructions[b].op == Op::Constant) {
      return moved(address, element, a, factor * static_cast<int64_t>(kernel_.instructions[b].constant));
    }
    const llvm::Value wide = LLVMBuildSExt(builder_, values_[index], unit_.integer(), "");
    llvm::Value offset = LLVMBuildNSWMul(builder_, wide, code_.integer(factor), "");
    return LLVMBuildGEP2(builder_, element, address, &offset, 1, "");
  }

  llvm::Value access(const Instruction& instruction) {
    const auto& [array, position, stored] = instruction.operands;
    const Instruction& declaration = kernel_.instructions[array];
    const int width = declaration.op == Op::LaneVariable ? kLanes : llvm::width_of(values_[position]);
    const llvm::Type element = type(declaration.type);
    const llvm::Type whole = llvm::with_width(element, width);
    llvm::Value index = lane_zero_[position] ? lane_zero_[position] : values_[position];
    const bool splits = !kernel_.gpu && declaration.op == Op::Array && width == 1;
    const llvm::Value address = splits ? moved(values_[array], element, position, 1)
                                       : LLVMBuildInBoundsGEP2(builder_, element, values_[array], &index, 1, "");
    const bool scattered = llvm::width_of(index) > 1;
    const int bytes = declaration.type == Type::Bool ? 1 : static_cast<int>(size_of(declaration.type));
    const llvm::Value all = LLVMConstAllOnes(llvm::with_width(type(Type::Bool), width));
    const std::vector<llvm::Type> overloads{whole, llvm::type_of(address)};
    if (instruction.op == Op::Load) {
      const llvm::Value loaded =
          scattered ? code_.intrinsic("llvm.masked.gather", overloads, {address, all, LLVMConstNull(whole)})
                    : LLVMBuildLoad2(builder_, whole, address, "");
      scattered ? LLVMSetInstrParamAlignment(loaded, 1, bytes) : LLVMSetAlignment(loaded, bytes);
      return LLVMBuildSExtOrBitCast(builder_, loaded, llvm::with_width(type(instruction.type), width), "");
    }
    if (llvm::width_of(values_[stored]) > width) throw InternalError("lanes share a place in " + kernel_.name);
    const llvm::Value value = LLVMBuildTruncOrBitCast(builder_, widened(values_[stored], width), whole, "");
    if (instruction.op != Op::Store) {
      const auto operation = instruction.op == Op::AtomicAdd ? LLVMAtomicRMWBinOpAdd : LLVMAtomicRMWBinOpMin;
      return LLVMBuildAtomicRMW(builder_, operation, address, value, LLVMAtomicOrderingMonotonic, false);
    }
    if (scattered) {
      LLVMSetInstrParamAlignment(code_.intrinsic("llvm.masked.scatter", overloads, {value, address, all}), 2, bytes);
    } else {
      LLVMSetAlignment(LLVMBuildStore(builder_, value, address), bytes);
    }
    return nullptr;
  }

  llvm::Value fold(Op op, llvm::Value value, bool real) {
    for (int width = llvm::width_of(value) / 2; width > 0; width /= 2) {
      const llvm::Value low = width > 1 ? code_.slice(value, 0, width) : code_.lane(value, 0);
      const llvm::Value high = width > 1 ? code_.slice(value, width, width) : code_.lane(value, 1);
      value = op == Op::Sum ? binary(Op::Add, low, high, real)
                            : LLVMBuildSelect(builder_, binary(Op::Less, low, high, real), high, low, "");
    }
    return value;
  }

  llvm::Value binary(Op op, llvm::Value a, llvm::Value b, bool real) {
    const auto arithmetic = [&](auto on_reals, auto on_integers) {
      if (!real) {
        const bool wraps = llvm::with_width(llvm::type_of(a), 1) == type(Type::Long);
        if (!wraps) return on_integers(builder_, a, b, "");
        const LLVMOpcode code = op == Op::Add        ? LLVMAdd
                                : op == Op::Subtract ? LLVMSub
                                : op == Op::Multiply ? LLVMMul
                                                     : LLVMSDiv;
        return LLVMBuildBinOp(builder_, code, a, b, "");
      }
      const llvm::Value result = on_reals(builder_, a, b, "");
      if (LLVMIsAInstruction(result)) LLVMSetFastMathFlags(result, LLVMFastMathAllowContract);
      return result;
    };
    const auto compare = [&](LLVMRealPredicate on_reals, LLVMIntPredicate on_integers) {
      return real ? LLVMBuildFCmp(builder_, on_reals, a, b, "") : LLVMBuildICmp(builder_, on_integers, a, b, "");
    };
    switch (op) {
      case Op::Add: return arithmetic(LLVMBuildFAdd, LLVMBuildNSWAdd);
      case Op::Subtract: return arithmetic(LLVMBuildFSub, LLVMBuildNSWSub);
      case Op::Multiply: return arithmetic(LLVMBuildFMul, LLVMBuildNSWMul);
      case Op::Divide: return arithmetic(LLVMBuildFDiv, LLVMBuildSDiv);
      case Op::Scramble: return LLVMBuildMul(builder_, a, b, "");
      case Op::And: return LLVMBuildAnd(builder_, a, b, "");
      case Op::Or: return LLVMBuildOr(builder_, a, b, "");
      case Op::Xor: return LLVMBuildXor(builder_, a, b, "");
      case Op::ShiftLeft: return LLVMBuildShl(builder_, a, b, "");
      case Op::ShiftRight: return LLVMBuildLShr(builder_, a, b, "");
      case Op::Less: return compare(LLVMRealOLT, LLVMIntSLT);
      case Op::AtMost: return compare(LLVMRealOLE, LLVMIntSLE);
      case Op::Equal: return compare(LLVMRealOEQ, LLVMIntEQ);
      default: return compare(LLVMRealUNE, LLVMIntNE);
    }
  }

  // LLVM would turn a select of integers in a loop into a branch, which a binary search mispredicts half the time.
  llvm::Value without_branch(llvm::Value select) const {
    constexpr std::string_view kKind = "unpredictable";
    LLVMContextRef context = unit_.context();
    if (LLVMIsAInstruction(select)) {
      LLVMSetMetadata(select, LLVMGetMDKindIDInContext(context, kKind.data(), kKind.size()),
                      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, nullptr, 0)));
    }
    return select;
  }

  llvm::Value compute(const Instruction& instruction) {
    std::vector<llvm::Value> in;
    int width = 1;
    for (const int operand : instruction.operands) {
      if (operand >= 0) width = std::max(width, llvm::width_of(in.emplace_back(values_[operand])));
    }
    for (llvm::Value& value : in) value = widened(value, width);
    const llvm::Type result = llvm::with_width(type(instruction.type), width);
    const bool real = is_real(kernel_.instructions[instruction.operands[0]].type);
    switch (instruction.op) {
      case Op::Select: return without_branch(LLVMBuildSelect(builder_, in[0], in[1], in[2], ""));
      case Op::Convert: return LLVMBuildCast(builder_, LLVMGetCastOpcode(in[0], true, result, true), in[0], result, "");
      case Op::Bits: return LLVMBuildBitCast(builder_, in[0], result, "");
      case Op::Round: return code_.intrinsic("llvm.rint", {result}, in);
      case Op::Sqrt: return code_.intrinsic("llvm.sqrt", {result}, in);
      case Op::Abs: return code_.intrinsic("llvm.fabs", {result}, in);
      case Op::Sum:
      case Op::Largest: return fold(instruction.op, in[0], real);
      default: return binary(instruction.op, in[0], in[1], real);
    }
  }

  // Each open If or Loop has two labels: its other branch or its head, and its end.
  void steer(const Instruction& instruction) {
    const auto label = [&] { return LLVMAppendBasicBlockInContext(unit_.context(), function_, ""); };
    const Op op = instruction.op;
    if (op == Op::If || op == Op::Loop) open_.push_back({label(), label()});
    const auto [other, end] = open_.back();
    LLVMBasicBlockRef next = op == Op::Else || op == Op::Loop ? other : end;
    if (op == Op::If || op == Op::Proceed) {
      next = label();
      LLVMBuildCondBr(builder_, values_[instruction.operands[0]], next, op == Op::If ? other : end);
    } else {
      LLVMBuildBr(builder_, op == Op::Loop || op == Op::EndLoop ? other : end);
    }
    if (op == Op::EndIf || op == Op::EndLoop) open_.pop_back();
    LLVMPositionBuilderAtEnd(builder_, next);
  }

  llvm::Value lower(const Instruction& instruction) {
    const llvm::Type own = type(instruction.type);
    switch (instruction.op) {
      case Op::Constant:
        if (is_real(instruction.type)) return LLVMConstReal(own, instruction.constant);
        return LLVMConstInt(own, static_cast<int64_t>(instruction.constant), true);
      case Op::Scalar:
      case Op::Array: return parameter(instruction);
      case Op::Variable:
        return code_.local(own, std::max<int64_t>(static_cast<int64_t>(instruction.constant), 1)).address;
      case Op::LaneVariable: return code_.local(llvm::with_width(own, kLanes)).address;
      case Op::Shared: return shared(instruction.type);
      case Op::Group:
        return kernel_.gpu ? code_.intrinsic("llvm.nvvm.read.ptx.sreg.ctaid.x", {}, {}) : code_.parameter(1);
      case Op::Thread: return code_.intrinsic("llvm.nvvm.read.ptx.sreg.tid.x", {}, {});
      case Op::Lanes: {
        const int count = instruction.operands[0];
        return code_.sequence(count < 0 ? kLanes : static_cast<int>(kernel_.instructions[count].constant), 1, 32);
      }
      case Op::Barrier: code_.group_barrier(); return nullptr;
      case Op::Load:
      case Op::Store:
      case Op::AtomicAdd:
      case Op::AtomicMin: return access(instruction);
      default: break;
    }
    if (instruction.op < Op::If) return compute(instruction);
    steer(instruction);
    return nullptr;
  }

  llvm::Unit& unit_;
  llvm::Value function_;
  const Kernel& kernel_;
  llvm::Code code_;
  LLVMBuilderRef builder_;
  int parameters_ = 0;
  std::vector<llvm::Value> values_;
  std::vector<llvm::Value> lane_zero_;
  std::vector<std::array<LLVMBasicBlockRef, 2>> open_;
};

}  // namespace

std::string compile_ptx(const Kernel& kernel, int compute_capability) {
  llvm::Unit unit(ptx_target(compute_capability));
  std::vector<llvm::Type> parameters;
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.op == Op::Array) parameters.push_back(unit.pointer(kGlobalSpace));
    if (instruction.op == Op::Scalar) parameters.push_back(type_in(unit, instruction.type));
  }
  const Lowering lowering(unit, add_ptx_kernel(unit, kernel.name, parameters, kGroupSize), kernel);
  // The driver unrolls short loops, so that their loads overlap.
  return unit.compile("function(sroa,early-cse,simplifycfg,loop-mssa(loop-rotate,licm),simplifycfg)",
                      llvm::Output::Assembly);
}

std::string compile_object(const Kernel& kernel, const std::string& processor) {
  llvm::Unit unit({"x86_64-unknown-linux-gnu", processor, ""});
  const llvm::Value function =
      unit.add_function(kernel.name, unit.nothing(), std::array{unit.pointer(), unit.integer(32)}, true);
  const Lowering lowering(unit, function, kernel);
  return unit.compile(
      "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm),"
      "loop(indvars),simplifycfg,instcombine<no-verify-fixpoint>)",
      llvm::Output::Object);
}

}  // namespace stanchion::codegen::kernel
