#include "stan/overloads.hpp"

#include <algorithm>
#include <utility>

namespace stanchion::stan {
namespace {

// Among candidates that need equally many promotions, the one whose parameters say the most wins.
constexpr int plural_looseness = 1;
constexpr int matrix_like_looseness = 8;
constexpr int any_looseness = 16;
constexpr int mapped_looseness = 32;

Type without_arrays(Type type, int count) {
  type.array_rank -= count;
  return type;
}

Mapping mapping_of_plurals(std::string_view name) {
  if (name.ends_with("__")) name.remove_suffix(2);
  return name.ends_with("_cdf") ? Mapping::Product : name.ends_with("_rng") ? Mapping::Array : Mapping::Sum;
}

// One candidate held against the arguments of a call.
class Fit {
 public:
  Fit(const FunctionDefinition& function, std::span<const Type> arguments)
      : function_(function), arguments_(arguments) {}

  bool fits() {
    Type innermost;
    if (function_.annotation == Annotation::Nested) {
      nesting_ = std::max(0, arguments_[0].array_rank - function_.parameters[0].type.array_rank);
      innermost = without_arrays(arguments_[0], nesting_);
      if (nesting_ > 0) looseness_ += mapped_looseness;
    }
    const auto argument = [&](size_t i) -> const Type& { return i == 0 && nesting_ > 0 ? innermost : arguments_[i]; };
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!bind(function_.parameters[i], argument(i))) return false;
    }
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!accept(function_.parameters[i], argument(i))) return false;
    }
    // There are no vectors of integers.
    return !container_ || container_->shape == Shape::Scalar || function_.result.type.scalar != Scalar::Int;
  }

  std::pair<int, int> cost() const { return {promotions_, looseness_}; }

  Match match() const {
    Match match{&function_, resolve(function_.result)};
    match.promotions = promotions_;
    match.parameters.reserve(arguments_.size());
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const Parameter& parameter = function_.parameters[i];
      match.mapped.push_back(is_mapped(parameter, arguments_[i]));
      match.parameters.push_back(resolve(parameter));
      if (parameter.generic == Generic::Vectors) match.parameters.back().shape = arguments_[i].shape;
      if (!match.mapped.back()) continue;
      match.mapping = container_ ? Mapping::Elementwise : mapping_of_plurals(function_.name);
      if (function_.annotation != Annotation::Whole) continue;
      match.mapped.back() = false;
      match.parameters.back() = {parameter.type.scalar, arguments_[i].shape, arguments_[i].array_rank};
    }
    if (match.mapping == Mapping::Array) ++match.result.array_rank;
    if (function_.annotation == Annotation::Whole) match.mapping = Mapping::None;
    if (nesting_ > 0) {
      match.parameters[0].array_rank += nesting_;
      match.result.array_rank += nesting_;
    }
    if (container_ && match.result.scalar != Scalar::Void) {
      match.result.shape = container_->shape;
      match.result.array_rank = container_->array_rank;
    }
    return match;
  }

 private:
  // Finds what T and V stand for.
  bool bind(const Parameter& parameter, const Type& argument) {
    if (parameter.generic != Generic::Any && parameter.generic != Generic::MatrixLike) return true;
    const int arrays = parameter.type.array_rank;
    const bool any = parameter.generic == Generic::Any;
    if (any ? argument.array_rank < arrays : argument.array_rank != arrays || argument.shape == Shape::Scalar) {
      return false;
    }
    Type& bound = any ? any_ : matrix_like_;
    Type element = without_arrays(argument, arrays);
    bound = bound.scalar == Scalar::Void ? std::move(element) : common_type(bound, element);
    looseness_ += (any ? any_looseness : matrix_like_looseness) - arrays;
    return bound.scalar != Scalar::Void;
  }

  Type resolve(const Parameter& parameter) const {
    if (parameter.generic != Generic::Any && parameter.generic != Generic::MatrixLike) return parameter.type;
    return without_arrays(parameter.generic == Generic::Any ? any_ : matrix_like_, -parameter.type.array_rank);
  }

  bool is_mapped(const Parameter& parameter, const Type& argument) const {
    switch (parameter.generic) {
      case Generic::Reals:
      case Generic::Ints: return argument.rank() > 0;
      case Generic::Vectors:
      case Generic::RowVectors: return argument.array_rank > 0;
      case Generic::Any:
      case Generic::MatrixLike: return false;
      case Generic::None: break;
    }
    const bool maps = function_.annotation == Annotation::Elementwise ||
                      (function_.annotation == Annotation::Componentwise && argument.array_rank == 0);
    return maps && parameter.type.is_scalar() && argument.rank() > 0;
  }

  bool accept(const Parameter& parameter, const Type& argument) {
    const bool mapped = is_mapped(parameter, argument);
    if (mapped) looseness_ += mapped_looseness;
    switch (parameter.generic) {
      case Generic::None:
        if (!mapped) return promote(argument, parameter.type);
        return promote(Type{argument.scalar}, parameter.type) && join_container(parameter, argument);
      case Generic::Reals:
      case Generic::Ints:
        looseness_ += plural_looseness;
        return argument.rank() <= 1 && promote(Type{argument.scalar}, parameter.type);
      case Generic::Vectors:
      case Generic::RowVectors:
        looseness_ += plural_looseness;
        return argument.scalar == Scalar::Real && argument.array_rank <= 1 &&
               (argument.shape == Shape::RowVector || argument.shape == parameter.type.shape);
      case Generic::Any:
      case Generic::MatrixLike: break;
    }
    return promote(argument, resolve(parameter));
  }

  bool promote(const Type& from, const Type& to) {
    const int steps = promotion_steps(from, to);
    promotions_ += steps;
    return steps >= 0;
  }

  // The containers of an elementwise call are of one kind, except that an array stands in for a vector or matrix
  // of integers.
  bool join_container(const Parameter& parameter, const Type& argument) {
    if (container_ && container_->rank() != argument.rank()) return false;
    if (parameter.type.scalar == Scalar::Int) {
      if (!container_) container_ = &argument;
      return true;
    }
    if (container_is_fixed_) return container_->shape == argument.shape;
    container_ = &argument;
    container_is_fixed_ = true;
    return true;
  }

  const FunctionDefinition& function_;
  std::span<const Type> arguments_;
  Type any_, matrix_like_;
  const Type* container_ = nullptr;
  bool container_is_fixed_ = false;
  int nesting_ = 0;  // The arrays around the first argument of a @nested function.
  int promotions_ = 0;
  int looseness_ = 0;
};

}  // namespace

std::optional<Match> best_match(std::span<const FunctionDefinition* const> candidates,
                                std::span<const Type> arguments) {
  std::optional<Fit> best;
  for (const FunctionDefinition* candidate : candidates) {
    if (candidate->parameters.size() != arguments.size()) continue;
    Fit fit(*candidate, arguments);
    if (!fit.fits() || (best && best->cost() <= fit.cost())) continue;
    best.emplace(std::move(fit));
    if (best->cost() == std::pair(0, 0)) break;
  }
  if (!best) return std::nullopt;
  return best->match();
}

}  // namespace stanchion::stan
