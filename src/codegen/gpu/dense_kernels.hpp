// The three kernels from which dense routines are made where the device has no library for them. Each is written once
// for its operands, and launched for one block after another.
#pragma once

#include "codegen/gpu/writer.hpp"

namespace stanchion::codegen::gpu {

// The side of a diagonal block, and of the tile of a product that one group computes.
inline constexpr int kPanel = kWorkers;

// Entry (i, j) is element offset + i * down + j * across of a storage.
struct Strided {
  int storage = 0;
  int64_t offset = 0;
  int64_t down = 1;
  int64_t across = 1;

  Strided transposed() const { return {storage, offset, across, down}; }
  Strided upside_down(int rows) const { return {storage, offset + (rows - 1) * down, -down, across}; }
};

// A block of a result, and the range of the index that is summed or solved for.
struct Extent {
  int row = 0;
  int rows = 0;
  int column = 0;
  int columns = 0;
  int inner = 0;
  int inners = 0;
};

class BlockKernel {
 public:
  // Adds a step, unless the block is empty.
  void launch(const Extent& extent);

  enum class Update : uint8_t { Set, Add, Subtract };
  // c(i, j) takes the sum of a(i, k) b(k, j). With `lower`, only where i >= j.
  static BlockKernel product(Context& context, Strided c, Strided a, Strided b, Update update, bool lower);
  // Replaces the diagonal block at these rows by its Cholesky factor, and notes the first bad pivot in `info`.
  static BlockKernel factor(Context& context, Strided a, Place info);
  // Replaces the block of x by its solution with the lower triangle of `triangle` at the same rows.
  static BlockKernel substitute(Context& context, Strided x, Strided triangle);

 private:
  class Writer;
  BlockKernel(Context& context, std::string purpose, std::function<void(Writer&)> write, bool transposes = false)
      : context_(context), purpose_(std::move(purpose)), write_(std::move(write)), transposes_(transposes) {}

  Context& context_;
  std::string purpose_;
  std::function<void(Writer&)> write_;
  bool transposes_;  // The kernel sees rows and columns exchanged.
  std::optional<Kernel> written_;
};

}  // namespace stanchion::codegen::gpu
