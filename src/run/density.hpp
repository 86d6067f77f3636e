// A model's evaluator, as the algorithms that take whole points see it.
#pragma once

#include "inference/density.hpp"
#include "model/model.hpp"

namespace stanchion::run {

void evaluate_points(model::Evaluator& evaluator, std::span<inference::Point> points);

}  // namespace stanchion::run
