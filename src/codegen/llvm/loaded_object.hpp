// Object code, made executable in this process.
#pragma once

#include <memory>
#include <string_view>

struct LLVMOrcOpaqueLLJIT;

namespace stanchion::codegen::llvm {

class LoadedObject {
 public:
  explicit LoadedObject(std::string_view object);

  void* function(const char* name) const;

 private:
  std::unique_ptr<LLVMOrcOpaqueLLJIT, void (*)(LLVMOrcOpaqueLLJIT*)> linker_;
};

}  // namespace stanchion::codegen::llvm
