// What the default warm-up does about several modes and bad starts.
#include <gtest/gtest.h>

#include <cmath>

#include "densities.hpp"

namespace stanchion::inference {
namespace {

// A standard normal, and one of the given width and relative mass that lies `distance` along the first coordinate.
Posterior two_modes(double distance, double width, double log_mass) {
  return [=](Request at) {
    const auto offset = [&](size_t i) { return (at.point[i] - (i == 0 ? distance : 0)) / width; };
    double near = 0, far = log_mass;
    for (size_t i = 0; i < at.point.size(); ++i) {
      near -= 0.5 * square(at.point[i]);
      far -= 0.5 * square(offset(i)) + std::log(width);
    }
    const double share = 1 / (1 + std::exp(near - far));
    for (size_t i = 0; i < at.point.size(); ++i)
      at.gradient[i] = -(1 - share) * at.point[i] - share * offset(i) / width;
    return std::max(near, far) + std::log1p(std::exp(-std::abs(near - far)));
  };
}

int chains_beyond(double place, size_t size, const Posterior& density, const AdaptationOptions& adaptation = {}) {
  int count = 0;
  for (uint64_t chain = 1; chain <= 20; ++chain)
    count += sample(size, density, {.draws = 1, .adaptation = adaptation}, {1, chain}).coordinates[0][0] > place;
  return count;
}

TEST(Modes, MostChainsLeaveAModeOfNoWeight) {
  const Posterior density = two_modes(13, 1, 30);
  EXPECT_GT(chains_beyond(8, 4, density), 16);
  EXPECT_LT(chains_beyond(8, 4, density, {.method = Method::kStan}), 10);
}

TEST(Modes, ASecondStartEscapesAModeBehindAHighBarrier) {
  const Posterior wells = [](Request at) {
    const double x = at.point[0], offset = x - std::copysign(1.0, x);
    at.gradient[0] = -1000 * offset;
    return -500 * square(offset) + (x > 0 ? 30 : 0);
  };
  // One start would put half of the chains on each side.
  EXPECT_GT(chains_beyond(0, 1, wells), 13);
}

// R-hat can only show a second mode if some chains stay in each.
TEST(Modes, ChainsKeepToAModeOfEqualWeight) {
  EXPECT_EQ(chains_beyond(6, 4, two_modes(12, 1, 0)), 0);
  EXPECT_EQ(chains_beyond(5, 8, two_modes(6, 0.2, 0)), 0);
}

TEST(Modes, AChainThatStallsStartsAgain) {
  // Left of the origin, the gradient knows nothing of the ripples that the density has.
  const Posterior rough = [](Request at) {
    const double x = at.point[0], y = at.point[1];
    at.gradient[0] = x < 0 ? -(x + 1) : 5 - x;
    at.gradient[1] = -y;
    return -0.5 * y * y + (x < 0 ? -0.5 * square(x + 1) + 3 * std::sin(1e5 * x) : -0.5 * square(x - 5));
  };
  int started_there = 0, ended_there = 0;
  for (uint64_t chain = 1; chain <= 20; ++chain) {
    started_there += sample(2, rough, {.warmup = 70, .draws = 1, .max_depth = 4}, {1, chain}).coordinates[0][0] < 0;
    ended_there += sample(2, rough, {.draws = 1, .max_depth = 4}, {1, chain}).coordinates[0][0] < 0;
  }
  EXPECT_LT(ended_there, started_there);
}

}  // namespace
}  // namespace stanchion::inference
