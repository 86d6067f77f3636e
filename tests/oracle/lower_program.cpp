// lower_program MODEL.stan DATA.json: takes every block of a program to verified IR, without running any of it, so
// that programs whose code fails on made-up data are covered too. Transformed data get made-up values in their turn.
#include <fmt/core.h>

#include "base/system.hpp"
#include "ir/analysis.hpp"
#include "model/execution.hpp"
#include "stan/frontend.hpp"
#include "stan/lower/specialized_program.hpp"

namespace {

using namespace stanchion;
using stan::lower::SpecializedProgram;

bool optimizes() { return environment("STANCHION_OPTIMIZE") != "0"; }

void pretend_to_run(std::unique_ptr<ir::Module> module, const SpecializedProgram::Receiver& receive) {
  const ir::Module& lowered = *module;
  model::optimize(lowered, {}, false, optimizes());
  const ir::Node* last = lowered.function(stan::lower::kEntry).body->nodes.back();
  if (last->op != ir::Op::Routine || last->name != "export") return;
  std::vector<ir::Operand> operands;
  std::vector<std::vector<double>> reals;
  std::vector<std::vector<int32_t>> ints;
  for (const ir::Node* arg : last->args) {
    ir::Operand& operand = operands.emplace_back(ir::Operand{nullptr, arg->type, arg->is_buffer() ? arg->rank() : 0});
    for (int d = 0; d < operand.rank; ++d) {
      operand.dims[d] = arg->op == ir::Op::Resizable ? 2 : ir::constant_int(arg->args[d]).value_or(2);
    }
    const auto known = arg->is_buffer() ? std::nullopt : ir::constant_int(arg);
    operand.data = arg->type == ir::Type::Int
                       ? static_cast<void*>(ints.emplace_back(operand.size() + 1, known.value_or(2)).data())
                       : reals.emplace_back(operand.size() + 1, 0.5).data();
  }
  receive(operands);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  try {
    const SpecializedProgram program(stan::load_program(std::filesystem::path(arguments[1])),
                                     io::read_data(arguments[2]), model::host_functions(), pretend_to_run);
    model::optimize(*program.log_density(), passes::Derivative{{{0, 1}}, 2}, false, optimizes());
    model::optimize(*program.draw(), {}, false, optimizes());
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
