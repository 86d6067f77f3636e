#include "codegen/llvm/code.hpp"

#include <llvm-c/Core.h>

#include <algorithm>

#include "base/error.hpp"

namespace stanchion::codegen::llvm {
namespace {

bool is_vector(Type type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }

int size_in_bytes(Type scalar) {
  if (LLVMGetTypeKind(scalar) == LLVMFloatTypeKind) return 4;
  return LLVMGetTypeKind(scalar) == LLVMIntegerTypeKind ? (LLVMGetIntTypeWidth(scalar) + 7) / 8 : 8;
}

void set_metadata(Value instruction, std::string_view kind, Value metadata) {
  LLVMContextRef context = LLVMGetTypeContext(type_of(instruction));
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context, kind.data(), kind.size()), metadata);
}

}  // namespace

Type type_of(Value value) { return LLVMTypeOf(value); }

Type with_width(Type type, int width) {
  const Type element = is_vector(type) ? LLVMGetElementType(type) : type;
  return width == 1 ? element : LLVMVectorType(element, width);
}

int width_of(Value value) { return is_vector(type_of(value)) ? LLVMGetVectorSize(type_of(value)) : 1; }

bool is_real(Value value) {
  const LLVMTypeKind kind = LLVMGetTypeKind(with_width(type_of(value), 1));
  return kind == LLVMDoubleTypeKind || kind == LLVMFloatTypeKind;
}

std::optional<int64_t> known_integer(Value value) {
  if (!LLVMIsAConstantInt(value)) return std::nullopt;
  return LLVMConstIntGetSExtValue(value);
}

Code::Code(Unit& unit, Value function)
    : unit_(unit),
      function_(function),
      builder_(LLVMCreateBuilderInContext(unit.context())),
      locals_(LLVMCreateBuilderInContext(unit.context())) {
  LLVMPositionBuilderAtEnd(locals_, new_label());
  start_ = new_label();
  place(start_);
}

Code::~Code() {
  LLVMDisposeBuilder(builder_);
  LLVMDisposeBuilder(locals_);
}

Value Code::parameter(int number) const { return LLVMGetParam(function_, number); }

Value Code::integer(int64_t value, int bits) const { return LLVMConstInt(unit_.integer(bits), value, true); }

Value Code::real(double value) const { return LLVMConstReal(unit_.real(), value); }

Value Code::constant_like(Value like, int64_t value) {
  return splat(LLVMConstInt(with_width(type_of(like), 1), value, true), width_of(like));
}

Value Code::neutral(Type type) {
  return with_width(type, 1) == unit_.real() ? LLVMConstReal(type, -0.0) : LLVMConstNull(type);
}

Value Code::sequence(int width, int64_t step, int bits) const {
  std::vector<Value> lanes;
  for (uint64_t lane = 0; lane < static_cast<uint64_t>(width); ++lane) lanes.push_back(integer(lane * step, bits));
  return LLVMConstVector(lanes.data(), width);
}

Value Code::contracted(Value result) {
  if (LLVMIsAInstruction(result)) LLVMSetFastMathFlags(result, LLVMFastMathAllowContract);
  return result;
}

Value Code::add(Value a, Value b) {
  return is_real(a) ? contracted(LLVMBuildFAdd(builder_, a, b, "")) : LLVMBuildAdd(builder_, a, b, "");
}

Value Code::subtract(Value a, Value b) {
  return is_real(a) ? contracted(LLVMBuildFSub(builder_, a, b, "")) : LLVMBuildSub(builder_, a, b, "");
}

Value Code::multiply(Value a, Value b) {
  return is_real(a) ? contracted(LLVMBuildFMul(builder_, a, b, "")) : LLVMBuildMul(builder_, a, b, "");
}

Value Code::divide_reals(Value a, Value b) { return LLVMBuildFDiv(builder_, a, b, ""); }

Value Code::divide_naturals(Value a, Value b) { return LLVMBuildUDiv(builder_, a, b, ""); }

