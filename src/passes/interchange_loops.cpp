#include <algorithm>

#include "ir/interchange.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// A shorter matrix stays in the cache between its loops, and a wider one has too many columns to stream at once.
constexpr int64_t kLeastRows = 4096;
constexpr int64_t kMostColumns = 32;

// The loop over rows, if this one fills a tall temporary matrix column by column.
Node* rows_within(Node* statement) {
  Node* rows = ir::interchangeable_map(statement, kLeastRows);
  if (!rows || statement->args[0]->number > kMostColumns) return nullptr;
  const auto is_filled = [](const ir::BufferUse& use) { return use.buffer->op == Op::Alloc && use.stored; };
  // The outer values will be computed for every row.
  const auto is_dear = [](const Node* node) { return node->op == Op::Call || node->op == Op::HostCall; };
  const bool gains = std::ranges::any_of(ir::effects_of(statement).buffers, is_filled) &&
                     std::ranges::none_of(statement->blocks[0]->nodes, is_dear);
  return gains ? rows : nullptr;
}

class Interchanger : public Rewriter {
 public:
  using Rewriter::clone;
  using Rewriter::Rewriter;

  void clone(Node* node) override {
    Node* rows = node->parent == source.body ? rows_within(node) : nullptr;
    if (!rows) return Rewriter::clone(node);
    map_over(rows, [&] {
      map_over(node, [&] {
        for (Node* value : node->blocks[0]->nodes) value == rows ? clone(*rows->blocks[0]) : clone(value);
      });
    });
  }

 private:
  void map_over(Node* map, const std::function<void()>& body) {
    const auto iteration = [&](Node* index) {
      bind(map, index);
      body();
    };
    b.span = map->span;
    b.loop((*this)(map->args[0]), iteration, nullptr, true);
  }
};

}  // namespace

bool interchange_loops(ir::Function& function, ir::Hoisting hoisting) {
  if (std::ranges::none_of(function.body->nodes, rows_within)) return false;
  Interchanger(function, hoisting).run();
  return true;
}

}  // namespace stanchion::passes
