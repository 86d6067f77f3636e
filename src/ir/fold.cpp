#include "ir/fold.hpp"

#include <algorithm>
#include <cmath>

#include "ir/analysis.hpp"
#include "ir/interpreter.hpp"
#include "ir/range.hpp"

namespace stanchion::ir {
namespace {

bool is_const(const Node* node) { return node->op == Op::Const; }

bool is_real(const Node* node, double value) { return is_const(node) && node->real == value; }

Node* fold_constants(Builder& b, Op op, Type type, const std::vector<Node*>& args, const Attributes& attributes) {
  const Module& module = *b.function().module;
  if (op == Op::HostCall) {
    std::vector<double> values;
    for (const Node* arg : args) values.push_back(arg->real);
    return b.real(module.host->scalars.at(attributes.name)(values.data()));
  }
  std::vector<Constant> values;
  for (const Node* arg : args) values.push_back({arg->number, arg->real});
  const Constant result =
      op == Op::Call ? evaluate(module.function(attributes.name), values) : evaluate(op, args.back()->type, values);
  if (type == Type::Real) return b.real(result.real);
  return type == Type::Int ? b.integer(result.integer) : b.boolean(result.integer != 0);
}

int64_t wrapped(Op op, int64_t x, int64_t y) {
  return evaluate(op, Type::Int, std::array{Constant{x}, Constant{y}}).integer;
}

// Keeps every sum as (terms) + constant, which is the form that dependence analysis and ranges read.
Node* fold_int_sum(Builder& b, Op op, Node* x, Node* y) {
  const Shifted left = as_shifted(x);
  const Shifted right = as_shifted(y);
  if (op == Op::Add && !right.base && left.offset == 0) return right.offset == 0 ? x : nullptr;
  if (left.offset != 0 || right.offset != 0 || !left.base || !right.base) {
    Node* terms = left.base;
    if (right.base && left.base) {
      terms = b.op(op, {left.base, right.base});
    } else if (right.base) {
      terms = op == Op::Add ? right.base : b.op(Op::Neg, {right.base});
    }
    return b.add(terms, wrapped(op, left.offset, right.offset));
  }
  if (y->op == Op::Neg) return b.op(op == Op::Add ? Op::Sub : Op::Add, {x, y->args[0]});
  if (op == Op::Add) return x->op == Op::Neg ? b.sub(y, x->args[0]) : nullptr;
  if (x == y) return b.integer(0);
  if (x->op == Op::Add && x->args[0] == y) return x->args[1];
  if (x->op == Op::Add && x->args[1] == y) return x->args[0];
  return nullptr;
}

Node* fold_int(Builder& b, Op op, Node* x, Node* y) {
  const auto factor = constant_int(y);
  switch (op) {
    case Op::Add:
    case Op::Sub: return fold_int_sum(b, op, x, y);
    case Op::Neg: {
      const Shifted shifted = as_shifted(x);
      if (shifted.offset == 0) return nullptr;
      return b.add(b.op(Op::Neg, {shifted.base}), wrapped(Op::Sub, 0, shifted.offset));
    }
    case Op::Mul: {
      if (!factor) return nullptr;
      if (*factor == 0 || *factor == 1) return *factor == 0 ? y : x;
      const Shifted shifted = as_shifted(x);
      return shifted.offset == 0 ? nullptr : b.add(b.mul(shifted.base, y), wrapped(Op::Mul, shifted.offset, *factor));
    }
    case Op::Div: return factor == 1 ? x : nullptr;
    case Op::Rem: return x->range.low >= 0 && x->range.high < y->range.low ? x : nullptr;
    default: return nullptr;
  }
}

Node* fold_real(Builder& b, Op op, Node* x, Node* y) {
  const auto negated = [&](Node* value) { return b.op(Op::Neg, {value}); };
  switch (op) {
    case Op::Add:
    case Op::Sub:
      if (is_real(y, 0)) return x;
      if (op == Op::Add && x == y && x->op == Op::Mul && is_const(x->args[1]) && std::abs(x->args[1]->real) < 1e100) {
        return b.mul(x->args[0], b.real(2 * x->args[1]->real));
      }
      if (y->op == Op::Neg) return b.op(op == Op::Add ? Op::Sub : Op::Add, {x, y->args[0]});
      return op == Op::Add && x->op == Op::Neg ? b.sub(y, x->args[0]) : nullptr;
    case Op::Mul:
    case Op::Div: {
      if (is_real(y, 1)) return x;
      if (is_real(y, -1)) return negated(x);
      if (x->op == Op::Neg && is_const(y)) return b.op(op, {x->args[0], negated(y)});
      if (x->op == Op::Neg) return negated(b.op(op, {x->args[0], y}));
      if (y->op == Op::Neg) return negated(b.op(op, {x, y->args[0]}));
      int exponent = 0;
      const bool power_of_two = is_const(y) && std::abs(std::frexp(y->real, &exponent)) == 0.5;
      if (!power_of_two || std::abs(exponent) > 100) return nullptr;
      if (op == Op::Div) return b.mul(x, b.real(1 / y->real));
      return x->op == Op::Mul && is_real(x->args[1], 1 / y->real) ? x->args[0] : nullptr;
    }
    default: return nullptr;
  }
}

Node* fold_logic(Builder& b, Op op, Node* x, Node* y) {
  if (op == Op::Not) {
    if (x->op == Op::Not) return x->args[0];
    if (x->op == Op::Eq || x->op == Op::Ne) return b.op(x->op == Op::Eq ? Op::Ne : Op::Eq, x->args);
    const bool int_order = (x->op == Op::Lt || x->op == Op::Le) && x->args[0]->type == Type::Int;
    return int_order ? b.op(x->op == Op::Lt ? Op::Le : Op::Lt, {x->args[1], x->args[0]}) : nullptr;
  }
  if (op != Op::And && op != Op::Or) return nullptr;
  if (const auto known = constant_int(y)) return (*known != 0) == (op == Op::And) ? x : y;
  return x == y ? x : nullptr;
}

Node* fold_comparison(Builder& b, Op op, Node*& x, Node*& y) {
  while (x->op == Op::Linearized) x = x->args[0];
  while (y->op == Op::Linearized) y = y->args[0];
  if (const auto known = decide_comparison(op, x, y)) return b.boolean(*known);
  if ((op == Op::Eq || op == Op::Ne) && x->op == Op::ToInt && x->args[0]->type == Type::Bool && is_const(y)) {
    return (y->number != 0) == (op == Op::Eq) ? x->args[0] : b.op(Op::Not, {x->args[0]});
  }
  return nullptr;
}

Node* fold_select(Builder& b, Type type, Node* condition, Node* x, Node* y) {
  if (const auto known = constant_int(condition)) return *known != 0 ? x : y;
  if (x == y) return x;
  if (condition->op == Op::Not) return b.select(condition->args[0], y, x);
  if (x->op == Op::Select && x->args[0] == condition) return b.select(condition, x->args[1], y);
  if (y->op == Op::Select && y->args[0] == condition) return b.select(condition, x, y->args[2]);
  // Stan's truth values are ints.
  const auto is_truth = [](const Node* n) {
    return constant_int(n) == 0 || constant_int(n) == 1 || (n->op == Op::ToInt && n->args[0]->type == Type::Bool);
  };
  if (type != Type::Int || !is_truth(x) || !is_truth(y) || (!is_const(x) && !is_const(y))) return nullptr;
  if (!is_const(y)) {
    std::swap(x, y);
    condition = b.op(Op::Not, {condition});
  }
  Node* other = b.op(Op::Ne, {x, b.integer(0)});
  return b.op(Op::ToInt,
              {y->number == 0 ? b.op(Op::And, {condition, other}) : b.op(Op::Or, {b.op(Op::Not, {condition}), other})});
}

Node* fold_linearized(std::vector<Node*>& args) {
  std::vector<Node*> kept{args[0]};
  while (kept[0]->op == Op::Linearized) kept[0] = kept[0]->args[0];
  for (size_t k = 1; k < args.size(); k += 2) {
    if (!is_const(args[k]) && !is_real(args[k + 1], 0)) kept.insert(kept.end(), {args[k], args[k + 1]});
  }
  args = std::move(kept);
  return args.size() == 1 && is_const(args[0]) ? args[0] : nullptr;
}

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Eq ||
         op == Op::Ne;
}

}  // namespace

