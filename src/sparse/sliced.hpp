// A matrix laid out for products: slices of kLanes rows, each stored column by column, padded to its longest row.
// It has no scalar zeros, nor after scaling any that are zero but for rounding.
#pragma once

#include "sparse/terms.hpp"

namespace stanchion::sparse {

class Sliced {
 public:
  Sliced() = default;
  Sliced(Device& device, const Csr& matrix, Type type, const Scaling& scaling = {});

  // y must not be x. Returns the number of partial sums.
  int multiply(const Buffer& y, const Buffer& x, const Terms& terms = {}) const;

  int64_t stored_entries() const { return values_.size; }

 private:
  int measure(const Buffer& lengths);
  void sort_rows(const Buffer& lengths);
  // For each slice, the start of the first slice with the same contents.
  Buffer share_slices(const Buffer& contents, int area) const;

  Device* device_ = nullptr;
  int rows_ = 0;
  int slices_ = 0;
  int height_ = 1;
  int width_ = 1;
  bool relative_ = false;  // Indices count from the row.
  Buffer order_;           // The row in each lane, if they are sorted by length.
  Buffer starts_;          // In columns of a slice, as are the next two.
  Buffer index_starts_;
  Buffer value_starts_;
  Buffer indices_;
  Buffer values_;
};

}  // namespace stanchion::sparse
