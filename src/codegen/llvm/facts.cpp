#include "codegen/llvm/facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ir/text.hpp"

namespace stanchion::codegen::llvm {

bool fits_32_bits(const ir::Node* integer) {
  if (const auto value = ir::constant_int(integer)) return *value == static_cast<int32_t>(*value);
  // Without the least value, whose negation and quotient by -1 do not fit.
  return integer->range.low >= -INT32_MAX && integer->range.high <= INT32_MAX;
}

bool is_non_negative(const ir::Node* integer) {
  if (const auto value = ir::constant_int(integer)) return *value >= 0;
  return integer->range.low >= 0;
}

Extent extent_of(const ir::Node* count) {
  if (const auto value = ir::constant_int(count)) return {std::max<int64_t>(*value, 0), std::max<int64_t>(*value, 0)};
  constexpr uint64_t kExact = 16;
  const auto clamped = [](double bound) { return static_cast<uint64_t>(std::clamp(bound, 0.0, 0x1p62)); };
  const uint64_t least = clamped(count->range.low);
  const uint64_t most = clamped(count->range.high);
  return {static_cast<int64_t>(least <= kExact ? least : std::bit_floor(least)),
          static_cast<int64_t>(most <= kExact ? most : std::bit_ceil(most))};
}

void walk_executed(const ir::Block& block, const std::function<void(const ir::Node*)>& visit) {
  for (const ir::Node* node : block.nodes) {
    if (node->op == ir::Op::Reverse) continue;
    visit(node);
    for (const ir::Block* inner : node->blocks) walk_executed(*inner, visit);
  }
}

std::vector<const ir::Function*> with_callees(const ir::Function& function) {
  std::vector<const ir::Function*> functions{&function};
  for (size_t next = 0; next < functions.size(); ++next) {
    walk_executed(*functions[next]->body, [&](const ir::Node* node) {
      if (node->op != ir::Op::Call) return;
      const ir::Function* callee = &function.module->function(node->name);
      if (std::ranges::find(functions, callee) == functions.end()) functions.push_back(callee);
    });
  }
  return functions;
}

std::string fingerprint(const ir::Function& function) {
  std::string text;
  for (const ir::Function* part : with_callees(function)) {
    text += ir::to_string(*part);
    walk_executed(*part->body, [&](const ir::Node* node) {
      if (node->type == ir::Type::Int) text += static_cast<char>('a' + 2 * fits_32_bits(node) + is_non_negative(node));
      if (node->op != ir::Op::For && node->op != ir::Op::Alloc) return;
      for (const ir::Node* count : std::span(node->args).first(node->op == ir::Op::For ? 1 : node->args.size())) {
        if (count->op != ir::Op::Const) text += fmt::format("({},{})", extent_of(count).least, extent_of(count).most);
      }
    });
  }
  return text;
}

}  // namespace stanchion::codegen::llvm
