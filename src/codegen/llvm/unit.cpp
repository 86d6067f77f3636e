#include "codegen/llvm/unit.hpp"

#include <fmt/format.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <ctime>
#include <mutex>
#include <vector>

#include "base/debug.hpp"
#include "base/error.hpp"

namespace stanchion::codegen::llvm {
namespace {

std::string take_message(char* message) {
  std::string text = message ? message : "";
  LLVMDisposeMessage(message);
  return text;
}

LLVMTargetMachineRef create_machine(const Target& target) {
  initialize();
  LLVMTargetRef found = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(target.triple.c_str(), &found, &message)) throw InternalError(take_message(message));
  return LLVMCreateTargetMachine(found, target.triple.c_str(), target.processor.c_str(), target.features.c_str(),
                                 target.optimize ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone, LLVMRelocPIC,
                                 LLVMCodeModelSmall);
}

LLVMAttributeRef attribute(LLVMContextRef context, std::string_view name, uint64_t value) {
  return LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(name.data(), name.size()), value);
}

// Of processor time, which a busy machine does not stretch.
double milliseconds_since(std::clock_t start) { return 1e3 * (std::clock() - start) / CLOCKS_PER_SEC; }

}  // namespace

void initialize() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Strength reduction gains nothing on x86, and is slow on the many addresses of a gather.
    const char* const options[] = {"stanchion", "-disable-lsr"};
    LLVMParseCommandLineOptions(std::size(options), options, nullptr);
  });
}

void check(LLVMErrorRef error) {
  if (!error) return;
  char* message = LLVMGetErrorMessage(error);
  const std::string text = message;
  LLVMDisposeErrorMessage(message);
  throw InternalError("LLVM: " + text);
}

Unit::Unit(const Target& target)
    : machine_(create_machine(target)),
      context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext("stanchion", context_)) {
  LLVMContextSetDiscardValueNames(context_, true);
  LLVMSetTarget(module_, target.triple.c_str());
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine_);
  LLVMSetModuleDataLayout(module_, layout);
  LLVMDisposeTargetData(layout);
}

Unit::~Unit() {
  LLVMContextDispose(context_);
  LLVMDisposeTargetMachine(machine_);
}

Type Unit::nothing() const { return LLVMVoidTypeInContext(context_); }
Type Unit::real() const { return float32_ ? LLVMFloatTypeInContext(context_) : LLVMDoubleTypeInContext(context_); }
Type Unit::integer(int bits) const { return LLVMIntTypeInContext(context_, bits); }
Type Unit::pointer(int address_space) const { return LLVMPointerTypeInContext(context_, address_space); }

Value Unit::add_function(const std::string& name, Type result, std::span<const Type> parameters, bool exported) {
  const Type type = LLVMFunctionType(result, const_cast<Type*>(parameters.data()), parameters.size(), false);
  const Value function = LLVMAddFunction(module_, name.c_str(), type);
  if (!exported) LLVMSetLinkage(function, LLVMInternalLinkage);
  add_attribute(function, "nounwind");
  return function;
}

void Unit::add_attribute(Value function, std::string_view name) {
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(context_, name, 0));
}

void Unit::describe_readable(Value function, int parameter, size_t bytes) {
  LLVMAddAttributeAtIndex(function, parameter + 1, attribute(context_, "dereferenceable", bytes));
  LLVMAddAttributeAtIndex(function, parameter + 1, attribute(context_, "align", alignof(void*)));
}

void Unit::describe_pure(Value function) {
  add_attribute(function, "willreturn");
  add_attribute(function, "memory");  // With the value 0, which is "none".
}

void Unit::add_attribute(Value function, std::string_view name, std::string_view value) {
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateStringAttribute(context_, name.data(), name.size(), value.data(), value.size()));
}

// Each tag is a type of its own to LLVM's type-based alias analysis.
Value Unit::new_alias_tag() {
  const auto node = [&](std::vector<LLVMMetadataRef> parts) {
    return LLVMMDNodeInContext2(context_, parts.data(), parts.size());
  };
  const auto text = [&](const std::string& name) { return LLVMMDStringInContext2(context_, name.data(), name.size()); };
  const LLVMMetadataRef zero = LLVMValueAsMetadata(LLVMConstNull(integer()));
  const LLVMMetadataRef type = node({text(std::to_string(alias_tags_++)), node({text("buffers")}), zero});
  return LLVMMetadataAsValue(context_, node({type, type, zero}));
}

std::string Unit::compile(const char* passes, Output output) {
  const std::clock_t start = std::clock();
  // LLVM would end the process on meeting a malformed module.
  char* message = nullptr;
  const bool malformed = LLVMVerifyModule(module_, LLVMReturnStatusAction, &message);
  if (const std::string text = take_message(message); malformed) throw InternalError("malformed LLVM code: " + text);

  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  const LLVMErrorRef error = LLVMRunPasses(module_, passes, machine_, options);
  LLVMDisposePassBuilderOptions(options);
  check(error);
  const double optimizing = milliseconds_since(start);

  if (dump_requested("llvm")) fmt::print(stderr, "{}", take_message(LLVMPrintModuleToString(module_)));
  if (dump_requested("asm")) fmt::print(stderr, "{}", generate(LLVMCloneModule(module_), Output::Assembly));
  std::string code = generate(module_, output);
  if (dump_requested("time")) {
    fmt::print(stderr, "LLVM: {:.1f} ms in passes, {:.1f} ms generating {} bytes\n", optimizing,
               milliseconds_since(start) - optimizing, code.size());
  }
  return code;
}

std::string Unit::generate(LLVMModuleRef module, Output output) const {
  const LLVMCodeGenFileType kind = output == Output::Object ? LLVMObjectFile : LLVMAssemblyFile;
  char* message = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine_, module, kind, &message, &buffer)) {
    throw InternalError("LLVM: " + take_message(message));
  }
  std::string code(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return code;
}

}  // namespace stanchion::codegen::llvm
