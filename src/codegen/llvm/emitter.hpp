// The scalar part of the IR in LLVM: arithmetic, accesses, loops and branches. Each target adds its buffers, calls
// and effects.
#pragma once

#include <unordered_map>
#include <vector>

#include "codegen/llvm/code.hpp"
#include "ir/ir.hpp"

namespace stanchion::codegen::llvm {

struct Buffer {
  Memory memory;
  std::vector<Value> dims;
};

Type value_type(const Unit& unit, ir::Type type);
int element_bytes(const ir::Node* buffer);
// The dimension that is at this position in memory, counted from the fastest.
int dimension_at(const ir::Node* buffer, int position);

// Indices for the same element as the access's own. A remainder and a quotient that split one number by the length of
// a dimension are joined again, so an index may exceed its dimension.
std::vector<ir::Node*> joined_indices(const ir::Node* access);

class Emitter {
 public:
  // `arguments` are for the function's Parameters.
  Emitter(Code& code, const ir::Function& function, std::vector<Value> arguments, bool prefer_32_bits = false);
  virtual ~Emitter() = default;

  void emit_block(const ir::Block& block);
  virtual void emit(const ir::Node* node);
  // The loop's body, once.
  virtual void emit_iteration(const ir::Node* loop, Value index);

  Value value(const ir::Node* node) const;
  std::vector<Value> values(std::span<ir::Node* const> nodes) const;
  void bind(const ir::Node* node, Value value) { values_[node->id] = value; }
  virtual Buffer buffer(const ir::Node* node) { return buffers_.at(node); }
  void bind(const ir::Node* node, Buffer buffer) { buffers_[node] = std::move(buffer); }

  Type value_type(ir::Type type) const { return llvm::value_type(code_.unit(), type); }
  Type element_type(const ir::Node* buffer) const;
  // In elements. The indices are all scalars or all vectors.
  Value offset(const ir::Node* buffer, const std::vector<Value>& indices);
  Memory element(const ir::Node* access);

 protected:
  virtual bool unrolls(const ir::Node* loop, int64_t count) const = 0;

  Code& code_;
  const ir::Function& function_;

 private:
  void emit_loop(const ir::Node* loop);

  std::vector<Value> arguments_;
  bool prefer_32_bits_;
  std::vector<Value> values_;
  std::unordered_map<const ir::Node*, Buffer> buffers_;
};

}  // namespace stanchion::codegen::llvm
