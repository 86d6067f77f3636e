// The inner loop of dense algebra on matrices that fit the cache: products accumulated in SIMD registers.
#pragma once

#include <cstdint>
#include <vector>

namespace stanchion::linalg {

inline constexpr int kRowStep = 8;      // Every kernel's vector width divides this.
inline constexpr int kTileColumns = 6;  // With the rows of a tile, they fill the registers.

// A matrix with any strides, so that transposing or reversing it copies nothing.
struct View {
  double* data;
  int64_t row_stride;
  int64_t column_stride;

  double& operator()(int64_t i, int64_t j) const { return data[i * row_stride + j * column_stride]; }
  View from(int64_t i, int64_t j) const {
    return {data + i * row_stride + j * column_stride, row_stride, column_stride};
  }
  View transposed() const { return {data, column_stride, row_stride}; }
};

struct TileJob {
  enum class Kind {
    Assign,    // C = A B
    Subtract,  // C -= A B
    Solve,     // C = C B^-1, for an upper triangular B. A must be C, and `depth` is not used.
  };
  Kind kind;
  int rows;  // May be rounded up as far as a multiple of kRowStep, for which A and C must have room.
  int columns;
  int depth;
  View c, a, b;  // C and A have the row stride 1.
};

using TileKernel = void (*)(const TileJob& job);

// Those that this processor can run, fastest first.
std::vector<TileKernel> tile_kernels();

}  // namespace stanchion::linalg
