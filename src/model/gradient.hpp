// The log density and its gradient, compiled for the device that suits them.
#pragma once

#include "ir/ir.hpp"
#include "model/execution.hpp"
#include "model/model.hpp"

namespace stanchion::model {

// `lowered` is SpecializedProgram::log_density(). It and the options must outlive the result.
std::unique_ptr<Gradient> compile_gradient(const Lowered& lowered, size_t point_size, const DeviceRequest& request,
                                           const Options& options);

Failure find_failure_at(const Lowered& lowered, std::span<const double> point);

// Vector code may read past the end of an argument.
inline std::vector<double> padded(size_t size) { return std::vector<double>(size + ir::kPadding / sizeof(double)); }

}  // namespace stanchion::model
