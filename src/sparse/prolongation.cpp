#include "sparse/prolongation.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/error.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

// Gram-Schmidt, twice over. Row `aggregate` of `members`, a transposed view, has its part of the vectors.
// A vector that depends on those before it becomes zero.
void define_orthonormalization(Kernel& k, CsrView members, Value diagonal, Value epsilon, Value coarse_null,
                               Value negligible) {
  const int count = members.height;
  const int size = members.width;
  k.items([&](Value aggregate) {
    const auto entry = [&](const Value& at, const Value& vector, int r) {
      return members.values[((*members.sources)[at] * size + r) * count + vector];
    };
    const auto for_entries = [&](const std::function<void(const Value& at, int r)>& body) {
      members.for_row(aggregate, [&](Value at) {
        for (int r = 0; r < size; ++r) body(at, r);
      });
    };
    const auto inner = [&](const Value& u, const Value& v) {
      const Place sum = k.variable(0.0);
      for_entries([&](const Value& at, int r) { sum += entry(at, u, r) * entry(at, v, r); });
      return Value(sum);
    };
    k.loop(0, count, [&](Value v) {
      const auto coefficient = [&](const Value& u) { return coarse_null[(aggregate * count + u) * count + v]; };
      const Value before = inner(v, v);
      k.loop(0, 2 * v, [&](Value step) {
        const Value u = select(step < v, step, step - v);
        const Value overlap = inner(u, v);
        coefficient(u) += overlap;
        for_entries([&](const Value& at, int r) { entry(at, v, r) -= overlap * entry(at, u, r); });
      });
      const Value square = inner(v, v);
      const Value length = select(square > 1e4 * epsilon * epsilon * before, sqrt(square), 0);
      const Value factor = select(length > 0, 1 / length, 0);
      coefficient(v) = length;
      const Place typical = k.variable(0.0);
      for_entries([&](const Value& at, int r) {
        const Value node = members.indices[at];
        const Value value = factor * entry(at, v, r);
        entry(at, v, r) = value;
        typical += value * value * abs(diagonal[node * size + r]);
      });
      negligible[aggregate * count + v] = 64 * epsilon * typical;
    });
  });
}

void define_smoothing(Kernel& k, CsrView a, CsrView tentative, CsrView p, Value weight, Value diagonal,
                      bool sums_rows) {
  k.items([&](Value row) {
    const Value own = tentative.starts[row];
    const Value aggregate = select(own < tentative.starts[row + 1], tentative.indices[own], -1);
    std::vector<Value> factors;
    for (int r = 0; r < p.height; ++r) {
      const Place divisor = k.variable(sums_rows ? Value(0.0) : Value(diagonal[row * p.height + r]));
      if (sums_rows) a.for_row(row, [&](Value at) { divisor += abs(a.at(at)); });
      factors.push_back(select(divisor != 0, -weight / divisor, 0));
    }
    p.for_row(row, [&](Value at) {
      const Value is_own = p.indices[at] == aggregate;
      for (int e = 0; e < p.height * p.width; ++e) {
        p.at(at, 0, e) = factors[e / p.width] * p.at(at, 0, e) + select(is_own, tentative.at(own, 0, e), 0);
      }
    });
  });
}

}  // namespace

Buffer interleave(Device& device, std::span<const Buffer> vectors, int rows, int block_size) {
  const int count = vectors.empty() ? block_size : static_cast<int>(vectors.size());
  if (count > kLargestBlock) {
    throw Error(fmt::format("there are {} near-null vectors, and {} is the limit", count, kLargestBlock));
  }
  Buffer result = device.allocate(device.real(), int64_t{rows} * count);
  // Without vectors, each component of a block has its constant.
  const auto define = [](Kernel& k, Value result, Value count, Value which, Value vector, Value factor, bool given) {
    k.items([&](Value i) {
      result[i * count + which] = given ? factor * vector[i] : select(i - i / count * count == which, factor, 0);
    });
  };
  for (int which = 0; which < count; ++which) {
    const double largest = vectors.empty() ? 1 : largest_magnitude(device, vectors[which]);
    if (largest == 0 || !std::isfinite(largest)) throw Error("a near-null vector is zero, NaN or infinite");
    device.run("interleave", device.items(rows), define, result, count, which,
               vectors.empty() ? result : vectors[which], 1 / largest, !vectors.empty());
  }
  return result;
}

Tentative tentative_prolongation(Device& device, const Aggregates& aggregates, const Buffer& near_null, int block_size,
                                 const Buffer& diagonal) {
  const Grid nodes = device.items(aggregates.of_node.size);
  const int count = near_null.size / (nodes.count * block_size);
  Csr t{nodes.count, aggregates.count, block_size, count, device.allocate(Type::Int, nodes.count + 1)};
  const auto mark = [](Kernel& k, Value of_node, Value lengths) {
    k.items([&](Value node) { lengths[node] = of_node[node] >= 0; });
  };
  device.run("mark_members", nodes, mark, aggregates.of_node, t.starts);
  allocate_rows(device, t);
  const auto cut = [](Kernel& k, Value of_node, Value near_null, CsrView t) {
    const int area = t.height * t.width;
    k.items([&](Value node) {
      t.for_row(node, [&](Value at) {
        t.indices[at] = of_node[node];
        for (int e = 0; e < area; ++e) t.at(at, 0, e) = near_null[node * area + e];
      });
    });
  };
  device.run("cut_vectors", nodes, cut, aggregates.of_node, near_null, t);
  Tentative result{t, make_vector(device, aggregates.count * count * count),
                   make_vector(device, aggregates.count * count)};
  device.run(
      "orthonormalize", device.items(aggregates.count),
      [](Kernel& k, const auto&... arguments) { define_orthonormalization(k, arguments...); },
      transposed_view(device, t), diagonal, device.epsilon(), result.near_null, result.negligible);
  return result;
}

Csr smooth_prolongation(Device& device, const Csr& matrix, const Csr& tentative, double weight,
                        const Buffer& diagonal) {
  Csr p = multiply(device, matrix, tentative);
  device.run(
      "smooth_prolongation", device.items(p.rows),
      [](Kernel& k, const auto&... arguments) { define_smoothing(k, arguments...); }, matrix, tentative, p, weight,
      diagonal ? diagonal : matrix.values, !diagonal);
  return p;
}

std::vector<std::vector<double>> rigid_body_modes(std::span<const double> coordinates, int dimension) {
  if (dimension != 2 && dimension != 3) throw Error(fmt::format("points have 2 or 3 coordinates, not {}", dimension));
  const size_t size = coordinates.size();
  std::vector<std::vector<double>> modes(dimension == 2 ? 3 : 6, std::vector<double>(size));
  for (size_t point = 0; point + dimension <= size; point += dimension) {
    // About the first point, so that a distant origin costs no digits.
    const auto position = [&](int axis) { return coordinates[point + axis] - coordinates[axis]; };
    for (int axis = 0; axis < dimension; ++axis) {
      modes[axis][point + axis] = 1;
      const int next = (axis + 1) % dimension;
      if (dimension == 2 && axis == 1) continue;
      modes[dimension + axis][point + axis] = -position(next);
      modes[dimension + axis][point + next] = position(axis);
    }
  }
  return modes;
}

}  // namespace stanchion::sparse
