#include "sparse/columns.hpp"

namespace stanchion::sparse {
namespace {

// Columns that share each load of the other factor.
constexpr int kTile = 4;

}  // namespace

Columns::Columns(Device& device, int rows, int count)
    : rows(rows), count(count), stride(slice_count(rows) * kLanes + kSlack) {
  all = device.allocate(device.real(), int64_t{stride} * count);
  fill(device, all, 0);
}

Columns Columns::range(int first, int size) const {
  Columns part = *this;
  part.all = all.part(first * stride, size * stride);
  part.count = size;
  return part;
}

Dense inner_products(Device& device, const Columns& a, const Columns& b) {
  const Grid grid = device.elements(a.rows);
  const int sums = a.count * kTile;
  const Buffer partials = device.allocate(device.real(), int64_t{sums} * grid.groups());
  const Buffer results = device.allocate(device.real(), int64_t{a.count} * (b.count + kTile));
  const auto terms = [](Kernel& k, Value a, Value count, Value b, Value last, Value stride, Value partials) {
    k.loop(0, count, [&](Value j) {
      std::vector<Place> tile;
      for (int t = 0; t < kTile; ++t) tile.push_back(k.lane_variable(0.0));
      k.elements([&](Value i) {
        for (int t = 0; t < kTile; ++t) tile[t] += a[j * stride + i] * b[min(last, t) * stride + i];
      });
      for (int t = 0; t < kTile; ++t) {
        const Value total = k.total(tile[t]);
        k.leader([&] { partials[(k.group() * kTile + t) * count + j] = total; });
      }
    });
  };
  const auto gather = [](Kernel& k, Value partials, Value groups, Value sums, Value results) {
    const Value sum = gather_sum(k, partials, groups, k.group(), sums);
    k.leader([&] { results[k.group()] = sum; });
  };
  for (int first = 0; first < b.count; first += kTile) {
    device.run("inner_terms", grid, terms, a.all, a.count, b[first], b.count - 1 - first, a.stride, partials);
    device.run("inner_sums", {sums, 1}, gather, partials, grid.groups(), sums, results.part(first * a.count, sums));
  }
  Dense products(a.count, b.count);
  device.download(products.values, results);
  return products;
}

void mix(Device& device, const Columns& y, const Columns& a, const Dense& c, bool adds) {
  const Buffer factors = device.allocate(device.real(), std::ssize(c.values));
  device.upload(factors, c.values);
  const auto define = [](Kernel& k, Value y, Value outputs, Value a, Value inputs, Value stride, Value factors,
                         bool adds) {
    k.elements([&](Value i) {
      const auto take_tile = [&](const Value& first) {
        // The last tile repeats the last column.
        const auto output = [&](int t) { return min(first + t, outputs - 1); };
        std::vector<Place> tile;
        for (int t = 0; t < kTile; ++t) tile.push_back(k.lane_variable(adds ? Value(y[output(t) * stride + i]) : 0.0));
        k.loop(0, inputs, [&](Value j) {
          for (int t = 0; t < kTile; ++t) tile[t] += factors[output(t) * inputs + j] * a[j * stride + i];
        });
        for (int t = 0; t < kTile; ++t) y[output(t) * stride + i] = tile[t];
      };
      k.loop(0, outputs, take_tile, kTile);
    });
  };
  device.run("mix_columns", device.elements(a.rows), define, y.all, c.columns, a.all, c.rows, a.stride, factors, adds);
}

}  // namespace stanchion::sparse
