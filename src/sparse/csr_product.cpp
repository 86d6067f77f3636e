// Products of sparse matrices, a row at a time. Each worker has a table of the columns that its row has met: one entry
// for every column where that is affordable, and otherwise a hash table.
#include <algorithm>
#include <bit>
#include <limits>

#include "sparse/csr.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

// An entry counts only if it has the present row, so tables are never cleared.
// For blocks, kPosition is where the column is in the result. For scalars, that of entry n lists the slot of column n.
enum Field : uint8_t { kRow, kPosition, kColumn };

constexpr int kMostEntries = std::numeric_limits<int32_t>::max();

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

// One row of a product, which must be new to the worker.
class Row {
 public:
  Row(Kernel& k, const TablesView& tables, const Value& worker, const Value& row, Goal goal)
      : count(k.variable(0)), k_(k), tables_(tables), worker_(worker), row_(row), goal_(goal) {}

  // Adds the products of a's blocks from `first` to `end` with b. Columns and blocks go to c from `start` on, where
  // blocks must be zero. Scalars stay in the table until drain().
  void add(const CsrView& a, const Value& first, const Value& end, const CsrView& b, const CsrView& c,
           const Value& start, bool mostly_met = false) const {
    const bool fills = goal_ == Goal::kValues;
    const bool by_slot = fills && are_scalar(a, b);
    k_.loop(first, end, [&](Value at) {
      std::vector<Value> left;
      for (int e = 0; fills && e < a.height * a.width; ++e) left.push_back(a.at(at, 0, e));
      for_row_that_fits(b, a.indices[at], [&](Value source) {
        const Value column = b.indices[source];
        const Value slot = tables_.find_slot(k_, worker_, row_, column);
        if (by_slot) sum(slot) += left[0] * b.at(source);
        const Value is_new = field(slot, kRow) != row_;
        const auto enter = [&] {
          field(slot, kRow) = row_;
          if (by_slot) field(count, kPosition) = slot;
          if (goal_ == Goal::kColumns) c.indices[start + count] = column;
          if (fills && !by_slot) {
            const Value position = select(is_new, start + count, field(slot, kPosition));
            field(slot, kPosition) = position;
            c.indices[position] = column;
          }
          count += is_new;
        };
        mostly_met ? k_.when(is_new, enter) : enter();
        if (fills && !by_slot) add_block_product(c, field(slot, kPosition), left, b, source);
      });
    });
  }

  // Moves the scalars to c from `start` on, at this spacing.
  void drain(const CsrView& c, const Value& start, const Value& spacing = 1) const {
    k_.loop(0, count, [&](Value n) {
      const Value slot = field(n, kPosition);
      c.indices[start + n * spacing] = tables_.hashed ? Value(field(slot, kColumn)) : slot;
      c.at(start + n * spacing) = sum(slot);
      sum(slot) = 0;
    });
  }

  const Place count;

 private:
  Place field(const Value& slot, Field which) const { return tables_.field(worker_, slot, which); }
  Place sum(const Value& slot) const { return tables_.sums[worker_ * tables_.capacity + slot]; }

  void for_row_that_fits(const CsrView& b, const Value& row, const Kernel::Body& body) const {
    if (!tables_.hashed) return b.for_row(row, body);
    k_.when(
        count + (b.starts[row + 1] - b.starts[row]) < tables_.capacity, [&] { b.for_row(row, body); },
        [&] { tables_.full[0] = 1; });
  }

  Kernel& k_;
  const TablesView& tables_;
  Value worker_;
  Value row_;
  Goal goal_;
};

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

// Counts the blocks of each row of c, or fills them in.
void define_pair(Kernel& k, CsrView a, CsrView b, CsrView c, Value rows, Value workers, const TablesView& tables,
                 bool fills) {
  share_rows(k, rows, workers, [&](Value worker, Value row) {
    const Row product(k, tables, worker, row, fills ? Goal::kValues : Goal::kCount);
    const Value start = fills ? Value(c.starts[row]) : 0;
    if (fills && !are_scalar(a, b)) clear_blocks(k, c, start, c.starts[row + 1]);
    product.add(a, a.starts[row], a.starts[row + 1], b, c, start);
    if (fills && are_scalar(a, b)) product.drain(c, start);
    if (!fills) c.starts[row] = product.count;
  });
}

// The same for A B C. Each worker has `room` for a row of A B in `between`, and leaves the longest in `needs`.
void define_block_triple(Kernel& k, CsrView a, CsrView b, CsrView c, CsrView result, CsrView between, Value room,
                         Value needs, Value rows, Value workers, const TablesView& first_tables,
                         const TablesView& second_tables, bool fills) {
  share_rows(k, rows, workers, [&](Value worker, Value row) {
    const Row first(k, first_tables, worker, row, fills ? Goal::kValues : Goal::kColumns);
    const Row second(k, second_tables, worker, row, fills ? Goal::kValues : Goal::kCount);
    const Value own = worker * room;
    const Value start = fills ? Value(result.starts[row]) : 0;
    if (fills) clear_blocks(k, result, start, result.starts[row + 1]);
    first.add(a, a.starts[row], a.starts[row + 1], b, between, own);
    second.add(between, own, own + first.count, c, result, start, true);
    if (fills) return clear_blocks(k, between, own, own + first.count);
    result.starts[row] = second.count;
    needs[worker] = max(needs[worker], first.count);
  });
}

