#include "codegen/gpu/tile.hpp"

#include <algorithm>
#include <unordered_set>

namespace stanchion::codegen::gpu {
namespace {

constexpr int64_t kMostIterations = 8192;
// Sizes are reckoned for kMaxLanes, so that the batch does not change the schedule.
constexpr int64_t kCaptureSize = int64_t{kWorkers} * kMaxLanes;
constexpr int64_t kTileBytes = kGroupBytes - 8 * kCaptureSize;  // The rest is for the sums over the workers.
// One more than the rows, so that threads which read different columns use different banks.
constexpr int64_t kColumnPitch = kWorkers + 1;
constexpr int64_t kLoadsInFlight = 32;
constexpr int64_t kMostSumsForSets = 16;  // In a thread's registers.

int64_t columns_of(const Node* data) { return data->args[1]->number; }

// To stage a tile, a thread takes one row of every `lanes`-th column, so that a warp reads adjacent elements.
Node* staging_row(KernelWriter& w) { return w.b.op(Op::Rem, {w.thread, w.integer(kWorkers)}); }
Node* staging_column(KernelWriter& w, int64_t k) {
  return w.b.add(w.b.op(Op::Div, {w.thread, w.integer(kWorkers)}), k * w.lanes);
}
int64_t share_of(const KernelWriter& w, const Node* data) { return ceil_div(columns_of(data), w.lanes); }

}  // namespace

Node* slot_of(KernelWriter& w, Translator& translator, std::span<Node* const> loops) {
  Node* slot = w.integer(0);
  for (size_t k = 0; k < loops.size(); ++k) {
    slot = w.b.add(slot, w.times(translator(loops[k]), slot_count(loops.first(k)).value()));
  }
  return slot;
}

bool Tile::varies(const Node* node, Node* loop) const {
  const ir::Effects effects = ir::effects_of(loop);
  std::vector<const Node*> pending{node};
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Node* next = pending.back();
    pending.pop_back();
    if (next == loop || (next->is_buffer() && ir::is_within(next, loop))) return true;
    if (next->is_buffer() && effects.find(next) && effects.find(next)->written()) return true;
    if (ir::is_within(next, loop) && seen.insert(next).second) {
      pending.insert(pending.end(), next->args.begin(), next->args.end());
    }
  }
  return false;
}

bool Tile::is_recomputed(const Node* node, const Site& site) const {
  if (node->type == Type::Int && is_static(node)) return true;
  if (!ir::is_within(node, site.loops[0])) return false;
  if (node->op != Op::Load) return true;
  const ir::BufferUse* use = effects_.find(node->buffer());
  return use && !use->written();
}

// Visits the nodes of the map that the site's value and conditions use, as far back as the captured ones.
void Tile::for_each_need(const Site& site, const std::function<void(Node*)>& visit) const {
  std::vector<Node*> pending{site.node->value()};
  for (const Node* construct : constructs_around(site.node, map_)) {
    if (construct->op == Op::If) pending.push_back(construct->args[0]);
  }
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    Node* node = pending.back();
    pending.pop_back();
    if (node->op == Op::For || !ir::is_within(node, map_) || !seen.insert(node).second) continue;
    visit(node);
    if (is_recomputed(node, site)) pending.insert(pending.end(), node->args.begin(), node->args.end());
  }
}

bool Tile::adopt(Node* node) {
  Site site{node, loops_around(node, map_)};
  std::ranges::reverse(site.loops);
  const auto same_for_all_rows = [&](const Node* index) { return is_static(index) && !ir::depends_on(index, map_); };
  if (site.loops.empty() || !is_fixed_loop(map_) || !std::ranges::all_of(site.loops, is_fixed_loop) ||
      !std::ranges::all_of(node->indices(), same_for_all_rows) ||
      slot_count(site.loops).value_or(kMostIterations + 1) > kMostIterations) {
    return false;
  }
  auto captures = captures_;
  int64_t captured = captured_;
  for_each_need(site, [&](Node* need) {
    if (is_recomputed(need, site) || captures.contains(need)) return;
    Capture capture{loops_around(need, map_), captured};
    std::erase_if(capture.loops, [&](Node* loop) { return !varies(need, loop); });
    captured += slot_count(capture.loops).value();
    captures[need] = std::move(capture);
  });
  if (captured * kCaptureSize * real_bytes_ > kTileBytes) return false;
  captures_ = std::move(captures);
  captured_ = captured;
  sites_.push_back(std::move(site));
  return true;
}

bool Tile::has_row_index(const Node* node) const {
  return node->op == Op::Load && node->buffer()->op == Op::Data && node->buffer()->type == Type::Real &&
         node->indices().size() == 2 && node->indices()[0] == map_ && ir::in_bounds(node->buffer(), node->indices());
}

