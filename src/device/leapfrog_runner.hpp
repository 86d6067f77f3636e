// Takes the leapfrog steps of a batch of chains on the device, where their vectors stay.
#pragma once

#include <deque>

#include "device/loaded_plan.hpp"
#include "device/placement.hpp"

namespace stanchion::device {

class LeapfrogRunner {
 public:
  // The plan has trajectories for so many chains. A batch will run as one of the `widths`.
  LeapfrogRunner(LoadedPlan& loaded, int chains, std::span<const int> widths);

  PhaseSpace& space(int chain) { return spaces_.at(chain); }
  // All items have one of these spaces. `width` is a position among the widths.
  void run(std::span<BatchItem> items, size_t width);

 private:
  class Space : public PhaseSpace {
   public:
    Space(LeapfrogRunner& runner, int first_vector) : first_vector(first_vector), runner_(runner) {}
    void write(int vector, std::span<const double> values) override;
    void read(int vector, std::span<double> values) override;
    double draw_momentum(int vector, uint64_t key, double deviation) override;

    const int first_vector;

   private:
    LeapfrogRunner& runner_;
  };

  double& command(int word, int slot) { return loaded_.host(loaded_.plan.trajectories.commands, word, slot); }
  double result(int word, int slot) { return loaded_.host(loaded_.plan.trajectories.results, word, slot); }
  double* staging() { return &loaded_.host(loaded_.plan.trajectories.staging, 0, 0); }
  void write_command(const Space& space, int slot);
  void read_result(BatchItem& item, int slot);
  void run_alone(codegen::gpu::Chore chore, int vector);

  LoadedPlan& loaded_;
  std::deque<Space> spaces_;
  std::vector<int> widths_;
  std::vector<std::function<void()>> steps_;  // For each width.
  std::array<std::function<void()>, codegen::gpu::kChores> alone_;
};

}  // namespace stanchion::device
