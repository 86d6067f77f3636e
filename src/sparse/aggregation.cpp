#include "sparse/aggregation.hpp"

#include <limits>

#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

// A node's state is one of these, or its priority as a root while it is undecided.
constexpr int kRoot = std::numeric_limits<int32_t>::max();
constexpr int kNoRoot = -kRoot;

// How much the row depends on the block's column. A scalar coupling with the diagonal's sign counts as weak, as smooth
// errors need not be smooth along it. Across a jump, the soft side depends on the stiff one and not the reverse.
Value strength(const CsrView& a, const Value& row, const Value& at, const Value& scale, const Value& factor,
               const Value& near_null, bool lumps) {
  const Value column = a.indices[at];
  const int size = a.height;
  if (lumps) return select(column == row, 0, factor * (a.at(at) * near_null[column]));
  Value square = 0.0;
  for (int e = 0; e < size * size; ++e) {
    const Value entry = a.at(at, 0, e) * scale[row * size + e / size] * scale[column * size + e % size];
    square = square + entry * entry;
  }
  return select(column == row, 0, sqrt(square));
}

// The pass that counts also finds each row's limit.
void define_filter(Kernel& k, CsrView a, CsrView strong, Value scale, Value sign, Value limits, Value near_null,
                   bool lumps, bool fills) {
  // Of the row's strongest coupling. Stretched quadrilaterals couple their corners by a quarter, and that is weak.
  const double share = lumps ? 0.27 : 0.2;
  k.items([&](Value row) {
    const Value factor = select(near_null[row] != 0, -sign * scale[row] * scale[row] / near_null[row], 0);
    if (!fills) {
      const Place most = k.variable(1e-6);
      a.for_row(row, [&](Value at) { most = max(most, strength(a, row, at, scale, factor, near_null, lumps)); });
      limits[row] = share * most;
    }
    const Value limit = limits[row];
    const Value start = fills ? Value(strong.starts[row]) : k.zero(Type::Int);
    const Value end = strong.starts[fills ? row + 1 : row];
    const Place next = k.variable(start + 1);
    const Place weak = k.variable(0.0);
    a.for_row(row, [&](Value at) {
      const Value column = a.indices[at];
      const Value measure = strength(a, row, at, scale, factor, near_null, lumps);
      // The two passes may round differently, so the second keeps to the count.
      const Value is_strong = fills ? (measure > limit) & (next < end) : measure > limit;
      if (fills) {
        // A weak coupling goes to the diagonal's place, which is written last.
        const Value position = select(is_strong, next, start);
        strong.indices[position] = column;
        strong.values[position] = lumps ? Value(a.at(at)) : measure;
        if (lumps) weak += select(is_strong, 0, a.at(at) * near_null[column]);
      }
      next += is_strong;
    });
    if (fills) {
      k.loop(next, end, [&](Value unused) {
        strong.indices[unused] = row;
        strong.values[unused] = 0;
      });
      strong.indices[start] = row;
      strong.values[start] = lumps ? select(near_null[row] != 0, weak / near_null[row], 0) : Value(0);
    } else {
      // A hub would interpolate from everywhere, and so fill the coarse matrix. It is left to the smoother.
      constexpr int kMostCouplings = 500;
      strong.starts[row] = select(next > kMostCouplings, 1, next);
    }
  });
}

Value is_undecided(const Value& state) { return (state != kRoot) & (state != kNoRoot); }

