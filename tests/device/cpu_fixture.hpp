// Runs text IR compiled and interpreted, and compares what they write.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "../scratch_folder.hpp"
#include "device/cpu_program.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"

namespace stanchion::device {

class CpuTest : public testing::Test {
 protected:
  static constexpr int kOutputs = 8192;

  CpuTest() {
    setenv("STANCHION_CACHE_DIR", cache.path.c_str(), 1);
    ir::add_core_routines(host);
    host.scalars["hypot"] = [](const double* x) { return std::hypot(x[0], x[1]); };
  }
  ~CpuTest() override { unsetenv("STANCHION_CPU"); }

  // The function sees %x (n reals in (-1, 1)), %m (n by 5 reals), %g (n ints below 5), %h (n ints below 300),
  // %sorted (n rising ints below 300), %n (n, unknown to the compiler) and %out (reals). "N" stands for n.
  const ir::Function& define(const std::string& body, int n, const std::string& others = "") {
    module = std::make_unique<ir::Module>();
    module->host = &host;
    Random random(n, 0);
    ir::DataArray g{"g", ir::Type::Int, {n}}, h{"h", ir::Type::Int, {n}}, sorted{"sorted", ir::Type::Int, {n}};
    ir::DataArray m{"m", ir::Type::Real, {n, 5}};
    x.assign(n + ir::kPadding, NAN);
    for (int i = 0; i < n; ++i) {
      x[i] = 2 * random.uniform() - 1;
      g.ints.push_back(random.bits() % 5);
      h.ints.push_back(random.bits() % 300);
      sorted.ints.push_back(i / 21 % 300);
      for (int k = 0; k < 5; ++k) m.reals.push_back(random.normal());
    }
    count[0] = n;
    for (const ir::DataArray& array : {g, h, sorted, m}) module->add_data(array);
    std::string text = others + R"( function f {
        %x = argument real(N)  %out = argument real(8192) number=1  %count = argument int() number=2
        %g = data int(N)  %h = data int(N) number=1  %sorted = data int(N) number=2  %m = data real(N, 5) number=3
        %n = load(%count) )" +
                       body + "}";
    for (size_t at; (at = text.find('N')) != std::string::npos;) text.replace(at, 1, std::to_string(n));
    ir::parse(text, *module);
    for (const auto& [name, function] : module->functions) ir::verify(*function);
    return module->function("f");
  }

  struct Result {
    ir::Status status;
    std::vector<double> out = std::vector<double>(kOutputs + ir::kPadding, 0.25);
    std::string printed;
  };

  Result run(ir::Instance& instance) {
    Result result;
    Random random(1, 2);
    ir::Environment environment{&random, [&](std::string_view line) { result.printed += std::string(line) + ";"; }};
    void* arguments[] = {x.data(), result.out.data(), count};
    result.status = instance.run(arguments, environment);
    return result;
  }

  // Runs twice, as the second run finds the first one's memory.
  ir::Status compare(const ir::Function& function, const CpuOptions& options = {}) {
    const Result expected = run(*ir::interpret(function)->instantiate());
    const auto program = compile_for_cpu(function, options);
    const auto instance = program->instantiate();
    for (int repeat = 0; repeat < 2; ++repeat) {
      const Result actual = run(*instance);
      EXPECT_EQ(actual.status, expected.status);
      EXPECT_EQ(actual.printed, expected.printed);
      for (size_t k = 0; k < expected.out.size() && expected.status == ir::Status::Ok; ++k) {
        const double a = actual.out[k], b = expected.out[k];
        if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= 1e-11 * (1 + std::abs(b))) continue;
        ADD_FAILURE() << "out[" << k << "] is " << a << ", not " << b << "\n" << ir::to_string(function);
        return expected.status;
      }
    }
    return expected.status;
  }

  ScratchFolder cache;
  ir::HostFunctions host;
  std::unique_ptr<ir::Module> module;
  std::vector<double> x;
  int32_t count[1 + ir::kPadding] = {};
};

}  // namespace stanchion::device
