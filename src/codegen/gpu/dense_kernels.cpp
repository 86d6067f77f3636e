#include "codegen/gpu/dense_kernels.hpp"

#include <cstdlib>

namespace stanchion::codegen::gpu {
namespace {

constexpr int kAnyGroups = std::numeric_limits<int32_t>::max();
constexpr int kDepth = 8;  // Of the slices of the factors in the group's memory.
constexpr int kPitch = kPanel + 2;
// A worker's share of a tile.
constexpr int kOwnRows = 4;
constexpr int kOwnColumns = kPanel / kOwnRows;

}  // namespace

// Here a chain's workers are adjacent threads, as each chain's elements lie together.
class BlockKernel::Writer : public KernelWriter {
 public:
  Writer(Context& context, int table)
      : KernelWriter(context, kAnyGroups), chain(div(thread, kWorkers)), own(rem(thread, kWorkers)) {
    const View extent = storage(table);
    // Other launches bring other tables.
    extent.memory->range = {0, std::numeric_limits<int32_t>::max(), false};
    int64_t k = 0;
    for (Node** field : {&row, &rows, &column, &columns, &inner, &inners})
      *field = load(extent, integer(k++), Type::Int);
  }

  Node* div(Node* a, int64_t divisor) { return b.op(Op::Div, {a, integer(divisor)}); }
  Node* rem(Node* a, int64_t divisor) { return b.op(Op::Rem, {a, integer(divisor)}); }
  Node* less(Node* a, Node* limit) { return b.op(Op::Lt, {a, limit}); }
  Node* both(Node* a, Node* c) { return b.op(Op::And, {a, c}); }
  Node* within(Node* index, Node* count) { return b.op(Op::Min, {index, b.add(count, -1)}); }

  View entry(const Strided& matrix, Node* i, Node* j) {
    return slice(storage(matrix.storage, chain),
                 b.add(b.add(times(i, matrix.down), times(j, matrix.across)), matrix.offset));
  }
  Node* get(const View& cell) { return load(cell, integer(0)); }
  void set(const View& cell, Node* value) { store(cell, integer(0), value); }
  View chain_memory(int64_t size) { return slice(group_memory(size * lanes), times(chain, size)); }

  // Row i of the lower triangle in the group's memory.
  View triangle_row(Node* i) { return slice(triangle_, div(b.mul(i, b.add(i, 1)), 2)); }

  void stage_triangle(const Strided& matrix) {
    triangle_ = chain_memory(kPanel * (kPanel + 1) / 2);
    for_own_row([&](Node* j) { store(triangle_row(own), j, get(entry(matrix, b.add(row, own), b.add(row, j)))); });
    barrier();
  }

  void for_own_row(const std::function<void(Node* j)>& body) {
    b.branch(less(own, rows), [&] { b.loop(b.add(own, 1), body); });
  }

  // first - the sum of u[k] v[k] over k < count.
  Node* remainder(Node* first, const View& u, const View& v, Node* count) {
    const View rest = thread_memory(Type::Real);
    set(rest, first);
    b.loop(count, [&](Node* k) {
      Node* left = b.op(Op::Neg, {load(u, k)});
      Node* right = load(v, k);
      set(rest, b.op(Op::Fma, {left, right, get(rest)}));
    });
    return get(rest);
  }

  // Copies kPanel rows from `first` and kDepth columns from `depth` of a factor's block, with zeros past the last
  // column. Rows past the last repeat it.
  void stage_slice(const View& target, const Strided& factor, Node* origin, Node* count, Node* first, Node* depth) {
    const bool by_rows = std::abs(factor.down) <= std::abs(factor.across);
    std::vector<std::pair<Node*, Node*>> fetched;
    for (int64_t turn = 0; turn < kDepth; ++turn) {
      Node* i = by_rows ? own : b.add(div(own, kDepth), turn * (kWorkers / kDepth));
      Node* k = by_rows ? integer(turn) : rem(own, kDepth);
      Node* factor_row = b.add(origin, within(b.add(first, i), count));
      Node* value = get(entry(factor, factor_row, b.add(inner, within(b.add(depth, k), inners))));
      value = b.select(less(b.add(depth, k), inners), value, b.real(0));
      fetched.emplace_back(b.add(times(k, kPitch), i), value);
    }
    for (const auto& [element, value] : fetched) store(target, element, value);
  }

