// Reduces rows of numbers to fewer, weighted rows that give the same sums.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace stanchion::passes {

// A row is keys, then terms, then columns. Rows with equal keys form a group. In each group the result keeps the
// weighted count, the weighted sum of each term, and the weighted sum of squares of any combination of the columns.
// The first column, if there are any, is all ones.
class RowGroups {
 public:
  RowGroups(size_t keys, size_t terms, size_t columns) : keys_(keys), terms_(terms), columns_(columns) {}

  // False once there are too many groups for it to pay, or a term or column is not finite.
  bool add(std::span<const double> row);
  size_t group_count() const { return groups_.size(); }

  // Rows of the same form, each followed by its weight, in the order of their keys.
  std::vector<std::vector<double>> finish() const;

 private:
  struct Group {
    std::vector<double> first;  // The other rows are taken relative to it, so large offsets cost no digits.
    std::vector<double> sums;
    std::vector<double> factor;  // The R of a QR factorisation of the columns, by rows.
    int64_t count = 0;
  };

  size_t keys_, terms_, columns_;
  std::unordered_map<std::string, Group> groups_;
  std::string key_;
  std::vector<double> rest_;
};

}  // namespace stanchion::passes
