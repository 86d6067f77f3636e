// The value and the adjoint are separate routines. Other calls may come between them, as may other chains of a batch,
// so a workspace is found again by its arguments.
#include "ir/external.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <list>
#include <mutex>

#include "ir/runtime.hpp"

namespace stanchion::ir {
namespace {

// Beyond this many workspaces, an adjoint repeats its evaluation rather than take more memory.
constexpr size_t kMostKept = 64;

std::span<double> reals_of(const Operand& operand) { return {operand.reals(), static_cast<size_t>(operand.size())}; }

class Pool {
 public:
  Pool(std::string name, std::shared_ptr<const External> external)
      : name_(std::move(name)), external_(std::move(external)) {}

  Status value(RoutineCall& call) {
    Lease lease = take(reals_of(call.operands[1]), false);
    std::ranges::copy(lease.front().result, call.operands[0].reals());
    return give_back(lease, false, call.environment);
  }

  Status adjoint(RoutineCall& call) {
    const std::span gradient = reals_of(call.operands[0]), seed = reals_of(call.operands[2]);
    const bool finite = std::ranges::all_of(seed, [](double x) { return std::isfinite(x); });
    std::ranges::fill(gradient, finite ? 0 : NAN);
    if (!finite) return Status::Ok;
    Lease lease = take(reals_of(call.operands[1]), true);
    const std::span wanted(call.operands[3].ints(), call.operands[3].size());
    attempt(lease.front(), [&](External::Workspace& workspace) { workspace.pull_back(seed, wanted, gradient); });
    return give_back(lease, true, call.environment);
  }

 private:
  struct Slot {
    std::unique_ptr<External::Workspace> workspace;
    std::vector<double> arguments, result;
    std::string failure;  // Kept for the run that explains a rejection, which computes no adjoints.
  };
  // One slot, which moves between lists without allocating. An exception discards it.
  using Lease = std::list<Slot>;

  void attempt(Slot& slot, const auto& step) const {
    try {
      if (slot.failure.empty()) step(*slot.workspace);
    } catch (const NoValue& error) {
      slot.failure = name_ + ": " + error.reason;
    }
  }

  Lease take(std::span<const double> arguments, bool expected) {
    Lease lease;
    std::unique_lock lock(mutex_);
    const auto match = std::ranges::find_if(idle_, [&](const Slot& slot) {
      return arguments.empty() || std::memcmp(slot.arguments.data(), arguments.data(), arguments.size_bytes()) == 0;
    });
    if (match != idle_.end()) {
      lease.splice(lease.end(), idle_, match);
      return lease;
    }
    // An adjoint whose workspace was taken from it shows that there are too few.
    if (!idle_.empty() && (!expected || idle_.size() >= kMostKept)) lease.splice(lease.end(), idle_, idle_.begin());
    lock.unlock();
    if (lease.empty()) lease.push_back({external_->workspace()});
    Slot& slot = lease.front();
    slot.arguments.assign(arguments.begin(), arguments.end());
    slot.result.resize(size_of(external_->result_shape));
    slot.failure.clear();
    attempt(slot, [&](External::Workspace& workspace) { workspace.evaluate(arguments, slot.result); });
    return lease;
  }

  Status give_back(Lease& lease, bool spent, Environment& environment) {
    const bool failed = !lease.front().failure.empty();
    if (failed) environment.message = lease.front().failure;
    const std::scoped_lock lock(mutex_);
    idle_.splice(spent && !failed ? idle_.begin() : idle_.end(), lease);
    return failed ? Status::Rejected : Status::Ok;
  }

  std::string name_;
  std::shared_ptr<const External> external_;
  std::mutex mutex_;
  std::list<Slot> idle_;  // The first is the least likely to be asked for again.
};

Routine routine_of(const std::shared_ptr<Pool>& pool, Status (Pool::*member)(RoutineCall&)) {
  return [pool, member](RoutineCall& call) { return (*pool.*member)(call); };
}

}  // namespace

int64_t size_of(const External::Shape& shape) { return std::ranges::fold_left(shape, int64_t{1}, std::multiplies()); }

void add_external(HostFunctions& host, const std::string& name, const std::shared_ptr<const External>& external) {
  const auto pool = std::make_shared<Pool>(name, external);
  host.externals[name] = external;
  host.routines[value_routine(name)] = routine_of(pool, &Pool::value);
  host.routines[adjoint_routine(name)] = routine_of(pool, &Pool::adjoint);
}

}  // namespace stanchion::ir
