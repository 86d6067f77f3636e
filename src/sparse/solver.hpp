// Solves linear systems with one matrix. A solution that is returned has had its residual checked.
#pragma once

#include <string_view>

#include "base/error.hpp"
#include "sparse/preconditioner.hpp"

namespace stanchion::sparse {

struct SolverOptions {
  Method method = Method::kAuto;
  Preconditioning preconditioner = Preconditioning::kAuto;
  int restart = 30;  // Of GMRES.
  // Vectors of low energy, for multigrid. By default, a constant in each component of a block.
  std::vector<Buffer> near_null_space;
  // Of a singular matrix. The solution is orthogonal to it.
  std::vector<Buffer> null_space;
};

// A solve succeeds if |b - A x| <= max(tolerance |b|, absolute_tolerance).
struct Request {
  // By default 1e-8, and in float32 as far towards 1e-5 as rounding allows.
  std::optional<double> tolerance;
  double absolute_tolerance = 0;
  std::optional<int> most_iterations;
  bool transposed = false;
  bool starts_from_x = false;
  bool accepts_rounding = false;  // Also succeeds if only rounding errors keep the residual above the tolerance.
  std::function<void()> poll;     // Called between iterations, and may throw.

  void check() const;
};

struct Report {
  int iterations = 0;
  double residual = 0;  // |b - A x| / |b|
};

enum class Failure : uint8_t { kSingular, kNotFinite, kIndefinite, kBreakdown, kDiverged, kStagnated, kIterations };
std::string_view name_of(Failure failure);

class SolveError : public Error {
 public:
  SolveError(Failure failure, std::string_view message, Report report = {})
      : Error(message), failure(failure), report(report) {}

  Failure failure;
  Report report;
};

class Factors;
class Krylov;

class Solver {
 public:
  // The matrix must outlive it. Throws SolveError if it is found to be singular.
  Solver(const Matrix& matrix, SolverOptions options);
  ~Solver();

  // To be called after the matrix has changed. Multigrid keeps its interpolation unless `afresh` is set, and builds a
  // new one by itself if the old one stops serving.
  void update(bool afresh = false);

  // b and x are different vectors from make_vector. Throws SolveError. After the first solve of each direction, none
  // allocates.
  Report solve(const Buffer& b, const Buffer& x, const Request& request = {});

  // z approximates the solution for r: one application of the preconditioner or the factors, unchecked.
  void precondition(const Buffer& r, const Buffer& z, bool transposed = false);

  Method method() const { return method_; }
  Preconditioning preconditioning() const { return preconditioning_; }
  std::vector<LevelSize> levels() const;

 private:
  struct Transposed;

  void choose(Method method);
  void refuse_singular() const;
  void factor();
  void substitute(const Buffer& r, const Buffer& z, bool transposed);
  Transposed& transposed();
  void remove_null_space(const Buffer& x) const;
  double rounding_floor(const Matrix& matrix, const Buffer& x) const;
  Report refine(const Buffer& b, const Buffer& x, const Request& request);
  [[noreturn]] void fail(int status, const Report& report, double floor, double tolerance) const;
  bool try_another_way(const SolveError& error);

  Device& device_;
  const Matrix& matrix_;
  SolverOptions options_;
  Method method_ = Method::kAuto;
  Preconditioning preconditioning_ = Preconditioning::kNone;
  std::unique_ptr<Preconditioner> preconditioner_;
  std::unique_ptr<Krylov> krylov_;
  std::unique_ptr<Factors> factors_;
  std::unique_ptr<Transposed> transposed_;
  Buffer residual_;
  std::vector<double> host_;
  bool ready_ = false;
  bool keeps_interpolation_ = false;
  double fresh_rate_ = 0;  // Iterations for each digit, with an interpolation that was new.
  bool worn_ = false;
};

}  // namespace stanchion::sparse
