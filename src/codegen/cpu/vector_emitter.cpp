#include "codegen/cpu/vector_emitter.hpp"

#include <algorithm>
#include <utility>

#include "codegen/llvm/arithmetic.hpp"
#include "codegen/llvm/facts.hpp"

namespace stanchion::codegen::cpu {

using ir::Op;

VectorEmitter::VectorEmitter(FunctionEmitter& scalar, const Variation& variation, int width)
    : scalar_(scalar), code_(scalar.code()), variation_(variation), width_(width) {
  scalar_.lanes = this;
}

VectorEmitter::~VectorEmitter() { scalar_.lanes = nullptr; }

Value VectorEmitter::vector(const ir::Node* node) {
  const auto step = variation_.step(node);
  if (!step) return scalar_.value(node);
  const Value first = code_.splat(scalar_.value(node), width_);
  return *step == 0 ? first : code_.add(first, code_.sequence(width_, *step));
}

std::vector<Value> VectorEmitter::vectors(std::span<ir::Node* const> nodes) {
  std::vector<Value> result;
  for (const ir::Node* node : nodes) result.push_back(vector(node));
  return result;
}

// For a count from 0 to the width.
Value VectorEmitter::lanes_below(Value count) {
  // Without mask registers, a mask is as wide as the reals that it selects.
  const int bits = scalar_.program().instructions.width == 4 ? 64 : 32;
  return code_.less(code_.sequence(width_, 1, bits),
                    code_.splat(code_.resize(count, code_.unit().integer(bits)), width_));
}

void VectorEmitter::under(Value mask, const std::function<void()>& emit) {
  const Value outer = std::exchange(mask_, mask);
  emit();
  mask_ = outer;
}

void VectorEmitter::emit_loop(const VectorLoop& plan, Value begin, Value end) {
  plan_ = &plan;
  accepted_ = code_.local(llvm::with_width(code_.unit().integer(1), width_));
  code_.store(accepted_, code_.splat(code_.integer(-1, 1), width_));
  clear_sums();

  const Value count = code_.subtract(end, begin);
  const auto total = llvm::known_integer(scalar_.value(plan.loop->args[0]));
  const auto whole_vector = [&](Value done) { scalar_.emit_iteration(plan.loop, code_.add(begin, done)); };
  const auto partial_vector = [&](Value done) { emit_partial_vector(code_.add(begin, done), end); };
  if (total && *total % width_ == 0) {
    code_.loop(count, whole_vector, width_);
  } else if (plan.peeled) {
    const Value whole = code_.both(count, code_.integer(-width_));
    code_.loop(whole, whole_vector, width_);
    code_.branch(code_.both(code_.less(whole, count), code_.less(code_.integer(0), count)),
                 [&] { partial_vector(whole); });
  } else {
    code_.loop(count, partial_vector, width_);
  }

  for (size_t k = 0; k < sums_.size(); ++k) total_sum(plan.sums[k], sums_[k]);
  report_rejections();
}

// The vector at `start`, which may reach past the end.
void VectorEmitter::emit_partial_vector(Value start, Value end) {
  const auto least = [&](Value a, Value b) { return code_.select(code_.less(a, b), a, b); };
  if (plan_->overlaps) {
    const Value moved = least(start, code_.subtract(end, code_.integer(width_)));
    fresh_ = code_.invert(lanes_below(code_.subtract(start, moved)));
    scalar_.emit_iteration(plan_->loop, moved);
    fresh_ = nullptr;
  } else {
    under(lanes_below(least(code_.subtract(end, start), code_.integer(width_))),
          [&] { scalar_.emit_iteration(plan_->loop, start); });
  }
}

Value VectorEmitter::emit_scalar_function(Value mask) {
  mask_ = mask;
  scalar_.emit_block(*scalar_.function().body);
  return vector(scalar_.function().result);
}

bool VectorEmitter::emit(const ir::Node* node) {
  switch (node->op) {
    case Op::Store:
    case Op::Accumulate:
      if (variation_.is_local(node->buffer()) && variation_.is_uniform(node->buffer())) return false;
      emit_write(node);
      return true;
    case Op::If:
    case Op::For:
      if (!variation_.diverges(node)) return false;
      node->op == Op::If ? emit_if(node) : emit_divergent_loop(node);
      return true;
    case Op::Check:
      if (variation_.is_uniform(node->args[0])) return false;
      emit_check(node);
      return true;
    case Op::Alloc: emit_alloc(node); return true;
    case Op::Parameter:
    case Op::Linearized: return false;
    default: break;
  }
  if (!variation_.is_varying(node)) return false;
  switch (node->op) {
    case Op::Load: scalar_.bind(node, code_.resize(emit_load(node), scalar_.value_type(node->type))); break;
    case Op::Call: scalar_.bind(node, emit_call(node)); break;
    case Op::HostCall: scalar_.bind(node, emit_host_call(node)); break;
    default: scalar_.bind(node, llvm::emit_arithmetic(code_, node, vectors(node->args)));
  }
  return true;
}

void VectorEmitter::emit_if(const ir::Node* node) {
  const Value condition = vector(node->args[0]);
  for (const int side : {0, 1}) {
    const ir::Block& block = *node->blocks[side];
    if (block.nodes.empty()) continue;
    const Value mask = code_.both(mask_, side == 0 ? condition : code_.invert(condition));
    const auto emit_side = [&] { under(mask, [&] { scalar_.emit_block(block); }); };
    is_cheaper_than_a_branch(block) ? emit_side() : code_.branch(code_.any(mask), emit_side);
  }
}

// Such a block runs even if no lane takes it, so it may hold only what is harmless then.
bool VectorEmitter::is_cheaper_than_a_branch(const ir::Block& block) const {
  constexpr size_t kLongest = 24;
  return block.nodes.size() <= kLongest && std::ranges::all_of(block.nodes, [&](const ir::Node* node) {
           if (node->op == Op::Check) return variation_.is_varying(node->args[0]);
           if (!node->is_access()) return llvm::is_arithmetic(node) || node->op == Op::Linearized;
           if (plan_ && plan_->sum_of.contains(node)) return plan_->sums[plan_->sum_of.at(node)].size == 1;
           if (variation_.is_local(node->buffer())) return node->indices().empty();
           return variation_.is_contiguous(node) || (node->op == Op::Load && node->indices().empty());
         });
}

// The index is the same in all lanes; each drops out at its own count or flag.
void VectorEmitter::emit_divergent_loop(const ir::Node* loop) {
  const Value count = vector(loop->args[0]);
  const auto active = [&](Value index) {
    const Value in_range = code_.both(mask_, code_.less(code_.splat(index, width_), count));
    if (loop->args.size() == 1) return in_range;
    const Memory memory = scalar_.buffer(loop->args[1]).memory;
    const Value flag =
        variation_.is_varying(loop->args[1]) ? code_.load(memory, width_) : code_.splat(code_.load(memory), width_);
    return code_.both(in_range, code_.invert(code_.equal(flag, code_.constant_like(flag, 0))));
  };
  code_.loop([&](Value index) { return code_.any(active(index)); },
             [&](Value index) { under(active(index), [&] { scalar_.emit_iteration(loop, index); }); });
}

void VectorEmitter::emit_check(const ir::Node* node) {
  const Value failed = code_.both(mask_, code_.invert(vector(node->args[0])));
  const auto kind = static_cast<ir::CheckKind>(node->number);
  if (kind == ir::CheckKind::Fatal) return scalar_.check(kind, code_.invert(code_.any(failed)));
  code_.store(accepted_, code_.both(code_.load(accepted_), code_.invert(failed)));
}

void VectorEmitter::report_rejections() {
  scalar_.check(ir::CheckKind::Reject, code_.invert(code_.any(code_.invert(code_.load(accepted_)))));
}

Value VectorEmitter::emit_call(const ir::Node* node) {
  Program& program = scalar_.program();
  const ir::Function& callee = scalar_.function().module->function(node->name);
  if (program.schedule.inlined.contains(node)) {
    std::vector<bool> varying;
    std::vector<Value> arguments;
    for (const ir::Node* arg : node->args) {
      varying.push_back(!variation_.is_uniform(arg));
      arguments.push_back(varying.back() ? vector(arg) : scalar_.value(arg));
    }
    FunctionEmitter inner(program, code_, callee, arguments);
    const Variation variation(callee, varying);
    return VectorEmitter(inner, variation, width_).emit_scalar_function(mask_);
  }
  std::vector<Value> arguments = vectors(node->args);
  arguments.insert(arguments.begin(), code_.parameter(0));
  arguments.push_back(mask_ ? code_.mask_to_bits(mask_) : code_.integer(-1, width_));
  return code_.call(program.callee(callee, node, width_), llvm::with_width(scalar_.value_type(node->type), width_),
                    arguments);
}

Value VectorEmitter::emit_host_call(const ir::Node* node) {
  std::vector<Memory> arguments;
  for (const Value argument : vectors(node->args)) arguments.push_back(code_.spill(argument));
  const Memory results = code_.spill(code_.splat(code_.real(0), width_));
  code_.loop(code_.integer(width_), [&](Value lane) {
    code_.branch(mask_ ? code_.lane_is_set(mask_, lane) : code_.integer(-1, 1), [&] {
      std::vector<Value> scalars;
      for (const Memory& argument : arguments) scalars.push_back(code_.load(code_.at(argument, lane)));
      code_.store(code_.at(results, lane), scalar_.call_host(node, scalars));
    });
  });
  return code_.load(results, width_);
}

}  // namespace stanchion::codegen::cpu
