#include "fem/system.hpp"

#include "sparse/prolongation.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::fem {
namespace {

using sparse::CsrView;
using sparse::Kernel;
using sparse::Value;

void copy_free(sparse::Device& device, const Buffer& y, const Buffer& mask, const Buffer& x) {
  const auto define = [](Kernel& k, Value y, Value mask, Value x) {
    k.elements([&](Value i) { y[i] = select(mask[i] != 0, 0, x[i]); });
  };
  device.run("copy_free", device.elements(y.size), define, y, mask, x);
}

sparse::SolverOptions options_for(sparse::Device& device, const Space& space, const LinearSettings& settings) {
  sparse::SolverOptions options{settings.method, settings.preconditioner, settings.restart,
                                rigid_body_modes(device, space)};
  for (const std::vector<double>& vector : settings.null_space)
    options.null_space.push_back(make_vector(device, vector));
  return options;
}

}  // namespace

Constraints::Constraints(sparse::Device& device, int size, std::span<const Condition> conditions) : device_(&device) {
  std::vector<double> mask(size);
  for (const auto& [dofs, sources] : conditions) {
    for (const int dof : dofs) mask.at(dof) = 1;
    conditions_.emplace_back(upload_indices(device, dofs), upload_indices(device, sources));
  }
  mask_ = make_vector(device, mask);
}

void Constraints::set(const Buffer& x, std::span<const Buffer> values, double scale, const Buffer* x0) const {
  if (x.size != mask_.size || (x0 && x0->size != x.size) || values.size() != conditions_.size()) {
    throw Error("the vector does not fit the boundary conditions");
  }
  const auto define = [](Kernel& k, Value x, Value dofs, Value sources, Value g, Value scale, Value x0,
                         bool subtracts) {
    k.items([&](Value n) { x[dofs[n]] = scale * (subtracts ? g[sources[n]] - x0[dofs[n]] : Value(g[sources[n]])); });
  };
  for (size_t n = 0; n < values.size(); ++n) {
    const auto& [dofs, sources] = conditions_[n];
    device_->run("set_constrained", device_->items(dofs.size), define, x, dofs, sources, values[n], scale, x0 ? *x0 : x,
                 x0 != nullptr);
  }
}

void Constraints::clear(const Buffer& x) const { copy_free(*device_, x, mask_, x); }

void constrain(sparse::Device& device, const sparse::Csr& matrix, const Constraints& rows, const Constraints& columns,
               double diagonal) {
  if (rows.empty() && columns.empty()) return;
  const auto define = [](Kernel& k, CsrView a, Value rows, Value columns, Value diagonal) {
    k.items([&](Value row) {
      a.for_row(row, [&](Value at) {
        for (int r = 0; r < a.height; ++r) {
          for (int c = 0; c < a.width; ++c) {
            const Value i = row * a.height + r;
            const Value j = a.indices[at] * a.width + c;
            k.when(rows[i] + columns[j] != 0, [&] { a.at(at, r, c) = select(i == j, diagonal, 0); });
          }
        }
      });
    });
  };
  device.run("constrain_matrix", device.items(matrix.rows), define, matrix, rows.mask(), columns.mask(), diagonal);
}

std::vector<Buffer> rigid_body_modes(sparse::Device& device, const Space& space) {
  const int dimension = space.mesh().dimension();
  if (dimension == 1 || space.block_size() != dimension) return {};
  std::vector<double> coordinates;
  for (const Point& point : space.node_points(0)) coordinates.append_range(std::span(point).first(dimension));
  std::vector<Buffer> modes;
  for (const std::vector<double>& mode : sparse::rigid_body_modes(coordinates, dimension)) {
    const Buffer& vector = modes.emplace_back(make_vector(device, mode));
    // Turns are then as large as shifts, whatever the mesh measures.
    const double largest = largest_magnitude(device, vector);
    if (largest == 0) return {};
    combine(device, vector, 1 / largest, vector);
  }
  return modes;
}

System::System(sparse::Device& device, const Space& space, const sparse::Csr& entries, Buffer mask,
               LinearSettings settings)
    : settings_(std::move(settings)),
      mask_(std::move(mask)),
      matrix_(device, entries),
      solver_(matrix_, options_for(device, space, settings_)),
      load_(make_vector(device, mask_.size)),
      solution_(make_vector(device, mask_.size)) {}

void System::update(bool afresh) {
  matrix_.refresh();
  solver_.update(afresh);
}

sparse::Report System::solve(const Buffer& b, const Buffer& x, bool transposed) {
  sparse::Device& device = matrix_.device();
  matrix_.check_size(b, "the right-hand side");
  matrix_.check_size(x, "the solution");
  constexpr double kTolerance = 1e-10;
  const bool narrow = device.real() == sparse::Type::Float;
  copy_free(device, load_, mask_, b);
  const sparse::Report report =
      solver_.solve(load_, solution_,
                    {.tolerance = narrow ? settings_.tolerance : settings_.tolerance.value_or(kTolerance),
                     .absolute_tolerance = settings_.absolute_tolerance,
                     .most_iterations = settings_.most_iterations,
                     .transposed = transposed,
                     .accepts_rounding = true,
                     .poll = settings_.poll});
  const auto finish = [](Kernel& k, Value x, Value mask, Value b, Value diagonal, Value free) {
    k.elements([&](Value i) { x[i] = select(mask[i] != 0, b[i] / diagonal[i], free[i]); });
  };
  device.run("solve_constrained", device.elements(x.size), finish, x, mask_, b, matrix_.diagonal(), solution_);
  return report;
}

}  // namespace stanchion::fem
