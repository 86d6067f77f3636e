#include "fem/assembler.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "fem/integral_kernel.hpp"
#include "fem/sparsity.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::fem {

// One integral.
struct Assembler::Part {
  void run(DeviceMesh& mesh, const Form& form, Target target, const Inputs& inputs, const Buffer& constants,
           std::initializer_list<const Buffer*> outputs) {
    sparse::Device& device = mesh.device();
    Program& program = programs.at(static_cast<size_t>(target));
    if (!program.kernel) program = compile_integral(mesh, form, *integral, target);
    for (const Buffer& runs : schedule.colors) {
      // On a CPU, each group has enough cells to repay a thread.
      constexpr int kWorthAThread = 1024;
      const int share = std::max(kWorthAThread / schedule.run, (runs.size - 1) / device.most_groups() + 1);
      const sparse::Grid grid = device.gpu() ? device.items(runs.size) : sparse::Grid{runs.size, share};
      sparse::Call call = program.start_call(mesh, grid, inputs, constants);
      pass(call, runs);
      pass(call, schedule.run);
      pass(call, integral->domain.count);
      pass(call, cells);
      pass(call, variants);
      for (const Buffer* output : outputs) pass(call, *output);
      device.launch(program.kernel, grid, call);
    }
  }

  const Integral* integral;
  Schedule schedule;
  Buffer cells;
  Buffer variants;
  std::array<Program, 4> programs;  // For each Target.
  Buffer sums;
  Buffer ones;
};

namespace {

void check_size(const Form& form, size_t rank, int argument, const Buffer& vector) {
  if (form.arguments.size() == rank && vector.size == form.arguments[argument]->size()) return;
  throw Error("the vector does not fit the form's function space");
}

}  // namespace

Assembler::Assembler(DeviceMesh& mesh, std::shared_ptr<const Form> form)
    : mesh_(&mesh), form_(std::move(form)), constants_(mesh.device().allocate(mesh.device().real(), form_->constants)) {
  for (const Integral& integral : form_->integrals) {
    const Domain& domain = integral.domain;
    if (domain.count == 0 || integral.terms.empty()) continue;
    parts_.push_back({&integral, mesh.schedule(domain), upload_indices(mesh.device(), domain.cells),
                      upload_indices(mesh.device(), domain.variants)});
  }
}

Assembler::Assembler(Assembler&&) noexcept = default;
Assembler::~Assembler() = default;

double Assembler::scalar(const Inputs& inputs) {
  sparse::Device& device = mesh_->device();
  if (!form_->arguments.empty()) throw Error("a form with a test function has no single value");
  stage_inputs(device, inputs, form_->coefficients, constants_);
  double total = 0;
  for (Part& part : parts_) {
    if (!part.ones) {
      part.sums = sparse::make_vector(device, (part.integral->domain.count - 1) / part.schedule.run + 1);
      part.ones = sparse::make_vector(device, part.sums.size);
      fill(device, part.ones, 1);
    }
    fill(device, part.sums, 0);
    part.run(*mesh_, *form_, Target::kScalar, inputs, constants_, {&part.sums});
    total += dot(device, part.sums, part.ones);
  }
  return total;
}

void Assembler::add_vector(const Inputs& inputs, const Buffer& b) {
  check_size(*form_, 1, 0, b);
  stage_inputs(mesh_->device(), inputs, form_->coefficients, constants_);
  for (Part& part : parts_) part.run(*mesh_, *form_, Target::kVector, inputs, constants_, {&b});
}

sparse::Csr Assembler::make_matrix() {
  sparse::Device& device = mesh_->device();
  if (form_->arguments.size() != 2) throw Error("a matrix needs a form with a test and a trial function");
  const bool across = std::ranges::any_of(parts_, [](const Part& part) { return part.integral->domain.sides() == 2; });
  sparse::Csr matrix = find_sparsity(*mesh_, *form_->arguments[0], *form_->arguments[1], across);
  device.trim();
  matrix.values = device.allocate(device.real(), int64_t{matrix.blocks()} * matrix.area());
  fill(device, matrix.values, 0);
  return matrix;
}

void Assembler::add_matrix(const Inputs& inputs, const sparse::Csr& matrix) {
  stage_inputs(mesh_->device(), inputs, form_->coefficients, constants_);
  for (Part& part : parts_) {
    part.run(*mesh_, *form_, Target::kMatrix, inputs, constants_, {&matrix.values, &matrix.starts, &matrix.indices});
  }
}

void Assembler::add_product(const Inputs& inputs, const Buffer& x, const Buffer& b) {
  check_size(*form_, 2, 0, b);
  check_size(*form_, 2, 1, x);
  stage_inputs(mesh_->device(), inputs, form_->coefficients, constants_);
  for (Part& part : parts_) part.run(*mesh_, *form_, Target::kProduct, inputs, constants_, {&b, &x});
}

}  // namespace stanchion::fem
