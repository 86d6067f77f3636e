// Trajectories on OpenCL, or on the device that STANCHION_TEST_DEVICE names, against those of the host.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/system.hpp"
#include "inference/nuts.hpp"
#include "model/model.hpp"
#include "stan/frontend.hpp"

namespace stanchion::run {
namespace {

constexpr const char* kProgram = R"(
parameters { real v; vector[700] x; }
model {
  v ~ normal(0, 0.5);
  for (n in 1:700) x[n] ~ student_t(8, v, 1 + n % 3);
  if (x[1] > 1.5) reject("x[1] is ", x[1]);
  target += x[x[2] > 1000 ? 701 : 1] * 1e-3;
})";
constexpr size_t kSize = 701;
constexpr int kDepth = 7;

// Gives the device the momenta that the host's sampler draws, from the same stream.
class WithHostMomenta : public device::PhaseSpace {
 public:
  WithHostMomenta(device::PhaseSpace& real, Random& random) : real(real), random_(random) {}

  void write(int vector, std::span<const double> values) override { real.write(vector, values); }
  void read(int vector, std::span<double> values) override { real.read(vector, values); }
  double draw_momentum(int vector, uint64_t /*key*/, double deviation) override {
    random_ = before_key;
    std::vector<double> momentum(kSize);
    for (double& x : momentum) x = deviation * random_.normal();
    write(vector, momentum);
    return 0.5 * inference::dot(momentum.data(), momentum.data(), kSize);
  }

  device::PhaseSpace& real;
  Random before_key{0, 0};

 private:
  Random& random_;
};

struct Walker {
  Walker(int chain, device::PhaseSpace* real)
      : random(1, chain),
        space(real ? std::make_unique<WithHostMomenta>(*real, random) : nullptr),
        nuts(kSize, kDepth, space.get()) {}

  // Every fifth trajectory is static, and the steps differ so that the trees do.
  void begin() {
    const double step = 0.03 * static_cast<double>(1 + ends.size() % 7);
    if (space) space->before_key = random;
    ends.size() % 5 == 4 ? nuts.begin_static_transition(step, 5, random) : nuts.begin_transition(step, kDepth, random);
  }

  Random random;
  std::unique_ptr<WithHostMomenta> space;
  inference::Nuts nuts;
  std::vector<std::vector<double>> ends;  // The statistics and the point.
  std::vector<double> rejected;           // x[1] at those points.
};

class DeviceLeapfrog : public testing::Test {
 protected:
  std::unique_ptr<model::Gradient> compile(int chains) const {
    return model_.gradient({.device = environment("STANCHION_TEST_DEVICE").value_or("opencl"),
                            .chains = chains,
                            .kept_vectors = inference::Nuts::vector_count(kDepth)});
  }

  // Chain k makes 12 + k transitions, so the batch shrinks.
  static std::vector<std::unique_ptr<Walker>> walk(model::Evaluator& evaluator, int chains, bool on_device) {
    std::vector<std::unique_ptr<Walker>> walkers;
    for (int chain = 0; chain < chains; ++chain) {
      Walker& walker =
          *walkers.emplace_back(std::make_unique<Walker>(chain, on_device ? evaluator.phase_space(chain) : nullptr));
      const inference::Request request = walker.nuts.request();
      for (double& x : request.point) x = walker.random.uniform();
      model::Evaluation first{request.point.data(), request.gradient.data()};
      evaluator.evaluate({&first, 1});
      walker.nuts.start(first.log_density);
      inference::Metric metric;
      for (size_t i = 0; i < kSize; ++i)
        metric.scale.push_back(i == 0 ? 0.1 : 1 + 0.5 * static_cast<double>(i % 3 + chain % 2));
      walker.nuts.set_metric(metric);
      walker.begin();
    }
    for (;;) {
      std::vector<Walker*> active;
      std::vector<model::Evaluation> batch;
      for (size_t k = 0; k < walkers.size(); ++k) {
        if (walkers[k]->ends.size() == 12 + k) continue;
        Walker& walker = *active.emplace_back(walkers[k].get());
        const inference::Request request = walker.nuts.request();
        if (on_device) walker.space->real.step = request.space->step;
        batch.push_back({.point = request.point.data(),
                         .gradient = request.gradient.data(),
                         .space = on_device ? &walker.space->real : nullptr});
      }
      if (active.empty()) return walkers;
      evaluator.evaluate(batch);
      for (size_t k = 0; k < active.size(); ++k) advance(*active[k], batch[k]);
    }
  }

 private:
  static void advance(Walker& walker, const model::Evaluation& evaluation) {
    if (walker.space) walker.space->outcome = walker.space->real.outcome;
    if (evaluation.rejected) walker.rejected.push_back(walker.nuts.fetch_requested_point()[1]);
    const double log_density = evaluation.rejected ? -std::numeric_limits<double>::infinity() : evaluation.log_density;
    if (!walker.nuts.continue_transition(log_density, walker.random)) return;
    const inference::Transition& last = walker.nuts.last();
    std::vector<double>& end = walker.ends.emplace_back(
        std::vector<double>{1.0 * last.leapfrogs, last.energy, last.accept_stat, last.gradient[0]});
    end.insert(end.end(), last.point.begin(), last.point.end());
    walker.begin();
  }

  model::Model model_{stan::load_program(SourceFile{"test.stan", kProgram}), {}, {}};
};

TEST_F(DeviceLeapfrog, BuildsTheTreesOfTheHostWhateverTheBatch) {
  const auto gradient = compile(5);
  ASSERT_TRUE(gradient->keeps_vectors);
  const auto evaluator = gradient->evaluator();
  const auto host = walk(*evaluator, 5, false);
  const auto device = walk(*evaluator, 5, true);
  size_t rejections = 0;
  for (size_t chain = 0; chain < host.size(); ++chain) {
    for (size_t k = 0; k < host[chain]->ends.size(); ++k) {
      for (size_t i = 0; i < host[chain]->ends[k].size(); ++i) {
        ASSERT_NEAR(device[chain]->ends[k][i], host[chain]->ends[k][i], 1e-6) << chain << " " << k << " " << i;
      }
    }
    ASSERT_EQ(device[chain]->rejected.size(), host[chain]->rejected.size());
    for (const double x : device[chain]->rejected) EXPECT_GT(x, 1.5);
    rejections += device[chain]->rejected.size();
  }
  EXPECT_GT(rejections, 0);
  const auto single = compile(1);
  EXPECT_TRUE(walk(*single->evaluator(), 1, true)[0]->ends == device[0]->ends);
}

TEST_F(DeviceLeapfrog, DrawsNormalMomentaAndExplainsAFatalStep) {
  const auto gradient = compile(1);
  const auto evaluator = gradient->evaluator();
  device::PhaseSpace& space = *evaluator->phase_space(0);
  std::vector<double> values(kSize);
  const double energy = space.draw_momentum(1, 99, 2);
  space.read(1, values);
  EXPECT_NEAR(energy, 0.5 * inference::dot(values.data(), values.data(), kSize), 1e-10);
  EXPECT_NEAR(energy / kSize, 2, 0.4);
  EXPECT_NE(space.draw_momentum(1, 100, 2), energy);
  EXPECT_EQ(space.draw_momentum(1, 99, 2), energy);

  values.assign(kSize, 0);
  values[2] = 2000;
  space.write(0, values);
  space.step = {.from = {0, 1, 2}, .to = {3, 4, 5}, .scale = 6};
  model::Evaluation step{.space = &space};
  EXPECT_THROW(evaluator->evaluate({&step, 1}), Error);
}

}  // namespace
}  // namespace stanchion::run
