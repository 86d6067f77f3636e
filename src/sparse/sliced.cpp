#include "sparse/sliced.hpp"

#include <limits>

#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

// Rows are sorted only within windows of this many, so that a slice still reads nearby elements.
constexpr int kWindow = 512;
constexpr double kTolerablePadding = 1.2;
// Smaller matrices stay in the cache anyway.
constexpr int kWorthSharing = 1024;

// Scaled entries are compared with a diagonal of ones.
Value is_kept(const ScaledView& source, const Value& row, const Value& at) {
  const CsrView& a = source.a;
  if (a.height * a.width > 1) return at >= 0;
  return source.scaled ? exceeds_rounding(a, row, at, source.left, source.right) : a.at(at) != 0;
}

void define_lengths(Kernel& k, const ScaledView& source, Value rows, Value lengths, Value is_wide) {
  k.items([&](Value row) {
    const Place length = k.variable(0);
    const Place reach = k.variable(0);
    k.when(row < rows, [&] {
      source.a.for_row(row, [&](Value at) {
        const Value offset = source.a.indices[at] - row;
        length += is_kept(source, row, at);
        reach = max(reach, max(offset, -offset));
      });
    });
    lengths[row] = length;
    k.when(reach > std::numeric_limits<int16_t>::max(), [&] { is_wide[0] = 1; });
  });
}

void define_packing(Kernel& k, const ScaledView& source, Value lengths, Value order, Value starts, Value indices,
                    Value values, bool sorted, bool relative) {
  const CsrView& a = source.a;
  const int area = a.height * a.width;
  k.items([&](Value place) {
    const Value row = sorted ? Value(order[place]) : place;
    const Value lane = place & (kLanes - 1);
    const Place next = k.variable(starts[place / kLanes]);
    const Value end = next + lengths[row];
    const auto value = [&](const Value& column, int e) { return values[column * (area * kLanes) + lane + e * kLanes]; };
    std::vector<Value> factors;
    for (int r = 0; source.scaled && r < a.height; ++r)
      factors.push_back(source.factor * source.left[row * a.height + r]);
    const Place at = k.variable(a.starts[row]);
    // A zero is overwritten by the entry after it, as a branch would be hard to predict.
    k.repeat([&] { return next < end; },
             [&] {
               const Value column = a.indices[at];
               const Value step = is_kept(source, row, at);
               indices[next * kLanes + lane] = relative ? column - row : column;
               for (int e = 0; e < area; ++e) {
                 const Value entry = a.at(at, 0, e);
                 value(next, e) = source.scaled
                                      ? entry * factors[e / a.width] * source.right[column * a.width + e % a.width]
                                      : entry;
               }
               next += step;
               at += 1;
             });
    k.loop(end, starts[place / kLanes + 1], [&](Value column) {
      indices[column * kLanes + lane] = 0;
      for (int e = 0; e < area; ++e) value(column, e) = 0;
    });
  });
}

void define_product(Kernel& k, Value starts, Value index_starts, Value value_starts, Value indices, Value values,
                    Value order, const OperandsView& operands, int height, int width, bool sorted, bool relative) {
  const Value& x = operands.x;
  const Type type = values.type();
  // A GPU thread would wait for each load in turn, so it takes several columns at once.
  const int at_once = k.gpu && height * width == 1 ? 4 : 1;
  const Place dot = k.lane_variable(0.0);
  k.slices([&](Value slice, Value lane) {
    const Value place = slice * kLanes + lane;
    const Value row = sorted ? Value(order[place]) : place;
    const Value length = starts[slice + 1] - starts[slice];
    const Value index_start = index_starts[slice];
    const Value value_start = value_starts[slice];
    std::vector<Place> sums;
    for (int r = 0; r < height; ++r) sums.push_back(k.lane_variable(k.zero(type)));
    const auto add_columns = [&](const Value& first) {
      for (int turn = 0; turn < at_once; ++turn) {
        const Value at = turn == 0 ? first : min(first + turn, length - 1);
        const Value index = indices[(index_start + at) * kLanes + lane];
        const Value column = relative ? index + row : index;
        for (int c = 0; c < width; ++c) {
          Value element = x[column * width + c];
          if (turn > 0) element = select(first + turn < length, element, 0);
          for (int r = 0; r < height; ++r) {
            const Value entry = values[((value_start + at) * (height * width) + (r * width + c)) * kLanes + lane];
            sums[r] += operands.term(entry, element);
          }
        }
      }
    };
    k.loop(0, length, add_columns, at_once);
    for (int r = 0; r < height; ++r) operands.finish_row(row * height + r, sums[r], dot);
  });
  operands.finish(k, dot);
}

}  // namespace

