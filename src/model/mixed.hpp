// A gradient whose rows are float32, held against float64. docs/precision.md gives the reasons for the limits.
#pragma once

#include "base/error.hpp"
#include "model/model.hpp"

namespace stanchion::model {

// Float32 is not good enough for this model and these data. No result of the run should be kept.
class PrecisionRefused : public Error {
 public:
  explicit PrecisionRefused(const std::string& finding);
};

// Its evaluators take a point at which float32 fails or overflows to float64, and compare their first points with
// float64. They throw PrecisionRefused if those differ grossly, or if float32 keeps failing.
class MixedGradient : public Gradient {
 public:
  using MakeEvaluator = std::function<std::unique_ptr<Evaluator>()>;
  MixedGradient(std::unique_ptr<Gradient> fast, MakeEvaluator exact, size_t point_size);

  std::unique_ptr<Evaluator> evaluator() const override;
  device::Explanation explain(const double* point) const override;

  // In float64, on the CPU. It does not repeat the program's prints.
  std::unique_ptr<Evaluator> exact_evaluator() const { return exact_(); }

  // Whatever the device returns.
  const Gradient& unchecked() const { return *fast_; }

  static constexpr size_t kPointsInACheck = 32;
  // Throws PrecisionRefused if the log density's error varies so much between these typical points that it could bias
  // the draws. Otherwise returns a line for the user. The evaluator is one of this gradient's, and `where` completes
  // "at 32 ...".
  std::string check(std::vector<std::vector<double>> points, Evaluator& evaluator, std::string_view where) const;

 private:
  std::unique_ptr<Gradient> fast_;
  MakeEvaluator exact_;
  size_t point_size_;
};

// Null for a gradient in float64.
inline const MixedGradient* as_mixed(const Gradient* gradient) { return dynamic_cast<const MixedGradient*>(gradient); }

}  // namespace stanchion::model
