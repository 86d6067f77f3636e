// Replaces operator new for the whole test program, to count its calls.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "inference/chain.hpp"
#include "model/model.hpp"
#include "stan/frontend.hpp"

namespace {
std::atomic<size_t> allocations = 0;
}

void* operator new(size_t size, std::align_val_t alignment) {
  ++allocations;
  const auto unit = static_cast<size_t>(alignment);
  if (void* memory = std::aligned_alloc(unit, (size / unit + 1) * unit)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t size) { return operator new(size, std::align_val_t{alignof(std::max_align_t)}); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

namespace stanchion::run {
namespace {

// A row loop with a gather, a recurrence, and a Cholesky factor.
constexpr const char* kProgram = R"(
transformed data {
  int N = 40;
  array[N] real x;
  array[N] int group;
  array[N] int counts;
  vector[N] y;
  for (n in 1:N) {
    x[n] = n / 4.0;
    group[n] = n % 3 + 1;
    counts[n] = n % 5;
    y[n] = sin(n);
  }
}
parameters {
  vector[3] level;
  real<lower=0.1, upper=2> scale;
  real<lower=0, upper=0.9> decay;
}
model {
  level ~ std_normal();
  for (n in 1:N) counts[n] ~ poisson_log(level[group[n]]);
  vector[N] state;
  state[1] = level[1];
  for (n in 2:N) state[n] = decay * state[n - 1] + 0.1 * y[n - 1];
  matrix[N, N] K = gp_exp_quad_cov(x, 1.0, scale);
  for (n in 1:N) K[n, n] += 0.5;
  y ~ multi_normal_cholesky(state, cholesky_decompose(K));
})";

TEST(Sampling, AllocatesOnlyInTheFirstGradientAndWhileFittingTheMetric) {
  const model::Model model(stan::load_program(SourceFile{"test.stan", kProgram}), {}, {});
  const auto gradient = model.gradient({.device = "cpu", .chains = 1});
  const auto evaluator = gradient->evaluator();
  inference::Chain chain(model.unconstrained_size(), {.warmup = 150, .draws = 50}, Random(1, 2));
  size_t in_gradients = 0;
  const auto advance = [&] {
    model::Evaluation evaluation{chain.request().point.data(), chain.request().gradient.data()};
    const size_t before = allocations;
    evaluator->evaluate({&evaluation, 1});
    in_gradients += allocations - before;
    chain.advance(evaluation.rejected ? std::numeric_limits<double>::quiet_NaN() : evaluation.log_density);
  };
  advance();
  in_gradients = 0;
  while (chain.iterations() < 150) advance();
  const size_t after_warmup = allocations;
  while (!chain.done()) advance();
  EXPECT_EQ(in_gradients, 0);
  EXPECT_EQ(allocations - after_warmup, 0);
  EXPECT_EQ(chain.iterations(), 200);
}

}  // namespace
}  // namespace stanchion::run
