// Linear and nonlinear problems, which keep their matrix and solver from one solve to the next.
#pragma once

#include "fem/system.hpp"

namespace stanchion::fem {

struct NewtonSettings {
  // It ends when the residual of the free dofs has fallen by `tolerance`, or to `absolute_tolerance`, or when a step is
  // `step_tolerance` of the solution. The defaults are 1e-8 and 1e-8, and 1e-5 and 1e-3 in float32.
  std::optional<double> tolerance;
  double absolute_tolerance = 0;
  std::optional<double> step_tolerance;
  int most_steps = 50;
  bool line_search = true;
  double damping = 1;  // The first length that is tried.
  std::function<void(int step, double residual)> monitor;
};

// Threads may share it.
struct ProblemDefinition {
  std::shared_ptr<const Form> matrix;  // a, or the Jacobian.
  std::shared_ptr<const Form> vector;  // L, or the residual.
  std::vector<Condition> conditions;
  LinearSettings linear;
  NewtonSettings newton;
  // Each new matrix gets a new multigrid hierarchy, so that no result depends on earlier ones.
  bool afresh = false;
};

struct ProblemInputs {
  Inputs matrix;
  Inputs vector;
  std::vector<Buffer> boundary_values;  // For each condition.
};

struct NewtonReport {
  enum class Ending : uint8_t { kAbsolute, kRelative, kSmallStep };

  Ending ending = Ending::kAbsolute;
  int steps = 0;
  int linear_iterations = 0;
  double residual = 0;
};

// Failures are sparse::SolveError, or Error for a matrix that is not finite. The problem can be used again after one.
class Problem {
 public:
  // The mesh must outlive it.
  Problem(DeviceMesh& mesh, ProblemDefinition definition);

  // The matrix is assembled and set up again only if its inputs have changed.
  sparse::Report solve_linear(const ProblemInputs& inputs, const Buffer& u);
  // Starts from u, which is among the coefficients of the inputs.
  NewtonReport solve_nonlinear(const ProblemInputs& inputs, const Buffer& u);

  // Brings the matrix and its solver up to date. Newton's method leaves the Jacobian from before its last step.
  void update_matrix(const Inputs& inputs);
  // With the present factors or hierarchy. x is zero at the constrained dofs, whatever b is there.
  sparse::Report solve_transposed(const Buffer& b, const Buffer& x);

  const ProblemDefinition& definition() const { return definition_; }
  const Constraints& constraints() const { return constraints_; }
  System& system();                               // After a solve or update_matrix.
  int assemblies() const { return assemblies_; }  // Of the matrix, so far.

 private:
  bool has_matrix_for(const Inputs& inputs);
  bool assemble_load(const ProblemInputs& inputs, const Buffer* u);
  std::optional<double> search_line(const ProblemInputs& inputs, const Buffer& u, double before,
                                    std::optional<double> shortest, bool& lifts);
  void take_step(const ProblemInputs& inputs, const Buffer& u, NewtonReport& report, bool& lifts);

  DeviceMesh* mesh_;
  sparse::Device* device_;
  ProblemDefinition definition_;
  Assembler matrix_;
  Assembler vector_;
  Constraints constraints_;
  sparse::Csr entries_;
  std::optional<System> system_;
  Buffer load_;
  Buffer gap_;
  Buffer step_;
  Buffer start_;
  // What the matrix was assembled with. The version is the mesh's, or -1.
  Inputs assembled_;
  int version_ = -1;
  int assemblies_ = 0;
};

}  // namespace stanchion::fem
