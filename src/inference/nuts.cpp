#include "inference/nuts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.hpp"

namespace stanchion::inference {
namespace {

constexpr double kDivergentEnergyError = 1000;
constexpr double kLargestLogWeight = 300;

// The ends of the tree and of each segment, the origin, the bookmark, two candidates and a step.
int point_count(int max_depth) { return 2 * max_depth + 8; }

}  // namespace

// A point has no force there. The rest are the sums and the scale.
int Nuts::vector_count(int max_depth) { return 3 * point_count(max_depth) + max_depth + 2; }

Nuts::Nuts(size_t size, int max_depth, device::PhaseSpace* space)
    : size_(size),
      blocks_(blocks_for(size)),
      max_depth_(max_depth),
      sums_((max_depth + 1) * blocks_),
      scale_(blocks_),
      scratch_(2 * blocks_),
      points_(point_count(max_depth)) {
  if (space) device_.emplace(*space, size, vector_count(max_depth));
  storage_.resize(4 * blocks_ * points_.size());
  Block* next = storage_.data();
  for (PhasePoint& point : points_) {
    point = {.position = next, .momentum = next + blocks_, .gradient = next + 2 * blocks_, .force = next + 3 * blocks_};
    next += 4 * blocks_;
    unused_.push_back(&point);
  }
  stack_.reserve(max_depth);
  std::fill_n(coordinates(scale_.data()), size_, 1.0);
  pending_ = hold(fresh_point());
}

inline PhasePoint* Nuts::fresh_point() {
  PhasePoint* point = unused_.back();
  unused_.pop_back();
  return point;
}

inline PhasePoint* Nuts::hold(PhasePoint* point) {
  ++point->holders;
  return point;
}

inline void Nuts::drop(PhasePoint* point) {
  if (point && --point->holders == 0) unused_.push_back(point);
}

inline void Nuts::replace(PhasePoint*& holder, PhasePoint* point) { drop(std::exchange(holder, hold(point))); }

void Nuts::send(const PhasePoint& point) {
  if (!device_) return;
  device_->send(point.position);
  device_->send(point.gradient);
}

std::span<const double> Nuts::fetch_requested_point() {
  if (request().space) device_->fetch(pending_->position);
  return request().point;
}

void Nuts::start(double log_density) {
  send(*pending_);
  pending_->log_density = log_density;
  replace(sample_, pending_);
  replace(pending_, fresh_point());
  settle();
}

void Nuts::offer(double log_density) {
  if (!sample_ || log_density > sample_->log_density) {
    if (sample_) set_bookmark();
    start(log_density);
  } else if (!bookmark_ || log_density > bookmark_->log_density) {
    send(*pending_);
    pending_->log_density = log_density;
    replace(bookmark_, pending_);
    replace(pending_, fresh_point());
  }
}

void Nuts::settle() {
  replace(origin_, sample_);
  last_.point = {coordinates(sample_->position), size_};
  last_.gradient = {coordinates(sample_->gradient), size_};
  last_.log_density = sample_->log_density;
}

void Nuts::set_bookmark() { replace(bookmark_, sample_); }

void Nuts::return_to_bookmark() {
  std::swap(sample_, bookmark_);
  if (metric_.form != Metric::Form::kDiagonal) set_force(*sample_, factor_);
  settle();
}

void Nuts::set_metric(const Metric& metric) {
  metric_ = metric;
  std::ranges::copy(metric.scale, coordinates(scale_.data()));
  if (device_ && metric.form != Metric::Form::kDiagonal) throw InternalError("a metric that a device cannot use");
  if (device_) device_->send(scale_.data());
  factor_ = {.scale = scale_.data(),
             .columns = metric_.columns.view(),
             .stretch = metric.form == Metric::Form::kLowRank ? metric_.stretch.data() : nullptr,
             .scratch = scratch_.data()};
  if (metric.form != Metric::Form::kDiagonal) set_force(*sample_, factor_);
}

void Nuts::transfer(Archive& archive) {
  bool bookmarked = bookmark_ != nullptr;
  archive | bookmarked;
  if (bookmarked) transfer(archive, bookmark_);
  if (bookmarked && archive.restoring()) set_bookmark();
  transfer(archive, origin_);
}

void Nuts::transfer(Archive& archive, PhasePoint* saved) {
  PhasePoint& point = archive.restoring() ? *pending_ : *saved;
  archive.transfer(point.position, size_ * sizeof(double)).transfer(point.gradient, size_ * sizeof(double));
  archive | point.log_density;
  if (archive.restoring()) start(point.log_density);
}

void Nuts::draw_momentum(Random& random, double heat) {
  if (device_) {
    initial_energy_ = sample_->energy = device_->draw_momentum(*sample_, heat, random) - sample_->log_density;
    return;
  }
  double* momentum = coordinates(sample_->momentum);
  double squares = 0;
  for (size_t i = 0; i < size_; ++i) {
    momentum[i] = heat * random.normal();
    squares += momentum[i] * momentum[i];
  }
  initial_energy_ = sample_->energy = 0.5 * squares - sample_->log_density;
}

// With the joins that extend_subtree() and join_subtree() will make unless the tree ends first, so that a step needs
// one round trip. If it does end, the sums that they overwrite are no longer needed.
void Nuts::plan_on_device(const PhasePoint& from, PhasePoint* to) {
  device_->plan_leapfrog(from, *to, scale_.data(), step_);
  if (depth_limit_ == 0) return;
  Segment later{to, to, to->momentum};
  size_t level = stack_.size();
  for (int size = subtree_size_ + 1; size % 2 == 0; size /= 2) {
    const Segment& earlier = stack_[--level];
    device_->plan_join(earlier, later, sum_buffer(level));
    later = {earlier.first, to, sum_buffer(level)};
  }
  if (subtree_size_ + 1 == 1 << depth_) device_->plan_join(tree_, later, sum_buffer(max_depth_));
}

inline bool Nuts::turns(const Segment& earlier, const Segment& later, Block* sum) {
  return device_ ? device_->next_join_turns() : joins_in_u_turn(earlier, later, sum, blocks_);
}

inline void Nuts::step_from(const PhasePoint& point) {
  PhasePoint* next = fresh_point();
  if (device_) {
    plan_on_device(point, next);
  } else if (metric_.form == Metric::Form::kDiagonal) {
    begin_leapfrog(point, *next, scale_.data(), step_, blocks_);
  } else {
    begin_leapfrog(point, *next, factor_, step_);
  }
  replace(pending_, next);
}

// Returns the log of the new point's weight.
inline double Nuts::finish_step(double log_density) {
  pending_->log_density = log_density;
  const double kinetic = device_ ? device_->kinetic_energy()
                         : metric_.form == Metric::Form::kDiagonal
                             ? end_leapfrog(*pending_, scale_.data(), step_, blocks_)
                             : end_leapfrog(*pending_, factor_, step_);
  pending_->energy = kinetic - log_density;
  return std::isfinite(pending_->energy) ? initial_energy_ - pending_->energy
                                         : -std::numeric_limits<double>::infinity();
}

void Nuts::begin_probe(double step_size, Random& random) {
  depth_limit_ = 0;
  draw_momentum(random);
  step_ = step_size;
  step_from(*sample_);
}

double Nuts::end_probe(double log_density) { return finish_step(log_density); }

void Nuts::begin_static_transition(double step_size, int steps, Random& random) {
  static_steps_ = steps;
  depth_ = leapfrogs_ = 0;
  begin_probe(step_size, random);
}

bool Nuts::continue_static(double log_weight, Random& random) {
  // Stopping at a large but finite error would depend on the direction of travel, and bias the draws.
  if (leapfrogs_ < static_steps_ && std::isfinite(log_weight)) {
    step_from(*pending_);
    return false;
  }
  const double accept_stat = std::exp(std::min(log_weight, 0.0));
  if (random.uniform() < accept_stat) replace(sample_, pending_);
  finish_transition(accept_stat, log_weight < -kDivergentEnergyError);
  return true;
}

void Nuts::begin_transition(double step_size, int max_depth, Random& random, double heat) {
  depth_limit_ = max_depth;
  static_steps_ = 0;
  draw_momentum(random, heat);
  tree_ = {hold(sample_), hold(sample_), sample_->momentum};
  step_ = step_size;
  depth_ = leapfrogs_ = 0;
  accept_sum_ = weight_shift_ = 0;
  tree_weight_ = 1;
  begin_doubling(random);
}

void Nuts::begin_doubling(Random& random) {
  if (random.bits() % 2 == 1) {
    std::swap(tree_.first, tree_.last);
    step_ = -step_;
  }
  subtree_size_ = 0;
  subtree_weight_ = 0;
  step_from(*tree_.last);
}

// Keeps each point of the subtree as its candidate in proportion to its weight.
inline void Nuts::weigh(double log_weight, Random& random) {
  if (log_weight > weight_shift_ + kLargestLogWeight) {
    const double factor = std::exp(weight_shift_ - log_weight);
    tree_weight_ *= factor;
    subtree_weight_ *= factor;
    weight_shift_ = log_weight;
  }
  const double weight = std::exp(log_weight - weight_shift_);
  accept_sum_ += log_weight > 0 ? 1 : weight_shift_ == 0 ? weight : std::exp(log_weight);
  subtree_weight_ += weight;
  if (subtree_size_ == 0 || random.uniform() * subtree_weight_ < weight) replace(proposal_, pending_);
}

// Adds the new point, and joins the segments of equal size that it completes. False if one of them turns.
inline bool Nuts::extend_subtree() {
  stack_.push_back({hold(pending_), hold(pending_), pending_->momentum});
  for (int size = ++subtree_size_; size % 2 == 0; size /= 2) {
    const Segment later = stack_.back();
    stack_.pop_back();
    Segment& earlier = stack_.back();
    Block* sum = sum_buffer(stack_.size() - 1);
    const bool turned = turns(earlier, later, sum);
    drop(earlier.last);
    drop(later.first);
    earlier = {earlier.first, later.last, sum};
    if (turned) return false;
  }
  return true;
}

// False if the doubled tree turns.
bool Nuts::join_subtree(Random& random) {
  // Favouring the new half moves the chain further.
  if (subtree_weight_ > tree_weight_ || random.uniform() * tree_weight_ < subtree_weight_) replace(sample_, proposal_);
  tree_weight_ += subtree_weight_;
  ++depth_;
  const Segment subtree = stack_.back();
  stack_.pop_back();
  Block* sum = sum_buffer(max_depth_);
  const bool turned = turns(tree_, subtree, sum);
  drop(tree_.last);
  drop(subtree.first);
  tree_ = {tree_.first, subtree.last, sum};
  return !turned;
}

bool Nuts::continue_transition(double log_density, Random& random) {
  const double log_weight = finish_step(log_density);
  ++leapfrogs_;
  if (static_steps_ > 0) return continue_static(log_weight, random);
  const bool divergent = log_weight < -kDivergentEnergyError;
  if (!divergent) {
    weigh(log_weight, random);
    if (extend_subtree()) {
      if (subtree_size_ < 1 << depth_) {
        step_from(*pending_);
        return false;
      }
      if (join_subtree(random) && depth_ < depth_limit_) {
        begin_doubling(random);
        return false;
      }
    }
  }
  release_tree();
  finish_transition(accept_sum_ / leapfrogs_, divergent);
  return true;
}

void Nuts::release_tree() {
  for (const Segment& segment : stack_) {
    drop(segment.first);
    drop(segment.last);
  }
  stack_.clear();
  drop(tree_.first);
  drop(tree_.last);
}

void Nuts::finish_transition(double accept_stat, bool divergent) {
  if (device_ && sample_ != origin_) {
    device_->fetch(sample_->position);
    device_->fetch(sample_->gradient);
  }
  last_ = {.accept_stat = accept_stat,
           .step_size = std::abs(step_),
           .energy = sample_->energy,
           .depth = depth_,
           .leapfrogs = leapfrogs_,
           .divergent = divergent,
           .left_support = !std::isfinite(pending_->log_density)};
  settle();
}

}  // namespace stanchion::inference
