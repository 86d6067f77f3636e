#include "sparse/vectors.hpp"

#include <cmath>
#include <limits>

#include "base/error.hpp"

namespace stanchion::sparse {
namespace {

constexpr int kLargestInt = std::numeric_limits<int32_t>::max();

Value partial_or_zero(const Value& partials, const Value& group, const Value& groups, const Value& which,
                      const Value& count) {
  return select(group < groups, partials[min(group, groups - 1) * count + which], 0);
}

double read_result(Device& device) {
  double result = 0;
  device.download({&result, 1}, device.results());
  return result;
}

double scaled_dot(Device& device, const Buffer& x, const Buffer& y, double scale) {
  const auto finish = [](Kernel& k, Value partials, Value groups, Value result) {
    const Value sum = gather_sum(k, partials, groups);
    k.leader([&] { result[0] = sum; });
  };
  device.run("dot_sum", {}, finish, device.partials(), leave_dot(device, x, y, scale), device.results());
  return read_result(device);
}

// Stops at the largest Int.
Value add_counts(const Value& a, const Value& b) { return min(a, kLargestInt - b) + b; }

// Each item is a run of elements, which it takes in order.
void accumulate_runs(Device& device, const Buffer& counts, int size, const Buffer& total) {
  const int run = device.gpu() ? 32 : 4096;
  const int runs = size / run + 1;
  const Buffer before = integers(device, runs + 1, 0);
  const Grid grid = device.gpu() ? device.items(runs) : device.slices(runs, run / kLanes);
  if (runs > 1) {
    const auto add_up = [](Kernel& k, Value counts, Value size, Value run, Value sums) {
      k.items([&](Value item) {
        const Place sum = k.variable(0);
        k.loop(item * run, item * run + min(run, size - item * run),
               [&](Value i) { sum = add_counts(sum, counts[i]); });
        sums[item] = sum;
      });
    };
    device.run("sum_runs", grid, add_up, counts, size, run, before);
    accumulate_runs(device, before, runs, total);
  }
  const auto spread = [](Kernel& k, Value counts, Value size, Value run, Value before, Value total) {
    k.items([&](Value item) {
      const Place sum = k.variable(before[item]);
      k.loop(item * run, item * run + min(run, size - item * run), [&](Value i) {
        const Value count = counts[i];
        counts[i] = sum;
        sum = add_counts(sum, count);
      });
      k.when(item == size / run, [&] {
        counts[size] = sum;
        total[0] = sum;
      });
    });
  };
  device.run("accumulate_runs", grid, spread, counts, size, run, before, total);
}

}  // namespace

Buffer make_vector(Device& device, int size, std::optional<Type> type) {
  Buffer vector = device.allocate(type.value_or(device.real()), size);
  fill(device, vector.part(0, slice_count(size + kSlack - kLanes + 1) * kLanes), 0);
  return vector;
}

Buffer make_vector(Device& device, std::span<const double> values) {
  Buffer vector = make_vector(device, static_cast<int>(values.size()));
  device.upload(vector, values);
  return vector;
}

std::vector<double> read_vector(Device& device, const Buffer& vector) {
  std::vector<double> values(vector.size);
  device.download(values, vector);
  return values;
}

void fill(Device& device, const Buffer& x, double value) {
  const auto define = [](Kernel& k, Value x, Value size, Value value) {
    k.elements([&](Value i) { x[i] = select(i < size, value, 0); });
  };
  device.run("fill", device.elements(x.size), define, x, x.size, value);
}

Buffer integers(Device& device, int64_t size, int value) {
  Buffer x = device.allocate(Type::Int, size);
  const auto define = [](Kernel& k, Value x, Value value) { k.elements([&](Value i) { x[i] = value; }); };
  device.run("fill_integers", device.elements(x.size), define, x, value);
  return x;
}

void fill_randomly(Device& device, const Buffer& x, int seed) {
  const auto define = [](Kernel& k, Value x, Value size, Value seed) {
    k.elements([&](Value i) { x[i] = select(i < size, hash(hash(i + 1) ^ seed) * 0x1p-31, 0); });
  };
  device.run("fill_randomly", device.elements(x.size), define, x, x.size, seed);
}

void combine(Device& device, const Buffer& y, double a, const Buffer& x, double b) {
  const auto define = [](Kernel& k, Value y, Value a, Value x, Value b, bool adds) {
    k.elements([&](Value i) { y[i] = adds ? a * x[i] + b * y[i] : a * x[i]; });
  };
  device.run("combine", device.elements(y.size), define, y, a, x, b, b != 0);
}

void weigh(Device& device, const Buffer& y, double a, const Buffer& w, const Buffer& x) {
  const auto define = [](Kernel& k, Value y, Value a, Value w, Value x) {
    k.elements([&](Value i) { y[i] = a * w[i] * x[i]; });
  };
  device.run("weigh", device.elements(y.size), define, y, a, w, x);
}

int leave_dot(Device& device, const Buffer& x, const Buffer& y, double scale) {
  const Grid grid = device.elements(x.size);
  const auto terms = [](Kernel& k, Value x, Value y, Value scale, Value partials) {
    const Place sum = k.lane_variable(0.0);
    k.elements([&](Value i) { sum += (scale * x[i]) * (scale * y[i]); });
    leave_sums(k, partials, {sum});
  };
  device.run("dot_terms", grid, terms, x, y, scale, device.partials());
  return grid.groups();
}

double dot(Device& device, const Buffer& x, const Buffer& y) { return scaled_dot(device, x, y, 1); }

double largest_magnitude(Device& device, const Buffer& x) {
  const Grid grid = device.elements(x.size);
  const auto terms = [](Kernel& k, Value x, Value infinity, Value partials) {
    const Place most = k.lane_variable(0.0);
    k.elements([&](Value i) {
      const Value element = x[i];
      most = max(most, select(element == element, abs(element), infinity));  // NOLINT(misc-redundant-expression)
    });
    const Value largest = k.largest(most);
    k.leader([&] { partials[k.group()] = largest; });
  };
  device.run("largest_terms", grid, terms, x, std::numeric_limits<double>::infinity(), device.partials());
  const auto finish = [](Kernel& k, Value partials, Value groups, Value result) {
    const Place most = k.lane_variable(0.0);
    k.group_elements((groups + (kLanes - 1)) / kLanes,
                     [&](Value group) { most = max(most, partial_or_zero(partials, group, groups, 0, 1)); });
    const Value largest = k.largest(most);
    k.leader([&] { result[0] = largest; });
  };
  device.run("largest_of_all", {}, finish, device.partials(), grid.groups(), device.results());
  return read_result(device);
}

double norm(Device& device, const Buffer& x) {
  const bool wide = device.real() == Type::Double;
  const double square = dot(device, x, x);
  if (std::isfinite(square) && square > (wide ? 1e-250 : 1e-20)) return std::sqrt(square);
  const double largest = largest_magnitude(device, x);
  if (largest == 0 || !std::isfinite(largest)) return largest;
  const double unit = std::max(largest, wide ? 1e-300 : 1e-37);
  return unit * std::sqrt(scaled_dot(device, x, x, 1 / unit));
}

int read_integer(Device& device, const Buffer& integers) {
  int32_t value = 0;
  device.download({&value, 1}, integers);
  return value;
}

int accumulate_counts(Device& device, const Buffer& counts) {
  const Buffer total = device.allocate(Type::Int, 1);
  accumulate_runs(device, counts, counts.size - 1, total);
  const int sum = read_integer(device, total);
  if (sum == kLargestInt) throw Error("the problem is too large: it needs a matrix of 2^31 entries or more");
  return sum;
}

void leave_sums(Kernel& k, const Value& partials, std::initializer_list<Value> sums) {
  int which = 0;
  for (const Value& sum : sums) {
    const Value total = k.total(sum);
    k.leader([&] { partials[k.group() * static_cast<int>(sums.size()) + which] = total; });
    ++which;
  }
}

Value gather_sum(Kernel& k, const Value& partials, const Value& groups, const Value& which, const Value& count) {
  const Place sum = k.lane_variable(0.0);
  k.group_elements((groups + (kLanes - 1)) / kLanes,
                   [&](Value group) { sum += partial_or_zero(partials, group, groups, which, count); });
  return k.total(sum);
}

}  // namespace stanchion::sparse
