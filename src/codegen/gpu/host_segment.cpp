#include "codegen/gpu/host_segment.hpp"

#include <algorithm>

#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {

HostSegment make_host_segment(const Context& context, std::span<Node* const> statements) {
  const auto earlier = std::ranges::count_if(
      context.plan.steps, [](const Step& step) { return std::holds_alternative<HostSegment>(step); });
  HostSegment segment{std::make_unique<ir::Function>(context.module, "segment_" + std::to_string(earlier))};
  ir::Builder b(*segment.function, ir::Hoisting::None);
  ir::Cloner copy(b);

  const auto argument = [&](const Node* node, Type type, std::vector<Node*> dims) {
    const Place place = context.layout.at(node);
    const int64_t number = std::ranges::find(segment.storages, place.storage) - segment.storages.begin();
    if (number == std::ssize(segment.storages)) segment.storages.push_back(place.storage);
    return b.make(Op::Argument, type, std::move(dims),
                  {.number = number, .offset = place.offset, .name = node->name, .order = node->order});
  };
  const auto read = [&](Node* cell, Type type) {
    if (type == Type::Real) return b.load(cell);
    Node* bits = b.op(Op::ToBits, {b.load(cell)});
    return type == Type::Int ? bits : b.op(Op::Ne, {bits, b.integer(0)});
  };
  const auto write = [&](Node* cell, Node* value) {
    if (value->type == Type::Bool) value = b.op(Op::ToInt, {value});
    b.store(cell, {}, value->type == Type::Int ? b.op(Op::FromBits, {value}) : value);
  };

  // An Int without dimensions has 64 bits only in an Alloc.
  std::vector<std::pair<Node*, Node*>> local_ints;
  for (Node* input : inputs_of(statements)) {
    if (input->op == Op::Data) continue;
    if (!context.layout.contains(input)) {
      copy.clone(input);
    } else if (!input->is_buffer()) {
      copy.bind(input, read(argument(input, Type::Real, {}), input->type));
    } else if (input->type == Type::Int && input->rank() == 0) {
      const auto [cell, local] = local_ints.emplace_back(argument(input, Type::Real, {}), b.alloc(Type::Int));
      b.store(local, {}, read(cell, Type::Int));
      copy.bind(input, local);
    } else {
      copy.bind(input, argument(input, input->type, copy(input->args)));
    }
  }
  for (Node* statement : statements) {
    copy.clone(statement);
    if (context.layout.contains(statement)) write(argument(statement, Type::Real, {}), copy(statement));
  }
  for (const auto& [cell, local] : local_ints) write(cell, b.load(local));
  return segment;
}

}  // namespace stanchion::codegen::gpu
