#include "codegen/kernel/kernel.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace stanchion::codegen::kernel {

Place Value::operator[](const Value& index) const { return {*this, index}; }

Place::operator Value() const { return Kernel::access(Op::Load, array_, index_, nullptr); }
void Place::operator=(const Value& value) const { Kernel::access(Op::Store, array_, index_, &value); }
void Place::operator+=(const Value& value) const { *this = *this + value; }
void Place::operator-=(const Value& value) const { *this = *this - value; }
Value Place::atomic_add(const Value& value) const { return Kernel::access(Op::AtomicAdd, array_, index_, &value); }
Value Place::atomic_min(const Value& value) const { return Kernel::access(Op::AtomicMin, array_, index_, &value); }

Value hash(const Value& number) {
  Value mixed = number;
  for (const int odd : {0x2C1B3C6D, 0x297A2D39}) mixed = Kernel::apply(Op::Scramble, mixed ^ (mixed >> 15), odd);
  return mixed ^ (mixed >> 15);
}

Kernel::Kernel(std::string name, bool gpu, Type real) : name(std::move(name)), gpu(gpu), real(real) {
  const Value count = scalar(Type::Int);
  const Value share = scalar(Type::Int);
  first_ = group() * share;
  end_ = first_ + min(share, count - first_);
  if (gpu) thread_ = add({Op::Thread, Type::Int});
}

Value Kernel::add(const Instruction& instruction) {
  Value value;
  value.kernel_ = this;
  value.id_ = static_cast<int>(instructions.size());
  value.type_ = instruction.type;
  instructions.push_back(instruction);
  return value;
}

Value Kernel::typed(const Value& value, Type type) {
  if (!value.kernel_) return add({.op = Op::Constant, .type = type, .constant = value.literal_});
  if (value.type_ == type) return value;
  if (value.type_ == Type::Bool) return select(value, typed(1, type), typed(0, type));
  return add({Op::Convert, type, {value.id_, -1, -1}});
}

Type Kernel::common_type(const Value& a, const Value& b) const {
  if (a.kernel_ && b.kernel_) return std::max(a.type_, b.type_);
  for (const Value* value : {&a, &b}) {
    if (value->kernel_ && is_real(value->type_)) return value->type_;
  }
  if (is_real(a.type_) || is_real(b.type_)) return real;
  return std::min(a.type_, b.type_);
}

Value Kernel::apply(Op op, const Value& a, const Value& b) {
  Kernel* kernel = a.kernel_ ? a.kernel_ : b.kernel_;
  if (!kernel) throw InternalError("an operation on two literals in a kernel");
  const bool neutral = (op == Op::Multiply && b.literal_ == 1) || (op == Op::Add && b.literal_ == 0);
  if (!b.kernel_ && b.type_ == Type::Int && neutral) return a;
  const Type type = kernel->common_type(a, b);
  const bool compares = op >= Op::Less && op <= Op::Differ;
  return kernel->add({op, compares ? Type::Bool : type, {kernel->typed(a, type).id_, kernel->typed(b, type).id_, -1}});
}

Value Kernel::apply(Op op, const Value& a, Type result) {
  return op == Op::Convert ? a.kernel_->typed(a, result) : a.kernel_->add({op, result, {a.id_, -1, -1}});
}

Value Kernel::choose(const Value& condition, const Value& a, const Value& b) {
  Kernel& k = *condition.kernel_;
  const Type type = k.common_type(a, b);
  return k.add({Op::Select, type, {condition.id_, k.typed(a, type).id_, k.typed(b, type).id_}});
}

Value Kernel::access(Op op, const Value& array, const Value& index, const Value* value) {
  Kernel& k = *array.kernel_;
  const Type type = array.type_ == Type::Short ? Type::Int : array.type_;
  return k.add({op, type, {array.id_, k.typed(index, Type::Int).id_, value ? k.typed(*value, type).id_ : -1}});
}

Place Kernel::declare(Op op, const Value& first) {
  const Place place = add({op, common_type(first, first)})[0];
  place = first;
  return place;
}

void Kernel::when(const Value& condition, const Block& then, const Block& otherwise) {
  add({Op::If, Type::Bool, {condition.id_, -1, -1}});
  then();
  add({Op::Else, Type::Bool});
  if (otherwise) otherwise();
  add({Op::EndIf, Type::Bool});
}

void Kernel::repeat(const std::function<Value()>& proceeds, const Block& body) {
  add({Op::Loop, Type::Bool});
  add({Op::Proceed, Type::Bool, {proceeds().id_, -1, -1}});
  body();
  add({Op::EndLoop, Type::Bool});
}

void Kernel::loop(const Value& first, const Value& end, const Body& body, const Value& step) {
  const Place counter = variable(first);
  repeat([&] { return counter < end; },
         [&] {
           const Value index = counter;
           body(index);
           counter = index + step;
         });
}

void Kernel::items(const Body& body) { loop(gpu ? first_ + thread_ : first_, end_, body, gpu ? kGroupSize : 1); }

void Kernel::slices_between(const Value& first, const Value& end, const std::function<void(Value, Value)>& body) {
  static_assert(kLanes == 1 << 5);
  const Value lane = gpu ? thread_ & (kLanes - 1) : add({Op::Lanes, Type::Int});
  const Body with_lane = [&](const Value& slice) { body(slice, lane); };
  loop(gpu ? first + (thread_ >> 5) : first, end, with_lane, gpu ? kGroupSize / kLanes : 1);
}

void Kernel::slices(const std::function<void(Value, Value)>& body) { slices_between(first_, end_, body); }

void Kernel::elements(const Body& body) {
  slices([&](const Value& slice, const Value& lane) { body(slice * kLanes + lane); });
}

void Kernel::group_elements(const Value& count, const Body& body) {
  slices_between(0, count, [&](const Value& slice, const Value& lane) { body(slice * kLanes + lane); });
}

void Kernel::leader(const Block& body) { gpu ? when(thread_ == 0, body) : body(); }

Value Kernel::reduce(Op op, const Value& value) {
  if (!gpu) return apply(op, value, value.type_);
  auto& shared = shared_[static_cast<size_t>(value.type_)];
  if (!shared) shared = add({Op::Shared, value.type_});
  const Place result = variable(value);
  // 16 threads take eight terms each, and then the leader takes theirs.
  for (const auto& [threads, terms] : {std::pair{16, kGroupSize / 16}, std::pair{1, 16}}) {
    (*shared)[thread_] = result;
    add({Op::Barrier, Type::Bool});
    when(thread_ < threads, [&] {
      for (int k = 1; k < terms; ++k) {
        const Value term = (*shared)[thread_ + k * threads];
        result = op == Op::Sum ? result + term : max(result, term);
      }
    });
    add({Op::Barrier, Type::Bool});
  }
  return result;
}

}  // namespace stanchion::codegen::kernel
