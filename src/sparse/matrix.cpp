#include "sparse/matrix.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "sparse/solver.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

// The first row that has each, and then how many blocks below the diagonal are no mirror of one above.
enum Finding : uint8_t { kNotFinite, kOnlyZeros, kAsymmetry, kNotPositive, kNotNegative, kUnpaired, kFindings };
constexpr int kNowhere = std::numeric_limits<int32_t>::max();

// A position in the row, which holds the column if any does.
Value search_row(Kernel& k, const CsrView& a, const Value& row, const Value& column) {
  const Place first = k.variable(a.starts[row]);
  const Place count = k.variable(a.starts[row + 1] - first);
  k.repeat([&] { return count > 1; },
           [&] {
             const Value half = count >> 1;
             first += (a.indices[first + half] <= column) * half;
             count -= half;
           });
  return first;
}

void note_row(Kernel& k, const Place& finding, const Value& holds, const Value& row) {
  k.when(holds & (finding > row), [&] { finding.atomic_min(row); });
}

void define_inspection(Kernel& k, CsrView a, Value diagonal, Value findings) {
  const int size = a.height;
  k.items([&](Value row) {
    std::vector<Place> sums;
    for (int r = 0; r < size; ++r) sums.push_back(k.variable(0.0));
    a.for_row(row, [&](Value at) {
      for (int e = 0; e < size * size; ++e) sums[e / size] += abs(a.at(at, 0, e));
    });
    for (int r = 0; r < size; ++r) {
      const Value i = row * size + r;
      note_row(k, findings[kNotFinite], !is_finite(sums[r]), i);
      note_row(k, findings[kOnlyZeros], sums[r] == 0, i);
      note_row(k, findings[kNotPositive], diagonal[i] <= 0, i);
      note_row(k, findings[kNotNegative], diagonal[i] >= 0, i);
    }
  });
}

// Compares the blocks from the diagonal on with their mirrors, or all blocks.
void define_comparison(Kernel& k, CsrView a, Value diagonal, Value rounding, Value compares_all, Value findings) {
  const int size = a.height;
  const Place unpaired = k.variable(0);
  k.items([&](Value row) {
    const Place below = k.variable(0);
    a.for_row(row, [&](Value at) { below += a.indices[at] < row; });
    unpaired += below;
    const Place asymmetries = k.variable(0);
    k.loop(a.starts[row] + select(compares_all != 0, 0, below), a.starts[row + 1], [&](Value at) {
      const Value column = a.indices[at];
      const Value mirror = search_row(k, a, column, row);
      const Value exists = (mirror < a.starts[column + 1]) & (a.indices[mirror] == row);
      unpaired -= exists & (column > row);
      for (int e = 0; e < size * size; ++e) {
        const Value entry = a.at(at, 0, e);
        const Value own = abs(diagonal[row * size + e / size]);
        const Value other = abs(diagonal[column * size + e % size]);
        const Value scale = select(min(own, other) > 0, min(own, other), max(own, other));
        const Value difference = entry - select(exists, a.at(mirror, e % size, e / size), 0);
        asymmetries += abs(difference) > rounding * (scale + abs(entry));
      }
    });
    note_row(k, findings[kAsymmetry], asymmetries > 0, row);
  });
  k.when(unpaired != 0, [&] { findings[kUnpaired].atomic_add(unpaired); });
}

// Whether u' A v = v' A u for two irregular vectors, which is much quicker than finding each entry's mirror. It takes
// the matrix scaled to a diagonal of ones, and would miss an asymmetry of about 1e-10 in one of 30 million entries.
bool passes_for_symmetric(const Matrix& matrix) {
  Device& device = matrix.device();
  const auto vector = [&] { return make_vector(device, matrix.size()); };
  const std::array probes{vector(), vector()};
  const std::array products{vector(), vector()};
  const auto weigh = [](Kernel& k, Value probe, Value diagonal) {
    k.items([&](Value i) { probe[i] = probe[i] / sqrt(abs(diagonal[i])); });
  };
  for (const int n : {0, 1}) {
    fill_randomly(device, probes[n], n + 1);
    device.run("weigh_probe", device.items(matrix.size()), weigh, probes[n], matrix.diagonal());
    matrix.multiply(products[n], probes[n]);
  }
  const double difference = dot(device, probes[0], products[1]) - dot(device, probes[1], products[0]);
  return std::abs(difference) <= 8 * device.epsilon() * std::sqrt(matrix.entries().values.size);
}

}  // namespace

