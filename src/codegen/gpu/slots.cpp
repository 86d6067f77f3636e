#include "codegen/gpu/slots.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include "ir/interpreter.hpp"

namespace stanchion::codegen::gpu {
namespace {

// Finds a site's element from the indices of its loops. Unlike the interpreter, it survives an index out of range,
// which a branch around the site may have ruled out.
class ElementFinder {
 public:
  ElementFinder(const ir::Module& module, const Node* site, std::span<Node* const> loops) : module_(module) {
    for (const Node* loop : loops) places_.emplace(loop, places_.size());
    add(site, site->indices());
    first_ = loops.size();
    values_.resize(first_ + program_.size());
  }

  std::optional<int64_t> find(std::span<const int64_t> loop_indices) {
    for (size_t k = 0; k < first_; ++k) values_[k].integer = loop_indices[k];
    for (size_t k = 0; k + 1 < program_.size(); ++k) values_[first_ + k] = evaluate(program_[k]);
    return element(program_.back());
  }

 private:
  struct Instruction {
    const Node* node;
    std::vector<size_t> operands;
    std::vector<int64_t> strides;
  };

  size_t add(const Node* node, std::span<Node* const> operands) {
    Instruction instruction{node, {}, node->is_access() ? strides_of(node->buffer()) : std::vector<int64_t>{}};
    for (const Node* operand : operands) {
      const auto found = places_.find(operand);
      instruction.operands.push_back(found != places_.end()    ? found->second
                                     : operand->op == Op::Load ? add(operand, operand->indices())
                                                               : add(operand, operand->args));
    }
    program_.push_back(std::move(instruction));
    return places_.emplace(node, places_.size()).first->second;
  }

  std::optional<int64_t> element(const Instruction& access) const {
    int64_t element = 0;
    for (size_t d = 0; d < access.operands.size(); ++d) {
      const int64_t index = values_[access.operands[d]].integer;
      if (index < 0 || index >= access.node->buffer()->args[d]->number) return std::nullopt;
      element += index * access.strides[d];
    }
    return element;
  }

  ir::Constant evaluate(const Instruction& instruction) const {
    const Node* node = instruction.node;
    if (node->op == Op::Const) return {node->number, node->real};
    if (node->op == Op::Load) {
      const ir::DataArray& array = *module_.data[node->buffer()->number];
      const auto at = element(instruction);
      if (!at) return {};
      return array.type == Type::Int ? ir::Constant{.integer = array.ints[*at]}
                                     : ir::Constant{.real = array.reals[*at]};
    }
    std::array<ir::Constant, 3> args;
    for (size_t k = 0; k < instruction.operands.size(); ++k) args[k] = values_[instruction.operands[k]];
    return ir::evaluate(node->op, node->args.back()->type, std::span(args).first(instruction.operands.size()));
  }

  const ir::Module& module_;
  std::unordered_map<const Node*, size_t> places_;
  std::vector<Instruction> program_;
  std::vector<ir::Constant> values_;
  size_t first_ = 0;
};

bool is_static(const Node* value, std::unordered_map<const Node*, bool>& known) {
  if (value->op == Op::Const || value->op == Op::For || value->op == Op::Data) return true;
  if (value->op != Op::Load && (value->op < Op::Add || value->op > Op::FromBits)) return false;
  if (const auto found = known.find(value); found != known.end()) return found->second;
  const bool result = std::ranges::all_of(value->args, [&](const Node* arg) { return is_static(arg, known); });
  return known[value] = result;
}

}  // namespace

bool is_static(const Node* value) {
  std::unordered_map<const Node*, bool> known;
  return is_static(value, known);
}

std::optional<int64_t> slot_count(std::span<Node* const> loops) {
  int64_t count = 1;
  for (const Node* loop : loops) {
    const auto bound = bound_of(loop->args[0]);
    if (!bound || __builtin_mul_overflow(count, *bound, &count)) return std::nullopt;
  }
  return count;
}

SortedSlots sort_slots(const ir::Module& module, const Node* site, std::span<Node* const> loops) {
  const int64_t nowhere = capacity_of(site->buffer()).value();
  SortedSlots sorted{std::vector<int32_t>(slot_count(loops).value()), std::vector<int32_t>(nowhere + 2)};
  ElementFinder finder(module, site, loops);
  std::vector<int64_t> indices(loops.size());
  for (int32_t& element : sorted.positions) {
    element = static_cast<int32_t>(finder.find(indices).value_or(nowhere));
    ++sorted.starts[element + 1];
    for (size_t k = 0; k < loops.size() && ++indices[k] == bound_of(loops[k]->args[0]); ++k) indices[k] = 0;
  }
  std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
  std::vector<int32_t> next = sorted.starts;
  for (int32_t& entry : sorted.positions) entry = next[entry]++;
  sorted.starts.pop_back();
  return sorted;
}

}  // namespace stanchion::codegen::gpu
