// A matrix in the layout that suits its device, for products with vectors. A GPU takes slices. A CPU takes compressed
// rows, except for a preconditioner's scalars, where slices repay their memory.
#pragma once

#include "sparse/sliced.hpp"

namespace stanchion::sparse {

class Operator {
 public:
  Operator() = default;
  // The scaled entries are rounded to `type`. The matrix must not be a transposed view.
  Operator(Device& device, const Csr& matrix, Type type, const Scaling& scaling);
  // For a matrix that is kept anyway. Compressed rows are not copied, but scaled in each product.
  static Operator of_lasting(Device& device, const Csr& matrix, Type type, const Scaling& scaling = {});

  // y must not be x. Returns the number of partial sums.
  int multiply(const Buffer& y, const Buffer& x, const Terms& terms = {}) const;

 private:
  Device* device_ = nullptr;
  std::optional<Sliced> sliced_;
  Csr rows_;
  Scaling scaling_;
};

}  // namespace stanchion::sparse
