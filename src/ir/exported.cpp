#include "ir/exported.hpp"

namespace stanchion::ir {

DataArray to_data(const Operand& operand, const std::string& name) {
  DataArray array{name, operand.type, {operand.dims.begin(), operand.dims.begin() + operand.rank}};
  const auto take = [&](auto& values, const auto* first) {
    values.reserve(operand.size() + kPadding);
    values.assign(first, first + operand.size());
  };
  operand.type == Type::Int ? take(array.ints, operand.ints()) : take(array.reals, operand.reals());
  return array;
}

}  // namespace stanchion::ir
