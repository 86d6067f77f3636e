// What a product of a matrix and a vector computes, whatever the matrix's layout.
#pragma once

#include "sparse/csr.hpp"

namespace stanchion::sparse {

// A matrix stands for factor * diag(left) * A * diag(right), or without `left` for A.
struct Scaling {
  Buffer left;
  Buffer right;
  double factor = 1;
};

// y = product * A x + own * x + extra * b + old * y. A term with the factor 0 is not read.
struct Terms {
  double product = 1;
  double own = 0;
  double extra = 0;
  const Buffer* b = nullptr;
  double old = 0;
  bool magnitudes = false;  // Takes |A| |x| for A x.
  bool dots = false;        // Also leaves the partial sums of x . y.
};

// The rest are arguments of kernels, each with what the kernel sees of it.
struct Scaled {
  const Csr& matrix;
  const Scaling& scaling;
};

struct ScaledView {
  CsrView a;
  bool scaled;
  Value left;
  Value right;
  Value factor;
};

void pass(Call& call, const Scaled& source);
ScaledView receive(Kernel& k, const Scaled& source);

// Assembly leaves many entries that are zero but for rounding. The scales must lead to a diagonal of ones.
Value exceeds_rounding(const CsrView& a, const Value& row, const Value& at, const Value& left, const Value& right);

struct Operands {
  const Buffer& y;
  const Buffer& x;
  const Terms& terms;
  const Buffer& partials;
};

struct OperandsView {
  Value term(const Value& entry, const Value& element) const;
  // Given element i of A x, writes that of y, and adds to `dot`.
  void finish_row(const Value& i, const Value& sum, const Place& dot) const;
  void finish(Kernel& k, const Place& dot) const;

  Terms terms;  // Only which of them are used.
  Value y;
  Value x;
  Value b;
  Value partials;
  Value product;
  Value own;
  Value extra;
  Value old;
};

void pass(Call& call, const Operands& operands);
OperandsView receive(Kernel& k, const Operands& operands);

}  // namespace stanchion::sparse
