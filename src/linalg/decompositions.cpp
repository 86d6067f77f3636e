// QR, eigenvalue, Schur and singular value decompositions. The library fixes their signs and gives them derivatives.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "linalg/lapack.hpp"
#include "linalg/operations.hpp"
#include "linalg/small_eigen.hpp"

namespace stanchion::linalg {
namespace {

// These only grow, so a second call of the same size allocates nothing.
struct Workspace : ir::RoutineState {
  std::vector<double> matrix, values, vectors, work;
  std::vector<Complex> complex_matrix, complex_values, left, right, complex_work;
  std::vector<int> integers;
};

template <typename T>
T* sized(std::vector<T>& storage, int64_t count) {
  storage.resize(count);
  return storage.data();
}

// Runs a LAPACK call twice: to ask for the size of its work array, and with that array. Returns whether it succeeded.
template <typename T, typename Call>
bool with_work(std::vector<T>& work, Call call) {
  T wanted{};
  int info = 0;
  call(&wanted, -1, info);
  const int size = static_cast<int>(std::real(wanted));
  call(sized(work, size), size, info);
  return info == 0;
}

bool is_complex(const ir::Operand& matrix) { return matrix.rank == 3; }

double* copy_of(const ir::Operand& operand, std::vector<double>& storage) {
  storage.assign(operand.reals(), operand.reals() + operand.size());
  return storage.data();
}

// An operand has all its real parts and then all its imaginary parts; LAPACK has pairs.
Complex* copy_of(const ir::Operand& operand, std::vector<Complex>& storage) {
  const int64_t count = operand.size() / 2;
  Complex* pairs = sized(storage, count);
  for (int64_t i = 0; i < count; ++i) pairs[i] = {operand.reals()[i], operand.reals()[count + i]};
  return pairs;
}

void store(const Complex* pairs, const ir::Operand& operand) {
  const int64_t count = operand.size() / 2;
  for (int64_t i = 0; i < count; ++i) {
    operand.reals()[i] = pairs[i].real();
    operand.reals()[count + i] = pairs[i].imag();
  }
}

// The last operand is the matrix, and the others are results. LAPACK may never finish on a matrix with NaN.
void decompose(ir::RoutineCall& call, bool (*method)(std::span<const ir::Operand>, Workspace&)) {
  if (!call.state) call.state = std::make_unique<Workspace>();
  const ir::Operand& a = call.operands.back();
  const bool finite = std::all_of(a.reals(), a.reals() + a.size(), [](double x) { return std::isfinite(x); });
  if (a.size() > 0 && finite && method(call.operands, static_cast<Workspace&>(*call.state))) return;
  for (const ir::Operand& result : call.operands.first(call.operands.size() - 1)) {
    std::fill_n(result.reals(), result.size(), std::numeric_limits<double>::quiet_NaN());
  }
}

bool householder_qr(std::span<const ir::Operand> operands, Workspace& space) {
  const ir::Operand &q = operands[0], &r = operands[1], &a = operands[2];
  const int m = rows(a), n = columns(a), reflections = std::min(m, n);
  double* packed = copy_of(a, space.matrix);
  double* tau = sized(space.values, reflections);
  with_work(space.work,
            [&](double* work, int size, int& info) { lapack().dgeqrf(m, n, packed, m, tau, work, size, info); });
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = 0; i < rows(r); ++i) r.reals()[i + j * rows(r)] = i <= j ? packed[i + j * m] : 0.0;
  }
  std::copy_n(packed, int64_t{m} * reflections, q.reals());
  return with_work(space.work, [&](double* work, int size, int& info) {
    lapack().dorgqr(m, columns(q), reflections, q.reals(), m, tau, work, size, info);
  });
}

const char* vectors_job(const ir::Operand& vectors) { return vectors.size() > 0 ? "V" : "N"; }

bool real_symmetric_eigen(std::span<const ir::Operand> operands, Workspace& space) {
  const ir::Operand &vectors = operands[0], &values = operands[1], &a = operands[2];
  const int n = rows(a), integer_count = 3 + 5 * n;
  if (n <= kLargestSmallEigen)
    return small_symmetric_eigen(a.reals(), n, values.reals(), vectors.size() > 0 ? vectors.reals() : nullptr,
                                 space.work);
  double* matrix = copy_of(a, space.matrix);
  const bool converged = with_work(space.work, [&](double* work, int size, int& info) {
    lapack().dsyevd(vectors_job(vectors), "L", n, matrix, n, values.reals(), work, size,
                    sized(space.integers, integer_count), integer_count, info, 1, 1);
  });
  std::copy_n(matrix, vectors.size(), vectors.reals());
  return converged;
}