  Node* const chain;
  Node* const own;
  Node* row = nullptr;
  Node* rows = nullptr;
  Node* column = nullptr;
  Node* columns = nullptr;
  Node* inner = nullptr;
  Node* inners = nullptr;

 private:
  View triangle_;
};

void BlockKernel::launch(const Extent& extent) {
  if (extent.rows <= 0 || extent.columns <= 0) return;
  Extent e = extent;
  if (transposes_) e = {extent.column, extent.columns, extent.row, extent.rows, extent.inner, extent.inners};
  Plan& plan = context_.plan;
  const int table = plan.add_table("extent", {e.row, e.rows, e.column, e.columns, e.inner, e.inners});
  if (written_) {
    plan.steps.emplace_back(*written_);
  } else {
    Writer writer(context_, table);
    write_(writer);
    writer.finish(purpose_);
    written_ = std::get<Kernel>(plan.steps.back());
  }
  auto& kernel = std::get<Kernel>(plan.steps.back());
  kernel.storages[0] = table;
  kernel.groups = static_cast<int>(ceil_div(e.rows, kPanel) * ceil_div(e.columns, kPanel));
  kernel.work = 2.0 * e.rows * e.columns * e.inners;
}

BlockKernel BlockKernel::product(Context& context, Strided c, Strided a, Strided b, Update update, bool lower) {
  // Neighbouring workers should write neighbouring elements.
  const bool transposes = !lower && std::abs(c.down) > std::abs(c.across);
  const Strided left = transposes ? b.transposed() : a;
  const Strided right = transposes ? a : b.transposed();
  if (transposes) c = c.transposed();
  const auto write = [=](Writer& w) {
    ir::Builder& ir = w.b;
    Node* tiles_down = w.div(ir.add(w.rows, kPanel - 1), kPanel);
    Node* top = w.times(ir.op(Op::Rem, {w.group, tiles_down}), kPanel);
    Node* first_column = w.times(ir.op(Op::Div, {w.group, tiles_down}), kPanel);
    Node* slices = w.div(ir.add(w.inners, kDepth - 1), kDepth);
    if (lower) {
      Node* needed = w.less(ir.add(w.column, first_column), ir.add(ir.add(w.row, top), kPanel));
      slices = ir.select(needed, slices, w.integer(0));
    }
    const View lefts = w.chain_memory(kDepth * kPitch);
    const View rights = w.chain_memory(kDepth * kPitch);
    const View sums = w.zeroed(kPanel);
    const auto for_own_entries = [&](const std::function<void(Node * i, Node * j, const View& sum)>& body) {
      ir.loops(std::array{w.integer(kOwnRows), w.integer(kOwnColumns)}, [&](std::span<Node* const> at) {
        Node* i = ir.add(w.rem(w.own, kOwnColumns), w.times(at[0], kOwnColumns));
        Node* j = ir.add(w.times(w.div(w.own, kOwnColumns), kOwnColumns), at[1]);
        body(i, j, w.slice(sums, ir.add(at[0], w.times(at[1], kOwnRows))));
      });
    };
    ir.loop(slices, [&](Node* slice) {
      w.stage_slice(lefts, left, w.row, w.rows, top, w.times(slice, kDepth));
      w.stage_slice(rights, right, w.column, w.columns, first_column, w.times(slice, kDepth));
      w.barrier();
      ir.loop(w.integer(kDepth), [&](Node* k) {
        for_own_entries([&](Node* i, Node* j, const View& sum) {
          Node* factor = w.load(w.slice(lefts, w.times(k, kPitch)), i);
          w.accumulate(sum, w.integer(0), ir.mul(factor, w.load(w.slice(rights, w.times(k, kPitch)), j)));
        });
      });
      w.barrier();
    });
    // All loads come before the stores, so that they wait for memory together.
    const auto for_results = [&](const std::function<void(const View& result, const View& sum)>& body) {
      for_own_entries([&](Node* i, Node* j, const View& sum) {
        i = ir.add(i, top);
        j = ir.add(j, first_column);
        Node* wanted = w.both(w.less(i, w.rows), w.less(j, w.columns));
        i = ir.add(i, w.row);
        j = ir.add(j, w.column);
        ir.branch(lower ? w.both(wanted, ir.op(Op::Le, {j, i})) : wanted, [&] { body(w.entry(c, i, j), sum); });
      });
    };
    if (update != Update::Set) {
      for_results([&](const View& result, const View& sum) {
        Node* old = w.get(result);
        w.set(sum, ir.op(update == Update::Add ? Op::Add : Op::Sub, {old, w.get(sum)}));
      });
    }
    for_results([&](const View& result, const View& sum) { w.set(result, w.get(sum)); });
  };
  return {context, "a product in tiles", write, transposes};
}

BlockKernel BlockKernel::factor(Context& context, Strided a, Place info) {
  const auto write = [=](Writer& w) {
    ir::Builder& ir = w.b;
    w.stage_triangle(a);
    const View code = w.slice(w.storage(info.storage, w.chain), w.integer(info.offset));
    Node* zero = w.integer(0);
    ir.branch(ir.op(Op::Eq, {ir.add(w.row, w.own), zero}), [&] { w.store(code, zero, zero); });
    const View result = w.thread_memory(Type::Real);
    w.set(result, ir.real(0));
    ir.loop(w.rows, [&](Node* j) {
      Node* takes_part = w.both(ir.op(Op::Le, {j, w.own}), w.less(w.own, w.rows));
      const View pivot_row = w.triangle_row(j);
      const View own_row = w.triangle_row(w.own);
      ir.branch(takes_part, [&] {
        Node* pivot = w.remainder(w.load(pivot_row, j), pivot_row, pivot_row, j);
        Node* rest = w.remainder(w.load(own_row, j), own_row, pivot_row, j);
        Node* root = ir.op(Op::Sqrt, {pivot});
        Node* diagonal = ir.op(Op::Eq, {j, w.own});
        w.set(result, ir.select(diagonal, root, ir.op(Op::Div, {rest, root})));
        ir.branch(w.both(diagonal, ir.op(Op::Not, {w.less(ir.real(0), pivot)})), [&] {
          Node* before = w.load(code, zero, Type::Int);
          w.store(code, zero, ir.select(ir.op(Op::Eq, {before, zero}), ir.add(ir.add(w.row, j), 1), before));
        });
      });
      w.barrier();
      ir.branch(takes_part, [&] { w.store(own_row, j, w.get(result)); });
      w.barrier();
    });
    w.for_own_row([&](Node* j) {
      Node* value = w.load(w.triangle_row(w.own), j);
      w.set(w.entry(a, ir.add(w.row, w.own), ir.add(w.row, j)), value);
    });
  };
  return {context, "a block of a Cholesky factor", write};
}

BlockKernel BlockKernel::substitute(Context& context, Strided x, Strided triangle) {
  const auto write = [=](Writer& w) {
    ir::Builder& ir = w.b;
    w.stage_triangle(triangle);
    Node* j = ir.add(w.times(w.group, kPanel), w.own);
    ir.branch(w.less(j, w.columns), [&] {
      const View values = w.thread_memory(Type::Real, kPanel);
      const auto unknown = [&](Node* i) { return w.entry(x, ir.add(w.row, i), ir.add(w.column, j)); };
      ir.loop(w.integer(kPanel), [&](Node* i) { w.store(values, i, w.get(unknown(w.within(i, w.rows)))); });
      ir.loop(w.rows, [&](Node* i) {
        const View weights = w.triangle_row(i);
        Node* rest = w.remainder(w.load(values, i), weights, values, i);
        Node* value = ir.op(Op::Div, {rest, w.load(weights, i)});
        w.store(values, i, value);
        w.set(unknown(i), value);
      });
    });
  };
  return {context, "substitution in a block", write};
}

}  // namespace stanchion::codegen::gpu
