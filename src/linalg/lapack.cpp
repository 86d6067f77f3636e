#include "linalg/lapack.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "base/system.hpp"

// The portable build names the copy that it brings.
#ifndef STANCHION_OPENBLAS
#define STANCHION_OPENBLAS "libopenblas.so.0"
#endif

namespace stanchion::linalg {
namespace {

// OpenBLAS goes by model numbers, and gives a processor newer than itself its slowest kernels.
const char* best_kernels() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    return "SkylakeX";
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return nullptr;
}

Lapack load() {
  const SharedLibrary library(STANCHION_OPENBLAS);
  if (!library.loaded()) {
    throw Error("this program needs OpenBLAS (the package libopenblas0), which did not load: " + library.error());
  }
  const auto bind = [&]<typename Pointer>(Pointer& function, const char* symbol) {
    function = reinterpret_cast<Pointer>(library.require(symbol));
  };
  Lapack table{};
  bind(table.dgemm, "dgemm_");
  bind(table.dtrsv, "dtrsv_");
  bind(table.dtrsm, "dtrsm_");
  bind(table.dpotrf, "dpotrf_");
  bind(table.dpotri, "dpotri_");
  bind(table.dgetrf, "dgetrf_");
  bind(table.dgetrs, "dgetrs_");
  bind(table.dgeqrf, "dgeqrf_");
  bind(table.dorgqr, "dorgqr_");
  bind(table.dsyevd, "dsyevd_");
  bind(table.zheev, "zheev_");
  bind(table.dgeev, "dgeev_");
  bind(table.zgeev, "zgeev_");
  bind(table.zgees, "zgees_");
  bind(table.dgesdd, "dgesdd_");
  bind(table.zgesvd, "zgesvd_");
  return table;
}

}  // namespace

void configure_lapack() {
  // Chains already take the cores, and OpenBLAS's rounding depends on its number of threads.
  set_default_environment("OPENBLAS_NUM_THREADS", "1");
  if (const char* kernels = best_kernels()) set_default_environment("OPENBLAS_CORETYPE", kernels);
}

const Lapack& lapack() {
  static const Lapack table = load();
  return table;
}

}  // namespace stanchion::linalg
