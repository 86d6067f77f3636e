#include "stan/lower/packing.hpp"

namespace stanchion::stan::lower {
namespace {

enum Part : uint8_t { kParameters, kReals, kInts, kParts };

Part part_for(const Value& leaf) {
  return leaf.type.scalar == Scalar::Int ? kInts : leaf.parameter ? kParameters : kReals;
}

Type flat_type(Scalar scalar) {
  return scalar == Scalar::Int ? Type{scalar, Shape::Scalar, 1} : Type{scalar, Shape::Vector};
}

struct Cursor {
  ir::Builder& b;
  std::array<const Value*, 3> parts;
  std::array<Node*, 3> next{b.integer(0), b.integer(0), b.integer(kParts)};

  Value take(Part part, const Type& type, const std::vector<Node*>& dims) {
    const Value& flat = *parts[part];
    const auto locate = [&b = b, dims, start = next[part]](Indices indices) {
      Node* position = b.integer(0);
      for (size_t d = dims.size(); d-- > 0;) position = b.add(b.mul(position, dims[d]), indices[d]);
      return std::array{b.add(position, start)};
    };
    next[part] = b.add(next[part], element_count(b, dims));
    return {.type = type,
            .dims = dims,
            .at = [locate, at = flat.at](Indices indices) { return at(locate(indices)); },
            .put = [locate, put = flat.put](Indices indices, Node* x, bool add) { put(locate(indices), x, add); },
            .parameter = part == kParameters};
  }

  Value read(const Value& model, bool keep_constants) {
    const auto constant = [&](Node* node) {
      return keep_constants && node && node->op == Op::Const ? ir::Cloner(b)(node) : nullptr;
    };
    if (model.is_tuple()) {
      Value tuple{model.type};
      for (const Value& member : model.members) tuple.members.push_back(read(member, keep_constants));
      tuple.dims.assign(tuple.members[0].dims.begin(), tuple.members[0].dims.begin() + model.type.array_rank);
      return tuple;
    }
    std::vector<Node*> dims;
    for (int d = 0; d < model.type.rank(); ++d) {
      Node* stored = take(kInts, {Scalar::Int}, {}).at({});
      dims.push_back(constant(model.dims[d]) ? constant(model.dims[d]) : b.op(Op::Max, {stored, b.integer(0)}));
    }
    if (model.is_complex()) dims.push_back(b.integer(2));
    const Value view = take(part_for(model), model.type, dims);
    return constant(model.scalar) && !model.parameter ? scalar_value(constant(model.scalar)) : settle(b, view);
  }
};

}  // namespace

Packed allocate_packed(ir::Builder& b, Indices sizes) {
  return {allocate_like(b, {flat_type(Scalar::Real), {sizes[kParameters]}}),
          allocate_like(b, {flat_type(Scalar::Real), {sizes[kReals]}}),
          allocate_like(b, {flat_type(Scalar::Int), {sizes[kInts]}})};
}

Packed pack(ir::Builder& b, std::span<const Value> values) {
  const auto for_each_piece = [&](const std::function<void(const Value&)>& visit) {
    for (const Value& value : values) {
      for_each_leaf(value, [&](const Value& leaf) {
        for (int d = 0; d < leaf.type.rank(); ++d) visit(scalar_value(leaf.dims[d]));
        visit(leaf);
      });
    }
  };
  std::array sizes{b.integer(0), b.integer(0), b.integer(kParts)};
  for_each_piece([&](const Value& piece) {
    sizes[part_for(piece)] = b.add(sizes[part_for(piece)], element_count(b, piece.dims));
  });
  Packed packed = allocate_packed(b, sizes);
  for (int part = 0; part < kParts; ++part) b.store(packed.ints.buffer, std::array{b.integer(part)}, sizes[part]);
  packed.parameters.parameter = any_parameter(values);
  Cursor cursor{b, {&packed.parameters, &packed.reals, &packed.ints}};
  for_each_piece([&](const Value& piece) { copy(b, cursor.take(part_for(piece), piece.type, piece.dims), piece); });
  return packed;
}

std::vector<Value> unpack(ir::Builder& b, const Packed& packed, std::span<const Value> models, bool keep_constants) {
  Cursor cursor{b, {&packed.parameters, &packed.reals, &packed.ints}};
  std::vector<Value> values;
  for (const Value& model : models) values.push_back(cursor.read(model, keep_constants));
  return values;
}

Packed packed_arguments(ir::Builder& b, int first, const Packed* like) {
  // This overlaps the ints, which is harmless as neither is written.
  const Value header = flat_argument(b, first + kInts, Scalar::Int, b.integer(kParts));
  const auto argument = [&](Part part) {
    const auto known = like ? ir::constant_int(like->buffers()[part]->args[0]) : std::nullopt;
    Node* size = known ? b.integer(*known) : header.at(std::array{b.integer(part)});
    return flat_argument(b, first + part, part == kInts ? Scalar::Int : Scalar::Real, size);
  };
  return {argument(kParameters), argument(kReals), argument(kInts)};
}

Value flat_argument(ir::Builder& b, int number, Scalar scalar, Node* size) {
  const Type type = flat_type(scalar);
  return buffer_value(b, type, b.make(Op::Argument, element_type(type), {size}, {.number = number}));
}

}  // namespace stanchion::stan::lower
