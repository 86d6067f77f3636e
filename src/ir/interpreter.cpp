#include "ir/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "base/error.hpp"

namespace stanchion::ir {
namespace {

Constant of_int(int64_t value) { return {.integer = value}; }
Constant of_real(double value) { return {.real = value}; }

[[noreturn]] void unexpected(Op op) { throw InternalError(fmt::format("cannot interpret {} here", op_name(op))); }

[[gnu::always_inline]] inline Constant evaluate_real(Op op, double a, double b, double c) {
  switch (op) {
    case Op::Add: return of_real(a + b);
    case Op::Sub: return of_real(a - b);
    case Op::Mul: return of_real(a * b);
    case Op::Div: return of_real(a / b);
    case Op::Min: return of_real(a < b ? a : b);
    case Op::Max: return of_real(a > b ? a : b);
    case Op::Neg: return of_real(-a);
    case Op::Abs: return of_real(std::abs(a));
    case Op::Fma: return of_real(std::fma(a, b, c));
    case Op::Sqrt: return of_real(std::sqrt(a));
    case Op::Floor: return of_real(std::floor(a));
    case Op::Ceil: return of_real(std::ceil(a));
    case Op::Trunc: return of_real(std::trunc(a));
    case Op::Rint: return of_real(std::rint(a));
    case Op::Lt: return of_int(a < b);
    case Op::Le: return of_int(a <= b);
    case Op::Eq: return of_int(a == b);
    case Op::Ne: return of_int(a != b);
    case Op::ToInt: return of_int(std::abs(a) < 0x1p63 ? static_cast<int64_t>(a) : INT64_MIN);
    case Op::ToBits: return of_int(std::bit_cast<int64_t>(a));
    default: unexpected(op);
  }
}

[[gnu::always_inline]] inline Constant evaluate_integer(Op op, Type type, int64_t a, int64_t b) {
  auto wrap = [](uint64_t value) { return of_int(static_cast<int64_t>(value)); };
  auto x = static_cast<uint64_t>(a);
  auto y = static_cast<uint64_t>(b);
  switch (op) {
    case Op::Add: return wrap(x + y);
    case Op::Sub: return wrap(x - y);
    case Op::Mul: return wrap(x * y);
    case Op::Div: return b == -1 ? wrap(-x) : of_int(b == 0 ? 0 : a / b);
    case Op::Rem: return of_int(b == 0 || b == -1 ? 0 : a % b);
    case Op::Min: return of_int(std::min(a, b));
    case Op::Max: return of_int(std::max(a, b));
    case Op::Neg: return wrap(-x);
    case Op::Abs: return wrap(a < 0 ? -x : x);
    case Op::Shl: return wrap(x << (y & 63));
    case Op::Shr: return wrap(x >> (y & 63));
    case Op::And: return of_int(a & b);
    case Op::Or: return of_int(a | b);
    case Op::Xor: return of_int(a ^ b);
    case Op::Not: return of_int(type == Type::Bool ? !a : ~a);
    case Op::Lt: return of_int(a < b);
    case Op::Le: return of_int(a <= b);
    case Op::Eq: return of_int(a == b);
    case Op::Ne: return of_int(a != b);
    case Op::ToReal: return of_real(static_cast<double>(a));
    case Op::ToInt: return of_int(a);
    case Op::FromBits: return of_real(std::bit_cast<double>(a));
    default: unexpected(op);
  }
}

// With one argument, b and c repeat a; with two, c repeats b.
[[gnu::always_inline]] inline Constant evaluate_op(Op op, Type type, Constant a, Constant b, Constant c) {
  if (op == Op::Select) return a.integer ? b : c;
  return type == Type::Real ? evaluate_real(op, a.real, b.real, c.real)
                            : evaluate_integer(op, type, a.integer, b.integer);
}

struct Buffer : Operand {
  std::array<int64_t, kMaxRank> strides{};
  bool wide = false;  // Holds an Int of 64 bits.
  std::vector<std::byte> storage;

  size_t element_bytes() const { return type == Type::Real || wide ? 8 : 4; }

  Constant read(int64_t at) const {
    if (type == Type::Real) return of_real(reals()[at]);
    return of_int(wide ? *static_cast<int64_t*>(data) : ints()[at]);
  }

  void write(int64_t at, Constant value) const {
    if (type == Type::Real) {
      reals()[at] = value.real;
    } else if (wide) {
      *static_cast<int64_t*>(data) = value.integer;
    } else {
      ints()[at] = static_cast<int32_t>(value.integer);
    }
  }

