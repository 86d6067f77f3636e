#include "stan/lower/value.hpp"

#include <algorithm>

namespace stanchion::stan::lower {
namespace {

Type selected_type(Type type, const std::vector<Selector>& selectors) {
  const int arrays = type.array_rank;
  const auto drops = [&](int d) { return d < std::ssize(selectors) && selectors[d].single; };
  for (int d = 0; d < arrays; ++d) type.array_rank -= drops(d) ? 1 : 0;
  if (type.shape != Shape::Matrix) {
    if (drops(arrays)) type.shape = Shape::Scalar;
  } else if (drops(arrays)) {
    type.shape = drops(arrays + 1) ? Shape::Scalar : Shape::RowVector;
  } else if (drops(arrays + 1)) {
    type.shape = Shape::Vector;
  }
  return type;
}

// A value with the same dimensions and dependencies, whose elements are still to be defined.
Value derived(const Value& source, Scalar scalar) {
  Value result{source.type, source.dims};
  result.type.scalar = scalar;
  result.derive_from(source);
  return result;
}

}  // namespace

void Value::derive_from(const Value& source) {
  for (Node* read : source.reads) {
    if (std::ranges::find(reads, read) == reads.end()) reads.push_back(read);
  }
  costly |= source.costly;
  parameter |= source.parameter;
}

ir::Type element_type(const Type& type) { return type.scalar == Scalar::Int ? ir::Type::Int : ir::Type::Real; }

Type member_type(const Type& tuple, size_t member) {
  Type type = tuple.members[member];
  type.array_rank += tuple.array_rank;
  return type;
}

bool has_reals(const Type& type) {
  return type.scalar == Scalar::Real || type.scalar == Scalar::Complex || std::ranges::any_of(type.members, has_reals);
}

bool any_parameter(std::span<const Value> values) {
  return std::ranges::any_of(values, [](const Value& v) { return v.parameter || any_parameter(v.members); });
}

void mark_parameter(Value& value, bool parameter) {
  value.parameter = parameter && !value.is_tuple() && has_reals(value.type);
  if (!value.is_tuple()) return;
  for (Value& member : value.members) mark_parameter(member, parameter);
}

void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit) {
  if (!value.is_tuple()) return visit(value);
  for (const Value& member : value.members) for_each_leaf(member, visit);
}

Value scalar_value(Node* node, bool parameter) {
  const bool is_real = node->type == ir::Type::Real;
  return {.type = {is_real ? Scalar::Real : Scalar::Int},
          .at = [node](Indices) { return node; },
          .scalar = node,
          .parameter = parameter && is_real};
}

Value complex_value(ir::Builder& b, const Value& real, const Value& imaginary) {
  Value result = derived(real.dims.empty() ? imaginary : real, Scalar::Complex);
  result.derive_from(real);
  result.derive_from(imaginary);
  result.dims.push_back(b.integer(2));
  result.at = [&b, real = real.at, imaginary = imaginary.at](Indices indices) {
    const Indices leading = indices.first(indices.size() - 1);
    if (const auto part = ir::constant_int(indices.back())) return *part == 0 ? real(leading) : imaginary(leading);
    Node* first = real(leading);
    return b.select(b.op(Op::Eq, {indices.back(), b.integer(0)}), first, imaginary(leading));
  };
  return result;
}

Value part_of(ir::Builder& b, const Value& complex, int part) {
  Value result = derived(complex, Scalar::Real);
  result.dims.pop_back();
  result.at = [at = complex.at, last = b.integer(part)](Indices indices) {
    std::vector<Node*> all(indices.begin(), indices.end());
    all.push_back(last);
    return at(all);
  };
  return settle(b, std::move(result));
}

Value tuple_value(std::vector<Value> members) {
  Value result{.type = {Scalar::Tuple}};
  for (const Value& member : members) result.type.members.push_back(member.type);
  result.members = std::move(members);
  return result;
}

Value buffer_value(ir::Builder& b, const Type& type, Node* buffer) {
  return {.type = type,
          .dims = b.dims(buffer),
          .at = [&b, buffer](Indices indices) { return b.load(buffer, indices); },
          .put =
              [&b, buffer](Indices indices, Node* value, bool add) {
                if (value->type != buffer->type) value = b.op(Op::ToReal, {value});
                add ? b.accumulate(buffer, indices, value) : b.store(buffer, indices, value);
              },
          .buffer = buffer,
          .reads = {buffer}};
}

