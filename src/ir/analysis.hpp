// Questions about nodes that passes and schedules share.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "ir/ir.hpp"

namespace stanchion::ir {

// Every node, in program order, and each before those nested in it.
void walk(const Block& block, const std::function<void(Node*)>& visit);
void walk(Node* node, const std::function<void(Node*)>& visit);

// Whether `node` is `construct`, or is defined in one of its blocks at any depth.
bool is_within(const Node* node, const Node* construct);

// Whether computing `node` uses `source`, following args only.
bool depends_on(const Node* node, const Node* source);

// An Int as base + offset. base is null for a constant.
struct Shifted {
  Node* base = nullptr;
  int64_t offset = 0;
  bool operator==(const Shifted&) const = default;
};
Shifted as_shifted(Node* index);

// The number of elements of a buffer whose dimensions are constants.
std::optional<int64_t> static_size(const Node* buffer);

// Whether ranges prove these indices valid for the buffer.
bool in_bounds(const Node* buffer, std::span<Node* const> indices);

// How a node, with all that is nested in it, uses a buffer defined outside it.
struct BufferUse {
  Node* buffer = nullptr;
  bool read = false;
  bool stored = false;
  bool accumulated = false;
  bool whole = false;           // Also used by something other than a Load, Store or Accumulate.
  std::vector<Node*> accesses;  // The Loads, Stores and Accumulates.

  bool written() const { return stored || accumulated; }
};

struct Effects {
  std::vector<BufferUse> buffers;  // In order of first use.
  bool checks = false;             // Has a Check or a Routine, so it may fail.
  bool ordered = false;            // Has a Print or a Random.

  const BufferUse* find(const Node* buffer) const;
};
Effects effects_of(Node* node);

// A dimension in which every one of the accesses has the index `loop + c`, with one c: no two iterations of the loop
// then touch the same element.
std::optional<int> owned_dimension(const BufferUse& use, const Node* loop);

// Scalar operations for one run, roughly. A loop of unknown length counts as a short one.
double estimate_work(const Module& module, const Node* node);
double estimate_work(const Function& function);

}  // namespace stanchion::ir
