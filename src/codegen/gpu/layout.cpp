#include "codegen/gpu/layout.hpp"

#include <algorithm>
#include <utility>

#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {
namespace {

using Kind = Part::Kind;

// Smaller buffers share one storage, as a kernel takes only so many arguments.
constexpr int64_t kLargestPooled = 256;
// Copying a larger output takes longer than one more transfer.
constexpr int64_t kLargestWithStatus = 1024;

bool has(std::span<const Kind> users, Kind kind) { return std::ranges::find(users, kind) != users.end(); }

bool is_private(const Node* alloc, std::span<const Kind> users) {
  if (users.size() != 1) return false;
  return users[0] == Kind::Host || (users[0] == Kind::Leader && capacity_of(alloc) <= kLargestThreadArray);
}

}  // namespace

Layout lay_out(const ir::Function& function, std::span<const Part> parts, Sizes sizes, Plan& plan) {
  std::unordered_map<const Node*, std::vector<Kind>> users;
  std::unordered_map<const Node*, int64_t> float32_users;
  for (const Part& part : parts) {
    for (const Node* input : inputs_of(part.statements)) {
      users[input].push_back(part.kind);
      float32_users[input] += part.float32 && input->type == Type::Real;
    }
  }
  const auto add = [&](std::string name, Type type, int64_t size) {
    return plan.add({.name = std::move(name), .type = type, .size = std::max<int64_t>(size, 1), .lanes = plan.lanes});
  };
  add("point", Type::Real, sizes.point);
  add("output", Type::Real, sizes.output + kOutputWords);
  const int pool = add("pool", Type::Real, 1);
  const auto on_host = [](const Part& part) { return part.kind == Kind::Host; };
  if (sizes.output > kLargestWithStatus && std::ranges::any_of(parts, on_host))
    plan.status = add("status", Type::Real, kOutputWords);
  const auto pooled = [&](int64_t size) {
    return Place{pool, std::exchange(plan.storages[pool].size, plan.storages[pool].size + size)};
  };

  Layout layout;
  for (const Node* node : function.body->nodes) {
    const auto found = users.find(node);
    if (found == users.end()) continue;
    const std::vector<Kind>& kinds = found->second;
    const int64_t size = node->is_buffer() ? ir::static_size(node).value() : 1;
    Place place;
    if (node->op == Op::Argument) {
      place = {node->number == 0 ? kPoint : kOutput,
               node->offset + (node->number == 2 ? sizes.output + kLogDensity : 0)};
    } else if (node->op == Op::Data) {
      if (std::ranges::count(kinds, Kind::Host) + float32_users[node] == std::ssize(kinds)) continue;
      place.storage = plan.add(
          {.name = node->name, .type = node->type, .size = size, .contents = function.module->data[node->number]});
    } else if (node->op == Op::Alloc && is_private(node, kinds)) {
      continue;
    } else if (!node->is_buffer() || node->rank() == 0 ||
               (node->type == Type::Real && size <= kLargestPooled && !has(kinds, Kind::Dense))) {
      place = pooled(std::max<int64_t>(size, 1));
    } else {
      place.storage = add(node->name.empty() ? "temporary" : node->name, node->type, size);
      plan.storages[place.storage].float32 = float32_users[node] == std::ssize(kinds);
    }
    // The host and the dense routines need each chain's elements together.
    if (has(kinds, Kind::Host) || (has(kinds, Kind::Dense) && size > 1)) plan.storages[place.storage].lanes = 1;
    layout[node] = place;
  }
  for (const Part& part : parts) {
    if (part.kind != Kind::Host) continue;
    const auto is_passed_on = [&](const Node* statement) { return layout.contains(statement); };
    if (std::ranges::any_of(part.statements, is_passed_on)) plan.storages[pool].lanes = 1;
  }
  return layout;
}

}  // namespace stanchion::codegen::gpu
