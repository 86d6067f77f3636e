#include "inference/diagnostics.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace stanchion::inference {
namespace {

// Autoregressive chains of uniform noise, each `shift` above the last, and counted in whole `step`s if there is one.
struct Series {
  size_t chains;
  size_t length;
  double phi;
  double shift;
  double step;

  std::vector<double> draws() const {
    std::minstd_rand engine(1);
    std::vector<double> values;
    for (size_t chain = 0; chain < chains; ++chain) {
      double x = 0;
      for (size_t i = 0; i < length; ++i) {
        x = phi * x + (static_cast<double>(engine()) / std::minstd_rand::modulus - 0.5);
        const double value = x + shift * static_cast<double>(chain);
        values.push_back(step > 0 ? std::floor(value / step) : value);
      }
    }
    return values;
  }
};

TEST(Diagnostics, AgreeWithArviZ) {
  // From ArviZ 0.23.4 and NumPy: independent, sticky, antithetic, unmixed, odd, tied and short chains.
  const std::vector<std::pair<Series, Summary>> cases = {
      {{4, 1000, 0, 0, 0},
       {0.005777502431,
        0.2898412035,
        0.00442773927,
        {-0.4535275213, 0.01265941631, 0.4491128906},
        4188.107288,
        4097.561803,
        1.000651294}},
      {{4, 1000, 0.9, 0, 0},
       {0.06131410271,
        0.646479157,
        0.04432045871,
        {-0.9751817656, 0.05678568619, 1.150992716},
        213.6328741,
        439.6378057,
        1.032722647}},
      {{4, 1000, -0.6, 0, 0},
       {0.003559846688,
        0.3684094276,
        0.00306920056,
        {-0.5988388828, 0.002894554332, 0.6010934283},
        14408.23997,
        3545.924299,
        1.000068963}},
      {{4, 2000, 0.5, 0.3, 0},
       {0.4550757244,
        0.4704030995,
        0.1692513492,
        {-0.3301783294, 0.4541877404, 1.232350029},
        7.84845022,
        37.09016976,
        1.449794079}},
      {{3, 201, 0.3, 0, 0},
       {-0.00827504106,
        0.3048122209,
        0.01663373733,
        {-0.487437585, -0.0161053891, 0.4921839585},
        317.1502975,
        433.2879801,
        0.9985760049}},
      {{4, 500, 0.5, 0, 0.25}, {-0.501, 1.369648484, 0.05092400463, {-3, 0, 2}, 711.1757957, 1018.470233, 1.002162728}},
      {{2, 10, 0.2, 0, 0},
       {0.07622898716,
        0.3396202797,
        0.1027609874,
        {-0.5007267987, 0.06049584169, 0.5475085099},
        11.07540801,
        26.02059991,
        1.113638366}},
  };
  for (const auto& [series, expected] : cases) {
    SCOPED_TRACE(testing::Message() << "phi " << series.phi << ", length " << series.length);
    const Summary summary = Summarizer(series.chains, series.length).summarize(series.draws());
    for (const auto field :
         {&Summary::mean, &Summary::sd, &Summary::mcse, &Summary::ess_bulk, &Summary::ess_tail, &Summary::rhat}) {
      EXPECT_NEAR(summary.*field / expected.*field, 1, 1e-8) << expected.*field;
    }
    for (size_t i = 0; i < 3; ++i) EXPECT_NEAR(summary.quantiles[i], expected.quantiles[i], 1e-8);
  }
}

TEST(Diagnostics, LeaveUnknownWhatTheDrawsCannotTell) {
  Summarizer summarizer(2, 5);
  std::vector<double> draws(10, 0.1);
  const Summary constant = summarizer.summarize(draws);
  EXPECT_EQ(constant.mean, 0.1);
  EXPECT_EQ(constant.sd, 0);
  EXPECT_TRUE(std::isnan(constant.rhat) && std::isnan(constant.ess_bulk));

  draws[3] = std::numeric_limits<double>::infinity();
  EXPECT_EQ(summarizer.summarize(draws).quantiles[1], 0.1);
  EXPECT_TRUE(std::isnan(summarizer.summarize(draws).sd));
  draws[3] = Summary::kUnknown;
  EXPECT_TRUE(std::isnan(summarizer.summarize(draws).quantiles[1]));

  const Summary single = Summarizer(2, 1).summarize(std::vector<double>{1, 3});
  EXPECT_EQ(single.quantiles[1], 2);
  EXPECT_TRUE(std::isnan(single.ess_bulk));
}

TEST(Diagnostics, ChainsStuckApartAreUnmixed) {
  EXPECT_GT(Summarizer(2, 4).summarize(std::vector<double>{1, 1, 1, 1, 2, 2, 2, 2}).rhat, 100);
}

}  // namespace
}  // namespace stanchion::inference
