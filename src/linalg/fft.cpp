// Discrete Fourier transforms of the columns of a matrix.
#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "linalg/operations.hpp"

namespace stanchion::linalg {
namespace {

struct Transform : ir::RoutineState {
  Eigen::FFT<double> plans;
  std::vector<std::complex<double>> signal, spectrum;
};

}  // namespace

void fft(ir::RoutineCall& call) {
  const ir::Operand &real_parts = call.operands[0], &imaginary_parts = call.operands[1];
  const int n = rows(real_parts);
  if (n <= 1) return;
  if (!call.state) call.state = std::make_unique<Transform>();
  auto& transform = static_cast<Transform&>(*call.state);
  transform.signal.resize(n);
  transform.spectrum.resize(n);
  for (int64_t j = 0; j < columns(real_parts); ++j) {
    double* re = real_parts.reals() + j * n;
    double* im = imaginary_parts.reals() + j * n;
    for (int i = 0; i < n; ++i) transform.signal[i] = {re[i], im[i]};
    transform.plans.fwd(transform.spectrum.data(), transform.signal.data(), n);
    for (int i = 0; i < n; ++i) {
      re[i] = transform.spectrum[i].real();
      im[i] = transform.spectrum[i].imag();
    }
  }
}

}  // namespace stanchion::linalg
