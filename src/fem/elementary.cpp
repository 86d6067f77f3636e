#include "fem/elementary.hpp"

#include <bit>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "ir/float32.hpp"
#include "stan/lower/float32_kernels.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::fem {
namespace {

namespace kernel = codegen::kernel;
using ir::Op;
using kernel::Kernel;
using kernel::Type;
using kernel::Value;

// A kernel holds its constants as doubles, which have too few digits for every Long.
Value long_constant(Kernel& k, int64_t value) {
  const Value low = k.constant(Type::Long, static_cast<double>(value & 0xFFFFFFFF));
  const Value high = k.constant(Type::Long, static_cast<double>(value >> 32));
  return Kernel::apply(kernel::Op::ShiftLeft, high, k.constant(Type::Long, 32)) | low;
}

// One call of a scalar function of the IR.
class Inliner {
 public:
  Inliner(Kernel& k, const ir::Module& module, std::span<const Value> arguments)
      : k_(k), module_(module), arguments_(arguments) {}

  Value value(const ir::Node* node) {
    if (node->op == Op::Const) {
      if (node->type == ir::Type::Real) return real_constant(k_, node->real);
      if (node->type == ir::Type::Bool) return k_.constant(Type::Bool, static_cast<double>(node->number));
      return long_constant(k_, node->number);
    }
    if (node->op == Op::Parameter) return arguments_[node->number];
    if (const auto known = values_.find(node); known != values_.end()) return known->second;
    const Value result = compute(node);
    return values_[node] = result;
  }

 private:
  bool narrow() const { return k_.real == Type::Float; }

  void run(const ir::Block& block) {
    for (const ir::Node* node : block.nodes) {
      const auto argument = [&](size_t number) { return value(node->args[number]); };
      if (node->op == Op::If) {
        k_.when(argument(0), [&] { run(*node->blocks[0]); }, [&] { run(*node->blocks[1]); });
      } else if (node->op == Op::For) {
        const kernel::Place counter = k_.variable(k_.zero(Type::Long));
        const auto proceeds = [&] {
          const Value within = counter < argument(0);
          return node->args.size() > 1 ? within & (argument(1)[0] != k_.zero(Type::Long)) : within;
        };
        k_.repeat(proceeds, [&] {
          values_[node] = counter;
          run(*node->blocks[0]);
          counter += k_.constant(Type::Long, 1);
        });
      } else if (node->op == Op::Store && node->indices().empty()) {
        argument(0)[0] = argument(1);
      } else if (node->op == Op::Accumulate && node->indices().empty()) {
        argument(0)[0] += argument(1);
      } else {
        value(node);
      }
    }
  }

  Value compute(const ir::Node* node) {
    if (node->op == Op::Linearized) return value(node->args[0]);
    std::vector<Value> in;
    for (const ir::Node* argument : node->args) in.push_back(value(argument));
    const auto number = [&](int64_t n) { return k_.constant(in[0].type(), static_cast<double>(n)); };
    const auto shift = [&](kernel::Op op, const Value& bits, const Value& count) {
      return Kernel::apply(op, bits, count & k_.constant(Type::Long, 63));
    };
    const auto reinterpret = [](const Value& bits, Type type) { return Kernel::apply(kernel::Op::Bits, bits, type); };
    switch (node->op) {
      case Op::Add: return in[0] + in[1];
      case Op::Sub: return in[0] - in[1];
      case Op::Mul: return in[0] * in[1];
      case Op::Div: return in[0] / in[1];
      case Op::Min: return min(in[0], in[1]);
      case Op::Max: return max(in[0], in[1]);
      case Op::Neg: return in[0] * number(-1);
      case Op::Abs: return is_real(in[0].type()) ? abs(in[0]) : max(in[0], in[0] * number(-1));
      case Op::Fma: return in[0] * in[1] + in[2];
      case Op::Sqrt: return sqrt(in[0]);
      case Op::Rint: return Kernel::apply(kernel::Op::Round, in[0], k_.real);
      case Op::Shl: return shift(kernel::Op::ShiftLeft, in[0], in[1]);
      case Op::Shr: return shift(kernel::Op::ShiftRight, in[0], in[1]);
      case Op::And: return in[0] & in[1];
      case Op::Or: return in[0] | in[1];
      case Op::Xor: return in[0] ^ in[1];
      case Op::Not: return in[0] ^ number(node->type == ir::Type::Bool ? 1 : -1);
      case Op::Lt: return in[0] < in[1];
      case Op::Le: return in[0] <= in[1];
      case Op::Eq: return in[0] == in[1];
      case Op::Ne: return in[0] != in[1];
      case Op::Select: return select(in[0], in[1], in[2]);
      case Op::ToReal: return as(k_.real, in[0]);
      case Op::ToInt:
        // LLVM's result for a real out of range would poison all that follows.
        return as(Type::Long, is_real(in[0].type()) ? select(abs(in[0]) < 0x1p62, in[0], 0) : in[0]);
      case Op::ToBits:
        if (!narrow()) return reinterpret(in[0], Type::Long);
        return shift(kernel::Op::ShiftLeft, as(Type::Long, bits(in[0])), k_.constant(Type::Long, 32));
      case Op::FromBits: return reinterpret(narrow() ? as(Type::Int, in[0] >> number(32)) : in[0], k_.real);
      case Op::Call: {
        const ir::Function& callee = ir::callee_of(module_, node, narrow());
        Inliner inner(k_, module_, in);
        inner.run(*callee.body);
        return inner.value(callee.result);
      }
      default: break;
    }
    if (node->op == Op::Alloc && in.empty())
      return k_.local_array(node->type == ir::Type::Real ? k_.real : Type::Long, 1);
    if (node->op == Op::Load && in.size() == 1) return in[0][0];
    throw InternalError(std::string(ir::op_name(node->op)) + " in an elementary function of a form");
  }

  Kernel& k_;
  const ir::Module& module_;
  std::span<const Value> arguments_;
  std::map<const ir::Node*, Value> values_;
};

}  // namespace

Value real_constant(Kernel& k, double value) {
  if (k.real == Type::Double) {
    if (std::isfinite(value)) return k.constant(k.real, value);
    return Kernel::apply(kernel::Op::Bits, long_constant(k, std::bit_cast<int64_t>(value)), k.real);
  }
  const auto narrow = static_cast<float>(value);
  if (std::isfinite(narrow)) return k.constant(k.real, narrow);
  return Kernel::apply(kernel::Op::Bits, k.constant(Type::Int, std::bit_cast<int32_t>(narrow)), k.real);
}

Value call_library(Kernel& k, std::string_view name, std::span<const Value> arguments) {
  namespace lower = stan::lower;
  ir::Module module;
  ir::Function caller(module, "caller");
  const stan::Program program;
  const lower::Constants constants;
  lower::Lowering lowering(program, constants, caller);
  std::vector<lower::Value> parameters;
  for (int64_t number = 0; number < std::ssize(arguments); ++number) {
    parameters.push_back(lower::scalar_value(lowering.b.make(Op::Parameter, ir::Type::Real, {}, {.number = number})));
  }
  const ir::Node* result = lowering.call(name, std::move(parameters)).scalar;
  if (k.real == Type::Float) lower::add_float32_kernels(module);
  // Only what the result needs, and so none of the derivatives.
  return Inliner(k, module, arguments).value(result);
}

}  // namespace stanchion::fem
