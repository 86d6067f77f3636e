// Products of sparse matrices, a row at a time. Each worker has a table of the columns that its row has met: one entry
// for every column where that is affordable, and otherwise a hash table.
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

struct Plan {
  int workers = 1;
  int capacity = 0;
  bool hashed = false;
};

// A hash table gets this capacity, which is a power of two.
Plan plan_tables(const Device& device, const Csr& a, const Csr& b, int64_t capacity) {
  constexpr int kWorkersInUnit = 1024;
  constexpr int64_t kBudget = int64_t{1} << 26;
  const int64_t wanted = device.gpu() ? device.units() * kWorkersInUnit : std::min(device.units(), a.blocks() / 8192);
  const bool hashed = 2 * capacity < b.columns && (device.gpu() || (wanted - 1) * b.columns > b.blocks());
  if (!hashed) capacity = b.columns + 1;
  const int64_t affordable = kBudget / (capacity * entry_size(hashed));
  const int64_t workers = std::max<int64_t>(std::min({wanted, affordable, int64_t{a.rows}}), 1);
  return {static_cast<int>(workers), static_cast<int>(capacity), hashed};
}

// Tries ever larger tables until `count` finds that they suffice.
Plan fit_tables(const Device& device, const Csr& a, const Csr& b, const std::function<bool(const Plan&)>& count) {
  const uint64_t typical = a.blocks() / a.rows + b.blocks() / b.rows + 2;
  Plan plan = plan_tables(device, a, b, static_cast<int64_t>(std::bit_ceil(2 * typical)));
  while (!count(plan)) plan = plan_tables(device, a, b, int64_t{4} * plan.capacity);
  return plan;
}

struct Tables {
  Tables(Device& device, const Plan& plan, bool has_sums)
      : plan(plan),
        entries(integers(device, int64_t{plan.workers} * plan.capacity * entry_size(plan.hashed), -1)),
        sums(make_vector(device, has_sums ? plan.workers * plan.capacity : 0)),
        full(integers(device, 1, 0)) {}

  bool sufficed(Device& device) const { return !plan.hashed || read_integer(device, full) == 0; }

  Plan plan;
  Buffer entries;
  Buffer sums;  // Of scalars, by slot, so that no address waits for an earlier store.
  Buffer full;  // Set if a hash table is too small.
};

struct TablesView {
  Place field(const Value& worker, const Value& slot, Field which) const {
    return entries[(worker * capacity + slot) * entry_size(hashed) + which];
  }

  Value find_slot(Kernel& k, const Value& worker, const Value& row, const Value& column) const {
    if (!hashed) return column;
    const Place slot = k.variable(hash(column) & (capacity - 1));
    k.repeat([&] { return (field(worker, slot, kRow) == row) & (field(worker, slot, kColumn) != column); },
             [&] { slot = (slot + 1) & (capacity - 1); });
    field(worker, slot, kColumn) = column;
    return slot;
  }

  bool hashed;
  Value capacity;
  Value entries;
  Value sums;
  Value full;
};

void pass(Call& call, const Tables& tables) {
  pass(call, tables.plan.hashed);
  pass(call, tables.plan.capacity);
  for (const Buffer* buffer : {&tables.entries, &tables.sums}) pass(call, *buffer);
  if (tables.plan.hashed) pass(call, tables.full);
}

TablesView receive(Kernel& k, const Tables& tables) {
  const bool hashed = tables.plan.hashed;
  return {hashed, k.scalar(Type::Int), k.array(Type::Int), k.array(k.real), hashed ? k.array(Type::Int) : Value()};
}

bool are_scalar(const auto& a, const auto& b) { return a.height * a.width * b.width == 1; }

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

void clear_blocks(Kernel& k, const CsrView& c, const Value& first, const Value& end) {
  k.loop(first, end, [&](Value at) {
    for (int e = 0; e < c.height * c.width; ++e) c.at(at, 0, e) = 0;
  });
}

enum class Goal : uint8_t { kCount, kColumns, kValues };

// Positions in a matrix.
struct Range {
  const CsrView& matrix;
  Value first;
  Value end;
};

