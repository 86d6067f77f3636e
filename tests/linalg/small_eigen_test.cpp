#include "linalg/small_eigen.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/random.hpp"

namespace stanchion::linalg {
namespace {

// `element` gives the lower triangle, in units of `scale`.
void expect_decomposition(int n, const std::function<double(int, int)>& element, double scale = 1) {
  std::vector<double> whole(size_t{1} * n * n), lower(whole.size(), NAN), vectors(whole.size());
  double norm = 0;
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) {
      whole[i + j * n] = whole[j + i * n] = element(i, j);
      lower[i + j * n] = scale * whole[i + j * n];
      norm = std::hypot(norm, whole[i + j * n]);
    }
  }
  std::vector<double> values(n), alone(n), work;
  ASSERT_TRUE(small_symmetric_eigen(lower.data(), n, values.data(), vectors.data(), work));
  ASSERT_TRUE(small_symmetric_eigen(lower.data(), n, alone.data(), nullptr, work));
  EXPECT_EQ(values, alone);
  EXPECT_TRUE(std::ranges::is_sorted(values));
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) {
      double image = 0, overlap = 0;
      for (int k = 0; k < n; ++k) {
        image += whole[i + k * n] * vectors[k + j * n];
        overlap += vectors[k + i * n] * vectors[k + j * n];
      }
      ASSERT_NEAR(image, values[j] / scale * vectors[i + j * n], 1e-14 * norm) << n;
      ASSERT_NEAR(overlap, i == j, 1e-14) << n;
    }
  }
}

TEST(SmallEigen, DecomposesRandomMatricesOfAnyScale) {
  Random random(1, 1);
  for (const int n : {0, 1, 2, 3, 7, 8, 9, 30, kLargestSmallEigen}) {
    for (const double scale : {1.0, 1e-300, 1e300}) {
      expect_decomposition(n, [&](int, int) { return random.normal(); }, scale);
    }
  }
}

TEST(SmallEigen, DecomposesAwkwardMatrices) {
  for (const int n : {2, 5, 21, 50}) {
    expect_decomposition(n, [](int, int) { return 0; });
    expect_decomposition(n, [](int, int) { return 1; });
    expect_decomposition(n, [](int i, int j) { return i == j; });
    expect_decomposition(n, [](int i, int j) { return i == j + 1; });
    expect_decomposition(n, [](int i, int j) { return 1.0 / (i + j + 1); });
    expect_decomposition(n, [&](int i, int j) { return i == j ? std::abs(i - n / 2) : i == j + 1; });
    expect_decomposition(n, [](int i, int j) { return std::pow(1e-5, i + j) / (1 + i - j); });
    expect_decomposition(n, [&](int i, int j) { return std::pow(1e-5, 2 * n - i - j) / (1 + i - j); });
    for (const double rate : {1e-4, 1.0, 300.0}) {
      expect_decomposition(n, [&](int i, int j) { return std::exp(-rate * (i - j) * (i - j)); });
    }
  }
}

}  // namespace
}  // namespace stanchion::linalg
