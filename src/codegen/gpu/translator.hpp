// Copies statements of the gradient into a kernel, for one chain.
#pragma once

#include "codegen/gpu/writer.hpp"

namespace stanchion::codegen::gpu {

// The arrays among some statements that are too large for a thread's own memory, side by side.
struct LargeArrays {
  explicit LargeArrays(std::span<Node* const> statements);

  std::unordered_map<const Node*, int64_t> offsets;
  int64_t size = 0;
};

// Buffers become flat views, and checks set the chain's status. A failed check does not divert the thread, so barriers
// stay uniform. Instead, in a guarded context, indices are clamped and loops of unknown length are skipped.
class Translator : public ir::Cloner {
 public:
  Translator(KernelWriter& writer, Node* lane) : Cloner(writer.b), w_(writer), lane_(lane) {}

  // Loads the values from other parts that the statements use, and makes the Allocs that they keep to themselves.
  void import(std::span<Node* const> statements);
  void bind_view(const Node* node, const View& view) { views_[node] = view; }
  // `memory` is this thread's alone.
  void bind_arrays(const LargeArrays& arrays, const View& memory);
  // Where a buffer is, or a value that another part uses.
  std::optional<View> view_of(const Node* node);
  Node* element_of(const Node* access);
  // The count of a loop, or 0 if it cannot be trusted.
  Node* count_of(const Node* loop);

  // These go around code that may have checks.
  void open_status();
  void close_status();

  using Cloner::operator();
  using Cloner::clone;
  Node* operator()(Node* node) override;
  void clone(Node* node) override;

  // Sees each node before it is copied, and returns whether it has dealt with it.
  std::function<bool(Node* node)> intercept;
  // Sees each node after that.
  std::function<void(Node* node)> observe;

 private:
  void translate(Node* node);
  void translate_loop(Node* loop);
  Node* running();
  View status_word(OutputWord word);

  KernelWriter& w_;
  Node* lane_;
  std::unordered_map<const Node*, View> views_;
  View rejected_;
  View stopped_;
  bool has_checks_ = false;
};

// Copies a block once for each of the writer's sets, each with its translator. The copies share their loops of fixed
// length, and so their loads of data.
void clone_for_sets(KernelWriter& writer, std::span<Translator> translators, const ir::Block& block);

}  // namespace stanchion::codegen::gpu
