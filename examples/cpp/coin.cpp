// Estimates the chance of heads from ten tosses.
#include <exception>
#include <iostream>
#include <stanchion/stanchion.hpp>

constexpr const char* kProgram = R"(
data {
  int<lower=0> N;
  array[N] int<lower=0, upper=1> heads;
}
parameters {
  real<lower=0, upper=1> chance;
}
model {
  heads ~ bernoulli(chance);
}
)";

int main() try {
  const auto model = stanchion::Model::from_text(kProgram, {{"N", 10}, {"heads", {1, 0, 0, 1, 0, 0, 0, 1, 0, 0}}});

  stanchion::SampleOptions options;
  options.seed = 1;
  std::cout << model.sample(options).report();
  std::cout << "The most likely chance is " << model.optimize().column("chance")[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