Sliced::Sliced(Device& device, const Csr& matrix, Type type, const Scaling& scaling)
    : device_(&device),
      rows_(matrix.rows),
      slices_(slice_count(rows_)),
      height_(matrix.height),
      width_(matrix.width),
      relative_(matrix.rows == matrix.columns && height_ == width_) {
  const Scaled source{matrix, scaling};
  const Grid places = device.items(slices_ * kLanes);
  const Buffer lengths = device.allocate(Type::Int, places.count);
  const Buffer is_wide = integers(device, 1, 0);
  device.run(
      "row_lengths", places, [](Kernel& k, const auto&... arguments) { define_lengths(k, arguments...); }, source,
      rows_, lengths, is_wide);
  int64_t columns = measure(lengths);
  if (columns < 0) {
    sort_rows(lengths);
    columns = measure(lengths);
  }
  const bool narrow = relative_ && read_integer(device, is_wide) == 0;
  indices_ = device.allocate(narrow ? Type::Short : Type::Int, columns * kLanes);
  values_ = device.allocate(type, columns * kLanes * matrix.area());
  device.run(
      "pack_rows", places, [](Kernel& k, const auto&... arguments) { define_packing(k, arguments...); }, source,
      lengths, order_ ? order_ : starts_, starts_, indices_, values_, static_cast<bool>(order_), relative_);
  const bool shares = relative_ && !order_ && slices_ >= kWorthSharing;
  index_starts_ = shares ? share_slices(indices_, 1) : starts_;
  value_starts_ = shares ? share_slices(values_, matrix.area()) : starts_;
}

// Sets the starts and returns their end, or -1 if sorting the rows would save much padding.
int Sliced::measure(const Buffer& lengths) {
  starts_ = device_->allocate(Type::Int, slices_ + 1);
  const Buffer needed = device_->allocate(Type::Int, slices_ + 1);
  const auto define = [](Kernel& k, Value lengths, Value order, Value longest, Value needed, bool sorted) {
    k.items([&](Value slice) {
      const Place most = k.variable(0);
      const Place sum = k.variable(0);
      k.loop(slice * kLanes, slice * kLanes + kLanes, [&](Value place) {
        const Value length = lengths[sorted ? Value(order[place]) : place];
        most = max(most, length);
        sum += length;
      });
      longest[slice] = most;
      needed[slice] = sum;
    });
  };
  device_->run("slice_lengths", device_->items(slices_), define, lengths, order_ ? order_ : lengths, starts_, needed,
               static_cast<bool>(order_));
  const int columns = accumulate_counts(*device_, starts_);
  if (order_ || rows_ <= kWindow) return columns;
  return 1.0 * columns * kLanes > kTolerablePadding * accumulate_counts(*device_, needed) ? -1 : columns;
}

// Each row counts the rows of its window that go before it.
void Sliced::sort_rows(const Buffer& lengths) {
  order_ = device_->allocate(Type::Int, lengths.size);
  const auto define = [](Kernel& k, Value lengths, Value size, Value order) {
    k.slices([&](Value slice, Value lane) {
      const auto key = [&](const Value& row) { return min(lengths[row], 1 << 20) * kWindow - (row & (kWindow - 1)); };
      const Value row = slice * kLanes + lane;
      const Value own = key(row);
      const Value first = slice / (kWindow / kLanes) * kWindow;
      const Place place = k.lane_variable(first);
      k.loop(first, min(first + kWindow, size), [&](Value other) { place += key(other) > own; });
      order[place] = row;
    });
  };
  device_->run("sort_rows", device_->slices(slices_, kWindow / 16), define, lengths, lengths.size, order_);
}

