#include "codegen/gpu/memory.hpp"

#include <algorithm>
#include <numeric>

namespace stanchion::codegen::gpu {
namespace {

constexpr size_t kLeastBytes = 8;

// The first and last step that use a storage on the device.
struct Lifetime {
  size_t first = std::numeric_limits<size_t>::max();
  size_t last = 0;

  bool is_empty() const { return first > last; }
  bool overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

std::vector<int> storages_of(const Step& step) {
  if (const auto* kernel = std::get_if<Kernel>(&step)) return kernel->storages;
  if (const auto* transfer = std::get_if<Transfer>(&step)) return {transfer->storage};
  std::vector<int> storages;
  if (const auto* dense = std::get_if<Dense>(&step)) {
    for (const Matrix& operand : dense->operands) storages.push_back(operand.storage);
  }
  return storages;
}

std::vector<Lifetime> find_lifetimes(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.storages.size());
  for (size_t k = 0; k < plan.steps.size(); ++k) {
    for (const int storage : storages_of(plan.steps[k]))
      lifetimes[storage] = {std::min(lifetimes[storage].first, k), k};
  }
  for (const std::vector<Step>& chore : plan.trajectories.chores) {
    for (const Step& step : chore) {
      for (const int storage : storages_of(step)) lifetimes[storage] = {0, plan.steps.size()};
    }
  }
  return lifetimes;
}

}  // namespace

Allocations::Allocations(const Plan& plan) : of_storage(plan.storages.size()) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(plan);
  const auto size_of = [&](size_t k) {
    const bool needed = plan.storages[k].contents || !lifetimes[k].is_empty();
    return std::max(needed ? plan.storages[k].bytes(plan.chains) : 0, kLeastBytes);
  };
  std::vector<size_t> order(plan.storages.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), size_of);

  struct Shared {
    size_t allocation = 0;
    std::vector<Lifetime> tenants;
  };
  std::vector<Shared> shared;
  for (const size_t k : order) {
    // Contents outlast the steps, and a kernel may write the output's status before its gradient.
    const bool lasts = plan.storages[k].contents || plan.whole(static_cast<int>(k)) <= kOutput;
    const auto has_room = [&](const Shared& candidate) {
      return std::ranges::none_of(candidate.tenants,
                                  [&](const Lifetime& other) { return other.overlaps(lifetimes[k]); });
    };
    const auto found = lasts ? shared.end() : std::ranges::find_if(shared, has_room);
    if (found != shared.end()) {
      of_storage[k] = found->allocation;
      found->tenants.push_back(lifetimes[k]);
      continue;
    }
    of_storage[k] = bytes.size();
    if (!lasts) shared.push_back({bytes.size(), {lifetimes[k]}});
    bytes.push_back(size_of(k));
  }
}

size_t Allocations::total() const { return std::reduce(bytes.begin(), bytes.end()); }

size_t Allocations::largest() const { return std::ranges::max(bytes); }

}  // namespace stanchion::codegen::gpu