Value empty_value(ir::Builder& b, const Type& type) {
  Value value{type, std::vector<Node*>(type.rank(), b.integer(0))};
  for (size_t k = 0; k < type.members.size(); ++k) value.members.push_back(empty_value(b, member_type(type, k)));
  if (value.is_complex()) value.dims.push_back(b.integer(2));
  Node* zero = type.scalar == Scalar::Int ? b.integer(0) : b.real(0);
  if (!value.is_tuple()) value.at = [zero](Indices) { return zero; };
  return settle(b, std::move(value));
}

Value select(const Value& value, const std::vector<Selector>& selectors) {
  const auto is_whole = [](const Selector& selector) { return !selector.single && !selector.position; };
  if (std::ranges::all_of(selectors, is_whole)) return value;
  Value result{selected_type(value.type, selectors)};
  result.derive_from(value);
  for (size_t d = 0; d < value.dims.size(); ++d) {
    if (d >= selectors.size() || !selectors[d].single) {
      result.dims.push_back(d < selectors.size() ? selectors[d].size : value.dims[d]);
    }
  }
  for (const Value& member : value.members) result.members.push_back(select(member, selectors));
  if (value.is_tuple()) return result;
  const auto locate = [selectors](Indices indices) {
    std::vector<Node*> full;
    auto next = indices.begin();
    for (const Selector& selector : selectors) {
      full.push_back(selector.single ? selector.single : selector.position ? selector.position(*next++) : *next++);
    }
    full.insert(full.end(), next, indices.end());
    return full;
  };
  result.at = [locate, at = value.at](Indices indices) { return at(locate(indices)); };
  if (value.put) {
    result.put = [locate, put = value.put](Indices indices, Node* x, bool add) { put(locate(indices), x, add); };
  }
  return result;
}

Value settle(ir::Builder& b, Value value) {
  if (value.is_tuple()) {
    for (Value& member : value.members) member = settle(b, std::move(member));
    return value;
  }
  if (value.scalar || !value.at || value.type.rank() > 0) return value;
  if (value.is_complex()) {
    const Value real = part_of(b, value, 0);
    return complex_value(b, real, part_of(b, value, 1));
  }
  Value result = scalar_value(value.at({}), value.parameter);
  result.origin = value.origin;
  return result;
}

Value element(ir::Builder& b, const Value& value, Indices leading) {
  if (leading.size() == value.dims.size() && value.at) return scalar_value(value.at(leading), value.parameter);
  std::vector<Selector> selectors;
  for (Node* index : leading) selectors.push_back({index});
  return settle(b, select(value, selectors));
}

Value promote(ir::Builder& b, Value value, const Type& to) {
  if (value.is_tuple()) {
    for (size_t k = 0; k < value.members.size(); ++k) {
      value.members[k] = promote(b, std::move(value.members[k]), to.members[k]);
    }
    value.type.members = to.members;
    return value;
  }
  if (value.type.scalar == Scalar::Int && (to.scalar == Scalar::Real || to.scalar == Scalar::Complex)) {
    Value real = derived(value, Scalar::Real);
    real.at = [&b, at = value.at](Indices indices) { return b.op(Op::ToReal, {at(indices)}); };
    value = settle(b, std::move(real));
  }
  if (value.type.scalar == Scalar::Real && to.scalar == Scalar::Complex) {
    return complex_value(b, value, scalar_value(b.real(0)));
  }
  return value;
}

Value without_derivative(ir::Builder& b, Value value) {
  for (Value& member : value.members) member = without_derivative(b, std::move(member));
  if (!value.at || value.type.scalar == Scalar::Int) return value;
  value.at = [&b, at = value.at](Indices indices) { return b.op(Op::Linearized, {at(indices)}); };
  value.scalar = nullptr;
  value.stopped = true;
  return settle(b, std::move(value));
}

Value allocate_like(ir::Builder& b, const Value& model, Indices outer, const std::string& name) {
  Value result{model.type, {outer.begin(), outer.end()}};
  result.type.array_rank += static_cast<int>(outer.size());
  result.dims.insert(result.dims.end(), model.dims.begin(), model.dims.end());
  for (const Value& member : model.members) result.members.push_back(allocate_like(b, member, outer, name));
  if (!model.is_tuple()) result = buffer_value(b, result.type, b.alloc(element_type(model.type), result.dims, name));
  result.parameter = model.parameter;
  return result;
}