  // From the dimensions.
  void lay_out(const Node& node) {
    constexpr int64_t kMaxElements = int64_t{1} << 40;
    int64_t stride = 1;
    for (int i = 0; i < rank; ++i) {
      int d = node.order.empty() ? i : node.order[i];
      if (dims[d] < 0) throw InternalError(fmt::format("buffer '{}' has a dimension of {}", node.name, dims[d]));
      strides[d] = stride;
      if (__builtin_mul_overflow(stride, dims[d], &stride) || stride > kMaxElements) {
        throw Error(node.span, "this array is too large for memory");
      }
    }
  }

  // Elements from `kept` on get a value that shows if they are used before they are set.
  void allocate(int64_t kept) {
    int64_t count = size();
    size_t bytes = count * element_bytes() + kPadding;
    if (storage.size() < bytes) storage.resize(bytes);
    data = storage.data();
    for (int64_t at = kept; at < count; ++at) write(at, {INT32_MIN, std::numeric_limits<double>::quiet_NaN()});
  }
};

// A routine's callee, which is compiled once interpreting it has cost about as much as that.
class HotCallee final : public Instance {
 public:
  HotCallee(const Function& function, Instance& interpreted, Compiler compile)
      : function_(function), interpreted_(interpreted), compile_(compile) {}

  Status run(std::span<void* const> arguments, Environment& environment) override {
    constexpr int kCallsBeforeCompiling = 20'000;
    if (!compiled_) {
      if (++calls_ < kCallsBeforeCompiling) return interpreted_.run(arguments, environment);
      executable_ = compile_(function_);
      compiled_ = executable_->instantiate();
    }
    const std::optional<Random> before = environment.random ? std::optional(*environment.random) : std::nullopt;
    if (compiled_->run(arguments, environment) == Status::Ok) return Status::Ok;
    if (before) *environment.random = *before;
    return interpreted_.run(arguments, environment);
  }

 private:
  const Function& function_;
  Instance& interpreted_;
  Compiler compile_;
  int calls_ = 0;
  std::unique_ptr<Executable> executable_;
  std::unique_ptr<Instance> compiled_;
};

// Runs one function, and keeps what its nodes need from one run to the next.
class Frame final : public Instance {
 public:
  explicit Frame(const Function& function, Compiler compile = nullptr)
      : function_(function), compile_(compile), values_(function.node_count()), sites_(function.node_count()) {}

  Status run(std::span<void* const> arguments, Environment& environment) override {
    arguments_ = arguments;
    environment_ = &environment;
    return execute(*function_.body);
  }

  Constant call(std::span<const Constant> parameters, Environment& environment) {
    parameters_ = parameters;
    if (run({}, environment) != Status::Ok || !function_.result) {
      throw InternalError(fmt::format("function '{}' gave no result", function_.name));
    }
    return value(function_.result);
  }

 private:
  // The state of a buffer, a call or a message.
  struct Site {
    Buffer buffer;
    std::vector<Constant> parameters;
    std::vector<double> host_arguments;
    ScalarFunction host_function = nullptr;
    Routine routine = nullptr;
    std::vector<Operand> operands;
    std::vector<Buffer> copies;  // Of the operands that are not stored as an Operand must be.
    std::vector<std::unique_ptr<Frame>> callees;
    std::vector<std::unique_ptr<HotCallee>> hot_callees;
    std::unique_ptr<RoutineState> state;
  };

  Constant value(const Node* node) const {
    return node->op == Op::Const ? Constant{node->number, node->real} : values_[node->id];
  }

  Site& site(const Node& node) {
    auto& site = sites_[node.id];
    if (!site) site = std::make_unique<Site>();
    return *site;
  }

  Buffer& buffer(const Node* node) const {
    if (!sites_[node->id]) throw InternalError(fmt::format("buffer '{}' is used before it exists", node->name));
    return sites_[node->id]->buffer;
  }

  Frame& callee(Site& site, size_t position, std::string_view name) const {
    if (site.callees.size() <= position) site.callees.resize(position + 1);
    if (!site.callees[position])
      site.callees[position] = std::make_unique<Frame>(function_.module->function(name), compile_);
    return *site.callees[position];
  }

  Instance& routine_callee(Site& site, size_t position, std::string_view name) const {
    Frame& frame = callee(site, position, name);
    if (!compile_) return frame;
    site.hot_callees.resize(site.callees.size());
    std::unique_ptr<HotCallee>& hot = site.hot_callees[position];
    if (!hot) hot = std::make_unique<HotCallee>(frame.function_, frame, compile_);
    return *hot;
  }

  auto host_entry(auto table, const std::string& name) const {
    const HostFunctions* host = function_.module->host;
    if (!host || !(host->*table).contains(name)) throw InternalError(fmt::format("no host function '{}'", name));
    return (host->*table).at(name);
  }

