#include "sparse/operator.hpp"

namespace stanchion::sparse {
namespace {

void define_row_product(Kernel& k, const ScaledView& source, const OperandsView& operands) {
  const CsrView& a = source.a;
  const Place dot = k.variable(0.0);
  k.items([&](Value row) {
    std::vector<Place> sums;
    for (int r = 0; r < a.height; ++r) sums.push_back(k.variable(k.zero(a.values.type())));
    // Terms are added to each other first, so that a sum waits for only one addition in each turn.
    const auto add_blocks = [&](const Value& first, int count) {
      std::vector<Value> terms(a.height);
      for (int n = 0; n < count * a.width; ++n) {
        const Value at = first + n / a.width;
        const Value j = a.indices[at] * a.width + n % a.width;
        const Value element = source.scaled ? source.right[j] * operands.x[j] : Value(operands.x[j]);
        for (int r = 0; r < a.height; ++r) {
          const Value term = operands.term(a.at(at, r, n % a.width), element);
          terms[r] = n == 0 ? term : terms[r] + term;
        }
      }
      for (int r = 0; r < a.height; ++r) sums[r] += terms[r];
    };
    const int at_once = a.height * a.width == 1 ? 4 : 1;
    const Value end = a.starts[row + 1];
    const Value middle = a.starts[row] + ((end - a.starts[row]) & (at_once - 1));
    if (at_once > 1) k.loop(a.starts[row], middle, [&](Value at) { add_blocks(at, 1); });
    k.loop(middle, end, [&](Value at) { add_blocks(at, at_once); }, at_once);
    for (int r = 0; r < a.height; ++r) {
      const Value i = row * a.height + r;
      const Value factor = operands.terms.magnitudes && source.scaled ? abs(source.factor) : source.factor;
      operands.finish_row(i, source.scaled ? factor * source.left[i] * sums[r] : Value(sums[r]), dot);
    }
  });
  operands.finish(k, dot);
}

void define_scaling(Kernel& k, const ScaledView& source, const CsrView& result) {
  const CsrView& a = source.a;
  k.items([&](Value row) {
    std::vector<Value> factors;
    for (int r = 0; r < a.height; ++r) factors.push_back(source.factor * source.left[row * a.height + r]);
    a.for_row(row, [&](Value at) {
      std::vector<Value> right;
      for (int c = 0; c < a.width; ++c) right.push_back(source.right[a.indices[at] * a.width + c]);
      for (int e = 0; e < a.height * a.width; ++e) {
        result.at(at, 0, e) = a.at(at, 0, e) * factors[e / a.width] * right[e % a.width];
      }
    });
  });
}

}  // namespace

Operator Operator::of_lasting(Device& device, const Csr& matrix, Type type, const Scaling& scaling) {
  Operator result;
  result.device_ = &device;
  if (device.gpu() || (matrix.area() == 1 && scaling.left)) {
    result.sliced_.emplace(device, matrix, type, scaling);
  } else {
    result.rows_ = matrix;
    result.scaling_ = scaling;
  }
  return result;
}

Operator::Operator(Device& device, const Csr& matrix, Type type, const Scaling& scaling)
    : Operator(of_lasting(device, matrix, type, scaling)) {
  if (sliced_) return;
  rows_.values = device.allocate(type, matrix.values.size);
  scaling_ = {};
  const auto define = [](Kernel& k, const auto&... arguments) { define_scaling(k, arguments...); };
  device.run("scale_rows", device.items(matrix.rows), define, Scaled{matrix, scaling}, rows_);
}

int Operator::multiply(const Buffer& y, const Buffer& x, const Terms& terms) const {
  if (sliced_) return sliced_->multiply(y, x, terms);
  const Grid grid = device_->slices(rows_.rows, rows_.values.size / (int64_t{rows_.rows} * kLanes));
  const auto define = [](Kernel& k, const auto&... arguments) { define_row_product(k, arguments...); };
  device_->run("row_product", grid, define, Scaled{rows_, scaling_}, Operands{y, x, terms, device_->partials()});
  return grid.groups();
}

}  // namespace stanchion::sparse
