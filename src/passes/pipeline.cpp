#include "passes/pipeline.hpp"

#include <fmt/core.h>

#include "base/debug.hpp"
#include "ir/calls.hpp"
#include "ir/likelihood.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"
#include "passes/rewriter.hpp"
#include "passes/shard.hpp"

namespace stanchion::passes {
namespace {

constexpr int kMaxRounds = 6;

class MessageStripper : public ir::Cloner {
 public:
  using Cloner::clone;
  using Cloner::Cloner;
  void clone(Node* node) override {
    if (node->op != Op::Check) return Cloner::clone(node);
    builder_.make(Op::Check, ir::Type::Void, {(*this)(node->args[0])}, {.number = node->number, .span = node->span});
  }
};

class Pipeline {
 public:
  Pipeline(const ir::Module& source, ir::Module& module, const PipelineOptions& options)
      : source_(source), module_(module), options_(options) {}

  void finish(const std::string& name, const std::optional<Derivative>& derivative,
              const std::optional<Tangent>& tangent = {}, Shard* shard = nullptr) {
    if (module_.functions.contains(name)) return;
    ir::Function& function = module_.add_function(name);
    const bool is_jacobian = name.ends_with(ir::kJacobianSuffix);
    const bool is_third = name.ends_with(ir::likelihood::kThirdSuffix);
    const bool is_likelihood = is_third || name.ends_with(ir::likelihood::kSecondSuffix);
    const ir::Function& original =
        source_.function(is_jacobian || is_likelihood ? name.substr(0, name.rfind('.')) : name);
    ir::walk(*original.body, [&](const Node* node) {
      if (node->op == Op::Call) finish(node->name, {});
    });
    ir::Builder builder(function);
    MessageStripper stripper(builder);
    ir::Cloner copier(builder);
    ir::Cloner& copy = options_.keep_messages ? copier : stripper;
    copy.clone(*original.body);
    if (original.result) function.result = copy(original.result);
    show(function, "lowering");
    if (is_jacobian) {
      clean_up(function, ir::Hoisting::Certain, "the first clean-up");
      add_jacobian(function, [&](ir::Function& row, const Derivative& of_row) { optimize(row, of_row); });
    }
    if (is_likelihood) differentiate_likelihood(function, is_third);
    if (derivative && tangent) differentiate_twice(function, *derivative, *tangent);
    optimize(function, tangent ? std::nullopt : derivative, shard);
    ir::walk(*function.body, [&](const Node* node) {
      if (node->op != Op::Routine) return;
      const Derivative adjoint{{{0, ir::kGradientArgument}}, ir::kTargetArgument};
      for (const std::string& callee : node->text)
        finish(callee, callee.ends_with(ir::kAdjointSuffix) ? std::optional(adjoint) : std::nullopt);
    });
    show(function, "all passes");
    ir::verify(function);
  }

 private:
  void show(const ir::Function& function, std::string_view stage) const {
    if (function.result || !(dump_requested("passes") || (dump_requested("ir") && stage == "all passes"))) return;
    fmt::print(stderr, "// After {}\n{}\n", stage, ir::to_string(function));
  }

  // Each of these passes opens the way for the others.
  void clean_up(ir::Function& function, ir::Hoisting hoisting, std::string_view stage) const {
    for (int round = 0;; ++round) {
      remove_dead_code(function);
      simplify(function, hoisting);
      remove_dead_code(function);
      bool changed = remove_dead_stores(function);
      remove_dead_code(function);
      if (hoisting == ir::Hoisting::Speculative) {
        changed |= forward_copies(function);
        changed |= share_routines(function);
      }
      if (round < kMaxRounds) changed |= hoist_loops(function, hoisting);
      changed |= contract_buffers(function);
      raise_loops(function);
      if (round < kMaxRounds) {
        changed |= interchange_loops(function, hoisting);
        changed |= fuse_loops(function);
        changed |= recognize_sums(function);
      }
      if (!changed || round == kMaxRounds) break;
    }
    show(function, stage);
  }

