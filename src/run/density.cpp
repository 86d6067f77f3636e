#include "run/density.hpp"

#include <cmath>
#include <limits>

namespace stanchion::run {

void evaluate_points(model::Evaluator& evaluator, std::span<inference::Point> points) {
  std::vector<model::Evaluation> batch;
  for (inference::Point& point : points) {
    point.gradient.resize(point.position.size());
    batch.push_back({point.position.data(), point.gradient.data()});
  }
  evaluator.evaluate(batch);
  for (size_t k = 0; k < batch.size(); ++k) {
    const bool unusable = batch[k].rejected || std::isnan(batch[k].log_density);
    points[k].log_density = unusable ? -std::numeric_limits<double>::infinity() : batch[k].log_density;
  }
}

}  // namespace stanchion::run
