#include "stan/lower/float32_kernels.hpp"

#include "ir/float32.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {

void add_float32_kernels(ir::Module& module) {
  std::vector<std::string> names;
  for (const auto& [name, function] : module.functions) names.push_back(ir::float32_name(name));
  // Lowering a call to a kernel adds that to the module.
  ir::Function caller(module, "caller");
  const Program program;
  const Constants constants;
  Lowering lowering(program, constants, caller);
  for (const std::string& name : names) {
    // A letter for each argument follows the library's name.
    const auto overloads = library_functions(name.substr(0, name.rfind('_') + 1));
    if (overloads.empty()) continue;
    const Value argument = scalar_value(lowering.b.make(Op::Parameter, ir::Type::Real, {}));
    lowering.call(overloads[0]->name, std::vector(overloads[0]->parameters.size(), argument));
  }
}

}  // namespace stanchion::stan::lower
