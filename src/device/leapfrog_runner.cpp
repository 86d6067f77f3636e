#include "device/leapfrog_runner.hpp"

#include <algorithm>

#include "codegen/gpu/trajectory.hpp"
#include "ir/keyed_random.hpp"

namespace stanchion::device {

namespace gpu = codegen::gpu;

LeapfrogRunner::LeapfrogRunner(LoadedPlan& loaded, int chains, std::span<const int> widths)
    : loaded_(loaded), widths_(widths.begin(), widths.end()) {
  const gpu::Trajectories& trajectories = loaded.plan.trajectories;
  for (int chain = 0; chain < chains; ++chain) spaces_.emplace_back(*this, chain * trajectories.vectors);
  // Kernels take the place of the point's upload and the gradient's download.
  LoadedPlan::Steps steps = addresses_of(trajectories.chores[gpu::kBeginStep]);
  for (const gpu::Step& step : loaded.plan.steps) {
    const auto* transfer = std::get_if<gpu::Transfer>(&step);
    if (!transfer || transfer->kind == gpu::Transfer::Kind::Clear) steps.push_back(&step);
  }
  for (const gpu::Step& step : trajectories.chores[gpu::kEndStep]) steps.push_back(&step);
  for (const int width : widths) steps_.push_back(loaded.record(steps, width));
  for (const gpu::Chore chore : {gpu::kWriteVector, gpu::kReadVector, gpu::kDrawVector}) {
    alone_[chore] = loaded.record(addresses_of(trajectories.chores[chore]), 1);
  }
}

void LeapfrogRunner::run(std::span<BatchItem> items, size_t width) {
  size_t joins = 0;
  for (const BatchItem& item : items) joins = std::max(joins, item.space->step.joins.size());
  if (joins > gpu::kMostJoins) throw InternalError("a leapfrog step with too many joins");
  for (int slot = 0; slot < loaded_.slots(widths_[width]); ++slot) {
    // A spare slot repeats the first step, so that its gradient ends as surely as that does.
    const bool active = slot < std::ssize(items);
    write_command(static_cast<const Space&>(*items[active ? slot : 0].space), slot);
    command(gpu::kActive, slot) = active ? 1 : 0;
    if (!active) command(gpu::kJoins, slot) = 0;
    command(gpu::kJoinsOfAnyLane, slot) = static_cast<double>(joins);
  }
  steps_[width]();
  for (int slot = 0; slot < std::ssize(items); ++slot) read_result(items[slot], slot);
}

void LeapfrogRunner::write_command(const Space& space, int slot) {
  const auto name = [&](int word, std::initializer_list<int> vectors) {
    for (const int vector : vectors) command(word++, slot) = space.first_vector + vector;
  };
  const PhaseSpace::Step& step = space.step;
  name(gpu::kFromPosition, {step.from.position, step.from.momentum, step.from.gradient});
  name(gpu::kToPosition, {step.to.position, step.to.momentum, step.to.gradient});
  name(gpu::kScale, {step.scale});
  command(gpu::kStepSize, slot) = step.size;
  command(gpu::kJoins, slot) = static_cast<double>(step.joins.size());
  for (int k = 0; k < std::ssize(step.joins); ++k) {
    const auto& [earlier, later, sum] = step.joins[k];
    name(gpu::kFirstJoin + k * gpu::kJoinWords,
         {earlier.first, earlier.last, earlier.sum, later.first, later.last, later.sum, sum});
  }
}

void LeapfrogRunner::read_result(BatchItem& item, int slot) {
  item.log_density = result(gpu::kLogDensity, slot);
  item.status = status_from(result(gpu::kRejected, slot), result(gpu::kStopped, slot));
  PhaseSpace::Outcome& outcome = item.space->outcome;
  outcome = {.kinetic_energy = 0.5 * result(gpu::kSquares, slot)};
  for (int k = 0; k < std::ssize(item.space->step.joins) * gpu::kProductsOfJoin; ++k) {
    if (!(result(gpu::kFirstProduct + k, slot) > 0)) outcome.turns |= 1U << k / gpu::kProductsOfJoin;
  }
}

void LeapfrogRunner::run_alone(gpu::Chore chore, int vector) {
  for (int slot = 0; slot < loaded_.slots(1); ++slot) {
    command(gpu::kActive, slot) = slot == 0 ? 1 : 0;
    command(gpu::kJoins, slot) = 0;
  }
  command(gpu::kVector, 0) = vector;
  alone_[chore]();
}

void LeapfrogRunner::Space::write(int vector, std::span<const double> values) {
  std::ranges::copy(values, runner_.staging());
  runner_.run_alone(gpu::kWriteVector, first_vector + vector);
}

void LeapfrogRunner::Space::read(int vector, std::span<double> values) {
  runner_.run_alone(gpu::kReadVector, first_vector + vector);
  std::copy_n(runner_.staging(), values.size(), values.begin());
}

double LeapfrogRunner::Space::draw_momentum(int vector, uint64_t key, double deviation) {
  const auto [low, high] = ir::split_key(key);
  runner_.command(gpu::kKeyLow, 0) = low;
  runner_.command(gpu::kKeyHigh, 0) = high;
  runner_.command(gpu::kDeviation, 0) = deviation;
  runner_.run_alone(gpu::kDrawVector, first_vector + vector);
  return 0.5 * runner_.result(gpu::kSquares, 0);
}

}  // namespace stanchion::device
