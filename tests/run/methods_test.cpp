// The run layer as an interface uses it, with no files.
#include "run/methods.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <mutex>

#include "run/sample.hpp"

namespace stanchion::run {
namespace {

using Kind = TableInfo::Kind;
using Rows = std::vector<std::vector<double>>;

struct Kept {
  TableInfo info;
  Rows rows;
  inference::Metric metric;
  double step_size = 0;
  bool finished = false;
};

class KeptTable : public Table {
 public:
  explicit KeptTable(Kept& kept) : kept_(kept) {}
  void row(std::span<const double> values) override { kept_.rows.emplace_back(values.begin(), values.end()); }
  void end_warmup(double step_size, const inference::Metric& metric) override {
    kept_.step_size = step_size;
    kept_.metric = metric;
  }
  void finish(const Ending& /*ending*/) override { kept_.finished = true; }

 private:
  Kept& kept_;
};

class Memory : public Output {
 public:
  std::unique_ptr<Table> open(const TableInfo& info) override {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<KeptTable>(tables_[{info.kind, info.id}] = {info});
  }
  const Kept& at(Kind kind, int id = 1) const { return tables_.at({kind, id}); }
  size_t size() const { return tables_.size(); }

 private:
  std::mutex mutex_;
  std::map<std::pair<Kind, int>, Kept> tables_;
};

class Canceller : public Observer {
 public:
  explicit Canceller(int64_t steps) : left_(steps) {}
  void advance(int /*id*/, int64_t /*steps*/, int64_t /*divergences*/) override { --left_; }
  bool cancelled() const override { return left_ <= 0; }

 private:
  int64_t left_;
};

class RunLayer : public testing::Test {
 protected:
  Observer quiet;
  Memory memory;
  LoadedModel model{{.program = "ridge.stan",
                     .text = "data { real width; } parameters { vector[3] x; }"
                             "model { x ~ normal(0, 3); x[1] + 2 * x[2] ~ normal(1, width); }"},
                    1,
                    quiet,
                    io::Data{{"width", {.reals = {0.1}}}}};

  static SampleOptions short_chains(int chains) {
    SampleOptions options;
    options.chains = chains;
    options.chain = {.warmup = 150, .draws = 20};
    options.placement.device = "cpu";
    return options;
  }
};

TEST_F(RunLayer, ASubsetOfChainsHasTheSameDraws) {
  SampleOptions options = short_chains(3);
  options.first_id = 0;
  options.thin = 7;
  options.save_warmup = true;
  for (const double x : {0.0, 1.0, 2.0})
    options.initial_values.push_back({.data = io::Data{{"x", {{3}, {}, {x, x, x}}}}});
  sample(model, options, memory, quiet);
  Memory subset;
  options.only = {2};
  sample(model, options, subset, quiet);
  const Kept& last = subset.at(Kind::kChain, 2);
  EXPECT_EQ(subset.size(), 1);
  EXPECT_EQ(last.rows, memory.at(Kind::kChain, 2).rows);
  EXPECT_EQ(last.info.warmup_rows, 22);
  EXPECT_EQ(last.info.rows, std::ssize(last.rows));
}

TEST_F(RunLayer, DiagnosticsAccountForTheEnergy) {
  using Shape = inference::AdaptationOptions::Shape;
  for (const Shape shape : {Shape::kDiagonal, Shape::kAuto, Shape::kDense}) {
    SampleOptions options = short_chains(1);
    options.save_diagnostics = true;
    options.chain.adaptation.shape = shape;
    sample(model, options, memory, quiet);
    const inference::Matrix inverse = memory.at(Kind::kChain).metric.inverse();
    const Rows& rows = memory.at(Kind::kDiagnostics).rows;
    ASSERT_EQ(rows.size(), 20);
    for (const std::vector<double>& row : rows) {
      double kinetic = 0;
      for (size_t k = 0; k < 9; ++k) kinetic += row[10 + k / 3] * inverse(k / 3, k % 3) * row[10 + k % 3] / 2;
      EXPECT_NEAR(kinetic - row[0], row[6], 1e-9);
      EXPECT_NEAR(row[15], row[9] / 9, 1e-14);
    }
  }
}

TEST_F(RunLayer, JitterSpreadsTheStepSize) {
  SampleOptions options = short_chains(1);
  options.chain.step_size_jitter = 0.5;
  sample(model, options, memory, quiet);
  const Kept& chain = memory.at(Kind::kChain);
  double furthest = 0;
  for (const auto& row : chain.rows) furthest = std::max(furthest, std::abs(row[2] / chain.step_size - 1));
  EXPECT_GT(furthest, 0.25);
  EXPECT_LE(furthest, 0.5);
}

TEST_F(RunLayer, ACancelledChainKeepsItsRows) {
  Canceller canceller(155);
  EXPECT_THROW(sample(model, short_chains(1), memory, canceller), Interrupted);
  EXPECT_EQ(memory.at(Kind::kChain).rows.size(), 5);
  EXPECT_FALSE(memory.at(Kind::kChain).finished);
}

TEST_F(RunLayer, PathsWithoutDensitiesAreJoined) {
  PathfinderOptions options;
  options.first_id = 5;
  options.paths = 2;
  options.path_draws = 3;
  options.calculate_lp = false;
  options.save_paths = true;
  pathfinder(model, options, memory, quiet);
  const Rows& all = memory.at(Kind::kPathfinder, 5).rows;
  ASSERT_EQ(all.size(), 6);
  EXPECT_TRUE(std::isnan(all[4][1]));
  EXPECT_EQ(all[4][2], 6);
  EXPECT_EQ(all[4].back(), memory.at(Kind::kPath, 6).rows[1].back());
}

TEST_F(RunLayer, BadOptionsLeaveTheOutputAlone) {
  SampleOptions options = short_chains(2);
  options.only = {3};
  EXPECT_THROW(sample(model, options, memory, quiet), Error);
  LaplaceOptions none;
  none.draws = 0;
  EXPECT_THROW(laplace(model, none, memory, quiet), Error);
  EXPECT_EQ(memory.size(), 0);
}

}  // namespace
}  // namespace stanchion::run
