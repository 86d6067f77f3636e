// How one parallel loop runs with an iteration in each lane.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "codegen/cpu/instruction_set.hpp"
#include "codegen/cpu/variation.hpp"

namespace stanchion::codegen::cpu {

// A longer private sum is one register wide, however wide its loop.
inline constexpr int64_t kLongestAtFullWidth = 4;

// Each lane's own total for a part of a buffer, added to the buffer after the loop.
struct PrivateSum {
  const ir::Node* buffer;
  std::vector<const ir::Node*> fixed;  // For each dimension an index from outside the loop, or null for all of it.
  int64_t size;                        // Elements in the part.
  int width;
};

struct VectorLoop {
  VectorLoop(const ir::Node* loop, int width, const InstructionSet& instructions);

  const ir::Node* loop;
  int width;
  Variation variation;
  // The last vector is moved back to end with the loop, so every lane holds a real iteration and only sums are masked.
  bool overlaps = false;
  // Whole vectors get a copy of the body without masks.
  bool peeled = false;
  // Worth longer code for gathers and scatters.
  bool hot = false;
  std::unordered_set<const ir::Node*> only_accumulated;  // Buffers.
  std::vector<PrivateSum> sums;
  std::unordered_map<const ir::Node*, int> sum_of;  // By Accumulate.
  // For each large matrix, the Loads that go along its rows. They share the prefetching, so that memory is never idle.
  std::unordered_map<const ir::Node*, std::vector<const ir::Node*>> streams;

  bool is_streamed(const ir::Node* load) const;

 private:
  void classify_buffers();
  void plan_sum(const ir::Node* accumulate, const InstructionSet& instructions);
};

// Whether this is a parallel loop that needs nothing of its instance but the arena.
bool is_self_contained(const ir::Node* loop);
bool can_vectorize(const ir::Node* loop);

// A guess, for costs.
double expected_trips(const ir::Node* loop);

// Whether a gather from this buffer can be a permutation of registers.
bool is_small_table(const ir::Node* buffer, const InstructionSet& instructions);

}  // namespace stanchion::codegen::cpu
