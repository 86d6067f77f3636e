// How values differ between the lanes of a vector, when each lane runs one iteration of a loop.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/ir.hpp"

namespace stanchion::codegen::cpu {

class Variation {
 public:
  explicit Variation(const ir::Node* loop);
  // Of a scalar function that all lanes call.
  Variation(const ir::Function& function, std::vector<bool> varying_parameters);

  // The difference between neighbouring lanes, if that is a constant.
  std::optional<int64_t> step(const ir::Node* value) const;
  bool is_uniform(const ir::Node* value) const { return step(value) == 0; }
  // Also true of an Alloc of which each lane needs its own.
  bool is_varying(const ir::Node* value) const { return !step(value); }
  // The same for the element that an access touches.
  std::optional<int64_t> memory_step(const ir::Node* access) const;

  // Whether the lanes touch neighbouring elements, upwards or downwards, of a buffer that they share.
  bool is_contiguous(const ir::Node* access) const;

  // Whether the lanes belong to this buffer's scope, so that it is not shared with other iterations.
  bool is_local(const ir::Node* buffer) const;
  // Whether the lanes may take different ways at this If or For.
  bool diverges(const ir::Node* construct) const;
  // Whether some lanes that have this local buffer may not take part in the access.
  bool is_partial(const ir::Node* access) const;

 private:
  void analyse();
  std::optional<int64_t> infer_step(const ir::Node* node) const;

  const ir::Block* body_;
  std::vector<bool> varying_parameters_;
  std::unordered_map<const ir::Node*, std::optional<int64_t>> steps_;  // Without the uniform nodes.
};

}  // namespace stanchion::codegen::cpu
