#include "codegen/gpu/flatten.hpp"

#include <algorithm>

#include "codegen/gpu/cholesky_adjoint.hpp"
#include "codegen/gpu/integer_sums.hpp"
#include "codegen/gpu/partition.hpp"
#include "ir/analysis.hpp"
#include "ir/builder.hpp"
#include "ir/interchange.hpp"

namespace stanchion::codegen::gpu {
namespace {

constexpr int64_t kLargeMap = 2048;
constexpr int64_t kMostUnrolled = 16;
constexpr double kLargeProduct = 30000;

bool has_large_map(Node* construct) {
  bool found = false;
  ir::walk(construct, [&](const Node* node) {
    found =
        found || (node != construct && node->op == Op::For && node->parallel && bound_of(node->args[0]) >= kLargeMap);
  });
  return found;
}

bool has_unplanned_buffer(const Node* branch) {
  return std::ranges::any_of(branch->blocks, [](const ir::Block* block) {
    return std::ranges::any_of(block->nodes,
                               [](const Node* node) { return node->is_buffer() && !ir::static_size(node); });
  });
}

bool fills_tiles(const Node* product) {
  const int64_t rows = matrix_length(product, 0);
  const int64_t columns = matrix_length(product, 1);
  return std::min(rows, columns) >= kWorkers && rows * columns > kLargeMap;
}

// The routine "gemm" as maps, with a long dimension outermost.
void write_product(ir::Builder& b, std::span<Node* const> operands) {
  Node* product = operands[0];
  const auto indices = [](const Node* matrix, Node* i, Node* j) {
    std::vector<Node*> both{i, j};
    both.resize(matrix->rank());
    return both;
  };
  const auto is_transposed = [&](int factor) { return is_set(operands[factor + 2]); };
  const auto entry = [&](int factor, Node* i, Node* j) {
    if (is_transposed(factor)) std::swap(i, j);
    return b.load(operands[factor], indices(operands[factor], i, j));
  };
  const auto term = [&](Node* i, Node* j, Node* k) {
    Node* left = entry(1, i, k);
    return b.mul(left, entry(2, k, j));
  };
  const auto map = [&](int64_t count, const std::function<void(Node*)>& body) {
    b.loop(b.integer(count), body, nullptr, true);
  };
  const int64_t rows = matrix_length(product, 0);
  const int64_t columns = matrix_length(product, 1);
  const int64_t inner = matrix_length(operands[1], is_transposed(1) ? 0 : 1);
  const auto for_each_entry = [&](const std::function<void(Node*, Node*)>& body) {
    if (columns < kWorkers) return map(rows, [&](Node* i) { map(columns, [&](Node* j) { body(i, j); }); });
    map(columns, [&](Node* j) { map(rows, [&](Node* i) { body(i, j); }); });
  };

  if (inner > rows * columns && rows * columns <= kLargeMap) {
    for_each_entry([&](Node* i, Node* j) { b.store(product, indices(product, i, j), b.real(0)); });
    map(inner, [&](Node* k) {
      for_each_entry([&](Node* i, Node* j) { b.accumulate(product, indices(product, i, j), term(i, j, k)); });
    });
    return;
  }
  for_each_entry([&](Node* i, Node* j) {
    Node* sum = b.alloc(Type::Real);
    b.store(sum, {}, b.real(0));
    map(inner, [&](Node* k) { b.accumulate(sum, {}, term(i, j, k)); });
    b.store(product, indices(product, i, j), b.load(sum));
  });
}

class Flattener : public ir::Cloner {
 public:
  Flattener(ir::Builder& builder, bool has_dense) : Cloner(builder), has_dense_(has_dense) {}

  // Puts the block's statements into the top block, to run if the condition holds.
  void lift(const ir::Block& block, Node* condition, int64_t copies) {
    for (Node* node : block.nodes) lift(node, condition, copies);
  }

 private:
  void lift(Node* node, Node* condition, int64_t copies) {
    ir::Builder& b = builder_;
    const auto guarded = [&](const std::function<void()>& body) { b.branch(condition, body); };
    const auto map_over = [&](Node* map, const std::function<void()>& body) {
      b.span = map->span;
      const auto iteration = [&](Node* index) {
        bind(map, index);
        body();
      };
      b.loop((*this)(map->args[0]), iteration, nullptr, true);
    };
    if (Node* inner = ir::interchangeable_map(node, kLargeMap)) {
      const auto element = [&] {
        for (Node* value : node->blocks[0]->nodes) value == inner ? clone(*inner->blocks[0]) : clone(value);
      };
      map_over(inner, [&] { guarded([&] { map_over(node, element); }); });
    } else if (is_fixed_loop(node) && node->args[0]->number * copies <= kMostUnrolled && has_large_map(node)) {
      for (int64_t k = 0; k < node->args[0]->number; ++k) {
        bind(node, b.integer(k));
        lift(*node->blocks[0], condition, copies * node->args[0]->number);
      }
    } else if (node->op == Op::If && has_large_map(node) && !has_unplanned_buffer(node)) {
      Node* own = (*this)(node->args[0]);
      lift(*node->blocks[0], b.op(Op::And, {condition, own}), copies);
      lift(*node->blocks[1], b.op(Op::And, {condition, b.op(Op::Not, {own})}), copies);
    } else if (!has_dense_ && ir::constant_int(condition) == 1 && dense_kind(node) == Dense::Kind::Gemm &&
               ir::estimate_work(*b.function().module, node) > kLargeProduct && !fills_tiles(node->args[0])) {
      b.span = node->span;
      write_product(b, (*this)(node->args));
    } else if (ir::constant_int(condition) == 1 && is_cholesky_adjoint(node) &&
               ir::estimate_work(*b.function().module, node) > kLargeProduct) {
      b.span = node->span;
      write_cholesky_adjoint(b, (*this)(node->args[0]), (*this)(node->args[1]));
    } else if (ir::constant_int(condition) == 1 || node->is_pure() || node->is_buffer()) {
      clone(node);
    } else if (is_fixed_loop(node) && node->parallel) {
      map_over(node, [&] { guarded([&] { clone(*node->blocks[0]); }); });
    } else if (node->type == Type::Void || node->op == Op::For) {
      guarded([&] { clone(node); });
    } else {
      Node* cell = b.alloc(node->type);
      b.store(cell, {}, node->type == Type::Int ? b.integer(0) : b.real(0));
      guarded([&] {
        clone(node);
        b.store(cell, {}, (*this)(node));
      });
      bind(node, b.load(cell));
    }
  }

  bool has_dense_;
};

}  // namespace

ir::Function flatten(const ir::Function& function, const Target& target) {
  ir::Function result(*function.module, function.name);
  ir::Builder builder(result, ir::Hoisting::None);
  Flattener(builder, target.dense && !target.mixed).lift(*function.body, builder.boolean(true), 1);
  return target.mixed ? std::move(result) : with_real_sums(std::move(result));
}

}  // namespace stanchion::codegen::gpu
