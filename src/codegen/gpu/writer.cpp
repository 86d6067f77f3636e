#include "codegen/gpu/writer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ir/float32.hpp"

namespace stanchion::codegen::gpu {
namespace {

constexpr int kLongestSecondAxis = 65535;

std::string next_name(const Context& context) {
  return "kernel_" + std::to_string(context.plan.kernels().size()) +
         std::string(context.float32 ? ir::kFloat32Suffix : "");
}

}  // namespace

KernelWriter::KernelWriter(Context& context, int groups, int sets)
    : context(context),
      kernel_{.function = std::make_shared<ir::Function>(context.module, next_name(context)),
              .groups = groups,
              // Groups start in the order of axis 0. So all chains read the same rows at the same time, from the cache.
              .group_axis = context.plan.chains > context.plan.lanes && groups <= kLongestSecondAxis ? 1 : 0,
              .sets = sets},
      b(*kernel_.function, ir::Hoisting::None),
      groups(groups),
      lanes(context.plan.lanes),
      sets(sets),
      thread(identifier(Op::ThreadId, 0, context.plan.group_size())),
      worker(b.op(Op::Div, {thread, integer(lanes)})),
      lane(b.op(Op::Rem, {thread, integer(lanes)})),
      group(identifier(Op::GroupId, kernel_.group_axis, groups)),
      lane_set(identifier(Op::GroupId, 1 - kernel_.group_axis, context.plan.chains / lanes / sets)),
      way(group) {
  for (int k = 0; k < sets; ++k) lane_sets_.push_back(b.add(times(lane_set, sets), k));
}

void KernelWriter::for_each_set(const std::function<void()>& body) {
  for (int k = 0; k < sets; ++k) {
    set = k;
    lane_set = lane_sets_[k];
    body();
  }
}

void KernelWriter::finish(std::string purpose, double work) {
  kernel_.work = work;
  kernel_.purpose = std::move(purpose) + (context.float32 ? ", in float32" : "");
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
  const bool in_words = context.float32 && storage.type == Type::Real && !storage.float32;
  Node*& argument = arguments_[number];
  if (!argument) {
    const auto elements = static_cast<int64_t>(storage.bytes(context.plan.chains) / storage.element_bytes());
    argument = b.make(Op::Argument, in_words ? Type::Int : storage.type,
                      {integer(std::max<int64_t>(elements, 1) * (in_words ? 2 : 1))},
                      {.number = std::ssize(kernel_.storages)});
    if (storage.contents && !storage.float32) argument->range = storage.contents->range;
    kernel_.storages.push_back(number);
  }
  if (storage.is_shared()) return {argument, integer(0)};
  Node* first = times(lane_set, storage.size * lanes);
  return {argument, b.add(first, storage.lanes == 1 ? times(for_lane, storage.size) : for_lane), storage.lanes, 0,
          in_words};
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

View KernelWriter::zeroed_sums(int64_t size) { return as_sums(zeroed(size * context.sum_size()), size); }

View KernelWriter::as_sums(View view, int64_t distance) const {
  if (context.float32) view.to_rest = distance * view.stride;
  return view;
}

View KernelWriter::rests_of(const View& sums) { return {sums.memory, b.add(sums.base, sums.to_rest), sums.stride}; }

Node* KernelWriter::address(const View& view, Node* element) { return b.add(view.base, times(element, view.stride)); }

View KernelWriter::slice(const View& view, Node* first, int64_t step) {
  return {view.memory, address(view, first), view.stride * step, view.to_rest, view.in_words};
}

// The lower word comes first.
Node* KernelWriter::load_words(const View& view, Node* element) {
  Node* first = times(address(view, element), 2);
  Node* low = b.op(Op::And, {b.load(view.memory, std::array{first}), integer(std::numeric_limits<uint32_t>::max())});
  return b.op(Op::Or, {low, b.op(Op::Shl, {b.load(view.memory, std::array{b.add(first, 1)}), integer(32)})});
}

void KernelWriter::store_words(const View& view, Node* element, Node* bits) {
  Node* first = times(address(view, element), 2);
  b.store(view.memory, std::array{first}, bits);
  b.store(view.memory, std::array{b.add(first, 1)}, b.op(Op::Shr, {bits, integer(32)}));
}

Node* KernelWriter::load(const View& view, Node* element, Type type) {
  Node* bits = nullptr;
  if (view.in_words) {
    bits = load_words(view, element);
    if (type == Type::Real) return narrow(b, bits, nullptr);
  } else {
    Node* value = view.base ? b.load(view.memory, std::array{address(view, element)}) : b.load(view.memory);
    if (value->type == type) return value;
    bits = context.float32 ? float32_as_int(b, value) : b.op(Op::ToBits, {value});
  }
  return type == Type::Int ? bits : b.op(Op::Ne, {bits, integer(0)});
}

void KernelWriter::store(const View& view, Node* element, Node* value) {
  if (value->type == Type::Bool) value = b.op(Op::ToInt, {value});
  if (view.in_words) return store_words(view, element, value->type == Type::Int ? value : widen(b, {value}));
  if (value->type != view.memory->type)
    value = context.float32 ? int_as_float32(b, value) : b.op(Op::FromBits, {value});
  view.base ? b.store(view.memory, std::array{address(view, element)}, value) : b.store(view.memory, {}, value);
}

void KernelWriter::accumulate(const View& view, Node* element, Node* value) {
  if (value->type == Type::Real && (view.in_words || view.to_rest != 0)) return add_sum(view, element, {value});
  Node* old = load(view, element, value->type);
  const bool product = value->op == Op::Mul && value->type == Type::Real;
  store(view, element, product ? b.op(Op::Fma, {value->args[0], value->args[1], old}) : b.add(old, value));
}

Sum KernelWriter::load_sum(const View& view, Node* element) {
  if (!view.in_words && view.to_rest == 0) return {load(view, element)};
  const Sum sum = view.in_words ? narrow_to_sum(b, load_words(view, element))
                                : Sum{load(view, element), load(rests_of(view), element)};
  // The rest of an infinite sum is not a number.
  Node* is_finite = b.op(Op::Lt, {b.op(Op::Abs, {sum.value}), b.real(std::numeric_limits<double>::infinity())});
  return {sum.value, b.select(is_finite, sum.rest, b.real(0))};
}

void KernelWriter::store_sum(const View& view, Node* element, Sum sum) {
  if (view.in_words) return store_words(view, element, widen(b, sum));
  if (view.to_rest == 0) return store(view, element, sum.rest ? b.add(sum.value, sum.rest) : sum.value);
  store(view, element, sum.value);
  store(rests_of(view), element, sum.rest ? sum.rest : b.real(0));
}

void KernelWriter::add_sum(const View& view, Node* element, Sum term) {
  if (!view.in_words && view.to_rest == 0) {
    return accumulate(view, element, term.rest ? b.add(term.value, term.rest) : term.value);
  }
  const Sum old = view.in_words ? load_sum(view, element) : Sum{load(view, element), load(rests_of(view), element)};
  store_sum(view, element, add_exactly(b, old, term));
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

void KernelWriter::sum_over_workers(const View& values, int64_t count, const std::function<void(Node*, Sum)>& take) {
  constexpr int64_t kAtOnce = 8;
  if (count == 0) return;
  const int64_t room =
      (kGroupBytes / context.real_bytes() - group_elements_) / context.sum_size() / context.plan.group_size();
  const int64_t widest = workspaces_.empty() ? 1 : workspaces_.rbegin()->first;
  const int64_t width = std::min({std::max(room, widest), count, kAtOnce});
  Node*& memory = workspaces_[width];
  // Inside a loop, the workspace belongs to that loop's block.
  if (!memory || memory->parent != b.block())
    memory = group_memory(width * kWorkers * lanes * context.sum_size()).memory;
  const View workspace = as_sums({memory, lane, lanes}, width * kWorkers);
  for (int64_t first = 0; first < count; first += width) {
    const int64_t present = std::min(width, count - first);
    for (int64_t k = 0; k < present; ++k) {
      store_sum(workspace, b.add(times(worker, width), k), load_sum(values, integer(first + k)));
    }
    barrier();
    b.branch(below(worker, present), [&] {
      const View sum = zeroed_sums(1);
      b.loop(integer(kWorkers),
             [&](Node* other) { add_sum(sum, integer(0), load_sum(workspace, b.add(times(other, width), worker))); });
      take(b.add(worker, first), load_sum(sum, integer(0)));
    });
    barrier();
  }
}

void Scratch::commit(const Context& context) {
  Plan& plan = context.plan;
  // Tables of positions have 32 bits.
  if (size > std::numeric_limits<int32_t>::max()) throw Limitation({}, "a loop with this many partial sums on a GPU");
  if (size > 0) storage = plan.add({.name = "scratch", .size = size, .lanes = plan.lanes, .float32 = context.float32});
}

}  // namespace stanchion::codegen::gpu
