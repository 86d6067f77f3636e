#include "codegen/gpu/translator.hpp"

#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {

LargeArrays::LargeArrays(std::span<Node* const> statements) {
  for (Node* statement : statements) {
    ir::walk(statement, [&](const Node* node) {
      if (node->op != Op::Alloc || capacity_of(node) <= kLargestThreadArray) return;
      offsets[node] = std::exchange(size, size + capacity_of(node).value());
    });
  }
}

void Translator::import(std::span<Node* const> statements) {
  for (Node* input : inputs_of(statements)) {
    if (copies_.contains(input)) continue;
    if (!input->is_buffer()) {
      bind(input, (*this)(input));
    } else if (!view_of(input)) {
      translate(input);
    }
  }
}

void Translator::bind_arrays(const LargeArrays& arrays, const View& memory) {
  // In the order of the offsets, so that the kernel's text does not depend on addresses.
  std::map<int64_t, const Node*> ordered;
  for (const auto& [alloc, offset] : arrays.offsets) ordered[offset] = alloc;
  for (const auto& [offset, alloc] : ordered) bind_view(alloc, w_.slice(memory, w_.integer(offset)));
}

std::optional<View> Translator::view_of(const Node* node) {
  if (const auto found = views_.find(node); found != views_.end()) return found->second;
  const auto found = w_.context.layout.find(node);
  if (found == w_.context.layout.end()) return std::nullopt;
  const Place& place = found->second;
  const View view = w_.slice(w_.storage(place.storage, lane_), w_.integer(place.offset));
  if (place.between_roundings == 0) return view;
  return w_.slice(view, w_.times(builder_.op(Op::Rem, {w_.way, w_.integer(kRoundings)}), place.between_roundings));
}

Node* Translator::element_of(const Node* access) {
  const std::vector<int64_t> strides = strides_of(access->buffer());
  Node* element = w_.integer(0);
  for (size_t d = 0; d < strides.size(); ++d) {
    element = builder_.add(element, w_.times((*this)(access->indices()[d]), strides[d]));
  }
  if (!w_.context.guarded) return element;
  return builder_.op(Op::Max, {w_.at_most(element, capacity_of(access->buffer()).value() - 1), w_.integer(0)});
}

Node* Translator::count_of(const Node* loop) {
  Node* count = (*this)(loop->args[0]);
  if (count->op == Op::Const) return count;
  if (const auto bound = bound_of(loop->args[0])) count = w_.at_most(count, *bound);
  return w_.context.guarded ? builder_.select(running(), count, w_.integer(0)) : count;
}

View Translator::status_word(OutputWord word) {
  const int64_t first = w_.context.plan.storages[w_.context.plan.status].size - kOutputWords;
  return w_.slice(w_.storage(w_.context.plan.status, lane_), w_.integer(first + word));
}

void Translator::open_status() {
  Node* zero = w_.integer(0);
  rejected_ = w_.thread_memory(Type::Int);
  stopped_ = w_.thread_memory(Type::Int);
  w_.store(rejected_, zero, zero);
  w_.store(stopped_, zero, w_.context.guarded ? w_.load(status_word(kStopped), zero, Type::Int) : zero);
}

void Translator::close_status() {
  if (!has_checks_) return;
  Node* zero = w_.integer(0);
  for (const auto& [flag, word] : {std::pair{rejected_, kRejected}, std::pair{stopped_, kStopped}}) {
    // Several threads may write the word, but all write the same.
    builder_.branch(builder_.op(Op::Ne, {w_.load(flag, zero, Type::Int), zero}),
                    [&, word = word] { w_.store(status_word(word), zero, builder_.real(1)); });
  }
}

Node* Translator::running() {
  return builder_.op(Op::Eq, {w_.load(stopped_, w_.integer(0), Type::Int), w_.integer(0)});
}

Node* Translator::operator()(Node* node) {
  if (node->op == Op::Const || copies_.contains(node)) return Cloner::operator()(node);
  const View view = view_of(node).value();
  if (view.in_words && node->type == Type::Real)
    return narrow(builder_, w_.load(view, w_.integer(0), Type::Int), w_.way);
  return w_.load(view, w_.integer(0), node->type);
}

void Translator::clone(Node* node) {
  if (!intercept || !intercept(node)) translate(node);
  if (observe) observe(node);
}

void Translator::translate(Node* node) {
  switch (node->op) {
    case Op::Alloc:
      if (capacity_of(node) > kLargestThreadArray) break;
      return bind_view(node, w_.thread_memory(node->type, node->rank() == 0 ? std::nullopt : capacity_of(node)));
    case Op::Load:
    case Op::Store:
    case Op::Accumulate: {
      const View view = view_of(node->buffer()).value();
      Node* element = element_of(node);
      if (node->op == Op::Load) return bind(node, w_.load(view, element, node->type));
      Node* value = (*this)(node->value());
      return node->op == Op::Store ? w_.store(view, element, value) : w_.accumulate(view, element, value);
    }
    case Op::Check: {
      has_checks_ = true;
      const View& flag = node->number == static_cast<int64_t>(ir::CheckKind::Fatal) ? stopped_ : rejected_;
      Node* before = w_.load(flag, w_.integer(0), Type::Int);
      return w_.store(flag, w_.integer(0), builder_.select((*this)(node->args[0]), before, w_.integer(1)));
    }
    case Op::Linearized: return bind(node, (*this)(node->args[0]));
    case Op::For: return translate_loop(node);
    case Op::Reverse: break;
    default: Cloner::clone(node);
  }
}

void Translator::translate_loop(Node* loop) {
  Node* zero = w_.integer(0);
  // A loop's flag must be the thread's own, and a chain that has stopped might never clear the original.
  const View flag = loop->args.size() > 1 ? w_.thread_memory(Type::Int) : View{};
  const auto update_flag = [&] {
    if (!flag.memory) return;
    Node* value = w_.load(view_of(loop->args[1]).value(), zero, Type::Int);
    w_.store(flag, zero, w_.context.guarded ? builder_.select(running(), value, zero) : value);
  };
  update_flag();
  const auto body = [&](Node* index) {
    bind(loop, index);
    clone(*loop->blocks[0]);
    update_flag();
  };
  builder_.loop(count_of(loop), body, flag.memory);
}

void clone_for_sets(KernelWriter& w, std::span<Translator> translators, const ir::Block& block) {
  for (Node* node : block.nodes) {
    if (w.sets == 1 || !is_fixed_loop(node)) {
      w.for_each_set([&] { translators[w.set].clone(node); });
      continue;
    }
    w.b.loop(w.integer(node->args[0]->number), [&](Node* index) {
      for (Translator& translator : translators) translator.bind(node, index);
      clone_for_sets(w, translators, *node->blocks[0]);
    });
  }
}

}  // namespace stanchion::codegen::gpu
