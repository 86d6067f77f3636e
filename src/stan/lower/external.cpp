#include "stan/lower/external.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/external.hpp"
#include "ir/runtime.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

using Sizes = ir::External::Shape;

// A type of the same rank has the shape as it is. A vector may hold any shape, and a scalar any shape of one element.
std::optional<Sizes> sizes_as(const Type& type, const Sizes& shape) {
  if (type.rank() == std::ssize(shape)) return shape;
  if (type.rank() == 1) return Sizes{ir::size_of(shape)};
  if (type.rank() == 0 && ir::size_of(shape) == 1) return Sizes{};
  return std::nullopt;
}

// The part of a vector from `start` on, as a value of this type and shape.
Value part_as(ir::Builder& b, const Value& flat, int64_t start, const Type& type, const Sizes& shape) {
  Value view{type};
  for (const int64_t size : sizes_as(type, shape).value_or(Sizes{})) view.dims.push_back(b.integer(size));
  view.derive_from(flat);
  const auto locate = [&b, dims = view.dims, start](Indices indices) {
    Node* position = b.integer(0);
    for (size_t d = 0; d < dims.size(); ++d) position = b.add(b.mul(position, dims[d]), indices[d]);
    return std::array{b.add(position, start)};
  };
  view.at = [locate, at = flat.at](Indices indices) { return at(locate(indices)); };
  view.put = [locate, put = flat.put](Indices indices, Node* x, bool add) { put(locate(indices), x, add); };
  return view;
}

Value new_vector(ir::Builder& b, int64_t size) {
  return allocate_like(b, {{Scalar::Real, Shape::Vector}, {b.integer(size)}});
}

Value join_arguments(Lowering& lowering, const FunctionDefinition& function, const ir::External& external,
                     std::span<const Value> args) {
  ir::Builder& b = lowering.b;
  int64_t total = 0;
  for (const Sizes& shape : external.argument_shapes) total += ir::size_of(shape);
  Value joined = new_vector(b, total);
  int64_t start = 0;
  for (size_t k = 0; k < args.size(); ++k) {
    const Value part = part_as(b, joined, start, args[k].type, external.argument_shapes[k]);
    start += ir::size_of(external.argument_shapes[k]);
    for (size_t d = 0; d < part.dims.size(); ++d) {
      lowering.check(ir::CheckKind::Fatal, b.op(Op::Eq, {args[k].dims[d], part.dims[d]}), [&](Message& m) {
        m << function.name << ": " << function.parameters[k].name << " has size " << args[k].dims[d]
          << (part.dims.size() > 1 ? fmt::format(" in dimension {}", d + 1) : "") << ", but the function takes "
          << part.dims[d];
      });
    }
    for_each_element(b, part, [&](Indices at) { part.put(at, args[k].at(at), false); });
  }
  joined.parameter = any_parameter(args);
  return joined;
}

}  // namespace

void check_binding(const FunctionDefinition& function, const ir::External& external) {
  const auto check = [&](const Type& type, const Sizes& shape, SourceSpan span, const std::string& what) {
    if (sizes_as(type, shape)) return;
    throw Error(
        span, fmt::format("{} is declared as {}, but '{}' is bound to a function for which it has the size [{}]", what,
                          to_string(type), function.name, fmt::join(shape, ", ")));
  };
  if (function.parameters.size() != external.argument_shapes.size()) {
    throw Error(function.span, fmt::format("'{}' is declared with {} argument(s), but is bound to a function of {}",
                                           function.name, function.parameters.size(), external.argument_shapes.size()));
  }
  for (size_t k = 0; k < function.parameters.size(); ++k) {
    const Parameter& parameter = function.parameters[k];
    if (parameter.type.scalar != Scalar::Real && parameter.type.scalar != Scalar::Int)
      throw Limitation(parameter.span, "tuples and complex numbers as arguments of a function without a body");
    check(parameter.type, external.argument_shapes[k], parameter.span, parameter.name);
  }
  if (function.result.type.scalar != Scalar::Real)
    throw Error(function.span, fmt::format("'{}' has no body, so it must return reals", function.name));
  check(function.result.type, external.result_shape, function.span, "the result");
}

Value call_external(Lowering& lowering, const FunctionDefinition& function, std::span<const Value> args) {
  ir::Builder& b = lowering.b;
  const auto& bound = b.function().module->host->externals;
  if (!bound.contains(function.name))
    throw Error(b.span, fmt::format("'{}' is declared but never defined", function.name));
  const ir::External& external = *bound.at(function.name);
  const auto routine = [&](std::string name, std::vector<Node*> operands) {
    b.make(Op::Routine, ir::Type::Void, std::move(operands),
           {.number = 1, .real = external.work, .name = std::move(name)});
  };

  const Value joined = join_arguments(lowering, function, external, args);
  Value result = new_vector(b, ir::size_of(external.result_shape));
  result.parameter = joined.parameter;
  routine(ir::value_routine(function.name), {result.buffer, joined.buffer});
  if (joined.parameter) {
    Node* reverse = b.begin(Op::Reverse, {result.buffer});
    b.enter(reverse->blocks[0]);
    Node* wanted = b.alloc(ir::Type::Int, {b.integer(std::ssize(args))});
    for (int k = 0; k < std::ssize(args); ++k) b.store(wanted, std::array{b.integer(k)}, b.integer(args[k].parameter));
    const Value gradient = allocate_like(b, joined);
    Node* seed = store(b, adjoint_view(b, result)).buffer;
    routine(ir::adjoint_routine(function.name), {gradient.buffer, joined.buffer, seed, wanted});
    copy(b, adjoint_view(b, joined), gradient, true);
    b.leave();
    b.append(reverse);
  }
  Value shaped = part_as(b, result, 0, function.result.type, external.result_shape);
  shaped.put = nullptr;
  return settle(b, std::move(shaped));
}

}  // namespace stanchion::stan::lower
