// A function that calls itself cannot be inlined, so it becomes a function of the module (see ir/calls.hpp).
#include "ir/calls.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

// The target goes in and out as a last value, if the function can change it.
bool passes_target(const FunctionDefinition& function, const Node* target) {
  return target && (function.name.ends_with("_lp") || function.name.ends_with("_jacobian"));
}

}  // namespace

std::string Lowering::outline(const FunctionDefinition& function, std::string_view name, const std::vector<Value>& args,
                              bool adjoint) {
  std::string label =
      std::string(name) + '.' + std::to_string(function.span.begin) + (frame().drops_constants ? ".u" : ".");
  for (const Value& arg : args) for_each_leaf(arg, [&](const Value& leaf) { label += leaf.parameter ? 'p' : 'd'; });
  if (adjoint) label += ir::kAdjointSuffix;
  ir::Module& module = *b.function().module;
  if (module.functions.contains(label)) return label;

  Lowering inner(program_, constants_, module.add_function(label));
  ir::Builder& ib = inner.b;
  ib.span = b.span;
  inner.systems_ = systems_;
  inner.jacobian = jacobian;
  inner.frame().drops_constants = frame().drops_constants;
  std::vector<Value> received = unpack(ib, packed_arguments(ib, 0, nullptr), args, false);
  if (passes_target(function, target)) {
    ib.store(inner.target = ib.alloc(ir::Type::Real), {}, received.back().scalar);
    received.pop_back();
  }
  std::vector<Value> results{inner.inline_body(function, name, std::move(received), function.result.type)};
  if (function.result.type.scalar == Scalar::Void) results.clear();
  if (inner.target) results.push_back(scalar_value(ib.load(inner.target), true));
  const Packed packed = pack(ib, results);
  if (!adjoint) {
    ib.make(Op::Routine, ir::Type::Void, packed.buffers(), {.name = "export"});
    return label;
  }
  const Value seed = flat_argument(ib, ir::kSeedArgument, Scalar::Real, packed.parameters.dims[0]);
  Node* sum = ib.make(Op::Argument, ir::Type::Real, {}, {.number = ir::kTargetArgument});
  ib.store(sum, {}, ib.real(0));
  ib.loops(seed.dims, [&](Indices k) { ib.accumulate(sum, {}, ib.mul(packed.parameters.at(k), seed.at(k))); });
  return label;
}

Value Lowering::call_outlined(const FunctionDefinition& function, std::string_view name,
                              const std::vector<Value>& given) {
  std::vector<Value> args = given;
  std::vector<Value> models;
  if (passes_target(function, target)) args.push_back(scalar_value(b.load(target), true));
  const bool parameter = any_parameter(args);
  if (function.result.type.scalar != Scalar::Void)
    mark_parameter(models.emplace_back(empty_value(b, function.result.type)), parameter);
  if (passes_target(function, target)) models.push_back(args.back());

  const Packed packed = pack(b, args);
  const auto routine = [&](std::string routine_name, std::vector<Node*> operands, const std::vector<Node*>& inputs,
                           std::vector<std::string> callees) {
    const int64_t outputs = std::ssize(operands);
    operands.insert(operands.end(), inputs.begin(), inputs.end());
    b.make(Op::Routine, ir::Type::Void, std::move(operands),
           {.number = outputs, .name = std::move(routine_name), .text = std::move(callees)});
  };
  Node* sizes = b.alloc(ir::Type::Int, {b.integer(3)});
  routine("call", {sizes}, packed.buffers(), {outline(function, name, args, false)});
  const auto size = [&](int part) { return b.load(sizes, std::array{b.integer(part)}); };
  Packed result = allocate_packed(b, std::array{size(0), size(1), size(2)});
  routine("fetch", result.buffers(), {sizes}, {});
  if (parameter) {
    result.parameters.parameter = true;
    attach_adjoint({result.parameters}, [&] {
      const Value gradient = allocate_like(b, packed.parameters);
      std::vector<Node*> inputs = packed.buffers();
      inputs.push_back(store(b, adjoint_view(b, result.parameters)).buffer);
      routine("call_adjoint", {gradient.buffer}, inputs, {outline(function, name, args, true)});
      copy(b, adjoint_view(b, packed.parameters), gradient, true);
    });
  }
  const std::vector<Value> results = unpack(b, result, models, false);
  if (passes_target(function, target)) b.store(target, {}, results.back().scalar);
  return function.result.type.scalar == Scalar::Void ? Value{} : results[0];
}

}  // namespace stanchion::stan::lower