// Multiplies the blocks of `range` by b, as a row that starts at `start` in c, where blocks must be zero. Returns its
// length. `row` must be new to the worker.
Value multiply_row(Kernel& k, const Range& range, const CsrView& b, const CsrView& c, const Value& start,
                   const TablesView& tables, const Value& worker, const Value& row, Goal goal) {
  const CsrView& a = range.matrix;
  const bool fills = goal == Goal::kValues;
  const bool by_slot = are_scalar(a, b);
  const auto field = [&](const Value& slot, Field which) { return tables.field(worker, slot, which); };
  const auto sum = [&](const Value& slot) { return tables.sums[worker * tables.capacity + slot]; };
  const Place count = k.variable(0);
  k.loop(range.first, range.end, [&](Value at) {
    const Value middle = a.indices[at];
    const Value first = b.starts[middle];
    Value end = b.starts[middle + 1];
    std::vector<Value> left;
    for (int e = 0; fills && e < a.height * a.width; ++e) left.push_back(a.at(at, 0, e));
    if (tables.hashed && !fills) {
      const Value overflows = count + (end - first) >= tables.capacity;
      k.when(overflows, [&] { tables.full[0] = 1; });
      end = select(overflows, first, end);
    }
    k.loop(first, end, [&](Value source) {
      const Value column = b.indices[source];
      const Value slot = tables.find_slot(k, worker, row, column);
      const Value is_new = field(slot, kRow) != row;
      field(slot, kRow) = row;
      if (goal == Goal::kColumns) {
        c.indices[start + count] = column;
      } else if (fills && by_slot) {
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
  if (fills && by_slot) {
    k.loop(0, count, [&](Value n) {
      const Value slot = field(n, kPosition);
      c.indices[start + n] = tables.hashed ? Value(field(slot, kColumn)) : slot;
      c.at(start + n) = sum(slot);
      sum(slot) = 0;
    });
  }
  return count;
}

// Counts the blocks of a row of the result, or fills them in.
void take_row(Kernel& k, const Range& range, const CsrView& b, const CsrView& result, const TablesView& tables,
              const Value& worker, const Value& row, bool fills) {
  if (!fills) {
    result.starts[row] = multiply_row(k, range, b, result, 0, tables, worker, row, Goal::kCount);
    return;
  }
  if (!are_scalar(range.matrix, b)) clear_blocks(k, result, result.starts[row], result.starts[row + 1]);
  multiply_row(k, range, b, result, result.starts[row], tables, worker, row, Goal::kValues);
}

// Neighbouring rows share their data: on a GPU among neighbouring threads, and on a CPU within one.
void share_rows(Kernel& k, const Value& rows, const Value& workers,
                const std::function<void(Value worker, Value row)>& take) {
  k.items([&](Value worker) {
    const Kernel::Body body = [&](const Value& row) { take(worker, row); };
    if (k.gpu) return k.loop(worker, rows, body, workers);
    const Value share = rows / workers + 1;
    k.loop(worker * share, min(rows, worker * share + share), body);
  });
}

// Each worker has room for one row of A B in `between`. The pass that counts leaves the negative of the longest.
void define_triple(Kernel& k, CsrView a, CsrView b, CsrView c, CsrView result, CsrView between, Value room, Value rows,
                   Value workers, const TablesView& first_tables, const TablesView& second_tables, bool fills) {
  share_rows(k, rows, workers, [&](Value worker, Value row) {
    const Value start = worker * room;
    const Value length = multiply_row(k, {a, a.starts[row], a.starts[row + 1]}, b, between, start, first_tables, worker,
                                      row, fills ? Goal::kValues : Goal::kColumns);
    take_row(k, {between, start, start + length}, c, result, second_tables, worker, row, fills);
    if (!fills) k.when(between.starts[0] > -length, [&] { between.starts[0].atomic_min(-length); });
    if (fills && !are_scalar(a, b)) clear_blocks(k, between, start, start + length);
  });
}

}  // namespace

Csr multiply(Device& device, const Csr& a, const Csr& b) {
  Csr c{a.rows, b.columns, a.height, b.width, device.allocate(Type::Int, a.rows + 1), a.indices, a.values};
  const auto define = [](Kernel& k, CsrView a, CsrView b, CsrView c, Value rows, Value workers,
                         const TablesView& tables, bool fills) {
    share_rows(k, rows, workers, [&](Value worker, Value row) {
      take_row(k, {a, a.starts[row], a.starts[row + 1]}, b, c, tables, worker, row, fills);
    });
  };
  const auto run = [&](const Plan& plan, bool fills) {
    const Tables tables(device, plan, fills && are_scalar(a, b));
    const Grid grid = device.gpu() ? device.items(plan.workers) : Grid{plan.workers, 1};
    device.run(fills ? "fill_product" : "count_product", grid, define, a, b, c, a.rows, plan.workers, tables, fills);
    return fills || tables.sufficed(device);
  };
  const Plan plan = fit_tables(device, a, b, [&](const Plan& tried) { return run(tried, false); });
  allocate_rows(device, c);
  run(plan, true);
  return c;
}

// A GPU needs the many short rows of B C. A CPU never stores more than a row of A B, which saves the largest array.
Csr multiply(Device& device, const Csr& a, const Csr& b, const Csr& c) {
  if (device.gpu()) return multiply(device, a, multiply(device, b, c));
  Csr result{a.rows, c.columns, a.height, c.width, device.allocate(Type::Int, a.rows + 1), a.indices, a.values};
  Csr between{1, b.columns, a.height, b.width, integers(device, 1, 0), {}, a.values};
  const auto run = [&](const Plan& plan, bool fills) {
    const int room = fills ? -read_integer(device, between.starts) : plan.capacity;
    between.indices = device.allocate(Type::Int, int64_t{plan.workers} * room);
    if (fills) between.values = make_vector(device, between.blocks() * between.area());
    const Tables first(device, plan, fills && are_scalar(a, b));
    const Tables second(device, {plan.workers, c.columns + 1}, fills && are_scalar(between, c));
    const auto define = [](Kernel& k, const auto&... arguments) { define_triple(k, arguments...); };
    device.run(fills ? "fill_triple" : "count_triple", {plan.workers, 1}, define, a, b, c, result, between, room,
               a.rows, plan.workers, first, second, fills);
    return first.sufficed(device);
  };
  const Plan plan = fit_tables(device, a, b, [&](const Plan& tried) { return run(tried, false); });
  allocate_rows(device, result);
  run(plan, true);
  return result;
}

}  // namespace stanchion::sparse