void Tile::choose_staged() {
  const int64_t room = kTileBytes - captured_ * kCaptureSize * real_bytes_;
  for (const Site& site : sites_) {
    for_each_need(site, [&](Node* need) {
      if (!has_row_index(need) || !is_recomputed(need, site)) return;
      Node* data = need->buffer();
      const int64_t more = real_bytes_ * kColumnPitch * columns_of(data);
      const bool mostly_used = 2 * slot_count(site.loops).value() >= columns_of(data);
      if (!mostly_used || staged_bytes_ + more > room || std::ranges::count(staged_, data, &Staged::data) > 0) return;
      staged_.push_back({data});
      staged_bytes_ += more;
    });
  }
}

bool Tile::can_serve(int sets) const {
  int64_t sums = 0;
  for (const Site& site : sites_) sums += ceil_div(slot_count(site.loops).value(), kCaptureSize) * kMaxLanes;
  return !staged_.empty() && sets * sums <= kMostSumsForSets &&
         staged_bytes_ + sets * captured_ * kCaptureSize * real_bytes_ <= kTileBytes;
}

void Tile::fetch(KernelWriter& w, Translator& translator, const Staged& staged, Node* first_row, int64_t first,
                 int64_t end) const {
  const int64_t rows = staged.data->args[0]->number;
  Node* row = w.at_most(w.b.add(first_row, staging_row(w)), rows - 1);
  const View source = w.slice(translator.view_of(staged.data).value(), row, rows);
  for (int64_t k = first; k < end; ++k) {
    Node* column = w.at_most(staging_column(w, k), columns_of(staged.data) - 1);
    w.store(staged.fetched, w.integer(k - first), w.load(source, column));
  }
}

void Tile::deposit(KernelWriter& w, const Staged& staged, int64_t first, int64_t end) {
  const View target = w.slice(staged.tile, staging_row(w), kColumnPitch);
  for (int64_t k = first; k < end; ++k) {
    Node* column = staging_column(w, k);
    w.b.branch(w.below(column, columns_of(staged.data)),
               [&] { w.store(target, column, w.load(staged.fetched, w.integer(k - first))); });
  }
}

void Tile::stage(KernelWriter& w, Translator& translator, Node* first_row, bool ahead) const {
  for (const Staged& staged : staged_) {
    const int64_t share = share_of(w, staged.data);
    if (ahead) {
      deposit(w, staged, 0, share);
      fetch(w, translator, staged, w.b.add(first_row, int64_t{w.groups} * kWorkers), 0, share);
      continue;
    }
    // All loads of a burst come before its stores, so that they wait for memory together.
    for (int64_t first = 0; first < share; first += kLoadsInFlight) {
      const int64_t end = std::min(share, first + kLoadsInFlight);
      fetch(w, translator, staged, first_row, first, end);
      deposit(w, staged, first, end);
    }
  }
  if (!staged_.empty()) w.barrier();
}

bool Tile::load_staged(KernelWriter& w, Translator& translator, Node* node, Node* row_in_tile) const {
  if (!has_row_index(node)) return false;
  const auto staged = std::ranges::find(staged_, node->buffer(), &Staged::data);
  if (staged == staged_.end()) return false;
  Node* column = translator(node->indices()[1]);
  column = w.b.op(Op::Max, {w.at_most(column, columns_of(staged->data) - 1), w.integer(0)});
  translator.bind(node, w.load(w.slice(staged->tile, row_in_tile, kColumnPitch), column));
  return true;
}

Node* Tile::capture_element(KernelWriter& w, Translator& translator, const Capture& capture, Node* row_in_tile,
                            Node* lane) const {
  Node* slot = w.b.add(slot_of(w, translator, capture.loops), capture.first + w.set * captured_);
  return w.b.add(w.times(w.b.add(w.times(slot, kWorkers), row_in_tile), w.lanes), lane);
}

// The iterations of the site's loops that are this thread's, each with its sum for every lane of every set.
void Tile::for_each_iteration(KernelWriter& w, const Site& site,
                              const std::function<void(Node*, const View&)>& body) const {
  const int64_t iterations = slot_count(site.loops).value();
  const int threads = w.context.plan.group_size();
  w.b.loop(w.integer(ceil_div(iterations, threads)), [&](Node* turn) {
    Node* iteration = w.b.add(w.thread, w.times(turn, threads));
    w.b.branch(w.below(iteration, iterations), [&] {
      body(w.at_most(iteration, iterations - 1), w.slice(site.sums, w.times(turn, w.lanes * w.sets)));
    });
  });
}

