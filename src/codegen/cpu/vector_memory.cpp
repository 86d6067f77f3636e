// The accesses of vector code. A local buffer with a copy for each lane holds the lanes of an element side by side.
#include <algorithm>

#include "codegen/cpu/vector_emitter.hpp"
#include "codegen/llvm/arithmetic.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {

using ir::Op;

// Lanes may differ in the dimensions that they ask for, so all get the largest.
void VectorEmitter::emit_alloc(const ir::Node* node) {
  std::vector<Value> dims;
  for (const ir::Node* dim : node->args) dims.push_back(code_.integer(llvm::extent_of(dim).most));
  const int64_t count = planned_size(node).value() * (variation_.is_varying(node) ? width_ : 1);
  scalar_.bind(node, {scalar_.reserve(node, scalar_.element_type(node), count), dims});
}

Value VectorEmitter::emit_load(const ir::Node* access) {
  const auto step = variation_.memory_step(access);
  const bool per_lane = variation_.is_varying(access->buffer());
  if (per_lane && step == 0) return code_.load(local_row(access), width_);
  if (variation_.is_contiguous(access)) {
    const Memory first = lowest_element(access);
    if (plan_ && plan_->is_streamed(access)) prefetch(access, first);
    return in_memory_order(access, code_.load(first, width_, in_memory_order(access, mask_)));
  }

  const Memory memory = scalar_.buffer(access->buffer()).memory;
  const Value all = offsets(access);
  if (!per_lane && width_ >= 8 && is_small_table(access->buffer(), scalar_.program().instructions)) {
    return look_up(memory, *ir::static_size(access->buffer()), all);
  }
  if (!plan_ || !plan_->hot) return code_.gather(code_.at(memory, all));
  // Separate loads are quicker than the gather instruction on most processors.
  std::vector<Value> lanes;
  for (int lane = 0; lane < width_; ++lane)
    lanes.push_back(code_.load(code_.at(memory, lane_offset(access, all, lane))));
  return code_.from_lanes(lanes);
}

void VectorEmitter::emit_write(const ir::Node* access) {
  const Memory memory = scalar_.buffer(access->buffer()).memory;
  const Value value = code_.resize(vector(access->value()), memory.element);
  const auto step = variation_.memory_step(access);
  const bool adds = access->op == Op::Accumulate;
  const bool per_lane = variation_.is_varying(access->buffer());

  if (per_lane && step == 0) {
    const Memory row = local_row(access);
    const Value mask = variation_.is_partial(access) ? mask_ : nullptr;
    if (adds) return add_masked(row, value, mask);
    return code_.store(row, mask ? code_.select(mask, value, code_.load(row, width_)) : value);
  }
  const Value mask = plan_ && plan_->only_accumulated.contains(access->buffer()) ? code_.both(mask_, fresh_) : mask_;
  if (plan_ && plan_->sum_of.contains(access)) return add_to_sum(access, plan_->sum_of.at(access), value, mask);

  const auto addends = [&] { return code_.select(mask, value, code_.neutral(llvm::type_of(value))); };
  if (variation_.is_contiguous(access)) {
    const Memory first = lowest_element(access);
    const Value active = in_memory_order(access, mask_);
    if (!adds) return code_.store(first, in_memory_order(access, value), active);
    const Value old = code_.load(first, width_, active);
    return code_.store(first, code_.add(old, in_memory_order(access, mask == mask_ ? value : addends())), active);
  }
  if (adds && step == 0) return code_.accumulate(scalar_.element(access), code_.fold(addends(), 1));

  const Value all = offsets(access);
  const bool hot = plan_ && plan_->hot;
  const auto offset_of = [&](int lane) { return lane_offset(access, all, lane); };
  if (!adds) {
    if (mask_ || !hot) return code_.scatter(code_.at(memory, all), value, mask_);
    for (int lane = 0; lane < width_; ++lane) code_.store(code_.at(memory, offset_of(lane)), code_.lane(value, lane));
  } else if (hot && !step && !per_lane) {
    // Rows that are sorted by group mostly share their index, and would wait for each other's stores.
    const Value differs = code_.invert(code_.equal(all, code_.splat(offset_of(0), width_)));
    code_.branch(
        code_.any(differs), [&] { add_by_lane(memory, all, addends(), offset_of); },
        [&] { code_.accumulate(code_.at(memory, offset_of(0)), code_.fold(addends(), 1)); });
  } else {
    add_by_lane(memory, all, addends(), offset_of);
  }
}

Memory VectorEmitter::lowest_element(const ir::Node* access) {
  return code_.at(scalar_.element(access), code_.integer(variation_.memory_step(access) == 1 ? 0 : 1 - width_));
}

Value VectorEmitter::in_memory_order(const ir::Node* access, Value lanes) {
  return !lanes || variation_.memory_step(access) == 1 ? lanes : code_.reverse(lanes);
}

Memory VectorEmitter::local_row(const ir::Node* access) {
  const Value offset = scalar_.offset(access->buffer(), scalar_.values(access->indices()));
  return code_.at(scalar_.buffer(access->buffer()).memory, code_.multiply(offset, code_.integer(width_)));
}

