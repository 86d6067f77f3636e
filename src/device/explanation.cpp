#include "device/explanation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <set>

#include "base/error.hpp"
#include "codegen/cpu/abi.hpp"
#include "codegen/cpu/memory_plan.hpp"
#include "codegen/gpu/memory.hpp"
#include "codegen/gpu/plan.hpp"
#include "codegen/gpu/shapes.hpp"
#include "device/cpu_program.hpp"
#include "ir/analysis.hpp"
#include "ir/builder.hpp"

namespace stanchion::device {
namespace {

namespace cpu = codegen::cpu;
namespace gpu = codegen::gpu;
using ir::Node;
using ir::Op;
using Step = Explanation::Step;

void add_source(Step& step, const Node* node) {
  // A shared index or a buffer has the span of whichever line needed it first.
  const bool acts = node->op == Op::Routine || node->op == Op::Print || node->op == Op::Check ||
                    (node->type == ir::Type::Real && node->is_pure()) || node->op == Op::Store ||
                    node->op == Op::Accumulate;
  if (!acts || !node->span.file) return;
  constexpr int64_t kUsualTurns = 10;  // Of a loop without a bound.
  double repeats = 1;
  for (const Node* outer = node->parent->owner; outer; outer = outer->parent->owner) {
    if (outer->op != Op::For) continue;
    const int64_t turns = gpu::bound_of(outer->args[0]).value_or(ir::kUnbounded);
    repeats *= static_cast<double>(turns < ir::kUnbounded ? turns : kUsualTurns);
  }
  step.sources.push_back({node->span, repeats});
}

std::string count_of(const Node* loop, std::string_view unit) {
  const auto most = gpu::bound_of(loop->args[0]);
  if (!most || *most >= ir::kUnbounded) return fmt::format("an unknown number of {}", unit);
  return fmt::format("{}{} {}", loop->args[0]->op == Op::Const ? "" : "up to ", *most, unit);
}

std::string why_sequential(Node* loop) {
  if (loop->args.size() > 1) return "it may end early";
  const ir::Effects effects = ir::effects_of(loop);
  if (effects.ordered) return "it prints or draws random numbers";
  for (const ir::BufferUse& use : effects.buffers) {
    const bool only_summed = !use.stored && !use.read;
    if (!use.written() || only_summed || ir::owned_dimension(use, loop)) continue;
    return fmt::format("its turns share {}", use.buffer->name.empty() ? "a temporary" : "'" + use.buffer->name + "'");
  }
  return "its turns are not known to be independent";
}

std::string describe_loop(Node* loop, const cpu::Schedule& schedule) {
  if (!loop->parallel)
    return fmt::format("sequential loop of {}, as {}", count_of(loop, "turns"), why_sequential(loop));
  const std::string rows = count_of(loop, "rows") + (schedule.split_loop(loop) ? ", shared among threads" : "");
  if (const cpu::VectorLoop* lanes = schedule.vector_loop(loop)) {
    return fmt::format("vectorised map over {}, {} at a time", rows, lanes->width);
  }
  bool inner = false;
  ir::walk(loop, [&](const Node* node) { inner = inner || schedule.vector_loop(node); });
  return fmt::format("map over {}, one at a time, as {}", rows,
                     !cpu::is_self_contained(loop) ? "it needs a routine or memory of unknown size"
                     : inner                       ? "a loop inside it is vectorised"
                                                   : "vectors would not pay");
}

std::string describe_statement(Node* node, const cpu::Schedule& schedule) {
  if (node->op == Op::For) return describe_loop(node, schedule);
  return node->op == Op::Routine ? "routine " + node->name : "branch";
}

void add_inner_loops(Step& step, const Node* construct, const cpu::Schedule& schedule) {
  if (schedule.vector_loop(construct)) return;
  for (const ir::Block* block : construct->blocks) {
    for (Node* node : block->nodes) {
      if (node->op == Op::Routine || (node->op == Op::For && !schedule.unrolled.contains(node))) {
        step.inner_loops.emplace_back(node->span, describe_statement(node, schedule));
      }
      add_inner_loops(step, node, schedule);
    }
  }
}

// Runs a copy of the function with a print wherever the step changes, and reads the clock at each.
// `step_of` has an entry for each statement of the top block.
void time_on_cpu(const ir::Function& gradient, std::span<const size_t> step_of, std::span<const double> point,
                 std::span<Step> steps) {
  using Clock = std::chrono::steady_clock;
  const std::string mark(1, '\0');
  ir::Function probed(*gradient.module, gradient.name);
  ir::Builder builder(probed, ir::Hoisting::None);
  ir::Cloner cloner(builder);
  const auto probe = [&] { builder.make(Op::Print, ir::Type::Void, {}, {.text = {mark}}); };
  std::vector<size_t> stretches;
  probe();  // The first interval is empty, and gives the cost of a probe.
  for (size_t k = 0; k < step_of.size(); ++k) {
    if (k == 0 || step_of[k] != step_of[k - 1]) {
      stretches.push_back(step_of[k]);
      probe();
    }
    cloner.clone(gradient.body->nodes[k]);
  }
  probe();

  const auto executable = compile_for_cpu(probed);
  const auto instance = executable->instantiate();
  std::vector<double> input(point.size() + ir::kPadding), output(input.size()), density(ir::kPadding);
  std::ranges::copy(point, input.begin());
  std::vector<Clock::time_point> times;
  ir::Environment environment{.print = [&](std::string_view line) {
    if (line == mark) times.push_back(Clock::now());
  }};
  std::vector<double> least(stretches.size() + 1, std::numeric_limits<double>::infinity());
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(200);
  for (int run = 0; run < 3 || (run < 200 && Clock::now() < end); ++run) {
    times.clear();
    if (instance->run(std::array<void*, 3>{input.data(), output.data(), density.data()}, environment) !=
        ir::Status::Ok) {
      throw Error("the program fails at the point where it was to be timed");
    }
    for (size_t k = 0; k < least.size(); ++k) {
      least[k] = std::min(least[k], std::chrono::duration<double>(times.at(k + 1) - times[k]).count());
    }
  }
  for (size_t k = 0; k < stretches.size(); ++k) {
    std::optional<double>& seconds = steps[stretches[k]].seconds;
    seconds = seconds.value_or(0) + std::max(least[k + 1] - least[0], 0.0);
  }
}

}  // namespace

std::string why_on_host(const ir::Module& module, std::span<Node* const> statements) {
  std::set<std::string> needs;
  Node* longest = nullptr;
  const auto note = [&](Node* node) {
    if (node->op == Op::Routine || node->op == Op::HostCall) needs.insert(node->name);
    if (node->op == Op::Print) needs.insert("print");
    if (cpu::is_growing(node)) needs.insert("memory of unknown size");
    if (node->op != Op::For || node->parallel) return;
    if (!longest || ir::estimate_work(module, node) > ir::estimate_work(module, longest)) {
      longest = node;
    }
  };
  for (Node* statement : statements) ir::walk(statement, note);
  if (!needs.empty()) return fmt::format("it needs {}", fmt::join(needs, ", "));
  if (longest) return fmt::format("it has a sequential loop of {}", count_of(longest, "turns"));
  return "it needs a function, memory or time that the device lacks";
}

Explanation explain_on_cpu(const ir::Function& gradient, size_t point_size, const double* point) {
  const cpu::Schedule schedule = cpu::make_schedule(gradient, cpu::host_instruction_set());
  Explanation result{.working_bytes = static_cast<uint64_t>(cpu::plan_memory(gradient, schedule).arena_bytes)};
  std::vector<size_t> step_of;
  result.steps.push_back({"scalar code"});
  for (Node* statement : gradient.body->nodes) {
    bool own_step = false;
    ir::walk(statement,
             [&](const Node* node) { own_step = own_step || node->op == Op::For || node->op == Op::Routine; });
    if (own_step)
      add_inner_loops(result.steps.emplace_back(Step{describe_statement(statement, schedule)}), statement, schedule);
    Step& step = result.steps[step_of.emplace_back(own_step ? result.steps.size() - 1 : 0)];
    ir::walk(statement, [&](const Node* node) {
      add_source(step, node);
      const bool constant = node->op == Op::Data;
      if (!constant && (node->op != Op::Alloc || node->rank() == 0)) return;
      const int64_t size = (constant ? ir::static_size(node) : cpu::planned_size(node)).value_or(0);
      result.buffers.push_back({constant ? gradient.module->data[node->number]->name : node->name,
                                static_cast<uint64_t>(size) * (node->type == ir::Type::Int ? 4 : 8), constant});
    });
  }
  if (point) time_on_cpu(gradient, step_of, {point, point_size}, result.steps);
  return result;
}

Explanation explain_plan(const gpu::Plan& plan, std::span<const double> seconds) {
  Explanation result{.chains = plan.chains};
  std::map<const ir::Function*, size_t> launched;
  for (size_t k = 0; k < plan.steps.size(); ++k) {
    const gpu::Step& planned = plan.steps[k];
    // The launches of one kernel, as for the blocks of a factorisation, count as one step.
    if (const auto* kernel = std::get_if<gpu::Kernel>(&planned)) {
      const auto [entry, is_first] = launched.try_emplace(kernel->function.get(), result.steps.size());
      if (!is_first) {
        std::optional<double>& total = result.steps[entry->second].seconds;
        if (total) *total += seconds[k];
        continue;
      }
    }
    Step& step = result.steps.emplace_back(Step{plan.describe(planned)});
    const auto note = [&](const Node* node) { add_source(step, node); };
    if (const auto* kernel = std::get_if<gpu::Kernel>(&planned)) {
      step.what = fmt::format("device, kernel for {}", kernel->purpose);
      ir::walk(*kernel->function->body, note);
    } else if (const auto* dense = std::get_if<gpu::Dense>(&planned)) {
      step.what = "device, library routine " + step.what;
      if (dense->span.file) step.sources.push_back({dense->span});
    } else if (const auto* segment = std::get_if<gpu::HostSegment>(&planned)) {
      step.what = "host, in a segment that stays there as " +
                  why_on_host(*segment->function->module, segment->function->body->nodes);
      ir::walk(*segment->function->body, note);
    }
    if (!seconds.empty()) step.seconds = seconds[k];
  }
  result.working_bytes = gpu::Allocations(plan).total();
  for (const gpu::Storage& storage : plan.storages) {
    result.buffers.push_back({storage.name, storage.bytes(plan.chains), storage.contents != nullptr});
    if (storage.contents) result.working_bytes -= storage.bytes(plan.chains);
  }
  return result;
}

}  // namespace stanchion::device
