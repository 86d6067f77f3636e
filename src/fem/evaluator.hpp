// An expression's kernel on a device.
#pragma once

#include "fem/cell_code.hpp"

namespace stanchion::fem {

class Evaluator {
 public:
  // The mesh must outlive it.
  Evaluator(DeviceMesh& mesh, std::shared_ptr<const Expression> expression);

  // Each component at each point of each of these cells.
  Buffer evaluate(const Inputs& inputs, IndexSpan cells);
  // The points are those of the field's element, and the values go to its components from `first_component` on. Where
  // cells meet, the last one wins.
  void interpolate(const Inputs& inputs, IndexSpan cells, const Field& field, int first_component, const Buffer& u);

 private:
  DeviceMesh* mesh_;
  std::shared_ptr<const Expression> expression_;
  Buffer constants_;
  Program program_;
};

}  // namespace stanchion::fem
