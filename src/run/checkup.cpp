#include "run/checkup.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "model/mixed.hpp"
#include "stan/frontend.hpp"

namespace stanchion::run {
namespace {

constexpr int kRows = 2000;
constexpr int kChains = 4;
constexpr double kTolerance = 1e-10;
constexpr double kMixedTolerance = 1e-5;
constexpr double kWorthwhileGain = 8;
constexpr char kProgram[] = R"(
  data { int N; vector[N] x; array[N] int<lower=0, upper=1> y; }
  parameters { real a; real b; }
  model { y ~ bernoulli_logit(a + b * x); })";

double x_at(int n) { return std::sin(n); }
int y_at(int n) { return n % 3 == 0 ? 1 : 0; }

io::Data make_data() {
  io::Data data{
      {"N", {.ints = {kRows}, .is_int = true}}, {"x", {.dims = {kRows}}}, {"y", {.dims = {kRows}, .is_int = true}}};
  for (int n = 0; n < kRows; ++n) {
    data["x"].reals.push_back(x_at(n));
    data["y"].ints.push_back(y_at(n));
  }
  return data;
}

// The log density, and then its gradient.
std::array<double, 3> closed_form(double a, double b) {
  std::array<double, 3> sums{};
  for (int n = 0; n < kRows; ++n) {
    const double eta = a + b * x_at(n);
    const double residual = y_at(n) - 1 / (1 + std::exp(-eta));
    sums[0] += y_at(n) * eta - std::log1p(std::exp(eta));
    sums[1] += residual;
    sums[2] += residual * x_at(n);
  }
  return sums;
}

double gradient_error(const std::string& id, device::Precision precision) {
  const model::Model model(stan::load_program(SourceFile{"checkup.stan", kProgram}), make_data(), {});
  const auto gradient =
      model.gradient({.device = id, .chains = kChains, .require_device = true, .precision = precision});
  std::array<std::array<double, 2>, kChains> points{}, gradients{};
  std::array<model::Evaluation, kChains> batch;
  for (int chain = 0; chain < kChains; ++chain) {
    points[chain] = {0.1 * chain, 1 + 0.5 * chain};
    batch[chain] = {points[chain].data(), gradients[chain].data()};
  }
  // The CPU must not cover for the device.
  const model::MixedGradient* mixed = model::as_mixed(gradient.get());
  (mixed ? mixed->unchecked() : *gradient).evaluator()->evaluate(batch);
  double worst = 0;
  for (int chain = 0; chain < kChains; ++chain) {
    const std::array expected = closed_form(points[chain][0], points[chain][1]);
    const std::array found{batch[chain].log_density, gradients[chain][0], gradients[chain][1]};
    for (size_t k = 0; k < found.size(); ++k) {
      const bool has_value = !batch[chain].rejected && std::isfinite(found[k]);
      worst = std::max(worst, has_value ? std::abs(found[k] / expected[k] - 1) : 1);
    }
  }
  return worst;
}

void measure(const device::DeviceInfo& info, Checkup& result) {
  if (info.float64) result.flops = device::measure_flops(info.id, device::Precision::kFloat64);
  if (info.gpu || !info.float64) result.float32_flops = device::measure_flops(info.id, device::Precision::kMixed);
}

device::Fault advise(const device::DeviceInfo& info, const Checkup& result) {
  double gain = info.float32_gain;
  if (gain == 0 && result.flops && result.float32_flops) gain = *result.float32_flops / *result.flops;
  if (gain < kWorthwhileGain) return {};
  return {"slow_float64", fmt::format("{} is {:.0f} times slower in float64 than in float32", info.id, gain),
          "For a model with many rows, try --precision mixed."};
}

}  // namespace

Checkup check_device(const device::DeviceInfo& info) {
  Checkup result;
  try {
    const double error = result.gradient_error.emplace(
        gradient_error(info.id, info.float64 ? device::Precision::kFloat64 : device::Precision::kMixed));
    if (error > (info.float64 ? kTolerance : kMixedTolerance)) {
      result.fault = {"wrong_gradient", fmt::format("its gradient has a relative error of {:.1e}", error),
                      "Do not use this device. Update its driver, and report this output if that does not help."};
    } else if (info.id != "cpu") {
      measure(info, result);
    }
  } catch (const Error& error) {
    result.fault = {"device_failed", device::cause_of(error),
                    "Check whether another program holds the device or its memory. Otherwise reinstall the driver."};
  }
  result.advice = advise(info, result);
  return result;
}

}  // namespace stanchion::run
