#include "ir/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "ir/runtime.hpp"
#include "ir/text.hpp"

namespace stanchion::ir {
namespace {

bool is_numeric(Type type) { return type == Type::Int || type == Type::Real; }

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function), visible_(function.node_count()), placed_(function.node_count()) {}

  void verify() {
    require(!function_.body->owner && function_.body->depth == 0, "the top block has an owner or a depth");
    block(*function_.body);
    node_ = nullptr;
    if (function_.result) {
      use(function_.result);
      require(!function_.result->is_buffer(), "the result is not a scalar");
    }
  }

 private:
  void require(bool condition, std::string_view problem) const {
    if (condition) return;
    std::string place = node_ ? fmt::format("the {} on line {}: ", op_name(node_->op), line_) : "";
    throw InternalError(fmt::format("invalid IR: {}{}\n{}", place, problem, to_string(function_)));
  }

  bool has_slot(const Node* node) const { return node->id >= 0 && node->id < function_.node_count(); }

  void use(const Node* node) const {
    require(node, "an argument is null");
    require(node->type != Type::Void, "an argument has no value");
    require(node->op == Op::Const || (has_slot(node) && visible_[node->id] == node), "an argument is not in scope");
  }

  void scalars(std::span<Node* const> nodes, Type type) const {
    for (const Node* node : nodes) {
      require(!node->is_buffer(), "a buffer stands for a scalar");
      require(node->type == type, "an argument has the wrong type");
    }
  }

  void callee(const std::string& name) const {
    require(function_.module->functions.contains(name), "the module lacks a function that it calls");
  }

  void block(const Block& block) {
    for (const Node* node : block.nodes) {
      node_ = node;
      ++line_;
      require(has_slot(node) && !placed_[node->id], "it is placed twice, or belongs to another function");
      placed_[node->id] = true;
      require(node->parent == &block, "its parent is not its block");
      for (const Node* arg : node->args) use(arg);
      require(has_valid_arity(*node), "wrong number of arguments");
      require(implied_type(node->op, node->args).value_or(node->type) == node->type, "wrong result type");
      if (node->is_buffer()) buffer(*node);
      operation(*node);
      visible_[node->id] = node;
      nested(*node);
      if (node->op == Op::For) visible_[node->id] = nullptr;
    }
    if (!block.owner) return;
    for (const Node* node : block.nodes) visible_[node->id] = nullptr;
  }

  void nested(const Node& node) {
    size_t count = node.op == Op::If ? 2 : node.op == Op::For || node.op == Op::Reverse;
    require(node.blocks.size() == count, "wrong number of blocks");
    for (const Block* inner : node.blocks) {
      require(inner->owner == &node && inner->depth == node.parent->depth + 1, "a block has a wrong owner or depth");
    }
    for (const Block* inner : node.blocks) {
      block(*inner);
      if (inner == node.blocks[0] || !inner->nodes.empty()) ++line_;  // The printer's closing brace.
    }
  }

  bool inside_reverse(const Node& node) const {
    for (const Node* owner = node.parent->owner; owner; owner = owner->parent->owner) {
      if (owner->op == Op::Reverse) return true;
    }
    return false;
  }

  void buffer(const Node& node) const {
    require(is_numeric(node.type), "a buffer holds Ints or Reals");
    if (node.op == Op::Adjoint) {
      require(node.args[0]->is_buffer(), "its argument is not a buffer");
      require(inside_reverse(node), "it is outside a reverse");
      return;
    }
    scalars(node.args, Type::Int);
    require(node.rank() >= 0 && node.rank() <= kMaxRank, "too many dimensions");
    for (int d = 0; d < node.rank() && !node.order.empty(); ++d) {
      require(std::ssize(node.order) == node.rank() && std::ranges::count(node.order, d) == 1,
              "its order is not a permutation of its dimensions");
    }
    if (node.op == Op::Argument || node.op == Op::Data) {
      require(!node.parent->owner, "it is not in the top block");
      require(node.number >= 0, "its number is negative");
    }
    if (node.op == Op::Data) {
      const auto& data = function_.module->data;
      require(node.number < std::ssize(data) && data[node.number]->type == node.type, "the module has no such data");
    }
  }

  void written(const Node* buffer) const {
    require(buffer->is_buffer() && buffer->op != Op::Data, "it writes what is not a mutable buffer");
  }

  void access(const Node& node) const {
    require(node.buffer()->is_buffer(), "its first argument is not a buffer");
    require(std::ssize(node.indices()) == node.buffer()->rank(), "its indices do not match the buffer's rank");
    scalars(node.indices(), Type::Int);
    if (node.op == Op::Load) return;
    written(node.buffer());
    scalars(std::span(node.args).last(1), node.buffer()->type);
  }

