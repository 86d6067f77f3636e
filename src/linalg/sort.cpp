// The permutation that sorts a vector.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/operations.hpp"

namespace stanchion::linalg {
namespace {

// Breaking ties by position makes the order total, and needs none of stable_sort's memory.
template <typename T>
void sort_by(const T* keys, bool descending, std::span<int32_t> order) {
  std::iota(order.begin(), order.end(), 1);
  std::sort(order.begin(), order.end(), [&](int32_t i, int32_t j) {
    const T a = keys[i - 1], b = keys[j - 1];
    if (a < b || b < a) return (a < b) != descending;
    const bool a_is_nan = std::isnan(a), b_is_nan = std::isnan(b);
    return a_is_nan == b_is_nan ? i < j : b_is_nan;
  });
}

}  // namespace

void sort_indices(ir::RoutineCall& call) {
  const std::span order(call.operands[0].ints(), call.operands[0].size());
  const ir::Operand& keys = call.operands[1];
  if (keys.type == ir::Type::Int) {
    sort_by(keys.ints(), is_set(call.operands[2]), order);
  } else {
    sort_by(keys.reals(), is_set(call.operands[2]), order);
  }
}

}  // namespace stanchion::linalg
