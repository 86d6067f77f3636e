#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

constexpr double kLongLoop = 16;
constexpr double kLongestLoop = 1e7;
constexpr double kClearMajority = 4;
constexpr int64_t kMaxCopiedData = 1 << 22;

// For each dimension, how many accesses run along it in a long map. Where maps run along several dimensions of the
// data, the longest counts most: vectors across the few rows of a wide matrix would jump through memory.
std::vector<double> votes_for(const std::vector<Node*>& accesses) {
  std::vector<double> votes(accesses[0]->indices().size());
  for (const Node* access : accesses) {
    double times = 1;
    for (const Node* owner = access->parent->owner; owner; owner = owner->parent->owner) {
      if (owner->op == Op::For) times *= std::clamp(owner->args[0]->range.high, 1.0, kLongestLoop);
    }
    for (size_t d = 0; d < votes.size(); ++d) {
      const Node* base = ir::as_shifted(access->indices()[d]).base;
      if (!base || !base->parallel || base->args[0]->range.high < kLongLoop) continue;
      votes[d] += times * (access->buffer()->op == Op::Data ? std::min(base->args[0]->range.high, kLongestLoop) : 1);
    }
  }
  return votes;
}

ir::DataArray with_swapped_dims(const ir::DataArray& array, size_t other) {
  ir::DataArray swapped{array.name, array.type, array.dims};
  std::swap(swapped.dims[0], swapped.dims[other]);
  int64_t stride = 1;
  for (size_t d = 0; d < other; ++d) stride *= array.dims[d];
  const int64_t between = stride / array.dims[0];
  for (int64_t k = 0; k < array.size(); ++k) {
    const int64_t rest = k / swapped.dims[0];
    const int64_t slowest = rest / between / array.dims[0];
    const int64_t from = rest / between % array.dims[0] + rest % between * array.dims[0] +
                         (k % swapped.dims[0] + slowest * swapped.dims[0]) * stride;
    array.type == ir::Type::Int ? swapped.ints.push_back(array.ints[from]) : swapped.reals.push_back(array.reals[from]);
  }
  return swapped;
}

}  // namespace

void choose_layouts(ir::Function& function) {
  std::vector<std::vector<Node*>> uses(function.node_count());
  ir::walk(*function.body, [&](Node* node) {
    for (const Node* arg : node->args) {
      if (arg->is_buffer()) uses[arg->id].push_back(node);
    }
  });
  ir::walk(*function.body, [&](Node* buffer) {
    const std::vector<Node*>& accesses = uses[buffer->id];
    const bool is_data =
        buffer->op == Op::Data && ir::static_size(buffer) <= kMaxCopiedData && ir::static_size(buffer) > 0;
    if ((buffer->op != Op::Alloc && !is_data) || buffer->rank() < 2 || accesses.empty()) return;
    if (!std::ranges::all_of(accesses, &Node::is_access)) return;
    const std::vector<double> votes = votes_for(accesses);
    const size_t best = std::ranges::max_element(votes) - votes.begin();
    if (votes[best] <= kClearMajority * votes[0]) return;
    if (is_data)
      buffer->number = function.module->add_data(with_swapped_dims(*function.module->data[buffer->number], best));
    std::swap(buffer->args[0], buffer->args[best]);
    for (Node* access : accesses) std::swap(access->args[1], access->args[1 + best]);
  });
}

}  // namespace stanchion::passes
