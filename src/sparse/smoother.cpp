#include "sparse/smoother.hpp"

#include <cmath>

#include "sparse/dense.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {

double spectral_radius(Device& device, const Operator& matrix, const Buffer& like, bool symmetric) {
  Buffer v = make_vector(device, like.size, like.type);
  Buffer before = make_vector(device, like.size, like.type);
  fill(device, v, 1);
  matrix.multiply(before, v, {.magnitudes = true});
  const double gershgorin = std::max(largest_magnitude(device, before), 1.0);
  if (!symmetric) return gershgorin;

  // Lanczos's steps approach it from below.
  constexpr int kSteps = 10;
  constexpr double kMargin = 1.08;
  Dense tridiagonal(kSteps, kSteps);
  fill_randomly(device, v, 0);
  double length = std::sqrt(dot(device, v, v));
  double estimate = 1;
  for (int step = 0; step < kSteps && length > 1e-4 && estimate < gershgorin; ++step) {
    combine(device, v, 1 / length, v);
    // The vector is added and subtracted, so that the kernel is the one that smooths.
    matrix.multiply(before, v, {.own = 1, .extra = -1, .b = &v, .old = step == 0 ? 0 : -length});
    if (step > 0) tridiagonal(step, step - 1) = tridiagonal(step - 1, step) = length;
    tridiagonal(step, step) = dot(device, v, before);
    combine(device, before, -tridiagonal(step, step), v, 1);
    length = std::sqrt(dot(device, before, before));
    std::swap(v, before);
    estimate = std::max(kMargin * symmetric_spectrum(tridiagonal).values.back(), 1.0);
  }
  return std::min(gershgorin, estimate);
}

Smoother::Smoother(int degree, double lowest, double highest) {
  const double centre = (highest + lowest) / 2;
  const double half = (highest - lowest) / 2;
  steps_.push_back({0, 1 / centre});
  for (double ratio = half / centre; std::ssize(steps_) < degree;) {
    const double step = 2 / (2 * centre - half * ratio);
    steps_.push_back({ratio * step * half / 2, step});
    ratio = step * half / 2;
  }
}

// The first x is a multiple of b, and is never stored.
void Smoother::from_zero(const Operator& matrix, const Buffer& b, const Buffer*& x, const Buffer*& spare) const {
  const double first = steps_[0].step;
  const auto& [momentum, step] = steps_[1];
  matrix.multiply(*x, b, {.product = -step * first, .own = (1 + momentum) * first, .extra = step, .b = &b});
  for (size_t k = 2; k < steps_.size(); ++k) {
    const Step& s = steps_[k];
    matrix.multiply(
        *spare, *x,
        {-s.step, 1 + s.momentum, s.step - (k == 2 ? s.momentum * first : 0), &b, k == 2 ? 0 : -s.momentum});
    std::swap(x, spare);
  }
}

void Smoother::improve(const Operator& matrix, const Buffer& b, const Buffer*& x, const Buffer*& spare) const {
  for (const Step& s : steps_) {
    matrix.multiply(*spare, *x, {-s.step, 1 + s.momentum, s.step, &b, -s.momentum});
    std::swap(x, spare);
  }
}

}  // namespace stanchion::sparse
