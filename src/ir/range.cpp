#include "ir/range.hpp"

#include <algorithm>
#include <cmath>

#include "ir/analysis.hpp"

namespace stanchion::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Range kAnyInt{-kInfinity, kInfinity, false};
constexpr Range kInt32{std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max(), false};
constexpr Range kSize{0, kInt32.high, false};

bool is_finite(const Range& r) { return !r.maybe_nan && std::isfinite(r.low) && std::isfinite(r.high); }

Range hull(std::initializer_list<double> values) { return {std::min(values), std::max(values), false}; }

Range arithmetic_range(const Node& node) {
  const Range& a = node.args.front()->range;
  const Range& b = node.args.back()->range;
  const bool maybe_nan = a.maybe_nan || b.maybe_nan;
  switch (node.op) {
    case Op::Neg: return {-a.high, -a.low, maybe_nan};
    case Op::Abs: return {std::max({0.0, a.low, -a.high}), std::max(-a.low, a.high), maybe_nan};
    case Op::Min: return maybe_nan ? Range{} : Range{std::min(a.low, b.low), std::min(a.high, b.high), false};
    case Op::Max: return maybe_nan ? Range{} : Range{std::max(a.low, b.low), std::max(a.high, b.high), false};
    default: break;
  }
  if (!is_finite(a) || !is_finite(b)) return {};
  const bool natural = node.type == Type::Int && a.low >= 0 && b.low >= 0;
  switch (node.op) {
    case Op::Add: return hull({a.low + b.low, a.high + b.high});
    case Op::Sub: return hull({a.low - b.high, a.high - b.low});
    case Op::Mul: return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Op::Div: {
      const double largest = std::max(-a.low, a.high);
      if (b.low <= 0 && b.high >= 0) return node.type == Type::Int ? hull({natural ? 0 : -largest, largest}) : Range{};
      const Range exact = hull({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
      return node.type == Type::Int ? hull({std::trunc(exact.low), std::trunc(exact.high)}) : exact;
    }
    case Op::Rem: {
      const double largest = std::max({-b.low, b.high, 1.0}) - 1;
      return {std::clamp(a.low, -largest, 0.0), std::clamp(a.high, 0.0, largest), false};
    }
    case Op::And: return natural ? hull({0, std::min(a.high, b.high)}) : Range{};
    default: return {};
  }
}

Range unchecked_range(const Module& module, const Node& node) {
  switch (node.op) {
    case Op::Const: {
      const double value = node.type == Type::Real ? node.real : static_cast<double>(node.number);
      return std::isnan(value) ? Range{} : hull({value});
    }
    case Op::Data:
      if (node.number < std::ssize(module.data)) return module.data[node.number]->range;
      return node.type == Type::Int ? kInt32 : Range{};
    case Op::Alloc: return node.type == Type::Int && !node.args.empty() ? kInt32 : Range{};
    case Op::Argument:
    case Op::Resizable: return node.type == Type::Int ? kInt32 : Range{};
    case Op::Load:
    case Op::ToReal:
    case Op::Linearized: return node.args[0]->range;
    case Op::ToInt: return node.args[0]->type == Type::Bool ? node.args[0]->range : Range{};
    case Op::Dim:
    case Op::ThreadId:
    case Op::GroupId: return kSize;
    case Op::For: return {0, std::clamp(node.args[0]->range.high - 1, 0.0, 0x1p40), false};
    case Op::Select: {
      const Range& a = node.args[1]->range;
      const Range& b = node.args[2]->range;
      return {std::min(a.low, b.low), std::max(a.high, b.high), a.maybe_nan || b.maybe_nan};
    }
    default: return node.op >= Op::Add && node.op <= Op::And ? arithmetic_range(node) : Range{};
  }
}

// Whether a + slack <= b for all values. Beyond intervals, this knows that a loop's index is below its count, and
// follows sums, differences and extremes a few steps.
bool surely_at_most(Node* a, double slack, Node* b, int steps = 4) {
  if (a->range.high + slack <= b->range.low) return true;
  const Shifted left = as_shifted(a);
  const Shifted right = as_shifted(b);
  if (left.base == right.base) return static_cast<double>(left.offset) + slack <= static_cast<double>(right.offset);
  if (steps == 0 || !is_finite(a->range) || !is_finite(b->range)) {
    const bool is_index = left.base && left.base->op == Op::For;
    return is_index && steps > 0 &&
           surely_at_most(left.base->args[0], slack + static_cast<double>(left.offset) - 1, b, steps - 1);
  }
  const auto below_b = [&](Node* x, double extra) {
    return surely_at_most(x, slack + static_cast<double>(left.offset) + extra, b, steps - 1);
  };
  const auto above_a = [&](Node* y, double extra) {
    return surely_at_most(a, slack - static_cast<double>(right.offset) - extra, y, steps - 1);
  };
  const auto x = [&](int k) { return left.base->args[k]; };
  const auto y = [&](int k) { return right.base->args[k]; };
  bool proved = false;
  switch (left.base ? left.base->op : Op::Const) {
    case Op::For: {
      const bool clamped = x(0)->op == Op::Max && x(0)->args[1]->range.high <= 0;
      proved = below_b(x(0), -1) || (clamped && below_b(x(0)->args[0], -1));
      break;
    }
    case Op::Add: proved = below_b(x(0), x(1)->range.high) || below_b(x(1), x(0)->range.high); break;
    case Op::Sub: proved = below_b(x(0), -x(1)->range.low); break;
    case Op::Min: proved = below_b(x(0), 0) || below_b(x(1), 0); break;
    case Op::Max: proved = below_b(x(0), 0) && below_b(x(1), 0); break;
    default: break;
  }
  if (proved || !right.base) return proved;
  if (right.base->op == Op::Max) return above_a(y(0), 0) || above_a(y(1), 0);
  return right.base->op == Op::Sub &&
         surely_at_most(y(1), a->range.high + slack - static_cast<double>(right.offset), y(0), steps - 1);
}

}  // namespace

Range infer_range(const Module& module, const Node& node) {
  if (node.type == Type::Bool) return node.op == Op::Const ? unchecked_range(module, node) : Range{0, 1, false};
  const Range range = unchecked_range(module, node);
  if (node.type != Type::Int) return range;
  // Past this a double is not exact, and the Int may have wrapped.
  constexpr double kExact = 0x1p52;
  return range.low >= -kExact && range.high <= kExact ? Range{range.low, range.high, false} : kAnyInt;
}

std::optional<bool> decide_comparison(Op op, Node* a, Node* b) {
  const bool is_int = a->type == Type::Int;
  const bool ordered = !a->range.maybe_nan && !b->range.maybe_nan;
  const auto below = [&](Node* x, Node* y) { return is_int ? surely_at_most(x, 1, y) : x->range.high < y->range.low; };
  const auto at_most = [&](Node* x, Node* y) {
    return is_int ? surely_at_most(x, 0, y) : x == y || x->range.high <= y->range.low;
  };
  if (op == Op::Lt) {
    if (ordered && below(a, b)) return true;
    if (at_most(b, a)) return false;
  } else if (op == Op::Le) {
    if (ordered && at_most(a, b)) return true;
    if (below(b, a)) return false;
  } else {
    if (below(a, b) || below(b, a)) return op == Op::Ne;
    if (ordered && at_most(a, b) && at_most(b, a)) return op == Op::Eq;
  }
  return std::nullopt;
}

}  // namespace stanchion::ir
