#include "codegen/gpu/trajectory.hpp"

#include <algorithm>

#include "codegen/gpu/writer.hpp"
#include "ir/keyed_random.hpp"

namespace stanchion::codegen::gpu {
namespace {

constexpr int kGroupsPerUnit = 8;
constexpr int kSums = 1 + kMostJoins * kProductsOfJoin;

// What the kernels of one plan share.
struct Shape {
  int64_t size = 0;
  int groups = 1;
  int vectors = 0;   // The storages.
  int partials = 0;  // Each sum has a term from each group.
};

class VectorWriter : public KernelWriter {
 public:
  VectorWriter(Context& context, const Shape& shape, int groups) : KernelWriter(context, groups), shape_(shape) {}

  Node* word(Node* which) { return load(storage(context.plan.trajectories.commands), which); }
  Node* number(int which) { return b.op(Op::ToInt, {word(integer(which))}); }
  Node* active() { return b.op(Op::Ne, {number(kActive), integer(0)}); }
  View vector(Node* which) {
    return slice(storage(shape_.vectors), times(b.op(Op::ToInt, {word(which)}), shape_.size));
  }
  View vector(int which) { return vector(integer(which)); }

  // A thread has the same coordinates in every loop, so no loop waits for other threads.
  void for_coordinates(Node* condition, const std::function<void(Node*)>& body) {
    b.branch(condition, [&] {
      stride_loop(b.add(times(group, kWorkers), worker), int64_t{groups} * kWorkers, integer(shape_.size), body);
    });
  }

  // The body adds to `count` sums, of which the first has the number `first`.
  void sum_coordinates(Node* condition, Node* first, int count, const std::function<void(Node*, const View&)>& body) {
    const View sums = zeroed(count);
    for_coordinates(condition, [&](Node* i) { body(i, sums); });
    sum_over_workers(sums, count, [&](Node* k, Sum sum) {
      store(storage(shape_.partials), b.add(times(b.add(first, k), groups), group), sum.value);
    });
  }