  // Forward mode over reverse mode.
  void differentiate_twice(ir::Function& function, Derivative gradient, const Tangent& tangent) const {
    gradient.again = true;
    clean_up(function, ir::Hoisting::Certain, "the first clean-up");
    optimize(function, gradient);
    clean_up(function, ir::Hoisting::Certain, "differentiating");
    add_tangent(function, tangent);
  }

  void differentiate_likelihood(ir::Function& function, bool third) const {
    using namespace ir::likelihood;
    Derivative gradient{{{kLatent, kLatentGradient}}, kValue};
    if (third) gradient.gradient_arguments[kParameters] = kParameterGradient;
    differentiate_twice(
        function, gradient,
        {{{kLatent, kDirection1}}, {{kLatentGradient, kLatentGradient1}, {kParameterGradient, kParameterGradient1}}});
    if (!third) return;
    clean_up(function, ir::Hoisting::Certain, "the first tangent");
    add_tangent(function, {{{kLatent, kDirection2}},
                           {{kLatentGradient1, kLatentGradient12}, {kParameterGradient1, kParameterGradient12}}});
  }

  void split(ir::Function& function, int target_argument, Shard& shard) const {
    for (int round = 0; round < kMaxRounds && options_.execute && tabulate_counters(function, options_.execute);
         ++round)
      clean_up(function, ir::Hoisting::Certain, "tabulating counters");
    raise_loops(function);
    keep_shard(function, target_argument, shard);
    clean_up(function, ir::Hoisting::Certain, "sharding");
    crop_buffers(function);
    clean_up(function, ir::Hoisting::Certain, "cropping");
  }

  void optimize(ir::Function& function, const std::optional<Derivative>& derivative, Shard* shard = nullptr) const {
    if (!options_.optimize) {
      if (shard) keep_shard(function, derivative->target_argument, *shard);
      return derivative ? differentiate(function, *derivative) : void();
    }
    const auto hoisting = derivative ? ir::Hoisting::Certain : ir::Hoisting::Speculative;
    clean_up(function, hoisting, "the first clean-up");
    if (options_.execute && !function.result) {
      if (precompute(function, options_.execute)) clean_up(function, hoisting, "precomputing");
      if (tabulate(function) && precompute(function, options_.execute)) clean_up(function, hoisting, "tabulating");
    }
    if (derivative) {
      if (direct_sums(function, derivative->target_argument)) clean_up(function, hoisting, "directing sums");
      raise_loops(function);
      if (options_.execute && compress_rows(function, derivative->target_argument, options_.execute)) {
        clean_up(function, hoisting, "compressing rows");
      }
      if (shard) split(function, derivative->target_argument, *shard);
      raise_loops(function);
      differentiate(function, *derivative);
      if (derivative->again) return;
      show(function, "differentiating");
      clean_up(function, ir::Hoisting::Speculative, "the last clean-up");
      if (tabulate_levels(function)) clean_up(function, ir::Hoisting::Speculative, "tabulating levels");
    }
    raise_loops(function);
    if (options_.execute && split_recurrences(function))
      clean_up(function, ir::Hoisting::Speculative, "splitting recurrences");
    raise_loops(function);
    scatter_late(function);
    bound_buffers(function);
    if (options_.execute) choose_layouts(function);
    remove_dead_code(function);
  }

  const ir::Module& source_;
  ir::Module& module_;
  const PipelineOptions& options_;
};

}  // namespace

std::unique_ptr<ir::Module> run_pipeline(const ir::Module& source, const std::string& entry,
                                         const PipelineOptions& options) {
  auto module = std::make_unique<ir::Module>();
  module->data = source.data;
  module->host = source.host;
  Pipeline(source, *module, options).finish(entry, options.derivative, options.tangent, options.shard);
  return module;
}

}  // namespace stanchion::passes