// In each round, a node becomes a root if its priority is the highest within two couplings.
void choose_roots(Device& device, const Csr& strong, const Buffer& states) {
  const Grid nodes = device.items(strong.rows);
  const Buffer highest = integers(device, strong.rows, 0);
  const Buffer wanted_in = integers(device, strong.rows, 0);
  const Buffer last_round = integers(device, 1, 0);
  const auto look_near = [](Kernel& k, CsrView strong, Value states, Value highest, Value wanted_in, Value round) {
    k.items([&](Value node) {
      k.when((wanted_in[node] == round) & (highest[node] != kRoot), [&] {
        const Place most = k.variable(kNoRoot);
        strong.for_row(node, [&](Value at) { most = max(most, states[strong.indices[at]]); });
        highest[node] = most;
      });
    });
  };
  const auto decide = [](Kernel& k, CsrView strong, Value states, Value highest, Value wanted_in, Value round,
                         Value last_round) {
    k.items([&](Value node) {
      const Value state = states[node];
      k.when(is_undecided(state), [&] {
        const Place most = k.variable(kNoRoot);
        strong.for_row(node, [&](Value at) { most = max(most, highest[strong.indices[at]]); });
        const Value decided = select(most == kRoot, kNoRoot, select(most == state, kRoot, state));
        states[node] = decided;
        k.when(decided == state, [&] {
          strong.for_row(node, [&](Value at) { wanted_in[strong.indices[at]] = round + 1; });
          k.when(last_round[0] == round, [&] { last_round[0] = round + 1; });
        });
      });
    });
  };
  for (int round = 0; read_integer(device, last_round) == round; ++round) {
    device.run("look_near", nodes, look_near, strong, states, highest, wanted_in, round);
    device.run("decide_roots", nodes, decide, strong, states, highest, wanted_in, round, last_round);
  }
}

// Each node without an aggregate joins that of its most strongly coupled neighbour.
Buffer join_neighbours(Device& device, const Csr& strong, const Buffer& before) {
  Buffer after = device.allocate(Type::Int, strong.rows);
  const auto define = [](Kernel& k, CsrView strong, Value before, Value after) {
    k.items([&](Value node) {
      const Place chosen = k.variable(before[node]);
      k.when(chosen < 0, [&] {
        const Place best = k.variable(-1.0);
        strong.for_row(node, [&](Value at) {
          const Value offer = before[strong.indices[at]];
          // Rounding must not break ties.
          const Value better = (offer >= 0) & (abs(strong.values[at]) > 1.001 * best);
          chosen = select(better, offer, chosen);
          best = select(better, abs(strong.values[at]), best);
        });
      });
      after[node] = chosen;
    });
  };
  device.run("join_neighbours", device.items(strong.rows), define, strong, before, after);
  return after;
}

Aggregates number_roots(Device& device, const Buffer& states) {
  const Grid nodes = device.items(states.size);
  const Buffer numbers = device.allocate(Type::Int, states.size + 1);
  const auto mark = [](Kernel& k, Value states, Value numbers) {
    k.items([&](Value node) { numbers[node] = states[node] == kRoot; });
  };
  device.run("mark_roots", nodes, mark, states, numbers);
  const int count = accumulate_counts(device, numbers);
  const auto unmark = [](Kernel& k, Value states, Value numbers) {
    k.items([&](Value node) { numbers[node] = select(states[node] == kRoot, numbers[node], -1); });
  };
  device.run("number_roots", nodes, unmark, states, numbers);
  return {numbers, count};
}

}  // namespace

Csr strong_couplings(Device& device, const Csr& matrix, const Buffer& scale, int sign, const Buffer& near_null) {
  const Grid rows = device.items(matrix.rows);
  const Buffer limits = device.allocate(device.real(), matrix.rows);
  Csr strong{matrix.rows,    matrix.rows,  1, 1, device.allocate(Type::Int, matrix.rows + 1),
             matrix.indices, matrix.values};
  for (const bool fills : {false, true}) {
    if (fills) allocate_rows(device, strong);
    device.run(
        "filter_couplings", rows, [](Kernel& k, const auto&... arguments) { define_filter(k, arguments...); }, matrix,
        strong, scale, 1.0 * sign, limits, near_null, near_null.size == matrix.rows, fills);
  }
  return strong;
}

Aggregates aggregate(Device& device, const Csr& strong) {
  const Buffer states = device.allocate(Type::Int, strong.rows);
  const auto nominate = [](Kernel& k, Value starts, Value states) {
    k.items([&](Value node) {
      const Value priority = min(max(hash(node), kNoRoot + 1), kRoot - 1);
      states[node] = select(starts[node + 1] - starts[node] > 1, priority, kNoRoot);
    });
  };
  device.run("nominate_roots", device.items(strong.rows), nominate, strong.starts, states);
  choose_roots(device, strong, states);
  const auto [roots, count] = number_roots(device, states);
  return {join_neighbours(device, strong, join_neighbours(device, strong, roots)), count};
}

}  // namespace stanchion::sparse
