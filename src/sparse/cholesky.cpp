#include "sparse/cholesky.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/memory.hpp"
#include "linalg/medium.hpp"

namespace stanchion::sparse {
namespace {

using linalg::kRowStep;
using linalg::View;
using Kind = linalg::TileJob::Kind;

int rows_of(const Front& front) { return static_cast<int>(front.rows.size()); }
int64_t panel_stride(const Front& front) { return front.columns + rows_of(front) + kRowStep - 1; }
int64_t update_stride(const Front& front) { return (int64_t{rows_of(front)} + kRowStep - 1) / kRowStep * kRowStep; }

// Adds or subtracts these columns of a child's update. `target` starts at the place `origin` of the parent.
template <int kSign>
void extend(const Front& child, View update, int first, int end, View target, int origin) {
  const int32_t* places = child.in_parent.data();
  const int rows = rows_of(child);
  for (int j = first; j < end; ++j) {
    const double* from = update.data + j * update.column_stride;
    double* to = target.data + (places[j] - origin) * target.column_stride;
    for (int i = j; i < rows; ++i) to[places[i] - origin] += kSign * from[i];
  }
}

// Both have zeros after them, up to a multiple of kRowStep.
double padded_dot(const double* a, const double* b, int size) {
  std::array<double, kRowStep> sums{};
  for (int i = 0; i < size; i += kRowStep) {
#pragma GCC unroll 8
    for (int k = 0; k < kRowStep; ++k) sums[k] += a[i + k] * b[i + k];
  }
  return ((sums[0] + sums[2]) + (sums[4] + sums[6])) + ((sums[1] + sums[3]) + (sums[5] + sums[7]));
}

}  // namespace

Cholesky::Cholesky(Fronts plan) : plan_(std::move(plan)) {
  const std::vector<Front>& fronts = plan_.fronts;
  // Updates wait on two stacks. A front's goes on one while it takes its children's from the other.
  std::vector<int> stack_of(fronts.size());
  for (size_t k = fronts.size(); k-- > 0;) stack_of[k] = fronts[k].parent < 0 ? 0 : 1 - stack_of[fronts[k].parent];
  std::vector<int64_t> starts(fronts.size());
  std::array<int64_t, 2> tops{}, peaks{};
  int64_t all_panels = 0;
  for (size_t k = 0; k < fronts.size(); ++k) {
    const int stack = stack_of[k];
    starts[k] = tops[stack];
    tops[stack] += update_stride(fronts[k]) * rows_of(fronts[k]);
    peaks[stack] = std::max(peaks[stack], tops[stack]);
    if (!fronts[k].children.empty()) tops[1 - stack] = starts[fronts[k].children.front()];
    all_panels += panel_stride(fronts[k]) * fronts[k].columns;
  }
  require_memory(static_cast<double>(all_panels + peaks[0] + peaks[1]) * sizeof(double), "the matrix's factor");
  panels_.resize(all_panels);
  updates_.resize(peaks[0] + peaks[1]);
  double* panel = panels_.data();
  for (size_t k = 0; k < fronts.size(); ++k) {
    double* update = updates_.data() + stack_of[k] * peaks[0] + starts[k];
    storage_.push_back({{panel, 1, panel_stride(fronts[k])}, {update, 1, update_stride(fronts[k])}});
    panel += panel_stride(fronts[k]) * fronts[k].columns;
  }
  for (std::vector<double>* vector : {&reciprocals_, &solution_}) vector->resize(plan_.order.size());
  gathered_.resize(plan_.order.size() + kRowStep);
}

bool Cholesky::factor(std::span<const double> values) {
  for (size_t number = 0; number < plan_.fronts.size(); ++number) {
    if (!eliminate(number, values)) return false;
  }
  return true;
}

bool Cholesky::eliminate(size_t number, std::span<const double> values) {
  const Front& front = plan_.fronts[number];
  const auto [panel, update] = storage_[number];
  const int columns = front.columns, rows = rows_of(front);
  std::fill_n(panel.data, panel.column_stride * columns, 0.0);
  if (number == 0) {
    const auto corner = std::ranges::find(front.entries, 0, &Front::Entry::row);
    sign_ = corner != front.entries.end() && values[corner->source] < 0 ? -1 : 1;
  }
  for (const Front::Entry& entry : front.entries) panel(entry.row, entry.column) += sign_ * values[entry.source];
  const auto in_panel = [&](const Front& child) {
    return static_cast<int>(std::ranges::lower_bound(child.in_parent, columns) - child.in_parent.begin());
  };
  for (const int k : front.children)
    extend<-1>(plan_.fronts[k], storage_[k].update, 0, in_panel(plan_.fronts[k]), panel, 0);

  if (linalg::factor_columns(kernel_, panel, columns + rows, columns) != 0) return false;
  for (int j = 0; j < columns; ++j) reciprocals_[front.first + j] = 1 / panel(j, j);
  // Wider strips compute more above the diagonal, but read a large panel less often.
  const int strip = kRowStep * (rows > 1000 ? 12 : 3);
  for (int j = 0; j < rows; j += strip) {
    const View lower = panel.from(columns + j, 0);
    kernel_({Kind::Assign, rows - j, std::min(strip, rows - j), columns, update.from(j, j), lower, lower.transposed()});
  }
  for (const int k : front.children) {
    const Front& child = plan_.fronts[k];
    extend<1>(child, storage_[k].update, in_panel(child), rows_of(child), update, columns);
  }
  return true;
}

double Cholesky::smallest_pivot() const {
  const double largest = std::ranges::fold_left(reciprocals_, 0.0, std::ranges::max);
  return 1 / (largest * largest);
}

void Cholesky::solve(std::span<double> x) {
  for (size_t k = 0; k < x.size(); ++k) solution_[k] = x[plan_.order[k]];
  substitute_forwards();
  substitute_backwards();
  for (size_t k = 0; k < x.size(); ++k) x[plan_.order[k]] = sign_ * solution_[k];
}

void Cholesky::substitute_forwards() {
  for (size_t number = 0; number < plan_.fronts.size(); ++number) {
    const Front& front = plan_.fronts[number];
    const View panel = storage_[number].panel;
    double* own = solution_.data() + front.first;
    for (int j = 0; j < front.columns; ++j) {
      const double* column = &panel(0, j);
      const double x = own[j] *= reciprocals_[front.first + j];
      for (int i = j + 1; i < front.columns; ++i) own[i] -= column[i] * x;
    }
    kernel_({Kind::Assign,
             rows_of(front),
             1,
             front.columns,
             {gathered_.data(), 1, 0},
             panel.from(front.columns, 0),
             {own, 1, 0}});
    for (int i = 0; i < rows_of(front); ++i) solution_[front.rows[i]] -= gathered_[i];
  }
}

void Cholesky::substitute_backwards() {
  for (size_t number = plan_.fronts.size(); number-- > 0;) {
    const Front& front = plan_.fronts[number];
    const View panel = storage_[number].panel;
    const int rows = rows_of(front);
    double* own = solution_.data() + front.first;
    for (int i = 0; i < rows; ++i) gathered_[i] = solution_[front.rows[i]];
    std::fill_n(gathered_.begin() + rows, kRowStep, 0.0);
    for (int j = 0; j < front.columns; ++j) own[j] -= padded_dot(&panel(front.columns, j), gathered_.data(), rows);
    for (int j = front.columns - 1; j >= 0; --j) {
      const double* column = &panel(0, j);
      double x = own[j];
      // The unknown that was found last comes last, so the other terms need not wait for it.
      for (int i = front.columns - 1; i > j; --i) x -= column[i] * own[i];
      own[j] = x * reciprocals_[front.first + j];
    }
  }
}

}  // namespace stanchion::sparse
