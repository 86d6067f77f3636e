#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// Unrolling turns small arrays into scalars. It never depends on the size of the data, beyond these limits.
constexpr int64_t kMaxUnrolledCount = 8;
constexpr int64_t kMaxUnrolledTopCount = 4;
constexpr double kMaxUnrolledNodes = 400;
constexpr size_t kMaxKnownElements = 128;

// The nodes that a loop becomes if it and all inside it are unrolled; infinite if one of them cannot be.
double unrolled_size(const Node* node, bool calls_allowed) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  if (node->op == Op::Routine || node->op == Op::Reverse || (node->op == Op::Call && !calls_allowed)) return kNever;
  double size = 0;
  for (const Block* block : node->blocks) {
    for (const Node* inner : block->nodes) size += unrolled_size(inner, calls_allowed);
  }
  if (node->op != Op::For) return size + 1;
  const double count = node->args[0]->range.high;
  return node->args.size() == 1 && count <= kMaxUnrolledCount ? std::max(count, 1.0) * size : kNever;
}

// If a loop runs over a flattened matrix, and divides its index to find the row and column: the number of rows.
int64_t flattened_rows(const Node* loop, int64_t count) {
  for (const Node* node : loop->blocks[0]->nodes) {
    const int64_t rows = node->op == Op::Rem && node->args[0] == loop ? ir::constant_int(node->args[1]).value_or(0) : 0;
    if (rows > 1 && count > rows && count % rows == 0) return rows;
  }
  return 0;
}

class Simplifier : public Rewriter {
 public:
  Simplifier(ir::Function& function, ir::Hoisting hoisting)
      : Rewriter(function, hoisting), primal_only_(hoisting == ir::Hoisting::Speculative) {}

  using Rewriter::clone;
  void clone(Node* node) override {
    b.span = node->span;
    switch (node->op) {
      case Op::Load: return bind(node, load(node));
      case Op::Store:
      case Op::Accumulate: return write(node);
      case Op::For: return loop(node);
      case Op::If: return branch(node);
      case Op::Div:
      case Op::Rem:
        if (const auto at = positions_.find(node->args[0]);
            at != positions_.end() && ir::constant_int(node->args[1]) == at->second.rows) {
          return bind(node, node->op == Op::Rem ? at->second.row : at->second.column);
        }
        break;
      case Op::Linearized:
        if (primal_only_) return bind(node, (*this)(node->args[0]));
        break;
      case Op::Reverse:
        if (primal_only_) return;
        break;
      default: break;
    }
    Rewriter::clone(node);
    if (node->op == Op::Routine || node->op == Op::Resize || node->op == Op::Reverse) forget(written_by(node));
  }

 private:
  // An element's present value.
  struct Known {
    std::vector<Node*> indices;
    Node* value;
    const Block* block;  // Where that holds.
    bool stored;
  };
  // A loop or branch being built, with the buffers that it writes.
  struct Open {
    int depth;
    std::vector<Node*> written;
  };

  struct Position {
    int64_t rows;
    Node* row;
    Node* column;
  };

  std::vector<Node*> written_by(Node* node) {
    std::vector<Node*> buffers;
    for (const ir::BufferUse& use : ir::effects_of(node).buffers) {
      if (use.written()) buffers.push_back((*this)(use.buffer));
    }
    return buffers;
  }

  void forget(const std::vector<Node*>& buffers) {
    for (const Node* buffer : buffers) known_.erase(buffer);
  }

  bool is_open(const Block* block) const {
    const Block* open = b.block();
    while (open->depth > block->depth) open = open->owner->parent;
    return open == block;
  }

  const Known* find(const Node* buffer, const std::vector<Node*>& indices) {
    std::vector<Known>& elements = known_[buffer];
    std::erase_if(elements, [&](const Known& known) { return !is_open(known.block); });
    const auto found = std::ranges::find(elements, indices, &Known::indices);
    return found == elements.end() ? nullptr : &*found;
  }

  void remember(const Node* buffer, Known known) {
    std::vector<Known>& elements = known_[buffer];
    if (elements.size() == kMaxKnownElements) elements.erase(elements.begin());
    elements.push_back(std::move(known));
  }