void Tile::add_row(KernelWriter& w, const Site& site, Node* iteration, Node* first_row, Node* row_in_tile, int lane,
                   const View& sums) const {
  ir::Builder& b = w.b;
  Translator translator(w, w.integer(lane));
  translator.bind(map_, w.at_most(b.add(first_row, row_in_tile), map_->args[0]->number - 1));
  for (Node* loop : site.loops) {
    Node* count = translator(loop->args[0]);
    translator.bind(loop, b.op(Op::Rem, {iteration, count}));
    iteration = b.op(Op::Div, {iteration, count});
  }
  translator.intercept = [&](Node* node) { return load_staged(w, translator, node, row_in_tile); };

  std::unordered_set<const Node*> done;
  const std::function<Node*(Node*)> compute = [&](Node* node) -> Node* {
    if (node->is_buffer()) return nullptr;
    if (node->op == Op::For || !ir::is_within(node, map_) || !done.insert(node).second) return translator(node);
    if (is_recomputed(node, site)) {
      for (Node* arg : node->args) compute(arg);
      translator.clone(node);
    } else {
      Node* element = capture_element(w, translator, captures_.at(node), row_in_tile, w.integer(lane));
      translator.bind(node, w.load(captured_values_, element, node->type));
    }
    return translator(node);
  };
  std::vector<Node*> path = constructs_around(site.node, map_);
  path.push_back(site.node);
  const std::function<void(size_t)> descend = [&](size_t k) {
    if (path[k] == site.node) return w.accumulate(sums, w.integer(w.set * w.lanes + lane), compute(site.node->value()));
    if (path[k]->op == Op::For) return descend(k + 1);
    Node* condition = compute(path[k]->args[0]);
    const bool in_then = path[k + 1]->parent == path[k]->blocks[0];
    b.branch(in_then ? condition : b.op(Op::Not, {condition}), [&] { descend(k + 1); });
  };
  descend(0);
}

void Tile::add_rows(KernelWriter& w, const Site& site, Node* first_row, Node* rows) const {
  for_each_iteration(w, site, [&](Node* iteration, const View& sums) {
    const View tile_sums = w.zeroed(w.lanes * w.sets);
    w.b.loop(rows, [&](Node* row_in_tile) {
      w.for_each_set([&] {
        for (int lane = 0; lane < w.lanes; ++lane) add_row(w, site, iteration, first_row, row_in_tile, lane, tile_sums);
      });
    });
    for (int k = 0; k < w.lanes * w.sets; ++k) w.accumulate(sums, w.integer(k), w.load(tile_sums, w.integer(k)));
  });
}

void Tile::write(KernelWriter& w, std::span<Translator> translators, int scratch,
                 const std::function<void(Node*)>& write_row) {
  ir::Builder& b = w.b;
  const int64_t rows = map_->args[0]->number;
  const int threads = w.context.plan.group_size();
  captured_values_ = w.group_memory(captured_ * threads * w.sets);
  int64_t shares = 0;
  for (Staged& staged : staged_) {
    staged.tile = w.group_memory(kColumnPitch * columns_of(staged.data));
    staged.fetched = w.thread_memory(Type::Real, std::min(share_of(w, staged.data), kLoadsInFlight));
    shares += share_of(w, staged.data);
  }
  // If the next tile fits in registers, it arrives while the group works on this one.
  const bool ahead = shares <= kLoadsInFlight;
  for (const Staged& staged : staged_) {
    if (ahead) fetch(w, translators[0], staged, w.times(w.group, kWorkers), 0, share_of(w, staged.data));
  }
  for (Site& site : sites_)
    site.sums = w.zeroed_sums(ceil_div(slot_count(site.loops).value(), threads) * w.lanes * w.sets);

  for (Translator& translator : translators) {
    translator.intercept = [&, outer = translator.intercept](Node* node) {
      return std::ranges::count(sites_, node, &Site::node) > 0 || load_staged(w, translator, node, w.worker) ||
             outer(node);
    };
    translator.observe = [&](Node* node) {
      const auto capture = captures_.find(node);
      if (capture == captures_.end()) return;
      w.store(captured_values_, capture_element(w, translator, capture->second, w.worker, w.lane), translator(node));
    };
  }
  w.stride_loop(w.group, w.groups, w.integer(ceil_div(rows, kWorkers)), [&](Node* tile) {
    Node* first_row = w.times(tile, kWorkers);
    stage(w, translators[0], first_row, ahead);
    Node* row = b.add(first_row, w.worker);
    b.branch(w.below(row, rows), [&] { write_row(w.at_most(row, rows - 1)); });
    w.barrier();
    // Constant counts let the loops be unrolled.
    const auto add = [&](int64_t count) {
      for (const Site& site : sites_) add_rows(w, site, first_row, w.integer(count));
    };
    b.branch(w.below(tile, rows / kWorkers), [&] { add(kWorkers); }, [&] { add(rows % kWorkers); });
    w.barrier();
  });

  for (const Site& site : sites_) {
    for_each_iteration(w, site, [&](Node* iteration, const View& sums) {
      Node* position = w.load(w.storage(site.table), iteration, Type::Int);
      Node* element = b.add(b.add(w.times(position, w.groups * w.context.sum_size()), w.group), site.first);
      w.for_each_set([&] {
        for (int lane = 0; lane < w.lanes; ++lane) {
          w.store_sum(w.as_sums(w.storage(scratch, w.integer(lane)), w.groups), element,
                      w.load_sum(sums, w.integer(w.set * w.lanes + lane)));
        }
      });
    });
  }
}

}  // namespace stanchion::codegen::gpu
