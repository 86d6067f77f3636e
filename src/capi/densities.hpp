// A model's log density and its derivatives, with any terms, for any number of threads at once.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "capi/workspaces.hpp"

namespace stanchion::capi {

// Transformed data draw from stream 0, and clients often give a model and a generator the same seed.
inline constexpr uint64_t kClientStream = 1;

// Takes what a DrawWriter returns, and throws std::domain_error for a rejection.
void require_accepted(const std::string& rejection);

// Code is compiled for each choice of terms when it is first used. Throws Error, or std::domain_error for a rejection.
class Densities {
 public:
  // Without `exact_hessians`, second derivatives are central differences of the gradient.
  Densities(const model::Model& model, std::string device, bool exact_hessians);

  const model::Gradient& compiled(model::Terms terms) { return *gradient_code(terms).gradient; }

  // Each returns the log density.
  double gradient(Workspace& workspace, model::Terms terms, const double* point, double* gradient);
  double hessian(Workspace& workspace, model::Terms terms, const double* point, double* gradient, double* hessian);
  double hessian_product(Workspace& workspace, model::Terms terms, const double* point, const double* direction,
                         double* product);

 private:
  struct GradientCode {
    std::unique_ptr<model::Gradient> gradient;
    std::shared_ptr<model::Evaluator> shared_evaluator;  // On a GPU, so that it holds the data once.
  };

  const GradientCode& gradient_code(model::Terms terms);
  const model::Curvature& curvature(model::Terms terms);
  void multiply_exactly(Workspace& workspace, model::Terms terms, const double* point, const double* direction,
                        double* product);
  void multiply_by_differences(Workspace& workspace, model::Terms terms, const double* point, const double* direction,
                               double* product);

  const model::Model& model_;
  size_t size_;
  model::DeviceRequest request_;
  bool exact_hessians_;
  std::mutex compiling_;
  std::map<model::Terms, GradientCode> gradients_;
  std::map<model::Terms, std::unique_ptr<model::Curvature>> curvatures_;
};

}  // namespace stanchion::capi
