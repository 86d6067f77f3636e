#include "fem/adjoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "sparse/vectors.hpp"

namespace stanchion::fem {
namespace {

constexpr double kWorkPerDof = 2000;
// Each point has a new matrix and two tight solves. On a surface, factors then beat multigrid up to about this size.
constexpr size_t kMostFactored = 100'000;

// The variables' present values, on the host and, for functions and boundary values, on the device.
class Values {
 public:
  Values(sparse::Device& device, const ObservedProblem& problem) : device_(device) {
    for (const Variable& variable : problem.variables) {
      const bool on_device =
          variable.is_function || std::ranges::contains(problem.boundary_values, std::ssize(buffers_));
      buffers_.push_back(on_device ? sparse::make_vector(device, variable.values) : Buffer());
      constants_.push_back(variable.is_function ? std::vector<double>() : variable.values);
    }
  }

  const Buffer& operator[](int variable) const { return buffers_[variable]; }

  void set(int variable, std::span<const double> values) {
    if (buffers_[variable]) device_.upload(buffers_[variable], values);
    if (!constants_[variable].empty()) constants_[variable].assign_range(values);
  }

  const Inputs& collect(const Wired& form, Inputs& inputs) const {
    inputs.coefficients.clear();
    inputs.constants.clear();
    for (const int variable : form.coefficients) inputs.coefficients.push_back(buffers_[variable]);
    for (const int variable : form.constants) inputs.constants.append_range(constants_[variable]);
    return inputs;
  }

 private:
  sparse::Device& device_;
  std::vector<Buffer> buffers_;
  std::vector<std::vector<double>> constants_;
};

// A form without a trial function, which is set up at its first use.
class Integrator {
 public:
  explicit Integrator(const Wired& wired) : wired_(&wired) {}

  double scalar(DeviceMesh& mesh, const Values& values) {
    return assembler(mesh).scalar(values.collect(*wired_, inputs_));
  }

  // Empty if the form is zero.
  std::span<const double> vector(DeviceMesh& mesh, const Values& values) {
    if (!wired_->form) return {};
    host_.resize(wired_->form->arguments[0]->size());
    if (!sum_) sum_ = sparse::make_vector(mesh.device(), static_cast<int>(host_.size()));
    sparse::fill(mesh.device(), sum_, 0);
    add_to(sum_, mesh, values);
    mesh.device().download(host_, sum_);
    return host_;
  }

  void add_to(const Buffer& sum, DeviceMesh& mesh, const Values& values) {
    if (wired_->form) assembler(mesh).add_vector(values.collect(*wired_, inputs_), sum);
  }

 private:
  Assembler& assembler(DeviceMesh& mesh) { return assembler_ ? *assembler_ : assembler_.emplace(mesh, wired_->form); }

  const Wired* wired_;
  std::optional<Assembler> assembler_;
  Inputs inputs_;
  Buffer sum_;
  std::vector<double> host_;
};

void require_finite(std::span<const double> values, std::string_view what) {
  const auto found = std::ranges::find_if(values, [](double x) { return !std::isfinite(x); });
  if (found == values.end()) return;
  throw ir::NoValue(fmt::format("element {} of {} is {}, but must be finite", found - values.begin() + 1, what,
                                std::isnan(*found) ? NAN : *found));
}

void reject_on_failure(std::string_view what, const auto& solve) {
  try {
    solve();
  } catch (const sparse::SolveError& error) {
    std::string_view reason = error.what();
    if (constexpr std::string_view kSeverity = "error: "; reason.starts_with(kSeverity))
      reason.remove_prefix(kSeverity.size());
    throw ir::NoValue(fmt::format("{} failed: {}", what, reason));
  }
}

class AdjointWorkspace final : public ir::External::Workspace {
 public:
  explicit AdjointWorkspace(std::shared_ptr<const ObservedProblem> shared)
      : shared_(std::move(shared)),
        observed_(*shared_),
        device_(observed_.device),
        mesh_(device_, observed_.mesh),
        problem_(mesh_, observed_.definition),
        values_(device_, observed_),
        functionals_(observed_.functionals.begin(), observed_.functionals.end()),
        load_(observed_.load),
        reaction_(observed_.reaction),
        host_(observed_.variables[observed_.solution].values.size()),
        right_side_(sparse::make_vector(device_, static_cast<int>(host_.size()))) {
    for (const int variable : observed_.boundary_values) inputs_.boundary_values.push_back(values_[variable]);
    for (const Parameter& parameter : observed_.parameters) derivatives_.emplace_back(parameter.derivative);
  }

  void evaluate(std::span<const double> arguments, std::span<double> result) override {
    if (observed_.mesh->version() != observed_.mesh_version)
      throw Error("the mesh has moved since the problem was observed");
    for (const auto& [k, parameter] : std::views::enumerate(observed_.parameters)) {
      const auto own = arguments.first(ir::size_of(parameter.shape));
      require_finite(own, "argument " + std::to_string(k + 1));
      values_.set(parameter.variable, own);
      arguments = arguments.subspan(own.size());
    }
    solve();
    const size_t rows = result.size() - functionals_.size();
    if (rows > 0) device_.download(host_, values_[observed_.solution]);
    std::ranges::fill(result, 0);
    for_entries([&](size_t row, int dof, double weight) { result[row] += weight * host_[dof]; });
    for (size_t k = 0; k < functionals_.size(); ++k) result[rows + k] = functionals_[k].scalar(mesh_, values_);
    require_finite(result, "the result");
  }

