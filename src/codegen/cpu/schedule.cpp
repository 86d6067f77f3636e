#include "codegen/cpu/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "codegen/cpu/abi.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {
namespace {

using ir::Op;

// Costs are in simple instructions.
constexpr double kLoopCost = 2;
constexpr double kVectorLoopCost = 4;
constexpr double kCarriedLatency = 10;   // A loop usually waits for a sum from its last iteration.
constexpr double kCallLatency = 1;       // In runs of the callee, whose long chains overlap only in part.
constexpr double kStreamCost = 6;        // For each jump to another column of a large matrix.
constexpr double kVectorEntryCost = 10;  // Mostly the wait for a vector load after scalar stores.
constexpr double kReductionCost = 8;
constexpr double kCallCost = 30;
constexpr double kHostCallCost = 200;
constexpr double kRecursive = 1e6;
constexpr int64_t kCachedReals = 1 << 15;

// Shares of the whole function's cost.
constexpr double kHot = 0.03;
constexpr double kWorthWidening = 0.04;

// Sizes are in nodes.
constexpr double kLaneSize = 5;  // Of each lane of a gather or scatter.
constexpr double kLargestHot = 2500;
constexpr double kAlwaysInlined = 12;
constexpr double kLargestInlined = 300;
constexpr double kLargestPeeled = 50;
constexpr double kWideningBudget = 1200;
constexpr double kUnrollBudget = 32;
constexpr double kHotUnrollBudget = 320;
constexpr int64_t kMostUnrolledTrips = 16;

class Scheduler {
 public:
  Scheduler(const ir::Function& function, const InstructionSet& instructions)
      : module_(*function.module), instructions_(instructions) {
    total_ = cost(*function.body, nullptr);
    decide(*function.body, 1, nullptr);
    split(*function.body);
  }

  Schedule schedule;

 private:
  struct Choice {
    double cost;
    int width;
  };
  struct Callee {
    double cost = kRecursive;
    double size = kRecursive;
  };

  double cost(const ir::Block& block, const VectorLoop* lanes) {
    double total = 0;
    for (const ir::Node* node : block.nodes) total += cost(node, lanes);
    return total;
  }

  double cost(const ir::Node* node, const VectorLoop* lanes) {
    const bool varying = lanes && lanes->variation.is_varying(node);
    const double copies = varying ? registers(lanes->width) : 1;
    const bool diverges = lanes && !node->blocks.empty() && lanes->variation.diverges(node);
    switch (node->op) {
      case Op::For: return lanes ? (diverges ? 1.5 : 1) * sequential_cost(node, lanes) : choose(node).cost;
      case Op::If: return 2 + (diverges ? 1 : 0.5) * (cost(*node->blocks[0], lanes) + cost(*node->blocks[1], lanes));
      case Op::Load:
      case Op::Store:
      case Op::Accumulate: return (lanes ? access_cost(node, *lanes) : 1) + (node->op == Op::Accumulate);
      case Op::Div:
      case Op::Rem:
      case Op::Sqrt: return copies * (varying ? 12 : 8);
      case Op::Call: return (copies + kCallLatency) * callee(node).cost;
      case Op::HostCall: return kHostCallCost * (varying ? lanes->width : 1);
      case Op::Random: return 40;
      case Op::Routine: {
        double work = node->text.empty() ? 100 : 1e4;
        for (const ir::Node* arg : node->args) work += arg->is_buffer() ? ir::static_size(arg).value_or(0) : 0;
        return work;
      }
      default: return node->is_buffer() || node->op == Op::Reverse || node->op == Op::Linearized ? 0 : copies;
    }
  }

  double sequential_cost(const ir::Node* loop, const VectorLoop* lanes) {
    const llvm::Extent extent = llvm::extent_of(loop->args[0]);
    const bool is_short = extent.least == extent.most && extent.most <= 4;  // Likely to be unrolled.
    const double body = cost(*loop->blocks[0], lanes);
    return expected_trips(loop) * (is_short ? body : std::max(kLoopCost + body, kCarriedLatency));
  }

