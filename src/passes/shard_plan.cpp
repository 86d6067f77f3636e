// Each iteration of a split loop has one owner, which makes its additions to the target and its checks. A backward
// sweep finds the elements that the shard's later statements read, and so the other iterations that it must run for
// their stores. What a loop carries from one iteration to the next is computed in all of them.
#include "passes/shard_plan.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

namespace stanchion::passes {
namespace {

constexpr double kUnknownLength = 16;
constexpr double kMostCarriedShare = 0.75;
constexpr double kWorthGoingInside = 0.8;
constexpr int64_t kChunksInAShard = 64;
constexpr int kMostProbes = 256;

using OptionalSlice = std::optional<Slice>;

bool has_ragged_loops(const Node* loop) {
  bool found = false;
  ir::walk(*loop->blocks[0], [&](const Node* node) { found |= node->op == Op::For && node->args[0]->op != Op::Const; });
  return found;
}

// Bounds on ragged loops are close only over a few rows at a time.
std::vector<Interval> chunks_of(const Node* loop, Interval rows, int64_t most) {
  const int64_t count = std::min(rows.size(), has_ragged_loops(loop) ? most : 1);
  std::vector<Interval> chunks;
  for (int64_t k = 0; k < count; ++k) chunks.push_back(rows.part(k, count));
  return chunks;
}

double length_of(const Node* loop, Intervals& intervals) {
  const ir::Range count = intervals.range(loop->args[0]);
  if (count.high >= ir::kUnbounded || loop->args.size() > 1) return std::clamp(count.high, 0.0, kUnknownLength);
  return (std::max(count.low, 0.0) + std::max(count.high, 0.0)) / 2;
}

bool is_carried(const ir::BufferUse& use, const Node* loop) {
  return use.written() && use.read && !ir::owned_dimension(use, loop);
}

class Planner {
 public:
  Planner(const ir::Module& module, const Node* target, int shard, int shards)
      : module_(module), target_(target), shard_(shard), shards_(shards) {}

  ShardPlan run(const Block& body) {
    plan_block(body, true);
    return std::move(plan_);
  }

 private:
  Work plan_block(const Block& block, bool outermost) {
    Work total;
    for (Node* node : block.nodes | std::views::reverse) {
      Verdict verdict{node};
      if (node->op == Op::If) {
        const Work otherwise = plan_block(*node->blocks[1], outermost);
        const Work then = plan_block(*node->blocks[0], outermost);
        verdict.work = {std::max(then.whole, otherwise.whole), std::max(then.kept, otherwise.kept)};
      } else if (node->op == Op::For) {
        verdict = plan_loop(node, outermost);
      } else {
        Intervals intervals(module_);
        ir::walk(node, [&](const Node* inner) { note_reads(inner, intervals); });
        const double work = work_of(node, intervals, {});
        verdict = {node, {work, work}, "it is one operation, such as a factorisation or a solver"};
      }
      if (outermost && node->op != Op::If) plan_.verdicts.push_back(verdict);
      total.whole += verdict.work.whole;
      total.kept += verdict.work.kept;
    }
    return total;
  }

  Verdict plan_loop(Node* loop, bool outermost) {
    const ir::Effects effects = ir::effects_of(loop);
    if (effects.ordered) return plan_inside(loop, effects, "it prints");
    if (loop->args.size() > 1) return plan_inside(loop, effects, "its number of iterations is not known in advance");
    if (too_short(loop, outermost)) return plan_inside(loop, effects, "it has too few rows");
    if (loop->args[0]->op != Op::Const) {
      const auto is_output = [&](const ir::BufferUse& use) { return use.written() && use.buffer != target_; };
      if (std::ranges::none_of(effects.buffers, is_output)) return split_at_run_time(loop);
      return plan_inside(loop, effects, "its number of iterations is not known in advance");
    }
    const Slice carried = slice_writes(loop, effects, [&](const ir::BufferUse& use) { return is_carried(use, loop); });
    const Interval all{0, loop->args[0]->number};
    if (work_of_rows(loop, all, carried) > kMostCarriedShare * work_of_rows(loop, all, {})) {
      return plan_inside(loop, effects, "each row depends on those before it");
    }
    return split(loop, effects, carried);
  }

