#include "stan/type.hpp"

#include <algorithm>

namespace stanchion::stan {
namespace {

bool is_number(Scalar scalar) { return scalar == Scalar::Int || scalar == Scalar::Real || scalar == Scalar::Complex; }

bool same_structure(const Type& a, const Type& b) {
  return a.shape == b.shape && a.array_rank == b.array_rank && a.members.size() == b.members.size() &&
         (a.scalar == b.scalar || (is_number(a.scalar) && is_number(b.scalar)));
}

std::string element_name(const Type& type) {
  const std::string prefix = type.scalar == Scalar::Complex ? "complex_" : "";
  switch (type.shape) {
    case Shape::Vector: return prefix + "vector";
    case Shape::RowVector: return prefix + "row_vector";
    case Shape::Matrix: return prefix + "matrix";
    case Shape::Scalar: break;
  }
  switch (type.scalar) {
    case Scalar::Void: return "void";
    case Scalar::Int: return "int";
    case Scalar::Real: return "real";
    case Scalar::Complex: return "complex";
    case Scalar::Function: return "function";
    case Scalar::String: return "string";
    case Scalar::Tuple: break;
  }
  std::string members;
  for (const Type& member : type.members) members += (members.empty() ? "" : ", ") + to_string(member);
  return "tuple(" + members + ")";
}

}  // namespace

std::string to_string(const Type& type) {
  if (type.array_rank == 0) return element_name(type);
  return "array[" + std::string(type.array_rank - 1, ',') + "] " + element_name(type);
}

Type common_type(const Type& a, const Type& b) {
  if (!same_structure(a, b)) return {};
  Type common{std::max(a.scalar, b.scalar), a.shape, a.array_rank};
  for (size_t i = 0; i < a.members.size(); ++i) {
    common.members.push_back(common_type(a.members[i], b.members[i]));
    if (common.members.back().scalar == Scalar::Void) return {};
  }
  return common;
}

int promotion_steps(const Type& from, const Type& to) {
  if (!same_structure(from, to) || from.scalar > to.scalar) return -1;
  int steps = static_cast<int>(to.scalar) - static_cast<int>(from.scalar);
  for (size_t i = 0; i < from.members.size(); ++i) {
    const int member_steps = promotion_steps(from.members[i], to.members[i]);
    if (member_steps < 0) return -1;
    steps += member_steps;
  }
  return steps;
}

}  // namespace stanchion::stan
