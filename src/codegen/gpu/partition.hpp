// Decides where each statement of a gradient's top block runs.
#pragma once

#include <unordered_set>

#include "codegen/gpu/plan.hpp"
#include "codegen/gpu/shapes.hpp"

namespace stanchion::codegen::gpu {

struct Part {
  enum class Kind : uint8_t {
    Host,
    Leader,  // Statements that one worker runs.
    Team,    // A map whose iterations the workers of one group share.
    Map,     // A map with a kernel of its own.
    Dense,
  };
  Kind kind = Kind::Host;
  std::vector<Node*> statements;
  bool float32 = false;
  std::string why_float64;  // For row work that a mixed Target leaves so.
};

// In program order. The buffers of known size in the top block are in no part.
std::vector<Part> partition(const ir::Function& function, const Target& target);

// The Accumulates of a map that the workers of one group must add up together, if they can share its iterations.
// `elsewhere` has those that need no such care.
std::optional<std::vector<Node*>> team_sums(Node* map, const std::unordered_set<const Node*>& elsewhere = {});

// Statements in order, where each run of Leader or Host statements is one part.
void append(std::vector<Part>& parts, Part::Kind kind, Node* statement);

std::optional<Dense::Kind> dense_kind(const Node* routine);
// Of the operands of such a routine.
inline int64_t matrix_length(const Node* buffer, int d) { return d < buffer->rank() ? buffer->args[d]->number : 1; }
inline bool is_set(const Node* flag) { return flag->number != 0 || flag->real != 0; }

}  // namespace stanchion::codegen::gpu
