#include "ir/calls.hpp"

#include <algorithm>
#include <utility>

namespace stanchion::ir {
namespace {

Status run_callee(RoutineCall& call, std::span<void* const> arguments) {
  Environment& environment = call.environment;
  if (environment.call_depth == kMaxCallDepth) {
    environment.message = "the recursion is more than " + std::to_string(kMaxCallDepth) + " calls deep";
    return Status::Fatal;
  }
  ++environment.call_depth;
  const Status status = call.callee(0).run(arguments, environment);
  --environment.call_depth;
  return status;
}

Status call_function(RoutineCall& call) {
  const auto operands = call.operands;
  const auto keep = [&call](std::span<const Operand> results) {
    for (size_t k = 0; k < results.size(); ++k) {
      const auto* bytes = static_cast<const std::byte*>(results[k].data);
      const size_t width = results[k].type == Type::Int ? sizeof(int32_t) : sizeof(double);
      call.environment.returned[k].assign(bytes, bytes + results[k].size() * width);
      call.operands[0].ints()[k] = static_cast<int32_t>(results[k].size());
    }
  };
  auto outer = std::exchange(call.environment.receive, keep);
  const Status status = run_callee(call, std::array{operands[1].data, operands[2].data, operands[3].data});
  call.environment.receive = std::move(outer);
  return status;
}

Status fetch_result(RoutineCall& call) {
  for (size_t k = 0; k < call.environment.returned.size(); ++k) {
    std::ranges::copy(call.environment.returned[k], static_cast<std::byte*>(call.operands[k].data));
  }
  return Status::Ok;
}

Status call_adjoint(RoutineCall& call) {
  const auto operands = call.operands;
  std::array<double, 1 + kPadding / sizeof(double)> target{};
  auto print = std::exchange(call.environment.print, nullptr);
  const Status status = run_callee(call, std::array<void*, 6>{operands[1].data, operands[2].data, operands[3].data,
                                                              operands[4].data, operands[0].data, target.data()});
  call.environment.print = std::move(print);
  return status;
}

}  // namespace

void add_call_routines(HostFunctions& host) {
  host.routines.insert({{"call", call_function}, {"fetch", fetch_result}, {"call_adjoint", call_adjoint}});
}

}  // namespace stanchion::ir