  void define(const Node& node) {
    Buffer& buffer = site(node).buffer;
    buffer.type = node.type;
    buffer.rank = node.rank();
    buffer.wide = node.op == Op::Alloc && node.type == Type::Int && buffer.rank == 0;
    for (int d = 0; d < buffer.rank; ++d) buffer.dims[d] = node.op == Op::Resizable ? 0 : value(node.args[d]).integer;
    buffer.lay_out(node);
    if (node.op == Op::Argument) {
      if (node.number >= std::ssize(arguments_)) throw InternalError("too few arguments for " + function_.name);
      buffer.data = static_cast<std::byte*>(arguments_[node.number]) + node.offset * buffer.element_bytes();
    } else if (node.op == Op::Data) {
      const DataArray& array = *function_.module->data.at(node.number);
      if (buffer.size() > array.size()) throw InternalError(fmt::format("data '{}' are too short", array.name));
      buffer.data = const_cast<void*>(array.bytes());
    } else {
      buffer.allocate(0);
    }
  }

  void resize(const Node& node) {
    Buffer& target = buffer(node.args[0]);
    int64_t kept = target.rank == 1 ? target.dims[0] : 0;
    for (int d = 0; d < target.rank; ++d) target.dims[d] = value(node.args[d + 1]).integer;
    target.lay_out(*node.args[0]);
    target.allocate(kept);
  }

  [[noreturn]] void out_of_range(const Node& node, int d, int64_t index) const {
    throw InternalError(fmt::format("{} of '{}' in {}, from line {}: index {} is {}, but the dimension is {}",
                                    op_name(node.op), node.buffer()->name, function_.name, line_of(node.span), d, index,
                                    buffer(node.buffer()).dims[d]));
  }

  int64_t element(const Node& node, const Buffer& buffer) const {
    int64_t at = 0;
    for (int d = 0; d < buffer.rank; ++d) {
      int64_t index = value(node.args[d + 1]).integer;
      if (index < 0 || index >= buffer.dims[d]) out_of_range(node, d, index);
      at += index * buffer.strides[d];
    }
    return at;
  }

  Operand scalar_operand(Type type, Constant scalar, bool for_message, Buffer& copy) const {
    // A message about an overflow must not show the wrapped value.
    bool too_wide = for_message && type == Type::Int && scalar.integer != static_cast<int32_t>(scalar.integer);
    if (too_wide) scalar = of_real(static_cast<double>(scalar.integer));
    copy.type = type == Type::Real || too_wide ? Type::Real : Type::Int;
    copy.allocate(1);
    copy.write(0, scalar);
    return copy;
  }

  static Operand in_default_order(const Buffer& source, Buffer& copy) {
    static_cast<Operand&>(copy) = source;
    copy.allocate(copy.size());
    for (int64_t to = 0; to < copy.size(); ++to) {
      int64_t from = 0;
      for (int64_t d = 0, rest = to; d < copy.rank; rest /= copy.dims[d++]) {
        from += rest % copy.dims[d] * source.strides[d];
      }
      copy.write(to, source.read(from));
    }
    return copy;
  }

  std::span<const Operand> operands(const Node& node) {
    auto args = std::span(node.args).subspan(node.op == Op::Check ? 1 : 0);
    bool for_message = node.op != Op::Routine;
    Site& own = site(node);
    own.operands.resize(args.size());
    own.copies.resize(args.size());
    for (size_t i = 0; i < args.size(); ++i) {
      const Node* arg = args[i];
      if (!arg->is_buffer() || buffer(arg).wide) {
        Constant scalar = arg->is_buffer() ? buffer(arg).read(0) : value(arg);
        own.operands[i] = scalar_operand(arg->type, scalar, for_message, own.copies[i]);
      } else if (std::ranges::is_sorted(arg->order)) {
        own.operands[i] = buffer(arg);
      } else {
        own.operands[i] = in_default_order(buffer(arg), own.copies[i]);
      }
    }
    return own.operands;
  }

  Status routine(const Node& node) {
    Site& own = site(node);
    if (!own.routine) own.routine = host_entry(&HostFunctions::routines, node.name);
    auto instance = [this, &node](int i) -> Instance& { return routine_callee(site(node), i, node.text.at(i)); };
    RoutineCall call{operands(node), instance, *environment_, own.state};
    environment_->span = node.span;  // A callee that fails replaces it.
    Status status = own.routine(call);
    if (status == Status::Ok) environment_->span = {};
    for (int i = 0; i < node.number; ++i) {
      if (buffer(node.args[i]).wide) buffer(node.args[i]).write(0, own.copies[i].read(0));
    }
    return status;
  }

