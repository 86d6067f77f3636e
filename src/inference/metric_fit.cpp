#include "inference/metric_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stanchion::inference {
namespace {

// A model of the time that things take, in nanoseconds on one core with 256-bit vectors.
constexpr double kLeapfrogTime = 50;
constexpr double kCoordinateTime = 1;     // In a leapfrog step.
constexpr double kProductTime = 0.08;     // For each element of a matrix that multiplies a vector.
constexpr double kGeometricMeanTime = 3;  // Times the cube of the size.

constexpr size_t kFewestDraws = 12;
constexpr size_t kFewestAxes = 4;
constexpr int kRefinements = 2;
constexpr double kLeastSpeedUp = 1.05;
constexpr size_t kPlentyForADimension = 5;
// Added to the variances along every axis, in units of the diagonal metric.
constexpr double kRidgeWithPlenty = 1e-12;
constexpr double kRidge = 1e-2;

double square(double x) { return x * x; }

// `elements` is the size of the matrices that one product with the metric's factor reads.
double step_time(double size, double elements, double gradient_nanoseconds) {
  return gradient_nanoseconds + kLeapfrogTime + kCoordinateTime * size + 2 * kProductTime * elements;
}

std::vector<double> fit_scale(const Evidence& evidence, std::vector<double> scale) {
  // Gradients that hardly vary, as on a straight tail or between hard bounds, say nothing of the width.
  constexpr double kEnoughDraws = 50;
  for (size_t i = 0; i < scale.size(); ++i) {
    const double spread = std::sqrt(evidence.points.variance(i));
    const double widest = evidence.points.count < kEnoughDraws ? 10 * std::max(spread, scale[i]) : 2 * spread;
    const double fitted = std::sqrt(spread / std::sqrt(evidence.gradients.variance(i)));
    if (fitted > 0) scale[i] = std::min(fitted, widest);
  }
  return scale;
}

// Centred, and in units of the diagonal metric.
struct Sample {
  Matrix points;
  Matrix gradients;

  size_t count() const { return points.columns(); }
};

Sample standardize(Evidence evidence, const std::vector<double>& scale) {
  Sample sample{std::move(evidence.kept_points), std::move(evidence.kept_gradients)};
  for (size_t j = 0; j < sample.count(); ++j) {
    double* point = sample.points.column(j);
    double* gradient = sample.gradients.column(j);
    for (size_t i = 0; i < scale.size(); ++i) {
      point[i] = (point[i] - evidence.points.mean[i]) / scale[i];
      gradient[i] = (gradient[i] - evidence.gradients.mean[i]) * scale[i];
    }
  }
  return sample;
}

// Removes a third of the draws, in runs, since neighbours are alike.
Sample hold_out(Sample& sample) {
  const size_t size = sample.points.rows();
  const size_t run = std::max<size_t>(sample.count() / 12, 1);
  Sample held{{size, 0}, {size, 0}};
  Sample rest = held;
  for (size_t j = 0; j < sample.count(); ++j) {
    Sample& part = j / run % 3 == 1 ? held : rest;
    part.points.append(sample.points.column(j));
    part.gradients.append(sample.gradients.column(j));
  }
  sample = std::move(rest);
  return held;
}

// The dimension of the largest subspace that can be searched within the budget.
size_t affordable_axes(size_t size, size_t draws, double budget) {
  const auto affords = [&](size_t axes) {
    const auto [d, n, m] = std::tuple<double, double, double>(size, draws, axes);
    const double passes = axes == size ? 0 : axes >= 2 * draws ? 1 : 1 + kRefinements;
    const double products = (2 * n + m) * d * m + passes * (3 * n + 2 * m) * d * m + 2 * n * m * m;
    return kProductTime * products + kGeometricMeanTime * m * m * m <= budget;
  };
  size_t axes = std::min(size, 2 * draws);
  while (axes > 0 && !affords(axes)) axes -= 1 + axes / 16;
  return axes;
}

// A basis for the directions in which Cov(draw) and Cov(gradient) differ most, by subspace iteration. The two have the
// same sampling noise wherever the diagonal metric is right, so that cancels.
Matrix find_subspace(const Sample& sample, size_t axes) {
  const size_t size = sample.points.rows();
  Matrix basis(size, 0);
  for (size_t k = 0; k < axes; ++k)
    basis.append((k % 2 ? sample.points : sample.gradients).column(k * sample.count() / axes));
  basis = orthonormalize(basis);
  for (int pass = 0; pass < kRefinements && axes < 2 * sample.count(); ++pass) {
    Matrix wide = product(sample.points, cross_product(sample.points, basis));
    const Matrix steep = product(sample.gradients, cross_product(sample.gradients, basis));
    for (size_t j = 0; j < wide.columns(); ++j) {
      for (size_t i = 0; i < size; ++i) wide(i, j) -= steep(i, j);
    }
    basis = orthonormalize(wide);
  }
  return basis;
}

// `rows` has a row for each draw.
Matrix covariance(const Matrix& rows, double ridge) {
  Matrix result = cross_product(rows, rows);
  for (size_t j = 0; j < result.columns(); ++j) {
    for (size_t i = 0; i < result.rows(); ++i) result(i, j) /= static_cast<double>(rows.rows());
    result(j, j) += ridge + 1e-14 * result(j, j);
  }
  return result;
}

// The orthonormal axes of the best metric within a subspace.
std::optional<Matrix> find_axes(const Sample& sample, size_t axes, double ridge) {
  if (axes == sample.points.rows()) {
    return geometric_mean_axes(covariance(transpose(sample.points), ridge),
                               covariance(transpose(sample.gradients), ridge));
  }
  const Matrix basis = find_subspace(sample, axes);
  if (basis.columns() == 0) return std::nullopt;
  const std::optional<Matrix> within = geometric_mean_axes(covariance(cross_product(sample.points, basis), ridge),
                                                           covariance(cross_product(sample.gradients, basis), ridge));
  return within ? std::optional(product(basis, *within)) : std::nullopt;
}

// The variances of the draws and of the gradients along a direction.
struct Spread {
  double point = 0;
  double gradient = 0;
  size_t axis = 0;

