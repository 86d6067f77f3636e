#include "codegen/opencl/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "base/error.hpp"
#include "codegen/gpu/shapes.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"
#include "ir/float32.hpp"

namespace stanchion::codegen {
namespace {

using ir::Node;
using ir::Op;
using ir::Type;

std::string_view value_type(Type type, bool float32) {
  if (type == Type::Real) return float32 ? "float" : "double";
  return type == Type::Int ? "long" : "bool";
}

std::string_view element_type(const Node* buffer, bool float32) {
  if (buffer->type == Type::Real) return value_type(Type::Real, float32);
  return buffer->op == Op::Alloc && buffer->rank() == 0 ? "long" : "int";
}

std::string name_of(const Node* node, bool float32 = false) {
  if (node->op == Op::Parameter || node->op == Op::Argument) return fmt::format("p{}", node->number);
  if (node->op != Op::Const) return fmt::format("v{}", node->id);
  if (node->type == Type::Real && float32) {
    return fmt::format("as_float({:#x}U)", std::bit_cast<uint32_t>(static_cast<float>(node->real)));
  }
  if (node->type == Type::Real) return fmt::format("as_double({:#x}UL)", std::bit_cast<uint64_t>(node->real));
  if (node->type == Type::Bool) return node->number != 0 ? "true" : "false";
  return node->number < 0 ? fmt::format("(long){:#x}UL", static_cast<uint64_t>(node->number))
                          : fmt::format("{}L", node->number);
}

// Signed overflow is undefined in C, so an Int that may wrap goes through ulong.
std::string_view int_form(const Node* node) {
  const bool may_wrap = !llvm::fits_32_bits(node);
  const bool positive_divisor = ir::constant_int(node->args.back()) > 0;
  const bool small = positive_divisor && llvm::fits_32_bits(node->args[0]) && llvm::fits_32_bits(node->args.back()) &&
                     llvm::is_non_negative(node->args[0]);
  switch (node->op) {
    case Op::Add: return may_wrap ? "(long)((ulong){0} + (ulong){1})" : "{0} + {1}";
    case Op::Sub: return may_wrap ? "(long)((ulong){0} - (ulong){1})" : "{0} - {1}";
    case Op::Mul: return may_wrap ? "(long)((ulong){0} * (ulong){1})" : "{0} * {1}";
    case Op::Div:
      if (positive_divisor) return small ? "(uint){0} / (uint){1}" : "{0} / {1}";
      return "{1} == 0 ? 0 : {1} == -1 ? (long)-(ulong){0} : {0} / {1}";
    case Op::Rem:
      if (positive_divisor) return small ? "(uint){0} % (uint){1}" : "{0} % {1}";
      return "{1} == 0 || {1} == -1 ? 0 : {0} % {1}";
    case Op::Neg: return "(long)-(ulong){0}";
    case Op::Abs: return "(long)abs({0})";
    case Op::Not: return "~{0}";
    case Op::Shl: return "(long)((ulong){0} << {1})";
    case Op::Shr: return "(long)((ulong){0} >> {1})";
    default: return {};
  }
}

std::string_view form_of(const Node* node, bool float32) {
  if (node->type == Type::Int && !int_form(node).empty()) return int_form(node);
  switch (node->op) {
    case Op::Add: return "{0} + {1}";
    case Op::Sub: return "{0} - {1}";
    case Op::Mul: return "{0} * {1}";
    case Op::Div: return "{0} / {1}";
    case Op::Min: return "{0} < {1} ? {0} : {1}";
    case Op::Max: return "{0} > {1} ? {0} : {1}";
    case Op::Neg: return "-{0}";
    case Op::Abs: return "fabs({0})";
    case Op::Fma: return "fma({0}, {1}, {2})";
    case Op::Sqrt: return "sqrt({0})";
    case Op::Floor: return "floor({0})";
    case Op::Ceil: return "ceil({0})";
    case Op::Trunc: return "trunc({0})";
    case Op::Rint: return "rint({0})";
    case Op::And: return "{0} & {1}";
    case Op::Or: return "{0} | {1}";
    case Op::Xor: return "{0} ^ {1}";
    case Op::Not: return "!{0}";
    case Op::Lt: return "{0} < {1}";
    case Op::Le: return "{0} <= {1}";
    case Op::Eq: return "{0} == {1}";
    case Op::Ne: return "{0} != {1}";
    case Op::Select: return "{0} ? {1} : {2}";
    case Op::ToReal: return float32 ? "(float){0}" : "(double){0}";
    case Op::ToInt: return node->args[0]->type == Type::Real ? "convert_long_sat({0})" : "(long){0}";
    case Op::ToBits: return float32 ? "(long)((ulong)as_uint({0}) << 32)" : "as_long({0})";
    case Op::FromBits: return float32 ? "as_float((uint)((ulong){0} >> 32))" : "as_double({0})";
    case Op::Linearized: return "{0}";
    default: throw InternalError(fmt::format("{} in an OpenCL kernel", ir::op_name(node->op)));
  }
}

std::string element_of(const Node* access) {
  const Node* buffer = access->buffer();
  const std::vector<int64_t> strides = gpu::strides_of(buffer);
  std::string index = std::to_string(buffer->offset);
  for (size_t d = 0; d < strides.size(); ++d)
    index += fmt::format(" + {} * {}", name_of(access->indices()[d]), strides[d]);
  return fmt::format("{}[{}]", name_of(buffer), index);
}

std::string declaration_of(const Node* alloc, bool float32) {
  return fmt::format("{} {}[{}];", element_type(alloc, float32), name_of(alloc),
                     std::max<int64_t>(gpu::capacity_of(alloc).value(), 1));
}

class Printer {
 public:
  void kernel(const ir::Function& function, int group_size) {
    float32_ = ir::is_float32(function);
    std::map<int64_t, const Node*> arguments;
    std::set<int64_t> written;
    std::string body;
    ir::walk(*function.body, [&](const Node* node) {
      if (node->op == Op::Argument) arguments[node->number] = node;
      if (node->op == Op::Alloc && node->number == 1) body += "  __local " + declaration_of(node, float32_) + "\n";
      const bool writes = node->op == Op::Store || node->op == Op::Accumulate;
      if (writes && node->buffer()->op == Op::Argument) written.insert(node->buffer()->number);
    });
    std::vector<std::string> parameters;
    for (const auto& [number, argument] : arguments) {
      // `restrict` on memory that other threads write would let loads move across barriers.
      parameters.push_back(
          fmt::format(fmt::runtime(written.contains(number) ? "__global {}* p{}" : "__global const {}* restrict p{}"),
                      element_type(argument, float32_), number));
    }
    print(*function.module, *function.body, body);
    text += fmt::format("\n__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({}) {{\n{}}}\n",
                        group_size, function.name, fmt::join(parameters, ", "), body);
  }

