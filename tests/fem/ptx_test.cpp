// What CUDA would be given. The kernels' results are tested from Python, on each device.
#include <gtest/gtest.h>

#include <cstring>
#include <iostream>
#include <set>

#include "base/debug.hpp"
#include "fem/evaluator.hpp"
#include "fem/system.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::fem {
namespace {

// Compiles each kernel to PTX, and runs nothing.
class PtxOnly : public sparse::Backend {
 public:
  PtxOnly(bool wide, std::set<std::string>& names) : names_(names) {
    gpu = true;
    float64 = wide;
  }

  void* allocate(size_t /*bytes*/) override { return this; }
  void release(void* /*memory*/) noexcept override {}
  void upload(void* /*memory*/, const void* /*host*/, size_t /*bytes*/) override {}
  void download(void* host, void* /*memory*/, size_t bytes) override { std::memset(host, 0, bytes); }
  void run(const sparse::Launch& /*launch*/) override {}

  void* load(const Kernel& kernel) override {
    const std::string ptx = compile_ptx(kernel, 90);
    if (dump_requested("kernels")) std::cerr << ptx;
    EXPECT_TRUE(ptx.contains(".entry " + kernel.name));
    EXPECT_FALSE(ptx.contains("call")) << kernel.name << " needs a function that the driver lacks";
    EXPECT_TRUE(float64 || !ptx.contains(".f64")) << kernel.name;
    names_.insert(kernel.name);
    return this;
  }

 private:
  std::set<std::string>& names_;
};

// The sum of every elementary function of x, times the arguments.
std::shared_ptr<Form> make_form(const Spaces& arguments, const Mesh& mesh, Measure measure) {
  Integral integral{.domain = make_domain(mesh, measure, {}), .weights = {0.25, 0.25}};
  Graph& graph = integral.graph;
  const int table = graph.add_table({1, 2, 3, {0.5, 0.25, 0.25, 0.25, 0.25, 0.5}});
  const int x = graph.terminal(Operation::kCoordinate, 0, 0, 0, table);
  int root = graph.literal(0);
  for (const std::string_view name : kLibraryFunctions) {
    root = graph.apply("add", root, graph.apply(name, x, name == "pow" || name == "atan2" ? x : -1));
  }
  for (int number = 0; number < std::ssize(arguments); ++number) {
    root = graph.apply("multiply", root, graph.terminal(Operation::kArgument, number, number, 0, table));
  }
  integral.terms = factor_arguments(graph, root);
  return std::make_shared<Form>(arguments, Spaces{}, 0, std::vector{integral});
}

TEST(Ptx, NeedsNoLibraryInEitherPrecision) {
  const auto mesh = make_grid(cell_named("triangle"), 2, {0, 0, 0}, {1, 1, 0}, {2, 2, 1});
  const auto space = std::make_shared<Space>(mesh, std::vector{Space::Element{{1, 0, 0, 0}, 2, std::vector<Point>(3)}});
  for (const bool wide : {true, false}) {
    std::set<std::string> names;
    sparse::Device device(std::make_unique<PtxOnly>(wide, names), sparse::Precision::kAuto);
    DeviceMesh on_device(device, mesh);
    const Buffer x = sparse::make_vector(device, space->size());
    Assembler(on_device, make_form({}, *mesh, Measure::kCell)).scalar({});
    Assembler(on_device, make_form({space}, *mesh, Measure::kExteriorFacet)).add_vector({}, x);
    Assembler bilinear(on_device, make_form({space, space}, *mesh, Measure::kInteriorFacet));
    const sparse::Csr matrix = bilinear.make_matrix();
    bilinear.add_matrix({}, matrix);
    bilinear.add_product({}, x, x);
    const Constraints constraints(device, x.size, std::array{Condition{{0}, {0}}});
    constraints.set(x, {&x, 1});
    constrain(device, matrix, constraints, constraints, 1);
    const auto expression = std::make_shared<Expression>();
    expression->components = {expression->graph.literal(1)};
    expression->points = 3;
    Evaluator(on_device, expression).interpolate({}, std::array{0}, space->fields()[0], 0, x);
    for (const char* name : {"assemble_scalar", "assemble_vector", "assemble_matrix", "assemble_product",
                             "list_row_blocks", "constrain_matrix", "evaluate_expression"}) {
      EXPECT_TRUE(names.contains(name)) << name;
    }
  }
}

}  // namespace
}  // namespace stanchion::fem
