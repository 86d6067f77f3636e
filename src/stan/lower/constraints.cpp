#include "stan/lower/constraints.hpp"

namespace stanchion::stan::lower {
namespace {

// The library's name for a transform, and the bounds that it takes after the variable.
struct Transform {
  std::string name;
  std::vector<Value> bounds;
  bool elementwise = true;
};

Transform transform_of(Lowering& lowering, const SizedType& declared, const Value& variable) {
  static constexpr std::string_view kNames[] = {"",
                                                "simplex",
                                                "unit_vector",
                                                "sum_to_zero",
                                                "ordered",
                                                "positive_ordered",
                                                "cholesky_factor_corr",
                                                "cholesky_factor_cov",
                                                "corr_matrix",
                                                "cov_matrix",
                                                "stochastic_column",
                                                "stochastic_row"};
  if (declared.constraint != Constraint::None)
    return {std::string(kNames[static_cast<int>(declared.constraint)]), {}, false};
  Transform transform;
  const auto add = [&](const std::optional<Expr>& bound, std::optional<double> otherwise = {}) {
    if (!bound && otherwise) transform.bounds.push_back(scalar_value(lowering.b.real(*otherwise)));
    if (!bound) return;
    const Value& value = transform.bounds.emplace_back(lowering.freeze(lowering.lower(*bound)));
    const auto trailing = std::span(variable.dims).last(value.dims.size());
    lowering.require_same_dims({value.type, {trailing.begin(), trailing.end()}}, value, "a variable and its bound");
  };
  if (declared.lower || declared.upper) {
    transform.name = !declared.upper ? "lower_bound" : !declared.lower ? "upper_bound" : "lower_upper_bound";
    add(declared.lower);
    add(declared.upper);
  } else if (declared.offset || declared.multiplier) {
    transform.name = "offset_multiplier";
    add(declared.offset, 0);
    add(declared.multiplier, 1);
  }
  return transform;
}

Value bound_at(ir::Builder& b, const Value& bound, Indices indices) {
  return element(b, bound, indices.last(bound.dims.size()));
}

// Runs the body for each piece of the variable that is transformed as a whole.
void for_each_piece(ir::Builder& b, const Transform& transform, const Value& value,
                    const std::function<void(Indices)>& body) {
  transform.elementwise ? for_each_element(b, value, body)
                        : b.loops(std::span(value.dims).first(value.type.array_rank), body);
}

void transform_pieces(Lowering& lowering, const Transform& transform, const std::string& function, const Value& from,
                      const Value& to, const std::vector<Value>& sizes = {}) {
  ir::Builder& b = lowering.b;
  for_each_piece(b, transform, from, [&](Indices indices) {
    std::vector<Value> args{element(b, from, indices)};
    for (const Value& bound : transform.bounds) args.push_back(bound_at(b, bound, indices));
    args.insert(args.end(), sizes.begin(), sizes.end());
    const Value result = lowering.call(function, std::move(args));
    if (transform.elementwise) return to.put(indices, result.scalar, false);
    std::vector<Selector> selectors;
    for (Node* index : indices) selectors.push_back({index});
    copy(b, select(to, selectors), result);
  });
}

}  // namespace

Value constrain(Lowering& lowering, const SizedType& declared, const Layout& layout, const Value& free) {
  ir::Builder& b = lowering.b;
  if (free.is_tuple()) {
    Value tuple = free;
    for (size_t k = 0; k < free.members.size(); ++k) {
      tuple.members[k] = constrain(lowering, declared.members[k], layout.members[k], free.members[k]);
    }
    tuple.type.members = declared.type.members;
    return tuple;
  }
  const Transform transform = transform_of(lowering, declared, free);
  if (transform.name.empty()) return settle(b, free);
  Value shape{free.type, free.dims};
  shape.parameter = free.parameter;
  std::vector<Value> sizes;
  if (!transform.elementwise) {
    shape.type.shape = layout.type.shape;
    shape.dims.resize(free.type.array_rank);
    for (const int64_t dim : std::span(layout.dims).subspan(layout.type.array_rank))
      shape.dims.push_back(b.integer(dim));
    if (shape.type.shape != free.type.shape) sizes.push_back(scalar_value(shape.dims[free.type.array_rank]));
    if (declared.constraint == Constraint::CholeskyFactorCov) sizes.push_back(scalar_value(shape.dims.back()));
  }
  const Value result = allocate_like(b, shape);
  transform_pieces(lowering, transform, transform.name + "_jacobian", free, result, sizes);
  return settle(b, result);
}

void unconstrain(Lowering& lowering, const SizedType& declared, const Value& value, const Value& free) {
  for (size_t k = 0; k < value.members.size(); ++k) {
    unconstrain(lowering, declared.members[k], value.members[k], free.members[k]);
  }
  if (value.is_tuple()) return;
  const Transform transform = transform_of(lowering, declared, value);
  if (transform.name.empty()) return copy(lowering.b, free, value);
  transform_pieces(lowering, transform, transform.name + "_unconstrain", value, free);
}

Value unround(Lowering& lowering, const SizedType& declared, Value value) {
  for (size_t k = 0; k < value.members.size(); ++k) {
    value.members[k] = unround(lowering, declared.members[k], value.members[k]);
  }
  // Rounding leaves these symmetric or triangular.
  const bool unharmed = declared.constraint == Constraint::CovMatrix || declared.constraint == Constraint::CorrMatrix ||
                        declared.constraint == Constraint::CholeskyFactorCov;
  if (unharmed || (!declared.lower && !declared.upper && declared.constraint == Constraint::None)) return value;
  const Transform transform = transform_of(lowering, declared, value);
  const Value result = allocate_like(lowering.b, value);
  transform_pieces(lowering, transform, transform.name + "_unround__", value, result);
  return settle(lowering.b, result);
}

void check_constraints(Lowering& lowering, const SizedType& declared, const Value& value, const std::string& name) {
  ir::Builder& b = lowering.b;
  for (size_t k = 0; k < value.members.size(); ++k) {
    check_constraints(lowering, declared.members[k], value.members[k], name + '.' + std::to_string(k + 1));
  }
  if (!declared.lower && !declared.upper && declared.constraint == Constraint::None) return;
  const SourceSpan span = b.span;
  const Transform transform = transform_of(lowering, declared, value);
  b.span = span;
  for_each_piece(b, transform, value, [&](Indices indices) {
    const Value piece = element(b, value, indices);
    if (!transform.elementwise) {
      lowering.call("check_" + transform.name + "__", {piece, {.type = {Scalar::String}, .text = name}});
    }
    for (size_t k = 0; k < transform.bounds.size(); ++k) {
      const bool is_lower = k == 0 && declared.lower;
      const Value bound = bound_at(b, transform.bounds[k], indices);
      const Type type = common_type(piece.type, bound.type);
      Node* x = promote(b, piece, type).scalar;
      Node* limit = promote(b, bound, type).scalar;
      lowering.check(ir::CheckKind::Reject, is_lower ? b.op(Op::Le, {limit, x}) : b.op(Op::Le, {x, limit}),
                     [&](Message& m) {
                       m << name;
                       for (size_t d = 0; d < indices.size(); ++d) m << (d == 0 ? "[" : ", ") << b.add(indices[d], 1);
                       m << (indices.empty() ? " is " : "] is ") << x << ", but must be "
                         << (is_lower ? "greater" : "less") << " than or equal to " << limit;
                       for (size_t d = 0; d < value.dims.size(); ++d)
                         m << (d == 0 ? " (it is declared with dimensions [" : ", ") << value.dims[d];
                       m << (value.dims.empty() ? "" : "])");
                     });
    }
  });
}

}  // namespace stanchion::stan::lower
