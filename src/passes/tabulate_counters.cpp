#include <algorithm>
#include <array>

#include "ir/exported.hpp"
#include "passes/loop_slice.hpp"
#include "passes/shard.hpp"

namespace stanchion::passes {
namespace {

constexpr double kMostFixedElements = 1 << 26;

class SliceCloner : public ir::Cloner {
 public:
  SliceCloner(ir::Builder& builder, const Slice& slice) : Cloner(builder), slice_(slice) {}

  using Cloner::clone;
  void clone(Node* node) override {
    if (slice_.contains(node)) Cloner::clone(node);
  }

 private:
  const Slice& slice_;
};

// The counter's value before each iteration, and after the last.
std::optional<ir::DataArray> trace(ir::Function& function, Node* loop, const Node* counter, int64_t first,
                                   const Executor& execute) {
  const Slice slice = slice_loop(loop, [&](const Node* node) { return writes(node, counter); });
  const auto is_known = [&](const Node* arg) {
    return arg->op == Op::Const || arg->op == Op::Data || arg == counter || ir::is_within(arg, loop);
  };
  const auto can_run = [&](const Node* node) {
    return node->op != Op::Routine && std::ranges::all_of(node->args, is_known);
  };
  if (!std::ranges::all_of(slice, can_run)) return std::nullopt;

  Draft ahead(function, ir::Hoisting::Certain);
  ir::Builder& b = ahead.b;
  Node* count = b.integer(loop->args[0]->number);
  Node* table = b.alloc(ir::Type::Int, {b.add(count, 1)});
  Node* own = b.alloc(ir::Type::Int);
  const auto record = [&](Node* index) {
    Node* value = b.load(own);
    b.make(Op::Check, ir::Type::Void, {b.op(Op::Lt, {b.op(Op::Abs, {value}), b.integer(ir::kUnbounded)})});
    b.store(table, std::array{index}, value);
  };
  b.store(own, {}, b.integer(first));
  b.loop(count, [&](Node* index) {
    record(index);
    SliceCloner cloner(b, slice);
    cloner.bind(loop, index);
    cloner.bind(counter, own);
    cloner.clone(*loop->blocks[0]);
  });
  record(count);
  b.make(Op::Routine, ir::Type::Void, {table}, {.name = "export"});
  std::optional<ir::DataArray> values;
  ir::Environment environment;
  environment.receive = [&](std::span<const ir::Operand> tables) { values = ir::to_data(tables[0], counter->name); };
  return execute(ahead.draft, environment) == ir::Status::Ok ? std::move(values) : std::nullopt;
}

class CounterTabulator : public Rewriter {
 public:
  CounterTabulator(ir::Function& function, const Executor& execute)
      : Rewriter(function, ir::Hoisting::Certain), execute_(execute) {
    ir::walk(*function.body, [&](const Node* node) {
      if (node->op == Op::Resizable && node->rank() == 1 && node->parent == function.body) capacities_[node] = 0;
      for (const Node* arg : node->args) {
        if (!capacities_.contains(arg) || node->is_access() || node->op == Op::Dim) continue;
        const double size = node->op == Op::Resize ? node->args[1]->range.high : kMostFixedElements;
        capacities_[arg] = std::max(capacities_[arg], size);
      }
    });
    std::erase_if(capacities_, [](const auto& entry) { return entry.second >= kMostFixedElements; });
    changed = !capacities_.empty();
  }

  bool changed = false;

  using Rewriter::clone;
  void clone(Node* node) override {
    b.span = node->span;
    if (const auto capacity = capacities_.find(node); capacity != capacities_.end()) {
      bind(node, b.alloc(node->type, {b.integer(static_cast<int64_t>(capacity->second))}, node->name));
      b.store(sizes_[node] = b.alloc(ir::Type::Int), {}, b.integer(0));
    } else if (node->op == Op::Resize && sizes_.contains(node->args[0])) {
      b.store(sizes_.at(node->args[0]), {}, (*this)(node->args[1]));
    } else if (node->op == Op::Dim && sizes_.contains(node->args[0])) {
      bind(node, b.load(sizes_.at(node->args[0])));
    } else if (node->parent == source.body) {
      clone_statement(node);
    } else {
      Rewriter::clone(node);
    }
  }

 private:
  struct Counter {
    const Node* source;
    Node* copy;
    Node* table;
  };

  void clone_statement(Node* node) {
    const bool counted = node->op == Op::For && node->args.size() == 1 && ir::constant_int(node->args[0]) > 0;
    std::vector<Counter> counters;
    for (const ir::BufferUse& use : ir::effects_of(node).buffers) {
      const auto first = use.written() ? values_.extract(use.buffer) : decltype(values_)::node_type();
      if (!first || !counted || use.whole) continue;
      if (auto values = trace(source, node, use.buffer, first.mapped(), execute_)) {
        counters.push_back({use.buffer, (*this)(use.buffer), b.data(source.module->add_data(std::move(*values)))});
      }
    }
    if (node->op == Op::Store && node->buffer()->op == Op::Alloc && node->indices().empty()) {
      if (const auto value = ir::constant_int(node->value())) values_[node->buffer()] = *value;
    }
    if (counters.empty()) return Rewriter::clone(node);
    changed = true;
    Node* count = (*this)(node->args[0]);
    b.loop(count, [&](Node* index) {
      bind(node, index);
      for (const Counter& counter : counters) {
        bind(counter.source, b.alloc(ir::Type::Int));
        b.store(copies_.at(counter.source), {}, b.load(counter.table, std::array{index}));
      }
      clone(*node->blocks[0]);
    });
    for (const Counter& counter : counters) {
      bind(counter.source, counter.copy);
      b.store(counter.copy, {}, b.load(counter.table, std::array{count}));
    }
  }

  const Executor& execute_;
  std::unordered_map<const Node*, double> capacities_;  // Of the arrays that grow.
  std::unordered_map<const Node*, Node*> sizes_;        // Their present sizes, which are counters the next time.
  std::unordered_map<const Node*, int64_t> values_;     // Of Int variables, before the present statement.
};

}  // namespace

bool tabulate_counters(ir::Function& function, const Executor& execute) {
  CounterTabulator pass(function, execute);
  pass.run();
  return pass.changed;
}

}  // namespace stanchion::passes
