#include "inference/density.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "inference/kernels.hpp"

namespace stanchion::inference {
namespace {

constexpr size_t kBatchSize = 256;

// Passes on the two neighbours along each coordinate in turn.
void visit_neighbours(const Density& density, const Vector& position, const std::function<double(double)>& step,
                      const std::function<void(size_t, const Point& below, const Point& above)>& take) {
  Point below;
  const auto neighbour = [&](size_t k) {
    Vector moved = position;
    moved[k / 2] += (k % 2 == 0 ? -1 : 1) * step(moved[k / 2]);
    return moved;
  };
  evaluate_each(density, 2 * position.size(), neighbour, [&](size_t k, const Point& point) {
    if (k % 2 == 0) {
      below = point;
    } else {
      take(k / 2, below, point);
    }
  });
}

}  // namespace

bool Point::is_finite() const {
  return std::isfinite(log_density) && std::ranges::all_of(gradient, [](double x) { return std::isfinite(x); });
}

void evaluate_each(const Density& density, size_t count, const std::function<Vector(size_t)>& position,
                   const std::function<void(size_t, const Point&)>& take) {
  std::vector<Point> batch;
  for (size_t first = 0; first < count; first += kBatchSize) {
    batch.resize(std::min(kBatchSize, count - first));
    for (size_t k = 0; k < batch.size(); ++k) batch[k].position = position(first + k);
    density(batch);
    for (size_t k = 0; k < batch.size(); ++k) take(first + k, batch[k]);
  }
}

Point evaluate(const Density& density, Vector position) {
  Point point{std::move(position)};
  density({&point, 1});
  return point;
}

Vector finite_difference_gradient(const Density& density, const Vector& position, double epsilon) {
  Vector gradient(position.size());
  visit_neighbours(
      density, position, [&](double /*x*/) { return epsilon; },
      [&](size_t i, const Point& below, const Point& above) {
        gradient[i] = (above.log_density - below.log_density) / (above.position[i] - below.position[i]);
      });
  return gradient;
}

std::vector<Vector> curvature(const Density& density, const Vector& position) {
  // Balances the error of truncation against that of rounding.
  const double relative_step = std::cbrt(std::numeric_limits<double>::epsilon());
  std::vector<Vector> rows(position.size());
  visit_neighbours(
      density, position, [&](double x) { return relative_step * std::max(1.0, std::abs(x)); },
      [&](size_t i, const Point& below, const Point& above) {
        const double width = below.is_finite() && above.is_finite() ? above.position[i] - below.position[i] : NAN;
        rows[i] = difference(below.gradient, above.gradient);
        for (double& x : rows[i]) x /= width;
      });
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j < i; ++j) rows[i][j] = rows[j][i] = (rows[i][j] + rows[j][i]) / 2;
  }
  return rows;
}

double dot(const Vector& a, const Vector& b) { return dot(a.data(), b.data(), a.size()); }

Vector difference(Vector a, const Vector& b) {
  add_scaled(a, -1, b);
  return a;
}

void add_scaled(Vector& sum, double factor, const Vector& term) {
  for (size_t i = 0; i < term.size(); ++i) sum[i] += factor * term[i];
}

}  // namespace stanchion::inference
