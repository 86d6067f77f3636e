#include "solvers/solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stanchion::solvers {
namespace {

template <typename T>
T* padded(std::vector<T>& storage, int64_t size) {
  storage.resize(size + ir::kPadding / sizeof(T));
  return storage.data();
}

template <typename T>
T* padded_copy(std::vector<T>& storage, const ir::Operand& operand) {
  std::copy_n(static_cast<const T*>(operand.data), operand.size(), padded(storage, operand.size()));
  return storage.data();
}

}  // namespace

void reject(std::string message) { throw Failure{ir::Status::Rejected, std::move(message)}; }

void check_argument(bool condition, std::string_view name, double value, std::string_view requirement) {
  if (!condition) reject(fmt::format("{} is {:g}, but must be {}", name, value, requirement));
}

void check_finite(std::string_view name, std::span<const double> values) {
  for (const double value : values) check_argument(std::isfinite(value), name, value, "finite");
}

void UserFunction::bind(ir::RoutineCall& call, int64_t inputs, int64_t outputs) {
  const auto closure = call.operands.last(3);
  call_ = &call;
  callees_ = {};
  inputs_ = inputs;
  gradient_size_ = inputs + closure[0].size();
  arguments_ = {padded(x_, inputs),
                padded_copy(parameters_, closure[0]),
                padded_copy(reals_, closure[1]),
                padded_copy(ints_, closure[2]),
                padded(out_, outputs),
                padded(jacobian_, gradient_size_ * outputs)};
}

}  // namespace stanchion::solvers
