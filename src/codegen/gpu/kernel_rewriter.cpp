#include "codegen/gpu/kernel_rewriter.hpp"

namespace stanchion::codegen::gpu {
namespace {

class KernelRewriter : public ir::Cloner {
 public:
  KernelRewriter(ir::Builder& builder, const Replacement& replace) : Cloner(builder), replace_(replace) {}

  using Cloner::clone;
  void clone(Node* node) override {
    builder_.span = node->span;
    if (replace_(node, builder_, *this)) return;
    Cloner::clone(node);
    const bool has_given_range = node->op == Op::Argument || node->op == Op::ThreadId || node->op == Op::GroupId;
    if (has_given_range) (*this)(node)->range = node->range;
  }

 private:
  const Replacement& replace_;
};

}  // namespace

std::shared_ptr<ir::Function> rewrite_kernel(const ir::Function& kernel, std::string name, const Replacement& replace) {
  auto result = std::make_shared<ir::Function>(*kernel.module, std::move(name));
  ir::Builder builder(*result, ir::Hoisting::None);
  KernelRewriter(builder, replace).clone(*kernel.body);
  return result;
}

}  // namespace stanchion::codegen::gpu