// Counting scalars would take nearly as long as adding them. So each worker appends its rows to its `space` in `heap`,
// as far as they fit, with their lengths as the starts. It leaves the space that they take in `needs`.
void define_scalar_triple(Kernel& k, CsrView a, CsrView b, CsrView c, CsrView heap, Value space, Value places,
                          CsrView between, Value needs, Value rows, Value workers, const TablesView& first_tables,
                          const TablesView& second_tables) {
  share_rows(k, rows, workers, [&](Value worker, Value row) {
    const Row first(k, first_tables, worker, row, Goal::kValues);
    const Row second(k, second_tables, worker, row, Goal::kValues);
    const Value own = worker * first_tables.capacity;
    first.add(a, a.starts[row], a.starts[row + 1], b, between, own);
    first.drain(between, own);
    second.add(between, own, own + first.count, c, heap, 0, true);
    const Value used = needs[worker];
    const Value fits = second.count <= space - used;
    places[row] = worker * space + select(fits, used, 0);
    second.drain(heap, places[row], select(fits, 1, 0));
    heap.starts[row] = second.count;
    needs[worker] = min(used, kMostEntries - second.count) + second.count;
  });
}

int largest_of(Device& device, const Buffer& integers) {
  std::vector<int32_t> values(integers.size);
  device.download(values, integers);
  return std::ranges::max(values);
}

Csr multiply_blocks(Device& device, const Csr& a, const Csr& b, const Csr& c) {
  Csr result{a.rows, c.columns, a.height, c.width, device.allocate(Type::Int, a.rows + 1), a.indices, a.values};
  Buffer needs;
  const auto run = [&](const Plan& plan, bool fills) {
    const int room = fills ? largest_of(device, needs) : plan.capacity;
    Csr between{1, b.columns, a.height, b.width, a.starts, device.allocate(Type::Int, int64_t{plan.workers} * room)};
    between.values = make_vector(device, fills ? between.blocks() * between.area() : 0);
    needs = integers(device, plan.workers, 0);
    const Tables first(device, plan, false);
    const auto define = [](Kernel& k, const auto&... arguments) { define_block_triple(k, arguments...); };
    device.run(fills ? "fill_triple" : "count_triple", {plan.workers, 1}, define, a, b, c, result, between, room, needs,
               a.rows, plan.workers, first, Tables(device, {plan.workers, c.columns + 1}, false), fills);
    return first.sufficed(device);
  };
  const Plan plan = fit_tables(device, a, b, [&](const Plan& tried) { return run(tried, false); });
  allocate_rows(device, result);
  run(plan, true);
  return result;
}

// Memory that is never written costs nothing here.
Csr multiply_scalars(Device& device, const Csr& a, const Csr& b, const Csr& c) {
  const Buffer starts = device.allocate(Type::Int, a.rows + 1);
  const Buffer places = device.allocate(Type::Int, a.rows);
  const auto with_room = [&](int64_t size) {
    return Csr{a.rows, c.columns, 1, 1, starts, device.allocate(Type::Int, size), device.allocate(device.real(), size)};
  };
  Csr heap;
  fit_tables(device, a, b, [&](const Plan& plan) {
    for (int space = 0, needed = b.blocks() / plan.workers + 1; needed > space;) {
      space = needed;
      heap = with_room(int64_t{plan.workers} * space);
      const Buffer needs = integers(device, plan.workers, 0);
      const Tables first(device, plan, true);
      const auto define = [](Kernel& k, const auto&... arguments) { define_scalar_triple(k, arguments...); };
      device.run("scalar_triple", {plan.workers, 1}, define, a, b, c, heap, space, places,
                 with_room(int64_t{plan.workers} * plan.capacity), needs, a.rows, plan.workers, first,
                 Tables(device, {plan.workers, c.columns + 1}, true));
      if (!first.sufficed(device)) return false;
      needed = largest_of(device, needs);
    }
    return true;
  });
  Csr result = heap;
  allocate_rows(device, result);
  const auto gather = [](Kernel& k, CsrView heap, Value places, CsrView result) {
    k.items([&](Value row) {
      const Value shift = places[row] - result.starts[row];
      result.for_row(row, [&](Value at) {
        result.indices[at] = heap.indices[at + shift];
        result.at(at) = heap.at(at + shift);
      });
    });
  };
  device.run("gather_rows", device.items(a.rows), gather, heap, places, result);
  return result;
}

}  // namespace

Csr multiply(Device& device, const Csr& a, const Csr& b) {
  Csr c{a.rows, b.columns, a.height, b.width, device.allocate(Type::Int, a.rows + 1), a.indices, a.values};
  const auto define = [](Kernel& k, const auto&... arguments) { define_pair(k, arguments...); };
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
  if (device.gpu() || a.height != c.width) return multiply(device, a, multiply(device, b, c));
  return are_scalar(a, b) ? multiply_scalars(device, a, b, c) : multiply_blocks(device, a, b, c);
}

}  // namespace stanchion::sparse
