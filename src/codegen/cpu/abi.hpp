// How compiled code and its host find each other. The code holds no address, so it can be cached.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/runtime.hpp"

namespace stanchion::codegen::cpu {

// The memory of one buffer whose size is known only at run time.
struct Slot {
  void* data;
  double capacity;  // In bytes. A double, in which a product of dimensions cannot overflow.
};

struct Frame;

// Runs one block of a split loop. The frame's arena is its thread's own.
using Task = ir::Status (*)(Frame* frame, const void* captures, int64_t block);
inline constexpr int kMostBlocks = 64;

struct Frame {
  void* const* arguments;
  const void* const* constants;  // By Linkage::constants.
  char* arena;
  Slot* slots;  // By Linkage::growing.
  // Runs Linkage::effects[site]. `words` has each scalar operand's bits, and each buffer's address and dimensions.
  ir::Status (*effect)(Frame* frame, int64_t site, int64_t* words);
  double (*random)(Frame* frame, int64_t kind);
  // Makes room in a slot, and keeps its contents. Returns 0 if there is not enough memory.
  int64_t (*grow)(Frame* frame, int64_t slot, double bytes);
  // Returns the worst of the blocks' results.
  ir::Status (*run_blocks)(Frame* frame, Task task, const void* captures, int64_t blocks);
};

inline constexpr char kEntryName[] = "run";
using Entry = ir::Status (*)(Frame* frame);

// The most elements that an Alloc can have, if that is small or certain enough to set aside beforehand.
std::optional<int64_t> planned_size(const ir::Node* alloc);
// Whether this is any other Alloc, or a Resizable.
bool is_growing(const ir::Node* buffer);

// The nodes that need something of the host, in an order that follows from the function's text.
struct Linkage {
  explicit Linkage(const ir::Function& function);

  std::vector<const ir::Node*> constants;  // Data and HostCall, of callees too.
  std::vector<const ir::Node*> effects;    // Routine and Print.
  std::vector<const ir::Node*> growing;
};

}  // namespace stanchion::codegen::cpu
