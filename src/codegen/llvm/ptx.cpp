#include "codegen/llvm/ptx.hpp"

#include <fmt/format.h>
#include <llvm-c/Core.h>

#include <algorithm>

#include "base/error.hpp"
#include "codegen/llvm/emitter.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"
#include "ir/float32.hpp"

namespace stanchion::codegen {
namespace {

using ir::Op;
using llvm::Value;

constexpr int kGlobalSpace = 1;
constexpr int kSharedSpace = 3;

constexpr const char* kPasses =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,infer-address-spaces,"
    "loop-mssa(licm),gvn,dse,loop-unroll<O2>,sroa,instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-reduce))";

bool is_private_array(const ir::Node* buffer) {
  return buffer->op == Op::Alloc && buffer->number == 0 && !buffer->args.empty();
}

// Nodes after unrolling the loops inside.
int64_t unrolled_size(const ir::Block& block);

// A private array stays in registers only if all its indices are constants.
bool should_unroll(const ir::Node* loop, int64_t count) {
  constexpr int64_t kMostTrips = 256;
  constexpr int64_t kBudget = 400;
  constexpr int64_t kBudgetForRegisters = 12000;
  if (count > kMostTrips) return false;
  bool indexes_private_array = false;
  ir::walk(*loop->blocks[0], [&](const ir::Node* node) {
    if (indexes_private_array || !node->is_access() || !is_private_array(node->buffer())) return;
    indexes_private_array =
        std::ranges::any_of(node->indices(), [&](auto* index) { return ir::depends_on(index, loop); });
  });
  return count * unrolled_size(*loop->blocks[0]) <= (indexes_private_array ? kBudgetForRegisters : kBudget);
}

int64_t unrolled_size(const ir::Block& block) {
  constexpr int64_t kCallSize = 40;
  int64_t size = 0;
  for (const ir::Node* node : block.nodes) {
    int64_t copies = 1;
    if (node->op == Op::For) {
      const int64_t most = llvm::extent_of(node->args[0]).most;
      if (should_unroll(node, most)) copies = most;
    }
    size += node->op == Op::Call ? kCallSize : 1;
    for (const ir::Block* inner : node->blocks) size += copies * unrolled_size(*inner);
  }
  return size;
}

class KernelEmitter : public llvm::Emitter {
 public:
  KernelEmitter(llvm::Code& code, const ir::Function& function, int group_size, std::vector<Value> arguments = {},
                int depth = 0)
      : Emitter(code, function, std::move(arguments), true), group_size_(group_size), depth_(depth) {
    ir::walk(*function.body, [&](const ir::Node* node) {
      if (node->op == Op::Store || node->op == Op::Accumulate) written_.push_back(node->buffer());
    });
  }

  void emit(const ir::Node* node) override {
    switch (node->op) {
      case Op::Argument: return bind(node, {argument(node), values(node->args)});
      case Op::Alloc: return bind(node, {allocate(node), values(node->args)});
      case Op::Call: return bind(node, inline_call(node));
      case Op::ThreadId: return bind(node, special_register("tid.x", group_size_));
      case Op::GroupId: return bind(node, special_register(fmt::format("ctaid.{}", "xyz"[node->number]), INT32_MAX));
      case Op::Barrier: return code_.group_barrier();
      case Op::ToBits:
      case Op::FromBits: return float32() ? bind(node, reinterpret_float32(node)) : Emitter::emit(node);
      default: return Emitter::emit(node);
    }
  }

 private:
  bool float32() const { return LLVMGetTypeKind(code_.unit().real()) == LLVMFloatTypeKind; }

  Value reinterpret_float32(const ir::Node* node) {
    LLVMBuilderRef builder = code_.builder();
    const llvm::Unit& unit = code_.unit();
    const Value operand = value(node->args[0]);
    if (node->op == Op::ToBits) {
      const Value word = LLVMBuildBitCast(builder, operand, unit.integer(32), "");
      return LLVMBuildShl(builder, code_.resize(word, unit.integer()), code_.integer(32), "");
    }
    const Value word = code_.resize(LLVMBuildLShr(builder, operand, code_.integer(32), ""), unit.integer(32));
    return LLVMBuildBitCast(builder, word, unit.real(), "");
  }

  bool unrolls(const ir::Node* loop, int64_t count) const override { return should_unroll(loop, count); }

  // Tags, unlike noalias parameters, do not let LLVM move accesses across a barrier.
  llvm::Memory argument(const ir::Node* node) {
    const bool constant = std::ranges::find(written_, node) == written_.end();
    return code_.at({code_.parameter(node->number), element_type(node), code_.unit().new_alias_tag(), constant},
                    code_.integer(node->offset));
  }

