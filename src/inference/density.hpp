// A log density, as the optimisers and approximations see it.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace stanchion::inference {

using Vector = std::vector<double>;

struct Point {
  Vector position;
  Vector gradient;
  double log_density = 0;  // -inf if the point is rejected.

  bool is_finite() const;
};

// Takes any number of positions at once, and fills in the rest of each point.
using Density = std::function<void(std::span<Point>)>;

// Evaluates `count` positions in batches, so that memory does not grow with their number. Both calls come in order.
void evaluate_each(const Density& density, size_t count, const std::function<Vector(size_t)>& position,
                   const std::function<void(size_t, const Point&)>& take);

Point evaluate(const Density& density, Vector position);

// By central differences of the log density, in steps of `epsilon`.
Vector finite_difference_gradient(const Density& density, const Vector& position, double epsilon);

// Minus the Hessian, row by row, by central differences of the gradient. NaN where a neighbour is rejected.
std::vector<Vector> curvature(const Density& density, const Vector& position);

double dot(const Vector& a, const Vector& b);
Vector difference(Vector a, const Vector& b);
void add_scaled(Vector& sum, double factor, const Vector& term);

}  // namespace stanchion::inference