Value Code::exact(Value result) {
  if (LLVMIsAInstruction(result)) LLVMSetNSW(result, true);
  return result;
}

Value Code::less(Value a, Value b) {
  return is_real(a) ? LLVMBuildFCmp(builder_, LLVMRealOLT, a, b, "") : LLVMBuildICmp(builder_, LLVMIntSLT, a, b, "");
}

Value Code::equal(Value a, Value b) {
  return is_real(a) ? LLVMBuildFCmp(builder_, LLVMRealOEQ, a, b, "") : LLVMBuildICmp(builder_, LLVMIntEQ, a, b, "");
}

Value Code::is_index(Value index, Value length) { return LLVMBuildICmp(builder_, LLVMIntULT, index, length, ""); }

Value Code::both(Value a, Value b) { return !a ? b : !b ? a : LLVMBuildAnd(builder_, a, b, ""); }

Value Code::select(Value condition, Value a, Value b) {
  return condition ? LLVMBuildSelect(builder_, condition, a, b, "") : a;
}

Value Code::either(Value a, Value b) { return LLVMBuildOr(builder_, a, b, ""); }

Value Code::invert(Value a) { return LLVMBuildNot(builder_, a, ""); }

Value Code::resize(Value value, Type element) {
  return is_real(value) ? value : LLVMBuildIntCast2(builder_, value, with_width(element, width_of(value)), true, "");
}

Value Code::to_real(Value integer) {
  return LLVMBuildSIToFP(builder_, integer, with_width(unit_.real(), width_of(integer)), "");
}

Value Code::splat(Value scalar, int width) {
  if (width == 1) return scalar;
  const Value poison = LLVMGetPoison(with_width(type_of(scalar), width));
  return LLVMBuildShuffleVector(builder_, LLVMBuildInsertElement(builder_, poison, scalar, integer(0), ""), poison,
                                sequence(width, 0, 32), "");
}

Value Code::lane(Value vector, int index) { return LLVMBuildExtractElement(builder_, vector, integer(index), ""); }

Value Code::from_lanes(const std::vector<Value>& lanes) {
  Value vector = LLVMGetPoison(with_width(type_of(lanes[0]), lanes.size()));
  for (size_t k = 0; k < lanes.size(); ++k) vector = LLVMBuildInsertElement(builder_, vector, lanes[k], integer(k), "");
  return vector;
}

Value Code::shuffle(Value a, Value b, int first, int width) {
  return LLVMBuildShuffleVector(builder_, a, b, add(sequence(width, 1, 32), splat(integer(first, 32), width)), "");
}

Value Code::slice(Value vector, int first, int width) {
  if (width == width_of(vector)) return vector;
  return width == 1 ? lane(vector, first) : shuffle(vector, LLVMGetPoison(type_of(vector)), first, width);
}

Value Code::reverse(Value vector) {
  const int width = width_of(vector);
  const Value order = subtract(splat(integer(width - 1, 32), width), sequence(width, 1, 32));
  return LLVMBuildShuffleVector(builder_, vector, LLVMGetPoison(type_of(vector)), order, "");
}

Value Code::concatenate(std::vector<Value> vectors) {
  for (size_t count = vectors.size(); count > 1; count /= 2) {
    for (size_t k = 0; k < count / 2; ++k) {
      vectors[k] = shuffle(vectors[2 * k], vectors[2 * k + 1], 0, 2 * width_of(vectors[2 * k]));
    }
  }
  return vectors[0];
}

Value Code::mask_to_bits(Value mask) { return LLVMBuildBitCast(builder_, mask, unit_.integer(width_of(mask)), ""); }

Value Code::bits_to_mask(Value bits, int width) {
  return LLVMBuildBitCast(builder_, bits, with_width(unit_.integer(1), width), "");
}

Value Code::any(Value mask) {
  return LLVMBuildICmp(builder_, LLVMIntNE, mask_to_bits(mask), integer(0, width_of(mask)), "");
}

