// Makes nodes, and simplifies as it goes: it folds constants and comparisons that ranges decide, shares equal
// values, and moves each value out of the loops on which it does not depend.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "ir/ir.hpp"

namespace stanchion::ir {

enum class Hoisting : uint8_t {
  None,
  // Real arithmetic leaves only blocks that are sure to run. Needed before differentiation, where a value that was
  // computed but not used could turn an infinite partial derivative into a NaN.
  Certain,
  Speculative,
};

class Builder {
 public:
  explicit Builder(Function& function, Hoisting hoisting = Hoisting::Certain);

  Function& function() const { return *function_; }
  Block* block() const { return open_.back(); }
  // Given to the nodes made from now on, unless they bring their own.
  SourceSpan span;

  Node* integer(int64_t value);
  Node* real(double value);
  Node* boolean(bool value);

  // Any node without blocks. Returns an equal node if there is one, and null for a Check that cannot fail.
  Node* make(Op op, Type type, std::vector<Node*> args, const Attributes& attributes = {});
  // An arithmetic, logical or converting op, whose type follows from its args.
  Node* op(Op op, std::vector<Node*> args);
  Node* add(Node* a, Node* b) { return op(Op::Add, {a, b}); }
  Node* add(Node* a, int64_t b) { return add(a, integer(b)); }
  Node* sub(Node* a, Node* b) { return op(Op::Sub, {a, b}); }
  Node* mul(Node* a, Node* b) { return op(Op::Mul, {a, b}); }
  Node* select(Node* condition, Node* a, Node* b) { return op(Op::Select, {condition, a, b}); }

  Node* data(int64_t number);
  Node* alloc(Type type, std::vector<Node*> dims = {}, std::string name = {});
  std::vector<Node*> dims(Node* buffer);
  Node* load(Node* buffer, std::span<Node* const> indices = {});
  void store(Node* buffer, std::span<Node* const> indices, Node* value);
  void accumulate(Node* buffer, std::span<Node* const> indices, Node* value);

  // These skip the body, or run it in place, when the count or condition allows.
  void loop(Node* count, const std::function<void(Node* index)>& body, Node* flag = nullptr, bool parallel = false);
  void branch(Node* condition, const std::function<void()>& then, const std::function<void()>& otherwise = {});
  // One loop for each dimension, the first innermost.
  void loops(std::span<Node* const> counts, const std::function<void(std::span<Node* const> indices)>& body);

  // The parts of the above: begin makes a For, If or Reverse, enter and leave go around each of its blocks, and
  // append places it. Until then it is in no block, and values that leave it land in front of it.
  Node* begin(Op op, std::vector<Node*> args, const Attributes& attributes = {});
  void enter(Block* block);
  void leave();
  void append(Node* node);

  // A Load that goes as far out as `outermost`, if its indices are surely in range; the caller knows that nothing
  // writes the buffer in between.
  Node* load_invariant(Node* buffer, std::span<Node* const> indices, int outermost);

 private:
  Node* create(Op op, Type type, std::vector<Node*> args, const Attributes& attributes, int depth);
  Node* shared(Op op, Type type, std::vector<Node*> args, const Attributes& attributes, int depth);
  int earliest_depth(std::span<Node* const> args, bool speculate, int outermost = 0) const;
  bool visible(const Node* node) const;

  Function* function_;
  Hoisting hoisting_;
  std::vector<Block*> open_;
  std::unordered_multimap<size_t, Node*> values_;
};

// Copies nodes through a builder, into the same function or another.
class Cloner {
 public:
  explicit Cloner(Builder& builder) : builder_(builder) {}
  virtual ~Cloner() = default;

  void bind(const Node* from, Node* to) { copies_[from] = to; }
  // The copy of a node. Const and Data are made on demand; any other node that has none stands for itself.
  virtual Node* operator()(Node* node);
  std::vector<Node*> operator()(std::span<Node* const> nodes);

  void clone(const Block& block);
  // Subclasses override this to rewrite as they copy.
  virtual void clone(Node* node);

 protected:
  Builder& builder_;
  std::unordered_map<const Node*, Node*> copies_;
};

}  // namespace stanchion::ir
