#include "base/pages.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>

#include "base/error.hpp"

namespace stanchion {

Pages::Pages(size_t bytes) {
  constexpr size_t kLine = 64;
  constexpr size_t kWorthAMapping = size_t{1} << 20;
  if (bytes < kWorthAMapping) {
    block_ = {std::aligned_alloc(kLine, (bytes / kLine + 1) * kLine), [](void* block) { std::free(block); }};
  } else if (void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             start != MAP_FAILED) {
    madvise(start, bytes, MADV_HUGEPAGE);  // Page faults would cost more than the filling.
    block_ = {start, [bytes](void* block) { munmap(block, bytes); }};
  }
  if (!block_) throw Error(fmt::format("there is not enough memory for an array of {} MiB", bytes >> 20));
}

}  // namespace stanchion
