#include "fem/problem.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sparse/vectors.hpp"

namespace stanchion::fem {
namespace {

using sparse::Failure;
using sparse::SolveError;

constexpr std::string_view kAdvice =
    "Start nearer to the solution, or apply the load in smaller steps. The problem may also have no solution.";

int size_of(const ProblemDefinition& definition) {
  const Spaces& spaces = definition.matrix->arguments;
  if (spaces.size() != 2 || definition.vector->arguments.size() != 1) {
    throw Error("a problem needs one form with a test and a trial function, and one with only a test function");
  }
  if (spaces[0]->size() != spaces[1]->size() || spaces[0]->block_size() != spaces[1]->block_size()) {
    throw Error("the test and trial functions of a problem must be of the same space");
  }
  return spaces[0]->size();
}

std::string_view without_severity(std::string_view message) { return message.substr(message.find(": ") + 2); }

SolveError newton_error(Failure failure, const NewtonReport& report, std::string_view what) {
  return {failure,
          fmt::format("Newton's method did not converge: after {} step{}, at a residual of {:.3g}, {}", report.steps,
                      report.steps == 1 ? "" : "s", report.residual, what),
          {report.steps, report.residual}};
}

}  // namespace

Problem::Problem(DeviceMesh& mesh, ProblemDefinition definition)
    : mesh_(&mesh),
      device_(&mesh.device()),
      definition_(std::move(definition)),
      matrix_(mesh, definition_.matrix),
      vector_(mesh, definition_.vector),
      constraints_(*device_, size_of(definition_), definition_.conditions),
      load_(make_vector(*device_, size_of(definition_))),
      gap_(make_vector(*device_, load_.size)) {
  for (const auto& space : definition_.matrix->coefficients) {
    assembled_.coefficients.push_back(make_vector(*device_, space->size()));
  }
}

System& Problem::system() {
  if (!system_ || version_ < 0) throw Error("the problem has no matrix yet");
  return *system_;
}

// Also takes note of the inputs.
bool Problem::has_matrix_for(const Inputs& inputs) {
  bool same = version_ == mesh_->mesh().version() && inputs.constants == assembled_.constants;
  assembled_.constants = inputs.constants;
  for (size_t n = 0; n < assembled_.coefficients.size(); ++n) {
    const Buffer& old = assembled_.coefficients[n];
    const Buffer& present = inputs.coefficients.at(n);
    if (present.size != old.size) throw Error("the values do not fit the form's coefficients");
    if (same) {
      combine(*device_, old, 1, present, -1);
      same = largest_magnitude(*device_, old) == 0;
    }
    combine(*device_, old, 1, present);
  }
  return same;
}

void Problem::update_matrix(const Inputs& inputs) {
  if (has_matrix_for(inputs)) return;
  version_ = -1;
  entries_.values ? fill(*device_, entries_.values, 0) : void(entries_ = matrix_.make_matrix());
  matrix_.add_matrix(inputs, entries_);
  constrain(*device_, entries_, constraints_, constraints_, 1);
  ++assemblies_;
  if (system_) {
    system_->update(definition_.afresh);
  } else {
    system_.emplace(*device_, *definition_.matrix->arguments[1], entries_, constraints_.mask(), definition_.linear);
  }
  version_ = mesh_->mesh().version();
}

// The vector of the form, with the matrix's columns for the constrained dofs moved to it: L - A g, or F + J (g - u).
// Returns whether there was anything to move.
bool Problem::assemble_load(const ProblemInputs& inputs, const Buffer* u) {
  fill(*device_, load_, 0);
  vector_.add_vector(inputs.vector, load_);
  constraints_.set(gap_, inputs.boundary_values, u ? 1 : -1, u);
  const double gap = largest_magnitude(*device_, gap_);
  if (!std::isfinite(gap)) throw SolveError(Failure::kNotFinite, "a boundary value is NaN or infinite");
  if (gap > 0) matrix_.add_product(inputs.matrix, gap_, load_);
  constraints_.clear(load_);
  return gap > 0;
}

sparse::Report Problem::solve_linear(const ProblemInputs& inputs, const Buffer& u) {
  update_matrix(inputs.matrix);
  assemble_load(inputs, nullptr);
  constraints_.set(load_, inputs.boundary_values);
  return system().solve(load_, u);
}

sparse::Report Problem::solve_transposed(const Buffer& b, const Buffer& x) {
  const sparse::Report report = system().solve(b, x, true);
  constraints_.clear(x);
  return report;
}

// Moves u along step_, and returns the new residual; or leaves it, if no length above `shortest` will do. While the
// boundary values are still to be reached, residuals cannot be compared, and any finite one will do.
std::optional<double> Problem::search_line(const ProblemInputs& inputs, const Buffer& u, double before,
                                           std::optional<double> shortest, bool& lifts) {
  constexpr double kLeastGain = 1e-4;
  const bool lifted = lifts;
  combine(*device_, start_, 1, u);
  double length = lifted ? 1 : definition_.newton.damping;
  do {
    combine(*device_, u, 1, start_);
    combine(*device_, u, -length, step_, 1);
    if (length == 1) constraints_.set(u, inputs.boundary_values);
    lifts = assemble_load(inputs, &u);
    const double residual = norm(*device_, load_);
    const bool finite = std::isfinite(residual);
    if (finite && (!shortest || lifted || residual <= (1 - kLeastGain * length) * before)) return residual;
    // The least of the parabola through the squared residuals.
    const double ratio = residual / before;
    length *= finite ? std::clamp(length / (ratio * ratio - 1 + 2 * length), 0.1, 0.5) : 0.5;
  } while (shortest && length > *shortest);
  combine(*device_, u, 1, start_);
  return std::nullopt;
}

void Problem::take_step(const ProblemInputs& inputs, const Buffer& u, NewtonReport& report, bool& lifts) {
  const NewtonSettings& settings = definition_.newton;
  const double share = settings.step_tolerance.value_or(device_->real() == sparse::Type::Float ? 1e-3 : 1e-8);
  const bool small = !lifts && norm(*device_, step_) <= share * norm(*device_, u);
  const double before = report.residual;
  if (small) {
    // A step is also small beside a large offset. So by default it is the last only if it gains next to nothing.
    const bool last = settings.step_tolerance.has_value();
    report.residual = search_line(inputs, u, before, last ? std::nullopt : std::optional(0.05), lifts).value_or(before);
    if (last || report.residual > 0.9 * before) report.ending = NewtonReport::Ending::kSmallStep;
    return;
  }
  const auto residual =
      search_line(inputs, u, before, settings.line_search ? std::optional(1e-10) : std::nullopt, lifts);
  if (!residual) {
    throw newton_error(Failure::kDiverged, report,
                       fmt::format("it diverges, as {}. {}",
                                   settings.line_search ? "no step in its direction lowers the residual"
                                                        : "the next step makes the residual NaN or infinite",
                                   kAdvice));
  }
  report.residual = *residual;
}

NewtonReport Problem::solve_nonlinear(const ProblemInputs& inputs, const Buffer& u) {
  const NewtonSettings& settings = definition_.newton;
  const bool narrow = device_->real() == sparse::Type::Float;
  if (!step_) {
    start_ = make_vector(*device_, load_.size);
    step_ = make_vector(*device_, load_.size);
  }
  bool lifts = assemble_load(inputs, &u);
  NewtonReport report{.residual = norm(*device_, load_)};
  if (!std::isfinite(report.residual)) {
    throw SolveError(Failure::kNotFinite,
                     "Newton's method cannot start: the residual of the first guess is NaN or infinite");
  }
  const double first = report.residual;
  for (;; ++report.steps) {
    if (settings.monitor) settings.monitor(report.steps, report.residual);
    if (report.ending == NewtonReport::Ending::kSmallStep) return report;
    if (!lifts && report.residual <= settings.absolute_tolerance) return report;
    if (!lifts && report.residual <= settings.tolerance.value_or(narrow ? 1e-5 : 1e-8) * first) {
      report.ending = NewtonReport::Ending::kRelative;
      return report;
    }
    if (report.steps >= settings.most_steps) {
      const bool grew = report.residual > first;
      throw newton_error(grew ? Failure::kDiverged : Failure::kIterations, report,
                         fmt::format("it {} from {:.3g}, and has reached its limit on steps. {}",
                                     grew ? "has diverged" : "has come", first, kAdvice));
    }
    if (definition_.linear.poll) definition_.linear.poll();
    try {
      update_matrix(inputs.matrix);
      constraints_.set(load_, inputs.boundary_values, -1, &u);
      report.linear_iterations += system().solve(load_, step_).iterations;
    } catch (const Error& error) {
      const auto* failed = dynamic_cast<const SolveError*>(&error);
      const Failure failure = report.steps > 0 ? Failure::kDiverged : failed ? failed->failure : Failure::kNotFinite;
      throw newton_error(
          failure, report,
          fmt::format("{}the solve with its Jacobian failed ({})", report.steps > 0 ? "it may have diverged, as " : "",
                      without_severity(error.what())));
    }
    take_step(inputs, u, report, lifts);
  }
}

}  // namespace stanchion::fem
