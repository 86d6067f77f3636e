// Stan values while they are lowered. A container is its dimensions and a recipe for any one element, so a view
// copies nothing, and a chain of elementwise operations becomes one loop where its result is used.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/builder.hpp"
#include "stan/ast.hpp"

namespace stanchion::stan::lower {

using ir::Node;
using ir::Op;
using Indices = std::span<Node* const>;

struct Origin;

struct Value {
  Type type;
  // type.rank() of them, and then 2 for the parts of a complex number.
  std::vector<Node*> dims;
  // Emits the code for one element, at indices from 0 that are known to be in range.
  std::function<Node*(Indices)> at;
  // Stores or adds to one element of something assignable.
  std::function<void(Indices, Node* value, bool add)> put;
  Node* scalar = nullptr;    // An int or real that has been computed.
  Node* buffer = nullptr;    // Set when the value is the whole of a buffer.
  std::vector<Node*> reads;  // The buffers that `at` loads from.
  bool costly = false;       // `at` does arithmetic, so asking twice for an element is a waste.
  bool parameter = false;    // Stan would give it an autodiff type.
  bool stopped = false;      // `buffer` has a derivative that this value does not pass on.
  // A tuple's members, each with the dimensions of the arrays around the tuple first; or a function's bound arguments.
  std::vector<Value> members;
  std::string text;  // A string's, or the name by which a function was passed.
  const FunctionDefinition* function = nullptr;
  std::shared_ptr<const Origin> origin;
  // For a variable that is a view: the buffer into which it was last copied for a routine.
  std::shared_ptr<Node*> last_copy;

  bool is_tuple() const { return type.scalar == Scalar::Tuple; }
  bool is_complex() const { return type.scalar == Scalar::Complex; }
  // Takes on what a value from which this one is computed reads and costs.
  void derive_from(const Value& source);
};

// The call that made a value.
struct Origin {
  std::string function;
  Value source;
};

// What an index keeps of one dimension: one position, or `size` of them.
struct Selector {
  Node* single = nullptr;
  Node* size = nullptr;
  std::function<Node*(Node*)> position;  // Empty for the whole dimension.
};

ir::Type element_type(const Type& type);
// The type of a tuple's member, inside the arrays around the tuple.
Type member_type(const Type& tuple, size_t member);
bool has_reals(const Type& type);
bool any_parameter(std::span<const Value> values);
void mark_parameter(Value& value, bool parameter);
// The value itself, or the members of its tuples at any depth.
void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit);

Value scalar_value(Node* node, bool parameter = false);
Value complex_value(ir::Builder& b, const Value& real, const Value& imaginary);
Value part_of(ir::Builder& b, const Value& complex, int part);
Value tuple_value(std::vector<Value> members);
Value buffer_value(ir::Builder& b, const Type& type, Node* buffer);
// A zero, or a container without elements.
Value empty_value(ir::Builder& b, const Type& type);
// The adjoint of a value that is whole buffers.
Value adjoint_view(ir::Builder& b, const Value& stored);

// A view. When one element is left it is not loaded until `settle`.
Value select(const Value& value, const std::vector<Selector>& selectors);
// Computes the scalars, so that they no longer depend on memory.
Value settle(ir::Builder& b, Value value);
Value element(ir::Builder& b, const Value& value, Indices leading);
Value promote(ir::Builder& b, Value value, const Type& to);
Value without_derivative(ir::Builder& b, Value value);

// Uninitialised storage for values like `model`, inside arrays of the dimensions `outer`.
Value allocate_like(ir::Builder& b, const Value& model, Indices outer = {}, const std::string& name = {});
// Runs the body for all indices. The last column of a matrix is outermost, and the parts of a complex are unrolled.
void for_each_element(ir::Builder& b, const Value& value, const std::function<void(Indices)>& body);
// The types and dimensions must agree, except that a scalar is repeated.
void copy(ir::Builder& b, const Value& to, const Value& from, bool add = false);
// A copy in fresh buffers; scalars stay in them.
Value store(ir::Builder& b, const Value& value);
Node* element_count(ir::Builder& b, Indices dims);

// Emits into an enclosing block, in front of the construct that is being built.
void emit_outside(ir::Builder& b, int depth, const std::function<void()>& emit);

// Carries a value out of the branches and loops in which it is computed.
class Merge {
 public:
  explicit Merge(ir::Builder& builder) : builder_(builder), depth_(builder.block()->depth) {}
  bool empty() const { return leaves_.empty() && !model_; }
  void add(const Value& value);
  Value finish();

 private:
  struct Leaf {
    Node* buffer = nullptr;
    std::vector<Node*> resizes;
  };
  Value rebuild(const Value& model, size_t& next);

  ir::Builder& builder_;
  int depth_;
  std::shared_ptr<Value> model_;
  std::vector<Leaf> leaves_;
};

}  // namespace stanchion::stan::lower
