// Products of the log density's Hessian with vectors, by forward mode over the gradient.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ir/runtime.hpp"

namespace stanchion::model {

class Curvature {
 public:
  // `lowered` is SpecializedProgram::log_density(), of a higher order. Throws Limitation.
  Curvature(const ir::Module& lowered, size_t point_size, bool optimized);

  // For one thread at a time. It must not outlive its Curvature.
  class Multiplier {
   public:
    explicit Multiplier(const Curvature& curvature);
    // False if the program fails at the point; the gradient then tells why. Prints nothing.
    bool multiply(std::span<const double> point, std::span<const double> direction, std::span<double> product);

   private:
    std::unique_ptr<ir::Instance> instance_;
    std::vector<std::vector<double>> arguments_;
    ir::Environment environment_;
  };

 private:
  size_t point_size_;
  std::unique_ptr<ir::Module> module_;
  std::unique_ptr<ir::Executable> executable_;
};

}  // namespace stanchion::model
