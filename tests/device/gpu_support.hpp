// Holds a gradient function on a device against the interpreter. STANCHION_TEST_DEVICE names the device; without it,
// that is OpenCL.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/system.hpp"
#include "codegen/gpu/plan.hpp"
#include "device/placement.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"

namespace stanchion::device {

class GpuTest : public testing::Test {
 protected:
  struct Result {
    ir::Status status = ir::Status::Ok;
    double log_density = 0;
    std::vector<double> gradient;
    bool operator==(const Result&) const = default;
  };
  using Points = std::vector<std::vector<double>>;

  void add_reals(std::vector<int64_t> dims) {
    ir::DataArray array{.name = "reals", .dims = std::move(dims)};
    array.reals = uniform(array.size());
    module.add_data(std::move(array));
  }

  void add_ints(int64_t size, const std::function<int32_t(int64_t)>& element) {
    ir::DataArray array{.name = "ints", .type = ir::Type::Int, .dims = {size}};
    for (int64_t k = 0; k < size; ++k) array.ints.push_back(element(k));
    module.add_data(std::move(array));
  }

  // The body sees the point as %p, the gradient as %g and the log density as %lp, and the last two are zero.
  void define(int64_t size, const std::string& body, const std::string& callees = "") {
    point_size = size;
    const std::string n = std::to_string(size);
    ir::parse(callees + "function f { %p = argument real(" + n + ") %g = argument real(" + n +
                  ") number=1 %lp = argument real() number=2 store(%lp, 0.0) %zero = for(" + n +
                  ") parallel { store(%g, %zero, 0.0) }\n" + body + "}",
              module);
    ir::verify(function());
  }

  const ir::Function& function() const { return module.function("f"); }

  // All steps, as text.
  std::string steps(bool require_device = true) const {
    const auto plan = codegen::gpu::schedule(function(), point_size, {4, 2, false, require_device});
    std::string text;
    for (const auto& step : plan.steps) text += plan.describe(step) + "\n";
    for (const ir::Function* kernel : plan.kernel_functions()) ir::verify(*kernel);
    return text;
  }

  std::vector<double> uniform(int64_t size) {
    std::vector<double> values(size);
    for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
    return values;
  }

  Points points(int count) {
    Points result;
    while (std::ssize(result) < count) result.push_back(uniform(point_size));
    return result;
  }

  std::unique_ptr<BatchProgram> compile(int chains, bool require_device = true) const {
    return compile_for_device(function(), point_size,
                              {.device = environment("STANCHION_TEST_DEVICE").value_or("opencl"),
                               .chains = chains,
                               .require_device = require_device});
  }

  std::vector<Result> run(BatchProgram& program, const Points& at) {
    std::vector<Result> results(at.size(), {.gradient = std::vector<double>(point_size)});
    std::vector<BatchItem> items;
    for (size_t k = 0; k < at.size(); ++k) items.push_back({at[k].data(), results[k].gradient.data()});
    program.run(items, surroundings);
    for (size_t k = 0; k < at.size(); ++k) {
      results[k].status = items[k].status;
      results[k].log_density = items[k].log_density;
    }
    return results;
  }

  // Runs twice, as a second run must not see anything of the first.
  std::vector<Result> expect_agreement(BatchProgram& program, Points at) {
    run(program, Points(at.rbegin(), at.rend()));
    const std::vector<Result> results = run(program, at);
    const auto reference = ir::interpret(function());
    for (size_t k = 0; k < at.size(); ++k) {
      Result expected{.gradient = std::vector<double>(point_size)};
      const std::array<void*, 3> arguments{at[k].data(), expected.gradient.data(), &expected.log_density};
      ir::Environment quiet;
      expected.status = reference->instantiate()->run(arguments, quiet);
      EXPECT_EQ(results[k].status, expected.status) << "point " << k;
      if (expected.status != ir::Status::Ok) continue;
      const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-10 * (1 + std::abs(b)); };
      EXPECT_PRED2(near, results[k].log_density, expected.log_density) << "point " << k;
      const auto [ours, theirs] = std::ranges::mismatch(results[k].gradient, expected.gradient, near);
      if (theirs == expected.gradient.end()) continue;
      ADD_FAILURE() << "point " << k << ", coordinate " << theirs - expected.gradient.begin() << ": " << *ours
                    << " against " << *theirs;
    }
    return results;
  }

  void expect_agreement(int chains = 4) { expect_agreement(*compile(chains), points(chains)); }

  ir::Module module;
  ir::Environment surroundings;
  int64_t point_size = 0;
  std::mt19937_64 random{1};
};

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
#define EXPECT_LACKS(text, part) EXPECT_PRED_FORMAT2(testing::IsNotSubstring, part, text)

}  // namespace stanchion::device
