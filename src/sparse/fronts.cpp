#include "sparse/fronts.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace stanchion::sparse {
namespace {

using Numbers = std::vector<int32_t>;

// A front has a fixed cost, so it pays to store some zeros: in any subtree of so many columns, and this share
// elsewhere.
constexpr int kSmallSubtree = 8;
constexpr double kMostZeros = 0.15;

// Calls visit(entry, row, column) for the lower triangle of the reordered matrix.
void for_lower_triangle(const HostMatrix& pattern, std::span<const int32_t> order, const auto& visit) {
  Numbers positions(order.size());
  for (int k = 0; k < pattern.rows; ++k) positions[order[k]] = k;
  for (int i = 0; i < pattern.rows; ++i) {
    for (int entry = pattern.starts[i]; entry < pattern.starts[i + 1]; ++entry) {
      if (pattern.indices[entry] < i) continue;
      const auto [column, row] = std::minmax(positions[i], positions[pattern.indices[entry]]);
      visit(entry, row, column);
    }
  }
}

// The elimination tree. A root's parent is the number of columns.
struct Tree {
  Numbers parents;
  Numbers below;  // The entries under the diagonal in each column of the factor.
};

// A row of the factor has the columns on the paths from its entries in the matrix up to the diagonal.
Tree find_tree(const HostMatrix& pattern, std::span<const int32_t> order) {
  const int size = pattern.rows;
  std::vector<Numbers> rows(size);
  for_lower_triangle(pattern, order, [&](int, int row, int column) { rows[row].push_back(column); });
  Tree tree{Numbers(size, size), Numbers(size)};
  Numbers reached(size, -1);
  for (int row = 0; row < size; ++row) {
    reached[row] = row;
    for (int column : rows[row]) {
      for (; std::exchange(reached[column], row) != row; column = tree.parents[column]) {
        tree.parents[column] = std::min(tree.parents[column], row);
        ++tree.below[column];
      }
    }
  }
  return tree;
}

Numbers subtree_sizes(const Tree& tree) {
  Numbers sizes(tree.parents.size() + 1, 1);
  for (size_t column = 0; column < tree.parents.size(); ++column) sizes[tree.parents[column]] += sizes[column];
  return sizes;
}

// Makes each subtree contiguous, with the same fill. The longest child comes last, where it can join its parent.
void put_in_postorder(Tree& tree, Numbers& order) {
  const int size = static_cast<int>(order.size());
  const Numbers sizes = subtree_sizes(tree);
  Numbers longest_first(size), offsets(size), taken(size + 1), positions(size + 1, size);
  std::ranges::iota(longest_first, 0);
  std::ranges::stable_sort(longest_first, std::greater(), [&](int column) { return tree.below[column]; });
  for (const int column : longest_first) {
    offsets[column] = 1 + taken[tree.parents[column]];
    taken[tree.parents[column]] += sizes[column];
  }
  const Tree old = tree;
  const Numbers old_order = order;
  for (int column = size - 1; column >= 0; --column) {
    const int position = positions[column] = positions[old.parents[column]] - offsets[column];
    tree.parents[position] = positions[old.parents[column]];
    tree.below[position] = old.below[column];
    order[position] = old_order[column];
  }
}

std::vector<Front> group_columns(const Tree& tree) {
  const Numbers sizes = subtree_sizes(tree);
  const int size = static_cast<int>(tree.parents.size());
  std::vector<Front> fronts;
  for (int first = 0, last = 0; first < size; first = ++last) {
    const auto is_small = [&](int root) { return root < size && sizes[root] <= kSmallSubtree; };
    while (is_small(tree.parents[last])) last = tree.parents[last];
    double entries = 0;
    for (int column = first; column <= last; ++column) entries += tree.below[column] + 1;
    for (; last + 1 < size && tree.parents[last] == last + 1; ++last) {
      const double columns = last + 2 - first, below = tree.below[last + 1];
      entries += below + 1;
      const bool adds_zeros = below >= tree.below[last];
      if (adds_zeros && entries < (1 - kMostZeros) * columns * (below + (columns + 1) / 2)) break;
    }
    fronts.push_back({first, last + 1 - first});
  }
  return fronts;
}

}  // namespace

Fronts plan_fronts(const HostMatrix& pattern, std::span<const int32_t> order) {
  Fronts plan{{order.begin(), order.end()}};
  Tree tree = find_tree(pattern, order);
  put_in_postorder(tree, plan.order);
  std::vector<Front>& fronts = plan.fronts = group_columns(tree);

  Numbers owners, places(pattern.rows);
  for (int number = 0; number < std::ssize(fronts); ++number)
    owners.insert(owners.end(), fronts[number].columns, number);
  for_lower_triangle(pattern, plan.order, [&](int entry, int row, int column) {
    Front& front = fronts[owners[column]];
    front.entries.push_back({entry, row, column - front.first});
  });
  Numbers seen_by(pattern.rows, -1);
  for (int number = 0; number < std::ssize(fronts); ++number) {
    Front& front = fronts[number];
    const int end = front.first + front.columns;
    const auto add_row = [&](int row) {
      if (row >= end && std::exchange(seen_by[row], number) != number) front.rows.push_back(row);
    };
    front.rows.reserve(tree.below[end - 1]);
    for (const Front::Entry& entry : front.entries) add_row(entry.row);
    for (const int child : front.children) std::ranges::for_each(fronts[child].rows, add_row);
    std::ranges::sort(front.rows);
    std::iota(places.begin() + front.first, places.begin() + end, 0);
    for (int k = 0; k < std::ssize(front.rows); ++k) places[front.rows[k]] = front.columns + k;
    for (Front::Entry& entry : front.entries) entry.row = places[entry.row];
    for (const int child : front.children) {
      fronts[child].in_parent = fronts[child].rows;
      for (int32_t& row : fronts[child].in_parent) row = places[row];
    }
    if (front.rows.empty()) continue;
    front.parent = owners[front.rows[0]];
    fronts[front.parent].children.push_back(number);
  }
  return plan;
}

}  // namespace stanchion::sparse
