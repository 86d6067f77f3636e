// Memory that goes straight back to the system, as malloc may keep blocks of many megabytes.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace stanchion {

// Uninitialised, and aligned to a cache line.
class Pages {
 public:
  explicit Pages(size_t bytes);  // Throws Error if there are not so many.

  void* data() const { return block_.get(); }

 private:
  std::unique_ptr<void, std::function<void(void*)>> block_;
};

}  // namespace stanchion
