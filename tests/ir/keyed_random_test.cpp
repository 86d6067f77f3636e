#include "ir/keyed_random.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

namespace stanchion::ir {
namespace {

// The builder folds constants, so the results are constants too.
TEST(KeyedRandom, IsThePhiloxOfTheHostWithBoxAndMullersNormal) {
  Module module;
  Builder b(module.add_function("f"));
  const uint64_t seed = 0xFEDCBA9876543210;
  const auto [low, high] = split_key(seed);
  Random host(seed, 0x89ABCDEF00000007);
  for (int64_t block = 0; block < 300; ++block) {
    const RandomPlace place{join_key(b, b.real(low), b.real(high)),
                            {b.integer(block), b.integer(0), b.integer(7), b.integer(0x89ABCDEF)}};
    Random words = host;
    EXPECT_EQ(static_cast<uint64_t>(random_bits(b, place)->number), words.bits());
    const double first = host.uniform();
    const double size = std::sqrt(-2 * std::log(first)) * std::sin(host.uniform() * std::numbers::pi / 2);
    EXPECT_EQ(random_uniform(b, place)->real, first);
    EXPECT_NEAR(random_normal(b, place)->real, words.bits() % 2 == 0 ? size : -size, 1e-15 * size);
  }
}

}  // namespace
}  // namespace stanchion::ir