  llvm::Memory allocate(const ir::Node* node) {
    const auto size = ir::static_size(node);
    if (!size) throw InternalError("an array of unknown size in the kernel " + function_.name);
    const int64_t count = std::max<int64_t>(*size, 1);
    if (node->number == 0) return code_.local(element_type(node), count);
    llvm::Memory& memory = shared_[node];  // The copies of an unrolled loop use one array.
    if (!memory.address) {
      const llvm::Type type = LLVMArrayType2(element_type(node), count);
      memory = {LLVMAddGlobalInAddressSpace(code_.unit().module(), type, "shared", kSharedSpace), element_type(node),
                code_.unit().new_alias_tag()};
      LLVMSetLinkage(memory.address, LLVMInternalLinkage);
      LLVMSetInitializer(memory.address, LLVMGetUndef(type));
      LLVMSetAlignment(memory.address, 16);
    }
    return memory;
  }

  Value inline_call(const ir::Node* call) {
    constexpr int kDeepest = 64;
    if (depth_ == kDeepest) throw InternalError("a kernel calls the recursive function " + call->name);
    const ir::Function& callee = ir::callee_of(*function_.module, call, float32());
    KernelEmitter inner(code_, callee, group_size_, values(call->args), depth_ + 1);
    inner.emit_block(*callee.body);
    return inner.value(callee.result);
  }

  Value special_register(const std::string& name, int limit) {
    const Value id = code_.intrinsic("llvm.nvvm.read.ptx.sreg." + name, {}, {});
    Value range[] = {code_.integer(0, 32), code_.integer(limit, 32)};
    LLVMContextRef context = code_.unit().context();
    LLVMSetMetadata(id, LLVMGetMDKindIDInContext(context, "range", 5), LLVMMDNodeInContext(context, range, 2));
    return code_.resize(id, code_.unit().integer());
  }

  int group_size_;
  int depth_;
  std::vector<const ir::Node*> written_;
  std::unordered_map<const ir::Node*, llvm::Memory> shared_;
};

void emit_kernel(llvm::Unit& unit, const ir::Function& kernel, int group_size) {
  int64_t count = 0;
  for (const ir::Node* node : kernel.body->nodes) {
    if (node->op == Op::Argument) count = std::max(count, node->number + 1);
  }
  const std::vector<llvm::Type> parameters(count, unit.pointer(kGlobalSpace));
  const Value function = add_ptx_kernel(unit, kernel.name, parameters, group_size);
  unit.use_float32(ir::is_float32(kernel));
  llvm::Code code(unit, function);
  KernelEmitter(code, kernel, group_size).emit_block(*kernel.body);
  code.finish();
}

}  // namespace

// The driver compiles PTX for any later processor, and kernels use nothing newer than these. Old versions keep old
// drivers working.
llvm::Target ptx_target(int compute_capability) {
  const std::string triple = "nvptx64-nvidia-cuda";
  if (compute_capability >= 70) return {triple, "sm_70", "+ptx60"};
  if (compute_capability >= 50) return {triple, "sm_50", "+ptx40"};
  return {triple, "sm_35", "+ptx32"};
}

Value add_ptx_kernel(llvm::Unit& unit, const std::string& name, std::span<const llvm::Type> parameters,
                     int group_size) {
  const Value function = unit.add_function(name, unit.nothing(), parameters, true);
  unit.add_attribute(function, "convergent");
  LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
  unit.add_attribute(function, "nvvm.maxntid", std::to_string(group_size));
  return function;
}

std::string emit_ptx(const ir::Module&, std::span<const ir::Function* const> kernels, int compute_capability,
                     int group_size) {
  llvm::Unit unit(ptx_target(compute_capability));
  for (const ir::Function* kernel : kernels) emit_kernel(unit, *kernel, group_size);
  return unit.compile(kPasses, llvm::Output::Assembly);
}

std::string ptx_cache_source(std::span<const ir::Function* const> kernels) {
  std::string source;
  for (const ir::Function* kernel : kernels) {
    source += llvm::fingerprint(*kernel);
    if (!ir::is_float32(*kernel)) continue;
    for (const ir::Function* callee : llvm::with_callees(*kernel)) {
      const auto counterpart = kernel->module->functions.find(ir::float32_name(callee->name));
      if (counterpart != kernel->module->functions.end()) source += llvm::fingerprint(*counterpart->second);
    }
  }
  return source;
}

}  // namespace stanchion::codegen
