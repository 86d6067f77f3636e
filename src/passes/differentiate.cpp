// Reverse mode, block by block. A block is swept: run forwards, and then differentiated backwards while its values are
// still in scope. Backwards, a loop or branch sweeps its own block, so each iteration is replayed rather than
// recorded. A replay leaves outer buffers alone, and takes what has since been overwritten from checkpoints.
//
// Additions to the target have the adjoint 1 and may happen at any time, so they are made only in the replay. A loop
// that does nothing else then runs once, for value and gradient together.
#include <algorithm>
#include <deque>

#include "passes/activity.hpp"
#include "passes/checkpoints.hpp"
#include "passes/partials.hpp"

namespace stanchion::passes {
namespace {

// Below this many iterations, keeping a special function's value is cheaper than computing it again.
constexpr double kMaxKeptCalls = 1 << 16;

class Differentiator : public Rewriter {
 public:
  Differentiator(ir::Function& function, const Derivative& derivative)
      : Rewriter(function, ir::Hoisting::Speculative),
        derivative_(derivative),
        active_(find_active(function, derivative)),
        order_(function.node_count()),
        adds_to_target_(function.node_count()) {
    int position = 0;
    ir::walk(*function.body, [&](Node* node) {
      order_[node->id] = position++;
      if (node->op == Op::Argument && node->number == derivative.target_argument) target_ = node;
      defers_ &= node->op != Op::Load || node->buffer() != target_;
      for (const Node* arg : node->args) {
        if (writes(node, arg)) writers_[arg].push_back(node);
      }
    });
    for (const Node* write : writers_[target_]) {
      for (const Node* node = write; node && defers_; node = node->parent->owner) adds_to_target_[node->id] = true;
    }
  }

  void run() {
    sweep(*source.body);
    commit();
  }

  // The forward pass of the innermost sweep.
  using Rewriter::clone;
  void clone(Node* node) override {
    if (node->op == Op::Linearized && !derivative_.again) return bind(node, (*this)(node->args[0]));
    if (explicit_) return clone_explicit(node);
    Level& level = levels_.back();
    for (Level& outer : levels_) {
      if (&outer != &level && outer.checkpoints.has(node)) return bind(node, outer.checkpoints.restore(node));
    }
    if (node->op == Op::Reverse || !runs_here(node)) return;
    if (node->op == Op::For) return forward_loop(node);
    Rewriter::clone(node);
    if (level.checkpoints.has(node)) level.checkpoints.save(node, (*this)(node));
  }

 private:
  struct Level {
    const Block* block;
    Checkpoints checkpoints;
  };

  bool is_active(const Node* node) const { return active_[node->id]; }
  bool is_outer(const Node* buffer) const { return buffer->parent->depth < levels_.back().block->depth; }

  // Whether the node's effect belongs to the present forward pass; each effect on the outside happens in just one.
  bool runs_here(const Node* node) const {
    const Block* block = levels_.back().block;
    if (node->op == Op::Print) return block == source.body;
    if (node->is_access() && adds_to_target_[node->id]) return node->parent == block;
    if (node->op == Op::Check && node->number == static_cast<int>(ir::CheckKind::Reject)) {
      // A check goes with the additions around it, unless it may be what ends a loop.
      const Block* home = node->parent;
      while (home->owner && !adds_to_target_[home->owner->id]) home = home->owner->parent;
      bool in_open_loop = false;
      for (const Block* inner = node->parent; inner != block; inner = inner->owner->parent) {
        in_open_loop |= inner->owner->op == Op::For && inner->owner->args[0]->range.high >= ir::kUnbounded;
      }
      return home == block || in_open_loop;
    }
    return std::ranges::none_of(node->args, [&](const Node* arg) { return writes(node, arg) && is_outer(arg); });
  }

  void forward_loop(Node* loop) {
    Checkpoints& checkpoints = levels_.back().checkpoints;
    Node* flag = loop->args.size() > 1 ? (*this)(loop->args[1]) : nullptr;
    Node* trips = nullptr;
    if (flag && loop->parent == levels_.back().block) {
      trips = trips_[loop] = b.alloc(ir::Type::Int);
      b.store(trips, {}, b.integer(0));
    }
    checkpoints.start_loop(loop);
    const auto iteration = [&](Node* index) {
      bind(loop, index);
      checkpoints.count_iteration(loop);
      if (trips) b.store(trips, {}, b.add(index, 1));
      clone(*loop->blocks[0]);
    };
    b.loop((*this)(loop->args[0]), iteration, flag);
  }

