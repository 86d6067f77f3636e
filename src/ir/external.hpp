// A function of reals that the host supplies, with its adjoint. It stands for a Stan function without a body.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace stanchion::ir {

struct HostFunctions;

// The function has no value at these arguments, so the point is rejected. Any other exception ends the run.
class NoValue : public Error {
 public:
  explicit NoValue(const std::string& reason) : Error(reason), reason(reason) {}

  std::string reason;
};

class External {
 public:
  using Shape = std::vector<int64_t>;  // The last index runs fastest.

  // For one thread at a time. Results must not depend on earlier calls, or draws would depend on the threads.
  class Workspace {
   public:
    virtual ~Workspace() = default;
    // The arguments lie one after another.
    virtual void evaluate(std::span<const double> arguments, std::span<double> result) = 0;
    // The gradient of seed . result at the arguments of the last `evaluate`, for those that are `wanted`. `gradient`
    // is laid out like the arguments, and starts as zeros.
    virtual void pull_back(std::span<const double> seed, std::span<const int32_t> wanted,
                           std::span<double> gradient) = 0;
  };

  virtual ~External() = default;
  // May be called from several threads at once.
  virtual std::unique_ptr<Workspace> workspace() const = 0;

  std::vector<Shape> argument_shapes;
  Shape result_shape;
  double work = 0;  // Scalar operations in one evaluation, roughly.
};

int64_t size_of(const External::Shape& shape);

// The routines (result; arguments) and (gradient; arguments, seed, wanted).
inline std::string value_routine(const std::string& name) { return name + ".value"; }
inline std::string adjoint_routine(const std::string& name) { return name + ".pull_back"; }

// Adds the function and its two routines.
void add_external(HostFunctions& host, const std::string& name, const std::shared_ptr<const External>& external);

}  // namespace stanchion::ir