// Inactive lanes point at the first element, which exists because some lane is active. If they are to add nothing to a
// shared buffer, they point at an active lane's element instead, which no other thread has.
Value VectorEmitter::offsets(const ir::Node* access) {
  Value all = access->indices().empty() ? code_.sequence(width_, 0)
                                        : scalar_.offset(access->buffer(), vectors(access->indices()));
  if (mask_ && access->op == Op::Accumulate && !variation_.is_varying(access->buffer())) {
    return code_.select(mask_, all, code_.splat(code_.first_selected(all, mask_), width_));
  }
  all = code_.select(mask_, all, code_.constant_like(all, 0));
  if (!variation_.is_varying(access->buffer())) return all;
  return code_.add(code_.multiply(all, code_.constant_like(all, width_)), code_.sequence(width_));
}

// Reading an index again from the data is cheaper than taking it out of a vector. All lanes must be active.
Value VectorEmitter::lane_value(const ir::Node* node, int lane) {
  if (const auto step = variation_.step(node)) {
    return *step * lane == 0 ? scalar_.value(node) : code_.add(scalar_.value(node), code_.integer(*step * lane));
  }
  const auto is_plain = [&](const ir::Node* arg) { return !variation_.is_varying(arg); };
  if (node->op == Op::Load && node->buffer()->op == Op::Data) {
    const Memory data = scalar_.buffer(node->buffer()).memory;
    return code_.resize(code_.load(code_.at(data, lane_offset(node, nullptr, lane))), code_.unit().integer());
  }
  if ((node->op == Op::Add || node->op == Op::Sub || node->op == Op::Mul) &&
      std::ranges::any_of(node->args, is_plain)) {
    const Value first = lane_value(node->args[0], lane);
    return llvm::emit_arithmetic(code_, node, {first, lane_value(node->args[1], lane)});
  }
  return code_.lane(scalar_.value(node), lane);
}

Value VectorEmitter::lane_offset(const ir::Node* access, Value offsets, int lane) {
  if (mask_ || variation_.is_varying(access->buffer())) return code_.lane(offsets, lane);
  std::vector<Value> indices;
  for (const ir::Node* index : access->indices()) indices.push_back(lane_value(index, lane));
  return scalar_.offset(access->buffer(), indices);
}

// Each AVX-512 permutation picks from 16 elements.
Value VectorEmitter::look_up(const Memory& table, int64_t size, Value offsets) {
  const auto part = [&](int64_t first) {
    if (first >= size) return code_.splat(code_.real(0), 8);
    const Value mask = size - first >= 8 ? nullptr : code_.bits_to_mask(code_.integer((1 << (size - first)) - 1, 8), 8);
    return code_.load(code_.at(table, code_.integer(first)), 8, mask);
  };
  std::vector<Value> pieces;
  for (int lane = 0; lane < width_; lane += 8) {
    const Value indices = code_.slice(offsets, lane, 8);
    Value found = nullptr;
    for (int64_t first = 0; first < size; first += 16) {
      const Value picked =
          code_.intrinsic("llvm.x86.avx512.vpermi2var.pd.512", {}, {part(first), indices, part(first + 8)});
      found = found ? code_.select(code_.less(indices, code_.constant_like(indices, first)), found, picked) : picked;
    }
    pieces.push_back(found);
  }
  return code_.concatenate(pieces);
}

void VectorEmitter::prefetch(const ir::Node* load, const Memory& memory) {
  constexpr int kAheadBytes = 1024;
  const Memory bytes{memory.address, code_.unit().integer(8)};
  const std::vector<const ir::Node*>& loads = plan_->streams.at(load->buffer());
  const int lines = llvm::whole_lines(width_ * llvm::element_bytes(load->buffer())) / llvm::kCacheLine;
  for (int line = 0; line < lines; ++line) {
    if (loads[line * loads.size() / lines] != load) continue;
    const Value address = code_.at(bytes, code_.integer(kAheadBytes + line * llvm::kCacheLine)).address;
    // For reading, into the second-level cache, as data.
    code_.intrinsic("llvm.prefetch", {llvm::type_of(address)},
                    {address, code_.integer(0, 32), code_.integer(2, 32), code_.integer(1, 32)});
  }
}

// The row is private, so writing its inactive lanes back is harmless.
void VectorEmitter::add_masked(const Memory& row, Value value, Value mask) {
  const Value old = code_.load(row, llvm::width_of(value));
  code_.store(row, code_.select(mask, code_.add(old, value), old));
}

void VectorEmitter::add_by_lane(const Memory& memory, Value offsets, Value value,
                                const std::function<Value(int)>& offset_of) {
  if (plan_ && plan_->hot) {
    for (int lane = 0; lane < width_; ++lane) {
      const Memory element = code_.at(memory, offset_of(lane));
      code_.accumulate(element, code_.lane(value, lane));
    }
    return;
  }
  const Memory places = code_.spill(offsets);
  const Memory addends = code_.spill(value);
  code_.loop(code_.integer(width_), [&](Value lane) {
    const Memory element = code_.at(memory, code_.load(code_.at(places, lane)));
    code_.accumulate(element, code_.load(code_.at(addends, lane)));
  });
}

}  // namespace stanchion::codegen::cpu
