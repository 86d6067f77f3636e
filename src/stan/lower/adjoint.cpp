// The library's explicit derivatives of containers: @adjoint and its intrinsics.
#include <algorithm>

#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {

// An adjoint belongs to a buffer, so each argument that needs one gets a buffer that nothing overwrites.
void Lowering::hide_derivatives(std::vector<Value>& args) {
  const std::function<Value(Value)> in_buffer = [&](Value value) {
    for (Value& member : value.members) member = in_buffer(std::move(member));
    if (!value.at) return value;
    const auto origin = value.origin;
    value.parameter &= !value.stopped;
    value = !value.parameter || value.buffer ? freeze(std::move(value)) : store(b, value);
    value.origin = origin;
    return value;
  };
  for (Value& arg : args) {
    const bool parameter = arg.parameter;
    arg = without_derivative(b, frame().differentiable.emplace_back(in_buffer(std::move(arg))));
    arg.parameter = parameter;
  }
}

void Lowering::attach_adjoint(const std::vector<Value>& outputs, const std::function<void()>& body) {
  std::vector<Node*> buffers;
  for (const Value& output : outputs) {
    for_each_leaf(output, [&](const Value& leaf) {
      if (has_reals(leaf.type)) buffers.push_back(leaf.buffer);
    });
  }
  Node* reverse = b.begin(Op::Reverse, std::move(buffers));
  b.enter(reverse->blocks[0]);
  in_adjoint_ = true;
  body();
  in_adjoint_ = false;
  b.leave();
  b.append(reverse);
}

void Lowering::lower_adjoint(const Stmt& statement) {
  Frame& current = frame();
  if (current.differentiable.empty()) return;
  std::vector<Value> outputs;
  for (const Expr& name : statement.exprs) {
    mark_parameter(outputs.emplace_back(store(b, without_derivative(b, lower(name)))), true);
    current.outputs.emplace(name.name, outputs.back());
    bind(name.name, settle(b, without_derivative(b, outputs.back())));
  }
  attach_adjoint(outputs, [&] { lower_scope([&] { return lower_statements(statement.body); }); });
  for (const auto& [name, output] : current.outputs) bind(name, settle(b, output));
  for (size_t k = 0; k < current.differentiable.size(); ++k)
    current.variables[k].known = settle(b, current.differentiable[k]);
}

Value adjoint_view(ir::Builder& b, const Value& stored) {
  if (stored.is_tuple()) {
    Value tuple = stored;
    for (Value& member : tuple.members) member = adjoint_view(b, member);
    return tuple;
  }
  if (!stored.parameter) return stored;
  Value view = buffer_value(b, stored.type, b.make(Op::Adjoint, ir::Type::Real, {stored.buffer}));
  view.buffer = nullptr;  // A routine gets a copy: the adjoint's layout is not known yet.
  return view;
}

Value Lowering::adjoint_of(const Expr& name) {
  const auto found = frame().outputs.find(name.name);
  if (found == frame().outputs.end()) fail_in_library(name.span, "@adjoint does not list this");
  return settle(b, adjoint_view(b, found->second));
}

void Lowering::lower_add_adjoint(const Expr& expr) {
  const auto& parameters = frame().function->parameters;
  const auto found = std::ranges::find(parameters, expr.args.at(0).name, &Parameter::name);
  if (found == parameters.end() || !in_adjoint_) fail_in_library(expr.span, "this takes an argument, inside @adjoint");
  const Value stored = frame().differentiable[found - parameters.begin()];
  if (!stored.parameter) return;
  const Value term = promote(b, lower(expr.args.at(1)), stored.type);
  if (term.dims.size() != stored.dims.size()) fail_in_library(expr.span, "the adjoint is a " + to_string(term.type));
  copy(b, adjoint_view(b, stored), term, true);
}

}  // namespace stanchion::stan::lower