  // Whether the shards would get more even shares from the loops in this one, or nothing worth having.
  bool too_short(const Node* loop, bool outermost) const {
    Intervals intervals(module_);
    const auto is_long = [&](const Node* node) {
      return node->op == Op::For && length_of(node, intervals) >= 2.0 * shards_;
    };
    if (!outermost && !is_long(loop)) return true;
    double inner = 0;
    for (const Node* node : loop->blocks[0]->nodes)
      inner += node->parallel && is_long(node) ? work_of(node, intervals, {}) : 0;
    const double inner_share = inner / (1 + work_of(*loop->blocks[0], intervals, {}));
    const double length = std::max(length_of(loop, intervals), 1.0);
    return 1 - inner_share + inner_share / shards_ < kWorthGoingInside * std::ceil(length / shards_) / length;
  }

  // Every shard runs all the iterations, but may split the loops in them.
  Verdict plan_inside(Node* loop, const ir::Effects& effects, std::string_view obstacle) {
    for (const ir::BufferUse& use : effects.buffers) {
      if (use.read && use.written()) include(needed_, use.buffer, whole_box(use.buffer));
    }
    const Work body = plan_block(*loop->blocks[0], false);
    Intervals intervals(module_);
    note_reads(loop, intervals);
    const double length = length_of(loop, intervals);
    return {loop, {length * (1 + body.whole), length * (1 + body.kept)}, obstacle};
  }

  Verdict split_at_run_time(Node* loop) {
    plan_.loops[loop] = {};
    Intervals intervals(module_);
    const ir::Range count = intervals.range(loop->args[0]);
    const auto part = [&](double length) {
      return Interval{0, static_cast<int64_t>(std::clamp(length, 0.0, 0x1p40))}.part(shard_, shards_);
    };
    note_reads(loop, {part(count.low).begin, part(count.high).end}, {});
    const double work = work_of(loop, intervals, {});
    return {loop, {work, work / shards_}};
  }

  Verdict split(Node* loop, const ir::Effects& effects, const Slice& carried) {
    const Interval all{0, loop->args[0]->number};
    const bool adds = effects.find(target_) != nullptr;
    const Interval needed = needed_rows(loop, effects);
    Interval own = adds || effects.checks ? own_rows(loop) : needed;
    if (!adds && own.overlaps(needed)) own = hull(own, needed);  // To check a row twice does no harm.

    std::array cuts{all.begin, all.end, own.begin, own.end, needed.begin, needed.end};
    std::ranges::sort(cuts);
    Verdict verdict{loop, {work_of_rows(loop, all, {})}};
    verdict.obstacle = !needed.empty() && (!adds || !own.contains(needed))
                           ? "later lines need its results for the other rows too"
                       : carried.empty() ? "its rows are few or uneven"
                                         : "each row depends on those before it";
    std::vector<SplitLoop::Piece>& pieces = plan_.loops[loop].pieces.emplace();
    for (size_t k = 1; k < cuts.size(); ++k) {
      const Interval rows{cuts[k - 1], cuts[k]};
      if (rows.empty()) continue;
      OptionalSlice slice;
      if (!own.contains(rows)) {
        const auto is_output = [&](const ir::BufferUse& use) { return use.buffer != target_; };
        slice = needed.contains(rows) ? slice_writes(loop, effects, is_output) : carried;
        if (slice->empty()) continue;
      }
      verdict.work.kept += work_of_rows(loop, rows, slice);
      if (!pieces.empty() && pieces.back().rows.end == rows.begin && pieces.back().slice == slice) {
        pieces.back().rows.end = rows.end;
      } else {
        pieces.push_back({rows, std::move(slice)});
      }
    }
    for (const SplitLoop::Piece& piece : pieces) note_reads(loop, piece.rows, piece.slice);
    return verdict;
  }

  static Slice slice_writes(Node* loop, const ir::Effects& effects,
                            const std::function<bool(const ir::BufferUse&)>& chosen) {
    std::vector<const Node*> buffers;
    for (const ir::BufferUse& use : effects.buffers) {
      if (use.written() && chosen(use)) buffers.push_back(use.buffer);
    }
    return slice_loop(loop, [&](const Node* node) {
      return std::ranges::any_of(buffers, [&](const Node* buffer) { return writes(node, buffer); });
    });
  }

