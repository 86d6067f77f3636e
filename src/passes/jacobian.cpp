// A Jacobian is one reverse sweep for each output. For a small system each sweep is its own code, in which the
// zeros of the Jacobian vanish and the forward passes are shared.
#include "ir/calls.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

constexpr int64_t kMaxSeparateNodes = 6000;

// The arguments of the function for one row, after those of the system.
constexpr int kRowIndex = ir::kSystemOutput + 1;
constexpr int kRowTarget = kRowIndex + 1;
constexpr int kRowGradient = kRowTarget + 1;  // In x, and the next in the parameters.

Node* find_argument(const ir::Function& function, int number) {
  for (Node* node : function.body->nodes) {
    if (node->op == Op::Argument && node->number == number) return node;
  }
  return nullptr;
}

// Copies a function into another, with its arguments replaced.
class Inliner : public ir::Cloner {
 public:
  Inliner(ir::Builder& b, std::function<Node*(Node*, std::vector<Node*> dims)> argument)
      : Cloner(b), argument_(std::move(argument)) {}

  using Cloner::clone;
  void clone(Node* node) override {
    if (node->op != Op::Argument) return Cloner::clone(node);
    bind(node, argument_(node, (*this)(node->args)));
  }

 private:
  std::function<Node*(Node*, std::vector<Node*>)> argument_;
};

// The function whose target is one output: `row`, or else the one that an argument names.
ir::Function row_function(const ir::Function& system, std::optional<int64_t> row) {
  Draft copy(system, ir::Hoisting::Certain);
  ir::Builder& b = copy.b;
  Inliner inliner(b, [&](Node* argument, std::vector<Node*> dims) {
    if (argument->number == ir::kSystemOutput) return b.alloc(ir::Type::Real, std::move(dims));
    return b.make(Op::Argument, argument->type, std::move(dims), *argument);
  });
  inliner.clone(*system.body);
  Node* index = row ? b.integer(*row) : b.load(b.make(Op::Argument, ir::Type::Int, {}, {.number = kRowIndex}));
  Node* target = b.make(Op::Argument, ir::Type::Real, {}, {.number = kRowTarget});
  b.store(target, {}, b.real(0));
  b.accumulate(target, {}, b.load(inliner(find_argument(system, ir::kSystemOutput)), {&index, 1}));
  return std::move(copy.draft);
}

}  // namespace

void add_jacobian(ir::Function& function,
                  const std::function<void(ir::Function&, const Derivative&)>& differentiate_row) {
  Draft whole(function, ir::Hoisting::Speculative);
  ir::Builder& b = whole.b;
  ir::Cloner primal(b);
  primal.clone(*function.body);
  const auto size_of = [&](int number) { return primal(find_argument(function, number))->args[0]; };
  Node* outputs = size_of(ir::kSystemOutput);
  Node* jacobian =
      b.make(Op::Argument, ir::Type::Real, {b.add(size_of(0), size_of(1)), outputs}, {.number = ir::kSystemOutput + 1});

  const auto emit_row = [&](Node* index) {
    ir::Function row = row_function(function, ir::constant_int(index));
    differentiate_row(row, {{{0, kRowGradient}, {1, kRowGradient + 1}}, kRowTarget});
    // The row has the system's arguments in their order, less the output.
    auto next = function.body->nodes.begin();
    Inliner inliner(b, [&](Node* argument, std::vector<Node*> dims) {
      if (argument->number < ir::kSystemOutput) {
        while ((*next)->op != Op::Argument || (*next)->number != argument->number) ++next;
        return primal(*next++);
      }
      Node* local = b.alloc(argument->type, std::move(dims));
      if (argument->number == kRowIndex) b.store(local, {}, index);
      return local;
    });
    inliner.clone(*row.body);
    for (int part = 0; part < 2; ++part) {
      Node* gradient = inliner(find_argument(row, kRowGradient + part));
      b.loop(size_of(part), [&](Node* k) {
        b.store(jacobian, std::array{part == 0 ? k : b.add(k, size_of(0)), index}, b.load(gradient, {&k, 1}));
      });
    }
  };
  const auto count = ir::constant_int(outputs);
  if (count && *count * function.node_count() <= kMaxSeparateNodes) {
    for (int64_t row = 0; row < *count; ++row) emit_row(b.integer(row));
  } else {
    b.loop(outputs, emit_row);
  }
  function = std::move(whole.draft);
}

}  // namespace stanchion::passes
