#include "passes/shard.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <map>
#include <ranges>
#include <set>

#include "passes/shard_plan.hpp"

namespace stanchion::passes {
namespace {

constexpr double kNoteworthyShare = 0.05;
constexpr double kLeastWorthwhileWork = 1e5;  // Some microseconds of vector code.
constexpr size_t kMostNamedLines = 8;

// Null unless the function clears the target once, and then only adds to it.
const Node* find_plain_target(const ir::Function& function, int target_argument) {
  const Node* target = nullptr;
  bool plain = true;
  int uses = 0;
  ir::walk(*function.body, [&](const Node* node) {
    if (node->op == Op::Argument && node->number == target_argument) target = node;
    if (std::ranges::find(node->args, target) == node->args.end()) return;
    const bool clears = node->op == Op::Store && node->value()->op == Op::Const && node->value()->real == 0;
    plain &= uses++ == 0 ? clears && node->parent == function.body : node->op == Op::Accumulate;
  });
  return plain ? target : nullptr;
}

void leave_only_zero(ir::Function& function, int target_argument) {
  std::erase_if(function.body->nodes, [](const Node* node) { return node->op != Op::Argument; });
  const auto target = std::ranges::find(function.body->nodes, target_argument, &Node::number);
  ir::Builder b(function);
  b.store(*target, {}, b.real(0));
}

class ShardWriter : public Rewriter {
 public:
  ShardWriter(ir::Function& function, const Node* target, const Shard& shard)
      : Rewriter(function, ir::Hoisting::Certain),
        target_(target),
        shard_(shard),
        plan_(plan_shard(function, target, shard.index, shard.count)) {}

  using Rewriter::clone;
  void clone(Node* node) override {
    if (piece_) {
      if (!piece_->slice || piece_->slice->contains(node)) Rewriter::clone(node);
    } else if (const auto split = plan_.loops.find(node); split != plan_.loops.end()) {
      clone_split(node, split->second);
    } else if (shard_.index == 0 || !(node->op == Op::Print || (node->op == Op::Accumulate && writes(node, target_)))) {
      Rewriter::clone(node);
    }
  }

 private:
  void clone_split(Node* loop, const SplitLoop& split) {
    if (split.pieces) {
      for (const SplitLoop::Piece& piece : *split.pieces)
        clone_rows(loop, piece, b.integer(piece.rows.begin), b.integer(piece.rows.end));
      return;
    }
    Node* count = b.op(Op::Max, {(*this)(loop->args[0]), b.integer(0)});
    const auto start = [&](int shard) {
      return b.op(Op::Div, {b.mul(count, b.integer(shard)), b.integer(shard_.count)});
    };
    Node* begin = start(shard_.index);
    clone_rows(loop, {}, begin, start(shard_.index + 1));
  }

  void clone_rows(Node* loop, const SplitLoop::Piece& piece, Node* begin, Node* end) {
    b.span = loop->span;
    piece_ = &piece;
    const auto body = [&](Node* index) {
      bind(loop, b.add(index, begin));
      clone(*loop->blocks[0]);
    };
    b.loop(b.sub(end, begin), body, nullptr, loop->parallel);
    piece_ = nullptr;
  }

  const Node* target_;
  const Shard& shard_;
  ShardPlan plan_;
  const SplitLoop::Piece* piece_ = nullptr;
};

// As "model.stan:12,14".
std::string lines_of(Node* statement) {
  std::map<std::string, std::set<int>> lines;
  ir::walk(statement, [&](const Node* node) {
    const bool computes =
        node->op == Op::Routine || node->op == Op::Store || (node->is_pure() && node->type == ir::Type::Real);
    if (!node->span.file || !(computes || node == statement)) return;
    std::set<int>& known = lines[std::filesystem::path(node->span.file->path).filename().string()];
    if (known.size() < kMostNamedLines) known.insert(line_of(node->span));
  });
  std::vector<std::string> files;
  for (const auto& [file, numbers] : lines) files.push_back(fmt::format("{}:{}", file, fmt::join(numbers, ",")));
  return fmt::to_string(fmt::join(files, " "));
}

std::string describe(const Verdict& verdict, double whole_work, int shards) {
  const std::string subject =
      fmt::format("{} ({:.0f}% of the work)", lines_of(verdict.statement), 100 * verdict.work.whole / whole_work);
  // Of what an even split would save.
  const double saved = (1 - verdict.work.kept / verdict.work.whole) / (1 - 1.0 / shards);
  if (saved > 0.85) return "  Split: " + subject;
  return fmt::format("  {} split: {}, as {}", saved > 0.15 ? "Partly" : "Not", subject, verdict.obstacle);
}

std::vector<std::string> describe(const ShardPlan& plan, int shards) {
  Work total{1, 1};
  for (const Verdict& verdict : plan.verdicts) {
    total.whole += verdict.work.whole;
    total.kept += verdict.work.kept;
  }
  int64_t rows = 0;
  for (const auto& [loop, split] : plan.loops) rows += ir::constant_int(loop->args[0]).value_or(0);
  std::vector<std::string> notes{
      fmt::format("{} shards share loops of {} rows in all, and each has about {:.0f}% of the work.", shards, rows,
                  100 * total.kept / total.whole)};
  for (const Verdict& verdict : plan.verdicts | std::views::reverse) {
    if ((!verdict.statement->blocks.empty() || verdict.statement->op == Op::Routine) &&
        verdict.work.kept >= kNoteworthyShare * total.kept)
      notes.push_back(describe(verdict, total.whole, shards));
  }
  if (total.whole < kLeastWorthwhileWork)
    notes.emplace_back("  A gradient has so little work that the messages may cost more than the shards save.");
  return notes;
}

}  // namespace

void keep_shard(ir::Function& function, int target_argument, Shard& shard) {
  const Node* target = find_plain_target(function, target_argument);
  if (!target) {
    shard.notes = {"Nothing is split, as the program reads target(). The first shard has all the work."};
    if (shard.index > 0) leave_only_zero(function, target_argument);
    return;
  }
  // Of one in the middle, which has neighbours on both sides.
  shard.notes = describe(plan_shard(function, target, shard.count / 2, shard.count), shard.count);
  ShardWriter(function, target, shard).run();
}

}  // namespace stanchion::passes
