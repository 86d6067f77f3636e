#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"
#include "passes/passes.hpp"

namespace stanchion::passes {
namespace {

constexpr double kX = 0.7;

// Argument 0 is x, and 1 the result.
class Tangents : public testing::Test {
 protected:
  ir::Function& define(const std::string& body) {
    host.scalars["exp"] = [](const double* x) { return std::exp(x[0]); };
    module.host = &host;
    ir::parse("function f { %in = argument real() %out = argument real() number=1 store(%out, 0.0) %x = load(%in)" +
                  body + "}",
              module);
    return *module.functions.at("f");
  }

  // exp(x) x^3, through a loop that overwrites its buffer.
  ir::Function& smooth() {
    return define(R"(
      %bare = host_call(%x) name="exp"
      %e = linearized(%bare, %x, %bare)
      %p = alloc real()
      store(%p, %e)
      %i = for(3) { %old = load(%p) %new = mul(%old, %x) store(%p, %new) }
      %y = load(%p)
      accumulate(%out, %y))");
  }

  // Every direction is 1.
  static double result(const ir::Function& function, int argument) {
    ir::verify(function);
    std::array<double, 8> values{};
    values.fill(1);
    values[0] = kX;
    std::vector<void*> arguments;
    for (double& value : values) arguments.push_back(&value);
    ir::Environment environment;
    EXPECT_EQ(ir::interpret(function)->instantiate()->run(arguments, environment), ir::Status::Ok);
    return values[argument];
  }

  const double third = std::exp(kX) * (((kX + 9) * kX + 18) * kX + 6);
  ir::HostFunctions host;
  ir::Module module;
};

TEST_F(Tangents, ApplyToTheirOwnOutput) {
  ir::Function& f = smooth();
  add_tangent(f, {{{0, 2}}, {{1, 3}}});
  add_tangent(f, {{{0, 4}}, {{3, 5}}});
  add_tangent(f, {{{0, 6}}, {{5, 7}}});
  EXPECT_NEAR(result(f, 1), std::exp(kX) * kX * kX * kX, 1e-14);
  EXPECT_NEAR(result(f, 7), third, 1e-13);
}

TEST_F(Tangents, FollowReverseMode) {
  ir::Function& f = smooth();
  differentiate(f, {{{0, 2}}, 1, true});
  add_tangent(f, {{{0, 3}}, {{2, 4}}});
  add_tangent(f, {{{0, 5}}, {{4, 6}}});
  EXPECT_NEAR(result(f, 6), third, 1e-13);
}

TEST_F(Tangents, PrecedeReverseMode) {
  ir::Function& f = smooth();
  add_tangent(f, {{{0, 2}}, {{1, 3}}});
  add_tangent(f, {{{0, 4}}, {{3, 5}}});
  differentiate(f, {{{0, 6}}, 5});
  EXPECT_NEAR(result(f, 6), third, 1e-13);
}

TEST_F(Tangents, RefuseAPartialThatHasNoDerivative) {
  ir::Function& f = define(R"(
    %twice = mul(%x, 2.0)
    %slope = host_call(%twice) name="exp"
    %half = mul(%slope, 0.5)
    %y = linearized(%half, %x, %slope)
    accumulate(%out, %y))");
  add_tangent(f, {{{0, 2}}, {{1, 3}}});
  EXPECT_NEAR(result(f, 3), std::exp(2 * kX), 1e-14);
  EXPECT_THROW(add_tangent(f, {{{0, 4}}, {{3, 5}}}), Limitation);
}

}  // namespace
}  // namespace stanchion::passes