bool complex_hermitian_eigen(std::span<const ir::Operand> operands, Workspace& space) {
  const ir::Operand &vectors = operands[0], &values = operands[1], &a = operands[2];
  const int n = rows(a);
  Complex* matrix = copy_of(a, space.complex_matrix);
  const bool converged = with_work(space.complex_work, [&](Complex* work, int size, int& info) {
    lapack().zheev(vectors_job(vectors), "L", n, matrix, n, values.reals(), work, size, sized(space.work, 3 * n), info,
                   1, 1);
  });
  store(matrix, vectors);
  return converged;
}

bool real_eigen(std::span<const ir::Operand> operands, Workspace& space) {
  const ir::Operand &vectors = operands[0], &values = operands[1], &a = operands[2];
  const int n = rows(a);
  double* matrix = copy_of(a, space.matrix);
  double* imaginary_parts = values.reals() + n;
  double* packed = sized(space.vectors, a.size());
  const bool converged = with_work(space.work, [&](double* work, int size, int& info) {
    lapack().dgeev("N", "V", n, matrix, n, values.reals(), imaginary_parts, nullptr, 1, packed, n, work, size, info, 1,
                   1);
  });
  if (!converged) return false;
  // A conjugate pair shares two columns: the real part, and then the imaginary part of the first of the two.
  Complex* unpacked = sized(space.right, a.size());
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t at = j * n; at < (j + 1) * n; ++at) {
      unpacked[at] = imaginary_parts[j] > 0   ? Complex(packed[at], packed[at + n])
                     : imaginary_parts[j] < 0 ? std::conj(unpacked[at - n])
                                              : packed[at];
    }
  }
  store(unpacked, vectors);
  return true;
}

bool complex_eigen(std::span<const ir::Operand> operands, Workspace& space) {
  const int n = rows(operands[2]);
  Complex* matrix = copy_of(operands[2], space.complex_matrix);
  Complex* values = sized(space.complex_values, n);
  Complex* vectors = sized(space.right, int64_t{n} * n);
  const bool converged = with_work(space.complex_work, [&](Complex* work, int size, int& info) {
    lapack().zgeev("N", "V", n, matrix, n, values, nullptr, 1, vectors, n, work, size, sized(space.work, 2 * n), info,
                   1, 1);
  });
  store(vectors, operands[0]);
  store(values, operands[1]);
  return converged;
}

bool complex_schur(std::span<const ir::Operand> operands, Workspace& space) {
  const int n = rows(operands[2]);
  Complex* matrix = copy_of(operands[2], space.complex_matrix);
  Complex* vectors = sized(space.right, int64_t{n} * n);
  const bool converged = with_work(space.complex_work, [&](Complex* work, int size, int& info) {
    int selected = 0;
    lapack().zgees("V", "N", nullptr, n, matrix, n, selected, sized(space.complex_values, n), vectors, n, work, size,
                   sized(space.work, n), nullptr, info, 1, 1);
  });
  store(vectors, operands[0]);
  store(matrix, operands[1]);
  return converged;
}

bool real_svd(std::span<const ir::Operand> operands, Workspace& space) {
  const ir::Operand &u = operands[0], &values = operands[1], &vt = operands[2], &a = operands[3];
  const int m = rows(a), n = columns(a), k = std::min(m, n);
  double* matrix = copy_of(a, space.matrix);
  return with_work(space.work, [&](double* work, int size, int& info) {
    lapack().dgesdd("S", m, n, matrix, m, values.reals(), u.reals(), m, vt.reals(), k, work, size,
                    sized(space.integers, 8 * k), info, 1);
  });
}

bool complex_svd(std::span<const ir::Operand> operands, Workspace& space) {
  const ir::Operand &u = operands[0], &values = operands[1], &vh = operands[2], &a = operands[3];
  const int m = rows(a), n = columns(a), k = std::min(m, n);
  Complex* matrix = copy_of(a, space.complex_matrix);
  Complex* left = sized(space.left, int64_t{m} * k);
  Complex* right = sized(space.right, int64_t{k} * n);
  const bool converged = with_work(space.complex_work, [&](Complex* work, int size, int& info) {
    lapack().zgesvd("S", "S", m, n, matrix, m, values.reals(), left, m, right, k, work, size, sized(space.work, 5 * k),
                    info, 1, 1);
  });
  store(left, u);
  store(right, vh);
  return converged;
}

}  // namespace

void qr(ir::RoutineCall& call) { decompose(call, householder_qr); }

void hermitian_eigen(ir::RoutineCall& call) {
  decompose(call, is_complex(call.operands.back()) ? complex_hermitian_eigen : real_symmetric_eigen);
}

void eigen(ir::RoutineCall& call) { decompose(call, is_complex(call.operands.back()) ? complex_eigen : real_eigen); }

void schur(ir::RoutineCall& call) { decompose(call, complex_schur); }

void svd(ir::RoutineCall& call) { decompose(call, is_complex(call.operands.back()) ? complex_svd : real_svd); }

}  // namespace stanchion::linalg
