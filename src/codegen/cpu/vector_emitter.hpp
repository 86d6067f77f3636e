// Code in which each lane of a vector runs one iteration of a loop. What is the same in all lanes is left to the scalar
// emitter, as is the first lane of an Int with a constant step.
#pragma once

#include "codegen/cpu/function_emitter.hpp"

namespace stanchion::codegen::cpu {

class VectorEmitter {
 public:
  VectorEmitter(FunctionEmitter& scalar, const Variation& variation, int width);
  ~VectorEmitter();
  VectorEmitter(const VectorEmitter&) = delete;
  VectorEmitter& operator=(const VectorEmitter&) = delete;

  // The iterations from `begin` to `end`, each a multiple of the width unless it is the count.
  void emit_loop(const VectorLoop& plan, Value begin, Value end);
  // Returns the result, in every lane.
  Value emit_scalar_function(Value mask);

  // Returns false if the scalar emitter should take the node.
  bool emit(const ir::Node* node);
  // Hands the Reject checks so far to the scalar emitter.
  void report_rejections();

 private:
  Value vector(const ir::Node* node);
  std::vector<Value> vectors(std::span<ir::Node* const> nodes);
  Value lanes_below(Value count);
  void under(Value mask, const std::function<void()>& emit);

  // Control, in vector_emitter.cpp.
  void emit_partial_vector(Value start, Value end);
  void emit_if(const ir::Node* node);
  bool is_cheaper_than_a_branch(const ir::Block& block) const;
  void emit_divergent_loop(const ir::Node* loop);
  void emit_check(const ir::Node* node);
  Value emit_call(const ir::Node* node);
  Value emit_host_call(const ir::Node* node);

  // Memory, in vector_memory.cpp.
  void emit_alloc(const ir::Node* node);
  Value emit_load(const ir::Node* access);
  void emit_write(const ir::Node* access);
  Memory lowest_element(const ir::Node* access);
  Value in_memory_order(const ir::Node* access, Value lanes);
  Memory local_row(const ir::Node* access);
  Value offsets(const ir::Node* access);
  Value lane_value(const ir::Node* node, int lane);
  Value lane_offset(const ir::Node* access, Value offsets, int lane);
  Value look_up(const Memory& table, int64_t size, Value offsets);
  void prefetch(const ir::Node* load, const Memory& memory);
  void add_masked(const Memory& row, Value value, Value mask);
  void add_by_lane(const Memory& memory, Value offsets, Value value, const std::function<Value(int)>& offset_of);

  // Private sums, in vector_sums.cpp.
  void clear_sums();
  void add_to_sum(const ir::Node* accumulate, int number, Value value, Value mask);
  void total_sum(const PrivateSum& sum, const Memory& memory);

  FunctionEmitter& scalar_;
  llvm::Code& code_;
  const Variation& variation_;
  const int width_;
  const VectorLoop* plan_ = nullptr;  // Null in a callee.
  // The lanes that run, of which there is at least one; null for all.
  Value mask_ = nullptr;
  // The lanes that do not repeat an iteration; null for all.
  Value fresh_ = nullptr;
  Memory accepted_;
  std::vector<Memory> sums_;
};

}  // namespace stanchion::codegen::cpu
