// A recurrence runs one iteration at a time, but much of its body often does not depend on the previous one, or is not
// needed by the next. Those parts become maps before and after it, and values pass between them in arrays.
#include <algorithm>
#include <unordered_set>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

constexpr double kMinCount = 12;
constexpr double kMaxCount = 1 << 22;
// In scalar operations: what a division or root costs, and what it costs to pass a value through memory.
constexpr double kDivisionWork = 10;
constexpr double kHandOverWork = 3;

enum Phase : uint8_t { kBefore, kDuring, kAfter };

// The statements of a loop's body that one statement needs: its operands, and all that touch its private buffers.
using Needs = std::unordered_map<const Node*, std::vector<Node*>>;

Needs find_needs(const Block& body) {
  Needs needs;
  for (Node* statement : body.nodes) {
    ir::walk(statement, [&](const Node* node) {
      for (Node* arg : node->args) {
        if (arg->parent != &body || arg == statement) continue;
        needs[statement].push_back(arg);
        if (arg->is_buffer()) needs[arg].push_back(statement);
      }
    });
  }
  return needs;
}

class Splitter : public Rewriter {
 public:
  explicit Splitter(ir::Function& function) : Rewriter(function, ir::Hoisting::Speculative) {}
  bool changed = false;

  using Rewriter::clone;
  void clone(Node* node) override {
    if (node->op != Op::For) return Rewriter::clone(node);
    // Inside a long map the lanes are busy already.
    const bool is_wide = node->parallel && node->args[0]->range.high >= kMinCount / 2;
    wide_loops_ += is_wide ? 1 : 0;
    if (wide_loops_ > 0 || node->parallel || !split(node)) Rewriter::clone(node);
    wide_loops_ -= is_wide ? 1 : 0;
  }

 private:
  using Phases = std::unordered_map<const Node*, Phase>;

  // Integer arithmetic and reads of what the loop leaves alone are repeated in each phase that needs them.
  static bool is_free(const Node* node, const Phases& phases) {
    if (phases.at(node) != kBefore || !(node->op == Op::Load || (node->is_pure() && node->type != ir::Type::Real)))
      return false;
    return std::ranges::all_of(node->args,
                               [&](const Node* arg) { return arg->parent != node->parent || is_free(arg, phases); });
  }

  static std::optional<Phases> assign_phases(Node* loop, Needs& needs) {
    const Block& body = *loop->blocks[0];
    const ir::Effects effects = ir::effects_of(loop);
    bool guarded = false;
    ir::walk(loop, [&](const Node* node) {
      guarded |= node->op == Op::Routine || node->op == Op::Resize || (node->op == Op::Check && node->number != 0);
    });
    if (effects.ordered || guarded) return std::nullopt;
    std::vector<Node*> carried;
    for (Node* statement : body.nodes) {
      if (std::ranges::any_of(ir::effects_of(statement).buffers, [&](const ir::BufferUse& own) {
            const ir::BufferUse* use = effects.find(own.buffer);
            return use && use->written() && (use->read || use->stored);
          })) {
        carried.push_back(statement);
      }
    }
    Needs users;
    for (Node* statement : body.nodes) {
      for (const Node* needed : needs[statement]) users[needed].push_back(statement);
    }
    const auto closure = [&](Needs& edges) {
      std::unordered_set<const Node*> seen;
      for (std::vector<Node*> pending = carried; !pending.empty();) {
        const Node* next = pending.back();
        pending.pop_back();
        if (seen.insert(next).second) pending.insert(pending.end(), edges[next].begin(), edges[next].end());
      }
      return seen;
    };
    const auto upstream = closure(needs);
    const auto downstream = closure(users);
    Phases phases;
    for (const Node* statement : body.nodes) {
      phases[statement] = !downstream.contains(statement) ? kBefore : upstream.contains(statement) ? kDuring : kAfter;
    }
    return phases;
  }

  // The values that cross from one phase to a later one.
  static std::vector<Node*> handed_over(const Block& body, Needs& needs, const Phases& phases) {
    std::vector<Node*> values;
    for (const Node* statement : body.nodes) {
      for (Node* needed : needs[statement]) {
        const bool crosses = phases.at(needed) != phases.at(statement) && !is_free(needed, phases);
        if (crosses && std::ranges::find(values, needed) == values.end()) values.push_back(needed);
      }
    }
    return values;
  }

  double gain(const Block& body, Needs& needs, const Phases& phases) const {
    double work = 0;
    for (const Node* node : body.nodes) {
      if (phases.at(node) == kDuring || is_free(node, phases)) continue;
      work += node->op == Op::Div || node->op == Op::Sqrt ? kDivisionWork : ir::estimate_work(*source.module, node);
    }
    return work - kHandOverWork * static_cast<double>(handed_over(body, needs, phases).size());
  }

  bool split(Node* loop) {
    const ir::Range& range = loop->args[0]->range;
    if (loop->args.size() > 1 || range.high < kMinCount || range.high > kMaxCount) return false;
    const Block& body = *loop->blocks[0];
    Needs needs = find_needs(body);
    std::optional<Phases> phases = assign_phases(loop, needs);
    if (!phases) return false;
    // The last phase goes back into the recurrence if it does not pay for itself.
    Phases two = *phases;
    for (auto& [node, phase] : two) phase = std::min(phase, kDuring);
    if (gain(body, needs, two) + kHandOverWork >= gain(body, needs, *phases)) phases = two;
    if (gain(body, needs, *phases) < kDivisionWork / 2) return false;
    emit(loop, needs, *phases);
    return changed = true;
  }

  void emit(Node* loop, Needs& needs, const Phases& phases) {
    const Block& body = *loop->blocks[0];
    Node* count = (*this)(loop->args[0]);
    std::unordered_map<const Node*, Node*> arrays;
    for (const Node* value : handed_over(body, needs, phases)) {
      arrays[value] = b.alloc(ir::Type::Real, {b.op(Op::Max, {count, b.integer(0)})}, "handed over");
    }
    for (const Phase phase : {kBefore, kDuring, kAfter}) {
      b.loop(count, [&](Node* index) {
        bind(loop, index);
        for (Node* node : body.nodes) {
          const auto array = arrays.find(node);
          if (phases.at(node) == phase || is_free(node, phases)) {
            clone(node);
            if (array != arrays.end()) b.store(array->second, {&index, 1}, to_real((*this)(node)));
          } else if (array != arrays.end() && phases.at(node) < phase) {
            bind(node, from_real(b.load(array->second, {&index, 1}), node->type));
          }
        }
      });
    }
  }

  // An Int travels as its bits, since an array of Ints would keep only 32 of them.
  Node* to_real(Node* value) {
    if (value->type == ir::Type::Bool) return b.select(value, b.real(1), b.real(0));
    return value->type == ir::Type::Int ? b.op(Op::FromBits, {value}) : value;
  }

  Node* from_real(Node* value, ir::Type type) {
    if (type == ir::Type::Bool) return b.op(Op::Ne, {value, b.real(0)});
    return type == ir::Type::Int ? b.op(Op::ToBits, {value}) : value;
  }

  int wide_loops_ = 0;
};

}  // namespace

bool split_recurrences(ir::Function& function) {
  Splitter pass(function);
  pass.run();
  return pass.changed;
}

}  // namespace stanchion::passes
