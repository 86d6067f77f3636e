#include "codegen/llvm/emitter.hpp"

#include "base/error.hpp"
#include "codegen/llvm/arithmetic.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::llvm {

using ir::Op;

Type value_type(const Unit& unit, ir::Type type) {
  return type == ir::Type::Real ? unit.real() : unit.integer(type == ir::Type::Bool ? 1 : 64);
}

int element_bytes(const ir::Node* buffer) {
  return buffer->type == ir::Type::Real || (buffer->op == Op::Alloc && buffer->args.empty()) ? 8 : 4;
}

int dimension_at(const ir::Node* buffer, int position) {
  return buffer->order.empty() ? position : buffer->order[position];
}

std::vector<ir::Node*> joined_indices(const ir::Node* access) {
  static const ir::Node kZero = [] {
    ir::Node zero;
    zero.type = ir::Type::Int;
    return zero;
  }();
  const ir::Node* buffer = access->buffer();
  std::vector<ir::Node*> indices(access->indices().begin(), access->indices().end());
  if (buffer->op == Op::Resizable) return indices;
  for (int position = buffer->rank() - 2; position >= 0; --position) {
    ir::Node*& fast = indices[dimension_at(buffer, position)];
    ir::Node*& slow = indices[dimension_at(buffer, position + 1)];
    const int64_t length = ir::constant_int(buffer->args[dimension_at(buffer, position)]).value_or(0);
    if (length > 0 && fast->op == Op::Rem && slow->op == Op::Div && fast->args[0] == slow->args[0] &&
        ir::constant_int(fast->args[1]) == length && ir::constant_int(slow->args[1]) == length) {
      fast = fast->args[0];
      slow = const_cast<ir::Node*>(&kZero);
    }
  }
  return indices;
}

Emitter::Emitter(Code& code, const ir::Function& function, std::vector<Value> arguments, bool prefer_32_bits)
    : code_(code),
      function_(function),
      arguments_(std::move(arguments)),
      prefer_32_bits_(prefer_32_bits),
      values_(function.node_count()) {}

void Emitter::emit_block(const ir::Block& block) {
  for (const ir::Node* node : block.nodes) emit(node);
}

void Emitter::emit(const ir::Node* node) {
  if (is_arithmetic(node)) return bind(node, emit_arithmetic(code_, node, values(node->args), prefer_32_bits_));
  switch (node->op) {
    case Op::Const:
    case Op::Parameter:
    case Op::Reverse: return;
    case Op::Linearized: return bind(node, value(node->args[0]));
    case Op::Load: return bind(node, code_.resize(code_.load(element(node)), value_type(node->type)));
    case Op::Store:
    case Op::Accumulate: {
      const Memory target = element(node);
      const Value stored = code_.resize(value(node->value()), target.element);
      return node->op == Op::Store ? code_.store(target, stored) : code_.accumulate(target, stored);
    }
    case Op::For: return emit_loop(node);
    case Op::If:
      return code_.branch(
          value(node->args[0]), [&] { emit_block(*node->blocks[0]); }, [&] { emit_block(*node->blocks[1]); });
    default: throw InternalError("cannot compile " + std::string(ir::op_name(node->op)) + " in " + function_.name);
  }
}

void Emitter::emit_iteration(const ir::Node* loop, Value index) {
  bind(loop, index);
  emit_block(*loop->blocks[0]);
}

void Emitter::emit_loop(const ir::Node* loop) {
  const auto iteration = [&](Value index) { emit_iteration(loop, code_.resize(index, code_.unit().integer())); };
  const bool has_flag = loop->args.size() > 1;
  if (const auto count = known_integer(value(loop->args[0])); count && !has_flag && unrolls(loop, *count)) {
    for (int64_t index = 0; index < *count; ++index) iteration(code_.integer(index));
    return;
  }
  const int bits = prefer_32_bits_ && fits_32_bits(loop->args[0]) ? 32 : 64;
  const Value count = code_.resize(value(loop->args[0]), code_.unit().integer(bits));
  const auto proceeds = [&](Value index) {
    const Value in_range = code_.less(index, count);
    if (!has_flag) return in_range;
    const Value flag = code_.load(buffer(loop->args[1]).memory);
    return code_.both(in_range, code_.invert(code_.equal(flag, code_.constant_like(flag, 0))));
  };
  code_.loop(proceeds, iteration, 1, bits);
}

Value Emitter::value(const ir::Node* node) const {
  if (node->op == Op::Parameter) return arguments_.at(node->number);
  if (node->op != Op::Const) return values_[node->id];
  if (node->type == ir::Type::Real) return code_.real(node->real);
  return node->type == ir::Type::Bool ? code_.integer(node->number ? -1 : 0, 1) : code_.integer(node->number);
}

std::vector<Value> Emitter::values(std::span<ir::Node* const> nodes) const {
  std::vector<Value> result;
  for (const ir::Node* node : nodes) result.push_back(value(node));
  return result;
}

Type Emitter::element_type(const ir::Node* buffer) const {
  return buffer->type == ir::Type::Real ? code_.unit().real() : code_.unit().integer(8 * element_bytes(buffer));
}

Value Emitter::offset(const ir::Node* node, const std::vector<Value>& indices) {
  if (indices.empty()) return code_.integer(0);
  const std::vector<Value> dims = buffer(node).dims;
  const bool narrow = prefer_32_bits_ && ir::static_size(node).value_or(INT64_MAX) <= INT32_MAX;
  const Type type = code_.unit().integer(narrow ? 32 : 64);
  const auto bounded = [&](Value result) { return narrow ? code_.exact(result) : result; };
  Value total = nullptr;
  for (int position = std::ssize(indices) - 1; position >= 0; --position) {
    const int d = dimension_at(node, position);
    const Value index = code_.resize(indices[d], type);
    const auto length = [&] { return code_.splat(code_.resize(dims[d], type), width_of(index)); };
    total = total ? bounded(code_.add(bounded(code_.multiply(total, length())), index)) : index;
  }
  return total;
}

Memory Emitter::element(const ir::Node* access) {
  return code_.at(buffer(access->buffer()).memory, offset(access->buffer(), values(joined_indices(access))));
}

}  // namespace stanchion::codegen::llvm
