#include "fem/evaluator.hpp"

#include "base/error.hpp"

namespace stanchion::fem {

Evaluator::Evaluator(DeviceMesh& mesh, std::shared_ptr<const Expression> expression)
    : mesh_(&mesh),
      expression_(std::move(expression)),
      constants_(mesh.device().allocate(mesh.device().real(), expression_->constants)) {
  const std::vector<int>& components = expression_->components;
  const int size = static_cast<int>(components.size());
  Kernel k("evaluate_expression", mesh.device().gpu(), mesh.device().real());
  CellCode code(k, mesh.mesh(), expression_->graph, expression_->coefficients, {});
  const Value cells = k.array(Type::Int);
  const Value out = k.array(k.real);
  k.items([&](const Value& item) {
    code.enter(0, cells[item], 0);
    code.prepare(components);
    k.loop(0, expression_->points, [&](const Value& point) {
      code.evaluate(components, {point});
      for (int c = 0; c < size; ++c) out[(item * expression_->points + point) * size + c] = code[components[c]];
    });
  });
  program_ = code.load(mesh);
}

Buffer Evaluator::evaluate(const Inputs& inputs, IndexSpan cells) {
  sparse::Device& device = mesh_->device();
  for (const int cell : cells) mesh_->mesh().place_of(mesh_->mesh().cell().dimension, cell);
  stage_inputs(device, inputs, expression_->coefficients, constants_);
  const Buffer list = upload_indices(device, cells);
  Buffer values =
      device.allocate(device.real(), std::ssize(cells) * expression_->points * std::ssize(expression_->components));
  const sparse::Grid grid = device.items(list.size);
  sparse::Call call = program_.start_call(*mesh_, grid, inputs, constants_);
  pass(call, list);
  pass(call, values);
  device.launch(program_.kernel, grid, call);
  return values;
}

void Evaluator::interpolate(const Inputs& inputs, IndexSpan cells, const Field& field, int first_component,
                            const Buffer& u) {
  const Nodes& nodes = *field.nodes;
  const int size = static_cast<int>(expression_->components.size());
  if (nodes.in_cell != expression_->points || first_component + size > field.components) {
    throw Error("the expression does not fit the function's element");
  }
  const Buffer values = evaluate(inputs, cells);
  Indices sources(nodes.count, -1);
  for (int n = 0; n < std::ssize(cells); ++n) {
    for (int i = 0; i < nodes.in_cell; ++i)
      sources[(*nodes.of_cells)[cells[n] * nodes.in_cell + i]] = n * nodes.in_cell + i;
  }
  const auto copy = [](Kernel& k, Value u, Value first, Value stride, Value values, Value size, Value sources) {
    k.items([&](Value node) {
      const Value source = sources[node];
      k.loop(0, select(source < 0, 0, size),
             [&](Value c) { u[first + node * stride + c] = values[source * size + c]; });
    });
  };
  sparse::Device& device = mesh_->device();
  device.run("take_node_values", device.items(nodes.count), copy, u, field.first_dof + first_component,
             field.components, values, size, upload_indices(device, sources));
}

}  // namespace stanchion::fem