  int registers(int width) const { return std::max(1, width / instructions_.width); }

  double access_cost(const ir::Node* access, const VectorLoop& lanes) const {
    const auto step = lanes.variation.memory_step(access);
    const bool per_lane = lanes.variation.is_varying(access->buffer());
    const int copies = registers(lanes.width);
    if (step == 0 && per_lane) return copies * (planned_size(access->buffer()) > kCachedReals / lanes.width ? 6 : 1);
    if (step == 0 && lanes.sum_of.contains(access)) return copies;
    if (step == 0 && (access->op == Op::Load || lanes.variation.is_local(access->buffer()))) return 1;
    if (step == 0 && access->op == Op::Accumulate) return copies + kReductionCost;
    if (lanes.variation.is_contiguous(access)) return copies + (lanes.is_streamed(access) ? kStreamCost : 0);
    if (access->op != Op::Load) return 3.0 * lanes.width;
    return goes_by_lane(access, lanes) ? 2.0 * lanes.width : 4 * copies;
  }

  bool goes_by_lane(const ir::Node* access, const VectorLoop& lanes) const {
    const Variation& variation = lanes.variation;
    if (variation.memory_step(access) == 0 || variation.is_contiguous(access)) return false;
    return access->op != Op::Load || variation.is_varying(access->buffer()) ||
           !is_small_table(access->buffer(), instructions_);
  }

  double cost(const VectorLoop& lanes) {
    const llvm::Extent extent = llvm::extent_of(lanes.loop->args[0]);
    const double exact = expected_trips(lanes.loop) / lanes.width;
    const double vectors = extent.least == extent.most ? std::ceil(exact) : exact + 0.5;
    double totals = 0;
    double held = 0;  // Registers.
    for (const PrivateSum& sum : lanes.sums) {
      totals += sum.size * (kReductionCost + registers(sum.width));
      if (sum.width == lanes.width && sum.size <= kLongestAtFullWidth) held += sum.size * registers(sum.width);
    }
    const double spills = 2 * std::max(0.0, held - 0.5 * instructions_.registers);
    return kVectorEntryCost + totals + vectors * (kVectorLoopCost + spills + cost(*lanes.loop->blocks[0], &lanes));
  }

  Choice choose(const ir::Node* loop) {
    if (const auto known = choices_.find(loop); known != choices_.end()) return known->second;
    Choice best{sequential_cost(loop, nullptr), 1};
    if (!in_callee_ && can_vectorize(loop)) {
      const int width =
          std::min<uint64_t>(instructions_.width, std::bit_ceil<uint64_t>(llvm::extent_of(loop->args[0]).most));
      if (const double total = cost(VectorLoop(loop, width, instructions_)); total < best.cost) best = {total, width};
    }
    return choices_[loop] = best;
  }

  // Also schedules the callee, once for all its calls.
  Callee callee(const ir::Node* call) {
    const ir::Function& function = module_.function(call->name);
    const auto [entry, added] = callees_.try_emplace(&function);
    Callee& result = entry->second;
    if (!added) return result;
    const bool was_in_callee = std::exchange(in_callee_, true);
    const double work = cost(*function.body, nullptr);
    result = {work, decide(*function.body, 1, nullptr)};
    in_callee_ = was_in_callee;
    return result;
  }

  // Returns the size of the block's code.
  double decide(const ir::Block& block, double runs, const VectorLoop* lanes) {
    double size = 0;
    for (const ir::Node* node : block.nodes) {
      if (node->op == Op::For) {
        size += !lanes && choose(node).width > 1 ? decide_vector_loop(node, runs) : decide_loop(node, runs, lanes);
      } else if (node->op == Op::If) {
        size += 1 + decide(*node->blocks[0], runs, lanes) + decide(*node->blocks[1], runs, lanes);
      } else if (node->op == Op::Call) {
        size += decide_call(node, runs);
      } else if (lanes && node->is_access() && goes_by_lane(node, *lanes)) {
        size += kLaneSize * instructions_.width;
      } else if (node->op != Op::Reverse && !node->is_buffer()) {
        ++size;
      }
    }
    return size;
  }

