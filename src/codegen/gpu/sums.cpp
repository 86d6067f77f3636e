#include "codegen/gpu/sums.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace stanchion::codegen::gpu {
namespace {

constexpr int kIntoScratch = -1;  // The storage of a piece's target, which is overwritten.
constexpr int64_t kLongestForWorker = 32;
constexpr int64_t kLongestForGroup = 2560;
constexpr int64_t kLoadsInFlight = 8;

// Segments with one storage as their target, summed each by a group, or each by a worker.
struct Section {
  int storage = 0;
  bool by_group = false;
  int64_t count = 0;
  int table = 0;  // Begin, end and target of each.
  int64_t first_group = 0;

  int64_t groups() const { return by_group ? count : ceil_div(count, kWorkers); }
};

std::vector<Section> make_sections(Plan& plan, std::span<const Segment> segments) {
  std::map<std::pair<int, bool>, std::vector<int32_t>> tables;
  for (const Segment& segment : segments) {
    std::vector<int32_t>& table = tables[{segment.target.storage, segment.end - segment.begin > kLongestForWorker}];
    for (const int64_t entry : {segment.begin, segment.end, segment.target.offset}) {
      table.push_back(static_cast<int32_t>(entry));
    }
  }
  std::vector<Section> sections;
  for (auto& [key, table] : tables) {
    const int64_t first_group = sections.empty() ? 0 : sections.back().first_group + sections.back().groups();
    const int64_t count = std::ssize(table) / 3;
    sections.push_back({key.first, key.second, count, plan.add_table("segments", std::move(table)), first_group});
  }
  return sections;
}

// Adds elements first, first + step, ... of the source, up to `end`.
void add_up(KernelWriter& w, const View& source, Node* first, Node* end, int64_t step, const View& sum) {
  ir::Builder& b = w.b;
  const int64_t span = step * kLoadsInFlight;
  b.loop(b.op(Op::Div, {b.add(b.sub(end, first), span - 1), w.integer(span)}), [&](Node* turn) {
    std::vector<Node*> terms;
    for (int64_t k = 0; k < kLoadsInFlight; ++k) {
      Node* index = b.add(b.add(first, w.times(turn, span)), k * step);
      Node* term = w.load(source, b.op(Op::Min, {index, b.add(end, -1)}));
      terms.push_back(b.select(b.op(Op::Lt, {index, end}), term, b.real(0)));
    }
    for (Node* term : terms) w.accumulate(sum, w.integer(0), term);
  });
}

void add_sum_kernel(Context& context, std::span<const Segment> segments, const Scratch& scratch) {
  const std::vector<Section> sections = make_sections(context.plan, segments);
  KernelWriter w(context, static_cast<int>(sections.back().first_group + sections.back().groups()));
  ir::Builder& b = w.b;
  // Runs `body` with the entry of the table that is this thread's, if there is one.
  const auto in_section = [&](const Section& section, const std::function<void(const View& entry)>& body) {
    Node* group = b.add(w.group, -section.first_group);
    Node* segment = section.by_group ? group : b.add(w.times(group, kWorkers), w.worker);
    b.branch(b.op(Op::And, {b.op(Op::Le, {w.integer(0), segment}), w.below(segment, section.count)}),
             [&] { body(w.slice(w.storage(section.table), w.times(segment, 3))); });
  };
  const auto field = [&](const View& entry, int k) { return w.load(entry, w.integer(k), Type::Int); };
  const auto deliver = [&](const Section& section, const View& entry, Sum total) {
    section.storage == kIntoScratch ? w.store_sum(w.as_sums(w.storage(scratch.storage), 1), field(entry, 2), total)
                                    : w.add_sum(w.storage(section.storage), field(entry, 2), total);
  };

  const View sum = w.zeroed_sums(1);
  for (const Section& section : sections) {
    in_section(section, [&](const View& entry) {
      Node* first = section.by_group ? b.add(field(entry, 0), w.worker) : field(entry, 0);
      add_up(w, w.storage(scratch.storage), first, field(entry, 1), section.by_group ? kWorkers : 1, sum);
      if (!section.by_group) deliver(section, entry, w.load_sum(sum, w.integer(0)));
    });
  }
  if (std::ranges::any_of(sections, &Section::by_group)) {
    w.sum_over_workers(sum, 1, [&](Node*, Sum total) {
      for (const Section& section : sections) {
        if (section.by_group) in_section(section, [&](const View& entry) { deliver(section, entry, total); });
      }
    });
  }
  w.finish(fmt::format("{} sums", segments.size()));
}

}  // namespace

Rounds plan_rounds(const Context& context, std::vector<Segment> segments, Scratch& scratch) {
  const Plan& plan = context.plan;
  const int64_t size = context.sum_size();
  Rounds rounds;
  while (!segments.empty()) {
    std::vector<Segment>& round = rounds.emplace_back();
    std::vector<Segment> later;
    std::vector<std::vector<bool>> taken(plan.storages.size());
    for (const Segment& segment : segments) {
      const int64_t length = segment.end - segment.begin;
      std::vector<bool>& marks = taken[segment.target.storage];
      marks.resize(plan.storages[segment.target.storage].size);
      if (length > kLongestForGroup) {
        const int64_t pieces = ceil_div(length, kLongestForGroup);
        const int64_t first = scratch.reserve(pieces * size);
        const auto cut = [&](int64_t k) { return segment.begin + length * k / pieces; };
        for (int64_t k = 0; k < pieces; ++k) round.push_back({{kIntoScratch, first + k * size}, cut(k), cut(k + 1)});
        later.push_back({segment.target, first, first + pieces * size});
      } else {
        (marks[segment.target.offset] ? later : round).push_back(segment);
        marks[segment.target.offset] = true;
      }
    }
    segments = std::move(later);
  }
  return rounds;
}

void add_sum_kernels(Context& context, const Rounds& rounds, const Scratch& scratch) {
  for (const std::vector<Segment>& round : rounds) add_sum_kernel(context, round, scratch);
}

}  // namespace stanchion::codegen::gpu
