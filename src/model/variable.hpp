// A variable of a draw, which Model::variables() lists in the order of the columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stan/ast.hpp"

namespace stanchion::model {

struct Variable {
  std::string name;
  stan::BlockKind block = stan::BlockKind::Parameters;
  stan::Scalar scalar = stan::Scalar::Real;
  std::vector<int64_t> dims;      // Without those of the arrays around a member, and without a complex number's 2.
  std::vector<Variable> members;  // Of a tuple, named "a.1", "a.2", ...
};

}  // namespace stanchion::model
