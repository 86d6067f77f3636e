// A function for the CPU: its buffers, calls and effects. Vector loops go to a VectorEmitter.
#pragma once

#include <map>

#include "codegen/cpu/abi.hpp"
#include "codegen/cpu/memory_plan.hpp"
#include "codegen/llvm/emitter.hpp"

namespace stanchion::codegen::cpu {

using llvm::Memory;
using llvm::Value;

class VectorEmitter;

// What the functions of one object share. Each LLVM function takes the Frame first.
class Program {
 public:
  Program(llvm::Unit& unit, const ir::Function& entry, const InstructionSet& instructions, Schedule schedule);

  Value add_function(const std::string& name, llvm::Type result, std::vector<llvm::Type> parameters, bool exported);
  void emit_entry();
  // A scalar function, emitted on first use. With several lanes, it takes their mask last, as an integer.
  Value callee(const ir::Function& function, const ir::Node* call, int width);
  // One for each piece of storage, however many buffers or copies of a loop's body use it.
  Value alias_tag(const void* storage);

  const InstructionSet instructions;
  const Schedule schedule;
  const MemoryPlan memory;
  std::unordered_map<const ir::Node*, int64_t> link_numbers;  // Positions in the lists of the Linkage.

 private:
  llvm::Unit& unit_;
  const ir::Function& entry_;
  std::map<std::pair<const ir::Function*, int>, Value> callees_;
  std::unordered_map<const void*, Value> alias_tags_;
};

class FunctionEmitter : public llvm::Emitter {
 public:
  FunctionEmitter(Program& program, llvm::Code& code, const ir::Function& function, std::vector<Value> arguments = {});

  // Returns the Status.
  Value emit_entry();
  // Returns the result.
  Value emit_scalar_function();

  void emit(const ir::Node* node) override;
  void emit_iteration(const ir::Node* loop, Value index) override;
  llvm::Buffer buffer(const ir::Node* node) override;

  Program& program() const { return program_; }
  llvm::Code& code() const { return code_; }
  const ir::Function& function() const { return function_; }

  // The place of an Alloc, a PrivateSum, or a SplitLoop's partials.
  Memory reserve(const void* owner, llvm::Type element, int64_t count);
  Value call_host(const ir::Node* node, const std::vector<Value>& arguments);
  void check(ir::CheckKind kind, Value condition);

  // Gets the first look at each node, while inside vector code.
  VectorEmitter* lanes = nullptr;

 private:
  bool unrolls(const ir::Node* loop, int64_t count) const override;

  Value field(size_t offset);
  Value table_entry(size_t table_offset, int64_t number);
  Value status(ir::Status status) const;
  // Returns the Status.
  Value with_checks(const std::function<void()>& emit);
  void limit_straight_code(const ir::Node* node);
  void leave_if_rejected();
  void leave_unless_ok(Value result);

  Memory slot_field(const ir::Node* buffer, size_t offset, llvm::Type type);
  void make_room(const ir::Node* buffer, const std::vector<Value>& dims);
  Value slot_address(const ir::Node* buffer);
  void emit_alloc(const ir::Node* node);
  void set_dimensions(const ir::Node* resizable, const std::vector<Value>& dims);
  Value emit_call(const ir::Node* node);
  void emit_effect(const ir::Node* node);

  // In function_tasks.cpp.
  void emit_split_loop(const ir::Node* loop, const SplitLoop& split);
  void emit_block_of(const ir::Node* loop, const SplitLoop& split, Value block);

  struct Resizable {
    Memory address;
    Memory dims;
  };

  Program& program_;
  Memory accepted_;  // Whether every Reject check so far has passed. Not in a scalar function.
  Memory words_;
  int straight_nodes_ = 0;
  std::unordered_map<const void*, Memory> on_stack_;
  std::unordered_map<const ir::Node*, Resizable> resizables_;
};

}  // namespace stanchion::codegen::cpu