Value Code::first_selected(Value vector, Value mask) {
  const Value bits = mask_to_bits(mask);
  const Value lane = intrinsic("llvm.cttz", {type_of(bits)}, {bits, integer(-1, 1)});
  return LLVMBuildExtractElement(builder_, vector, lane, "");
}

Value Code::lane_is_set(Value mask, Value lane) {
  const Value bits = mask_to_bits(mask);
  return resize(LLVMBuildLShr(builder_, bits, resize(lane, type_of(bits)), ""), unit_.integer(1));
}

Value Code::fold(Value vector, int width) {
  for (int half = width_of(vector) / 2; half >= width; half /= 2) {
    const Value lower = slice(vector, 0, half);
    vector = add(lower, slice(vector, half, half));
  }
  return vector;
}

Memory Code::local(Type element, int64_t count) {
  constexpr int kAlignedCount = 8;
  const Value address = LLVMBuildAlloca(locals_, count == 1 ? element : LLVMArrayType2(element, count), "");
  if (count >= kAlignedCount) LLVMSetAlignment(address, kCacheLine);
  return {address, element};
}

Memory Code::spill(Value vector) {
  const Memory memory = local(with_width(type_of(vector), 1), width_of(vector));
  store(memory, vector);
  return memory;
}

Value Code::opaque(Value value) {
  const Value loaded = load(spill(value));
  LLVMSetVolatile(loaded, true);
  return loaded;
}

Memory Code::at(const Memory& memory, Value offset) {
  Memory result = memory;
  if (known_integer(offset) != 0)
    result.address = LLVMBuildGEP2(builder_, memory.element, memory.address, &offset, 1, "");
  return result;
}

Value Code::described(Value access, const Memory& memory) {
  if (memory.alias_tag) set_metadata(access, "tbaa", memory.alias_tag);
  if (LLVMIsACallInst(access)) {  // A masked access, whose address follows any value that it stores.
    LLVMSetInstrParamAlignment(access, LLVMTypeOf(access) == unit_.nothing() ? 2 : 1, size_in_bytes(memory.element));
    return access;
  }
  if (!is_vector(memory.element)) LLVMSetAlignment(access, size_in_bytes(memory.element));
  if (memory.constant && LLVMIsALoadInst(access)) {
    set_metadata(access, "invariant.load", LLVMMDNodeInContext(unit_.context(), nullptr, 0));
  }
  return access;
}

Value Code::load(const Memory& memory, int width, Value mask) {
  const Type type = width == 1 ? memory.element : with_width(memory.element, width);
  if (!mask) return described(LLVMBuildLoad2(builder_, type, memory.address, ""), memory);
  const Value loaded = described(
      intrinsic("llvm.masked.load", {type, type_of(memory.address)}, {memory.address, mask, LLVMConstNull(type)}),
      memory);
  // LLVM 22 merges a masked load into a later select, even across a store (its issue 215453). This keeps them apart.
  return memory.constant ? loaded : LLVMBuildFreeze(builder_, loaded, "");
}

void Code::store(const Memory& memory, Value value, Value mask) {
  described(
      mask ? intrinsic("llvm.masked.store", {type_of(value), type_of(memory.address)}, {value, memory.address, mask})
           : LLVMBuildStore(builder_, value, memory.address),
      memory);
}

void Code::accumulate(const Memory& memory, Value value) { store(memory, add(load(memory, width_of(value)), value)); }

Value Code::gather(const Memory& memories) {
  const int width = width_of(memories.address);
  const Type type = with_width(memories.element, width);
  return described(intrinsic("llvm.masked.gather", {type, type_of(memories.address)},
                             {memories.address, splat(integer(-1, 1), width), LLVMGetPoison(type)}),
                   memories);
}

void Code::scatter(const Memory& memories, Value value, Value mask) {
  if (!mask) mask = splat(integer(-1, 1), width_of(value));
  described(
      intrinsic("llvm.masked.scatter", {type_of(value), type_of(memories.address)}, {value, memories.address, mask}),
      memories);
}

