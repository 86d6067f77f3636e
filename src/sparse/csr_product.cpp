// The product of two sparse matrices, a row at a time. Each worker has a table of the columns that its row has met:
// one entry for every column where that is affordable, and otherwise a hash table.
#include <algorithm>
#include <bit>

#include "sparse/csr.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

// An entry counts only if it has the present row, so tables are never cleared.
// For blocks, kPosition is where the column is in the result. For scalars, that of entry n lists the slot of column n.
enum Field : uint8_t { kRow, kPosition, kColumn };

int entry_size(bool hashed) { return hashed ? 4 : 2; }

struct Tables {
  int workers = 1;
  int capacity = 0;
  bool hashed = false;
};

Tables plan_tables(const Device& device, const Csr& a, const Csr& b, int64_t capacity) {
  constexpr int kWorkersInUnit = 1024;
  constexpr int64_t kBudget = int64_t{1} << 26;
  const bool hashed = device.gpu() && 2 * capacity < b.columns;
  if (!hashed) capacity = b.columns + 1;
  const int64_t wanted = device.gpu() ? device.units() * kWorkersInUnit : std::min(device.units(), a.blocks() / 8192);
  const int64_t affordable = (device.gpu() ? kBudget : 4 * kBudget) / (capacity * entry_size(hashed));
  const int64_t workers = std::max<int64_t>(std::min({wanted, affordable, int64_t{a.rows}}), 1);
  return {static_cast<int>(workers), static_cast<int>(capacity), hashed};
}

Value find_slot(Kernel& k, const Value& tables, const Value& first, const Value& capacity, const Value& row,
                const Value& column) {
  const Place slot = k.variable(hash(column) & (capacity - 1));
  const auto field = [&](Field which) { return tables[first + slot * entry_size(true) + which]; };
  k.repeat([&] { return (field(kRow) == row) & (field(kColumn) != column); },
           [&] { slot = (slot + 1) & (capacity - 1); });
  field(kColumn) = column;
  return slot;
}

void add_block_product(const CsrView& c, const Value& position, const std::vector<Value>& left, const CsrView& b,
                       const Value& source) {
  std::vector<Value> right;
  for (int e = 0; e < b.height * b.width; ++e) right.push_back(b.at(source, 0, e));
  for (int r = 0; r < c.height; ++r) {
    std::vector<Value> sums;
    for (int s = 0; s < c.width; ++s) {
      Value& sum = sums.emplace_back(c.at(position, r, s));
      for (int m = 0; m < b.height; ++m) sum = sum + left[r * b.height + m] * right[m * b.width + s];
    }
    for (int s = 0; s < c.width; ++s) c.at(position, r, s) = sums[s];
  }
}

// Counts the blocks of each row of c, or fills them in. Sets `full` if a table is too small for the count. Scalars are
// added up by slot, in `sums`, so that no address waits for an earlier store. Blocks are added up in their places.
void define_pass(Kernel& k, CsrView a, CsrView b, CsrView c, Value rows, Value workers, Value tables, Value sums,
                 Value capacity, Value full, bool hashed, bool fills) {
  const bool by_slot = a.height * a.width * b.width == 1;
  const auto take_row = [&](const Value& row, const Value& worker) {
    const Value table = worker * capacity * entry_size(hashed);
    const auto field = [&](const Value& slot, Field which) {
      return tables[table + slot * entry_size(hashed) + which];
    };
    const auto sum = [&](const Value& slot) { return sums[worker * capacity + slot]; };
    const Value start = fills ? Value(c.starts[row]) : 0;
    const Place count = k.variable(0);
    if (fills && !by_slot) {
      const int area = c.height * c.width;
      k.loop(start * area, c.starts[row + 1] * area, [&](Value i) { c.values[i] = 0; });
    }
    a.for_row(row, [&](Value at) {
      const Value middle = a.indices[at];
      const Value first = b.starts[middle];
      Value end = b.starts[middle + 1];
      std::vector<Value> left;
      for (int e = 0; fills && e < a.height * a.width; ++e) left.push_back(a.at(at, 0, e));
      if (hashed && !fills) {
        const Value overflows = count + (end - first) >= capacity;
        k.when(overflows, [&] { full[0] = 1; });
        end = select(overflows, first, end);
      }
      k.loop(first, end, [&](Value source) {
        const Value column = b.indices[source];
        const Value slot = hashed ? find_slot(k, tables, table, capacity, row, column) : column;
        const Value is_new = field(slot, kRow) != row;
        field(slot, kRow) = row;
        if (fills && by_slot) {
          sum(slot) += left[0] * b.at(source);
          field(count, kPosition) = slot;
        } else if (fills) {
          const Value position = select(is_new, start + count, field(slot, kPosition));
          field(slot, kPosition) = position;
          c.indices[position] = column;
          add_block_product(c, position, left, b, source);
        }
        count += is_new;
      });
    });
    if (!fills) c.starts[row] = count;
    if (!fills || !by_slot) return;
    k.loop(0, count, [&](Value n) {
      const Value slot = field(n, kPosition);
      c.indices[start + n] = hashed ? Value(field(slot, kColumn)) : slot;
      c.at(start + n) = sum(slot);
      sum(slot) = 0;
    });
  };
  k.items([&](Value worker) {
    const Kernel::Body body = [&](const Value& row) { take_row(row, worker); };
    // Neighbouring rows share their data: on a GPU among neighbouring threads, and on a CPU within one.
    if (k.gpu) return k.loop(worker, rows, body, workers);
    const Value share = rows / workers + 1;
    k.loop(worker * share, min(rows, worker * share + share), body);
  });
}

}  // namespace

Csr multiply(Device& device, const Csr& a, const Csr& b) {
  Csr c{a.rows, b.columns, a.height, b.width, device.allocate(Type::Int, a.rows + 1), a.indices, a.values};
  const auto run = [&](const Tables& tables, bool fills) {
    const Buffer full = integers(device, 1, 0);
    const Buffer memory = integers(device, int64_t{tables.workers} * tables.capacity * entry_size(tables.hashed), -1);
    const Buffer sums = make_vector(device, fills ? tables.workers * tables.capacity : 0);
    const Grid grid = device.gpu() ? device.items(tables.workers) : Grid{tables.workers, 1};
    const auto define = [](Kernel& k, const auto&... arguments) { define_pass(k, arguments...); };
    device.run(fills ? "fill_product" : "count_product", grid, define, a, b, c, a.rows, tables.workers, memory, sums,
               tables.capacity, full, tables.hashed, fills);
    return fills || !tables.hashed || read_integer(device, full) == 0;
  };
  const uint64_t typical = a.blocks() / a.rows + b.blocks() / b.rows + 2;
  Tables tables = plan_tables(device, a, b, static_cast<int64_t>(std::bit_ceil(2 * typical)));
  while (!run(tables, false)) tables = plan_tables(device, a, b, int64_t{4} * tables.capacity);
  allocate_rows(device, c);
  run(tables, true);
  return c;
}

}  // namespace stanchion::sparse
