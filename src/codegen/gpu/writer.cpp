#include "codegen/gpu/writer.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace stanchion::codegen::gpu {
namespace {

constexpr int kLongestSecondAxis = 65535;

}  // namespace

KernelWriter::KernelWriter(Context& context, int groups)
    : context(context),
      kernel_{.function = std::make_shared<ir::Function>(context.module,
                                                         "kernel_" + std::to_string(context.plan.kernels().size())),
              .groups = groups,
              // Groups start in the order of axis 0. So all chains read the same rows at the same time, from the cache.
              .group_axis = context.plan.chains > context.plan.lanes && groups <= kLongestSecondAxis ? 1 : 0},
      b(*kernel_.function, ir::Hoisting::None),
      groups(groups),
      lanes(context.plan.lanes),
      thread(identifier(Op::ThreadId, 0, context.plan.group_size())),
      worker(b.op(Op::Div, {thread, integer(lanes)})),
      lane(b.op(Op::Rem, {thread, integer(lanes)})),
      group(identifier(Op::GroupId, kernel_.group_axis, groups)),
      lane_set(identifier(Op::GroupId, 1 - kernel_.group_axis, context.plan.chains / lanes)) {}

void KernelWriter::finish(std::string purpose, double work) {
  kernel_.work = work;
  kernel_.purpose = std::move(purpose);
  if (!kernel_.storages.empty()) context.plan.steps.emplace_back(std::move(kernel_));
}

Node* KernelWriter::identifier(Op op, int axis, int64_t count) {
  if (count == 1) return integer(0);
  Node* node = b.make(op, Type::Int, {}, {.number = axis});
  node->range = {0, static_cast<double>(count - 1), false};
  return node;
}

View KernelWriter::storage(int number, Node* for_lane) {
  const Storage& storage = context.plan.storages[number];
  Node*& argument = arguments_[number];
  if (!argument) {
    const auto elements = static_cast<int64_t>(storage.bytes(context.plan.chains) / storage.element_bytes());
    argument = b.make(Op::Argument, storage.type, {integer(std::max<int64_t>(elements, 1))},
                      {.number = std::ssize(kernel_.storages)});
    if (storage.contents) argument->range = storage.contents->range;
    kernel_.storages.push_back(number);
  }
  if (storage.contents) return {argument, integer(0)};
  Node* first = times(lane_set, storage.size * lanes);
  return {argument, b.add(first, storage.lanes == 1 ? times(for_lane, storage.size) : for_lane), storage.lanes};
}

View KernelWriter::thread_memory(Type type, std::optional<int64_t> size) {
  if (!size) return {b.alloc(type)};
  return {b.alloc(type, {integer(std::max<int64_t>(*size, 1))}), integer(0)};
}

View KernelWriter::group_memory(int64_t size) {
  group_elements_ += size;
  return {b.make(Op::Alloc, Type::Real, {integer(std::max<int64_t>(size, 1))}, {.number = 1}), integer(0)};
}

View KernelWriter::zeroed(int64_t size) {
  const View view = thread_memory(Type::Real, size);
  b.loop(integer(size), [&](Node* element) { store(view, element, b.real(0)); });
  return view;
}

Node* KernelWriter::address(const View& view, Node* element) { return b.add(view.base, times(element, view.stride)); }

View KernelWriter::slice(const View& view, Node* first, int64_t step) {
  return {view.memory, address(view, first), view.stride * step};
}

Node* KernelWriter::load(const View& view, Node* element, Type type) {
  Node* value = view.base ? b.load(view.memory, std::array{address(view, element)}) : b.load(view.memory);
  if (value->type == type) return value;
  Node* bits = b.op(Op::ToBits, {value});
  return type == Type::Int ? bits : b.op(Op::Ne, {bits, integer(0)});
}

void KernelWriter::store(const View& view, Node* element, Node* value) {
  if (value->type == Type::Bool) value = b.op(Op::ToInt, {value});
  if (value->type != view.memory->type) value = b.op(Op::FromBits, {value});
  view.base ? b.store(view.memory, std::array{address(view, element)}, value) : b.store(view.memory, {}, value);
}

void KernelWriter::accumulate(const View& view, Node* element, Node* value) {
  Node* old = load(view, element, value->type);
  const bool product = value->op == Op::Mul && value->type == Type::Real;
  store(view, element, product ? b.op(Op::Fma, {value->args[0], value->args[1], old}) : b.add(old, value));
}

void KernelWriter::stride_loop(Node* first, int64_t step, Node* end, const std::function<void(Node*)>& body) {
  const auto bound = bound_of(end);
  // The Min changes no value, and gives the index its range.
  const auto run = [&](Node* index) { body(bound ? at_most(index, *bound - 1) : index); };
  if (bound == 0) return;
  if (bound && *bound <= step) return b.branch(b.op(Op::Lt, {first, end}), [&] { run(first); });
  Node* count = b.op(Op::Div, {b.add(b.sub(end, first), step - 1), integer(step)});
  b.loop(count, [&](Node* turn) { run(b.add(first, times(turn, step))); });
}

void KernelWriter::barrier() { b.make(Op::Barrier, Type::Void, {}); }

void KernelWriter::sum_over_workers(const View& values, int64_t count, const std::function<void(Node*, Node*)>& take) {
  constexpr int64_t kAtOnce = 8;
  if (count == 0) return;
  const int64_t room = (kGroupBytes / 8 - group_elements_) / context.plan.group_size();
  const int64_t width = std::clamp<int64_t>(room, 1, std::min(count, kAtOnce));
  Node*& memory = workspaces_[width];
  // Inside a loop, the workspace belongs to that loop's block.
  if (!memory || memory->parent != b.block()) memory = group_memory(width * kWorkers * lanes).memory;
  const View workspace{memory, lane, lanes};
  for (int64_t first = 0; first < count; first += width) {
    const int64_t present = std::min(width, count - first);
    for (int64_t k = 0; k < present; ++k) {
      store(workspace, b.add(times(worker, width), k), load(values, integer(first + k)));
    }
    barrier();
    b.branch(below(worker, present), [&] {
      const View sum = zeroed(1);
      b.loop(integer(kWorkers),
             [&](Node* other) { accumulate(sum, integer(0), load(workspace, b.add(times(other, width), worker))); });
      take(b.add(worker, first), load(sum, integer(0)));
    });
    barrier();
  }
}

void Scratch::commit(Plan& plan) {
  // Tables of positions have 32 bits.
  if (size > std::numeric_limits<int32_t>::max()) throw Limitation({}, "a loop with this many partial sums on a GPU");
  if (size > 0) storage = plan.add({.name = "scratch", .size = size, .lanes = plan.lanes});
}

}  // namespace stanchion::codegen::gpu
