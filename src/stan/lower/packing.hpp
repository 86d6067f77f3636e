// Passes values of any type between functions that are not inlined, as one array of ints and one of reals.
#pragma once

#include "stan/lower/value.hpp"

namespace stanchion::stan::lower {

// The ints are the sizes of the three arrays; then, for each value, its dimensions, and its elements if they are ints.
struct Packed {
  Value parameters;  // The reals that have a parameter's type.
  Value reals;       // The others.
  Value ints;

  std::vector<Node*> buffers() const { return {parameters.buffer, reals.buffer, ints.buffer}; }
};

Packed allocate_packed(ir::Builder& b, Indices sizes);
Packed pack(ir::Builder& b, std::span<const Value> values);

// Views with the types and parameter marks of `models`. With `keep_constants`, the dimensions and scalars of the
// models that are constants are taken to be the same here.
std::vector<Value> unpack(ir::Builder& b, const Packed& packed, std::span<const Value> models, bool keep_constants);

// The arguments from `first` on, which have the sizes of `like`, if given, where those are constants.
Packed packed_arguments(ir::Builder& b, int first, const Packed* like);

// A function's argument as a vector or an array of ints.
Value flat_argument(ir::Builder& b, int number, Scalar scalar, Node* size);

}  // namespace stanchion::stan::lower
