#include "ranks/shard_evaluator.hpp"

#include <algorithm>
#include <cstring>

#include "base/system.hpp"

namespace stanchion::ranks {

void add_sums(std::string& sums, const std::string& more) {
  for (size_t at = 0; at < sums.size(); at += sizeof(double)) {
    double terms[2];
    std::memcpy(&terms[0], &sums[at], sizeof(double));
    std::memcpy(&terms[1], &more[at], sizeof(double));
    terms[0] += terms[1];
    std::memcpy(&sums[at], &terms[0], sizeof(double));
  }
}

ShardEvaluator::ShardEvaluator(const model::Model& model, model::DeviceRequest request, model::Terms terms)
    : point_size_(model.unconstrained_size()) {
  const int lanes = std::min({request.threads, request.chains, codegen::cpu::kMostBlocks});
  request.threads /= lanes;
  gradient_ = model.gradient(request, terms);
  evaluators_.resize(gradient_->batched ? 1 : lanes);
  std::ranges::generate(evaluators_, [&] { return gradient_->evaluator(); });
  failures_.resize(evaluators_.size());
  team_ = std::make_unique<device::Team>(static_cast<int>(evaluators_.size()));
}

void ShardEvaluator::evaluate(std::string_view points, size_t count, std::string& sums) {
  const size_t width = kSumsBeforeGradient + point_size_;
  points_.resize(count * point_size_);
  points.copy(reinterpret_cast<char*>(points_.data()), points.size());
  sums_.resize(kSumsBeforePoints + count * width);
  const auto sums_of = [&](size_t point) { return &sums_[kSumsBeforePoints + point * width]; };
  batch_.resize(count);
  for (size_t k = 0; k < count; ++k) batch_[k] = {points_.data() + k * point_size_, sums_of(k) + kSumsBeforeGradient};
  std::ranges::fill(failures_, nullptr);
  const size_t lanes = std::min(count, evaluators_.size());
  team_->run(static_cast<int>(lanes), [&](size_t lane, int /*member*/) {
    try {
      const size_t first = count * lane / lanes;
      evaluators_[lane]->evaluate(std::span(batch_).subspan(first, count * (lane + 1) / lanes - first));
    } catch (...) {
      failures_[lane] = std::current_exception();
    }
  });
  for (size_t k = 0; k < count; ++k) {
    sums_of(k)[0] = batch_[k].log_density;
    sums_of(k)[1] = batch_[k].rejected ? 1 : 0;
  }
  sums_[kFailures] = failure() ? 1 : 0;
  sums_[kInterrupts] = InterruptGuard::requested() ? 1 : 0;
  sums.assign(reinterpret_cast<const char*>(sums_.data()), sums_.size() * sizeof(double));
}

std::exception_ptr ShardEvaluator::failure() const {
  const auto failed =
      std::ranges::find_if(failures_, [](const std::exception_ptr& failure) { return failure != nullptr; });
  return failed == failures_.end() ? nullptr : *failed;
}

}  // namespace stanchion::ranks