 private:
  const Shape& shape_;
};

void begin_step(VectorWriter& w) {
  ir::Builder& b = w.b;
  const View position = w.vector(kFromPosition), momentum = w.vector(kFromMomentum), gradient = w.vector(kFromGradient);
  const View new_position = w.vector(kToPosition), new_momentum = w.vector(kToMomentum), scale = w.vector(kScale);
  Node* step = w.word(w.integer(kStepSize));
  Node* active = w.active();
  w.for_coordinates(b.boolean(true), [&](Node* i) {
    Node* stride = b.mul(step, w.load(scale, i));
    Node* midway = b.op(Op::Fma, {b.mul(stride, b.real(0.5)), w.load(gradient, i), w.load(momentum, i)});
    Node* moved = b.op(Op::Fma, {stride, midway, w.load(position, i)});
    w.store(w.storage(kPoint), i, moved);
    b.branch(active, [&] {
      w.store(new_momentum, i, midway);
      w.store(new_position, i, moved);
    });
  });
}

void join(VectorWriter& w, Node* number) {
  ir::Builder& b = w.b;
  std::array<View, kJoinWords> vectors;
  for (int k = 0; k < kJoinWords; ++k) vectors[k] = w.vector(b.add(w.times(number, kJoinWords), kFirstJoin + k));
  Node* wanted = b.op(Op::Lt, {number, w.number(kJoins)});
  w.sum_coordinates(wanted, b.add(w.times(number, kProductsOfJoin), 1), kProductsOfJoin,
                    [&](Node* i, const View& sums) {
                      std::array<Node*, kSum> at{};
                      for (int k = 0; k < kSum; ++k) at[k] = w.load(vectors[k], i);
                      int64_t count = 0;
                      const auto check = [&](Node* sum, JoinWord first, JoinWord last) {
                        for (const JoinWord end : {first, last})
                          w.accumulate(sums, w.integer(count++), b.mul(sum, at[end]));
                      };
                      Node* whole = b.add(at[kEarlierSum], at[kLaterSum]);
                      check(whole, kEarlierFirst, kLaterLast);
                      check(b.add(at[kEarlierSum], at[kLaterFirst]), kEarlierFirst, kLaterFirst);
                      check(b.add(at[kLaterSum], at[kEarlierLast]), kEarlierLast, kLaterLast);
                      w.store(vectors[kSum], i, whole);
                    });
}

void end_step(VectorWriter& w) {
  ir::Builder& b = w.b;
  const View momentum = w.vector(kToMomentum), gradient = w.vector(kToGradient), scale = w.vector(kScale);
  Node* half_step = b.mul(w.word(w.integer(kStepSize)), b.real(0.5));
  w.sum_coordinates(w.active(), w.integer(0), 1, [&](Node* i, const View& squares) {
    Node* slope = w.load(w.storage(kOutput), i);
    Node* updated = b.op(Op::Fma, {b.mul(half_step, w.load(scale, i)), slope, w.load(momentum, i)});
    w.store(gradient, i, slope);
    w.store(momentum, i, updated);
    w.accumulate(squares, w.integer(0), b.mul(updated, updated));
  });
  b.loop(w.number(kJoinsOfAnyLane), [&](Node* number) { join(w, number); });
}

void draw(VectorWriter& w) {
  const View target = w.vector(kVector);
  Node* low = w.word(w.integer(kKeyLow));
  Node* key = ir::join_key(w.b, low, w.word(w.integer(kKeyHigh)));
  Node* deviation = w.word(w.integer(kDeviation));
  Node* zero = w.integer(0);
  w.sum_coordinates(w.active(), zero, 1, [&](Node* i, const View& squares) {
    Node* value = w.b.mul(deviation, ir::random_normal(w.b, {key, {i, zero, zero, zero}}));
    w.store(target, i, value);
    w.accumulate(squares, zero, w.b.mul(value, value));
  });
}

// A group for each sum.
void add_up(VectorWriter& w, const Shape& shape) {
  ir::Builder& b = w.b;
  const View results = w.storage(w.context.plan.trajectories.results);
  const View terms = w.slice(w.storage(shape.partials), w.times(w.group, shape.groups));
  const View sum = w.zeroed(1);
  b.branch(b.op(Op::Le, {w.group, w.times(w.number(kJoins), kProductsOfJoin)}), [&] {
    w.stride_loop(w.worker, kWorkers, w.integer(shape.groups),
                  [&](Node* k) { w.accumulate(sum, w.integer(0), w.load(terms, k)); });
  });
  w.sum_over_workers(sum, 1, [&](Node*, Sum total) { w.store(results, b.add(w.group, kSquares), total.value); });
  b.branch(b.op(Op::And, {w.below(w.group, 1), w.below(w.worker, kOutputWords)}),
           [&] { w.store(results, w.worker, w.load(w.storage(kOutput), b.add(w.worker, shape.size))); });
}

void copy(VectorWriter& w, const View& to, const View& from) {
  w.for_coordinates(w.active(), [&](Node* i) { w.store(to, i, w.load(from, i)); });
}

}  // namespace

void add_trajectories(Plan& plan, ir::Module& module, const Target& target, int vectors) {
  const int64_t size = plan.storages[kPoint].size;
  Shape shape{size,
              static_cast<int>(std::min<int64_t>(ceil_div(size, kWorkers), int64_t{kGroupsPerUnit} * target.units))};
  shape.vectors = plan.add({.name = "trajectories", .size = size * vectors * target.chains, .common = true});
  shape.partials = plan.add({.name = "partial sums", .size = int64_t{kSums} * shape.groups, .lanes = plan.lanes});
  Trajectories& own = plan.trajectories;
  own.vectors = vectors;
  own.commands = plan.add({.name = "commands", .size = kCommandWords});
  own.results = plan.add({.name = "results", .size = kSquares + kSums});
  own.staging = plan.add({.name = "staging", .size = size, .common = true});

  const Layout none;
  Context context{module, target, plan, none};
  const auto transfer = [&](Chore chore, Transfer::Kind kind, int storage) {
    own.chores[chore].emplace_back(Transfer{kind, storage});
  };
  const auto kernel = [&](Chore chore, int groups, const char* purpose,
                          const std::function<void(VectorWriter&)>& write) {
    VectorWriter writer(context, shape, groups);
    write(writer);
    writer.finish(purpose);
    own.chores[chore].push_back(std::move(plan.steps.back()));
    plan.steps.pop_back();
  };
  for (const Chore chore : {kBeginStep, kWriteVector, kReadVector, kDrawVector}) {
    transfer(chore, Transfer::Kind::Upload, own.commands);
  }
  kernel(kBeginStep, shape.groups, "the start of a leapfrog step", begin_step);
  kernel(kEndStep, shape.groups, "the end of a leapfrog step, and U-turns", end_step);
  kernel(kDrawVector, shape.groups, "a momentum", draw);
  kernel(kEndStep, kSums, "the sampler's sums", [&](VectorWriter& w) { add_up(w, shape); });
  own.chores[kDrawVector].emplace_back(std::get<Kernel>(own.chores[kEndStep].back()));
  for (const Chore chore : {kEndStep, kDrawVector}) transfer(chore, Transfer::Kind::Download, own.results);
  transfer(kWriteVector, Transfer::Kind::Upload, own.staging);
  kernel(kWriteVector, shape.groups, "a copy", [&](VectorWriter& w) {
    const View to = w.vector(kVector);
    copy(w, to, w.storage(own.staging));
  });
  kernel(kReadVector, shape.groups, "a copy", [&](VectorWriter& w) {
    const View from = w.vector(kVector);
    copy(w, w.storage(own.staging), from);
  });
  transfer(kReadVector, Transfer::Kind::Download, own.staging);
}

}  // namespace stanchion::codegen::gpu
