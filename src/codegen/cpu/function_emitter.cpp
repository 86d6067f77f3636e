#include "codegen/cpu/function_emitter.hpp"

#include <algorithm>

#include "codegen/cpu/vector_emitter.hpp"
#include "codegen/llvm/facts.hpp"

namespace stanchion::codegen::cpu {

using ir::Op;

Program::Program(llvm::Unit& unit, const ir::Function& entry, const InstructionSet& instructions, Schedule chosen)
    : instructions(instructions),
      schedule(std::move(chosen)),
      memory(plan_memory(entry, schedule)),
      unit_(unit),
      entry_(entry) {
  const Linkage linkage(entry);
  for (const auto* list : {&linkage.constants, &linkage.effects, &linkage.growing}) {
    for (size_t k = 0; k < list->size(); ++k) link_numbers[(*list)[k]] = k;
  }
}

Value Program::add_function(const std::string& name, llvm::Type result, std::vector<llvm::Type> parameters,
                            bool exported) {
  parameters.insert(parameters.begin(), unit_.pointer());
  const Value function = unit_.add_function(name, result, parameters, exported);
  unit_.describe_readable(function, 0, sizeof(Frame));
  unit_.add_attribute(function, "min-legal-vector-width", "512");
  unit_.add_attribute(function, "prefer-vector-width", "512");
  unit_.add_attribute(function, "probe-stack", "inline-asm");
  unit_.add_attribute(function, "frame-pointer", "all");  // Without one, spilled vectors are not aligned.
  return function;
}

Value Program::alias_tag(const void* storage) {
  Value& tag = alias_tags_[storage];
  if (!tag) tag = unit_.new_alias_tag();
  return tag;
}

void Program::emit_entry() {
  llvm::Code code(unit_, add_function(kEntryName, unit_.integer(32), {}, true));
  code.finish(FunctionEmitter(*this, code, entry_).emit_entry());
}

Value Program::callee(const ir::Function& function, const ir::Node* call, int width) {
  Value& callee = callees_[{&function, width}];
  if (callee) return callee;
  const auto type = [&](const ir::Node* node) { return llvm::with_width(llvm::value_type(unit_, node->type), width); };
  std::vector<llvm::Type> parameters;
  for (const ir::Node* arg : call->args) parameters.push_back(type(arg));
  if (width > 1) parameters.push_back(unit_.integer(width));
  callee = add_function(function.name + "." + std::to_string(width), type(call), parameters, false);
  unit_.describe_pure(callee);

  llvm::Code code(unit_, callee);
  const int count = std::ssize(call->args);
  std::vector<Value> arguments;
  for (int k = 1; k <= count; ++k) arguments.push_back(code.parameter(k));
  FunctionEmitter emitter(*this, code, function, arguments);
  if (width == 1) {
    code.finish(emitter.emit_scalar_function());
  } else {
    const Variation variation(function, std::vector<bool>(count, true));
    const Value mask = code.bits_to_mask(code.parameter(count + 1), width);
    code.finish(VectorEmitter(emitter, variation, width).emit_scalar_function(mask));
  }
  return callee;
}

FunctionEmitter::FunctionEmitter(Program& program, llvm::Code& code, const ir::Function& function,
                                 std::vector<Value> arguments)
    : Emitter(code, function, std::move(arguments)), program_(program) {}

Value FunctionEmitter::emit_entry() {
  int64_t most_words = 1;
  llvm::walk_executed(*function_.body, [&](const ir::Node* node) {
    if (node->op != Op::Routine && node->op != Op::Print) return;
    int64_t words = 0;
    for (const ir::Node* arg : node->args) words += 1 + (arg->is_buffer() ? arg->rank() : 0);
    most_words = std::max(most_words, words);
  });
  words_ = code_.local(code_.unit().integer(), most_words);
  return with_checks([&] { emit_block(*function_.body); });
}

Value FunctionEmitter::with_checks(const std::function<void()>& emit) {
  accepted_ = code_.local(code_.unit().integer(1));
  code_.store(accepted_, code_.integer(-1, 1));
  emit();
  return code_.select(code_.load(accepted_), status(ir::Status::Ok), status(ir::Status::Rejected));
}

Value FunctionEmitter::emit_scalar_function() {
  emit_block(*function_.body);
  return value(function_.result);
}

void FunctionEmitter::emit(const ir::Node* node) {
  limit_straight_code(node);
  if (lanes && lanes->emit(node)) return;
  llvm::Unit& unit = code_.unit();
  switch (node->op) {
    case Op::Argument: {
      const Memory memory{table_entry(offsetof(Frame, arguments), node->number), element_type(node),
                          program_.alias_tag(node)};
      return bind(node, {code_.at(memory, code_.integer(node->offset)), values(node->args)});
    }
    case Op::Data: {
      const Value address = table_entry(offsetof(Frame, constants), program_.link_numbers.at(node));
      return bind(node, {{address, element_type(node), program_.alias_tag(node), true}, values(node->args)});
    }
    case Op::Alloc: return emit_alloc(node);
    case Op::Resizable:
      resizables_[node] = {code_.local(unit.pointer()), code_.local(unit.integer(), node->number)};
      bind(node, {{nullptr, element_type(node), program_.alias_tag(node)}, {}});
      return set_dimensions(node, std::vector<Value>(node->number, code_.integer(0)));
    case Op::Resize: return set_dimensions(node->args[0], values(std::span(node->args).subspan(1)));
    case Op::Dim: return bind(node, buffer(node->args[0]).dims[node->number]);
    case Op::Call: return bind(node, emit_call(node));
    case Op::HostCall: return bind(node, call_host(node, values(node->args)));
    case Op::Random:
      return bind(node, code_.call(field(offsetof(Frame, random)), unit.real(),
                                   {code_.parameter(0), code_.integer(node->number)}));
    case Op::Check: return check(static_cast<ir::CheckKind>(node->number), value(node->args[0]));
    case Op::Print:
    case Op::Routine: return emit_effect(node);
    case Op::For:
      if (const SplitLoop* split = program_.schedule.split_loop(node)) return emit_split_loop(node, *split);
      if (const VectorLoop* plan = program_.schedule.vector_loop(node)) {
        return VectorEmitter(*this, plan->variation, plan->width)
            .emit_loop(*plan, code_.integer(0), value(node->args[0]));
      }
      [[fallthrough]];
    default: return Emitter::emit(node);
  }
}

void FunctionEmitter::emit_iteration(const ir::Node* loop, Value index) {
  const bool is_new_block = !llvm::known_integer(index);
  if (is_new_block) straight_nodes_ = 0;
  Emitter::emit_iteration(loop, index);
  if (is_new_block) straight_nodes_ = 0;
  if (accepted_.address && ir::constant_int(loop->args[0]) == ir::kUnbounded) leave_if_rejected();
}

bool FunctionEmitter::unrolls(const ir::Node* loop, int64_t count) const {
  return count <= 1 || (program_.schedule.unrolled.contains(loop) && count <= llvm::extent_of(loop->args[0]).most);
}

Value FunctionEmitter::field(size_t offset) {
  const Memory frame{code_.parameter(0), code_.unit().pointer(), nullptr, true};
  return code_.load(code_.at(frame, code_.integer(offset / sizeof(void*))));
}

Value FunctionEmitter::table_entry(size_t table_offset, int64_t number) {
  return code_.load(code_.at({field(table_offset), code_.unit().pointer(), nullptr, true}, code_.integer(number)));
}

Value FunctionEmitter::status(ir::Status status) const { return code_.integer(static_cast<int>(status), 32); }

void FunctionEmitter::check(ir::CheckKind kind, Value condition) {
  if (kind == ir::CheckKind::Fatal) return code_.return_if(code_.invert(condition), status(ir::Status::Fatal));
  code_.store(accepted_, code_.both(code_.load(accepted_), condition));
}

// LLVM's time grows with the cube of a basic block's length, so a long one is cut by a test that it cannot remove.
void FunctionEmitter::limit_straight_code(const ir::Node* node) {
  constexpr int kLongest = 400;
  straight_nodes_ += node->op == Op::Call ? 8 : 1;
  if (straight_nodes_ < kLongest || !accepted_.address) return;
  straight_nodes_ = 0;
  code_.store(accepted_, code_.opaque(code_.load(accepted_)));
  code_.return_if(code_.invert(code_.load(accepted_)), status(ir::Status::Rejected));
}

void FunctionEmitter::leave_if_rejected() {
  if (lanes) lanes->report_rejections();
  code_.return_if(code_.invert(code_.load(accepted_)), status(ir::Status::Rejected));
}

Memory FunctionEmitter::reserve(const void* owner, llvm::Type element, int64_t count) {
  if (const auto region = program_.memory.region_of.find(owner); region != program_.memory.region_of.end()) {
    const Memory arena{field(offsetof(Frame, arena)), code_.unit().integer(8)};
    const int64_t& offset = program_.memory.region_offsets[region->second];
    return {code_.at(arena, code_.integer(offset)).address, element, program_.alias_tag(&offset)};
  }
  Memory& memory = on_stack_[owner];  // Shared by the copies of a loop's body.
  if (!memory.address) {
    memory = code_.local(element, std::max<int64_t>(count, 1));
    if (count > 1) memory.alias_tag = program_.alias_tag(owner);
  }
  return memory;
}

void FunctionEmitter::emit_alloc(const ir::Node* node) {
  std::vector<Value> dims = values(node->args);
  if (!is_growing(node)) return bind(node, {reserve(node, element_type(node), *planned_size(node)), dims});
  make_room(node, dims);
  bind(node, {{slot_address(node), element_type(node), program_.alias_tag(node)}, dims});
}

Memory FunctionEmitter::slot_field(const ir::Node* buffer, size_t offset, llvm::Type type) {
  const Memory slots{field(offsetof(Frame, slots)), code_.unit().integer(8)};
  return {code_.at(slots, code_.integer(program_.link_numbers.at(buffer) * sizeof(Slot) + offset)).address, type};
}

Value FunctionEmitter::slot_address(const ir::Node* buffer) {
  return code_.load(slot_field(buffer, offsetof(Slot, data), code_.unit().pointer()));
}

void FunctionEmitter::make_room(const ir::Node* buffer, const std::vector<Value>& dims) {
  const Value zero = code_.integer(0);
  Value bytes = code_.real(llvm::element_bytes(buffer));
  for (const Value dim : dims)
    bytes = code_.multiply(bytes, code_.to_real(code_.select(code_.less(dim, zero), zero, dim)));
  const Value capacity = code_.load(slot_field(buffer, offsetof(Slot, capacity), code_.unit().real()));
  code_.branch(code_.less(capacity, bytes), [&] {
    const Value grown = code_.call(field(offsetof(Frame, grow)), code_.unit().integer(),
                                   {code_.parameter(0), code_.integer(program_.link_numbers.at(buffer)), bytes});
    code_.return_if(code_.equal(grown, zero), status(ir::Status::Fatal));
  });
}

void FunctionEmitter::set_dimensions(const ir::Node* resizable, const std::vector<Value>& dims) {
  make_room(resizable, dims);
  const Resizable& state = resizables_.at(resizable);
  code_.store(state.address, slot_address(resizable));
  for (size_t d = 0; d < dims.size(); ++d) code_.store(code_.at(state.dims, code_.integer(d)), dims[d]);
}

llvm::Buffer FunctionEmitter::buffer(const ir::Node* node) {
  llvm::Buffer result = Emitter::buffer(node);
  if (result.memory.address) return result;
  const Resizable& state = resizables_.at(node);
  result.memory.address = code_.load(state.address);
  for (int d = 0; d < node->number; ++d) result.dims.push_back(code_.load(code_.at(state.dims, code_.integer(d))));
  return result;
}

Value FunctionEmitter::emit_call(const ir::Node* node) {
  const ir::Function& callee = function_.module->function(node->name);
  std::vector<Value> arguments = values(node->args);
  if (program_.schedule.inlined.contains(node)) {
    return FunctionEmitter(program_, code_, callee, arguments).emit_scalar_function();
  }
  arguments.insert(arguments.begin(), code_.parameter(0));
  return code_.call(program_.callee(callee, node, 1), value_type(node->type), arguments);
}

Value FunctionEmitter::call_host(const ir::Node* node, const std::vector<Value>& arguments) {
  const Memory array = reserve(node, code_.unit().real(), std::ssize(arguments));
  for (size_t k = 0; k < arguments.size(); ++k) code_.store(code_.at(array, code_.integer(k)), arguments[k]);
  return code_.call(table_entry(offsetof(Frame, constants), program_.link_numbers.at(node)), code_.unit().real(),
                    {array.address});
}

void FunctionEmitter::emit_effect(const ir::Node* node) {
  leave_if_rejected();
  int64_t count = 0;
  const auto append = [&](Value word) { code_.store(code_.at(words_, code_.integer(count++)), word); };
  for (const ir::Node* arg : node->args) {
    if (arg->is_buffer()) {
      const llvm::Buffer operand = buffer(arg);
      append(operand.memory.address);
      for (const Value dim : operand.dims) append(dim);
    } else {
      append(arg->type == ir::Type::Bool ? code_.select(value(arg), code_.integer(1), code_.integer(0)) : value(arg));
    }
  }
  leave_unless_ok(code_.call(field(offsetof(Frame, effect)), code_.unit().integer(32),
                             {code_.parameter(0), code_.integer(program_.link_numbers.at(node)), words_.address}));
}

void FunctionEmitter::leave_unless_ok(Value result) {
  for (const ir::Status failure : {ir::Status::Rejected, ir::Status::Fatal}) {
    code_.return_if(code_.equal(result, status(failure)), status(failure));
  }
}

}  // namespace stanchion::codegen::cpu