Value Code::intrinsic(std::string_view name, std::vector<Type> overloads, std::vector<Value> arguments) {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  if (id == 0) throw InternalError("LLVM has no " + std::string(name));
  const Value function = LLVMGetIntrinsicDeclaration(unit_.module(), id, overloads.data(), overloads.size());
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(function), function, arguments.data(), arguments.size(), "");
}

void Code::group_barrier() { intrinsic("llvm.nvvm.barrier.cta.sync.aligned.all", {}, {integer(0, 32)}); }

Value Code::call(Value function, Type result, std::vector<Value> arguments) {
  std::vector<Type> types;
  for (const Value argument : arguments) types.push_back(type_of(argument));
  const Type type = LLVMFunctionType(result, types.data(), types.size(), false);
  return LLVMBuildCall2(builder_, type, function, arguments.data(), arguments.size(), "");
}

Code::Label Code::new_label() { return LLVMAppendBasicBlockInContext(unit_.context(), function_, ""); }

// Blocks stay in program order, which the code generator's layout starts from.
void Code::place(Label label) {
  if (const Label previous = LLVMGetInsertBlock(builder_)) LLVMMoveBasicBlockAfter(label, previous);
  LLVMPositionBuilderAtEnd(builder_, label);
}

void Code::branch(Value condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  if (const auto known = known_integer(condition)) {
    if (const auto& taken = *known ? then : otherwise) taken();
    return;
  }
  const Label end = new_label();
  const Label first = new_label();
  const Label second = otherwise ? new_label() : end;
  LLVMBuildCondBr(builder_, condition, first, second);
  place(first);
  then();
  LLVMBuildBr(builder_, end);
  if (otherwise) {
    place(second);
    otherwise();
    LLVMBuildBr(builder_, end);
  }
  place(end);
}

// The test is repeated at the bottom, so that LLVM may move invariant loads and stores out.
void Code::loop(const std::function<Value(Value)>& proceeds, const std::function<void(Value)>& body, int step,
                int bits) {
  Value zero = integer(0, bits);
  branch(proceeds(zero), [&] {
    Label before = LLVMGetInsertBlock(builder_);
    const Label top = new_label();
    LLVMBuildBr(builder_, top);
    place(top);
    const Value index = LLVMBuildPhi(builder_, type_of(zero), "");
    LLVMAddIncoming(index, &zero, &before, 1);
    body(index);
    Value next = exact(add(index, integer(step, bits)));
    const Value again = proceeds(next);
    Label bottom = LLVMGetInsertBlock(builder_);
    LLVMAddIncoming(index, &next, &bottom, 1);
    const Label end = new_label();
    LLVMBuildCondBr(builder_, again, top, end);
    place(end);
  });
}

void Code::loop(Value count, const std::function<void(Value)>& body, int step) {
  if (const auto known = known_integer(count); known && *known > 0 && *known <= step) return body(integer(0));
  loop([&](Value index) { return less(index, count); }, body, step);
}

void Code::return_if(Value condition, Value result) {
  if (known_integer(condition) == 0) return;
  const auto known = std::ranges::find(exits_, result, &std::pair<Value, Label>::first);
  const Label exit = known != exits_.end() ? known->second : exits_.emplace_back(result, new_label()).second;
  const Label next = new_label();
  Value weights[] = {LLVMMDStringInContext(unit_.context(), "branch_weights", 14), integer(1, 32),
                     integer(1 << 20, 32)};
  set_metadata(LLVMBuildCondBr(builder_, condition, exit, next), "prof",
               LLVMMDNodeInContext(unit_.context(), weights, 3));
  place(next);
}

void Code::finish(Value result) {
  result ? LLVMBuildRet(builder_, result) : LLVMBuildRetVoid(builder_);
  LLVMBuildBr(locals_, start_);
  for (const auto& [status, exit] : exits_) {
    LLVMPositionBuilderAtEnd(builder_, exit);
    LLVMBuildRet(builder_, status);
  }
}

}  // namespace stanchion::codegen::llvm
