#include "codegen/gpu/slices.hpp"

#include <algorithm>
#include <map>

#include "codegen/gpu/kernel_rewriter.hpp"

namespace stanchion::codegen::gpu {
namespace {

// Takes the number of its first group from one more argument.
std::shared_ptr<ir::Function> with_first_group(const Kernel& kernel) {
  const auto replace = [&](Node* node, ir::Builder& b, ir::Cloner& copy) {
    if (node->op != Op::GroupId || node->number != kernel.group_axis) return false;
    Node* table = b.make(Op::Argument, Type::Int, {b.integer(1)}, {.number = std::ssize(kernel.storages)});
    Node* first = b.load(table, std::array{b.integer(0)});
    Node* group = b.add(first, b.make(Op::GroupId, Type::Int, {}, *node));
    group->range = node->range;
    copy.bind(node, group);
    return true;
  };
  return rewrite_kernel(*kernel.function, "sliced_" + kernel.function->name, replace);
}

}  // namespace

void slice_kernels(Plan& plan, double most_work) {
  plan.work_between_waits = most_work;
  std::map<std::shared_ptr<ir::Function>, std::shared_ptr<ir::Function>> rewritten;
  std::vector<Step> steps;
  for (Step& step : plan.steps) {
    const auto* kernel = std::get_if<Kernel>(&step);
    if (!kernel || kernel->groups == 1 || kernel->work * plan.chains <= most_work) {
      steps.push_back(std::move(step));
      continue;
    }
    std::shared_ptr<ir::Function>& function = rewritten[kernel->function];
    if (!function) function = with_first_group(*kernel);
    const double group_work = kernel->work / kernel->groups;
    const int groups = std::max(static_cast<int>(most_work / (group_work * plan.chains)), 1);
    for (int first = 0; first < kernel->groups; first += groups) {
      Kernel slice = *kernel;
      slice.function = function;
      slice.storages.push_back(plan.add_table("first group", {first}));
      slice.groups = std::min(groups, kernel->groups - first);
      slice.work = group_work * slice.groups;
      slice.purpose += ", in slices";
      steps.emplace_back(std::move(slice));
    }
  }
  plan.steps = std::move(steps);
}

}  // namespace stanchion::codegen::gpu
