#include "stan/lower/entry_function.hpp"

#include "stan/lower/lowering.hpp"
#include "stan/lower/specialized_program.hpp"

namespace stanchion::stan::lower {

std::unique_ptr<ir::Module> lower_entry_function(const Program& program, const FunctionDefinition& function,
                                                 const ir::HostFunctions& host) {
  auto module = std::make_unique<ir::Module>();
  module->host = &host;
  const Constants none;
  Lowering lowering(program, none, module->add_function(kEntry));
  ir::Builder& b = lowering.b;
  b.span = function.span;

  std::vector<Value> models;
  models.reserve(function.parameters.size());
  for (const Parameter& parameter : function.parameters) models.push_back(empty_value(b, parameter.type));
  const Value result =
      lowering.call(function.name, unpack(b, packed_arguments(b, 0, nullptr), models, false), &function);
  if (function.result.type.scalar == Scalar::Void) return module;

  std::vector<Node*> leaves;
  for_each_leaf(result,
                [&](const Value& leaf) { leaves.push_back(leaf.scalar ? leaf.scalar : store(b, leaf).buffer); });
  b.make(Op::Routine, ir::Type::Void, std::move(leaves), {.name = "export"});
  return module;
}

}  // namespace stanchion::stan::lower
