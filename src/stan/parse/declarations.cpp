#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/parse/grammar.hpp"

namespace stanchion::stan {
namespace {

struct TypeWord {
  std::string_view word;
  Scalar scalar;
  Shape shape;
  Constraint constraint = Constraint::None;
};

constexpr TypeWord type_words[] = {
    {"int", Scalar::Int, Shape::Scalar},
    {"real", Scalar::Real, Shape::Scalar},
    {"vector", Scalar::Real, Shape::Vector},
    {"row_vector", Scalar::Real, Shape::RowVector},
    {"matrix", Scalar::Real, Shape::Matrix},
    {"complex", Scalar::Complex, Shape::Scalar},
    {"complex_vector", Scalar::Complex, Shape::Vector},
    {"complex_row_vector", Scalar::Complex, Shape::RowVector},
    {"complex_matrix", Scalar::Complex, Shape::Matrix},
    {"simplex", Scalar::Real, Shape::Vector, Constraint::Simplex},
    {"unit_vector", Scalar::Real, Shape::Vector, Constraint::UnitVector},
    {"sum_to_zero_vector", Scalar::Real, Shape::Vector, Constraint::SumToZero},
    {"ordered", Scalar::Real, Shape::Vector, Constraint::Ordered},
    {"positive_ordered", Scalar::Real, Shape::Vector, Constraint::PositiveOrdered},
    {"sum_to_zero_matrix", Scalar::Real, Shape::Matrix, Constraint::SumToZero},
    {"cholesky_factor_corr", Scalar::Real, Shape::Matrix, Constraint::CholeskyFactorCorr},
    {"cholesky_factor_cov", Scalar::Real, Shape::Matrix, Constraint::CholeskyFactorCov},
    {"corr_matrix", Scalar::Real, Shape::Matrix, Constraint::CorrMatrix},
    {"cov_matrix", Scalar::Real, Shape::Matrix, Constraint::CovMatrix},
    {"column_stochastic_matrix", Scalar::Real, Shape::Matrix, Constraint::ColumnStochastic},
    {"row_stochastic_matrix", Scalar::Real, Shape::Matrix, Constraint::RowStochastic},
};

struct LibraryTypeWord {
  std::string_view word;
  Generic generic;
  Scalar scalar = Scalar::Void;
  Shape shape = Shape::Scalar;
};

constexpr LibraryTypeWord library_type_words[] = {
    {"reals", Generic::Reals, Scalar::Real},
    {"ints", Generic::Ints, Scalar::Int},
    {"vectors", Generic::Vectors, Scalar::Real, Shape::Vector},
    {"row_vectors", Generic::RowVectors, Scalar::Real, Shape::RowVector},
    {"T", Generic::Any},
    {"V", Generic::MatrixLike},
    {"string", Generic::None, Scalar::String},
};

const TypeWord* find_type_word(std::string_view word) {
  const auto* found = std::ranges::find(type_words, word, &TypeWord::word);
  return found == std::end(type_words) ? nullptr : found;
}

void add_arrays(SizedType& type, std::vector<Expr> sizes) {
  type.type.array_rank += static_cast<int>(sizes.size());
  type.sizes.insert(type.sizes.begin(), std::make_move_iterator(sizes.begin()), std::make_move_iterator(sizes.end()));
}

}  // namespace

bool is_type_word(std::string_view word) { return word == "array" || word == "tuple" || find_type_word(word); }

bool Parser::at_declaration() const { return is_type_word(token_->text) || (in_library() && at("auto")); }

void Parser::declaration(Place place, std::vector<Stmt>& into) {
  const SourceSpan first = token_->span;
  const SizedType type = in_library() && accept("auto") ? SizedType{} : sized_type(place);
  const SourceSpan type_span = since(first);
  bool is_first = true;
  do {
    const Token& name = new_name("a variable");
    Stmt stmt{.kind = StmtKind::Declare, .name = std::string(name.text), .head = name.span};
    stmt.declared = std::make_shared<SizedType>(type);
    if (at("[")) {
      if (!is_first || in_library() || type.type.array_rank > 0 || type.type.scalar == Scalar::Tuple) {
        throw Error(token_->span, "an array's sizes come before its type, as in 'array[N] real x'");
      }
      removed_array_sizes(*stmt.declared, type_span, name.text);
    }
    if (at("=") && place == Place::Input) {
      throw Error(token_->span, "data and parameters cannot be assigned; use a transformed block");
    }
    if (accept("=", Role::Infix)) stmt.exprs.push_back(expression());
    stmt.span = since(first);
    is_first = false;
    into.push_back(std::move(stmt));
  } while (into.back().declared->type == type.type && accept(","));
  expect(";", "after the declaration");
}

void Parser::removed_array_sizes(SizedType& type, SourceSpan type_span, std::string_view name) {
  const Token* const first = token_;
  add_arrays(type, sizes("an array"));
  const SourceSpan brackets = since(first->span);
  std::string array = "array";
  for (const Token* token = first; token != token_; ++token) array += fmt::format("{} ", token->text);
  notes_->removed("x[N]", brackets,
                  fmt::format("sizes after the name were removed from Stan; write 'array{} {} {}'", text_of(brackets),
                              text_of(type_span), name),
                  {{start_of(type_span), array}, {brackets, ""}});
}

std::vector<Expr> Parser::sizes(std::string_view of) {
  if (!at("[")) fail_expecting(fmt::format("'[' and the size of {}", of));
  const Token& opening = take(Role::Suffix);
  if (at("]") || at(",")) fail_expecting(fmt::format("the size of {}", of));
  return expressions_until("]", opening);
}

SizedType Parser::sized_type(Place place) {
  const Nesting nesting(*this);
  if (!accept("array")) return sized_element(place);
  std::vector<Expr> array_sizes = sizes("the array");
  if (at("array"))
    throw Error(token_->span, "an array of arrays is written with several sizes, as in 'array[M, N] real'");
  SizedType type = sized_element(place);
  add_arrays(type, std::move(array_sizes));
  return type;
}

SizedType Parser::sized_element(Place place) {
  SizedType type;
  if (accept("tuple")) {
    type.type.scalar = Scalar::Tuple;
    expect("(", "and the types of the tuple's members", Role::Suffix);
    const Token& opening = token_[-1];
    do {
      if (type.members.size() == 1 && at(")")) break;
      type.type.members.push_back(type.members.emplace_back(sized_type(place)).type);
      if (type.members.size() == 1 && !at(",")) fail_expecting("',' after a tuple's first member");
    } while (accept(","));
    close(")", opening);
    return type;
  }
  const TypeWord* word = find_type_word(token_->text);
  if (!word) fail_expecting("a type");
  const SourceSpan first = take().span;
  type.type = {word->scalar, word->shape};
  type.constraint = word->constraint;
  if (type.constraint != Constraint::None && place == Place::Local) {
    throw Error(first, fmt::format("a local variable cannot be constrained; declare it as a {}", to_string(type.type)));
  }
  if (at("<")) constraints(type, place);
  if (word->shape == Shape::Scalar) return type;
  type.sizes = sizes(fmt::format("the {}", word->word));
  const bool square = type.constraint == Constraint::CholeskyFactorCorr || type.constraint == Constraint::CorrMatrix ||
                      type.constraint == Constraint::CovMatrix ||
                      (type.constraint == Constraint::CholeskyFactorCov && type.sizes.size() == 1);
  const size_t count = square ? 1 : type.type.rank();
  if (type.sizes.size() != count) {
    throw Error(since(first), fmt::format("'{}' takes {}", word->word, count == 1 ? "one size" : "two sizes"));
  }
  if (square) type.sizes.push_back(type.sizes.front());
  if (at("<")) throw Error(token_->span, "bounds come before the sizes, as in 'vector<lower=0>[N]'");
  return type;
}

void Parser::constraints(SizedType& type, Place place) {
  if (place == Place::Local) throw Error(token_->span, "a local variable cannot be constrained");
  if (type.constraint != Constraint::None) {
    throw Error(token_->span, fmt::format("'{}' takes no bounds, offset or multiplier", token_[-1].text));
  }
  const Token& opening = take(Role::Constraint);
  do {
    std::optional<Expr>* slot = at("lower")        ? &type.lower
                                : at("upper")      ? &type.upper
                                : at("offset")     ? &type.offset
                                : at("multiplier") ? &type.multiplier
                                                   : nullptr;
    if (!slot) fail_expecting("'lower', 'upper', 'offset' or 'multiplier'");
    const Token& key = take();
    if (*slot) throw Error(key.span, fmt::format("'{}' is given twice", key.text));
    expect("=", fmt::format("after '{}'", key.text));
    *slot = bound();
    if (!type.offset && !type.multiplier) continue;
    if (type.lower || type.upper) throw Error(key.span, "bounds cannot be combined with an offset or a multiplier");
    if (type.type.scalar == Scalar::Int) throw Error(key.span, "an int cannot have an offset or a multiplier");
  } while (accept(","));
  close(">", opening);
}

int Parser::unsized_dimensions() {
  expect("[", "after 'array'", Role::Suffix);
  int count = 1;
  while (accept(",")) ++count;
  if (!accept("]")) fail_expecting("',' or ']' (the types of a function have no sizes)");
  return count;
}

Parameter Parser::unsized_type() {
  const Nesting nesting(*this);
  Parameter result;
  const SourceSpan first = token_->span;
  const int arrays = accept("array") ? unsized_dimensions() : 0;
  const auto* generic = std::ranges::find(library_type_words, token_->text, &LibraryTypeWord::word);
  if (in_library() && generic != std::end(library_type_words)) {
    take();
    result.generic = generic->generic;
    result.type = {generic->scalar, generic->shape};
  } else if (accept("tuple")) {
    result.type.scalar = Scalar::Tuple;
    expect("(", "and the types of the tuple's members", Role::Suffix);
    const Token& opening = token_[-1];
    do {
      if (result.type.members.size() == 1 && at(")")) break;
      const Parameter member = unsized_type();
      if (member.generic != Generic::None) throw Error(member.span, "a tuple's member cannot be generic");
      result.type.members.push_back(member.type);
      if (result.type.members.size() == 1 && !at(",")) fail_expecting("',' after a tuple's first member");
    } while (accept(","));
    close(")", opening);
  } else {
    const TypeWord* word = find_type_word(token_->text);
    if (!word) fail_expecting("a type");
    result.type = {word->scalar, word->shape};
    if (word->constraint != Constraint::None || second().text == "<") {
      throw Error(token_->span,
                  fmt::format("the types of a function have no constraints; write '{}'", to_string(result.type)));
    }
    take();
  }
  result.type.array_rank = arrays;
  if (at("[") && arrays == 0 && !in_library() && result.type.scalar != Scalar::Tuple) {
    result.type.array_rank = unsized_dimensions();
    const std::string spelling = to_string(result.type);
    notes_->removed("real[]", since(first), fmt::format("this array type was removed from Stan; write '{}'", spelling),
                    {{since(first), spelling + " "}});
  }
  result.span = since(first);
  return result;
}

}  // namespace stanchion::stan