  // Equal numbers of rows, or equal work if the rows differ.
  Interval own_rows(const Node* loop) const {
    const Interval all{0, loop->args[0]->number};
    const std::vector<Interval> chunks = chunks_of(loop, all, kChunksInAShard * shards_);
    if (chunks.size() <= 1) return all.part(shard_, shards_);
    std::vector<double> before{0};
    for (const Interval chunk : chunks) before.push_back(before.back() + work_of_chunk(loop, chunk, {}));
    const auto start = [&](int shard) {
      const double wanted = before.back() * shard / shards_;
      size_t k = 0;
      while (k < chunks.size() && std::midpoint(before[k], before[k + 1]) < wanted) ++k;
      return k < chunks.size() && shard < shards_ ? chunks[k].begin : all.end;
    };
    return {start(shard_), start(shard_ + 1)};
  }

  // From the first iteration that may write what is read later, to the last.
  Interval needed_rows(const Node* loop, const ir::Effects& effects) const {
    std::vector<const Node*> outputs;
    for (const ir::BufferUse& use : effects.buffers) {
      if (is_carried(use, loop) || use.buffer == target_ || !needed_.contains(use.buffer)) continue;
      std::ranges::copy_if(use.accesses, std::back_inserter(outputs),
                           [](const Node* node) { return node->op != Op::Load; });
    }
    int probes = 0;
    const std::function<Interval(Interval, int)> outermost = [&](Interval rows, int side) -> Interval {
      Intervals intervals(module_, loop, rows);
      const auto is_needed = [&](const Node* write) {
        const std::optional<Box> box = intervals.box(write);
        return box && std::ranges::equal(*box, needed_.at(write->buffer()), &Interval::overlaps);
      };
      if (rows.empty() || std::ranges::none_of(outputs, is_needed)) return {};
      if (rows.size() == 1 || ++probes > kMostProbes) return rows;
      const Interval found = outermost(rows.part(side, 2), side);
      return found.empty() ? outermost(rows.part(1 - side, 2), side) : found;
    };
    const Interval first = outermost({0, loop->args[0]->number}, 0);
    return hull(first, outermost({0, loop->args[0]->number}, 1));
  }

  void note_reads(const Node* loop, Interval rows, const OptionalSlice& slice) {
    for (const Interval chunk : chunks_of(loop, rows, kChunksInAShard)) {
      Intervals intervals(module_, loop, chunk);
      ir::walk(*loop->blocks[0], [&](const Node* node) {
        if (!slice || slice->contains(node)) note_reads(node, intervals);
      });
    }
  }

  void note_reads(const Node* node, Intervals& intervals) {
    for (const Node* buffer : node->args) {
      if (!buffer->is_buffer() || buffer->op == Op::Data || node->op == Op::Store) continue;
      if (const auto box = node->is_access() ? intervals.box(node) : whole_box(buffer)) include(needed_, buffer, *box);
    }
  }

  double work_of_rows(const Node* loop, Interval rows, const OptionalSlice& slice) const {
    double work = 0;
    for (const Interval chunk : chunks_of(loop, rows, kChunksInAShard)) work += work_of_chunk(loop, chunk, slice);
    return work;
  }

  double work_of_chunk(const Node* loop, Interval rows, const OptionalSlice& slice) const {
    Intervals intervals(module_, loop, rows);
    return static_cast<double>(rows.size()) * (1 + work_of(*loop->blocks[0], intervals, slice));
  }

  double work_of(const Block& block, Intervals& intervals, const OptionalSlice& slice) const {
    double work = 0;
    for (const Node* node : block.nodes) work += !slice || slice->contains(node) ? work_of(node, intervals, slice) : 0;
    return work;
  }

  double work_of(const Node* node, Intervals& intervals, const OptionalSlice& slice) const {
    if (node->blocks.empty()) return ir::estimate_work(module_, node);
    double work = 0;
    for (const Block* block : node->blocks) work = std::max(work, work_of(*block, intervals, slice));
    return (node->op == Op::For ? length_of(node, intervals) : 1) * (1 + work);
  }

  const ir::Module& module_;
  const Node* target_;
  int shard_;
  int shards_;
  Boxes needed_;  // What this shard may read after the present statement.
  ShardPlan plan_;
};

}  // namespace

ShardPlan plan_shard(const ir::Function& function, const Node* target, int shard, int shards) {
  return Planner(*function.module, target, shard, shards).run(*function.body);
}

}  // namespace stanchion::passes
