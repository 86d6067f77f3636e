// Bounds on integers while some loops run over only a part of their range. They are tighter than a node's own range,
// as a load of data looks only at the elements that it can reach.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "passes/rewriter.hpp"

namespace stanchion::passes {

// From `begin` up to, but without, `end`.
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  bool empty() const { return end <= begin; }
  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
  bool contains(Interval other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(Interval other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
  // One of `count` consecutive parts, which differ in size by at most 1.
  Interval part(int64_t index, int64_t count) const {
    return {begin + size() * index / count, begin + size() * (index + 1) / count};
  }
};

Interval hull(Interval a, Interval b);

// Elements of a buffer: an interval for each dimension, none of them empty.
using Box = std::vector<Interval>;
// By buffer. One that is absent has no elements.
using Boxes = std::unordered_map<const Node*, Box>;

void include(Boxes& boxes, const Node* buffer, const Box& box);
Box whole_box(const Node* buffer);

// Calls `visit` with the position of each of the box's elements in the array, in the order of memory.
void for_each_element(const ir::DataArray& array, const Box& box, const std::function<void(int64_t)>& visit);

class Intervals {
 public:
  explicit Intervals(const ir::Module& module, const Node* loop = nullptr, Interval iterations = {})
      : module_(module), loop_(loop), iterations_(iterations) {}

  ir::Range range(Node* value) { return narrowed(value)->range; }
  // What a Load, Store or Accumulate may touch, whatever branch it is in. Nothing if it is always out of range.
  std::optional<Box> box(const Node* access);

 private:
  Node* narrowed(Node* value);
  ir::Range data_range(const Node* load);

  const ir::Module& module_;
  const Node* loop_;
  Interval iterations_;
  std::unordered_map<const Node*, Node> narrowed_;
};

}  // namespace stanchion::passes
