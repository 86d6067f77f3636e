#include "sparse/terms.hpp"

#include "sparse/vectors.hpp"

namespace stanchion::sparse {

void pass(Call& call, const Scaled& source) {
  const bool scaled = static_cast<bool>(source.scaling.left);
  pass(call, source.matrix);
  pass(call, scaled);
  if (!scaled) return;
  pass(call, source.scaling.left);
  pass(call, source.scaling.right);
  pass(call, source.scaling.factor);
}

ScaledView receive(Kernel& k, const Scaled& source) {
  const CsrView a = receive(k, source.matrix);
  if (!source.scaling.left) return {a, false};
  return {a, true, k.array(k.real), k.array(k.real), k.scalar(k.real)};
}

Value exceeds_rounding(const CsrView& a, const Value& row, const Value& at, const Value& left, const Value& right) {
  return abs(a.at(at)) * left[row] * right[a.indices[at]] > 0x1p-50;
}

void pass(Call& call, const Operands& operands) {
  const auto& [y, x, terms, partials] = operands;
  for (const bool uses : {terms.own != 0, terms.b != nullptr, terms.old != 0, terms.magnitudes, terms.dots}) {
    pass(call, uses);
  }
  for (const Buffer* buffer : {&y, &x, terms.b ? terms.b : &x, &partials}) pass(call, *buffer);
  for (const double factor : {terms.product, terms.own, terms.extra, terms.old}) pass(call, factor);
}

OperandsView receive(Kernel& k, const Operands& operands) {
  const auto& [y, x, terms, partials] = operands;
  OperandsView view{terms, receive(k, y), receive(k, x), receive(k, terms.b ? *terms.b : x), receive(k, partials)};
  for (Value* factor : {&view.product, &view.own, &view.extra, &view.old}) *factor = k.scalar(k.real);
  return view;
}

Value OperandsView::term(const Value& entry, const Value& element) const {
  return terms.magnitudes ? abs(entry * element) : entry * element;
}

void OperandsView::finish_row(const Value& i, const Value& sum, const Place& dot) const {
  const Type type = sum.type();
  Value result = as(type, product) * sum;
  if (terms.own != 0) result = result + as(type, own) * x[i];
  if (terms.b) result = result + as(type, extra) * b[i];
  if (terms.old != 0) result = result + as(type, old) * y[i];
  if (terms.dots) dot += result * x[i];
  y[i] = result;
}

void OperandsView::finish(Kernel& k, const Place& dot) const {
  if (terms.dots) leave_sums(k, partials, {dot});
}

}  // namespace stanchion::sparse
