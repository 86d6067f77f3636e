// Draws on OpenCL, or on the device that STANCHION_TEST_DEVICE names.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/error.hpp"
#include "base/system.hpp"
#include "device/explanation.hpp"
#include "model/model.hpp"
#include "stan/frontend.hpp"

namespace stanchion::model {
namespace {

class DeviceDraws : public testing::Test {
 protected:
  struct Row {
    std::vector<double> columns;
    std::string rejection;
  };

  void load(const std::string& program) {
    model = std::make_unique<Model>(stan::load_program(SourceFile{"test.stan", program}), io::Data(), Options());
  }

  std::unique_ptr<Draws> compile(int chains, bool required = true) const {
    return model->draws({.device = environment("STANCHION_TEST_DEVICE").value_or("opencl"),
                         .chains = chains,
                         .require_device = required});
  }

  // Of a program with one parameter.
  std::vector<Row> write(DrawWriter& writer, const std::vector<double>& points) const {
    Random random(1, 3);
    std::vector<Row> rows(points.size(), {std::vector<double>(model->column_names().size())});
    std::vector<Draw> draws;
    for (size_t k = 0; k < points.size(); ++k) draws.push_back({{&points[k], 1}, &random, rows[k].columns});
    writer.write_batch(draws);
    for (size_t k = 0; k < points.size(); ++k) rows[k].rejection = draws[k].rejection;
    return rows;
  }

  static std::string steps(const Draws& draws) {
    std::string text;
    for (const auto& step : draws.explain().steps) text += step.what + "\n";
    return text;
  }

