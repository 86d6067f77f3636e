#include "codegen/gpu/integer_sums.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "codegen/gpu/shapes.hpp"
#include "ir/analysis.hpp"
#include "ir/builder.hpp"

namespace stanchion::codegen::gpu {
namespace {

// A term is cut into digits, of which 2^31 add up without rounding.
constexpr int kDigits = 3;
constexpr int64_t kDigitBits = 22;
constexpr int64_t kLargestBuffer = 128;
constexpr int64_t kFewestRows = 256;

std::vector<Node*> counters_of(Node* statement) {
  std::vector<Node*> counters;
  if (statement->op != Op::For || !statement->parallel || bound_of(statement->args[0]) < kFewestRows) return counters;
  for (const ir::BufferUse& use : ir::effects_of(statement).buffers) {
    if (use.buffer->type != Type::Int || !use.accumulated || ir::owned_dimension(use, statement)) continue;
    if (ir::static_size(use.buffer).value_or(kLargestBuffer + 1) <= kLargestBuffer) counters.push_back(use.buffer);
  }
  return counters;
}

class SumConverter : public ir::Cloner {
 public:
  using Cloner::clone;
  using Cloner::Cloner;

  void clone(Node* node) override {
    if (node->op == Op::Accumulate && digits_.contains(node->buffer())) return add_digits(node);
    const std::vector<Node*> counters = node->parent->owner ? std::vector<Node*>() : counters_of(node);
    builder_.span = node->span;
    for (Node* counter : counters) open(counter);
    Cloner::clone(node);
    for (Node* counter : counters) close(counter);
  }

 private:
  void open(Node* counter) {
    ir::Builder& b = builder_;
    const std::vector<Node*> dims = (*this)(counter->args);
    for (Node*& digit : digits_[counter]) {
      digit = b.alloc(Type::Real, dims);
      b.loops(dims, [&](std::span<Node* const> at) { b.store(digit, at, b.real(0)); });
    }
  }

  void add_digits(Node* site) {
    ir::Builder& b = builder_;
    b.span = site->span;
    Node* rest = (*this)(site->value());
    for (Node* digit : digits_[site->buffer()]) {
      Node* value = b.op(Op::And, {rest, b.integer((int64_t{1} << kDigitBits) - 1)});
      b.accumulate(digit, (*this)(site->indices()), b.op(Op::ToReal, {value}));
      rest = b.op(Op::Shr, {rest, b.integer(kDigitBits)});
    }
  }

  void close(Node* counter) {
    ir::Builder& b = builder_;
    b.loops((*this)(counter->args), [&](std::span<Node* const> at) {
      Node* total = b.integer(0);
      for (int k = 0; k < kDigits; ++k) {
        Node* sum = b.op(Op::ToInt, {b.load(digits_[counter][k], at)});
        total = b.add(total, b.op(Op::Shl, {sum, b.integer(k * kDigitBits)}));
      }
      b.accumulate((*this)(counter), at, total);
    });
    digits_.erase(counter);
  }

  std::map<const Node*, std::array<Node*, kDigits>> digits_;
};

}  // namespace

ir::Function with_real_sums(ir::Function function) {
  if (std::ranges::all_of(function.body->nodes, [](Node* node) { return counters_of(node).empty(); })) return function;
  ir::Function result(*function.module, function.name);
  ir::Builder builder(result, ir::Hoisting::None);
  SumConverter(builder).clone(*function.body);
  return result;
}

}  // namespace stanchion::codegen::gpu
