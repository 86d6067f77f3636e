// BLAS and LAPACK from OpenBLAS. Loading it takes milliseconds and maps much memory, so that waits for its first use.
#pragma once

#include <complex>
#include <cstddef>

namespace stanchion::linalg {

using Complex = std::complex<double>;

// Fortran passes everything by address, and then the length of each string. An input binds a temporary.
struct Lapack {
  using Flag = const char*;
  using Int = const int&;
  using Real = const double&;
  using Length = size_t;

  void (*dgemm)(Flag transpose_a, Flag transpose_b, Int m, Int n, Int k, Real alpha, const double* a, Int lda,
                const double* b, Int ldb, Real beta, double* c, Int ldc, Length, Length);
  void (*dtrsv)(Flag triangle, Flag transpose, Flag unit, Int n, const double* a, Int lda, double* x, Int stride,
                Length, Length, Length);
  void (*dtrsm)(Flag side, Flag triangle, Flag transpose, Flag unit, Int m, Int n, Real alpha, const double* a, Int lda,
                double* b, Int ldb, Length, Length, Length, Length);
  void (*dpotrf)(Flag triangle, Int n, double* a, Int lda, int& info, Length);
  void (*dpotri)(Flag triangle, Int n, double* a, Int lda, int& info, Length);
  void (*dgetrf)(Int m, Int n, double* a, Int lda, int* pivots, int& info);
  void (*dgetrs)(Flag transpose, Int n, Int columns, const double* a, Int lda, const int* pivots, double* b, Int ldb,
                 int& info, Length);
  void (*dgeqrf)(Int m, Int n, double* a, Int lda, double* tau, double* work, Int lwork, int& info);
  void (*dorgqr)(Int m, Int n, Int k, double* a, Int lda, const double* tau, double* work, Int lwork, int& info);
  void (*dsyevd)(Flag job, Flag triangle, Int n, double* a, Int lda, double* values, double* work, Int lwork,
                 int* iwork, Int liwork, int& info, Length, Length);
  void (*zheev)(Flag job, Flag triangle, Int n, Complex* a, Int lda, double* values, Complex* work, Int lwork,
                double* rwork, int& info, Length, Length);
  void (*dgeev)(Flag left_job, Flag right_job, Int n, double* a, Int lda, double* real_parts, double* imaginary_parts,
                double* left, Int ldl, double* right, Int ldr, double* work, Int lwork, int& info, Length, Length);
  void (*zgeev)(Flag left_job, Flag right_job, Int n, Complex* a, Int lda, Complex* values, Complex* left, Int ldl,
                Complex* right, Int ldr, Complex* work, Int lwork, double* rwork, int& info, Length, Length);
  void (*zgees)(Flag job, Flag sort, const void* select, Int n, Complex* a, Int lda, int& selected, Complex* values,
                Complex* vectors, Int ldv, Complex* work, Int lwork, double* rwork, int* bwork, int& info, Length,
                Length);
  void (*dgesdd)(Flag job, Int m, Int n, double* a, Int lda, double* values, double* u, Int ldu, double* vt, Int ldvt,
                 double* work, Int lwork, int* iwork, int& info, Length);
  void (*zgesvd)(Flag u_job, Flag v_job, Int m, Int n, Complex* a, Int lda, double* values, Complex* u, Int ldu,
                 Complex* vh, Int ldvh, Complex* work, Int lwork, double* rwork, int& info, Length, Length);
};

// Chooses one thread and this processor's kernels, unless the user's environment says otherwise.
void configure_lapack();

// Safe to call from any thread. Throws Error if OpenBLAS cannot be loaded.
const Lapack& lapack();

}  // namespace stanchion::linalg
