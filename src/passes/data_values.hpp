// Finds the values that depend only on data and on the indices of loops with constant counts.
#pragma once

#include "passes/rewriter.hpp"

namespace stanchion::passes {

struct DataValue {
  bool known = false;
  bool dear = false;         // It takes a division, a root or a special function.
  double largest_data = 0;   // The size of the largest array that it reads.
  std::vector<Node*> loops;  // Those on which it depends, the innermost first.

  double size() const;  // Of a table of it.
};

// By node id. Such a value can be computed anywhere, whatever branch it is in.
std::vector<DataValue> find_data_values(const ir::Function& function);

// Copies the computation of such a value. The cloner has bound its loops.
Node* compute_data_value(ir::Cloner& cloner, Node* value);

}  // namespace stanchion::passes