// On a regular mesh most slices are alike. Products then read one copy, from the cache.
Buffer Sliced::share_slices(const Buffer& contents, int area) const {
  const Buffer hashes = device_->allocate(Type::Int, int64_t{slices_} * kLanes);
  const auto hash_lanes = [](Kernel& k, Value starts, Value contents, Value area, Value hashes) {
    k.slices([&](Value slice, Value lane) {
      const Place mixed = k.lane_variable(lane);
      k.loop(starts[slice] * area, starts[slice + 1] * area, [&](Value line) {
        const Value element = contents[line * kLanes + lane];
        mixed = hash(mixed ^ (is_real(element.type()) ? bits(element) : element));
      });
      hashes[slice * kLanes + lane] = mixed;
    });
  };
  device_->run("hash_lanes", device_->slices(slices_, area), hash_lanes, starts_, contents, area, hashes);

  const Buffer firsts = integers(*device_, slices_, slices_);
  const Buffer twins = device_->allocate(Type::Int, slices_);
  const auto enter = [](Kernel& k, Value hashes, Value slices, Value firsts, Value slots) {
    k.items([&](Value slice) {
      const Place mixed = k.variable(0);
      k.loop(slice * kLanes, slice * kLanes + kLanes, [&](Value place) { mixed = hash(mixed ^ hashes[place]); });
      const Value slot = (mixed >> 1) - (mixed >> 1) / slices * slices;
      slots[slice] = slot;
      firsts[slot].atomic_min(slice);
    });
  };
  device_->run("hash_slices", device_->items(slices_), enter, hashes, slices_, firsts, twins);

  Buffer shared = device_->allocate(Type::Int, slices_);
  const auto propose = [](Kernel& k, Value starts, Value hashes, Value firsts, Value twins, Value shared) {
    k.items([&](Value slice) {
      const Value first = firsts[twins[slice]];
      const Value alike = (starts[first + 1] - starts[first] == starts[slice + 1] - starts[slice]) &
                          (hashes[first * kLanes] == hashes[slice * kLanes]);
      const Value start = starts[select(alike, first, slice)];
      twins[slice] = start;
      shared[slice] = start;
    });
  };
  device_->run("propose_twins", device_->items(slices_), propose, starts_, hashes, firsts, twins, shared);

  const auto verify = [](Kernel& k, Value starts, Value contents, Value area, Value twins, Value shared) {
    k.items([&](Value place) {
      const Value slice = place / kLanes;
      const Value start = starts[slice];
      const Value shift = (twins[slice] - start) * area * kLanes;
      const Place differences = k.variable(0);
      k.loop(start * area, select(shift == 0, start, starts[slice + 1]) * area, [&](Value line) {
        const Value at = line * kLanes + (place & (kLanes - 1));
        differences += contents[at] != contents[at + shift];
      });
      k.when(differences > 0, [&] { shared[slice] = start; });
    });
  };
  device_->run("verify_twins", device_->items(slices_ * kLanes), verify, starts_, contents, area, twins, shared);
  return shared;
}

int Sliced::multiply(const Buffer& y, const Buffer& x, const Terms& terms) const {
  const Grid grid = device_->slices(slices_, stored_entries() / (int64_t{slices_} * kLanes));
  device_->run(
      "product", grid, [](Kernel& k, const auto&... arguments) { define_product(k, arguments...); }, starts_,
      index_starts_, value_starts_, indices_, values_, order_ ? order_ : starts_,
      Operands{y, x, terms, device_->partials()}, Fixed{height_}, Fixed{width_}, static_cast<bool>(order_), relative_);
  return grid.groups();
}

}  // namespace stanchion::sparse