Node* fold(Builder& b, Op op, Type type, std::vector<Node*>& args, const Attributes& attributes) {
  if (op == Op::Linearized) return fold_linearized(args);
  if (op == Op::Select) return fold_select(b, type, args[0], args[1], args[2]);
  if (std::ranges::all_of(args, is_const)) return fold_constants(b, op, type, args, attributes);
  if (op == Op::Call || op == Op::HostCall) return nullptr;
  if (commutes(op) && !is_const(args[1]) && (is_const(args[0]) || args[0]->id > args[1]->id)) {
    std::swap(args[0], args[1]);
  }
  Node*& x = args.front();
  Node*& y = args.back();
  if (op >= Op::Lt && op <= Op::Ne) return fold_comparison(b, op, x, y);
  if (type == Type::Bool) return fold_logic(b, op, x, y);
  if (op == Op::Neg && x->op == Op::Neg) return x->args[0];
  if (op == Op::Abs && x->range.low >= 0) return x;
  if (op == Op::Min || op == Op::Max) {
    const auto below = decide_comparison(Op::Lt, op == Op::Min ? x : y, op == Op::Min ? y : x);
    if (below) return *below ? x : y;
    const bool int_tie =
        type == Type::Int && decide_comparison(Op::Le, op == Op::Min ? x : y, op == Op::Min ? y : x) == true;
    return int_tie ? x : nullptr;
  }
  return type == Type::Int ? fold_int(b, op, x, y) : fold_real(b, op, x, y);
}

Node* fold_data_load(Builder& b, const Node* data, std::span<Node* const> indices) {
  const auto& arrays = b.function().module->data;
  if (data->number >= std::ssize(arrays)) return nullptr;
  const DataArray& array = *arrays[data->number];
  int64_t position = 0;
  const bool uniform = array.range.low == array.range.high && !array.range.maybe_nan;
  if (!uniform) {
    if (!std::ranges::all_of(indices, is_const) || !in_bounds(data, indices)) return nullptr;
    for (size_t d = indices.size(); d-- > 0;) position = position * array.dims[d] + indices[d]->number;
  }
  return array.type == Type::Int ? b.integer(array.ints[position]) : b.real(array.reals[position]);
}

}  // namespace stanchion::ir