  double best_variance() const { return std::sqrt(point / gradient); }
  double when_corrected() const { return std::sqrt(point * gradient); }  // Either variance.
};

struct Spectrum {
  std::vector<Spread> axes;  // From the narrowest to the widest.
  Spread rest;               // The mean over the other directions.
};

Spectrum measure(const Sample& sample, const Matrix& axes) {
  const size_t size = axes.rows();
  const size_t count = sample.count();
  const Matrix points = cross_product(sample.points, axes);
  const Matrix gradients = cross_product(sample.gradients, axes);
  const auto mean_square = [&](const Matrix& a, size_t j) {
    return dot(a.column(j), a.column(j), a.rows()) / static_cast<double>(count);
  };
  Spectrum spectrum;
  Spread& rest = spectrum.rest;
  for (size_t j = 0; j < count; ++j) {
    rest.point += mean_square(sample.points, j);
    rest.gradient += mean_square(sample.gradients, j);
  }
  for (size_t j = 0; j < axes.columns(); ++j) {
    const Spread spread{mean_square(points, j), mean_square(gradients, j), j};
    if (!std::isnormal(spread.best_variance())) continue;
    spectrum.axes.push_back(spread);
    rest.point -= spread.point;
    rest.gradient -= spread.gradient;
  }
  const auto others = static_cast<double>(size - spectrum.axes.size());
  rest = others > 0 ? Spread{rest.point / others, rest.gradient / others} : Spread{};
  std::ranges::stable_sort(spectrum.axes, {}, &Spread::best_variance);
  return spectrum;
}

// Corrects the first `narrow` and the last `wide` axes.
struct Choice {
  size_t narrow = 0;
  size_t wide = 0;
  double speed_up = 1;
};

// A trajectory must be as long as the widest direction. The energy error, and so the step size, follows the sum of the
// squared curvatures, and the curvature in a direction is the variance of its gradient.
Choice choose(const Spectrum& spectrum, size_t size, double gradient_nanoseconds) {
  const std::vector<Spread>& axes = spectrum.axes;
  const size_t count = axes.size();
  double corrected_width = spectrum.rest.point;
  double corrected_curvature = static_cast<double>(size - count) * square(spectrum.rest.gradient);
  std::vector<double> wide_width(count + 1), wide_curvature(count + 1);
  for (size_t k = 0; k < count; ++k) {
    const double variance = axes[count - 1 - k].when_corrected();
    wide_width[k + 1] = std::max(wide_width[k], variance);
    wide_curvature[k + 1] = wide_curvature[k] + square(variance);
  }
  const auto d = static_cast<double>(size);
  Choice best;
  double least_time = HUGE_VAL;
  double diagonal_time = 0;
  for (size_t narrow = 0; narrow <= count; ++narrow) {
    double width = corrected_width;
    double curvature = corrected_curvature;
    for (size_t end = narrow; end <= count; ++end) {
      const size_t wide = count - end;
      const double steps = std::sqrt(std::max(width, wide_width[wide]) * std::sqrt(curvature + wide_curvature[wide]));
      const double time =
          steps * step_time(d, d * std::min(2.0 * static_cast<double>(narrow + wide), d), gradient_nanoseconds);
      if (narrow + wide == 0) diagonal_time = time;
      if (time < least_time) std::tie(least_time, best) = std::pair(time, Choice{narrow, wide});
      if (end == count) break;
      width = std::max(width, axes[end].point);
      curvature += square(axes[end].gradient);
    }
    if (narrow == count) break;
    corrected_width = std::max(corrected_width, axes[narrow].when_corrected());
    corrected_curvature += square(axes[narrow].when_corrected());
  }
  best.speed_up = diagonal_time / least_time;
  return best;
}

}  // namespace

