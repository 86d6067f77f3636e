// The No-U-Turn sampler's transition, with multinomial selection (Betancourt 2017, arXiv:1701.02434), and the
// Metropolis transition of fixed length that it grew from.
//
// It never calls the density. Each operation leaves a point in request(), and goes on once the caller has filled in the
// gradient there, so many chains can share one batch without waiting for each other's trees.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "inference/device_vectors.hpp"
#include "inference/metric.hpp"

namespace stanchion::inference {

struct Request {
  std::span<double> point;
  std::span<double> gradient;
  device::PhaseSpace* space = nullptr;  // If set, its step is what is asked for, and the two above are not filled in.
};

struct Transition {
  std::span<const double> point;  // Valid until the sampler next takes a density.
  std::span<const double> gradient;
  double log_density = 0;
  double accept_stat = 0;
  double step_size = 0;
  double energy = 0;
  int depth = 0;
  int leapfrogs = 0;
  bool divergent = false;
  bool left_support = false;  // It diverged at a point without a finite density.
};

// Allocates only in its constructor and set_metric(). A rejected point has the log density -inf or NaN.
class Nuts {
 public:
  // With a space of vector_count() vectors, the metric must be diagonal, and only where transitions end is fetched.
  Nuts(size_t size, int max_depth, device::PhaseSpace* space = nullptr);
  static int vector_count(int max_depth);
  Nuts(const Nuts&) = delete;
  Nuts& operator=(const Nuts&) = delete;

  Request request() {
    return {{coordinates(pending_->position), size_},
            {coordinates(pending_->gradient), size_},
            device_ ? device_->planned() : nullptr};
  }
  // The request's point, wherever that is.
  std::span<const double> fetch_requested_point();

  // Moves to the point that the caller has put in the request, with its gradient. last() then holds it.
  void start(double log_density);
  // In place of start(), for each of several points: starts from the highest, and bookmarks the second.
  void offer(double log_density);
  // Between transitions. Going back changes where the last one ended.
  void set_bookmark();
  void return_to_bookmark();
  // Between transitions, after start().
  void set_metric(const Metric& metric);
  // Saves the point where the present transition or probe began. Restoring it takes the place of start().
  void transfer(Archive& archive);

  // One leapfrog step with a fresh momentum, which goes nowhere. Its end gives the log of its acceptance ratio.
  void begin_probe(double step_size, Random& random);
  double end_probe(double log_density);

  // `max_depth` is at most the constructor's. The momenta have the standard deviation `heat`; only 1 samples the
  // density.
  void begin_transition(double step_size, int max_depth, Random& random, double heat = 1);
  void begin_static_transition(double step_size, int steps, Random& random);
  // True once the transition is over and last() describes it.
  bool continue_transition(double log_density, Random& random);
  const Transition& last() const { return last_; }
  // At the last transition's point, until the next transition or probe begins.
  std::span<const double> whitened_momentum() const { return {coordinates(sample_->momentum), size_}; }

 private:
  PhasePoint* hold(PhasePoint* point);
  void drop(PhasePoint* point);
  void replace(PhasePoint*& holder, PhasePoint* point);

  PhasePoint* fresh_point();
  void settle();
  void transfer(Archive& archive, PhasePoint* saved);
  void draw_momentum(Random& random, double heat = 1);
  void step_from(const PhasePoint& point);
  void plan_on_device(const PhasePoint& from, PhasePoint* to);
  void send(const PhasePoint& point);
  bool turns(const Segment& earlier, const Segment& later, Block* sum);
  double finish_step(double log_density);
  void begin_doubling(Random& random);
  void weigh(double log_weight, Random& random);
  bool extend_subtree();
  bool join_subtree(Random& random);
  bool continue_static(double log_weight, Random& random);
  void release_tree();
  void finish_transition(double accept_stat, bool divergent);
  Block* sum_buffer(size_t level) { return &sums_[level * blocks_]; }

  size_t size_;
  size_t blocks_;
  int max_depth_;
  std::vector<Block> storage_;
  std::vector<Block> sums_;  // One momentum sum for each place on the stack, and the last for the tree.
  std::vector<Block> scale_;
  std::vector<Block> scratch_;
  std::optional<DeviceVectors> device_;
  Metric metric_;
  Factor factor_;
  std::vector<PhasePoint> points_;
  std::vector<PhasePoint*> unused_;

  PhasePoint* pending_ = nullptr;
  PhasePoint* origin_ = nullptr;
  PhasePoint* bookmark_ = nullptr;
  PhasePoint* sample_ = nullptr;
  PhasePoint* proposal_ = nullptr;  // The subtree's candidate.
  Segment tree_;
  std::vector<Segment> stack_;  // The finished parts of the subtree: one for each set bit of subtree_size_.
  int subtree_size_ = 0;
  int depth_ = 0;
  int depth_limit_ = 0;   // 0 unless a tree grows.
  int static_steps_ = 0;  // 0 while a tree grows.
  int leapfrogs_ = 0;
  double step_ = 0;  // Negative while the tree grows backwards in time.
  double initial_energy_ = 0;
  double accept_sum_ = 0;
  // Weights are exp(initial energy - energy - weight_shift_), which spares a logarithm at each step.
  double weight_shift_ = 0;
  double tree_weight_ = 0;
  double subtree_weight_ = 0;
  Transition last_;
};

}  // namespace stanchion::inference
