// An assembled matrix with its Dirichlet conditions, and its solver.
#pragma once

#include "fem/assembler.hpp"
#include "sparse/eigen.hpp"

namespace stanchion::fem {

// Dof dofs[k] takes element sources[k] of a vector of values. No dof is listed twice.
struct Condition {
  Indices dofs;
  Indices sources;
};

// Conditions on the dofs of one space. Where they meet, the last one wins.
class Constraints {
 public:
  Constraints(sparse::Device& device, int size, std::span<const Condition> conditions);

  // 1 at each constrained dof, and 0 elsewhere.
  const Buffer& mask() const { return mask_; }
  bool empty() const { return conditions_.empty(); }
  // At the constrained dofs, x = scale (g - x0). `values` has a vector for each condition, and x0 may be null.
  void set(const Buffer& x, std::span<const Buffer> values, double scale = 1, const Buffer* x0 = nullptr) const;
  // At the constrained dofs, x = 0.
  void clear(const Buffer& x) const;

 private:
  sparse::Device* device_;
  Buffer mask_;
  std::vector<std::pair<Buffer, Buffer>> conditions_;
};

// Zeroes the constrained rows and columns. Those of them that are on the diagonal become `diagonal`.
void constrain(sparse::Device& device, const sparse::Csr& matrix, const Constraints& rows, const Constraints& columns,
               double diagonal);

// For a vector field with a component along each axis, and otherwise none.
std::vector<Buffer> rigid_body_modes(sparse::Device& device, const Space& space);

struct LinearSettings {
  sparse::Method method = sparse::Method::kAuto;
  sparse::Preconditioning preconditioner = sparse::Preconditioning::kAuto;
  int restart = 30;
  std::optional<double> tolerance;  // By default 1e-10, or what rounding allows.
  double absolute_tolerance = 0;
  std::optional<int> most_iterations;
  std::vector<std::vector<double>> null_space;
  std::function<void()> poll;
};

// The constrained rows are solved apart from the others, so that the units of the matrix do not matter.
class System {
 public:
  // Shares the entries of a matrix that `constrain` has been through, and the mask of its constraints.
  System(sparse::Device& device, const Space& space, const sparse::Csr& entries, Buffer mask, LinearSettings settings);

  // To be called after the entries have changed. `afresh` is that of sparse::Solver::update.
  void update(bool afresh = false);
  void set_mask(Buffer mask) { mask_ = std::move(mask); }  // If the constraints have changed too.
  // b and x may be the same vector. Throws sparse::SolveError.
  sparse::Report solve(const Buffer& b, const Buffer& x, bool transposed = false);

  const sparse::Matrix& matrix() const { return matrix_; }
  sparse::Solver& solver() { return solver_; }

 private:
  LinearSettings settings_;
  Buffer mask_;
  sparse::Matrix matrix_;
  sparse::Solver solver_;
  Buffer load_;
  Buffer solution_;
};

}  // namespace stanchion::fem