void Evidence::add(const Transition& transition, bool keep) {
  points.add(transition.point);
  gradients.add(transition.gradient);
  if (!keep) return;
  kept_points.append(transition.point.data());
  kept_gradients.append(transition.gradient.data());
}

void Evidence::merge(const Evidence& later) {
  points.merge(later.points);
  gradients.merge(later.gradients);
  for (size_t j = 0; j < later.kept_points.columns(); ++j) {
    kept_points.append(later.kept_points.column(j));
    kept_gradients.append(later.kept_gradients.column(j));
  }
}

void Evidence::transfer(Archive& archive) {
  points.transfer(archive);
  gradients.transfer(archive);
  kept_points.transfer(archive);
  kept_gradients.transfer(archive);
}

double leapfrog_nanoseconds(const Metric& metric, double gradient_nanoseconds) {
  const size_t size = metric.scale.size();
  const size_t elements = size * metric.columns.columns() * (metric.form == Metric::Form::kLowRank ? 2 : 1);
  return step_time(static_cast<double>(size), static_cast<double>(elements), gradient_nanoseconds);
}

MetricFit fit_metric(Evidence evidence, const Metric& previous, const FitCosts& costs) {
  MetricFit fit{{.scale = fit_scale(evidence, previous.scale)}};
  Metric& metric = fit.metric;
  const size_t size = metric.scale.size();
  const size_t draws = evidence.kept_points.columns();
  if (size < 2 || draws < kFewestDraws) return fit;

  // With few draws for each dimension, some axes are noise. Draws that had no part in finding them show which.
  const bool plenty = draws >= kPlentyForADimension * size;
  const size_t searched = affordable_axes(size, plenty ? draws : draws * 2 / 3,
                                          costs.dense_at_any_cost ? HUGE_VAL : costs.budget_nanoseconds);
  if (searched < std::min(size, kFewestAxes)) return fit;
  Sample sample = standardize(std::move(evidence), metric.scale);
  const Sample held = plenty ? Sample() : hold_out(sample);
  const std::optional<Matrix> axes = find_axes(sample, searched, plenty ? kRidgeWithPlenty : kRidge);
  if (!axes) return fit;
  const Spectrum spectrum = measure(plenty ? sample : held, *axes);
  const Choice choice = choose(spectrum, size, costs.gradient_nanoseconds);
  const bool dense = costs.dense_at_any_cost || 2 * (choice.narrow + choice.wide) >= size;
  if (!costs.dense_at_any_cost && !(choice.speed_up > kLeastSpeedUp)) return fit;

  metric.form = Metric::Form::kLowRank;
  metric.columns = Matrix(size, 0);
  for (size_t k = 0; k < spectrum.axes.size(); ++k) {
    if (!dense && k >= choice.narrow && k + choice.wide < spectrum.axes.size()) continue;
    metric.columns.append(axes->column(spectrum.axes[k].axis));
    metric.stretch.push_back(std::sqrt(spectrum.axes[k].best_variance()) - 1);
  }
  if (dense) metric = to_dense(metric);
  fit.speed_up = std::max(1.0, choice.speed_up);
  return fit;
}

}  // namespace stanchion::inference