void for_each_element(ir::Builder& b, const Value& value, const std::function<void(Indices)>& body) {
  if (!value.is_complex()) return b.loops(value.dims, body);
  b.loops(std::span(value.dims).first(value.dims.size() - 1), [&](Indices leading) {
    std::vector<Node*> indices(leading.begin(), leading.end());
    indices.push_back(b.integer(0));
    body(indices);
    indices.back() = b.integer(1);
    body(indices);
  });
}

void copy(ir::Builder& b, const Value& to, const Value& from, bool add) {
  for (size_t k = 0; k < to.members.size(); ++k) copy(b, to.members[k], from.members[k], add);
  if (to.is_tuple()) return;
  // The source's dimensions are used when only they are constants.
  Value shape{to.type, to.dims};
  for (size_t d = 0; d < from.dims.size() && from.dims.size() == to.dims.size(); ++d) {
    if (ir::constant_int(from.dims[d]) && !ir::constant_int(to.dims[d])) shape.dims[d] = from.dims[d];
  }
  for_each_element(b, shape, [&](Indices indices) { to.put(indices, from.at(indices), add); });
}

Value store(ir::Builder& b, const Value& value) {
  Value result = allocate_like(b, value);
  copy(b, result, value);
  return result;
}

Node* element_count(ir::Builder& b, Indices dims) {
  Node* count = b.integer(1);
  for (Node* dim : dims) count = b.mul(count, dim);
  return count;
}

void emit_outside(ir::Builder& b, int depth, const std::function<void()>& emit) {
  if (b.block()->depth <= depth) return emit();
  ir::Block* inner = b.block();
  b.leave();
  emit_outside(b, depth, emit);
  b.enter(inner);
}

void Merge::add(const Value& value) {
  if (!model_) model_ = std::make_shared<Value>(value);
  size_t next = 0;
  for_each_leaf(value, [&](const Value& leaf) {
    if (next == leaves_.size()) {
      emit_outside(builder_, depth_, [&] {
        leaves_.push_back({builder_.make(leaf.dims.empty() ? Op::Alloc : Op::Resizable, element_type(leaf.type), {},
                                         {.number = std::ssize(leaf.dims)})});
      });
    }
    Leaf& merged = leaves_[next++];
    if (!leaf.dims.empty()) {
      std::vector<Node*> args = leaf.dims;
      args.insert(args.begin(), merged.buffer);
      merged.resizes.push_back(builder_.make(Op::Resize, ir::Type::Void, std::move(args)));
    }
    for_each_element(builder_, leaf, [&](Indices at) { builder_.store(merged.buffer, at, leaf.at(at)); });
  });
}

Value Merge::rebuild(const Value& model, size_t& next) {
  if (model.is_tuple()) {
    Value result{model.type};
    for (const Value& member : model.members) result.members.push_back(rebuild(member, next));
    const auto& dims = result.members[0].dims;
    result.dims.assign(dims.begin(), dims.begin() + model.type.array_rank);
    return result;
  }
  const auto& [buffer, resizes] = leaves_[next++];
  if (!resizes.empty()) {
    // Nearly always every path gives dimensions that were known beforehand.
    const std::vector<Node*>& args = resizes[0]->args;
    const auto known_before = [buffer = buffer, this](const Node* dim) {
      return dim == buffer || !dim->parent ||
             (dim->id < buffer->id && dim->op != Op::For && dim->parent->depth <= depth_);
    };
    if (std::ranges::all_of(args, known_before) &&
        std::ranges::all_of(resizes, [&](const Node* resize) { return resize->args == args; })) {
      buffer->op = Op::Alloc;
      buffer->number = 0;
      buffer->args.assign(args.begin() + 1, args.end());
      for (Node* resize : resizes) std::erase(resize->parent->nodes, resize);
    }
  }
  Value result = buffer_value(builder_, model.type, buffer);
  if (model.is_complex()) result.dims.back() = builder_.integer(2);
  return result;
}

Value Merge::finish() {
  size_t next = 0;
  return settle(builder_, rebuild(*model_, next));
}

}  // namespace stanchion::stan::lower
