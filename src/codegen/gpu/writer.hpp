// Builds one kernel: its arguments, its memory and the sums across its workers.
#pragma once

#include <map>
#include <utility>

#include "codegen/gpu/layout.hpp"
#include "codegen/gpu/widths.hpp"
#include "ir/builder.hpp"

namespace stanchion::codegen::gpu {

// OpenCL promises a group this much memory.
inline constexpr int64_t kGroupBytes = int64_t{32} * 1024;

// What every kernel of a plan is written against.
struct Context {
  ir::Module& module;
  const Target& target;
  Plan& plan;
  const Layout& layout;
  // A check that later code relies on may have failed by now, so no value can be trusted as an index or a count.
  bool guarded = false;
  bool float32 = false;                 // The kernels, and their scratch memory.
  std::map<int64_t, int> float32_data;  // The storage for each of Module::data that has one.

  int64_t real_bytes() const { return float32 ? 4 : 8; }
  int64_t sum_size() const { return float32 ? 2 : 1; }  // In Reals.
};

// Element e is memory[base + e * stride]. Memory without dimensions has no base.
struct View {
  Node* memory = nullptr;
  Node* base = nullptr;
  int64_t stride = 1;
  // Only in a float32 kernel:
  int64_t to_rest = 0;    // If set, the elements are Sums, each with its rest this much further on in memory.
  bool in_words = false;  // The elements are float64, each as two Ints of the memory.
};

class KernelWriter {
 public:
  KernelWriter(Context& context, int groups, int sets = 1);
  // Appends the kernel to the plan.
  void finish(std::string purpose, double work = 0);

  // With `set` and `lane_set` at each of the group's sets of chains in turn.
  void for_each_set(const std::function<void()>& body);

  View storage(int number, Node* for_lane);
  View storage(int number) { return storage(number, lane); }
  View thread_memory(Type type, std::optional<int64_t> size = std::nullopt);
  View group_memory(int64_t size);
  View zeroed(int64_t size);  // Thread memory.
  View zeroed_sums(int64_t size);
  // Sums, with their rests `distance` elements on. In float64 that is the view itself.
  View as_sums(View view, int64_t distance) const;
  // Element e of the result is element first + e * step of the view.
  View slice(const View& view, Node* first, int64_t step = 1);

  Node* load(const View& view, Node* element, Type type = Type::Real);
  void store(const View& view, Node* element, Node* value);
  void accumulate(const View& view, Node* element, Node* value);
  // These keep the rest, if the view has room for it.
  Sum load_sum(const View& view, Node* element);
  void store_sum(const View& view, Node* element, Sum sum);
  void add_sum(const View& view, Node* element, Sum term);

  Node* integer(int64_t value) { return b.integer(value); }
  Node* times(Node* a, int64_t factor) { return b.mul(a, integer(factor)); }
  Node* below(Node* a, int64_t limit) { return b.op(Op::Lt, {a, integer(limit)}); }
  Node* at_most(Node* a, int64_t limit) { return b.op(Op::Min, {a, integer(limit)}); }
  // first, first + step, ... while below `end`, where 0 <= first < step.
  void stride_loop(Node* first, int64_t step, Node* end, const std::function<void(Node* index)>& body);

  void barrier();
  // Adds up each of a view's first `count` elements over the workers of a lane. One worker takes each sum. The whole
  // group must get here.
  void sum_over_workers(const View& values, int64_t count, const std::function<void(Node* element, Sum sum)>& take);

  Context& context;

 private:
  Node* identifier(Op op, int axis, int64_t count);
  Node* address(const View& view, Node* element);
  Node* load_words(const View& view, Node* element);
  void store_words(const View& view, Node* element, Node* bits);
  View rests_of(const View& sums);

  Kernel kernel_;
  int64_t group_elements_ = 0;
  std::map<int, Node*> arguments_;
  std::map<int64_t, Node*> workspaces_;
  std::vector<Node*> lane_sets_;

 public:
  ir::Builder b;
  const int groups;
  const int lanes;
  const int sets;
  int set = 0;
  // thread = worker * lanes + lane, so that neighbours in a warp read the same row for different chains.
  Node* thread;
  Node* worker;
  Node* lane;
  Node* group;
  Node* lane_set;
  Node* way;  // In which this thread rounds the numbers that many rows share.
};

// Counts out the working memory that a kernel and its sums need for each chain, beyond a thread's own.
struct Scratch {
  int64_t size = 0;
  int storage = -1;

  int64_t reserve(int64_t elements) { return std::exchange(size, size + elements); }
  // Adds it to the plan, after the last reserve.
  void commit(const Context& context);
};

}  // namespace stanchion::codegen::gpu
