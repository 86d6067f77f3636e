#include "model/curvature.hpp"

#include <algorithm>

#include "device/cpu_program.hpp"
#include "model/gradient.hpp"
#include "stan/lower/specialized_program.hpp"

namespace stanchion::model {
namespace {

enum Argument : uint8_t { kPoint, kGradient, kTarget, kDirection, kProduct, kArgumentCount };

}  // namespace

Curvature::Curvature(const ir::Module& lowered, size_t point_size, bool optimized)
    : point_size_(point_size),
      module_(optimize(lowered, passes::Derivative{{{kPoint, kGradient}}, kTarget}, true, optimized,
                       passes::Tangent{{{kPoint, kDirection}}, {{kGradient, kProduct}}})),
      executable_(device::compile_for_cpu(module_->function(stan::lower::kEntry), {})) {}

Curvature::Multiplier::Multiplier(const Curvature& curvature)
    : instance_(curvature.executable_->instantiate()), arguments_(kArgumentCount, padded(curvature.point_size_ + 1)) {}

bool Curvature::Multiplier::multiply(std::span<const double> point, std::span<const double> direction,
                                     std::span<double> product) {
  std::ranges::copy(point, arguments_[kPoint].begin());
  std::ranges::copy(direction, arguments_[kDirection].begin());
  std::array<void*, kArgumentCount> arguments{};
  std::ranges::transform(arguments_, arguments.begin(), [](std::vector<double>& values) { return values.data(); });
  const ir::Status status = instance_->run(arguments, environment_);
  std::copy_n(arguments_[kProduct].begin(), product.size(), product.begin());
  return status == ir::Status::Ok;
}

}  // namespace stanchion::model
