// One rank's part of a sharded gradient, as messages.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "device/cpu_team.hpp"
#include "model/model.hpp"

namespace stanchion::ranks {

// What a batch gives is a list of doubles that add up over the ranks: these, and then for each point its log density, 1
// if it was rejected, and its gradient.
enum Sum : uint8_t { kFailures, kInterrupts, kSumsBeforePoints };
inline constexpr size_t kSumsBeforeGradient = 2;

void add_sums(std::string& sums, const std::string& more);

class ShardEvaluator {
 public:
  // On the CPU, the request's threads take a point each, and those left over share its long loops.
  ShardEvaluator(const model::Model& model, model::DeviceRequest request, model::Terms terms);

  const model::Gradient& gradient() const { return *gradient_; }
  // Does not throw for a point: it counts the failure, and keeps it.
  void evaluate(std::string_view points, size_t count, std::string& sums);
  std::exception_ptr failure() const;

 private:
  size_t point_size_;
  std::unique_ptr<model::Gradient> gradient_;
  std::vector<std::unique_ptr<model::Evaluator>> evaluators_;
  std::unique_ptr<device::Team> team_;
  std::vector<double> points_, sums_;
  std::vector<model::Evaluation> batch_;
  std::vector<std::exception_ptr> failures_;  // For each evaluator.
};

}  // namespace stanchion::ranks
