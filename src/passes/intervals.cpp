#include "passes/intervals.hpp"

#include "ir/range.hpp"

namespace stanchion::passes {

Interval hull(Interval a, Interval b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

void include(Boxes& boxes, const Node* buffer, const Box& box) {
  Box& known = boxes.try_emplace(buffer, box).first->second;
  std::ranges::transform(known, box, known.begin(), hull);
}

Box whole_box(const Node* buffer) {
  Box box(buffer->rank(), {0, ir::kUnbounded});
  if (buffer->op == Op::Resizable || buffer->op == Op::Adjoint) return box;
  for (size_t d = 0; d < box.size(); ++d) box[d].end = ir::constant_int(buffer->args[d]).value_or(ir::kUnbounded);
  return box;
}

void for_each_element(const ir::DataArray& array, const Box& box, const std::function<void(int64_t)>& visit) {
  const std::function<void(size_t, int64_t)> nest = [&](size_t remaining, int64_t position) {
    if (remaining == 0) return visit(position);
    const size_t d = remaining - 1;
    for (int64_t k = box[d].begin; k < box[d].end; ++k)
      d == 0 ? visit(position * array.dims[d] + k) : nest(d, position * array.dims[d] + k);
  };
  nest(box.size(), 0);
}

std::optional<Box> Intervals::box(const Node* access) {
  Box box = whole_box(access->buffer());
  for (size_t d = 0; d < box.size(); ++d) {
    const ir::Range index = range(access->indices()[d]);
    const auto length = static_cast<double>(std::max<int64_t>(box[d].end, 0));
    box[d] = {static_cast<int64_t>(std::clamp(index.low, 0.0, length)),
              static_cast<int64_t>(std::clamp(index.high + 1, 0.0, length))};
    if (box[d].empty()) return std::nullopt;
  }
  return box;
}

Node* Intervals::narrowed(Node* value) {
  const bool loads_data = value->op == Op::Load && value->buffer()->op == Op::Data;
  if (value->type != ir::Type::Int || !(value->is_pure() || loads_data || value->op == Op::For)) return value;
  if (const auto found = narrowed_.find(value); found != narrowed_.end()) return &found->second;
  Node copy;
  copy.op = value->op;
  copy.type = value->type;
  if (value == loop_) {
    copy.range = {static_cast<double>(iterations_.begin), static_cast<double>(iterations_.end - 1), false};
  } else if (loads_data) {
    copy.range = data_range(value);
  } else {
    for (Node* arg : value->args) copy.args.push_back(narrowed(arg));
    copy.range = ir::infer_range(module_, copy);
  }
  return &(narrowed_[value] = std::move(copy));
}

ir::Range Intervals::data_range(const Node* load) {
  const ir::DataArray& array = *module_.data[load->buffer()->number];
  const std::optional<Box> reached = box(load);
  const auto covers = [](Interval indices, int64_t length) { return indices.size() == length; };
  if (!reached || std::ranges::equal(*reached, array.dims, covers)) return load->range;
  int32_t low = std::numeric_limits<int32_t>::max();
  int32_t high = std::numeric_limits<int32_t>::min();
  for_each_element(array, *reached, [&](int64_t position) {
    low = std::min(low, array.ints[position]);
    high = std::max(high, array.ints[position]);
  });
  return {static_cast<double>(low), static_cast<double>(high), false};
}

}  // namespace stanchion::passes
