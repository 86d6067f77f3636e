#include "passes/row_groups.hpp"

#include <algorithm>
#include <cmath>

namespace stanchion::passes {
namespace {

constexpr size_t kMaxNumbers = 1 << 22;
constexpr size_t kNumbersPerGroup = 24;  // What its bookkeeping takes.
constexpr double kMaxMagnitude = 1e100;  // Keeps the squares finite.

// Givens rotations fold the row into the triangle.
void absorb(std::vector<double>& factor, std::vector<double>& row) {
  const size_t size = row.size();
  for (size_t k = 0; k < size; ++k) {
    if (row[k] == 0) continue;
    double* pivot_row = &factor[k * size];
    const double length = std::hypot(pivot_row[k], row[k]);
    const double cosine = pivot_row[k] / length;
    const double sine = row[k] / length;
    pivot_row[k] = length;
    for (size_t j = k + 1; j < size; ++j) {
      const double above = pivot_row[j];
      pivot_row[j] = cosine * above + sine * row[j];
      row[j] = cosine * row[j] - sine * above;
    }
  }
}

}  // namespace

bool RowGroups::add(std::span<const double> row) {
  if (!std::ranges::all_of(row.subspan(keys_), [](double x) { return std::abs(x) < kMaxMagnitude; })) return false;
  key_.assign(reinterpret_cast<const char*>(row.data()), keys_ * sizeof(double));
  Group& group = groups_[key_];
  if (group.count++ == 0) {
    group.first.assign(row.begin(), row.end());
    group.sums.resize(terms_);
    group.factor.resize(columns_ * columns_);
  }
  for (size_t k = 0; k < terms_; ++k) group.sums[k] += row[keys_ + k] - group.first[keys_ + k];
  rest_.assign(columns_, 1);
  for (size_t k = 1; k < columns_; ++k) rest_[k] = row[keys_ + terms_ + k] - group.first[keys_ + terms_ + k];
  absorb(group.factor, rest_);
  return groups_.size() * (kNumbersPerGroup + 2 * row.size() + columns_ * columns_) <= kMaxNumbers;
}

std::vector<std::vector<double>> RowGroups::finish() const {
  std::vector<const std::pair<const std::string, Group>*> sorted;
  for (const auto& entry : groups_) sorted.push_back(&entry);
  std::ranges::sort(sorted, [&](const auto* a, const auto* b) {
    const auto order = std::lexicographical_compare_three_way(
        a->second.first.begin(), a->second.first.begin() + static_cast<ptrdiff_t>(keys_), b->second.first.begin(),
        b->second.first.begin() + static_cast<ptrdiff_t>(keys_), std::strong_order);
    return std::is_lt(order);
  });
  std::vector<std::vector<double>> rows;
  for (const auto* entry : sorted) {
    const Group& group = entry->second;
    std::vector<size_t> kept{0};
    for (size_t k = 1; k < columns_; ++k) {
      if (group.factor[k * columns_ + k] != 0) kept.push_back(k);
    }
    const auto count = static_cast<double>(group.count);
    const double weight = count / static_cast<double>(kept.size());
    for (const size_t k : kept) {
      std::vector<double>& row = rows.emplace_back(group.first);
      for (size_t t = 0; t < terms_; ++t) row[keys_ + t] += group.sums[t] / count;
      for (size_t j = 0; j < columns_; ++j) {
        double& column = row[keys_ + terms_ + j];
        const double offset = k == 0 && j > 0 ? group.factor[0] * column : 0;
        column = (group.factor[k * columns_ + j] + offset) / std::sqrt(weight);
      }
      row.push_back(weight);
    }
  }
  return rows;
}

}  // namespace stanchion::passes