  Constant scalar_call(const Node& node) {
    Site& own = site(node);
    own.parameters.clear();
    for (const Node* arg : node.args) own.parameters.push_back(value(arg));
    return callee(own, 0, node.name).call(own.parameters, *environment_);
  }

  double host_call(const Node& node) {
    Site& own = site(node);
    if (!own.host_function) own.host_function = host_entry(&HostFunctions::scalars, node.name);
    own.host_arguments.clear();
    for (const Node* arg : node.args) own.host_arguments.push_back(value(arg).real);
    return own.host_function(own.host_arguments.data());
  }

  double draw(const Node& node) const {
    if (!environment_->random) throw InternalError("no random stream for " + function_.name);
    return node.number == 0 ? environment_->random->uniform() : environment_->random->normal();
  }

  Status loop(const Node& node) {
    int64_t count = value(node.args[0]).integer;
    const Buffer* flag = node.args.size() > 1 ? &buffer(node.args[1]) : nullptr;
    for (int64_t i = 0; i < count && (!flag || flag->read(0).integer != 0); ++i) {
      values_[node.id] = of_int(i);
      if (Status status = execute(*node.blocks[0]); status != Status::Ok) return status;
    }
    return Status::Ok;
  }

  Status fail(const Node& check) {
    environment_->message = format_message(check.text, operands(check));
    environment_->span = check.span;
    return static_cast<CheckKind>(check.number) == CheckKind::Reject ? Status::Rejected : Status::Fatal;
  }

  Status execute(const Block& block) {
    for (const Node* current : block.nodes) {
      const Node& node = *current;
      const auto& args = node.args;
      Constant& result = values_[node.id];
      if (node.op >= Op::Add && node.op <= Op::FromBits) {
        result =
            evaluate_op(node.op, args.back()->type, value(args[0]), value(args[args.size() / 2]), value(args.back()));
        continue;
      }
      Status status = Status::Ok;
      switch (node.op) {
        case Op::Parameter:
          if (node.number >= std::ssize(parameters_)) throw InternalError("too few arguments for " + function_.name);
          result = parameters_[node.number];
          break;
        case Op::Argument:
        case Op::Data:
        case Op::Alloc:
        case Op::Resizable: define(node); break;
        case Op::Load: {
          const Buffer& source = buffer(args[0]);
          result = source.read(element(node, source));
          break;
        }
        case Op::Store:
        case Op::Accumulate: {
          const Buffer& target = buffer(args[0]);
          int64_t at = element(node, target);
          Constant x = value(args.back());
          target.write(at, node.op == Op::Store ? x : evaluate_op(Op::Add, target.type, target.read(at), x, x));
          break;
        }
        case Op::Resize: resize(node); break;
        case Op::Dim: result = of_int(buffer(args[0]).dims[node.number]); break;
        case Op::Linearized: result = value(args[0]); break;
        case Op::Call: result = scalar_call(node); break;
        case Op::HostCall: result = of_real(host_call(node)); break;
        case Op::Random: result = of_real(draw(node)); break;
        case Op::For: status = loop(node); break;
        case Op::If: status = execute(*node.blocks[value(args[0]).integer ? 0 : 1]); break;
        case Op::Reverse: break;
        case Op::Check:
          if (!value(args[0]).integer) return fail(node);
          break;
        case Op::Print:
          if (environment_->print) environment_->print(format_message(node.text, operands(node)));
          break;
        case Op::Routine: status = routine(node); break;
        default: unexpected(node.op);
      }
      if (status != Status::Ok) return status;
    }
    return Status::Ok;
  }

  const Function& function_;
  Compiler compile_;
  std::vector<Constant> values_;
  std::vector<std::unique_ptr<Site>> sites_;
  std::span<void* const> arguments_;
  std::span<const Constant> parameters_;
  Environment* environment_ = nullptr;
};

class Interpreted final : public Executable {
 public:
  Interpreted(const Function& function, Compiler compile) : function_(function), compile_(compile) {}
  std::unique_ptr<Instance> instantiate() const override { return std::make_unique<Frame>(function_, compile_); }

 private:
  const Function& function_;
  Compiler compile_;
};

}  // namespace

std::unique_ptr<Executable> interpret(const Function& function) { return interpret(function, nullptr); }

std::unique_ptr<Executable> interpret(const Function& function, Compiler compile) {
  return std::make_unique<Interpreted>(function, compile);
}

Constant evaluate(Op op, Type operand_type, std::span<const Constant> args) {
  return evaluate_op(op, operand_type, args[0], args[args.size() / 2], args.back());
}

Constant evaluate(const Function& function, std::span<const Constant> args) {
  Environment environment;
  return Frame(function).call(args, environment);
}

}  // namespace stanchion::ir
