#include "codegen/gpu/pieces.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/gpu/kernel_rewriter.hpp"

namespace stanchion::codegen::gpu {
namespace {

// The usual cap is a quarter of the memory, so a storage that fits at all has four pieces or five.
constexpr int64_t kMostPieces = 16;
constexpr size_t kAlignment = 256;

class Cutter {
 public:
  Cutter(Plan& plan, size_t piece_bytes) : plan_(plan), piece_bytes_(piece_bytes) {}

  void cut(int number) {
    const Storage whole = plan_.storages[number];
    const size_t bytes = whole.bytes(plan_.chains);
    if (bytes > kMostPieces * piece_bytes_) return;
    Storage piece = whole;
    piece.common = true;
    piece.piece_of = number;
    for (; piece.first_byte < bytes; piece.first_byte += piece_bytes_) {
      piece.size = static_cast<int64_t>(std::min(piece_bytes_, bytes - piece.first_byte) / whole.element_bytes());
      pieces_[number].push_back(plan_.add(piece));
    }
    if (whole.contents) plan_.storages[number] = {};
  }

  void redirect(std::vector<Step>& steps) {
    std::vector<Step> result;
    for (Step& step : steps) {
      const auto* transfer = std::get_if<Transfer>(&step);
      if (transfer && pieces_.contains(transfer->storage)) {
        for (const int piece : pieces_[transfer->storage]) result.emplace_back(Transfer{transfer->kind, piece});
        continue;
      }
      if (auto* kernel = std::get_if<Kernel>(&step)) redirect(*kernel);
      result.push_back(std::move(step));
    }
    steps = std::move(result);
  }

 private:
  // The first piece takes the place of the whole among the arguments, and the others come last.
  void redirect(Kernel& kernel) {
    std::map<int64_t, std::vector<int64_t>> arguments;
    for (int64_t k = 0, count = std::ssize(kernel.storages); k < count; ++k) {
      const auto found = pieces_.find(kernel.storages[k]);
      if (found == pieces_.end()) continue;
      kernel.storages[k] = found->second[0];
      arguments[k] = {k};
      for (const int piece : std::span(found->second).subspan(1)) {
        arguments[k].push_back(std::ssize(kernel.storages));
        kernel.storages.push_back(piece);
      }
    }
    if (arguments.empty()) return;
    std::shared_ptr<ir::Function>& rewritten = rewritten_[kernel.function];
    if (!rewritten) rewritten = rewrite(kernel, arguments);
    kernel.function = rewritten;
  }

  std::shared_ptr<ir::Function> rewrite(const Kernel& kernel,
                                        const std::map<int64_t, std::vector<int64_t>>& arguments) const {
    std::map<const Node*, std::vector<Node*>> buffers;
    return rewrite_kernel(*kernel.function, kernel.function->name, [&](Node* node, ir::Builder& b, ir::Cloner& copy) {
      if (node->op == Op::Argument && arguments.contains(node->number)) {
        const std::vector<int64_t>& numbers = arguments.at(node->number);
        const auto size_of = [&](int64_t number) { return plan_.storages[kernel.storages[number]].size; };
        // A kernel may see each element as several words.
        const int64_t words = node->args[0]->number /
                              std::transform_reduce(numbers.begin(), numbers.end(), int64_t{0}, std::plus(), size_of);
        for (const int64_t number : numbers) {
          Node* size = b.integer(words * size_of(number));
          buffers[node].emplace_back(b.make(Op::Argument, node->type, {size}, {.number = number}))->range = node->range;
        }
        return true;
      }
      if (!node->is_access() || !buffers.contains(node->buffer())) return false;
      Node* cell = node->op == Op::Load ? b.alloc(node->type) : nullptr;
      for_piece(b, buffers[node->buffer()], copy(node->indices()[0]), [&](Node* piece, Node* index) {
        if (cell) return b.store(cell, {}, b.load(piece, std::array{index}));
        b.make(node->op, Type::Void, {piece, index, copy(node->value())});
      });
      if (cell) {
        cell->range = node->range;
        copy.bind(node, b.load(cell));
      }
      return true;
    });
  }

  static void for_piece(ir::Builder& b, std::span<Node* const> pieces, Node* index,
                        const std::function<void(Node* piece, Node* index)>& access) {
    Node* size = pieces[0]->args[0];
    if (pieces.size() == 1) return access(pieces[0], index);
    b.branch(
        b.op(Op::Lt, {index, size}), [&] { access(pieces[0], index); },
        [&] { for_piece(b, pieces.subspan(1), b.sub(index, size), access); });
  }

  Plan& plan_;
  size_t piece_bytes_;
  std::map<int, std::vector<int>> pieces_;
  std::map<std::shared_ptr<ir::Function>, std::shared_ptr<ir::Function>> rewritten_;
};

}  // namespace

void cut_into_pieces(Plan& plan, size_t most_bytes) {
  if (std::ranges::any_of(plan.steps, [](const Step& step) { return std::holds_alternative<Dense>(step); })) return;
  Cutter cutter(plan, most_bytes / kAlignment * kAlignment);
  for (int k = 0, count = static_cast<int>(plan.storages.size()); k < count; ++k) {
    if (plan.storages[k].bytes(plan.chains) > most_bytes) cutter.cut(k);
  }
  cutter.redirect(plan.steps);
  for (std::vector<Step>& steps : plan.trajectories.chores) cutter.redirect(steps);
}

}  // namespace stanchion::codegen::gpu