  bool needs_reverse(Node* construct) const {
    bool needed = adds_to_target_[construct->id];
    ir::walk(construct, [&](const Node* node) {
      needed |= node->is_access() && is_active(node->buffer()) && !ir::is_within(node->buffer(), construct) &&
                node->op != Op::Load;
    });
    return needed;
  }

  // The nodes in a construct from which its writes to the buffers of `block` are computed.
  std::vector<bool> feeding_writes(Node* construct, const Block& block) {
    std::vector<bool> feeds(order_.size());
    const std::function<void(const Node*)> mark = [&](const Node* node) {
      if (feeds[node->id] || !ir::is_within(node, construct)) return;
      feeds[node->id] = true;
      for (const Node* arg : node->args) mark(arg);
      if (node->is_buffer()) std::ranges::for_each(writers_[node], mark);
    };
    ir::walk(construct, [&](const Node* node) {
      if (node->is_access() && node->op != Op::Load && node->buffer()->parent == &block && !adds_to_target_[node->id])
        mark(node);
    });
    return feeds;
  }

  // Reserves the construct's checkpoints, and says whether the forward pass has any reason to run it.
  bool prepare(Node* construct, Level& level) {
    const ir::Effects effects = ir::effects_of(construct);
    bool needed = !adds_to_target_[construct->id] || effects.ordered || construct->args.size() > 1;
    for (const ir::BufferUse& use : effects.buffers) {
      if (use.buffer->parent != level.block || (use.buffer == target_ && defers_)) continue;
      needed |= use.written();
      for (Node* access : use.accesses) {
        if (access->op != Op::Load || !may_be_overwritten(access, writers_[use.buffer], order_)) continue;
        level.checkpoints.reserve(access, level.block);
        needed = true;
      }
    }
    if (needed && needs_reverse(construct)) {
      const std::vector<bool> feeds = feeding_writes(construct, *level.block);
      ir::walk(construct, [&](Node* node) {
        const bool slow = (node->op == Op::Div || node->op == Op::Sqrt) && !construct->parallel;
        if (!(slow || node->op == Op::Call || node->op == Op::HostCall) || !feeds[node->id]) return;
        if (node->type != ir::Type::Real) return;
        double iterations = 1;
        for (const Block* inner = node->parent; inner != level.block; inner = inner->owner->parent) {
          if (inner->owner->op == Op::For) iterations *= inner->owner->args[0]->range.high;
        }
        const auto kept = [&](const Level& outer) { return outer.checkpoints.has(node); };
        if (iterations <= kMaxKeptCalls && std::ranges::none_of(levels_, kept))
          level.checkpoints.reserve(node, level.block);
      });
    }
    return needed;
  }

  void sweep(const Block& block) {
    levels_.push_back({&block, Checkpoints(b, *this)});
    for (Node* node : block.nodes) {
      if ((node->op != Op::For && node->op != Op::If) || prepare(node, levels_.back())) clone(node);
    }
    for (Node* node : block.nodes) {
      if (node->op == Op::Argument) make_shadow(node);
    }
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) reverse(*node);
    levels_.pop_back();
  }

  // The buffer of a buffer's adjoints, which starts as zeros.
  void make_shadow(Node* buffer) {
    Node* shadow = nullptr;
    const std::vector<Node*> dims = b.dims((*this)(buffer));
    if (buffer->op == Op::Argument && buffer != target_) {
      const auto gradient = derivative_.gradient_arguments.find(static_cast<int>(buffer->number));
      if (gradient == derivative_.gradient_arguments.end()) return;
      ir::Attributes attributes = *buffer;
      attributes.number = gradient->second;
      shadow = b.make(Op::Argument, ir::Type::Real, dims, attributes);
    } else {
      shadow = b.alloc(ir::Type::Real, dims, "adjoint of " + buffer->name);
    }
    b.loops(dims, [&](Indices at) { b.store(shadow, at, b.real(buffer == target_ ? 1 : 0)); });
    shadows_[buffer] = shadow;
  }

