#include "inference/autocovariance.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <unsupported/Eigen/FFT>

namespace stanchion::inference {

std::vector<double> lagged_products(std::span<const double> series, size_t length) {
  Eigen::FFT<double> fft;
  std::vector<double> padded(std::bit_ceil(2 * length));
  std::vector<std::complex<double>> spectrum;
  std::vector<std::complex<double>> power(padded.size());
  for (size_t begin = 0; begin < series.size(); begin += length) {
    std::ranges::copy(series.subspan(begin, length), padded.begin());
    fft.fwd(spectrum, padded);
    for (size_t i = 0; i < power.size(); ++i) power[i] += std::norm(spectrum[i]);
  }
  fft.inv(padded, power);
  padded.resize(length);
  return padded;
}

}  // namespace stanchion::inference
