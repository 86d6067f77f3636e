#include "capi/densities.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

namespace stanchion::capi {
namespace {

// A client does not say how many gradients it will ask for. This is about a fit's worth, for the choice of a device.
constexpr double kExpectedGradients = 1e5;

class LockedEvaluator : public model::Evaluator {
 public:
  explicit LockedEvaluator(std::unique_ptr<model::Evaluator> evaluator) : evaluator_(std::move(evaluator)) {}

  void evaluate(std::span<model::Evaluation> batch) override {
    const std::lock_guard lock(mutex_);
    evaluator_->evaluate(batch);
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<model::Evaluator> evaluator_;
};

}  // namespace

void require_accepted(const std::string& rejection) {
  if (!rejection.empty()) throw std::domain_error(rejection);
}

Densities::Densities(const model::Model& model, std::string device, bool exact_hessians)
    : model_(model),
      size_(model.unconstrained_size()),
      request_{.device = std::move(device), .chains = 1, .evaluations = kExpectedGradients},
      exact_hessians_(exact_hessians) {}

const Densities::GradientCode& Densities::gradient_code(model::Terms terms) {
  const std::lock_guard lock(compiling_);
  if (const auto found = gradients_.find(terms); found != gradients_.end()) return found->second;
  GradientCode code{model_.gradient(request_, terms)};
  if (code.gradient->batched) code.shared_evaluator = std::make_shared<LockedEvaluator>(code.gradient->evaluator());
  return gradients_[terms] = std::move(code);
}

const model::Curvature& Densities::curvature(model::Terms terms) {
  const std::lock_guard lock(compiling_);
  std::unique_ptr<model::Curvature>& curvature = curvatures_[terms];
  if (!curvature) curvature = model_.curvature(terms);
  return *curvature;
}

double Densities::gradient(Workspace& workspace, model::Terms terms, const double* point, double* gradient) {
  std::shared_ptr<model::Evaluator>& evaluator = workspace.with(terms).evaluator;
  if (!evaluator) {
    const GradientCode& code = gradient_code(terms);
    evaluator = code.shared_evaluator ? code.shared_evaluator : code.gradient->evaluator();
  }
  model::Evaluation evaluation{point, gradient};
  evaluator->evaluate({&evaluation, 1});
  if (evaluation.rejected) throw std::domain_error(model_.explain_rejection({point, size_}, terms));
  return evaluation.log_density;
}

double Densities::hessian(Workspace& workspace, model::Terms terms, const double* point, double* gradient,
                          double* hessian) {
  const double value = this->gradient(workspace, terms, point, gradient);
  const auto multiply = exact_hessians_ ? &Densities::multiply_exactly : &Densities::multiply_by_differences;
  std::vector<double> axis(size_);
  for (size_t i = 0; i < size_; ++i) {
    axis[i] = 1;
    (this->*multiply)(workspace, terms, point, axis.data(), hessian + i * size_);
    axis[i] = 0;
    for (size_t j = 0; j < i; ++j) {
      hessian[i * size_ + j] = hessian[j * size_ + i] = (hessian[i * size_ + j] + hessian[j * size_ + i]) / 2;
    }
  }
  return value;
}

double Densities::hessian_product(Workspace& workspace, model::Terms terms, const double* point,
                                  const double* direction, double* product) {
  workspace.scratch.resize(size_);
  const double value = gradient(workspace, terms, point, workspace.scratch.data());
  const auto multiply = exact_hessians_ ? &Densities::multiply_exactly : &Densities::multiply_by_differences;
  (this->*multiply)(workspace, terms, point, direction, product);
  return value;
}

void Densities::multiply_exactly(Workspace& workspace, model::Terms terms, const double* point, const double* direction,
                                 double* product) {
  std::optional<model::Curvature::Multiplier>& multiplier = workspace.with(terms).multiplier;
  if (!multiplier) multiplier.emplace(curvature(terms));
  if (!multiplier->multiply({point, size_}, {direction, size_}, {product, size_})) {
    throw std::domain_error(model_.explain_rejection({point, size_}, terms));
  }
}

void Densities::multiply_by_differences(Workspace& workspace, model::Terms terms, const double* point,
                                        const double* direction, double* product) {
  double longest = 0;  // Relative to the coordinate that it moves.
  for (size_t i = 0; i < size_; ++i) {
    longest = std::max(longest, std::abs(direction[i]) / std::max(1.0, std::abs(point[i])));
  }
  // Balances the error of truncation against that of rounding.
  const double step = longest > 0 ? std::cbrt(std::numeric_limits<double>::epsilon()) / longest : 1;
  std::vector<double> moved(size_);
  const auto gradient_at = [&](double distance) {
    for (size_t i = 0; i < size_; ++i) moved[i] = point[i] + distance * direction[i];
    std::vector<double> slopes(size_);
    if (!std::isfinite(gradient(workspace, terms, moved.data(), slopes.data()))) std::ranges::fill(slopes, NAN);
    return slopes;
  };
  const std::vector<double> above = gradient_at(step);
  const std::vector<double> below = gradient_at(-step);
  for (size_t i = 0; i < size_; ++i) product[i] = (above[i] - below[i]) / (2 * step);
}

}  // namespace stanchion::capi