Buffer find_diagonal(Device& device, const Csr& matrix) {
  Buffer diagonal = make_vector(device, matrix.rows * matrix.height);
  const auto define = [](Kernel& k, CsrView a, Value diagonal) {
    k.items([&](Value row) {
      const Place found = k.variable(-1);
      a.for_row(row, [&](Value at) { found = select(a.indices[at] == row, at, found); });
      k.when(found >= 0, [&] {
        for (int r = 0; r < a.height; ++r) diagonal[row * a.height + r] = a.at(found, r, r);
      });
    });
  };
  device.run("find_diagonal", device.items(matrix.rows), define, matrix, diagonal);
  return diagonal;
}

Matrix::Matrix(Device& device, Csr entries) : device_(&device), entries_(std::move(entries)) {
  if (entries_.rows != entries_.columns || entries_.height != entries_.width) {
    throw Error(fmt::format("the matrix is {} x {}, but must be square", size(), entries_.columns * entries_.width));
  }
  refresh();
}

void Matrix::assign(Csr entries) {
  if (entries.rows != entries_.rows || entries.height != entries_.height) {
    throw Error(
        fmt::format("the new matrix has {} rows, but the old one has {}", entries.rows * entries.height, size()));
  }
  *this = Matrix(*device_, std::move(entries));
}

void Matrix::check_size(const Buffer& vector, std::string_view what) const {
  if (vector.size == size()) return;
  throw Error(fmt::format("{} has {} elements, but the matrix has {} rows", what, vector.size, size()));
}

void Matrix::refresh() {
  Device& device = *device_;
  diagonal_ = find_diagonal(device, entries_);
  const Buffer found = device.allocate(Type::Int, kFindings);
  std::array<int32_t, kFindings> first{kNowhere, kNowhere, kNowhere, kNowhere, kNowhere, 0};
  device.upload(found, first);
  const Grid rows = device.items(entries_.rows);
  const auto inspect = [](Kernel& k, const auto&... arguments) { define_inspection(k, arguments...); };
  device.run("inspect_rows", rows, inspect, entries_, diagonal_, found);
  device.download(first, found);
  if (first[kNotFinite] != kNowhere) {
    throw SolveError(Failure::kNotFinite,
                     fmt::format("row {} of the matrix (counting from 0) has an entry that is NaN or infinite{}",
                                 first[kNotFinite], device.real() == Type::Float ? " in float32" : ""));
  }
  sign_ = first[kNotPositive] == kNowhere ? 1 : first[kNotNegative] == kNowhere ? -1 : 0;
  zero_row_ = first[kOnlyZeros] == kNowhere ? -1 : first[kOnlyZeros];
  operator_ = {};  // Its memory serves the new one.
  operator_ = Operator::of_lasting(device, entries_, device.real());

  constexpr int kWorthProbing = 100'000;
  const bool wide = device.real() == Type::Double;
  symmetric_ = wide && sign_ != 0 && entries_.blocks() >= kWorthProbing && passes_for_symmetric(*this);
  if (symmetric_) return;
  const auto compare = [](Kernel& k, const auto&... arguments) { define_comparison(k, arguments...); };
  for (const int compares_all : {0, 1}) {
    device.run("compare_mirrors", rows, compare, entries_, diagonal_, (wide ? 256 : 8) * device.epsilon(), compares_all,
               found);
    device.download(first, found);
    if (first[kUnpaired] == 0 || first[kAsymmetry] != kNowhere) break;
  }
  symmetric_ = first[kAsymmetry] == kNowhere;
}

}  // namespace stanchion::sparse
