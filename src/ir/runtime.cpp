#include "ir/runtime.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

namespace stanchion::ir {
namespace {

// The part of the operand at `offset` whose first `dimension` indices are fixed.
void append_operand(std::string& out, const Operand& operand, int dimension, int64_t offset, int64_t stride) {
  if (dimension < operand.rank) {
    out += '[';
    for (int64_t i = 0; i < operand.dims[dimension]; ++i) {
      if (i > 0) out += ',';
      append_operand(out, operand, dimension + 1, offset + i * stride, stride * operand.dims[dimension]);
    }
    out += ']';
  } else if (operand.type != Type::Real) {
    out += std::to_string(operand.ints()[offset]);
  } else if (std::isnan(operand.reals()[offset])) {
    out += "nan";  // Its sign differs between processors.
  } else {
    fmt::format_to(std::back_inserter(out), "{:g}", operand.reals()[offset]);
  }
}

Status export_operands(RoutineCall& call) {
  if (call.environment.receive) call.environment.receive(call.operands);
  return Status::Ok;
}

}  // namespace

int64_t Operand::size() const {
  int64_t product = 1;
  for (int d = 0; d < rank; ++d) product *= dims[d];
  return product;
}

void add_core_routines(HostFunctions& host) { host.routines["export"] = export_operands; }

std::string format_message(std::span<const std::string> text, std::span<const Operand> operands) {
  std::string out;
  for (size_t i = 0; i < std::max(text.size(), operands.size()); ++i) {
    if (i < text.size()) out += text[i];
    if (i < operands.size()) append_operand(out, operands[i], 0, 0, 1);
  }
  return out;
}

}  // namespace stanchion::ir
