// A split loop as a Task, and the code that hands it to the threads.
#include <algorithm>
#include <unordered_set>

#include "codegen/cpu/function_emitter.hpp"
#include "codegen/cpu/vector_emitter.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {
namespace {

// The scalars and buffers from outside that the loop uses.
std::vector<const ir::Node*> inputs_of(const ir::Node* loop) {
  std::vector<const ir::Node*> inputs;
  std::unordered_set<const ir::Node*> seen;
  llvm::walk_executed(*loop->blocks[0], [&](const ir::Node* node) {
    // A Check's other operands are only for its message.
    for (const ir::Node* arg : std::span(node->args).first(node->op == ir::Op::Check ? 1 : node->args.size())) {
      if (arg->op != ir::Op::Const && seen.insert(arg).second && !ir::is_within(arg, loop)) inputs.push_back(arg);
    }
  });
  return inputs;
}

// Runs `body` on each run of elements of a buffer of known size.
void for_each_vector(llvm::Code& code, const ir::Node* buffer, int width,
                     const std::function<void(Value offset, int width)>& body) {
  const int64_t size = *ir::static_size(buffer);
  int64_t done = size / width * width;
  code.loop(code.integer(done), [&](Value offset) { body(offset, width); }, width);
  for (int rest = width / 2; rest > 0; rest /= 2) {
    if (size - done < rest) continue;
    body(code.integer(done), rest);
    done += rest;
  }
}

Memory partial_of(llvm::Code& code, Memory partials, const SplitLoop& split, const SplitLoop::Partial& partial,
                  Value block, llvm::Type element) {
  const Value start = code.multiply(block, code.integer(split.bytes_per_block));
  partials = code.at(partials, code.add(start, code.integer(partial.offset)));
  partials.element = element;
  return partials;
}

}  // namespace

void FunctionEmitter::emit_split_loop(const ir::Node* loop, const SplitLoop& split) {
  leave_if_rejected();
  llvm::Unit& unit = code_.unit();
  const Value task = program_.add_function("task", unit.integer(32), {unit.pointer(), unit.integer()}, false);
  llvm::Code task_code(unit, task);
  FunctionEmitter inner(program_, task_code, function_);

  std::vector<Value> captured;
  const auto pass = [&](Value value) {
    if (llvm::known_integer(value)) return value;
    captured.push_back(value);
    Memory word = task_code.at({task_code.parameter(1), unit.integer()}, task_code.integer(captured.size() - 1));
    word.element = llvm::type_of(value);
    return task_code.load(word);
  };
  const Memory partials = reserve(&split, unit.integer(8), split.blocks * split.bytes_per_block);
  const Memory inner_partials{pass(partials.address), partials.element};
  const int width = program_.instructions.width;
  for (const ir::Node* input : inputs_of(loop)) {
    if (!input->is_buffer()) {
      inner.bind(input, pass(value(input)));
      continue;
    }
    llvm::Buffer shared = buffer(input);
    for (Value& dim : shared.dims) dim = pass(dim);
    Memory& memory = shared.memory;
    const auto partial = std::ranges::find(split.partials, input, &SplitLoop::Partial::buffer);
    if (partial == split.partials.end()) {
      memory.address = pass(memory.address);
    } else {
      memory = partial_of(task_code, inner_partials, split, *partial, task_code.parameter(2), memory.element);
      memory.alias_tag = unit.new_alias_tag();
      for_each_vector(task_code, input, width, [&](Value offset, int lanes) {
        task_code.store(task_code.at(memory, offset), task_code.neutral(llvm::with_width(memory.element, lanes)));
      });
    }
    inner.bind(input, shared);
  }
  task_code.finish(inner.with_checks([&] { inner.emit_block_of(loop, split, task_code.parameter(2)); }));

  const Memory words = code_.local(unit.integer(), std::ssize(captured));
  for (size_t k = 0; k < captured.size(); ++k) code_.store(code_.at(words, code_.integer(k)), captured[k]);
  leave_unless_ok(code_.call(field(offsetof(Frame, run_blocks)), unit.integer(32),
                             {code_.parameter(0), task, words.address, code_.integer(split.blocks)}));

  code_.loop(code_.integer(split.blocks), [&](Value block) {
    for (const SplitLoop::Partial& partial : split.partials) {
      const Memory total = buffer(partial.buffer).memory;
      const Memory own = partial_of(code_, partials, split, partial, block, total.element);
      for_each_vector(code_, partial.buffer, width, [&](Value offset, int lanes) {
        code_.accumulate(code_.at(total, offset), code_.load(code_.at(own, offset), lanes));
      });
    }
  });
}

void FunctionEmitter::emit_block_of(const ir::Node* loop, const SplitLoop& split, Value block) {
  const Value count = value(loop->args[0]);
  const int64_t granules = *llvm::known_integer(count) / split.granule;
  const auto start_of = [&](Value number) {
    const Value before =
        code_.divide_naturals(code_.multiply(number, code_.integer(granules)), code_.integer(split.blocks));
    return code_.multiply(before, code_.integer(split.granule));
  };
  const Value begin = start_of(block);
  const Value next = code_.add(block, code_.integer(1));
  const Value end = code_.select(code_.equal(next, code_.integer(split.blocks)), count, start_of(next));
  if (const VectorLoop* plan = program_.schedule.vector_loop(loop)) {
    return VectorEmitter(*this, plan->variation, plan->width).emit_loop(*plan, begin, end);
  }
  code_.loop(code_.subtract(end, begin), [&](Value index) { emit_iteration(loop, code_.add(begin, index)); });
}

}  // namespace stanchion::codegen::cpu
