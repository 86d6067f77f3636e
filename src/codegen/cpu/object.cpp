#include "codegen/cpu/object.hpp"

#include "codegen/cpu/function_emitter.hpp"

namespace stanchion::codegen::cpu {
namespace {

// The IR arrives simplified and vectorised, so little is left for LLVM but to turn memory into registers.
constexpr const char* kPasses =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(licm),gvn,"
    "loop-simplify,loop-load-elim,dse,instcombine<no-verify-fixpoint>,simplifycfg)";
constexpr const char* kQuickPasses = "function(mem2reg)";

}  // namespace

Object compile(const ir::Function& function, const InstructionSet& instructions, bool quick) {
  llvm::Unit unit({"x86_64-unknown-linux-gnu", std::string(instructions.processor), "", !quick});
  Program program(unit, function, instructions, quick ? Schedule{} : make_schedule(function, instructions));
  program.emit_entry();
  return {program.memory.arena_bytes, unit.compile(quick ? kQuickPasses : kPasses, llvm::Output::Object)};
}

}  // namespace stanchion::codegen::cpu
