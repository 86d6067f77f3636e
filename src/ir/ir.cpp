#include "ir/ir.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.hpp"

namespace stanchion::ir {
namespace {

template <typename T>
Range range_of(const std::vector<T>& values) {
  if (values.empty()) return {0, 0, false};
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Range range{kInfinity, -kInfinity, false};
  for (const double value : values) {
    range.low = std::min(range.low, value);
    range.high = std::max(range.high, value);
    range.maybe_nan |= std::isnan(value);
  }
  return range.low <= range.high ? range : Range{};
}

}  // namespace

int Node::rank() const {
  if (op == Op::Resizable) return static_cast<int>(number);
  return op == Op::Adjoint ? args[0]->rank() : static_cast<int>(args.size());
}

Node* Function::new_node(Op op, Type type) {
  Node& node = nodes_.emplace_back();
  node.op = op;
  node.type = type;
  node.id = node_count() - 1;
  return &node;
}

Block* Function::new_block() { return &blocks_.emplace_back(); }

int64_t DataArray::size() const { return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>()); }

const void* DataArray::bytes() const {
  return type == Type::Int ? static_cast<const void*>(ints.data()) : reals.data();
}

Function& Module::add_function(const std::string& name) {
  return *(functions[name] = std::make_unique<Function>(*this, name));
}

const Function& Module::function(std::string_view name) const {
  const auto found = functions.find(name);
  if (found == functions.end()) throw InternalError("no function " + std::string(name));
  return *found->second;
}

int64_t Module::add_data(DataArray array) {
  const auto finish = [&](auto& values) {
    values.resize(array.size());
    array.range = range_of(values);
    const size_t padded = values.size() + kPadding / sizeof(values[0]);
    values.reserve(padded);  // Growing by resize alone would double the capacity.
    values.resize(padded);
  };
  array.type == Type::Int ? finish(array.ints) : finish(array.reals);
  data.push_back(std::make_shared<const DataArray>(std::move(array)));
  return static_cast<int64_t>(data.size()) - 1;
}

std::string_view op_name(Op op) {
  static constexpr std::array kNames = {
      "const",   "parameter",  "argument",   "data",    "alloc",     "resizable", "adjoint", "load",
      "store",   "accumulate", "resize",     "dim",     "add",       "sub",       "mul",     "div",
      "min",     "max",        "neg",        "abs",     "fma",       "sqrt",      "floor",   "ceil",
      "trunc",   "rint",       "rem",        "shl",     "shr",       "and",       "or",      "xor",
      "not",     "lt",         "le",         "eq",      "ne",        "select",    "to_real", "to_int",
      "to_bits", "from_bits",  "linearized", "call",    "host_call", "random",    "for",     "if",
      "reverse", "check",      "print",      "routine", "thread_id", "group_id",  "barrier"};
  static_assert(kNames.size() == static_cast<size_t>(Op::Barrier) + 1);
  return kNames[static_cast<size_t>(op)];
}

}  // namespace stanchion::ir
