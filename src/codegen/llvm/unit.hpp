// One LLVM module, on its way to machine code or PTX.
#pragma once

#include <span>
#include <string>
#include <string_view>

struct LLVMOpaqueContext;
struct LLVMOpaqueModule;
struct LLVMOpaqueTargetMachine;
struct LLVMOpaqueType;
struct LLVMOpaqueValue;
struct LLVMOpaqueError;

namespace stanchion::codegen::llvm {

using Value = LLVMOpaqueValue*;
using Type = LLVMOpaqueType*;

struct Target {
  std::string triple;
  std::string processor;
  std::string features;
  bool optimize = true;
};

enum class Output { Assembly, Object };

// Registers LLVM's targets. May be called at any time, from any thread.
void initialize();

// Throws InternalError unless `error` is null.
void check(LLVMOpaqueError* error);

class Unit {
 public:
  explicit Unit(const Target& target);
  ~Unit();
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  LLVMOpaqueContext* context() const { return context_; }
  LLVMOpaqueModule* module() const { return module_; }

  Type nothing() const;
  Type real() const;
  // For the code that is written from now on.
  void use_float32(bool float32) { float32_ = float32; }
  Type integer(int bits = 64) const;
  Type pointer(int address_space = 0) const;

  Value add_function(const std::string& name, Type result, std::span<const Type> parameters, bool exported);
  void add_attribute(Value function, std::string_view name);
  void add_attribute(Value function, std::string_view name, std::string_view value);
  // Promises that this many bytes may be read at a pointer parameter.
  void describe_readable(Value function, int parameter, size_t bytes);
  // Promises that the function's result depends on its arguments alone.
  void describe_pure(Value function);

  // Accesses with different tags are promised never to touch the same memory.
  Value new_alias_tag();

  // Runs `passes`, written as for LLVM's opt, and then the target's code generator.
  std::string compile(const char* passes, Output output);

 private:
  std::string generate(LLVMOpaqueModule* module, Output output) const;

  LLVMOpaqueTargetMachine* machine_;
  LLVMOpaqueContext* context_;
  LLVMOpaqueModule* module_;
  int alias_tags_ = 0;
  bool float32_ = false;
};

}  // namespace stanchion::codegen::llvm
