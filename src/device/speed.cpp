#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>

#include "device/devices.hpp"
#include "device/placement.hpp"
#include "ir/text.hpp"

namespace stanchion::device {
namespace {

constexpr int kRows = 1 << 17;
constexpr int kChains = 4;
constexpr int kDepth = 64;

// Each row repeats a chain of kDepth multiply-adds as often as the point says.
std::string multiply_adds() {
  std::string chain;
  for (int k = 0; k < kDepth; ++k) chain += fmt::format("%v{} = fma(%v{}, %a, %a) ", k + 1, k);
  return fmt::format(R"(function f {{
      %p = argument real(2)  %g = argument real(2) number=1  %lp = argument real() number=2
      store(%lp, 0.0)  store(%g, 0, 0.0)  store(%g, 1, 0.0)
      %a = load(%p, 0)  %t = load(%p, 1)  %turns = to_int(%t)
      %starts = data real({0})
      %n = for({0}) parallel {{
        %s = alloc real()  %start = load(%starts, %n)  store(%s, %start)
        %k = for(%turns) {{ %v0 = load(%s)  {1} store(%s, %v{2}) }}
        %end = load(%s)  accumulate(%lp, %end)
      }} }})",
                     kRows, chain, kDepth);
}

}  // namespace

double measure_flops(const std::string& device, Precision precision) {
  ir::Module module;
  // Only a map that reads data is done in float32.
  std::vector<double> starts(kRows);
  std::iota(starts.begin(), starts.end(), 0.0);
  module.add_data({.dims = {kRows}, .reals = std::move(starts)});
  ir::parse(multiply_adds(), module);
  const auto program = compile_for_device(
      module.function("f"), 2, {.device = device, .chains = kChains, .require_device = true, .precision = precision});
  std::array<double, 2> point{0.5, 1};
  std::array<double, 2> gradient{};
  std::array<BatchItem, kChains> items;
  items.fill({point.data(), gradient.data()});
  ir::Environment environment;
  const auto seconds = [&] {
    const auto start = std::chrono::steady_clock::now();
    program->run(items, environment);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  seconds();  // A driver may compile at the first launch.
  // Long enough to hide the launch, and far below a display's watchdog.
  constexpr double kLongEnough = 0.02;
  constexpr double kMostTurns = 1 << 16;
  while (seconds() < kLongEnough && point[1] < kMostTurns) point[1] *= 2;
  return 2.0 * kDepth * kRows * kChains * point[1] / std::min(seconds(), seconds());
}

}  // namespace stanchion::device
