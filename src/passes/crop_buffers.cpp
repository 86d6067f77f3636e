#include "passes/intervals.hpp"
#include "passes/shard.hpp"

namespace stanchion::passes {
namespace {

constexpr double kMostKeptShare = 0.75;

ir::DataArray cropped(const ir::DataArray& array, const Box& box) {
  ir::DataArray part{array.name, array.type};
  for (const Interval indices : box) part.dims.push_back(indices.size());
  const auto copy = [&](auto& to, const auto& from) {
    to.reserve(part.size() + ir::kPadding);
    for_each_element(array, box, [&](int64_t position) { to.push_back(from[position]); });
  };
  array.type == ir::Type::Int ? copy(part.ints, array.ints) : copy(part.reals, array.reals);
  return part;
}

class Cropper : public Rewriter {
 public:
  explicit Cropper(ir::Function& function) : Rewriter(function, ir::Hoisting::Certain) {
    Intervals intervals(*function.module);
    ir::walk(*function.body, [&](const Node* node) {
      for (const Node* buffer : node->args) {
        if ((buffer->op != Op::Alloc && buffer->op != Op::Data) || !ir::static_size(buffer)) continue;
        if (const auto box = node->is_access() ? intervals.box(node) : whole_box(buffer)) include(kept_, buffer, *box);
      }
    });
    std::erase_if(kept_, [](const auto& entry) {
      double size = 1;
      for (const Interval indices : entry.second) size *= static_cast<double>(indices.size());
      return size >= kMostKeptShare * static_cast<double>(*ir::static_size(entry.first));
    });
  }

  using Rewriter::clone;
  void clone(Node* node) override {
    const auto kept = kept_.find(node->is_access() ? node->buffer() : node);
    if (kept == kept_.end()) return Rewriter::clone(node);
    const Box& box = kept->second;
    b.span = node->span;
    if (node->op == Op::Data)
      return bind(node, b.data(source.module->add_data(cropped(*source.module->data[node->number], box))));
    std::vector<Node*> args = (*this)(node->args);
    for (size_t d = 0; d < box.size(); ++d) {
      if (node->op == Op::Alloc) {
        args[d] = b.integer(box[d].size());
      } else {
        args[d + 1] = b.add(args[d + 1], -box[d].begin);
      }
    }
    bind(node, b.make(node->op, node->type, std::move(args), *node));
  }

 private:
  Boxes kept_;
};

}  // namespace

void crop_buffers(ir::Function& function) { Cropper(function).run(); }

}  // namespace stanchion::passes