  double decide_call(const ir::Node* call, double runs) {
    const double size = callee(call).size;
    const bool frequent = in_callee_ || (runs >= 8 && runs * kCallCost >= 0.01 * total_);
    if (size > (frequent ? kLargestInlined : kAlwaysInlined)) return 1;
    schedule.inlined.insert(call);
    return size;
  }

  double decide_loop(const ir::Node* loop, double runs, const VectorLoop* lanes) {
    const size_t vector_loops = schedule.vector_loops.size();
    const double size = decide(*loop->blocks[0], runs * expected_trips(loop), lanes);
    const int64_t most = llvm::extent_of(loop->args[0]).most;
    if (loop->args.size() > 1 || most > kMostUnrolledTrips || schedule.vector_loops.size() > vector_loops)
      return size + 2;
    const bool hot = in_callee_ || runs * cost(loop, lanes) >= kHot * total_;
    if (most * size > (hot ? kHotUnrollBudget : kUnrollBudget)) return size + 2;
    schedule.unrolled.insert(loop);
    return most * size;
  }

  double decide_vector_loop(const ir::Node* loop, double runs) {
    const Choice choice = choose(loop);
    const double share = runs * choice.cost / total_;
    const double trips = expected_trips(loop);
    VectorLoop lanes(loop, choice.width, instructions_);
    const double size = decide(*loop->blocks[0], runs * std::ceil(trips / choice.width), &lanes);

    // Several registers at a time hide the latency of long chains, and share the scalar work.
    for (double best = choice.cost; lanes.width >= instructions_.width;) {
      const int wanted = 2 * registers(lanes.width);
      if (wanted > instructions_.registers / 4 || wanted * size > kWideningBudget) break;
      VectorLoop wider(loop, 2 * lanes.width, instructions_);
      const double total = cost(wider);
      if (share * (best - total) < kWorthWidening * choice.cost) break;
      best = total;
      lanes = std::move(wider);
    }
    lanes.hot = share >= kHot && runs * trips >= 64 && size <= kLargestHot;
    lanes.peeled = lanes.hot && size <= kLargestPeeled && trips >= 4.0 * lanes.width;
    schedule.vector_loops.emplace(loop, std::move(lanes));
    return size;
  }

  // Splits the outermost loops that allow it.
  void split(const ir::Block& block) {
    for (const ir::Node* node : block.nodes) {
      if (node->op != Op::For && node->op != Op::If) continue;
      const VectorLoop* lanes = schedule.vector_loop(node);
      if (node->op == Op::For) {
        if (auto plan = plan_split(node, lanes ? cost(*lanes) : choose(node).cost, schedule.vector_loops)) {
          schedule.split_loops.emplace(node, std::move(*plan));
          continue;
        }
      }
      if (lanes) continue;
      for (const ir::Block* inner : node->blocks) split(*inner);
    }
  }

  const ir::Module& module_;
  InstructionSet instructions_;
  double total_ = 0;
  bool in_callee_ = false;
  std::unordered_map<const ir::Node*, Choice> choices_;
  std::unordered_map<const ir::Function*, Callee> callees_;
};

}  // namespace

const VectorLoop* Schedule::vector_loop(const ir::Node* node) const {
  const auto found = vector_loops.find(node);
  return found == vector_loops.end() ? nullptr : &found->second;
}

const SplitLoop* Schedule::split_loop(const ir::Node* node) const {
  const auto found = split_loops.find(node);
  return found == split_loops.end() ? nullptr : &found->second;
}

Schedule make_schedule(const ir::Function& function, const InstructionSet& instructions) {
  return std::move(Scheduler(function, instructions).schedule);
}

}  // namespace stanchion::codegen::cpu
