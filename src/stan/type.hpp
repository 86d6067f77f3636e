// Stan's unsized types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stanchion::stan {

enum class Scalar : uint8_t { Void, Int, Real, Complex, Tuple, Function, String };
enum class Shape : uint8_t { Scalar, Vector, RowVector, Matrix };

struct Type {
  Scalar scalar = Scalar::Void;
  Shape shape = Shape::Scalar;
  int array_rank = 0;
  std::vector<Type> members;  // Of a tuple.

  bool operator==(const Type&) const = default;

  bool is_scalar() const { return shape == Shape::Scalar && array_rank == 0 && scalar != Scalar::Tuple; }
  bool is(Scalar kind) const { return scalar == kind && shape == Shape::Scalar && array_rank == 0; }
  // How many single indices lead to a scalar or a tuple.
  int rank() const { return array_rank + (shape == Shape::Matrix ? 2 : shape == Shape::Scalar ? 0 : 1); }
};

// As Stan spells it: "array[,] complex_vector".
std::string to_string(const Type& type);

// The least type that both promote to (int to real to complex, at any depth); Void when there is none.
Type common_type(const Type& a, const Type& b);

// The number of steps from int to real to complex that turn one type into the other; -1 when none do.
int promotion_steps(const Type& from, const Type& to);

}  // namespace stanchion::stan