  Node* load(const Node* node) {
    Node* buffer = (*this)(node->buffer());
    std::vector<Node*> indices = (*this)(node->indices());
    if (buffer->op == Op::Data) return b.load(buffer, indices);
    if (const Known* known = find(buffer, indices)) return known->value;
    int outermost = 0;
    for (const Open& open : open_) {
      if (std::ranges::find(open.written, buffer) != open.written.end()) outermost = open.depth;
    }
    Node* value = b.load_invariant(buffer, indices, outermost);
    remember(buffer, {std::move(indices), value, value->parent, false});
    return value;
  }

  void write(const Node* node) {
    Node* buffer = (*this)(node->buffer());
    std::vector<Node*> indices = (*this)(node->indices());
    Node* value = (*this)(node->value());
    const Known* known = find(buffer, indices);
    bool stores = node->op == Op::Store;
    if (stores && known && known->value == value) return;
    // Differentiation needs to see the additions to the target.
    if (!stores && known && known->stored && known->block == b.block() && (primal_only_ || buffer->op == Op::Alloc)) {
      value = b.add(known->value, value);
      stores = true;
    }
    stores ? b.store(buffer, indices, value) : b.accumulate(buffer, indices, value);
    std::erase_if(known_[buffer], [&](const Known& other) { return may_overlap(other.indices, indices); });
    if (stores) remember(buffer, {std::move(indices), value, b.block(), true});
  }

  void loop(Node* node) {
    Node* count = (*this)(node->args[0]);
    Node* flag = node->args.size() > 1 ? (*this)(node->args[1]) : nullptr;
    const auto iteration = [&](Node* index) {
      bind(node, index);
      clone(*node->blocks[0]);
    };
    const bool nested = loop_depth_ > 0;
    const auto trips = flag ? std::nullopt : ir::constant_int(count);
    if (trips && (*trips <= 1 || (*trips <= (nested ? kMaxUnrolledCount : kMaxUnrolledTopCount) &&
                                  unrolled_size(node, nested) <= kMaxUnrolledNodes))) {
      for (int64_t k = 0; k < *trips; ++k) iteration(b.integer(k));
      return;
    }
    open_.push_back({b.block()->depth + 1, written_by(node)});
    forget(open_.back().written);
    ++loop_depth_;
    if (const int64_t rows = trips ? flattened_rows(node, *trips) : 0) {
      b.loops(std::array{b.integer(rows), b.integer(*trips / rows)}, [&](Indices at) {
        open_.back().depth = b.block()->depth;  // A load of what the loop writes must stay in the inner loop.
        positions_[node] = {rows, at[0], at[1]};
        iteration(b.add(b.mul(at[1], b.integer(rows)), at[0]));
      });
      positions_.erase(node);
    } else {
      b.loop(count, iteration, flag, node->parallel);
    }
    --loop_depth_;
    open_.pop_back();
  }

  void branch(Node* node) {
    Node* condition = (*this)(node->args[0]);
    if (const auto known = ir::constant_int(condition)) return clone(*node->blocks[*known != 0 ? 0 : 1]);
    const std::vector<Node*> written = written_by(node);
    open_.push_back({b.block()->depth + 1, written});
    std::vector<std::vector<Known>> before;
    for (const Node* buffer : written) before.push_back(known_[buffer]);
    clone_sides(node, condition, [&] {
      for (size_t k = 0; k < written.size(); ++k) known_[written[k]] = std::move(before[k]);
    });
    open_.pop_back();
    forget(written);
  }

  void clone_sides(const Node* node, Node* condition, const std::function<void()>& between) {
    const auto then = [&] { clone(*node->blocks[0]); };
    const auto otherwise = [&] {
      between();
      clone(*node->blocks[1]);
    };
    b.branch(condition, then, otherwise);
  }

  bool primal_only_;
  int loop_depth_ = 0;
  std::unordered_map<const Node*, std::vector<Known>> known_;
  std::vector<Open> open_;
  std::unordered_map<const Node*, Position> positions_;  // Of flattened loops.
};

}  // namespace

void simplify(ir::Function& function, ir::Hoisting hoisting) { Simplifier(function, hoisting).run(); }

}  // namespace stanchion::passes
