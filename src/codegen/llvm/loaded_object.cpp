#include "codegen/llvm/loaded_object.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include "codegen/llvm/unit.hpp"

namespace stanchion::codegen::llvm {
namespace {

LLVMOrcLLJITRef create_linker() {
  initialize();
  LLVMOrcLLJITRef linker = nullptr;
  check(LLVMOrcCreateLLJIT(&linker, nullptr));
  return linker;
}

}  // namespace

LoadedObject::LoadedObject(std::string_view object)
    : linker_(create_linker(), [](LLVMOrcLLJITRef linker) { LLVMConsumeError(LLVMOrcDisposeLLJIT(linker)); }) {
  check(LLVMOrcLLJITAddObjectFile(linker_.get(), LLVMOrcLLJITGetMainJITDylib(linker_.get()),
                                  LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "model")));
}

void* LoadedObject::function(const char* name) const {
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(linker_.get(), &address, name));
  return reinterpret_cast<void*>(address);
}

}  // namespace stanchion::codegen::llvm
