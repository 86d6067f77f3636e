// Values that the forward pass over a block keeps for the replays of the loops and branches in it.
#pragma once

#include <unordered_map>

#include "passes/rewriter.hpp"

namespace stanchion::passes {

// Nodes passed in are the source function's, and `copy` maps them to the function being built. A value has one slot
// for each iteration of the loops between it and the block: in an array if their counts have bounds, so that a map
// stays a map, and otherwise on a stack that grows.
class Checkpoints {
 public:
  Checkpoints(ir::Builder& builder, ir::Cloner& copy) : b_(builder), copy_(copy) {}

  // Before the forward pass reaches the statement of `block` in which the value is nested.
  void reserve(Node* value, const Block* block);
  bool has(const Node* value) const { return slots_.contains(value); }

  // The forward pass calls these before each loop, and at the start of each of its iterations.
  void start_loop(Node* loop);
  void count_iteration(const Node* loop);

  void save(const Node* value, Node* copy);
  Node* restore(const Node* value);

 private:
  struct Slots {
    Node* buffer;
    std::vector<Node*> loops;  // The innermost first.
  };
  // Numbers the iterations of a loop consecutively, over all the times that it runs.
  struct Numbering {
    Node* total;
    Node* starts;  // By the number of the iteration around it.
    Node* outer;
  };

  Node* number_of(Node* loop);
  std::vector<Node*> position(const Slots& slots);
  void push(Node* stack, Node* position, Node* value);

  ir::Builder& b_;
  ir::Cloner& copy_;
  std::unordered_map<const Node*, Slots> slots_;
  std::unordered_map<const Node*, Numbering> numberings_;
};

// Whether the buffer may no longer hold what the load read, once its declaring block has run to the end.
// `writes` are the writes to the buffer, and `order` gives each node's place in the program, by id.
bool may_be_overwritten(const Node* load, std::span<Node* const> writes, const std::vector<int>& order);

}  // namespace stanchion::passes
