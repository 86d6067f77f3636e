#include "base/random.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace stanchion {
namespace {

// The known answer for a zero key and counter that comes with Philox4x32-10: 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
TEST(Random, IsPhilox) {
  Random random(0, 0);
  EXPECT_EQ(random.bits(), 0xe169c58d6627e8d5U);
  EXPECT_EQ(random.bits(), 0x9b00dbd8bc57ac4cU);
}

TEST(Random, CopiesRepeatAndStreamsDiffer) {
  Random random(7, 1);
  random.bits();
  Random copy = random;
  for (int i = 0; i < 5; ++i) EXPECT_EQ(random.normal(), copy.normal());
  EXPECT_NE(Random(7, 1).bits(), Random(7, 2).bits());
  EXPECT_NE(Random(7, 1).bits(), Random(8, 1).bits());
  EXPECT_NE(Random(7, 1).bits(), Random(7 + (uint64_t{1} << 32), 1).bits());
}

TEST(Random, NormalsHaveTheRightDistributionIntoTheTails) {
  constexpr int kDraws = 4'000'000;
  constexpr int kBins = 200;
  constexpr double kFar = 4;
  Random random(1, 0);
  std::vector<double> counts(kBins);
  double far = 0;
  for (int i = 0; i < kDraws; ++i) {
    const double x = random.normal();
    ++counts[static_cast<size_t>(kBins * 0.5 * std::erfc(-x / std::sqrt(2.0)))];
    far += std::abs(x) > kFar;
  }
  const double expected = double{kDraws} / kBins;
  double chi_square = 0;
  for (const double count : counts) chi_square += (count - expected) * (count - expected) / expected;
  EXPECT_NEAR(chi_square, kBins - 1, 4 * std::sqrt(2.0 * kBins));
  const double expected_far = kDraws * std::erfc(kFar / std::sqrt(2.0));
  EXPECT_NEAR(far, expected_far, 4 * std::sqrt(expected_far));
}

}  // namespace
}  // namespace stanchion
