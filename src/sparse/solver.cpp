#include "sparse/solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sparse/direct.hpp"
#include "sparse/krylov.hpp"

namespace stanchion::sparse {
namespace {

// In entries. Factors are quickest below the first, and may take very long above the second.
constexpr int kSmall = 50'000;
constexpr int kLargestFactored = 5'000'000;
constexpr int kUsualIterations = 500;

constexpr std::string_view kSingularAdvice =
    "A boundary condition may be missing. If the matrix is meant to be singular, give its null space.";

std::vector<Buffer> orthonormal_copies(Device& device, const std::vector<Buffer>& vectors) {
  std::vector<Buffer> basis;
  for (const Buffer& vector : vectors) {
    const Buffer v = make_vector(device, vector.size);
    combine(device, v, 1 / norm(device, vector), vector);
    for (int pass = 0; pass < 2; ++pass) {
      for (const Buffer& u : basis) combine(device, v, -dot(device, u, v), u, 1);
    }
    const double length = norm(device, v);
    if (!std::isfinite(length) || length < std::sqrt(device.epsilon())) {
      throw Error("a vector of the null space is zero, is not finite, or depends on the others");
    }
    combine(device, v, 1 / length, v);
    basis.push_back(v);
  }
  return basis;
}

// Whether A v is only rounding errors in every row, as far as `roundings` of them. One row that is not ends the search.
bool is_null_vector(const Matrix& matrix, const Buffer& v, double roundings) {
  Device& device = matrix.device();
  const auto define = [](Kernel& k, CsrView a, Value v, Value diagonal, Value size, Value limit, Value refuted) {
    k.items([&](Value i) {
      k.when(refuted[0] == 0, [&] {
        const Value row = i / a.height;
        const Place sum = k.variable(0.0);
        const Place terms = k.variable(size * abs(diagonal[i]));
        a.for_row(row, [&](Value at) {
          for (int c = 0; c < a.width; ++c) {
            const Value entry = a.values[(at * a.height + (i - row * a.height)) * a.width + c];
            sum += entry * v[a.indices[at] * a.width + c];
            terms += abs(entry * v[a.indices[at] * a.width + c]);
          }
        });
        k.when(!((abs(sum) <= limit * terms) & is_finite(terms)), [&] { refuted[0] = 1; });
      });
    });
  };
  const Buffer refuted = integers(device, 1, 0);
  device.run("refute_null_vector", device.items(v.size), define, matrix.entries(), v, matrix.diagonal(),
             largest_magnitude(device, v), roundings * device.epsilon(), refuted);
  return read_integer(device, refuted) == 0;
}

// Adds to the diagonal in one row for each null vector. A consistent system then has one solution, which is zero there.
void pin_null_space(HostEntries& matrix, std::vector<std::vector<double>> vectors) {
  for (size_t k = 0; k < vectors.size(); ++k) {
    const auto magnitude = [](double value) { return std::abs(value); };
    const int row = static_cast<int>(std::ranges::max_element(vectors[k], {}, magnitude) - vectors[k].begin());
    for (size_t later = k + 1; later < vectors.size(); ++later) {
      const double ratio = vectors[later][row] / vectors[k][row];
      for (int i = 0; i < matrix.rows; ++i) vectors[later][i] -= ratio * vectors[k][i];
    }
    double size = 0;
    int at = matrix.starts[row];
    for (int e = at; e < matrix.starts[row + 1]; ++e) {
      size = std::max(size, std::abs(matrix.values[e]));
      at += matrix.indices[e] < row;
    }
    if (at == matrix.starts[row + 1] || matrix.indices[at] != row) {
      matrix.indices.insert(matrix.indices.begin() + at, row);
      matrix.values.insert(matrix.values.begin() + at, 0);
      for (int later = row + 1; later <= matrix.rows; ++later) ++matrix.starts[later];
    }
    matrix.values[at] += std::copysign(size > 0 ? size : 1, matrix.values[at]);
  }
}

}  // namespace

std::string_view name_of(Failure failure) {
  constexpr std::array kNames{"singular", "not_finite", "indefinite", "breakdown", "diverged", "stalled", "iterations"};
  return kNames.at(static_cast<size_t>(failure));
}

void Request::check() const {
  if (!(tolerance.value_or(0) >= 0 && absolute_tolerance >= 0)) {
    throw Error("a tolerance must be a number of at least 0");
  }
  if (most_iterations.value_or(1) < 1) throw Error("the limit on iterations must be at least 1");
}

struct Solver::Transposed {
  Matrix matrix;
  std::unique_ptr<Solver> solver;  // Factors serve both directions, and need none.
  bool stale = false;
};

Solver::Solver(const Matrix& matrix, SolverOptions options)
    : device_(matrix.device()), matrix_(matrix), options_(std::move(options)) {
  constexpr int kLongestRestart = 1000;
  if (options_.restart < 1 || options_.restart > kLongestRestart) {
    throw Error(fmt::format("the restart is {}, but must be from 1 to {}", options_.restart, kLongestRestart));
  }
  for (const Buffer& vector : options_.near_null_space) matrix.check_size(vector, "a near-null vector");
  for (const Buffer& vector : options_.null_space) matrix.check_size(vector, "a vector of the null space");
  options_.null_space = orthonormal_copies(device_, options_.null_space);
  update(true);
}

Solver::~Solver() = default;

void Solver::update(bool afresh) {
  ready_ = false;
  refuse_singular();
  if (transposed_) transposed_->stale = true;
  Method method = options_.method;
  if (method == Method::kAuto) {
    const int entries = matrix_.entries().values.size;
    const bool may_factor = options_.preconditioner == Preconditioning::kAuto;
    if (may_factor &&
        entries <= (matrix_.sign() == 0 || (method_ == Method::kDirect && !afresh) ? kLargestFactored : kSmall)) {
      method = Method::kDirect;
    } else {
      method = !matrix_.symmetric() ? Method::kGmres : matrix_.sign() == 0 ? Method::kMinres : Method::kCg;
    }
  }
  keeps_interpolation_ = !afresh && !worn_ && preconditioning_ == Preconditioning::kMultigrid;
  choose(method);
}

void Solver::choose(Method method) {
  ready_ = worn_ = false;
  Preconditioning kind = method == Method::kDirect ? Preconditioning::kNone : options_.preconditioner;
  if (kind == Preconditioning::kAuto) {
    kind = matrix_.sign() == 0 || method == Method::kMinres ? Preconditioning::kJacobi : Preconditioning::kMultigrid;
  }
  if (method != method_ || kind != preconditioning_) {
    krylov_.reset();
    preconditioner_.reset();
    transposed_.reset();
    keeps_interpolation_ = false;
  }
  if (!keeps_interpolation_) fresh_rate_ = 0;
  method_ = method;
  preconditioning_ = kind;
  if (method == Method::kDirect) {
    factor();
  } else if (krylov_) {
    krylov_->forget_launches();
    preconditioner_->update(keeps_interpolation_);
  } else {
    preconditioner_ = std::make_unique<Preconditioner>(matrix_, kind, options_.near_null_space);
    krylov_ = method == Method::kCg         ? make_cg(matrix_, *preconditioner_)
              : method == Method::kMinres   ? make_minres(matrix_, *preconditioner_)
              : method == Method::kBicgstab ? make_bicgstab(matrix_, *preconditioner_)
                                            : make_gmres(matrix_, *preconditioner_, options_.restart);
    residual_ = krylov_->r;
  }
  if (krylov_ && options_.null_space.empty()) {
    const Buffer suspect = preconditioner_->suspected_null_vector();
    if (suspect && is_null_vector(matrix_, suspect, device_.real() == Type::Double ? 1024 : 16)) {
      throw SolveError(Failure::kSingular,
                       fmt::format("the matrix is singular: some part can move freely. {}", kSingularAdvice));
    }
  }
  ready_ = true;
}

void Solver::refuse_singular() const {
  for (const Buffer& vector : options_.null_space) {
    if (is_null_vector(matrix_, vector, 1 / std::sqrt(device_.epsilon()))) continue;
    throw Error("a vector that was given as the null space is not in it: the matrix does not take it to zero");
  }
  if (!options_.null_space.empty()) return;
  if (matrix_.zero_row() >= 0) {
    throw SolveError(Failure::kSingular,
                     fmt::format("the matrix is singular: row {} (counting from 0) has only zeros. An unknown may "
                                 "belong to no equation.",
                                 matrix_.zero_row()));
  }
  const Buffer constant = make_vector(device_, matrix_.size());
  fill(device_, constant, 1);
  constexpr double kRoundings = 16;
  const auto is_null = [&](const Buffer& vector) { return is_null_vector(matrix_, vector, kRoundings); };
  if (is_null(constant) || std::ranges::any_of(options_.near_null_space, is_null)) {
    throw SolveError(Failure::kSingular, fmt::format("the matrix is singular: it takes a {} vector to zero. {}",
                                                     is_null(constant) ? "constant" : "near-null", kSingularAdvice));
  }
}

void Solver::factor() {
  HostEntries entries = download(device_, matrix_.entries());
  std::vector<std::vector<double>> null_space;
  for (const Buffer& vector : options_.null_space) null_space.push_back(read_vector(device_, vector));
  pin_null_space(entries, std::move(null_space));
  if (!factors_) factors_ = std::make_unique<Factors>();
  if (!factors_->factor(entries, matrix_.symmetric() && matrix_.sign() != 0, device_.epsilon())) {
    throw SolveError(Failure::kSingular,
                     fmt::format("the matrix is singular, to the precision of its entries. {}", kSingularAdvice));
  }
  host_.resize(matrix_.size());
  if (!residual_) residual_ = make_vector(device_, matrix_.size());
}

void Solver::substitute(const Buffer& r, const Buffer& z, bool transposed) {
  device_.download(host_, r);
  factors_->solve(host_, transposed);
  device_.upload(z, host_);
}

void Solver::precondition(const Buffer& r, const Buffer& z, bool transposes) {
  if (!ready_) update(true);
  if (!krylov_) return substitute(r, z, transposes);
  if (transposes && !matrix_.symmetric()) return transposed().solver->precondition(r, z);
  preconditioner_->apply(z, r);
}

Solver::Transposed& Solver::transposed() {
  if (!options_.null_space.empty()) throw Error("a transposed solve with a null space needs a symmetric matrix");
  if (!transposed_) {
    transposed_ = std::make_unique<Transposed>(Matrix(device_, transpose(device_, matrix_.entries())));
  } else if (transposed_->stale) {
    transposed_->matrix.assign(transpose(device_, matrix_.entries()));
    if (transposed_->solver) transposed_->solver->update(!keeps_interpolation_);
    transposed_->stale = false;
  }
  if (krylov_ && !transposed_->solver) transposed_->solver = std::make_unique<Solver>(transposed_->matrix, options_);
  return *transposed_;
}

std::vector<LevelSize> Solver::levels() const {
  return preconditioning_ == Preconditioning::kMultigrid ? preconditioner_->levels() : std::vector<LevelSize>{};
}

Report Solver::solve(const Buffer& b, const Buffer& x, const Request& request) {
  matrix_.check_size(b, "the right-hand side");
  matrix_.check_size(x, "the solution");
  request.check();
  if (!ready_) update(true);  // Throws what stopped the last update.
  Request own = request;
  own.transposed = request.transposed && !matrix_.symmetric();
  if (own.transposed && krylov_) {
    own.transposed = false;
    return transposed().solver->solve(b, x, own);
  }
  for (;; own.starts_from_x = false) {
    try {
      const Report report = refine(b, x, own);
      const double rate = report.iterations / std::max(-std::log10(report.residual), 1.0);
      if (!keeps_interpolation_) fresh_rate_ = std::max(fresh_rate_, rate);
      worn_ = rate > 1.5 * std::max(fresh_rate_, 2.0);
      return report;
    } catch (const SolveError& error) {
      if (!try_another_way(error)) throw;
    }
  }
}

bool Solver::try_another_way(const SolveError& error) {
  if (!krylov_ || error.report.iterations + (error.failure == Failure::kIndefinite) == 0) return false;
  if (error.failure == Failure::kStagnated) return false;
  if (std::exchange(keeps_interpolation_, false)) {
    choose(method_);
    return true;
  }
  if (options_.method != Method::kAuto || options_.preconditioner != Preconditioning::kAuto) return false;
  if (error.failure == Failure::kIterations && error.report.iterations < kUsualIterations) return false;
  if (matrix_.entries().values.size <= kLargestFactored) {
    choose(Method::kDirect);
    return true;
  }
  if (method_ != Method::kCg || error.failure != Failure::kIndefinite) return false;
  choose(Method::kMinres);
  return true;
}

void Solver::remove_null_space(const Buffer& x) const {
  for (const Buffer& v : options_.null_space) combine(device_, x, -dot(device_, v, x), v, 1);
}

// The residual that rounding x and the terms of A x would leave.
double Solver::rounding_floor(const Matrix& matrix, const Buffer& x) const {
  matrix.multiply(residual_, x, {.magnitudes = true});
  return device_.epsilon() * norm(device_, residual_);
}

// Each round takes the true residual, scaled to length 1, and solves for a correction.
Report Solver::refine(const Buffer& b, const Buffer& x, const Request& request) {
  const Matrix& matrix = request.transposed ? transposed().matrix : matrix_;
  const bool narrow = device_.real() == Type::Float;
  const double size = norm(device_, b);
  if (!std::isfinite(size)) throw SolveError(Failure::kNotFinite, "the right-hand side has NaN or infinite elements");
  if (!request.starts_from_x || size == 0) fill(device_, x, 0);
  if (size == 0) return {};
  const double tolerance =
      std::max(request.tolerance.value_or(narrow ? 1e-5 : 1e-8), request.absolute_tolerance / size);
  const bool multigrid = preconditioning_ == Preconditioning::kMultigrid;
  const int limit = request.most_iterations.value_or(multigrid ? kUsualIterations : 20 * kUsualIterations);
  for (const Buffer& v : options_.null_space) {
    const double share = std::abs(dot(device_, v, b)) / size;
    if (!matrix_.symmetric() || share <= std::max(tolerance, 16 * device_.epsilon())) continue;
    throw SolveError(Failure::kSingular,
                     fmt::format("the system is inconsistent: {:.2g} of the right-hand side lies in the null space. "
                                 "The sources and the boundary fluxes may not balance.",
                                 share));
  }

  Report report{0, std::numeric_limits<double>::infinity()};
  Status status = kRunning;
  for (;;) {
    const bool at_zero = status == kRunning && !request.starts_from_x;
    at_zero ? combine(device_, residual_, 1, b) : void(matrix.multiply(residual_, x, {-1, 0, 1, &b}));
    const double length = norm(device_, residual_);
    const double before = std::exchange(report.residual, length / size);
    if (report.residual <= tolerance) return report;
    if (!std::isfinite(length)) {
      if (status == kRunning) throw SolveError(Failure::kNotFinite, "the first guess has NaN or infinite elements");
      fail(kOverflow, report, 0, tolerance);
    }
    // A cycle of GMRES may gain little, and still get there.
    const bool gains = report.residual < (status == kRestart ? 0.999 : 0.5) * before;
    const bool goes_on = status <= kRestart || status == kBreakdown;
    if (!gains || !goes_on || report.iterations >= limit) {
      const double floor = rounding_floor(matrix, x) / size;
      const bool accepts = request.accepts_rounding || (narrow && !request.tolerance);
      if (accepts && report.residual <= std::min(4 * floor, narrow ? 0.05 : 1e-5)) return report;
      fail(gains && goes_on ? kExhausted : status, report, floor, tolerance);
    }
    if (krylov_) {
      combine(device_, residual_, 1 / length, residual_);
      // The margin is for the drift of the method's own residual, which cannot follow beyond rounding errors.
      const double target = std::max(0.9 * tolerance / report.residual, 16 * device_.epsilon());
      const Krylov::Ending ending =
          krylov_->run(std::min(target, status == kReached ? 0.25 : 1.0), limit - report.iterations, request.poll);
      status = ending.status;
      report.iterations += ending.iterations;
      combine(device_, x, length, krylov_->x, 1);
    } else {
      substitute(residual_, residual_, request.transposed);
      combine(device_, x, 1, residual_, 1);
      status = kReached;
      ++report.iterations;
    }
    remove_null_space(x);
  }
}

void Solver::fail(int status, const Report& report, double floor, double tolerance) const {
  const std::string_view method = method_ == Method::kDirect ? "the direct method" : name_of(method_);
  const auto raise = [&](Failure failure, std::string_view what, std::string_view cause) {
    return SolveError(failure,
                      fmt::format("{} {} after {} iteration{}, at a relative residual of {:.2g} where {:.2g} is "
                                  "wanted. {}",
                                  method, what, report.iterations, report.iterations == 1 ? "" : "s", report.residual,
                                  tolerance, cause),
                      report);
  };
  if ((method_ == Method::kCg || method_ == Method::kMinres) && !matrix_.symmetric()) {
    throw raise(status == kExhausted ? Failure::kIterations : Failure::kBreakdown, "failed",
                "It needs a symmetric matrix, and this one is not: use gmres or direct.");
  }
  if (floor > 0.01) {
    throw raise(Failure::kSingular, "failed",
                fmt::format("The solution grows without bound, so the matrix is singular, or nearly, and the "
                            "right-hand side is not in its range. {}",
                            kSingularAdvice));
  }
  if (report.residual <= 16 * floor) {
    throw raise(Failure::kStagnated, "stalled",
                "Rounding errors allow no less with this matrix, which may be nearly singular: raise the tolerance.");
  }
  switch (status) {
    case kIndefinite:
      throw raise(Failure::kIndefinite, "stopped",
                  method_ == Method::kCg
                      ? "The matrix is indefinite or singular: use minres, gmres or direct."
                      : "The preconditioner is not definite, as the matrix is not: use the preconditioner jacobi.");
    case kOverflow:
      throw raise(Failure::kNotFinite, "overflowed",
                  "The matrix may be singular, or its entries too far apart in size.");
    case kDiverged:
      throw raise(Failure::kDiverged, "diverged",
                  "The matrix may be singular, with a right-hand side outside its range.");
    case kExhausted:
      throw raise(Failure::kIterations, "reached its limit",
                  "Raise the limit, or use a stronger preconditioner. If the residual does not fall, the matrix may be "
                  "singular.");
    default:
      throw raise(Failure::kBreakdown, status == kBreakdown ? "broke down" : "stalled",
                  "The matrix may be singular, with a right-hand side outside its range. If it is not, use the method "
                  "direct, or gmres with a longer restart.");
  }
}

}  // namespace stanchion::sparse