  std::unique_ptr<Model> model;
};

TEST_F(DeviceDraws, EachRowHasItsOwnStreamWhateverTheBatch) {
  constexpr int kRows = 20000;
  load(R"(parameters { real a; }
          transformed parameters { vector[20000] mu; for (n in 1:20000) mu[n] = a + n * 1e-4; }
          generated quantities {
            array[20000] real y = normal_rng(mu, 2);
            vector[20000] g;
            array[20000] int count;
            for (n in 1:20000) { g[n] = gamma_rng(0.7, 2); count[n] = poisson_rng(n % 2 ? 3 : 40); }
          })");
  const auto draws = compile(1);
  EXPECT_EQ(steps(*draws).find("host"), std::string::npos) << steps(*draws);
  const std::vector<double> points{0.5, 0.5, -1, 2, 3};
  const std::vector<Row> rows = write(*draws->writer(), points);
  const std::vector<Row> together = write(*compile(4)->writer(), points);
  for (size_t k = 0; k < points.size(); ++k) EXPECT_TRUE(rows[k].columns == together[k].columns) << k;

  // Each statistic has the mean 0 and about the variance 1 in every row.
  const auto expect_centred = [&](const char* what, const std::function<double(int)>& statistic) {
    double sum = 0;
    for (int n = 0; n < kRows; ++n) sum += statistic(n);
    EXPECT_LT(std::abs(sum) / std::sqrt(kRows), 4) << what;
  };
  const auto column = [&](int draw, int variable, int n) {
    return rows[draw].columns[1 + variable * kRows + n % kRows];
  };
  const auto z = [&](int draw, int n) { return (column(draw, 1, n) - column(draw, 0, n)) / 2; };
  const auto g = [&](int n) { return (2 * column(0, 2, n) - 0.7) / std::sqrt(0.7); };
  const auto count = [&](int n) {
    const double rate = n % 2 == 0 ? 3 : 40;
    return (column(0, 3, n) - rate) / std::sqrt(rate);
  };
  EXPECT_DOUBLE_EQ(column(2, 0, 9), -0.999);
  expect_centred("normal mean", [&](int n) { return z(0, n); });
  expect_centred("normal variance", [&](int n) { return (z(0, n) * z(0, n) - 1) / std::sqrt(2); });
  expect_centred("neighbours", [&](int n) { return z(0, n) * z(0, n + 1); });
  expect_centred("draws", [&](int n) { return z(0, n) * z(1, n); });
  expect_centred("variables", [&](int n) { return z(0, n) * g(n); });
  expect_centred("gamma mean", g);
  expect_centred("gamma variance", [&](int n) { return (g(n) * g(n) - 1) / std::sqrt(2 + 6 / 0.7); });
  expect_centred("poisson mean", count);
  expect_centred("poisson variance", [&](int n) { return (count(n) * count(n) - 1) / 1.5; });
}

TEST_F(DeviceDraws, ARejectionHasItsMessageAndLeavesOtherDrawsAlone) {
  load(R"(parameters { real a; }
          generated quantities {
            array[3000] real y = normal_rng(rep_vector(0, 3000), 1);
            if (y[7] < a) reject("y is ", y[7]);
            real b = y[a < -100 ? 3001 : 1];
          })");
  const auto draws = compile(4);
  const std::vector<Row> accepted = write(*draws->writer(), {-50, -50, -50});
  const std::vector<Row> rows = write(*draws->writer(), {-50, 50, -50});
  std::ostringstream message;
  message << "y is " << accepted[1].columns[7];
  EXPECT_PRED_FORMAT2(testing::IsSubstring, message.str(), rows[1].rejection);
  EXPECT_EQ(rows[1].columns[0], 50);
  EXPECT_TRUE(std::isnan(rows[1].columns[1]));
  for (const int k : {0, 2}) EXPECT_TRUE(rows[k].columns == accepted[k].columns && rows[k].rejection.empty());
  EXPECT_THROW(write(*draws->writer(), {-200}), Error);
}

TEST_F(DeviceDraws, WhatOnlyTheHostCanDoRunsThereWithTheSameStreams) {
  load(R"(parameters { real a; }
          generated quantities {
            array[3, 2, 2, 3, 100] real u;
            for (i in 1:3) for (j in 1:2) for (k in 1:2) for (l in 1:3) for (m in 1:100) u[i, j, k, l, m] = uniform_rng(0, 1);
            real rare = bessel_first_kind(1, a);
            vector[3000] walk;
            walk[1] = a;
            for (n in 2:3000) walk[n] = walk[n - 1] + std_normal_rng();
          })");
  const auto draws = compile(1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "host, in a segment that stays there as it needs", steps(*draws));
  std::vector<double> columns = write(*draws->writer(), {1})[0].columns;
  EXPECT_NEAR(columns[3601], 0.44005058574493355, 1e-15);
  double squares = 0;
  for (size_t n = 3603; n < columns.size(); ++n) squares += std::pow(columns[n] - columns[n - 1], 2);
  EXPECT_NEAR(squares / 2999, 1, 0.1);
  std::ranges::sort(columns.begin() + 1, columns.begin() + 3601);
  EXPECT_EQ(std::adjacent_find(columns.begin() + 1, columns.begin() + 3601), columns.begin() + 3601);
}

TEST_F(DeviceDraws, SmallOrSequentialOnesStayOnTheCpuAndSayWhy) {
  const auto reason = [&](const std::string& program) {
    load(program);
    const auto draws = compile(1, false);
    EXPECT_EQ(draws->device, "cpu");
    EXPECT_TRUE(write(*draws->writer(), {1})[0].columns == write(*model->draw_writer(), {1})[0].columns);
    return draws->reason;
  };
  const std::string start = "parameters { real a; } generated quantities { real x = a; ";
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "too small", reason(start + "x += normal_rng(0, 1); }"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a sequential loop of 100000 turns",
                      reason(start + "for (n in 1:100000) x = sin(exp(x / 2)); }"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "recursive",
                      reason("functions { real f_rng(real x) { return x < 0 ? x : f_rng(x - uniform_rng(0, 1)); } }" +
                             start + "x = f_rng(a); }"));
}

}  // namespace
}  // namespace stanchion::model
