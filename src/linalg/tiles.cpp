#include "linalg/tiles.hpp"

#include <algorithm>

// The accumulators stay in registers only if every loop over them is unrolled.
#define UNROLLED _Pragma("GCC unroll 8") for

namespace stanchion::linalg {
namespace {

template <int Width>
struct Lanes {
  typedef double Vector __attribute__((vector_size(8 * Width), aligned(8), may_alias));
};

// Height vectors by Columns columns of the job, from element (i, j).
template <int Width, int Height, int Columns>
[[gnu::always_inline]] inline void run_tile(const TileJob& job, int i, int j) {
  using Vector = typename Lanes<Width>::Vector;
  const View a = job.a.from(i, 0), b = job.b.from(0, j), c = job.c.from(i, j);
  const TileJob::Kind kind = job.kind;
  const int depth = kind == TileJob::Kind::Solve ? j : job.depth;
  Vector sums[Columns][Height];
  UNROLLED(int n = 0; n < Columns; ++n) UNROLLED(int h = 0; h < Height; ++h) sums[n][h] = Vector{};
  for (int k = 0; k < depth; ++k) {
    const Vector* column = reinterpret_cast<const Vector*>(&a(0, k));
    UNROLLED(int n = 0; n < Columns; ++n) UNROLLED(int h = 0; h < Height; ++h) sums[n][h] += column[h] * b(k, n);
  }
  UNROLLED(int n = 0; n < Columns; ++n) {
    Vector* column = reinterpret_cast<Vector*>(&c(0, n));
    if (kind != TileJob::Kind::Assign) {
      UNROLLED(int h = 0; h < Height; ++h) sums[n][h] = column[h] - sums[n][h];
    }
    if (kind == TileJob::Kind::Solve) {
      UNROLLED(int k = 0; k < n; ++k) UNROLLED(int h = 0; h < Height; ++h) sums[n][h] -= sums[k][h] * b(j + k, n);
      const double reciprocal = 1 / b(j + n, n);
      UNROLLED(int h = 0; h < Height; ++h) sums[n][h] *= reciprocal;
    }
    UNROLLED(int h = 0; h < Height; ++h) column[h] = sums[n][h];
  }
}

// Whole tiles while they fit, and then smaller ones for what is left.
template <int Width, int Height, int Columns = kTileColumns>
[[gnu::always_inline]] inline void run_columns(const TileJob& job, int i, int j = 0) {
  for (; j + Columns <= job.columns; j += Columns) run_tile<Width, Height, Columns>(job, i, j);
  if constexpr (Columns > 1) run_columns<Width, Height, std::max(Columns - 2, 1)>(job, i, j);
}

template <int Width, int Height>
[[gnu::always_inline]] inline void run_rows(const TileJob& job, int i = 0) {
  for (; i + (Height - 1) * Width < job.rows; i += Height * Width) run_columns<Width, Height>(job, i);
  if constexpr (Height > 1) run_rows<Width, Height - 1>(job, i);
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] void avx512_kernel(const TileJob& job) { run_rows<8, 4>(job); }
[[gnu::target("avx2,fma")]] void avx2_kernel(const TileJob& job) { run_rows<4, 2>(job); }
#endif

void baseline_kernel(const TileJob& job) { run_rows<2, 2>(job); }

}  // namespace

std::vector<TileKernel> tile_kernels() {
  std::vector<TileKernel> kernels;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) kernels.push_back(avx512_kernel);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) kernels.push_back(avx2_kernel);
#endif
  kernels.push_back(baseline_kernel);
  return kernels;
}

}  // namespace stanchion::linalg