  void operation(const Node& node) const {
    std::span<Node* const> args = node.args;
    auto all = [&](Type first, Type second) { scalars(args, args[0]->type == second ? second : first); };
    switch (node.op) {
      case Op::Const: require(false, "a constant is in a block"); break;
      case Op::Parameter: require(node.type != Type::Void && node.number >= 0, "it has no type or number"); break;
      case Op::Load:
      case Op::Store:
      case Op::Accumulate: access(node); break;
      case Op::Resize:
        require(args[0]->op == Op::Resizable && args[0]->rank() + 1 == std::ssize(args), "no resizable of this rank");
        scalars(args.subspan(1), Type::Int);
        break;
      case Op::Dim:
        require(args[0]->is_buffer() && node.number >= 0 && node.number < args[0]->rank(), "no such dimension");
        break;
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::Div:
      case Op::Min:
      case Op::Max:
      case Op::Neg:
      case Op::Abs:
      case Op::Lt:
      case Op::Le:
      case Op::Eq:
      case Op::Ne: all(Type::Int, Type::Real); break;
      case Op::Fma:
      case Op::Sqrt:
      case Op::Floor:
      case Op::Ceil:
      case Op::Trunc:
      case Op::Rint:
      case Op::ToBits:
      case Op::Linearized:
      case Op::HostCall: scalars(args, Type::Real); break;
      case Op::Rem:
      case Op::Shl:
      case Op::Shr:
      case Op::ToReal:
      case Op::FromBits: scalars(args, Type::Int); break;
      case Op::And:
      case Op::Or:
      case Op::Xor:
      case Op::Not: all(Type::Int, Type::Bool); break;
      case Op::ToInt: all(Type::Real, Type::Bool); break;
      case Op::Select:
        scalars(args.first(1), Type::Bool);
        scalars(args.subspan(1), node.type);
        break;
      case Op::Call:
        callee(node.name);
        require(node.type != Type::Void, "it has no type");
        require(std::ranges::none_of(args, &Node::is_buffer), "a buffer stands for a scalar");
        break;
      case Op::For:
        scalars(args.first(1), Type::Int);
        if (args.size() == 1) break;
        require(args[1]->is_buffer() && args[1]->type == Type::Int && args[1]->rank() == 0, "its flag is not one Int");
        require(!node.parallel, "a parallel loop has a flag");
        break;
      case Op::If:
      case Op::Check: scalars(args.first(1), Type::Bool); break;
      case Op::Reverse: require(std::ranges::all_of(args, &Node::is_buffer), "an argument is not a buffer"); break;
      case Op::Routine:
        require(node.number >= 0 && node.number <= std::ssize(args), "it has more outputs than operands");
        for (const Node* output : args.first(node.number)) written(output);
        for (const Node* arg : args) require(std::ranges::is_sorted(arg->order), "an operand has another order");
        for (const std::string& name : node.text) callee(name);
        break;
      default: break;
    }
  }

  const Function& function_;
  std::vector<const Node*> visible_;
  std::vector<bool> placed_;
  const Node* node_ = nullptr;
  int line_ = 1;
};

}  // namespace

std::optional<Type> implied_type(Op op, std::span<Node* const> args) {
  switch (op) {
    case Op::Const:
    case Op::Parameter:
    case Op::Argument:
    case Op::Data:
    case Op::Alloc:
    case Op::Resizable:
    case Op::Call: return std::nullopt;
    case Op::Store:
    case Op::Accumulate:
    case Op::Resize:
    case Op::If:
    case Op::Reverse:
    case Op::Check:
    case Op::Print:
    case Op::Routine:
    case Op::Barrier: return Type::Void;
    case Op::Lt:
    case Op::Le:
    case Op::Eq:
    case Op::Ne: return Type::Bool;
    case Op::Dim:
    case Op::ToInt:
    case Op::ToBits:
    case Op::For:
    case Op::ThreadId:
    case Op::GroupId: return Type::Int;
    case Op::ToReal:
    case Op::FromBits:
    case Op::HostCall:
    case Op::Random: return Type::Real;
    default: {
      size_t source = op == Op::Select ? 1 : 0;
      if (source >= args.size() || !args[source]) return std::nullopt;
      return args[source]->type;
    }
  }
}

bool has_valid_arity(const Node& node) {
  size_t count = node.args.size();
  switch (node.op) {
    case Op::Const:
    case Op::Parameter:
    case Op::Resizable:
    case Op::Random:
    case Op::ThreadId:
    case Op::GroupId:
    case Op::Barrier: return count == 0;
    case Op::Argument:
    case Op::Data:
    case Op::Alloc:
    case Op::Call:
    case Op::HostCall:
    case Op::Reverse:
    case Op::Print:
    case Op::Routine: return true;
    case Op::Load:
    case Op::Resize:
    case Op::Check: return count >= 1;
    case Op::Store:
    case Op::Accumulate: return count >= 2;
    case Op::Adjoint:
    case Op::Dim:
    case Op::Neg:
    case Op::Abs:
    case Op::Sqrt:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Rint:
    case Op::Not:
    case Op::ToReal:
    case Op::ToInt:
    case Op::ToBits:
    case Op::FromBits:
    case Op::If: return count == 1;
    case Op::Fma:
    case Op::Select: return count == 3;
    case Op::Linearized: return count % 2 == 1;
    case Op::For: return count == 1 || count == 2;
    default: return count == 2;
  }
}

void verify(const Function& function) { Verifier(function).verify(); }

}  // namespace stanchion::ir