  void pull_back(std::span<const double> seed, std::span<const int32_t> wanted, std::span<double> gradient) override {
    solve_for_multiplier(seed);
    for (size_t k = 0; k < derivatives_.size(); ++k) {
      const Parameter& parameter = observed_.parameters[k];
      const auto own = gradient.first(ir::size_of(parameter.shape));
      gradient = gradient.subspan(own.size());
      if (!wanted[k]) continue;
      const std::span<const double> parts = derivatives_[k].vector(mesh_, values_);
      for (size_t start = 0; start < parts.size(); start += own.size()) {
        for (size_t i = 0; i < own.size(); ++i) own[i] += parts[start + i];
      }
      if (std::ranges::contains(observed_.boundary_values, parameter.variable)) add_reactions(parameter.variable, own);
    }
  }

 private:
  void for_entries(const auto& visit) const {
    const size_t length = observed_.row_length;
    for (size_t row = 0; row * length < observed_.dofs.size(); ++row) {
      for (size_t k = row * length; k < (row + 1) * length; ++k) visit(row, observed_.dofs[k], observed_.weights[k]);
    }
  }

  // Newton's method always starts from the same guess, so that the result does not depend on earlier points.
  void solve() {
    const Buffer& u = values_[observed_.solution];
    values_.collect(observed_.matrix, inputs_.matrix);
    values_.collect(observed_.vector, inputs_.vector);
    values_.set(observed_.solution, observed_.variables[observed_.solution].values);
    reject_on_failure("the solve", [&] {
      observed_.linear ? void(problem_.solve_linear(inputs_, u)) : void(problem_.solve_nonlinear(inputs_, u));
    });
  }

  // Leaves P' s in `host_`.
  void solve_for_multiplier(std::span<const double> seed) {
    std::ranges::fill(host_, 0);
    for_entries([&](size_t row, int dof, double weight) { host_[dof] += weight * seed[row]; });
    device_.upload(right_side_, host_);
    if (!functionals_.empty()) values_.set(observed_.seeds, seed.last(functionals_.size()));
    load_.add_to(right_side_, mesh_, values_);
    reject_on_failure("the adjoint solve", [&] {
      if (!observed_.linear) problem_.update_matrix(inputs_.matrix);
      problem_.solve_transposed(right_side_, values_[observed_.multiplier]);
    });
  }

  // Where conditions meet, the last one has given the value.
  void add_reactions(int variable, std::span<double> gradient) {
    const std::span<const double> reactions = reaction_.vector(mesh_, values_);
    taken_.assign(host_.size(), false);
    for (size_t number = observed_.boundary_values.size(); number-- > 0;) {
      const Condition& condition = observed_.definition.conditions[number];
      for (const auto [dof, source] : std::views::zip(condition.dofs, condition.sources)) {
        if (!taken_[dof] && observed_.boundary_values[number] == variable)
          gradient[source] += reactions[dof] + host_[dof];
        taken_[dof] = true;
      }
    }
  }

  std::shared_ptr<const ObservedProblem> shared_;
  const ObservedProblem& observed_;
  sparse::Device device_;
  DeviceMesh mesh_;
  Problem problem_;
  Values values_;
  ProblemInputs inputs_;
  std::vector<Integrator> functionals_, derivatives_;
  Integrator load_, reaction_;
  std::vector<double> host_;  // One for each dof.
  Buffer right_side_;
  std::vector<bool> taken_;
};

class Observations final : public ir::External {
 public:
  explicit Observations(ObservedProblem problem) {
    for (const Parameter& parameter : problem.parameters) argument_shapes.push_back(parameter.shape);
    result_shape = problem.result_shape;
    const size_t dofs = problem.variables.at(problem.solution).values.size();
    work = kWorkPerDof * static_cast<double>(dofs);
    if (!problem.definition.linear.null_space.empty())
      throw Limitation({}, "the adjoint of a problem with a null space");
    problem.mesh_version = problem.mesh->version();
    ProblemDefinition& definition = problem.definition;
    definition.matrix = problem.matrix.form;
    definition.vector = problem.vector.form;
    definition.afresh = true;
    definition.linear.poll = {};
    definition.newton.monitor = {};
    if (LinearSettings& linear = definition.linear;
        linear.method == sparse::Method::kAuto && linear.preconditioner == sparse::Preconditioning::kAuto &&
        problem.device.name == "cpu" && problem.mesh->cell().dimension < 3 && dofs <= kMostFactored) {
      linear.method = sparse::Method::kDirect;
    }
    problem_ = std::make_shared<const ObservedProblem>(std::move(problem));
  }

  std::unique_ptr<Workspace> workspace() const override { return std::make_unique<AdjointWorkspace>(problem_); }

 private:
  std::shared_ptr<const ObservedProblem> problem_;
};

}  // namespace

std::shared_ptr<const ir::External> make_external(ObservedProblem problem) {
  return std::make_shared<Observations>(std::move(problem));
}

}  // namespace stanchion::fem
