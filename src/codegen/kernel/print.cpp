#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/kernel/kernel.hpp"

namespace stanchion::codegen::kernel {
namespace {

// {0}, {1} and {2} are the operands, {3} is the type, and {4} the constant.
std::string_view form_of(const Instruction& instruction) {
  if (instruction.type == Type::Long) {
    switch (instruction.op) {
      case Op::Add: return "as_long(as_ulong(v{0}) + as_ulong(v{1}))";
      case Op::Subtract: return "as_long(as_ulong(v{0}) - as_ulong(v{1}))";
      case Op::Multiply: return "as_long(as_ulong(v{0}) * as_ulong(v{1}))";
      default: break;
    }
  }
  switch (instruction.op) {
    case Op::Constant:
      if (!is_real(instruction.type)) return "{4:.0f}";
      return instruction.type == Type::Float ? "{4:a}f" : "{4:a}";
    case Op::Group: return "get_group_id(0)";
    case Op::Thread: return "get_local_id(0)";
    case Op::Lanes: return "lanes(v{0})";
    case Op::Add: return "v{0} + v{1}";
    case Op::Subtract: return "v{0} - v{1}";
    case Op::Multiply: return "v{0} * v{1}";
    case Op::Divide: return "v{0} / v{1}";
    case Op::Scramble: return "as_int(as_uint(v{0}) * as_uint(v{1}))";
    case Op::And: return "v{0} & v{1}";
    case Op::Or: return "v{0} | v{1}";
    case Op::Xor: return "v{0} ^ v{1}";
    case Op::ShiftLeft: return "as_{3}(as_u{3}(v{0}) << v{1})";
    case Op::ShiftRight: return "as_{3}(as_u{3}(v{0}) >> v{1})";
    case Op::Less: return "v{0} < v{1}";
    case Op::AtMost: return "v{0} <= v{1}";
    case Op::Equal: return "v{0} == v{1}";
    case Op::Differ: return "v{0} != v{1}";
    case Op::Select: return "v{0} ? v{1} : v{2}";
    case Op::Convert: return "({3})v{0}";
    case Op::Bits: return "as_{3}(v{0})";
    case Op::Round: return "rint(v{0})";
    case Op::Sqrt: return "sqrt(v{0})";
    case Op::Abs: return "fabs(v{0})";
    case Op::Sum: return "sum(v{0})";
    case Op::Largest: return "largest(v{0})";
    case Op::Load: return "v{0}[v{1}]";
    case Op::AtomicAdd: return "atomic_add(v{0} + v{1}, v{2})";
    case Op::AtomicMin: return "atomic_min(v{0} + v{1}, v{2})";
    case Op::Store: return "v{0}[v{1}] = v{2};";
    case Op::Barrier: return "barrier(CLK_LOCAL_MEM_FENCE);";
    case Op::If: return "if (v{0}) {{";
    case Op::Else: return "}} else {{";
    case Op::Loop: return "for (;;) {{";
    case Op::Proceed: return "if (!v{0}) break;";
    default: return "}}";
  }
}

}  // namespace

std::string print_opencl(const Kernel& kernel) {
  constexpr std::array<std::string_view, 6> kTypeNames{"bool", "short", "int", "long", "float", "double"};
  std::vector<std::string> parameters;
  std::string declarations;
  std::string body;
  for (size_t id = 0; id < kernel.instructions.size(); ++id) {
    const Instruction& instruction = kernel.instructions[id];
    const Op op = instruction.op;
    const std::string_view type = kTypeNames[static_cast<size_t>(instruction.type)];
    if (op == Op::Scalar) {
      parameters.push_back(fmt::format("const {} v{}", type, id));
    } else if (op == Op::Array) {
      parameters.push_back(fmt::format("__global {0}* buffer{1}, const int offset{1}", type, id));
      declarations += fmt::format("  __global {0}* const v{1} = buffer{1} + offset{1};\n", type, id);
    } else if (op == Op::Shared) {
      declarations += fmt::format("  __local {} v{}[{}];\n", type, id, kGroupSize);
    } else if (op == Op::Variable || op == Op::LaneVariable) {
      declarations +=
          fmt::format("  {} v{}[{}];\n", type, id, op == Op::Variable ? std::max(instruction.constant, 1.0) : kLanes);
    } else {
      const auto& [a, b, c] = instruction.operands;
      const std::string text = fmt::format(fmt::runtime(form_of(instruction)), a, b, c, type, instruction.constant);
      const bool statement = op == Op::Store || op >= Op::Barrier;
      body += statement ? fmt::format("  {}\n", text) : fmt::format("  const {} v{} = {};\n", type, id, text);
    }
  }
  const bool doubles = std::ranges::count(kernel.instructions, Type::Double, &Instruction::type) > 0;
  return fmt::format("{}__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({}) {{\n{}{}}}\n",
                     doubles ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "", kGroupSize, kernel.name,
                     fmt::join(parameters, ", "), declarations, body);
}

}  // namespace stanchion::codegen::kernel
