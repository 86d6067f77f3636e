// A square matrix on a device, ready for products, with the facts from which a solver is chosen.
#pragma once

#include "sparse/operator.hpp"

namespace stanchion::sparse {

class Matrix {
 public:
  // The rows must be sorted, without duplicates. The buffers stay shared with the caller. Throws Error if an entry is
  // not finite.
  Matrix(Device& device, Csr entries);
  Matrix(Device& device, const HostMatrix& entries, int block_size = 1)
      : Matrix(device, upload(device, entries, block_size)) {}

  // To be called when entries().values have changed.
  void refresh();
  // New entries in a matrix of the same size. If this throws, the old ones stay.
  void assign(Csr entries);

  Device& device() const { return *device_; }
  const Csr& entries() const { return entries_; }
  int size() const { return entries_.rows * entries_.height; }
  int block_size() const { return entries_.height; }

  // y = A x by default; y must not be x. Returns the number of partial sums.
  int multiply(const Buffer& y, const Buffer& x, const Terms& terms = {}) const {
    return operator_.multiply(y, x, terms);
  }

  // Throws Error unless the vector has size() elements.
  void check_size(const Buffer& vector, std::string_view what) const;

  bool symmetric() const { return symmetric_; }  // Up to rounding.
  // 1 or -1 if the whole diagonal has that sign, and otherwise 0.
  int sign() const { return sign_; }
  int zero_row() const { return zero_row_; }  // The first, or -1.
  const Buffer& diagonal() const { return diagonal_; }

 private:
  Device* device_;
  Csr entries_;
  Operator operator_;
  Buffer diagonal_;
  bool symmetric_ = false;
  int sign_ = 0;
  int zero_row_ = -1;
};

Buffer find_diagonal(Device& device, const Csr& matrix);

}  // namespace stanchion::sparse