  void add_adjoint(const Node* value, Node* term) {
    if (!term || !is_active(value)) return;
    if (value->parent != levels_.back().block) return b.accumulate(slots_.at(value), {}, term);
    Node*& adjoint = adjoints_[value];
    adjoint = adjoint ? b.add(adjoint, term) : term;
  }

  void reverse(Node* node) {
    b.span = node->span;
    if (!node->is_pure() && !node->is_buffer()) {
      for (const ir::BufferUse& use : ir::effects_of(node).buffers) {
        if (is_active(use.buffer) && !shadows_.contains(use.buffer)) make_shadow(use.buffer);
      }
    }
    if (node->op == Op::For || node->op == Op::If) {
      if (needs_reverse(node)) reverse_construct(node);
    } else if (node->op == Op::Reverse) {
      explicit_ = true;
      if (is_active(node)) clone(*node->blocks[0]);
      explicit_ = false;
    } else if (node->op == Op::Store || node->op == Op::Accumulate) {
      reverse_write(node);
    } else if (const auto found = adjoints_.find(node); found != adjoints_.end()) {
      Node* adjoint = found->second;
      adjoints_.erase(found);
      if (node->op == Op::Load) return b.accumulate(shadows_.at(node->buffer()), (*this)(node->indices()), adjoint);
      for (size_t k = 0; k < node->args.size(); ++k) {
        if (is_active(node->args[k])) add_adjoint(node->args[k], pull_back(b, *this, node, k, adjoint));
      }
    }
  }

  void reverse_write(const Node* write) {
    if (adds_to_target_[write->id]) return add_adjoint(write->value(), b.real(1));
    if (!is_active(write->buffer())) return;
    Node* shadow = shadows_.at(write->buffer());
    const std::vector<Node*> indices = (*this)(write->indices());
    add_adjoint(write->value(), b.load(shadow, indices));
    if (write->op == Op::Store) b.store(shadow, indices, b.real(0));
  }

  void reverse_construct(Node* construct) {
    // The adjoints of this block's values leave the construct through buffers.
    std::vector<const Node*> used;
    ir::walk(construct, [&](const Node* node) {
      for (const Node* arg : node->args) {
        if (arg->parent != construct->parent || arg->is_buffer() || !is_active(arg) || slots_.contains(arg)) continue;
        b.store(slots_[used.emplace_back(arg)] = b.alloc(ir::Type::Real), {}, b.real(0));
      }
    });
    if (construct->op == Op::If) {
      b.branch((*this)(construct->args[0]), [&] { sweep(*construct->blocks[0]); },
               [&] { sweep(*construct->blocks[1]); });
    } else {
      Node* count = (*this)(construct->args[0]);
      if (construct->args.size() > 1) count = b.op(Op::Min, {b.load(trips_.at(construct)), count});
      b.loop(count, [&](Node* step) {
        bind(construct, construct->parallel ? step : b.sub(b.add(count, -1), step));
        sweep(*construct->blocks[0]);
      });
    }
    for (const Node* value : used) add_adjoint(value, b.load(slots_.extract(value).mapped()));
  }

  // Inside a Reverse, whose code is already the derivative.
  void clone_explicit(Node* node) {
    if (node->op == Op::Adjoint) {
      if (!is_active(node->args[0])) make_shadow_unless_input(node->args[0]);
      bind(node, shadows_.at(node->args[0]));
    } else if (node->op != Op::Accumulate || node->buffer()->op != Op::Adjoint || is_active(node->buffer()->args[0])) {
      Rewriter::clone(node);
    }
  }

  void make_shadow_unless_input(Node* buffer) {
    if (buffer->op != Op::Argument || !shadows_.contains(buffer)) make_shadow(buffer);
  }

  const Derivative& derivative_;
  std::vector<bool> active_;
  std::vector<int> order_;
  std::vector<bool> adds_to_target_;  // The additions that are deferred, and the constructs around them.
  std::unordered_map<const Node*, std::vector<Node*>> writers_;
  Node* target_ = nullptr;
  bool defers_ = true;  // False if the program reads the target.
  bool explicit_ = false;
  std::deque<Level> levels_;
  std::unordered_map<const Node*, Node*> shadows_, adjoints_, slots_, trips_;
};

}  // namespace

void differentiate(ir::Function& function, const Derivative& derivative) {
  if (derivative.again) expose_partials(function);
  Differentiator(function, derivative).run();
}

}  // namespace stanchion::passes
