// Operations on whole arrays. Those that return a number wait for it.
#pragma once

#include "sparse/device.hpp"

namespace stanchion::sparse {

// Zeros, with zeros after them: what every operation on vectors takes.
Buffer make_vector(Device& device, int size, std::optional<Type> type = std::nullopt);
Buffer make_vector(Device& device, std::span<const double> values);
std::vector<double> read_vector(Device& device, const Buffer& vector);

// Also zeroes the rest of the last slice.
void fill(Device& device, const Buffer& x, double value);
Buffer integers(Device& device, int64_t size, int value);
// Evenly spread over (-1, 1), and the same on every device.
void fill_randomly(Device& device, const Buffer& x, int seed);
// y = a x + b y. If b is 0, y is not read.
void combine(Device& device, const Buffer& y, double a, const Buffer& x, double b = 0);
// y = a w x, element by element.
void weigh(Device& device, const Buffer& y, double a, const Buffer& w, const Buffer& x);

double dot(Device& device, const Buffer& x, const Buffer& y);
// Leaves the partial sums of (scale x) . (scale y) on the device, and returns how many there are.
int leave_dot(Device& device, const Buffer& x, const Buffer& y, double scale = 1);
// Infinite if an element is NaN.
double largest_magnitude(Device& device, const Buffer& x);
// Neither overflows nor underflows.
double norm(Device& device, const Buffer& x);

int read_integer(Device& device, const Buffer& integers);
// Replaces each count by the sum of those before it. The last element is only written, and gets the result.
int accumulate_counts(Device& device, const Buffer& counts);

// In a kernel, a reduction has two halves. Each group leaves its sums, of which there may be several...
void leave_sums(Kernel& k, const Value& partials, std::initializer_list<Value> sums);
// ... and a kernel of one group adds up sum `which` of `count` for its leader.
Value gather_sum(Kernel& k, const Value& partials, const Value& groups, const Value& which = 0, const Value& count = 1);

}  // namespace stanchion::sparse