  std::string text = "#pragma OPENCL FP_CONTRACT OFF\n";

 private:
  // Prints the function ahead of its first caller. Its own name may not be an identifier.
  std::string callee(const ir::Module& module, const Node* call) {
    const auto [entry, added] =
        callees_.try_emplace({call->name, float32_}, fmt::format("function_{}", callees_.size()));
    if (!added) return entry->second;
    const ir::Function& function = ir::callee_of(module, call, float32_);
    std::vector<std::string> parameters;
    for (const Node* arg : call->args)
      parameters.push_back(fmt::format("{} p{}", value_type(arg->type, float32_), parameters.size()));
    std::string body;
    print(module, *function.body, body);
    text += fmt::format("\n{} {}({}) {{\n{}  return {};\n}}\n", value_type(call->type, float32_), entry->second,
                        fmt::join(parameters, ", "), body, name_of(function.result, float32_));
    return entry->second;
  }

  void print(const ir::Module& module, const ir::Block& block, std::string& out) {
    const auto line = [&](const std::string& code) { out.append(2 * block.depth + 2, ' ').append(code) += '\n'; };
    for (const Node* node : block.nodes) {
      std::vector<std::string> args;
      for (const Node* arg : node->args) args.push_back(name_of(arg, float32_));
      const auto define = [&](const std::string& value) {
        line(fmt::format("const {} {} = {};", value_type(node->type, float32_), name_of(node), value));
      };
      switch (node->op) {
        case Op::Parameter:
        case Op::Argument: break;
        case Op::Alloc:
          if (node->number != 1) line(declaration_of(node, float32_));
          break;
        case Op::Load: define(element_of(node)); break;
        case Op::Store: line(fmt::format("{} = {};", element_of(node), args.back())); break;
        case Op::Accumulate: line(fmt::format("{} += {};", element_of(node), args.back())); break;
        case Op::Call: define(fmt::format("{}({})", callee(module, node), fmt::join(args, ", "))); break;
        case Op::ThreadId: define("get_local_id(0)"); break;
        case Op::GroupId: define(fmt::format("get_group_id({})", node->number)); break;
        case Op::Barrier: line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"); break;
        case Op::For:
          line(fmt::format("for ({3} i{0} = 0; i{0} < {1}{2}; ++i{0}) {{ const long v{0} = i{0};", node->id, args[0],
                           args.size() > 1 ? " && " + args[1] + "[0] != 0" : "",
                           llvm::fits_32_bits(node->args[0]) ? "int" : "long"));
          print(module, *node->blocks[0], out);
          line("}");
          break;
        case Op::If:
          line(fmt::format("if ({}) {{", args[0]));
          print(module, *node->blocks[0], out);
          if (!node->blocks[1]->nodes.empty()) line("} else {");
          print(module, *node->blocks[1], out);
          line("}");
          break;
        default: args.resize(3); define(fmt::format(fmt::runtime(form_of(node, float32_)), args[0], args[1], args[2]));
      }
    }
  }

  bool float32_ = false;  // The present kernel.
  std::map<std::pair<std::string, bool>, std::string> callees_;
};

}  // namespace

std::string emit_opencl(std::span<const ir::Function* const> kernels, int group_size) {
  Printer printer;
  for (const ir::Function* kernel : kernels) printer.kernel(*kernel, group_size);
  const bool needs_float64 = std::ranges::any_of(kernels, [](const auto* kernel) { return !ir::is_float32(*kernel); });
  return (needs_float64 ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "") + printer.text;
}

}  // namespace stanchion::codegen
