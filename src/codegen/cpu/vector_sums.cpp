// Private sums. Each is an array of rows, with a row for each element of the buffer's part and a column for each lane.
#include "codegen/cpu/vector_emitter.hpp"

namespace stanchion::codegen::cpu {
namespace {

int64_t length(const PrivateSum& sum, int dimension) { return *ir::constant_int(sum.buffer->args[dimension]); }

// The row of an element, from its indices in the dimensions that the sum spans.
Value row_number(llvm::Code& code, const PrivateSum& sum, const std::function<Value(int dimension)>& index) {
  Value row = nullptr;
  for (int d = std::ssize(sum.fixed) - 1; d >= 0; --d) {
    if (sum.fixed[d]) continue;
    const Value own = index(d);
    row = row ? code.add(code.multiply(row, code.constant_like(row, length(sum, d))), own) : own;
  }
  return row ? row : code.integer(0);
}

Memory row_at(llvm::Code& code, const PrivateSum& sum, const Memory& rows, Value row) {
  return code.at(rows, code.multiply(row, code.integer(sum.width)));
}

// A short array is written out, so that it can live in registers.
void repeat(llvm::Code& code, int64_t count, bool written_out, const std::function<void(Value)>& body) {
  if (!written_out) return code.loop(code.integer(count), body);
  for (int64_t k = 0; k < count; ++k) body(code.integer(k));
}

bool is_short(const PrivateSum& sum, const VectorLoop& plan) { return sum.size <= (plan.hot ? 12 : 2); }

}  // namespace

void VectorEmitter::clear_sums() {
  for (const PrivateSum& sum : plan_->sums) {
    const llvm::Type element = scalar_.element_type(sum.buffer);
    const Memory rows = sums_.emplace_back(scalar_.reserve(&sum, element, sum.size * sum.width));
    repeat(code_, sum.size, is_short(sum, *plan_), [&](Value row) {
      code_.store(row_at(code_, sum, rows, row), code_.neutral(llvm::with_width(element, sum.width)));
    });
  }
}

void VectorEmitter::add_to_sum(const ir::Node* accumulate, int number, Value value, Value mask) {
  const PrivateSum& sum = plan_->sums[number];
  const Memory& rows = sums_[number];
  const auto indices = accumulate->indices();
  if (sum.size == 1) return add_masked(rows, value, mask);

  const auto addends = [&](Value chosen) { return code_.select(chosen, value, code_.neutral(llvm::type_of(value))); };
  const auto add_to_row = [&](Value row, Value chosen) {
    if (sum.width == width_) return add_masked(row_at(code_, sum, rows, row), value, chosen);
    code_.accumulate(row_at(code_, sum, rows, row), code_.fold(addends(chosen), sum.width));
  };
  if (variation_.memory_step(accumulate) == 0) {
    return add_to_row(row_number(code_, sum, [&](int d) { return scalar_.value(indices[d]); }), mask);
  }

  Value all = row_number(code_, sum, [&](int d) { return vector(indices[d]); });
  if (sum.size <= sum.width && is_short(sum, *plan_)) {
    for (int64_t row = 0; row < sum.size; ++row) {
      add_to_row(code_.integer(row), code_.both(mask, code_.equal(all, code_.constant_like(all, row))));
    }
    return;
  }
  all = code_.select(mask_, all, code_.constant_like(all, 0));
  const auto row_of = [&](int lane) {
    return mask_ ? code_.lane(all, lane) : row_number(code_, sum, [&](int d) { return lane_value(indices[d], lane); });
  };
  const auto scatter = [&] {
    const Value columns = code_.both(code_.sequence(width_), code_.constant_like(all, sum.width - 1));
    const Value places = code_.add(code_.multiply(all, code_.constant_like(all, sum.width)), columns);
    add_by_lane(rows, places, addends(mask), [&](int lane) {
      return code_.add(code_.multiply(row_of(lane), code_.integer(sum.width)), code_.integer(lane % sum.width));
    });
  };
  if (!plan_->hot) return scatter();
  // Rows that are sorted by group mostly share their index.
  const Value first = row_of(0);
  code_.branch(code_.any(code_.invert(code_.equal(all, code_.splat(first, width_)))), scatter,
               [&] { add_to_row(first, mask); });
}

void VectorEmitter::total_sum(const PrivateSum& sum, const Memory& rows) {
  const llvm::Buffer target = scalar_.buffer(sum.buffer);
  std::vector<Value> indices(sum.fixed.size());
  // An index may be out of range if the loop never used it.
  Value valid = code_.integer(-1, 1);
  for (size_t d = 0; d < indices.size(); ++d) {
    if (!sum.fixed[d]) continue;
    indices[d] = scalar_.value(sum.fixed[d]);
    valid = code_.both(valid, code_.is_index(indices[d], target.dims[d]));
  }
  const std::function<void(int)> span = [&](int d) {
    if (d < 0) {
      const Value row = row_number(code_, sum, [&](int dimension) { return indices[dimension]; });
      const Value total = code_.fold(code_.load(row_at(code_, sum, rows, row), sum.width), 1);
      return code_.accumulate(code_.at(target.memory, scalar_.offset(sum.buffer, indices)), total);
    }
    if (sum.fixed[d]) return span(d - 1);
    repeat(code_, length(sum, d), is_short(sum, *plan_), [&](Value index) {
      indices[d] = index;
      span(d - 1);
    });
  };
  code_.branch(valid, [&] { span(std::ssize(indices) - 1); });
}

}  // namespace stanchion::codegen::cpu
